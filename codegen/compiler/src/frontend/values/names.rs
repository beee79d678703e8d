//! What a name in a value stands for.

use std::sync::Arc;

use lfc_model::{Constant, Diagnostic, Expression, ExpressionKind, Span};
use lfc_program::{Enum, Portable};

use super::fits::{self, Rigour};
use super::{NONE, Values};
use crate::frontend::globals::Global;
use crate::frontend::report::offer;
use crate::frontend::syntax::Node;

impl Values<'_, '_> {
    /// A parameter comes first, then `none`, a variant of the expected enum, and a constant.
    pub(super) fn named(
        self,
        name: Node,
        expected: Option<(&Portable, Span)>,
    ) -> Option<Expression> {
        let (text, span) = (name.text(), name.span());
        let is_optional = matches!(expected, Some((Portable::Optional(_), _)));
        let of_enum = match expected.map(|(ty, _)| ty.without_optional()) {
            Some(Portable::Enum(definition)) => Some(definition),
            _ => None,
        };
        let kind = if let Some(index) = self.reactor.and_then(|it| it.find_parameter(text)) {
            ExpressionKind::Parameter(index)
        } else if text == NONE && (is_optional || (self.is_generic && expected.is_none())) {
            ExpressionKind::None
        } else if let Some(definition) =
            of_enum.filter(|it| it.variants.iter().any(|it| it == text))
        {
            self.variant(name, definition)?
        } else if let Some(constant) = self.globals.constant(self.file, name) {
            return self.constant(name, &*constant?, expected);
        } else if let ("none" | "None" | "null" | "NULL", Some((ty, declared))) = (text, expected)
            && (is_optional || text == NONE)
        {
            let error = Diagnostic::error(format!("`{text}` is not a value of type `{ty}`"));
            return self.report().fail(match is_optional {
                true => error.at(span).write_instead("none"),
                false => error
                    .at(span)
                    .label(declared, "this is not optional")
                    .help(format!("write the type as `{ty}?`")),
            });
        } else if let Some(definition) = of_enum {
            self.variant(name, definition)?
        } else {
            let error = match self.reactor {
                Some(reactor) => reactor.unknown_name(name)?,
                None => self.globals.unknown_constant(self.file, name),
            };
            return self.report().fail(error);
        };
        Some(Expression { kind, span })
    }

    /// Its value, as if that were written in the place of its name.
    fn constant(
        self,
        name: Node,
        constant: &Constant,
        expected: Option<(&Portable, Span)>,
    ) -> Option<Expression> {
        self.globals.spend(constant.value.size(), name)?;
        let mut value = constant.value.moved_to(name.span());
        let own = constant.ty.portable.as_ref().expect("a constant is portable");
        if expected.is_none_or(|(ty, _)| ty.without_optional() != own.without_optional()) {
            fits::round(&mut value, own);
        }
        let Some((ty, declared)) = expected else { return Some(value) };
        let fit = self.fit(Rigour::Exact, declared);
        if fits::struct_in(own) != fits::struct_in(ty) {
            return fit.refuse(name.span(), ty, format!("this is `{own}`"));
        }
        fit.check(&mut value, ty)?;
        Some(value)
    }

    pub(super) fn enum_named(self, name: Node) -> Option<Arc<Enum>> {
        let (text, span) = (name.text(), name.span());
        let error = match self.globals.lookup(self.file, name) {
            Some(global) => match global? {
                Global::Type(Portable::Enum(definition)) => return Some(definition),
                _ => Diagnostic::error(format!("`{text}` is not an enum")).at(span),
            },
            None if self.report().is_full() => return None,
            None => Diagnostic::error(format!("cannot find the enum `{text}`"))
                .at(span)
                .help("define it in this file, or import it")
                .suggest(text, self.globals.names(self.file, &["enum"])),
        };
        self.report().fail(error)
    }

    pub(super) fn variant(self, name: Node, definition: &Arc<Enum>) -> Option<ExpressionKind> {
        let (text, variants) = (name.text(), &definition.variants);
        if let Some(index) = variants.iter().position(|it| it == text) {
            return Some(ExpressionKind::Variant(definition.clone(), index));
        }
        (!self.report().is_full()).then_some(())?;
        let error = Diagnostic::error(format!("`{}` has no variant `{text}`", definition.name));
        self.report().fail(offer(error.at(name.span()), text, variants.iter().map(|it| &**it)))
    }
}

//! Values, times and widths.

use lfc_model::{
    DefinitionId, Diagnostic, Expression, ExpressionKind, Parameter, Span, Text, Type, Width,
    WidthTerm,
};
use lfc_program::units::NEVER;
use lfc_program::{Formula, Number, Portable};

use super::Checker;
use crate::frontend::classes::Kind;
use crate::frontend::globals::with_suffixes;
use crate::frontend::syntax::Node;
use crate::frontend::values::{Surroundings, Values, is_arithmetic};

/// What `= ` could have given in place of a construction, so that widths, times and flags can use it.
fn plain_value<'a>(construction: Node<'a>, ty: Option<&Portable>) -> Option<Node<'a>> {
    let has_parts = matches!(ty?, Portable::Array(..) | Portable::List(_) | Portable::Struct(_));
    match construction.items()[..] {
        [] => None,
        [only] if !has_parts => Some(only),
        _ if has_parts && construction.kind() == "curly_list" => Some(construction),
        [only] if only.kind() == "curly_list" => Some(only),
        _ => None,
    }
}

impl<'a> Checker<'a> {
    /// The value of a parameter, a state variable or an argument. The inner `None` means that none
    /// is written. `declared_by` is the class that declares the type, and its type arguments if they
    /// are known.
    pub(super) fn initializer(
        self,
        declaration: Node,
        ty: Option<&Type>,
        declared_by: (DefinitionId, &[Type]),
    ) -> Option<Option<Expression>> {
        if let Some(construction) = declaration.optional("construction") {
            let of_class = self.shared.classes[declared_by.0.index()].language;
            if [self.language(), of_class]
                .iter()
                .all(|it| it.is_some_and(|it| it.traits().cpp_forms))
            {
                return match plain_value(construction, ty.and_then(|ty| ty.portable.as_ref())) {
                    Some(value) => self.value(value, ty, declared_by).map(Some),
                    None => self.values().construction(construction).map(Some),
                };
            }
            let value = match construction.items()[..] {
                [only] if !only.text().contains('\n') => only.text(),
                _ => "...",
            };
            let error = Diagnostic::error("a value is given with `=`").at(construction.span());
            let error = error.help(format!("write `= {value}`"));
            let is_whole = value != "...";
            return self.report.fail(if is_whole {
                error.fix(None, format!(" = {value}"))
            } else {
                error
            });
        }
        let Some(value) = declaration.optional("value") else { return Some(None) };
        self.value(value, ty, declared_by).map(Some)
    }

    /// The same for the value itself.
    pub(super) fn value(
        self,
        value: Node,
        ty: Option<&Type>,
        (class, arguments): (DefinitionId, &[Type]),
    ) -> Option<Expression> {
        let Some((ty, position)) = ty.and_then(|ty| Some((ty, self.type_parameter_in(class, ty)?)))
        else {
            return self.values().typed(value, ty);
        };
        if is_arithmetic(value) && class == self.owner {
            return self.values().arithmetic(value, Some(ty.clone()));
        }
        let likely = arguments.get(position).and_then(|argument| {
            Some((
                with_suffixes(argument.portable.clone()?, &ty.suffixes(), ty.span).ok()?,
                argument.span,
            ))
        });
        self.values().generic(value, likely.as_ref().map(|(ty, span)| (ty, *span)))
    }

    pub(super) fn values(&self) -> Values<'_, 'a> {
        Values {
            globals: self.shared.globals,
            file: self.file(),
            reactor: Some(self),
            is_generic: false,
        }
    }

    /// A delay, a period or the like.
    pub(super) fn time(self, node: Node) -> Option<Expression> {
        let time = self.values().time(node)?;
        if matches!(time.kind, ExpressionKind::Time(nanos) if nanos < 0 && nanos != NEVER) {
            return self
                .report
                .fail(Diagnostic::error("this time cannot be negative").at(time.span));
        }
        Some(time)
    }

    pub(super) fn time_in(self, node: Node, field: &str) -> Option<Expression> {
        self.time(node.optional(field)?)
    }

    pub(super) fn width(self, declaration: Node) -> Option<Width> {
        let width = declaration.optional("width")?;
        let terms = width.items().into_iter().filter_map(|term| match term.kind() {
            "integer" | "identifier" => self.width_term(term),
            "operation" => {
                let ty = Type::portable(Portable::Number(Number::I32), term.span());
                match self.values().typed(term, Some(&ty))?.kind {
                    ExpressionKind::Parameter(index) => Some(WidthTerm::Parameter(index)),
                    ExpressionKind::Integer(digits) if !digits.starts_with('-') => {
                        digits.parse().ok().map(WidthTerm::Literal)
                    }
                    _ => self
                        .report
                        .fail(Diagnostic::error("this width is negative").at(term.span())),
                }
            }
            "width_of" => self.any_port(term.items()[0]).map(WidthTerm::WidthOf),
            _ if self.language().is_none() => {
                self.report.fail(self.not_structure("target code", term.span()))
            }
            _ => Some(WidthTerm::Code(term.code())),
        });
        Some(Width { terms: terms.collect(), span: width.span() })
    }

    /// A parameter comes before a constant.
    fn width_term(self, term: Node) -> Option<WidthTerm> {
        let (globals, file) = (self.shared.globals, self.file());
        if let Some(index) = self.find_parameter(term.text()) {
            self.values().expect_number(index, term.span())?;
            return Some(WidthTerm::Parameter(index));
        }
        match term.kind() == "integer" || globals.constant(file, term).is_some() {
            true => globals.count(file, term, "width").map(WidthTerm::Literal),
            false => self.report.fail(self.unknown_name(term)?),
        }
    }
}

impl Surroundings for Checker<'_> {
    fn find_parameter(&self, name: &str) -> Option<usize> {
        let (Kind::Parameter, index, _) = self.class().find(name)? else { return None };
        // Defaults are checked before any parameter is known.
        (!self.shared.parameters.is_empty()).then_some(index)
    }

    fn known_parameters(&self) -> &[Parameter] {
        self.shared.parameters.get(self.id.index()).map_or(&[], Vec::as_slice)
    }

    fn unknown_name(&self, name: Node) -> Option<Diagnostic> {
        let (text, span) = (name.text(), name.span());
        Some(match self.class().find(text) {
            Some((Kind::Parameter, ..)) => {
                Diagnostic::error("a default value cannot use a parameter").at(span)
            }
            Some((_, _, member)) => Diagnostic::error(format!("`{text}` is not a parameter"))
                .label(span, "only a parameter or a constant can be used here")
                .label(member.node.name().span(), format!("it is {}", member.noun())),
            None if !self.knows_all_of(self.class()) => return None,
            None => {
                let message = format!("cannot find the parameter or constant `{text}`");
                let error = Diagnostic::error(message).at(span);
                let mut known = self.shared.globals.names(self.file(), &["constant"]);
                known.extend(self.class().names(|kind, _| kind == Kind::Parameter));
                match self.language() {
                    Some(_) => {
                        error.help(format!("for a name in target code, write `{{= {text} =}}`"))
                    }
                    None => error,
                }
                .suggest(text, known)
            }
        })
    }

    fn refuse_code(&self, span: Span) -> Option<Diagnostic> {
        self.language().is_none().then(|| self.not_structure("target code", span))
    }

    fn hide(&self, formula: Formula, ty: Option<Type>, span: Span) -> Option<usize> {
        if ty.is_none() && self.language().is_some_and(|it| it.traits().requires_types) {
            let error = Diagnostic::error("cannot tell the type of this value").at(span);
            return self.report.fail(error.help("use a portable type, or write it in `{= =}`"));
        }
        let (first, mut hidden) =
            (self.known_parameters().len(), self.shared.hidden_parameters.borrow_mut());
        let name = Text { text: format!("lf_computed_{}", hidden.len()), span };
        hidden.push(Parameter {
            name,
            ty,
            default: None,
            unit: None,
            is_file: false,
            formula: Some(formula),
        });
        Some(first + hidden.len() - 1)
    }
}

//! The attributes that keep a program on time beside slow, hung and lost stages.

use std::ops::RangeInclusive;

use lfc_model::{Diagnostic, Expression, ExpressionKind, Span};
use lfc_program::OnLoss;

use super::Checker;
use crate::frontend::attributes::Attributes;
use crate::frontend::literals;
use crate::frontend::report::offer;
use crate::frontend::syntax::Node;

const KEPT: RangeInclusive<u32> = 1..=1_000_000;

impl Checker<'_> {
    /// The argument of an attribute that takes a time.
    pub(super) fn time_of(self, attributes: &Attributes, name: &str) -> Option<Expression> {
        self.time(attributes.value(name)?)
    }

    /// The number of `@keep`. `remedy` is what to write to make the declaration physical.
    pub(super) fn keep(
        self,
        attributes: &Attributes,
        is_physical: bool,
        remedy: &str,
    ) -> Option<u32> {
        let (attribute, value) = (attributes.get("keep")?, attributes.value("keep")?);
        if !is_physical {
            let error = Diagnostic::error("`@keep` needs a physical connection or action")
                .label(attribute.span, "a logical one delivers every value");
            return self.report.fail(error.help(format!("write {remedy}")));
        }
        self.count("@keep", value, KEPT)
    }

    /// The number that an attribute, or its argument `name`, is given.
    pub(super) fn count(self, name: &str, value: Node, range: RangeInclusive<u32>) -> Option<u32> {
        let digits = match self.shared.globals.constant(self.file(), value) {
            Some(constant) => match &constant?.value.kind {
                ExpressionKind::Integer(digits) => digits.clone(),
                _ => String::new(),
            },
            None => value.text().into(),
        };
        literals::parse_count(&digits).ok().filter(|count| range.contains(count)).or_else(|| {
            let (least, most) = range.into_inner();
            let expected = format!("expected a number or a constant, from {least} to {most}");
            let error = Diagnostic::error(format!("`{name}` cannot have this value"));
            self.report.fail(error.label(value.span(), expected))
        })
    }

    pub(super) fn on_loss(self, node: Node) -> Option<(OnLoss, Span)> {
        let known = [("stop", OnLoss::Stop), ("continue", OnLoss::Continue)];
        Some((self.word("@on_loss", node, known)?, node.span()))
    }

    /// The meaning of the word that the attribute `name` is given.
    pub(super) fn word<T: Copy>(self, name: &str, node: Node, known: [(&str, T); 2]) -> Option<T> {
        let constant = self.shared.globals.constant_named(self.file(), node.text());
        let text = match (node.kind(), constant.as_ref().map(|it| &it.value.kind)) {
            (_, Some(ExpressionKind::String(text))) => text.clone(),
            ("string", _) => literals::string(node, self.report),
            _ => node.text().into(),
        };
        let found = known.iter().find(|(name, _)| name.eq_ignore_ascii_case(&text));
        found.map(|&(_, meaning)| meaning).or_else(|| {
            let error =
                Diagnostic::error(format!("`{name}` cannot have this value")).at(node.span());
            self.report.fail(offer(error, &text, known.map(|(name, _)| name)))
        })
    }
}

//! The attributes that let a federate come back: `@restart`, `@side_effect`, `@save` and `@restore`.

use std::ops::RangeInclusive;

use lfc_model::{Diagnostic, ExpressionKind, Hook, Method, Span};
use lfc_program::Restart;
use lfc_program::units::FOREVER;

use super::Checker;
use crate::frontend::attributes::{Attribute, Attributes};
use crate::frontend::classes::Kind;
use crate::frontend::report::repeated;
use crate::frontend::syntax::Node;

const ATTEMPTS: RangeInclusive<u32> = 1..=1_000_000;

impl Checker<'_> {
    pub(super) fn restart(self, attribute: &Attribute) -> Option<(Restart, Span)> {
        let kinds = [("fresh", false), ("exact", true)];
        let is_exact = self.word("@restart", attribute.argument("value")?, kinds);
        let attempts = (attribute.argument("attempts"))
            .map_or(Some(Restart::ATTEMPTS), |node| self.count("attempts", node, ATTEMPTS));
        let backoff = (attribute.argument("backoff"))
            .map_or(Some(Restart::BACKOFF), |node| self.backoff(node));
        let restart = Restart { is_exact: is_exact?, attempts: attempts?, backoff: backoff? };
        Some((restart, attribute.span))
    }

    fn backoff(self, node: Node) -> Option<i64> {
        match self.time(node)?.kind {
            ExpressionKind::Time(nanos) if (0..FOREVER).contains(&nanos) => Some(nanos),
            _ => self.report.fail(
                Diagnostic::error("`backoff` cannot have this value")
                    .label(node.span(), "expected a time such as `50 ms`, or a constant"),
            ),
        }
    }

    pub(super) fn is_side_effect(self, attributes: &Attributes, effects: &[Node]) -> bool {
        let Some(attribute) = attributes.get("side_effect") else { return false };
        if let Some(effect) = effects.first() {
            self.report.add(
                Diagnostic::error("a `@side_effect` reaction cannot have effects")
                    .at(effect.span())
                    .label(attribute.span, "a recovery skips it, and would miss this")
                    .help("move what acts on the outside to a reaction of its own"),
            );
        }
        true
    }

    pub(super) fn hook(self, method: Node, attributes: &Attributes) -> Option<(Hook, Span)> {
        let (hook, attribute) = match (attributes.get("save"), attributes.get("restore")) {
            (Some(save), Some(restore)) => {
                let error = Diagnostic::error("one method cannot both save and restore");
                return self.report.fail(error.at(restore.span).at(save.span));
            }
            (Some(save), None) => (Hook::Save, save),
            (None, restore) => (Hook::Restore, restore?),
        };
        if let Some(extra) = method.all("argument").first().copied().or(method.optional("type")) {
            let message = format!("a `{hook}` method has no arguments and no result");
            let help = "pass values through a state variable with a portable type, such as `u8[]`";
            self.report.add(Diagnostic::error(message).at(extra.span()).help(help));
        }
        Some((hook, attribute.span))
    }

    pub(super) fn methods(self) -> Vec<Method> {
        let methods = self.each(Kind::Method, Self::method);
        for hook in [Hook::Save, Hook::Restore] {
            let mut hooks = methods.iter().filter_map(|it| it.hook).filter(|it| it.0 == hook);
            if let (Some((_, first)), Some((_, second))) = (hooks.next(), hooks.next()) {
                let message = format!("a reactor can have only one `{hook}` method");
                self.report.add(repeated(message, first, second));
            }
        }
        methods
    }
}

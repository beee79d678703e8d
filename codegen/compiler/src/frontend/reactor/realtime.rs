//! The arguments of `@realtime`.

use lfc_model::{Diagnostic, ExpressionKind, Span};
use lfc_program::Realtime;

use super::Checker;
use crate::frontend::attributes::Attribute;
use crate::frontend::literals;
use crate::frontend::syntax::Node;

impl Checker<'_> {
    pub(super) fn realtime(self, attribute: &Attribute) -> (Realtime, Span) {
        let (priority, cores) = (attribute.argument("priority"), attribute.argument("cores"));
        if priority.is_none() && cores.is_none() {
            let error = Diagnostic::error("`@realtime` needs a priority or cores");
            let help = r#"write it like `@realtime(priority = 80, cores = "2,3")`"#;
            self.report.add(error.at(attribute.span).help(help));
        }
        let priority = priority.and_then(|node| {
            let parse =
                |text: &str| text.parse().ok().filter(|it| Realtime::PRIORITIES.contains(it));
            self.realtime_argument("priority", node, parse, Realtime::EXPECTED_PRIORITY)
        });
        let cores = cores.and_then(|node| {
            self.realtime_argument("cores", node, Realtime::parse_cores, Realtime::EXPECTED_CORES)
        });
        (Realtime { priority, cores }, attribute.span)
    }

    fn realtime_argument<T>(
        self,
        name: &str,
        node: Node,
        parse: impl Fn(&str) -> Option<T>,
        expected: &str,
    ) -> Option<T> {
        let value = match (node.kind(), self.shared.globals.constant(self.file(), node)) {
            ("integer", _) => parse(node.text()),
            ("string" | "char", _) => parse(&literals::string(node, self.report)),
            (_, Some(constant)) => match &constant?.value.kind {
                ExpressionKind::Integer(text) | ExpressionKind::String(text) => parse(text),
                _ => None,
            },
            _ => None,
        };
        value.or_else(|| {
            let error = Diagnostic::error(format!("`{name}` cannot have this value"));
            self.report.fail(error.label(node.span(), expected))
        })
    }
}

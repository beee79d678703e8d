//! Where `@tunable` may stand. Types and writers are checked once classes are instantiated.

use lfc_model::{Diagnostic, Span};

use super::Checker;
use crate::frontend::attributes::Attributes;
use crate::frontend::classes::Member;

impl Checker<'_> {
    pub(super) fn tunable_port(self, port: Member, attributes: &Attributes) -> Option<Span> {
        let span = attributes.get("tunable")?.span;
        if !port.is_input() {
            let error = Diagnostic::error("an output cannot be tunable").at(span);
            return self.report.fail(error.help("put `@tunable` on the input that is to be set"));
        }
        if let Some(device) = attributes.get("device") {
            let error = Diagnostic::error("a `@device` port cannot be tunable").at(span);
            let error = error.label(device.span, "`lfc-multi set` gives values on the host");
            return self.report.fail(error.help("remove `@device`"));
        }
        Some(span)
    }

    pub(super) fn tunable_action(self, attributes: &Attributes, is_physical: bool) -> Option<Span> {
        let span = attributes.get("tunable")?.span;
        if !is_physical {
            let error = Diagnostic::error("a logical action cannot be tunable")
                .label(span, "`lfc-multi set` may come at any time");
            return self.report.fail(error.help("write `physical action`"));
        }
        Some(span)
    }
}

//! `@hold`, and the `@settled` reactions that rely on it.

use lfc_model::{Computed, Diagnostic, Item, Reactor, Type};

use super::Checker;
use crate::frontend::attributes::Attributes;
use crate::frontend::classes::{Kind, Member};

impl Checker<'_> {
    /// The first value of a port with `@hold`. A generic type is checked once it is known.
    pub(super) fn hold(
        self,
        port: Member,
        ty: Option<&Type>,
        attributes: &Attributes,
    ) -> Option<Computed> {
        let (span, value) = (attributes.get("hold")?.span, attributes.value("hold")?);
        let obstacle = match () {
            _ if !port.is_input() => "an output",
            _ if port.node.has("mutable") => "a `mutable input`",
            _ if attributes.get("device").is_some() => "a `@device` port",
            _ if self.class().language.is_none() => "a port of a reactor with no code",
            _ => {
                let first = self.value(value, ty, (self.owner, &[]))?;
                return Some(Computed {
                    formula: self.values().formula_of(
                        &first,
                        "write a literal, a constant, or a parameter with a portable type",
                    )?,
                    span: value.span(),
                });
            }
        };
        let error = Diagnostic::error(format!("{obstacle} cannot hold its value")).at(span);
        self.report.fail(error.help("put `@hold` on a plain input of the reactor that reads it"))
    }

    /// When its time has settled, the tags at which its ports were present are over.
    pub(super) fn check_settled(self, reactor: &Reactor) {
        let is_complete = reactor.ports.len() == self.class().members(Kind::Port).len();
        let settled = reactor.reactions.iter().filter(|it| it.is_settled && is_complete);
        for reference in settled.flat_map(|it| it.triggers.iter().chain(&it.sources)) {
            let (problem, help) = match reference.item {
                Item::Port(port) if reactor.ports[port].hold.is_none() => (
                    "would find this input absent",
                    "put `@hold(...)` on the input, with a first value",
                ),
                Item::ChildPort { .. } => (
                    "would find this port absent",
                    "copy it to a state variable in another reaction, and schedule an action",
                ),
                Item::Shutdown => {
                    ("cannot run after the last tag", "use the property `settle: true`")
                }
                _ => continue,
            };
            let error = Diagnostic::error(format!("a `@settled` reaction {problem}"));
            self.report.add(error.at(reference.span).help(help));
        }
    }
}

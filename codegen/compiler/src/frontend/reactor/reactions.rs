//! Reactions and watchdogs.

use std::collections::HashMap;

use lfc_model::{Deadline, Diagnostic, Item, Reaction, Reference, Span, Tardy, Text, Watchdog};

use super::Checker;
use super::references::Role;
use crate::frontend::attributes::Attributes;
use crate::frontend::classes::Member;
use crate::frontend::syntax::Node;

impl Checker<'_> {
    pub(super) fn reaction(
        self,
        Member { node, mode, .. }: Member,
        attributes: &Attributes,
    ) -> Option<Reaction> {
        let (keyword, triggers) = (node.field("keyword"), node.field("triggers"));
        let (sources, effects) = (node.all("source"), node.all("effect"));
        let span = keyword.span_to(effects.last().or(sources.last()).copied().unwrap_or(triggers));
        if keyword.text() == "mutation" {
            let warning = Diagnostic::warning("a mutation is treated as a reaction");
            self.report
                .add(warning.label(keyword.span(), "it cannot change the program's structure"));
        }
        if triggers.items().is_empty() {
            let warning = Diagnostic::warning("this reaction never runs");
            self.report.add(warning.label(triggers.span(), "it has no trigger"));
        }
        if !node.has("body") {
            self.check_declaration(node, span)?;
        }
        let is_side_effect = self.is_side_effect(attributes, &effects);
        let mut read = HashMap::new();
        Some(Reaction {
            name: node.optional("name").map(Node::to_text),
            triggers: self.references(triggers.items(), Role::Trigger, &mut read),
            sources: self.references(sources, Role::Source, &mut read),
            effects: self.references(effects, Role::Effect, &mut HashMap::new()),
            body: node.optional("body").map(Node::code),
            deadline: node.optional("deadline").and_then(|deadline| self.deadline(deadline)),
            tardy: node.optional("tardy").map(|tardy| Tardy {
                absent_after: self.time_in(tardy, "time"),
                handler: tardy.optional("body").map(Node::code),
            }),
            stops: attributes.get("stops").is_some(),
            is_side_effect,
            is_settled: attributes.get("settled").is_some(),
            mode,
            span,
        })
    }

    fn deadline(self, node: Node) -> Option<Deadline> {
        let nothing = Text { text: String::new(), span: node.span() };
        Some(Deadline {
            time: self.time_in(node, "time")?,
            handler: node.optional("body").map_or(nothing, Node::code),
            has_handler: node.has("body"),
        })
    }

    /// Checks a reaction that has no body.
    fn check_declaration(self, node: Node, span: Span) -> Option<()> {
        if let Some(source) = node.optional("source")
            && source.starts_on_a_line_after(node.field("triggers"))
            && node.has("effect")
        {
            return self.report.fail(
                Diagnostic::error("this line could be a connection or a part of the reaction")
                    .at(source.span())
                    .label(node.field("keyword").span(), "this reaction has no body to end it")
                    .help("end the reaction with `;`, or write all of it on one line"),
            );
        }
        if !node.has("name") {
            self.report.add(
                Diagnostic::error("this reaction has no body").at(span).help(
                    "add `{= ... =}`, or name the reaction after a function defined elsewhere",
                ),
            );
        }
        Some(())
    }

    pub(super) fn watchdog(
        self,
        Member { node, mode, .. }: Member,
        _: &Attributes,
    ) -> Option<Watchdog> {
        let effects = self.references(node.all("effect"), Role::Effect, &mut HashMap::new());
        // A handler runs beside the scheduler and the reactions that read a port.
        let is_port = |it: &&Reference| matches!(it.item, Item::Port(_) | Item::ChildPort { .. });
        for port in effects.iter().filter(is_port) {
            let error = Diagnostic::error("a watchdog's handler has no tag at which to set a port");
            let help = format!("set it in `reaction({})`", node.name().text());
            self.report.add(error.at(port.span).help(help));
        }
        Some(Watchdog {
            name: node.name().to_text(),
            timeout: self.time_in(node, "timeout")?,
            effects,
            handler: node.field("body").code(),
            mode,
        })
    }

    /// Leaves out what is already `listed`, so that code gets each name once.
    fn references(
        self,
        nodes: Vec<Node>,
        role: Role,
        listed: &mut HashMap<Item, Span>,
    ) -> Vec<Reference> {
        let mut references = vec![];
        for reference in nodes.into_iter().filter_map(|node| self.reference(node, role)) {
            let Reference { item, span, .. } = reference;
            if let Item::Mode { mode, history } = item
                && let Some(&other) = listed.get(&Item::Mode { mode, history: !history })
            {
                let error = Diagnostic::error("a reaction can enter a mode in only one way");
                self.report.add(error.at(span).at(other).help("keep `reset` or `history`"));
            }
            match listed.insert(item, span) {
                Some(first) => self.report.add(
                    Diagnostic::warning("this is listed twice").at(span).label(first, "first here"),
                ),
                None => references.push(reference),
            }
        }
        references
    }
}

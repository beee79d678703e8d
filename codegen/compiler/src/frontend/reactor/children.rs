//! Instantiations and connections.

use std::collections::HashMap;

use lfc_model::{
    BANK_INDEX, Child, Computed, Connection, DefinitionId, Diagnostic, Enclave, Expression,
    ExpressionKind, Span, Type,
};

use super::Checker;
use super::declarations::has_value;
use super::references::Role;
use crate::frontend::attributes::{Attribute, Attributes};
use crate::frontend::classes::{Kind, Member};
use crate::frontend::literals;
use crate::frontend::report::{offer, repeated};
use crate::frontend::syntax::Node;

/// Each with the position of the child's parameter that it is for.
type ByParameter<T> = Vec<(usize, T)>;

impl Checker<'_> {
    pub(super) fn child(
        self,
        Member { node, mode, .. }: Member,
        attributes: &Attributes,
    ) -> Option<Child> {
        let width = self.width(node);
        let host = node.optional("host");
        if let Some(host) = host.filter(|_| !self.can_hold_federates()) {
            let warning = Diagnostic::warning("`at` has no effect here");
            self.report.add(warning.label(host.span(), "only a federate has a host"));
        }
        let definition =
            self.shared.scopes.reactor(self.file(), node.field("class"), self.report)?;
        let type_arguments = self.type_arguments(node, definition);
        let (arguments, computed) = self.arguments(node, definition, &type_arguments);
        Some(Child {
            name: node.name().to_text(),
            definition,
            arguments,
            computed,
            type_arguments,
            width,
            host: host.filter(|_| self.can_hold_federates()).and_then(|node| self.host(node)),
            realtime: attributes.get("realtime").map(|realtime| self.realtime(realtime)),
            enclave: attributes.get("enclave").map(|enclave| self.enclave(enclave)),
            maxwait: self.time_of(attributes, "maxwait"),
            hang_limit: self.time_of(attributes, "hang_limit"),
            on_loss: attributes.value("on_loss").and_then(|policy| self.on_loss(policy)),
            transient: attributes.get("transient").map(|transient| transient.span),
            restart: attributes.get("restart").and_then(|restart| self.restart(restart)),
            mode,
        })
    }

    /// Whether its children may be federates, as those of a structural reactor are if it dissolves.
    fn can_hold_federates(self) -> bool {
        self.definition().is_federated() || self.language().is_none()
    }

    fn type_arguments(self, node: Node, class: DefinitionId) -> Vec<Type> {
        let class = self.shared.scopes.definition(class);
        let (given, wanted) = (node.all("type_argument"), class.node.all("type_parameter").len());
        if let ([first, ..], 0) = (&given[..], wanted) {
            let warning = Diagnostic::warning("these type arguments have no effect");
            self.report
                .add(warning.label(first.span(), format!("`{}` is not generic", class.name)));
            return vec![];
        }
        if given.len() != wanted {
            let plural = if wanted == 1 { "" } else { "s" };
            self.report.add(
                Diagnostic::error(format!("`{}` takes {wanted} type argument{plural}", class.name))
                    .label(node.field("class").span(), format!("this gives {}", given.len()))
                    .label(class.name.span, "it is defined here"),
            );
        }
        given.into_iter().filter_map(|argument| self.ty(argument)).collect()
    }

    fn arguments(
        self,
        node: Node,
        id: DefinitionId,
        types: &[Type],
    ) -> (ByParameter<Expression>, ByParameter<Computed>) {
        let (class, class_name) = (&self.shared.classes[id.index()], node.field("class"));
        let (mut arguments, mut given, mut is_complete) = (vec![], HashMap::new(), true);
        let mut computed = vec![];
        for argument in node.all("argument") {
            let (name, span) = (argument.name().text(), argument.name().span());
            let Some((Kind::Parameter, index, _)) = class.find(name) else {
                is_complete = false;
                if self.knows_all_of(class) {
                    let message = format!("`{}` has no parameter `{name}`", class_name.text());
                    let known = class.names(|kind, _| kind == Kind::Parameter);
                    self.report.add(offer(Diagnostic::error(message).at(span), name, known));
                }
                continue;
            };
            if let Some(first) = given.insert(index, span) {
                self.report.add(repeated(format!("`{name}` is given twice"), first, span));
            }
            let ty = self.shared.parameters[id.index()][index].ty.as_ref();
            match argument.optional("value").map(|it| self.values().computed_argument(it, ty)) {
                Some(None) => continue,
                Some(Some(Some(value))) => {
                    computed.push((index, value));
                    continue;
                }
                _ => {}
            }
            let value = self
                .bank_index(argument)
                .or_else(|| self.initializer(argument, ty, (id, types))?);
            arguments.extend(value.map(|value| (index, value)));
        }
        for (index, parameter) in class.members(Kind::Parameter).iter().enumerate() {
            let name = parameter.node.name();
            let is_optional = has_value(parameter.node) || name.text() == BANK_INDEX;
            if is_complete && !is_optional && !given.contains_key(&index) {
                self.report.add(
                    Diagnostic::error(format!("missing argument `{}`", name.text()))
                        .at(class_name.span())
                        .label(name.span(), "this parameter has no default value"),
                );
            }
        }
        (arguments, computed)
    }

    /// An argument that is the child's position. It is no language's code, so any reactor may give
    /// it. Without `{= =}`, a parameter of that name comes first.
    fn bank_index(self, argument: Node) -> Option<Expression> {
        let value = argument.optional("value")?;
        let code = match value.kind() {
            "code" => value.code(),
            "identifier" if self.class().find(BANK_INDEX).is_none() => value.to_text(),
            _ => return None,
        };
        let is_index = code.text.trim() == BANK_INDEX;
        is_index.then(|| Expression { kind: ExpressionKind::Code(code), span: value.span() })
    }

    fn enclave(self, attribute: &Attribute) -> Enclave {
        let (globals, file) = (self.shared.globals, self.file());
        let wrong = |name: &str, value: Node, expected: &str| {
            let error = Diagnostic::error(format!("`{name}` cannot have this value"));
            self.report.add(error.label(value.span(), format!("expected {expected}")));
        };
        let each = attribute.argument("each").and_then(|each| {
            match (
                each.kind(),
                globals.constant_named(file, each.text()).as_ref().map(|it| &it.value.kind),
            ) {
                ("boolean", _) => return Some(each.text().eq_ignore_ascii_case("true")),
                (_, Some(&ExpressionKind::Bool(each))) => return Some(each),
                _ => wrong("each", each, "`true` or `false`"),
            }
            None
        });
        let workers = attribute.argument("workers").and_then(|workers| {
            if workers.kind() == "integer" || globals.constant(file, workers).is_some() {
                return globals.count(file, workers, "number of workers");
            }
            wrong("workers", workers, "a number");
            None
        });
        Enclave { each: each == Some(true), workers, span: attribute.span }
    }

    /// A connection that repeats an inherited one is the same connection.
    pub(super) fn connections(self) -> Vec<Connection> {
        let mut connections = self.each(Kind::Connection, Self::connection);
        let mut first_of = HashMap::new();
        connections.retain(|it| {
            let ends = [&it.from, &it.to].map(|side| {
                side.iter().map(|end| (end.child, end.port, end.interleaved)).collect::<Vec<_>>()
            });
            let times = [&it.delay, &it.absent_after].map(|time| Some(time.clone()?.kind));
            let key = (ends, it.broadcast, it.physical, it.keep, it.proto.is_some(), it.mode);
            let first = first_of.entry(key).or_insert((it.written_in, times.clone()));
            first.0 == it.written_in || first.1 != times
        });
        connections
    }

    fn connection(
        self,
        Member { node, mode, .. }: Member,
        attributes: &Attributes,
    ) -> Option<Connection> {
        let side = |field, role| {
            node.all(field).into_iter().filter_map(|port| self.port_ref(port, role)).collect()
        };
        let physical = node.field("arrow").text() == "~>";
        Some(Connection {
            from: side("from", Role::From),
            to: side("to", Role::To),
            broadcast: node.has("broadcast"),
            physical,
            keep: self.keep(attributes, physical, "`~>` in place of `->`"),
            delay: self.time_in(node, "delay"),
            proto: node.optional("serializer").and_then(|name| self.serializer(name)),
            absent_after: self.time_of(attributes, "absent_after"),
            mode,
            written_in: self.owner,
            span: match node.has("attribute") {
                true => node.field("from").span_to(node),
                false => node.span(),
            },
        })
    }

    fn serializer(self, node: Node) -> Option<Span> {
        let name = literals::string(node, self.report);
        match name.to_lowercase().as_str() {
            "proto" => Some(node.span()),
            "native" => None,
            _ => {
                let error = Diagnostic::error(format!("the serializer `{name}` is not supported"));
                self.report.fail(offer(error.at(node.span()), &name, ["native", "proto"]))
            }
        }
    }
}

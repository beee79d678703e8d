//! A view as JSON. `support/lingua_franca/description.py` has its shape.

use std::collections::BTreeSet;

use lfc_model::{
    ChildClass, Class, Diagnostic, Expression, Item, Member, Reaction, Reactor, Sources, Text,
    Type, TypeKind, View,
};
use lfc_program::{Encoding, Portable};
use serde_json::{Map, Value, json};

use crate::build::protobuf_names;
use crate::values::{snippet, spelling, value};
use crate::{device, handles};

pub(crate) fn of(view: &View, sources: &Sources, report: &mut Vec<Diagnostic>) -> Value {
    let mut types = Types::default();
    view.enums.iter().for_each(|it| types.add(&Portable::Enum(it.clone())));
    view.structs.iter().for_each(|it| types.add(&Portable::Struct(it.clone())));
    let members = view.classes.iter().flat_map(|class| &class.members);
    members.flat_map(|member| &member.adopts).for_each(|ty| types.add(ty));

    let preambles = Vec::from_iter(preambles_of_files(view));
    let constants = view.constants.iter();
    let reactors = view
        .classes
        .iter()
        .map(|class| Describer { view, sources, class, reactor: &class.reactor, report }.reactor());
    let main = view.files.values().next().expect("the main file is in every view");
    json!({
        "index": view.index,
        "federated": view.federated,
        "source_directory": sources[main.source].folder().to_string_lossy(),
        "package_directory": view.package_root.to_string_lossy(),
        "protobufs": protobuf_names(view),
        "enums": types.enums,
        "structs": types.structs,
        "constants": Value::from_iter(
            constants.map(|it| variable(&it.name, Some(&it.ty), Some(&it.value), None, sources))
        ),
        "preambles": Value::from_iter(preambles.into_iter().map(|code| snippet(code, sources))),
        "reactors": Value::from_iter(reactors),
    })
}

/// A file's come after those of the files that it imports.
pub(crate) fn preambles_of_files(view: &View) -> impl Iterator<Item = &Text> {
    let files = view.imports_first(view.files.keys().copied()).into_iter();
    files.flat_map(|id| &view.files[&id].preambles).map(|(_, code)| code)
}

#[derive(Default)]
struct Types {
    enums: Map<String, Value>,
    structs: Map<String, Value>,
}

impl Types {
    fn add(&mut self, ty: &Portable) {
        match ty {
            Portable::Array(item, _) | Portable::List(item) | Portable::Optional(item) => {
                self.add(item)
            }
            Portable::Enum(it) => _ = self.enums.insert(it.name.clone(), json!(it.variants)),
            Portable::Struct(it) if !self.structs.contains_key(&it.name) => {
                it.fields.iter().for_each(|field| self.add(&field.ty));
                let fields = it.fields.iter().map(|field| (&field.name, field.ty.to_string()));
                self.structs.insert(it.name.clone(), fields.collect());
            }
            _ => {}
        }
    }
}

fn variable(
    name: &Text,
    ty: Option<&Type>,
    initial: Option<&Expression>,
    reactor: Option<&Reactor>,
    sources: &Sources,
) -> Value {
    let initial = Value::from_iter(initial.map(|it| value(it, reactor, sources)));
    json!({ "name": name.text, "type": spelling(ty, sources), "value": initial })
}

struct Describer<'a, 'r> {
    view: &'a View,
    sources: &'a Sources,
    class: &'a Class,
    reactor: &'a Reactor,
    report: &'r mut Vec<Diagnostic>,
}

impl Describer<'_, '_> {
    fn reactor(&mut self) -> Value {
        let Self { view, sources, class, reactor, .. } = *self;
        let parameters = reactor.parameters.iter().enumerate().map(|(index, it)| {
            let mut parameter =
                variable(&it.name, it.ty.as_ref(), it.default.as_ref(), Some(reactor), sources);
            parameter["position"] = json!(class.parameter_positions[index]);
            parameter
        });
        let states = reactor.states.iter().map(|it| {
            let mut state =
                variable(&it.name, it.ty.as_ref(), it.initial.as_ref(), Some(reactor), sources);
            (state["reset"], state["mode"]) = (json!(it.reset), json!(it.mode));
            state
        });
        let methods = reactor.methods.iter().map(|it| {
            let arguments = Vec::from_iter(it.arguments.iter().map(|(name, _)| name.text.clone()));
            function(&it.name.text, &arguments, (&it.body, it.hook.is_none()), sources)
        });
        let children = reactor.children.iter().zip(&class.children).map(|(child, class)| {
            let definition = if let ChildClass::Local(id) = class { Some(*id) } else { None };
            let arguments = child.arguments.iter().filter_map(|(parameter, argument)| {
                let parameter = &view.classes[definition?].reactor.parameters[*parameter];
                Some((&parameter.name.text, value(argument, Some(reactor), sources)))
            });
            json!({
                "definition": definition.map(|id| id.index()),
                "is_bank": child.width.is_some(),
                "arguments": Value::Object(arguments.map(|(name, it)| (name.clone(), it)).collect()),
            })
        });
        let watchdogs = Value::from_iter(reactor.watchdogs.iter().enumerate().map(|(index, it)| {
            let references = it.references(index);
            let (names, handles) = handles::of(view, class, &Vec::from_iter(&references), self.report);
            json!({ "bodies": [function(&it.name.text, &names, (&it.handler, false), sources)], "handles": handles })
        }));
        let uses_channels =
            reactor.bodies().chain(&reactor.preambles).any(|it| it.text.contains("channels"));
        let hook = |method: Option<usize>| method.map(|it| &reactor.methods[it].name.text);
        json!({
            "name": reactor.name.text,
            "preambles": Value::from_iter(reactor.preambles.iter().map(|code| snippet(code, sources))),
            "parameters": Value::from_iter(parameters),
            "states": Value::from_iter(states),
            "methods": Value::from_iter(methods),
            "members": self.members(uses_channels),
            "children": Value::from_iter(children),
            "times": Value::from_iter(class.computed_times.iter().map(|it| value(it, Some(reactor), sources))),
            "reactions": Value::from_iter(reactor.reactions.iter().enumerate().map(|it| self.reaction(it))),
            "watchdogs": watchdogs,
            "save": hook(class.saving.as_ref().and_then(|it| it.save)),
            "restore": hook(class.saving.as_ref().and_then(|it| it.restore)),
            "can_recover": view.can_recover,
            "has_stream": device::has_stream(class),
        })
    }

    fn reaction(&mut self, (index, reaction): (usize, &Reaction)) -> Value {
        if reaction.body.is_none() {
            let error = Diagnostic::error("a reaction in Python needs a body").at(reaction.span);
            self.report
                .push(error.help("to keep its code in a file, list that in `files` and call it"));
        }
        let (names, handles) =
            handles::of(self.view, self.class, &Vec::from_iter(reaction.references()), self.report);
        let name =
            reaction.name.as_ref().map_or(format!("reaction_{}", index + 1), |it| it.text.clone());
        let bodies = [
            (reaction.body.as_ref(), ""),
            (reaction.deadline.as_ref().map(|it| &it.handler), "_deadline"),
            (reaction.tardy.as_ref().and_then(|it| it.handler.as_ref()), "_tardy"),
        ];
        let bodies = bodies.map(|(code, suffix)| {
            code.map(|code| {
                function(&(name.clone() + suffix), &names, (code, suffix.is_empty()), self.sources)
            })
        });
        json!({ "bodies": bodies, "handles": handles })
    }

    fn members(&mut self, uses_channels: bool) -> Value {
        let mut users = vec![[BTreeSet::new(), BTreeSet::new()]; self.class.members.len()];
        for (index, reaction) in self.reactor.reactions.iter().enumerate() {
            let reads = reaction.references().map(|it| (it, 0));
            for (reference, role) in reads.chain(reaction.effects.iter().map(|it| (it, 1))) {
                self.class.member(reference.item).inspect(|&it| _ = users[it][role].insert(index));
            }
        }
        let members = self.class.members.iter().zip(users).map(|(member, [readers, writers])| {
            let reactor = self.reactor;
            let (name, port, child) = match member.item {
                Item::Port(port) => (&reactor.ports[port].name, Some(&reactor.ports[port]), None),
                Item::ChildPort { child, port } => {
                    let port = &self.view.child_ports(self.class, child)[port];
                    (&port.name, Some(port), Some(child))
                }
                Item::Action(index) => (&reactor.actions[index].name, None, None),
                _ => unreachable!("only ports and actions are members"),
            };
            json!({
                "name": name.text,
                "kind": port.map_or("action", |it| if it.width.is_some() { "multiport" } else { "port" }),
                "type": spelling(member.ty.as_ref(), self.sources),
                "message": self.message_class(member),
                "child": child,
                "device": member.device,
                "mutable": child.is_none() && port.is_some_and(|it| it.mutable),
                "compared": member.is_compared,
                "watched": uses_channels,
                "readers": readers,
                "writers": writers,
            })
        });
        members.collect()
    }

    /// A type that is not portable is only a note for the reader, unless it names a message.
    fn message_class(&mut self, member: &Member) -> Option<Value> {
        let Type { kind: TypeKind::Native(native), portable: None, span, .. } =
            member.ty.as_ref()?
        else {
            return None;
        };
        let is_argument = self.class.type_arguments.iter().any(|it| it.ty.span == *span);
        if !native.is_code && !is_argument && !matches!(member.item, Item::ChildPort { .. }) {
            let error =
                Diagnostic::error(format!("`{}` is not a portable type", native.base)).at(*span);
            let help =
                "a port or an action with no type, or with one in `{= =}`, carries any object";
            self.report.push(error.help(help));
        }
        let code = Text { text: native.base.clone(), span: *span };
        member.decodes.contains(&Encoding::Proto).then(|| snippet(&code, self.sources))
    }
}

fn function(
    name: &str,
    arguments: &[String],
    (body, may_await): (&Text, bool),
    sources: &Sources,
) -> Value {
    json!({ "name": name, "may_await": may_await, "arguments": ([&["self".into()], arguments].concat()), "body": snippet(body, sources) })
}

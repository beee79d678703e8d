//! Writes reactions and handlers. What a body names becomes a local variable before it, and the
//! outputs are set from their variables after it, however it ends.

use std::collections::BTreeMap;

use lfc_backend::Writer;
use lfc_model::{Item, Port, Reaction, Reference, Text};

use crate::awaiting::awaits;
use crate::class::{handle, is_mutable, member_name};
use crate::code::{braced, list, mentions};
use crate::definitions::defines_value;
use crate::preambles::{declares_value, declares_variable};
use crate::types::Scope;

/// What a piece of code may name.
pub(crate) struct Body<'a> {
    /// Triggers and sources.
    pub inputs: Vec<&'a Reference>,
    pub effects: Vec<&'a Reference>,
}

pub(crate) fn reaction(out: &mut Writer, scope: Scope, reaction: &Reaction) {
    let body = Body::of_reaction(reaction);
    let span = reaction.span;
    let signature = scope.sources[span.source].text[span.start..span.end].split_whitespace();
    out.line(format!("// {}", signature.collect::<Vec<_>>().join(" ").replace('\0', " ")));
    out.block("{", "},", |out| {
        match (&reaction.body, &reaction.name) {
            (Some(code), _) if awaits(&code.text) => {
                out.block("body: __lf.awaiting(async (__turn) => {", "}),", |out| {
                    out.block("try {", "} catch (__error) {", |out| body.write(out, scope, code));
                    out.line("  __turn.fail(__error);");
                    out.block("} finally {", "}", |out| out.line("__turn.end();"));
                });
            }
            (Some(code), _) => out.block("body: () => {", "},", |out| body.write(out, scope, code)),
            (None, Some(function)) => {
                out.block("body: () => {", "},", |out| body.write_call(out, scope, function));
            }
            (None, None) => unreachable!("a reaction with no body has a name"),
        }
        if let Some(deadline) = &reaction.deadline {
            out.block("deadline: () => {", "},", |out| body.write(out, scope, &deadline.handler));
        }
        if let Some(handler) = reaction.tardy.as_ref().and_then(|tardy| tardy.handler.as_ref()) {
            out.block("tardy: () => {", "},", |out| body.write(out, scope, handler));
        }
    });
}

#[derive(Default)]
struct Locals {
    /// Each variable's name and declaration.
    declared: Vec<(String, String)>,
    /// The variables that an assignment replaces, rather than changes within.
    outputs: Vec<String>,
    /// The statements that set the outputs.
    stores: Vec<String>,
}

impl Locals {
    /// An item may be both an input and an effect.
    fn declare(&mut self, keyword: &str, name: &str, value: String) {
        if self.declared.iter().all(|(known, _)| known != name) {
            self.declared.push((name.into(), format!("{keyword} {name} = {value};")));
        }
    }
}

impl<'a> Body<'a> {
    pub(crate) fn of_reaction(reaction: &'a Reaction) -> Self {
        let inputs = reaction.triggers.iter().chain(&reaction.sources).collect();
        Self { inputs, effects: reaction.effects.iter().collect() }
    }

    pub(crate) fn of_watchdog(references: &'a [Reference]) -> Self {
        Self { inputs: vec![], effects: references.iter().collect() }
    }

    pub(crate) fn write(&self, out: &mut Writer, scope: Scope, code: &Text) {
        let is_used =
            |name: &str| mentions(&code.text.replace(&format!("actions.{name}."), "."), name);
        let locals = self.locals(scope, &is_used, &|name| has_channels_of(scope, &code.text, name));
        self.around(out, scope, &locals, |out| scope.quotes.statements(out, code));
    }

    /// A function that is defined elsewhere gets all that a body would see, in one object.
    fn write_call(&self, out: &mut Writer, scope: Scope, function: &Text) {
        let (locals, reactor) = (self.locals(scope, &|_| true, &|_| false), &scope.class.reactor);
        let states = || reactor.states.iter().map(|state| &state.name.text);
        let mut names: Vec<_> = (locals.declared.iter().map(|(name, _)| name))
            .chain(reactor.parameters.iter().map(|parameter| &parameter.name.text))
            .chain(reactor.methods.iter().map(|method| &method.name.text))
            .chain(states())
            .collect();
        names.sort();
        names.dedup();
        self.around(out, scope, &locals, |out| {
            out.line(format!("const __scope = {};", braced(names)));
            let call = format!("{function}.call(this, __scope)");
            out.line(scope.quotes.standing_for(call, function.span) + ";");
            for name in locals.outputs.iter().chain(states()) {
                out.line(format!("{name} = __scope.{name};"));
            }
        });
    }

    fn around(
        &self,
        out: &mut Writer,
        scope: Scope,
        locals: &Locals,
        body: impl FnOnce(&mut Writer),
    ) {
        locals.declared.iter().for_each(|(_, declaration)| out.line(declaration));
        let Some(effect) =
            self.effects.iter().chain(&self.inputs).next().filter(|_| !locals.stores.is_empty())
        else {
            return out.block("{", "}", body);
        };
        out.block("try {", "} finally {", body);
        for store in &locals.stores {
            // Setting a port fails if its type cannot hold the value.
            out.line(format!("  {}", scope.quotes.standing_for(store, effect.span)));
        }
        out.line("}");
    }

    /// `is_used` saves reading a timer or a scheduled action that the code does not name.
    /// `is_by_channel` says which multiports are in `channels`, and not arrays.
    fn locals(
        &self,
        scope: Scope,
        is_used: &dyn Fn(&str) -> bool,
        is_by_channel: &dyn Fn(&str) -> bool,
    ) -> Locals {
        let reactor = &scope.class.reactor;
        let mut locals = Locals::default();
        let mut actions = vec![];
        let mut channels = BTreeMap::new();
        let mut port_variable = |locals: &mut Locals, item, name: &str, is_array, is_effect| {
            if is_array && is_by_channel(name) {
                channels.insert(name.to_string(), (item, is_effect));
            } else {
                own_variable(locals, scope, item, name, is_array, is_effect);
            }
        };
        let mut children: BTreeMap<usize, BTreeMap<usize, bool>> = BTreeMap::new();
        let inputs = self.inputs.iter().map(|reference| (reference, false));
        for (reference, is_effect) in inputs.chain(self.effects.iter().map(|it| (it, true))) {
            let item = reference.item;
            let named = |own: &Text| reference.alias.as_ref().unwrap_or(own).text.clone();
            match item {
                Item::Port(port) => {
                    let port = &reactor.ports[port];
                    let is_array = port.width.is_some();
                    port_variable(&mut locals, item, &named(&port.name), is_array, is_effect);
                }
                Item::ChildPort { child, port } => match &reference.alias {
                    Some(alias) => {
                        let is_array = reactor.children[child].width.is_some()
                            || scope.view.child_ports(scope.class, child)[port].width.is_some();
                        port_variable(&mut locals, item, &alias.text, is_array, is_effect);
                    }
                    None => {
                        *children.entry(child).or_default().entry(port).or_default() |= is_effect
                    }
                },
                Item::Action(action) => {
                    let (name, handle) =
                        (named(&reactor.actions[action].name), handle(scope, item));
                    if is_effect {
                        actions.push(format!("{name}: {handle}"));
                    }
                    let is_taken = name == "actions" || scope.type_names.is_declared(&name);
                    if !is_effect || (is_used(&name) && !is_taken) {
                        locals.declare("let", &name, format!("{handle}.get()"));
                    }
                }
                Item::Timer(timer) => {
                    let name = named(&reactor.timers[timer].name);
                    if is_used(&name) {
                        locals.declare("let", &name, format!("__self.timer({timer})"));
                    }
                }
                Item::Watchdog(watchdog) => {
                    let name = named(&reactor.watchdogs[watchdog].name);
                    locals.declare("const", &name, format!("__self.watchdog({watchdog})"));
                }
                Item::Mode { mode, history } => {
                    let transition = if history { "history" } else { "reset" };
                    let value = format!("__self.mode({mode}, \"{transition}\")");
                    locals.declare("const", &named(&reactor.modes[mode].name), value);
                }
                Item::Startup | Item::Shutdown | Item::Reset => {}
            }
        }
        if !actions.is_empty() {
            actions.sort();
            actions.dedup();
            locals.declare("const", "actions", braced(actions));
        }
        channels_variable(&mut locals, scope, &channels);
        for (child, ports) in children {
            child_variable(&mut locals, scope, child, &ports);
        }
        locals
    }
}

/// Whether the code says `channels.name`, where nothing of the user's is called `channels`.
fn has_channels_of(scope: Scope, code: &str, name: &str) -> bool {
    let mut uses = code.match_indices("channels.");
    let is_meant = |(at, word): (usize, &str)| {
        let (before, after) = (&code[..at], &code[at + word.len()..]);
        let is_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
        (!before.ends_with(|c| is_part(c) || c == '.') || before.ends_with("..."))
            && after.strip_prefix(name).is_some_and(|rest| !rest.starts_with(is_part))
    };
    let is_taken = || {
        let reactor = &scope.class.reactor;
        let names = (reactor.parameters.iter().map(|it| &it.name))
            .chain(reactor.states.iter().map(|it| &it.name))
            .chain(reactor.methods.iter().map(|it| &it.name))
            .chain(reactor.ports.iter().map(|it| &it.name))
            .chain(reactor.actions.iter().map(|it| &it.name))
            .chain(reactor.timers.iter().map(|it| &it.name))
            .chain(reactor.children.iter().map(|it| &it.name));
        names.into_iter().any(|it| it.text == "channels")
            || declares_value(scope.view, "channels")
            || defines_value(scope.view, "channels")
            || declares_variable(code, "channels")
    };
    uses.any(is_meant) && !is_taken()
}

/// `ports` has, for each name, its item and whether it is an effect.
fn channels_variable(locals: &mut Locals, scope: Scope, ports: &BTreeMap<String, (Item, bool)>) {
    let mut fields = vec![];
    for (position, (name, &(item, is_effect))) in ports.iter().enumerate() {
        let (variable, handle) = (format!("__channels{position}"), handle(scope, item));
        locals.declare("const", &variable, format!("new __lf.Channels({handle})"));
        locals.stores.push(format!("{variable}.close();"));
        fields
            .push(format!("{name}: {variable}.as{}()", if is_effect { "Output" } else { "Input" }));
    }
    if !fields.is_empty() {
        locals.declare("const", "channels", braced(fields));
    }
}

/// A port that has a variable to itself.
fn own_variable(
    locals: &mut Locals,
    scope: Scope,
    item: Item,
    name: &str,
    is_array: bool,
    is_effect: bool,
) {
    let (handle, all) = (handle(scope, item), if is_array { "All" } else { "" });
    // A port with tensors makes the writable copy itself.
    let member = scope.class.member(item).map(|index| &scope.class.members[index]);
    let is_mutable = is_mutable(scope, item) && !member.is_some_and(|it| scope.has_tensor(it));
    let value = format!("{handle}.get{all}()");
    locals.declare("let", name, if is_mutable { format!("__lf.copy({value})") } else { value });
    if is_effect {
        locals.outputs.push(name.into());
        locals.stores.push(format!("{handle}.set{all}({name});"));
    }
}

/// An object with the child's ports, or an array of them for a bank. `ports` says of each whether
/// it is an effect.
fn child_variable(locals: &mut Locals, scope: Scope, child: usize, ports: &BTreeMap<usize, bool>) {
    let instantiation = &scope.class.reactor.children[child];
    let (name, is_bank) = (&instantiation.name.text, instantiation.width.is_some());
    let position = is_bank.then_some("__i");
    let mut fields = vec![];
    for (&port, &is_effect) in ports {
        let item = Item::ChildPort { child, port };
        let Port { name: field, width, .. } = &scope.view.child_ports(scope.class, child)[port];
        let (handle, all) = (handle(scope, item), if width.is_some() { "All" } else { "" });
        fields.push(format!("{field}: {handle}.get{all}({})", list(position)));
        if is_effect {
            locals.stores.push(match is_bank {
                true => {
                    format!("{name}.forEach((__it, __i) => {handle}.set{all}(__it.{field}, __i));")
                }
                false => format!("{handle}.set{all}({});", member_name(scope, item)),
            });
        }
    }
    let fields = braced(fields);
    let bank = || format!("__self.bank({child}).map((__i) => ({fields}))");
    locals.declare("let", name, if is_bank { bank() } else { fields.clone() });
}

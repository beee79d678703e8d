//! Writes a reactor class. Its `create` function makes one reactor: parameters, state and methods
//! are that function's variables, so the user's code reaches them by their bare names.

use lfc_backend::Writer;
use lfc_model::{
    ChildClass, Direction, Item, Member, Method, Parameter, Reference, Saving, State, Text,
};
use lfc_program::Encoding;

use crate::awaiting::awaits;
use crate::bodies::{self, Body};
use crate::code::{braced, list, string_literal};
use crate::definitions::defines_value;
use crate::representation::{Representation, is_bigint};
use crate::type_names::TYPE_KEYWORDS;
use crate::types::{Scope, codec};
use crate::values::flag_reading;

/// `names` has the identifier of each class in the view.
pub(crate) fn write(out: &mut Writer, scope: Scope, names: &[String], index: usize) {
    let (name, reactor) = (&names[index], &scope.class.reactor);
    if !reactor.parameters.is_empty() {
        out.block(format!("interface {name} {{"), "}", |out| {
            for parameter in &reactor.parameters {
                out.line(format!("{}?: {};", argument_key(parameter), scope.ty(&parameter.ty)));
            }
        });
    }
    out.block(format!("const {name}: __lf.ReactorClass = {{"), "};", |out| {
        layout(out, scope);
        let given = (!reactor.parameters.is_empty()).then(|| format!(", __given: {name}"));
        out.block(format!("create(__self{}) {{", given.unwrap_or_default()), "},", |out| {
            type_parameters(out, scope);
            with_typed_members(out, scope, |out| {
                variables(out, scope);
                out.block("return {", "};", |out| behavior(out, scope, names));
            });
        });
    });
}

/// Where the reactor's code names a member to `this`, that has to know their types.
fn with_typed_members(out: &mut Writer, scope: Scope, code: impl FnOnce(&mut Writer)) {
    let asks = |it: &Text| {
        ["isPresent", "getLatest", "getSkipped", "getAge"].iter().any(|name| it.text.contains(name))
    };
    if !scope.class.reactor.bodies().any(asks) {
        return code(out);
    }
    let types = scope.class.members.iter().map(|member| {
        let name = string_literal(&member_name(scope, member.item));
        format!("{name}: {}", type_when_read(scope, member))
    });
    out.block(
        format!("return __lf.withMembers<{}>(this, function () {{", braced(types)),
        "});",
        code,
    );
}

fn type_when_read(scope: Scope, member: &Member) -> String {
    match scope.has_tensor(member) && is_read_in_place(scope, member.item) {
        true => format!("__lf.Received<{}>", scope.member_type(member)),
        false => scope.member_type(member),
    }
}

/// Writes `name: [...]`, with one item on each line.
fn array<T>(
    out: &mut Writer,
    name: &str,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Writer, T),
) {
    let mut items = items.into_iter().peekable();
    match items.peek() {
        None => out.line(format!("{name}: [],")),
        Some(_) => out.block(format!("{name}: ["), "],", |out| items.for_each(|it| write(out, it))),
    }
}

/// What the runtime needs to know before any reactor exists.
fn layout(out: &mut Writer, scope: Scope) {
    let class = scope.class;
    array(out, "members", &class.members, |out, member| {
        let name = format!("name: {}", string_literal(&member_name(scope, member.item)));
        let representation = scope.member_representation(member);
        let portable = representation.map(|it| format!("portable: {}", codec(&it)));
        let uses_proto = member.encodes.union(&member.decodes).any(|&it| it == Encoding::Proto);
        let proto = (uses_proto && member.ty.is_some())
            .then(|| format!("proto: __lf.proto({})", scope.member_type(member)));
        let mutable = (is_mutable(scope, member.item) && scope.has_tensor(member))
            .then(|| "isMutable: true".into());
        let native = member.is_compared.then(|| "native: __lf.canonical".into());
        out.line(
            braced([Some(name), portable, proto, native, mutable].into_iter().flatten()) + ",",
        );
    });
    let children = class.children.iter().map(|child| match child {
        ChildClass::Local(id) => id.index().to_string(),
        ChildClass::Foreign { .. } => "null".into(),
    });
    out.line(format!("children: [{}],", list(children)));

    let access = |out: &mut Writer, body: Body| {
        let members = |references: &[&Reference]| {
            list(references.iter().filter_map(|reference| class.member(reference.item)))
        };
        // An action that the body may schedule can be read too.
        let (mut actions, ports): (Vec<_>, Vec<_>) =
            body.effects.iter().partition(|it| matches!(it.item, Item::Action(_)));
        actions.retain(|action: &&Reference| body.inputs.iter().all(|it| it.item != action.item));
        let (reads, writes) = (members(&[body.inputs, actions].concat()), members(&ports));
        out.line(format!("{{ reads: [{reads}], writes: [{writes}] }},"));
    };
    array(out, "reactions", class.reactor.reactions.iter().map(Body::of_reaction), access);
    array(
        out,
        "watchdogs",
        class.reactor.watchdogs.iter().map(|it| Body::of_watchdog(&it.effects)),
        access,
    );
}

/// `out`, or `child.out`
pub(crate) fn member_name(scope: Scope, item: Item) -> String {
    let reactor = &scope.class.reactor;
    match item {
        Item::Port(port) => reactor.ports[port].name.text.clone(),
        Item::Action(action) => reactor.actions[action].name.text.clone(),
        Item::ChildPort { child, port } => {
            let port = &scope.view.child_ports(scope.class, child)[port];
            format!("{}.{}", reactor.children[child].name, port.name)
        }
        _ => unreachable!("only ports and actions are members"),
    }
}

pub(crate) fn is_mutable(scope: Scope, item: Item) -> bool {
    matches!(item, Item::Port(port) if scope.class.reactor.ports[port].mutable)
}

/// Whether reactions get its tensors where they are.
fn is_read_in_place(scope: Scope, item: Item) -> bool {
    match item {
        Item::Port(port) => {
            scope.class.reactor.ports[port].direction == Direction::Input
                && !is_mutable(scope, item)
        }
        Item::ChildPort { child, port } => {
            scope.view.child_ports(scope.class, child)[port].direction == Direction::Output
        }
        _ => true,
    }
}

/// The variable through which bodies reach a member.
pub(crate) fn handle(scope: Scope, item: Item) -> String {
    format!("__${}", member_name(scope, item).replace('.', "$"))
}

fn type_parameters(out: &mut Writer, scope: Scope) {
    let (class, reactor, quotes) = (scope.class, &scope.class.reactor, scope.quotes);
    let type_parameters = reactor.type_parameters.iter().enumerate();
    for (index, parameter) in
        type_parameters.filter(|(_, it)| !TYPE_KEYWORDS.contains(&&*it.name.text))
    {
        let ty =
            quotes.standing_for(scope.type_argument(index), class.type_arguments[index].ty.span);
        out.line(format!("type {} = {ty};", parameter.name));
    }
}

fn variables(out: &mut Writer, scope: Scope) {
    let (class, reactor, quotes) = (scope.class, &scope.class.reactor, scope.quotes);
    // A preamble may have imported Node's module of this name.
    let mut names = (reactor.parameters.iter().map(|it| &it.name))
        .chain(reactor.states.iter().map(|it| &it.name))
        .chain(reactor.methods.iter().map(|it| &it.name));
    if names.all(|name| name.text != "util") && !defines_value(scope.view, "util") {
        out.line("const util = __lf.util;");
    }
    parameters(out, scope);
    for method in &reactor.methods {
        self::method(out, scope, method);
    }
    for state in &reactor.states {
        let ty = match state.initial.is_some() || is_optional(state) {
            true => scope.ty(&state.ty),
            false => scope.optional(&state.ty),
        };
        out.line(format!("let {}: {ty} = {};", quotes.copy(&state.name), initial(scope, state)));
    }
    for (index, member @ Member { item, .. }) in class.members.iter().enumerate() {
        let ty = type_when_read(scope, member);
        let value = match item {
            Item::Action(_) => format!("action<{ty}>({index})"),
            Item::ChildPort { child, .. } => format!("port<{ty}>({index}, {child})"),
            _ => format!("port<{ty}>({index})"),
        };
        out.line(format!("const {} = __self.{value};", handle(scope, *item)));
    }
    for (index, time) in class.computed_times.iter().enumerate() {
        out.line(format!("__self.defineTime({index}, {});", scope.value(time, &None)));
    }
}

/// Every object seems to have a `toString` and a `constructor`, even if none is given.
fn argument_key(parameter: &Parameter) -> String {
    format!("${}", parameter.name)
}

fn parameters(out: &mut Writer, scope: Scope) {
    for (index, parameter) in scope.class.reactor.parameters.iter().enumerate() {
        let (name, ty) = (&parameter.name, scope.ty(&parameter.ty));
        let default = match (&parameter.default, parameter.ty.as_ref().and_then(Representation::of))
        {
            (_, Some(Representation::Number(number)))
                if name.text == "bank_index" && is_bigint(number) =>
            {
                "__lf.BigInt(__self.bankIndex)".into()
            }
            _ if name.text == "bank_index" => "__self.bankIndex".into(),
            (Some(default), _) => scope.value(default, &parameter.ty),
            (None, _) => "undefined!".into(),
        };
        let given = format!("__given.{}", argument_key(parameter));
        let (reading, position) = (flag_reading(parameter), scope.class.parameter_positions[index]);
        out.line(format!("{given} = __self.argument<{ty}>({position}, {reading}, {given});"));
        // Unlike `??`, this keeps a null that is given.
        let value = format!("{given} !== undefined ? {given} : {default}");
        out.line(format!("const {}: {ty} = {value};", scope.quotes.copy(name)));
    }
}

fn is_optional(state: &State) -> bool {
    matches!(state.ty.as_ref().and_then(Representation::of), Some(Representation::Optional(_)))
}

fn initial(scope: Scope, state: &State) -> String {
    let nothing = if is_optional(state) { "null" } else { "undefined" };
    state.initial.as_ref().map_or(nothing.into(), |value| scope.value(value, &state.ty))
}

fn method(out: &mut Writer, scope: Scope, method: &Method) {
    let quotes = scope.quotes;
    let arguments = method.arguments.iter();
    let arguments =
        list(arguments.map(|(name, ty)| format!("{}: {}", quotes.copy(name), scope.ty(ty))));
    let (keyword, result) =
        match (method.hook.is_none() && awaits(&method.body.text), scope.ty(&method.result)) {
            (true, ty) => ("async ", format!(": globalThis.Promise<{ty}>")),
            (false, ty) => ("", format!(": {ty}")),
        };
    let result = method.result.is_some().then_some(result);
    let (name, result) = (quotes.copy(&method.name), result.unwrap_or_default());
    out.block(format!("const {name} = {keyword}({arguments}){result} => {{"), "};", |out| {
        let states = scope.class.reactor.states.iter().map(|state| &state.name);
        let is_visible =
            |state: &&Text| method.arguments.iter().all(|(it, _)| it.text != state.text);
        let states: Vec<_> = states.filter(is_visible).collect();
        if !method.is_const || states.is_empty() {
            return quotes.statements(out, &method.body);
        }
        out.line(format!("const __state = {};", braced(&states)));
        out.block("{", "}", |out| {
            out.line(format!("const {} = __state;", braced(&states)));
            out.block("{", "}", |out| quotes.statements(out, &method.body));
        });
    });
}

fn behavior(out: &mut Writer, scope: Scope, names: &[String]) {
    let (class, reactor) = (scope.class, &scope.class.reactor);
    array(out, "children", reactor.children.iter().zip(&class.children), |out, (child, class)| {
        let (ChildClass::Local(id), [_, ..]) = (class, &child.arguments[..]) else {
            return out.line(format!("null, // {}", child.name));
        };
        let arguments = child.arguments.iter().map(|(parameter, value)| {
            let parameter = &scope.view.classes[*id].reactor.parameters[*parameter];
            let name = scope.quotes.standing_for(argument_key(parameter), value.span);
            format!("{name}: {}", scope.argument(value, &parameter.ty))
        });
        let (ty, arguments) = (&names[id.index()], braced(arguments));
        out.line(format!("(__bankIndex): {ty} => ({arguments}), // {}", child.name));
    });
    array(out, "reactions", &reactor.reactions, |out, it| bodies::reaction(out, scope, it));
    array(out, "watchdogs", reactor.watchdogs.iter().enumerate(), |out, (index, watchdog)| {
        let references = watchdog.references(index);
        let body = Body::of_watchdog(&references);
        out.block("() => {", "},", |out| body.write(out, scope, &watchdog.handler));
    });
    if reactor.states.iter().any(|state| state.reset) {
        out.block("resetState: {", "},", |out| reset_state(out, scope));
    }
    if let Some(saving) = &class.saving {
        saver(out, scope, saving);
    }
}

fn saver(out: &mut Writer, scope: Scope, saving: &Saving) {
    let reactor = &scope.class.reactor;
    let hook = |it: Option<usize>| it.map_or("undefined", |it| &reactor.methods[it].name.text);
    let end = format!("], {}, {}),", hook(saving.save), hook(saving.restore));
    out.block("saver: __lf.saver([", &end, |out| {
        for name in saving.states.iter().map(|&state| &reactor.states[state].name) {
            let (text, set) = (string_literal(&name.text), format!("(__it) => ({name} = __it)"));
            out.line(format!("{{ name: {text}, get: () => {name}, set: {set} }},"));
        }
    });
}

fn reset_state(out: &mut Writer, scope: Scope) {
    let reactor = &scope.class.reactor;
    for mode in (0..reactor.modes.len()).map(Some).chain([None]) {
        let states: Vec<_> =
            reactor.states.iter().filter(|it| it.reset && it.mode == mode).collect();
        if !states.is_empty() {
            let key = mode.map_or("outside".into(), |mode| mode.to_string());
            out.block(format!("{key}: () => {{"), "},", |out| {
                for state in states {
                    out.line(format!(
                        "{} = {};",
                        scope.quotes.copy(&state.name),
                        initial(scope, state)
                    ));
                }
            });
        }
    }
}

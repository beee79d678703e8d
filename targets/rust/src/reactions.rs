//! A reactor's state struct, whose methods are its reactions, handlers and methods.

use std::collections::{HashMap, HashSet};

use lfc_model::{Diagnostic, Item, Parameter, Reaction, Reactor, Reference, Span, Text, Watchdog};

use crate::code::Code;
use crate::modules::Unit;
use crate::names::{identifier, mentions_field};
use crate::{constructor, project, types, variables};

const CONTEXT: &str = "ctx";

/// A member as the glue keeps it.
pub(crate) struct Handle {
    /// As reactions name it.
    pub name: String,
    pub field: String,
    /// `Port`, `Multiport`, `LogicalAction` or `PhysicalAction`.
    pub kind: &'static str,
    pub value_type: String,
    pub is_mutable_input: bool,
    /// Where its type is written.
    pub span: Span,
}

impl Handle {
    /// `None` unless the item is a port or an action.
    pub(crate) fn of(unit: Unit, item: Item) -> Option<Self> {
        let reactor = &unit.class.reactor;
        let of_port = |child: Option<usize>, index| {
            let port = unit.port(child, index);
            // Another port may be called `a__b` too.
            let (name, field) = match child {
                Some(child) => {
                    let name = format!("{}__{}", reactor.children[child].name, port.name);
                    (name.clone(), format!("child{child}_{index}_{name}"))
                }
                None => (port.name.text.clone(), format!("port_{}", port.name)),
            };
            Self {
                field,
                name,
                kind: if unit.has_channels(child, index) { "Multiport" } else { "Port" },
                value_type: unit.spell_port(child, index),
                is_mutable_input: port.mutable && child.is_none(),
                span: port.ty.as_ref().map_or(port.name.span, |ty| ty.span),
            }
        };
        Some(match item {
            Item::Port(port) => of_port(None, port),
            Item::ChildPort { child, port } => of_port(Some(child), port),
            Item::Action(action) => {
                let action = &reactor.actions[action];
                Self {
                    name: action.name.text.clone(),
                    field: format!("action_{}", action.name),
                    kind: if action.physical { "PhysicalAction" } else { "LogicalAction" },
                    value_type: unit.spell(&action.ty),
                    is_mutable_input: false,
                    span: action.ty.as_ref().map_or(action.name.span, |ty| ty.span),
                }
            }
            _ => return None,
        })
    }
}

/// What a reaction gets for something that it declares.
pub(crate) struct Argument {
    /// Its span is where the reaction declares it.
    name: Text,
    ty: String,
    span: Span,
    /// How the glue passes it.
    pub value: String,
}

impl Argument {
    fn new(unit: Unit, item: Item, is_effect: bool, span: Span) -> Option<Self> {
        let reactor = &unit.class.reactor;
        let declared = |text| Text { text, span };
        let plain = |name: &Text, ty: &str, value| {
            Some(Self { name: declared(name.text.clone()), ty: ty.into(), span, value })
        };
        match item {
            Item::Timer(timer) => {
                let name = &reactor.timers[timer].name;
                plain(name, "&::reactor_rt::Timer", format!("&self.timer_{name}"))
            }
            Item::Watchdog(index) => {
                let value = format!("&mut ::reactor_rt::Watchdog({index})");
                plain(&reactor.watchdogs[index].name, "&mut ::reactor_rt::Watchdog", value)
            }
            Item::Mode { mode, history } => {
                let value = format!("&::reactor_rt::Mode {{ index: {mode}, history: {history} }}");
                plain(&reactor.modes[mode].name, "&::reactor_rt::Mode", value)
            }
            _ => {
                let Handle { name, field, kind, value_type, is_mutable_input, span } =
                    Handle::of(unit, item)?;
                let borrow = if is_effect || is_mutable_input { "&mut " } else { "&" };
                let value = match (is_mutable_input, kind) {
                    (true, "Port") => format!("&mut self.{field}.fresh()[0]"),
                    (true, _) => format!("self.{field}.fresh()"),
                    (false, _) if is_effect => format!("self.{field}.lend()"),
                    (false, _) => format!("self.{field}.get()"),
                };
                let ty = format!("{borrow}::reactor_rt::{kind}<{value_type}>");
                Some(Self { name: declared(name), ty, span, value })
            }
        }
    }
}

/// One of a reaction's blocks of code, or a watchdog's handler.
pub(crate) struct Function<'a> {
    pub name: String,
    pub arguments: Vec<Argument>,
    pub span: Span,
    code: Option<&'a Text>,
}

fn arguments<'a>(
    unit: Unit,
    all: impl Iterator<Item = &'a Reference>,
    effects: &[Reference],
) -> Vec<Argument> {
    let effects: HashSet<_> = effects.iter().map(|effect| effect.item).collect();
    let (mut arguments, mut seen) = (vec![], HashSet::new());
    for Reference { item, alias, span } in all {
        let is_effect = effects.contains(item);
        let Some(mut argument) = Argument::new(unit, *item, is_effect, *span) else { continue };
        if let Some(alias) = alias {
            argument.name.clone_from(alias);
        }
        if seen.insert((argument.name.text.clone(), argument.value.clone())) {
            arguments.push(argument);
        }
    }
    arguments
}

/// A reaction's functions, each with the variant of `reactor_rt::glue::Body` that selects it.
pub(crate) fn functions<'a>(unit: Unit<'a>, index: usize) -> Vec<(&'static str, Function<'a>)> {
    let reaction: &Reaction = &unit.class.reactor.reactions[index];
    let function = |suffix: &str, code| Function {
        name: format!("__reaction_{}{suffix}", index + 1),
        arguments: arguments(unit, reaction.references(), &reaction.effects),
        span: reaction.span,
        code,
    };
    let mut functions = vec![];
    if let Some(deadline) = &reaction.deadline {
        functions.push(("Deadline", function("_deadline", Some(&deadline.handler))));
    }
    if let Some(handler) = reaction.tardy.as_ref().and_then(|tardy| tardy.handler.as_ref()) {
        functions.push(("Tardy", function("_tardy", Some(handler))));
    }
    functions.insert(0, ("Normal", function("", reaction.body.as_ref())));
    functions
}

pub(crate) fn watchdog_handler<'a>(unit: Unit<'a>, index: usize) -> Function<'a> {
    let watchdog @ Watchdog { name, effects, handler, .. } = &unit.class.reactor.watchdogs[index];
    Function {
        name: format!("__watchdog_{name}"),
        arguments: arguments(unit, watchdog.references(index).iter(), effects),
        span: name.span,
        code: Some(handler),
    }
}

/// Whether a parameter is a field of the state. Only those that code asks for are, since any other
/// may be moved into a state variable, and need not be `Clone`.
pub(crate) fn is_field(reactor: &Reactor, parameter: &Parameter) -> bool {
    let name = &parameter.name.text;
    let is_asked_for = reactor.bodies().any(|body| mentions_field(&body.text, name));
    is_asked_for && !reactor.states.iter().any(|state| state.name.text == *name)
}

pub(crate) fn write_state(code: &mut Code, unit: Unit) {
    let reactor = &unit.class.reactor;
    if !reactor.ports.is_empty() {
        code.line("");
    }
    for port in &reactor.ports {
        let generics = unit.parameters_in(&port.ty).map(|(_, it)| types::declaration(it));
        let (alias, generics) = (types::alias(port), types::angled(generics));
        code.blame(port.ty.as_ref().map_or(port.name.span, |ty| ty.span));
        code.line(format!("pub type {alias}{generics} = {};", unit.spell_value(port)));
    }

    let (name, declared, generics) = (&unit.names.state, unit.declared_generics(), unit.generics());
    code.line("");
    code.blame(reactor.name.span).block(format!("pub struct {name}{declared} {{"), "}", |code| {
        let parameters = constructor::parameters(unit).filter(|it| is_field(reactor, it.declared));
        let parameters = parameters.map(|it| (&it.declared.name, it.spelling, it.span));
        let states = reactor.states.iter().map(|state| {
            (
                &state.name,
                unit.spell(&state.ty),
                state.ty.as_ref().map_or(state.name.span, |it| it.span),
            )
        });
        for (name, ty, span) in parameters.chain(states) {
            code.blame(span).line(format!("pub {}: {ty},", identifier(&name.text)));
        }
        if let Some(marker) = unit.marker() {
            code.blame(reactor.name.span).line(format!("__generics: {marker},"));
        }
    });
    if reactor.reactions.is_empty() && reactor.bodies().next().is_none() {
        return;
    }
    code.line("");
    code.blame(reactor.name.span).block(
        format!("impl{declared} {name}{generics} {{"),
        "}",
        |code| {
            write_methods(code, unit);
            for (index, reaction) in reactor.reactions.iter().enumerate() {
                for (_, function) in functions(unit, index) {
                    write_function(code, unit, &function, reaction.name.as_ref());
                }
            }
            for index in 0..reactor.watchdogs.len() {
                write_function(code, unit, &watchdog_handler(unit, index), None);
            }
        },
    );
}

fn write_methods(code: &mut Code, unit: Unit) {
    for method in &unit.class.reactor.methods {
        let mut arguments = vec![if method.is_const { "&self" } else { "&mut self" }.to_string()];
        for (name, ty) in &method.arguments {
            arguments.push(format!("{}: {}", unit.safe_variable(&name.text), unit.spell(ty)));
        }
        let result = method.result.as_ref().map(|ty| format!(" -> {}", unit.spell_type(ty)));
        let (name, result) = (identifier(&method.name.text), result.unwrap_or_default());
        let header = format!("pub fn {name}({}){result} {{", arguments.join(", "));
        code.blame(method.name.span);
        code.block(header, "}", |code| {
            let names = method.arguments.iter().map(|(name, _)| name);
            variables::write_body(code, unit, names, (&method.name.text, &method.body));
        });
    }
}

/// A reaction with no body calls the function that is `named` like it.
fn write_function(code: &mut Code, unit: Unit, function: &Function, named: Option<&Text>) {
    let source = &unit.modules.sources[function.span.source];
    let file = source.path.file_name().unwrap_or_default().to_string_lossy();
    let line = source.position(function.span.start).line;
    code.blame(function.span).line(format!("// {}:{line}", file.escape_debug()));
    check_names(code, function);
    let context = Text { text: CONTEXT.into(), span: function.span };
    let names = || std::iter::once(&context).chain(function.arguments.iter().map(|it| &it.name));
    let declare = |name: &Text, ty: &str| {
        format!("#[allow(unused_variables)] {}: {ty},", unit.safe_variable(&name.text))
    };
    code.block(format!("fn {}(", function.name), ")", |code| {
        code.line("&mut self,");
        code.line(declare(&context, "&mut ::reactor_rt::ReactionCtx"));
        for Argument { name, ty, span, .. } in &function.arguments {
            code.blame(*span).line(declare(name, ty));
        }
        code.blame(function.span);
    });
    code.block("{", "}", |code| match function.code {
        Some(body) => variables::write_body(
            code,
            unit,
            names(),
            (function.name.trim_start_matches('_'), body),
        ),
        None => {
            for module in project::included(unit.modules.view, unit.modules.sources) {
                code.line(format!("use crate::{}::*;", module.name));
            }
            let named = named.expect("a reaction has a body or a name");
            let names = names().map(|name| format!(", {}", unit.safe_variable(&name.text)));
            let (callee, names) = (identifier(&named.text), names.collect::<String>());
            code.blame(named.span).line(format!("{callee}(self{names})"));
        }
    });
}

/// Each argument needs a name of its own.
fn check_names(code: &mut Code, function: &Function) {
    let mut seen = HashMap::new();
    for Argument { name, .. } in &function.arguments {
        let error = match seen.insert(&name.text, name.span) {
            _ if name.text == CONTEXT => {
                Diagnostic::error(format!("in Rust, `{CONTEXT}` is a reaction's context"))
                    .at(name.span)
            }
            Some(first) => {
                Diagnostic::error(format!("Rust code has one name, `{name}`, for two things"))
                    .at(name.span)
                    .label(first, "the other one")
            }
            None => continue,
        };
        code.report(error.help("rename it, or give it another name here with `as`"));
    }
}

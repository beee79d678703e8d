//! A class's `new`. It evaluates parameters, times, the children's arguments and the state, in that
//! order, as local variables that later code can name.

use lfc_model::{Child, Expression, ExpressionKind, Parameter, Reactor, Span, State, Text};
use lfc_program::{Number, Portable};

use crate::code::Code;
use crate::conversions::convert;
use crate::expressions::{self, Expected, leaves};
use crate::language::is_text;
use crate::modules::Unit;
use crate::names::{identifier, mentions};
use crate::reactions::{Handle, is_field};
use crate::{device, glue, types, variables};

const BANK_INDEX: &str = "bank_index";

/// A parameter with its Rust type.
pub(crate) struct Typed<'a> {
    pub index: usize,
    pub declared: &'a Parameter,
    pub spelling: String,
    pub portable: Option<Portable>,
    /// Where the type is written.
    pub span: Span,
}

/// A structural reactor may leave a type out. If its default tells none, Rust cannot hold it.
pub(crate) fn parameters<'a>(unit: Unit<'a>) -> impl Iterator<Item = Typed<'a>> {
    unit.class.reactor.parameters.iter().enumerate().filter_map(move |(index, declared)| {
        let (spelling, portable, span) = match &declared.ty {
            Some(ty) => (unit.spell_type(ty), ty.portable.clone(), ty.span),
            None => {
                let ty = type_of_literal(declared.default.as_ref()?)?;
                (types::portable(&ty), Some(ty), declared.name.span)
            }
        };
        Some(Typed { index, declared, spelling, portable, span })
    })
}

fn type_of_literal(literal: &Expression) -> Option<Portable> {
    Some(match &literal.kind {
        ExpressionKind::Integer(_) => Portable::Number(Number::I64),
        ExpressionKind::Float(_) => Portable::Number(Number::F64),
        ExpressionKind::Bool(_) => Portable::Bool,
        ExpressionKind::String(_) => Portable::String,
        ExpressionKind::Variant(definition, _) => Portable::Enum(definition.clone()),
        _ => return None,
    })
}

pub(crate) fn write(code: &mut Code, unit: Unit) {
    let constructor = Constructor::new(unit);
    let reactor = &unit.class.reactor;
    code.line("");
    let header =
        "fn new(__setup: &mut ::reactor_rt::glue::Setup, __arguments: Self::Arguments) -> Self {";
    // A parameter need not be used, and its default may be a `panic!`.
    code.blame(reactor.name.span);
    code.line("#[allow(unreachable_code, unused_parens, unused_variables)]");
    code.block(header, "}", |code| {
        for (name, readers) in &constructor.read_patterns {
            variables::make_room(code, name, readers.iter().copied());
        }
        let state = format!("{}{}", unit.names.state, unit.generics());
        code.line(format!("__setup.confine_unless_send::<({state}, Self::Arguments)>();"));
        constructor.write_parameters(code);
        if let Some(opening) = device::opening(unit.class) {
            code.line(opening);
        }
        constructor.write_times(code);
        for (index, child) in reactor.children.iter().enumerate() {
            if let Some(inner) = unit.child(index) {
                constructor.write_child(code, index, child, inner);
            }
        }
        for (index, state) in reactor.states.iter().enumerate() {
            constructor.write_state(code, index, state);
        }
        constructor.write_result(code);
    });
}

struct Constructor<'a> {
    unit: Unit<'a>,
    reactor: &'a Reactor,
    parameters: Vec<Typed<'a>>,
    /// For each of the reactor's parameters, the last expression that may use it.
    last_uses: Vec<Option<&'a Expression>>,
    /// For each of them, the result of [`is_kept`].
    kept: Vec<bool>,
    /// See [`read_patterns`].
    read_patterns: Vec<(&'a Text, Vec<&'a Text>)>,
}

impl<'a> Constructor<'a> {
    fn new(unit: Unit<'a>) -> Self {
        let reactor = &unit.class.reactor;
        let expressions = (reactor.parameters.iter().flat_map(|parameter| &parameter.default))
            .chain(&unit.class.computed_times)
            .chain(glue::timers(unit).flat_map(|(_, it)| it.offset.iter().chain(&it.period)))
            .chain(reactor.children.iter().flat_map(|child| &child.arguments).map(|(_, it)| it))
            .chain(reactor.states.iter().flat_map(|state| &state.initial));
        let uses: Vec<_> = expressions.flat_map(leaves).collect();
        let last_use = |index| uses.iter().copied().rfind(|it| is_used_by(reactor, index, it));
        let indices = 0..reactor.parameters.len();
        let last_uses = indices.clone().map(last_use).collect();
        let kept = indices.map(|index| is_kept(reactor, index)).collect();
        let (parameters, read_patterns) = (parameters(unit).collect(), read_patterns(unit, &uses));
        Self { unit, reactor, parameters, last_uses, kept, read_patterns }
    }

    /// The variable that holds a parameter or a state variable for the user's code.
    fn local(&self, name: &str) -> String {
        let is_read = self.read_patterns.iter().any(|(it, _)| it.text == name);
        if is_read { identifier(name) } else { self.unit.safe_variable(name) }
    }

    /// The variable that holds a parameter for Lingua Franca's own expressions.
    fn variable(&self, index: usize) -> String {
        let name = &self.reactor.parameters[index].name.text;
        if self.kept[index] { format!("__kept_{name}") } else { self.local(name) }
    }

    /// The last use moves a parameter, so one that is used once need not be `Clone`.
    fn spell_parameter(&self, leaf: &Expression, index: usize, expected: Expected) -> String {
        let variable = self.variable(index);
        let Some(typed) = self.parameters.iter().find(|it| it.index == index) else {
            return variable;
        };
        let is_generic = self.unit.parameters_in(&typed.declared.ty).next().is_some();
        let is_copy = !is_generic && typed.portable.as_ref().is_some_and(types::is_copy);
        let is_last = self.last_uses[index].is_none_or(|last| std::ptr::eq(last, leaf));
        let is_needed = self.kept[index] || !is_last;
        let value = if is_needed && !is_copy { format!("{variable}.clone()") } else { variable };
        match (&typed.portable, expected.portable) {
            (Some(from), Some(to)) if !is_generic => {
                convert(&typed.declared.name.text, value, from, to)
            }
            (Some(from), Some(Portable::Optional(item))) if *from == **item => {
                format!("::std::option::Option::Some({value})")
            }
            _ => value,
        }
    }

    fn spell(&self, code: &mut Code, what: &str, value: &Expression, to: Expected) -> String {
        code.blame(value.span);
        let parameters: expressions::Parameters =
            &|leaf, index, to| self.spell_parameter(leaf, index, to);
        expressions::spell(code, what, value, to, parameters)
    }

    fn write_parameters(&self, code: &mut Code) {
        let is_main = self.unit.id.index() == 0;
        let is_parsed = |it: &Typed| it.portable.is_none() && !is_text(&it.spelling);
        if self.parameters.iter().any(is_parsed) {
            code.line("use ::reactor_rt::glue::Unparsable as _;");
        }
        for Typed { index, declared, spelling, portable, span } in &self.parameters {
            let (name, variable) = (&declared.name.text, self.local(&declared.name.text));
            let is_used = self.last_uses[*index].is_some();
            let default = declared.default.as_ref();
            // It may be meant for the runtime or for another language, which have `never`.
            if default.is_some_and(|it| matches!(it.kind, ExpressionKind::Time(..0)))
                && !(is_used || self.kept[*index])
            {
                continue;
            }
            let conversion = match portable {
                Some(_) => "value()".into(),
                _ if is_text(spelling) => "text()".into(),
                _ => format!("parser::<{spelling}>().parse()"),
            };
            let position = self.unit.class.parameter_positions[*index];
            let mut given = format!("__setup.argument({position}).map(|__it| __it.{conversion})");
            if !is_main {
                given += &format!(".or(__arguments.{})", identifier(name));
            }
            let otherwise = match default {
                _ if name == BANK_INDEX && !is_main => "__setup.bank_index() as _".into(),
                Some(default) => {
                    let expected = Expected::of(&declared.ty);
                    self.spell(code, name, default, expected)
                }
                None => format!("::std::panic!(\"the parameter `{name}` needs a value\")"),
            };
            code.blame(*span).line(format!("let {variable}: {spelling} = {given}"));
            code.blame(default.map_or(*span, |default| default.span));
            code.line(format!("    .unwrap_or_else(|| {otherwise});"));
            code.blame(*span);
            if self.kept[*index] {
                code.line(format!("let __kept_{name} = ::std::clone::Clone::clone(&{variable});"));
            }
        }
    }

    fn write_times(&self, code: &mut Code) {
        let time = |code: &mut Code, value: Option<&Expression>| match value {
            Some(value) => self.spell(code, "time", value, Expected::portable(&Portable::Time)),
            None => "::std::time::Duration::ZERO".into(),
        };
        for (index, value) in self.unit.class.computed_times.iter().enumerate() {
            let value = time(code, Some(value));
            code.line(format!("__setup.define_time({index}, {value});"));
        }
        for (index, timer) in glue::timers(self.unit) {
            let [offset, period] = [&timer.offset, &timer.period].map(|it| time(code, it.as_ref()));
            let value = format!("__setup.timer({index}, {offset}, {period})");
            code.line(format!("let __timer_{} = {value};", timer.name));
        }
    }

    fn write_child(&self, code: &mut Code, index: usize, child: &Child, inner: Unit) {
        let write_arguments = |code: &mut Code| {
            let (module, glue) = (&inner.names.module, &inner.names.glue);
            code.block(format!("super::{module}::{glue}Arguments {{"), "}", |code| {
                for (parameter, value) in &child.arguments {
                    let Some(typed) = parameters(inner).find(|it| it.index == *parameter) else {
                        continue;
                    };
                    let name = &typed.declared.name.text;
                    let mut expected = Expected::of(&typed.declared.ty);
                    expected.portable = typed.portable.as_ref();
                    let value =
                        self.spell(code, &format!("{}.{name}", child.name), value, expected);
                    code.line(format!(
                        "{}: ::std::option::Option::Some({value}),",
                        identifier(name)
                    ));
                }
                code.blame(child.name.span).line("..::std::default::Default::default()");
            });
        };
        let ty = glue::child_type(self.unit, index, inner);
        let method = if child.width.is_some() { "bank" } else { "child" };
        code.blame(child.name.span);
        code.block(format!("__setup.{method}::<{ty}>({index}, {{"), "});", |code| {
            let values = || child.arguments.iter().map(|(_, value)| value);
            if child.width.is_some() {
                return self.write_closure(code, "|bank_index|", values(), 0, write_arguments);
            }
            let wants_position = values().flat_map(leaves).any(|leaf| {
                matches!(&leaf.kind, ExpressionKind::Code(it) if mentions(&it.text, BANK_INDEX))
            });
            if wants_position
                && !self.reactor.parameters.iter().any(|it| it.name.text == BANK_INDEX)
            {
                code.line("let bank_index: ::std::primitive::usize = 0;");
            }
            write_arguments(code);
        });
    }

    fn write_state(&self, code: &mut Code, index: usize, state: &State) {
        let (name, ty) = (&state.name.text, self.unit.spell(&state.ty));
        let type_span = state.ty.as_ref().map_or(state.name.span, |ty| ty.span);
        let write_value = |code: &mut Code, before: &str, after: &str| {
            let expected = Expected::of(&state.ty);
            let value = match (&state.initial, expected.portable) {
                (Some(initial), _) => self.spell(code, name, initial, expected),
                (None, Some(portable)) if !self.unit.is_parameter(&ty) => {
                    types::default_value(portable)
                }
                (None, _) => "::std::default::Default::default()".into(),
            };
            code.line(format!("{before}{value}{after}"));
        };
        code.blame(type_span);
        if !state.reset {
            code.line(format!("let {}: {ty} =", self.local(name)));
            return write_value(code, "    ", ";");
        }
        code.block(format!("let __reset_{name} = {{"), "};", |code| {
            let (header, values) = (format!("|| -> {ty}"), state.initial.iter());
            self.write_closure(code, &header, values, index, |code| write_value(code, "", ""));
        });
        code.line(format!("let {} = __reset_{name}();", self.local(name)));
    }

    /// A closure that can run many times, each with its own clones of the variables that `values`
    /// use. The first `states` state variables exist by now.
    fn write_closure<'e>(
        &self,
        code: &mut Code,
        header: &str,
        values: impl Iterator<Item = &'e Expression>,
        states: usize,
        body: impl FnOnce(&mut Code),
    ) {
        let names = (self.parameters.iter().map(|it| &it.declared.name.text))
            .chain(self.reactor.states[..states].iter().map(|it| &it.name.text));
        let mut variables = std::collections::BTreeSet::new();
        for leaf in values.flat_map(leaves) {
            match &leaf.kind {
                ExpressionKind::Parameter(index) => variables.extend([self.variable(*index)]),
                ExpressionKind::Code(text) => variables.extend(
                    (names.clone())
                        .filter(|name| mentions(&text.text, name) && !mentions(header, name))
                        .map(|name| self.local(name)),
                ),
                _ => {}
            }
        }
        let clone_all = |code: &mut Code| {
            for variable in &variables {
                code.line(format!("let {variable} = ::std::clone::Clone::clone(&{variable});"));
            }
        };
        clone_all(code);
        code.block(format!("move {header} {{"), "}", |code| {
            clone_all(code);
            body(code);
        });
    }

    fn write_result(&self, code: &mut Code) {
        let reactor = self.reactor;
        let kept = self.parameters.iter().map(|it| it.declared).filter(|it| is_field(reactor, it));
        let fields = (kept.map(|it| format!("{}: __kept_{}", identifier(&it.name.text), it.name)))
            .chain(reactor.states.iter().map(|state| {
                let (field, value) = (identifier(&state.name.text), self.local(&state.name.text));
                if field == value { field } else { format!("{field}: {value}") }
            }))
            .chain(
                self.unit.marker().map(|_| "__generics: ::std::default::Default::default()".into()),
            );
        let fields = fields.collect::<Vec<_>>().join(", ");
        code.blame(reactor.name.span).block("Self {", "}", |code| {
            code.line(format!("state: {} {{ {fields} }},", self.unit.names.state));
            for (index, Handle { field, kind, is_mutable_input, .. }) in
                glue::handles(self.unit).enumerate()
            {
                let handle = |method| format!("__setup.{method}({index})");
                let value = match kind {
                    _ if is_mutable_input => {
                        format!("::reactor_rt::glue::MutableInput::new({})", handle("multiport"))
                    }
                    "Port" => handle("port"),
                    "Multiport" => handle("multiport"),
                    "LogicalAction" => handle("logical_action"),
                    _ => handle("physical_action"),
                };
                code.line(format!("{field}: {value},"));
            }
            for (_, timer) in glue::timers(self.unit) {
                code.line(format!("timer_{0}: __timer_{0},", timer.name));
            }
            for state in reactor.states.iter().filter(|state| state.reset) {
                code.line(format!("reset_{0}: ::std::boxed::Box::new(__reset_{0}),", state.name));
            }
        });
    }
}

/// The parameters and state variables that have [`variables::pattern_names`], each with the code
/// after it that reads it, if any does. `leaves_in_order` are those of all of `new`.
fn read_patterns<'a>(
    unit: Unit<'a>,
    leaves_in_order: &[&'a Expression],
) -> Vec<(&'a Text, Vec<&'a Text>)> {
    let reactor = &unit.class.reactor;
    let count = |value: &Option<Expression>| value.iter().flat_map(leaves).count();
    let mut end = 0;
    let mut declarations = vec![];
    for parameter in &reactor.parameters {
        end += count(&parameter.default);
        declarations.push((&parameter.name, end));
    }
    end = leaves_in_order.len() - reactor.states.iter().map(|it| count(&it.initial)).sum::<usize>();
    for state in &reactor.states {
        end += count(&state.initial);
        declarations.push((&state.name, end));
    }
    let mut read: Vec<(&Text, Vec<_>)> = vec![];
    for (name, end) in declarations.into_iter().filter(|(name, _)| unit.is_pattern(&name.text)) {
        let readers = leaves_in_order[end..].iter().filter_map(|leaf| match &leaf.kind {
            ExpressionKind::Code(it) if variables::is_read(&it.text, &name.text) => Some(it),
            _ => None,
        });
        let readers: Vec<_> = readers.collect();
        if !readers.is_empty() && !read.iter().any(|(other, _)| other.text == name.text) {
            read.push((name, readers));
        }
    }
    read
}

/// Whether a parameter needs a second variable: to end up in the state, or because a state
/// variable or a child's position takes its name before its last use.
fn is_kept(reactor: &Reactor, index: usize) -> bool {
    let parameter = &reactor.parameters[index];
    let name = &parameter.name.text;
    let hidden = reactor.states.iter().skip_while(|it| it.name.text != *name).skip(1);
    let arguments = reactor.children.iter().flat_map(|child| &child.arguments);
    let beside_positions = arguments.map(|(_, it)| it).filter(|_| name == BANK_INDEX);
    let mut late_uses = hidden.flat_map(|state| &state.initial).chain(beside_positions);
    let is_use = |leaf: &&Expression| leaf.kind == ExpressionKind::Parameter(index);
    is_field(reactor, parameter) || late_uses.any(|it| leaves(it).iter().any(is_use))
}

fn is_used_by(reactor: &Reactor, index: usize, leaf: &Expression) -> bool {
    match &leaf.kind {
        ExpressionKind::Code(code) => mentions(&code.text, &reactor.parameters[index].name.text),
        kind => *kind == ExpressionKind::Parameter(index),
    }
}

//! The struct that holds a class's state and handles, and its `impl Reactor`.

use std::collections::BTreeSet;

use lfc_model::{Item, Member, Timer};
use lfc_program::{Encoding, Portable};

use crate::code::Code;
use crate::modules::Unit;
use crate::names::{identifier, mentions};
use crate::reactions::{self, Function, Handle};
use crate::{connections, constructor, device, saving, types};

/// How a member's values become messages in one encoding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Codec {
    Portable,
    Signal,
    Serde,
    Proto,
}

impl Codec {
    pub(crate) fn all_of(member: &Member) -> impl Iterator<Item = Self> {
        let encodings = &(&member.encodes | &member.decodes) | &member.stores;
        encodings.into_iter().filter(|_| !member.device).map(|encoding| match encoding {
            Encoding::Portable => Self::Portable,
            Encoding::Native if member.ty.as_ref().is_none_or(types::is_unit) => Self::Signal,
            Encoding::Native => Self::Serde,
            Encoding::Proto => Self::Proto,
            Encoding::Device => unreachable!("only `@device` ports use it"),
            Encoding::Sketch => unreachable!("only viewers get it"),
        })
    }

    /// Its type in `reactor_rt::glue`, and the traits that it needs of a value.
    fn name_and_bound(self) -> (&'static str, &'static str) {
        match self {
            Self::Portable => ("Portable", " + ::reactor_rt::glue::Wire"),
            Self::Signal => ("Signal", " + ::std::default::Default"),
            Self::Serde => ("Serde", " + ::reactor_rt::glue::Serializable"),
            Self::Proto => ("Proto", " + ::prost::Message + ::std::default::Default"),
        }
    }
}

/// The members, as the glue keeps them.
pub(crate) fn handles(unit: Unit) -> impl Iterator<Item = Handle> {
    unit.class.members.iter().map(move |it| Handle::of(unit, it.item).expect("a port or an action"))
}

/// The timers that reactions name.
pub(crate) fn timers<'a>(unit: Unit<'a>) -> impl Iterator<Item = (usize, &'a Timer)> {
    let reactor = &unit.class.reactor;
    reactor.timers.iter().enumerate().filter(|&(index, _)| {
        let mut references = reactor.reactions.iter().flat_map(|it| it.references());
        references.any(|reference| reference.item == Item::Timer(index))
    })
}

/// A child's glue, with its type arguments.
pub(crate) fn child_type(unit: Unit, child: usize, inner: Unit) -> String {
    let mut arguments = Vec::from_iter(&unit.class.reactor.children[child].type_arguments);
    // A parent in another language states none, and its child has them in their portable form.
    if arguments.is_empty() {
        arguments.extend(inner.class.type_arguments.iter().map(|it| &it.ty));
    }
    let arguments = types::angled(arguments.into_iter().map(|ty| unit.spell_type(ty)));
    format!("super::{}::{}{arguments}", inner.names.module, inner.names.glue)
}

pub(crate) fn write(code: &mut Code, unit: Unit) {
    let reactor = &unit.class.reactor;
    let (glue, declared, generics) = (&unit.names.glue, unit.declared_generics(), unit.generics());
    write_arguments(code, unit);
    write_fields(code, unit);

    code.line("");
    code.blame(reactor.name.span);
    let bounds = reactor.type_parameters.iter().enumerate().map(|(index, parameter)| {
        let needs = bounds_of(unit, index).into_iter();
        format!(
            " {}: ::reactor_rt::Value{},",
            identifier(&parameter.name.text),
            needs.collect::<String>()
        )
    });
    let bounds = bounds.fold(String::new(), |all, bound| match all.as_str() {
        "" => format!(" where{bound}"),
        _ => all + &bound,
    });
    let header = format!("unsafe impl{declared} ::reactor_rt::glue::Reactor for {glue}{generics}");
    code.block(format!("{header}{bounds} {{"), "}", |code| {
        code.line(format!("type Arguments = {glue}Arguments{generics};"));
        code.line(format!("const CLASS: ::std::primitive::usize = {};", unit.id.index()));
        write_description(code, unit);
        constructor::write(code, unit);
        write_dispatch(code, unit);
        saving::write(code, unit);
    });
}

/// Its type, if that is portable and has tensors in it.
fn with_tensors(member: &Member) -> Option<&Portable> {
    member.ty.as_ref()?.portable.as_ref().filter(|ty| ty.has_part(&types::is_tensor))
}

/// What the members, parameters and saved state whose types use a type parameter, here or in a descendant, need of it.
fn bounds_of(unit: Unit, parameter: usize) -> BTreeSet<&'static str> {
    let reactor = &unit.class.reactor;
    let name = &reactor.type_parameters[parameter].name.text;
    let members = unit.class.members.iter().zip(handles(unit));
    let own = members.filter(|(_, handle)| mentions(&handle.value_type, name));
    let argument = &unit.class.type_arguments[parameter].ty.portable;
    let of_tensors = match argument {
        Some(Portable::Number(_)) => " + ::reactor_rt::Element",
        _ => Codec::Portable.name_and_bound().1,
    };
    let bounds = own.flat_map(|(member, _)| {
        let of_codecs = Codec::all_of(member).map(|codec| codec.name_and_bound().1);
        of_codecs.chain(with_tensors(member).map(|_| of_tensors))
    });
    let mut bounds: BTreeSet<_> = bounds.collect();
    let is_read = |it: constructor::Typed| it.portable.is_some() && mentions(&it.spelling, name);
    if saving::states(unit).any(|state| mentions(&unit.spell(&state.ty), name))
        || constructor::parameters(unit).any(is_read)
    {
        bounds.extend([Codec::Portable.name_and_bound().1, of_tensors]);
    }
    for (index, child) in reactor.children.iter().enumerate() {
        for (position, argument) in child.type_arguments.iter().enumerate() {
            if let Some(inner) = unit.child(index)
                && mentions(&unit.spell_type(argument), name)
            {
                bounds.extend(bounds_of(inner, position));
            }
        }
    }
    bounds
}

fn write_arguments(code: &mut Code, unit: Unit) {
    let span = unit.class.reactor.name.span;
    let name = format!("{}Arguments", unit.names.glue);
    let (declared, generics) = (unit.declared_generics(), unit.generics());
    let mut defaults = vec![];
    code.line("");
    code.blame(span).block(format!("pub struct {name}{declared} {{"), "}", |code| {
        for parameter in constructor::parameters(unit) {
            let field = identifier(&parameter.declared.name.text);
            code.blame(parameter.span)
                .line(format!("pub {field}: ::std::option::Option<{}>,", parameter.spelling));
            defaults.push(format!("{field}: ::std::default::Default::default()"));
        }
        if let Some(marker) = unit.marker() {
            code.blame(span).line(format!("pub __generics: {marker},"));
            defaults.push("__generics: ::std::default::Default::default()".into());
        }
    });
    // Deriving it would ask every type parameter for a default.
    code.line("");
    code.blame(span).block(
        format!("impl{declared} ::std::default::Default for {name}{generics} {{"),
        "}",
        |code| {
            code.block("fn default() -> Self {", "}", |code| {
                code.line(format!("Self {{ {} }}", defaults.join(", ")));
            });
        },
    );
}

fn write_fields(code: &mut Code, unit: Unit) {
    let reactor = &unit.class.reactor;
    code.line("");
    let header = format!("pub struct {}{} {{", unit.names.glue, unit.declared_generics());
    code.blame(reactor.name.span).block(header, "}", |code| {
        code.line(format!("state: {}{},", unit.names.state, unit.generics()));
        for Handle { field, kind, value_type, is_mutable_input, span, .. } in handles(unit) {
            let ty = match is_mutable_input {
                true => format!("MutableInput<{value_type}>"),
                false => format!("Held<::reactor_rt::{kind}<{value_type}>>"),
            };
            code.blame(span).line(format!("{field}: ::reactor_rt::glue::{ty},"));
        }
        for (_, timer) in timers(unit) {
            code.line(format!("timer_{}: ::reactor_rt::Timer,", timer.name));
        }
        for state in reactor.states.iter().filter(|state| state.reset) {
            code.blame(state.ty.as_ref().map_or(state.name.span, |ty| ty.span));
            let ty = unit.spell(&state.ty);
            code.line(format!(
                "reset_{}: ::std::boxed::Box<dyn ::std::ops::Fn() -> {ty}>,",
                state.name
            ));
        }
    });
}

fn write_description(code: &mut Code, unit: Unit) {
    code.line("");
    code.line("#[allow(unused_variables)]");
    code.block("fn describe(__class: &mut ::reactor_rt::glue::Class) {", "}", |code| {
        for (member, handle) in unit.class.members.iter().zip(handles(unit)) {
            let names = Codec::all_of(member).map(|it| it.name_and_bound().0);
            let codecs = names.map(|name| format!("::reactor_rt::glue::{name}"));
            let codec = codecs.reduce(|a, b| format!("({a}, {b})")).unwrap_or("()".into());
            code.blame(handle.span);
            let dimensions = with_tensors(member).map(|ty| {
                format!("::reactor_rt::dimensions!{}", types::dimensions(ty).unwrap_or("[]".into()))
            });
            let ty = &handle.value_type;
            code.line(match (member.device, dimensions) {
                (false, None) => format!("__class.member::<{ty}, {codec}>();"),
                (false, Some(sizes)) => format!("__class.tensor_member::<{ty}, {codec}>({sizes});"),
                (true, Some(sizes)) => format!("__class.device_tensor_member::<{ty}>({sizes});"),
                (true, None) => {
                    format!(
                        "__class.device_member::<{}>();",
                        device::element(&member.ty).unwrap_or("_")
                    )
                }
            });
        }
        for (index, child) in unit.class.reactor.children.iter().enumerate() {
            if let Some(inner) = unit.child(index) {
                code.blame(child.name.span);
                code.line(format!("__class.child::<{}>();", child_type(unit, index, inner)));
            }
        }
        connections::write_checks(code, unit);
    });
}

fn write_dispatch(code: &mut Code, unit: Unit) {
    let reactor = &unit.class.reactor;
    let call = |function: Function| {
        let arguments = function.arguments.iter().map(|it| format!(", {}", it.value));
        (
            function.span,
            format!("self.state.{}(__ctx{})", function.name, arguments.collect::<String>()),
        )
    };
    let mut write_match = |signature: &str, subject: &str, arms: Vec<(String, (_, String))>| {
        if arms.is_empty() {
            return;
        }
        code.line("");
        code.blame(reactor.name.span).block(format!("fn {signature} {{"), "}", |code| {
            code.block(format!("match {subject} {{"), "}", |code| {
                for (pattern, (span, action)) in arms {
                    code.blame(span).line(format!("{pattern} => {action},"));
                }
                code.line("_ => {}");
            });
        });
    };
    let context = "&mut self, __ctx: &mut ::reactor_rt::ReactionCtx";

    let mut arms = vec![];
    for index in 0..reactor.reactions.len() {
        for (body, function) in reactions::functions(unit, index) {
            arms.push((format!("({index}, ::reactor_rt::glue::Body::{body})"), call(function)));
        }
    }
    let signature = format!(
        "react({context}, __reaction: ::std::primitive::u32, __body: ::reactor_rt::glue::Body)"
    );
    write_match(&signature, "(__reaction, __body)", arms);

    let arms = (0..reactor.watchdogs.len())
        .map(|index| (index.to_string(), call(reactions::watchdog_handler(unit, index))));
    let signature = format!("watchdog_expired({context}, __watchdog: ::std::primitive::u32)");
    write_match(&signature, "__watchdog", arms.collect());

    let resets = || reactor.states.iter().filter(|state| state.reset);
    let modes: BTreeSet<_> = resets().map(|state| state.mode).collect();
    let arms = modes.into_iter().map(|mode| {
        let assignments = resets().filter(|state| state.mode == mode).map(|state| {
            format!(" self.state.{} = (self.reset_{})();", identifier(&state.name.text), state.name)
        });
        (
            format!("::std::option::Option::{mode:?}"),
            (reactor.name.span, format!("{{{} }}", assignments.collect::<String>())),
        )
    });
    write_match(
        "reset_state(&mut self, __mode: ::std::option::Option<::std::primitive::u32>)",
        "__mode",
        arms.collect(),
    );
}

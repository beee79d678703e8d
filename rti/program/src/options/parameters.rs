//! The main reactor's parameters as flags.

use std::collections::HashSet;

use clap::{Arg, Command};
use heck::ToKebabCase;

use super::Argument;
use super::values::{outline, parse_value};
use crate::{Parameter, Portable, Program, Time, units};

pub(crate) fn parameter_id(parameter: &Parameter) -> String {
    format!("parameter {}", parameter.name)
}

/// Gives each `--name`, the same with dashes, and `--main-name`, as far as those are free.
pub(crate) fn with_parameters(mut command: Command, parameters: &[Parameter]) -> Command {
    let built_in = command.get_arguments().flat_map(|flag| {
        flag.get_long().into_iter().chain(flag.get_all_aliases().unwrap_or_default())
    });
    let mut taken: HashSet<_> = built_in.chain(["help"]).map(String::from).collect();
    let mut claim = |name: &str| !name.starts_with('-') && taken.insert(name.into());
    // No parameter's other spelling may take the very name of another.
    let has_own_name: Vec<_> = parameters.iter().map(|it| claim(&it.name)).collect();
    for (parameter, has_own_name) in parameters.iter().zip(has_own_name) {
        let (name, words) = (&parameter.name, parameter.name.to_kebab_case());
        let dashed = name.replace('_', "-");
        let others = [dashed.clone(), format!("main-{dashed}"), format!("main-{words}"), words];
        let others = others.into_iter().filter(|other| !other.is_empty() && claim(other));
        let mut names = has_own_name.then(|| name.clone()).into_iter().chain(others);
        let long = names.next().unwrap_or_else(|| format!("main.{name}"));
        command = command.arg(flag(parameter).long(long).aliases(names));
    }
    // Upstream's Rust programs spell it so, but a parameter has first claim to the name.
    if claim("keep-alive") {
        command = command.mut_arg("keepalive", |flag| flag.alias("keep-alive"));
    }
    // These are common names of parameters too. The flags are `--run-speed` and so on in any case.
    let of_runs = ["speed", "deadlines", "realtime", "life", "inspection"];
    let of_checkpoints = ["checkpoint", "checkpoint-every", "resume"];
    let of_recordings = ["record-port", "record-compress", "record-last"];
    let names = of_runs.into_iter().chain(of_checkpoints).chain(of_recordings);
    for name in names.filter(|name| claim(name)) {
        command = command
            .mut_arg(name.replace('-', "_"), |flag| flag.alias(format!("run-{name}")).long(name));
    }
    command
}

fn flag(parameter: &Parameter) -> Arg {
    let is_time = parameter.ty.as_ref().map(Portable::without_optional) == Some(&Portable::Time);
    Arg::new(parameter_id(parameter))
        .value_name(parameter.ty.as_ref().map_or("VALUE".into(), outline))
        .num_args(1..=1 + usize::from(is_time))
        .allow_negative_numbers(true)
        .help(format!("[default: {}]", parameter.default))
        .help_heading("Parameters")
        .hide(parameter.fixed_because.is_some() || !parameter.is_listed)
}

pub(crate) fn parse_argument(
    program: &Program,
    index: usize,
    text: String,
) -> Result<Argument, String> {
    let parameter = &program.parameters[index];
    if let Some(reason) = &parameter.fixed_because {
        return Err(format!("this parameter cannot change after the build, because {reason}"));
    }
    let bytes = parameter.ty.as_ref().map_or(Ok(vec![]), |ty| parse_value(ty, &text))?;
    let argument = Argument { text, bytes };
    let is_negative =
        parameter.ty == Some(Portable::Time) && (units::NEVER + 1..0).contains(&argument.time());
    let uses_it = |time| matches!(time, Time::Parameter { index: it, .. } if it as usize == index);
    let mut hang_limits = program.reactors.iter().filter_map(|it| it.hang_limit);
    if parameter.ty == Some(Portable::Time) && argument.time() <= 0 && hang_limits.any(uses_it) {
        return Err("it sets a `@hang_limit`, which must be more than 0".into());
    }
    if is_negative && lengths_of_time(program).any(uses_it) {
        return Err("it sets a timer, a delay or a deadline, which cannot be negative".into());
    }
    Ok(argument)
}

fn lengths_of_time(program: &Program) -> impl Iterator<Item = Time> {
    (program.connections.iter().flat_map(|it| it.delays.iter().copied().chain(it.absent_after)))
        .chain(program.timers.iter().flat_map(|it| [it.offset, it.period]))
        .chain(
            program.actions.iter().flat_map(|it| it.min_spacing.into_iter().chain([it.min_delay])),
        )
        .chain(program.reactions.iter().filter_map(|it| it.deadline))
        .chain(program.watchdogs.iter().map(|it| it.timeout))
        .chain(program.partitions.iter().filter_map(|it| it.maxwait))
}

//! The main reactor's parameters as flags.

use std::collections::HashSet;

use clap::{Arg, Command};
use heck::ToKebabCase;

use super::values::outline;
use crate::{Parameter, Portable};

pub(crate) fn parameter_id(parameter: &Parameter) -> String {
    format!("parameter {}", parameter.name)
}

/// Gives each `--name`, the same with dashes, and `--main-name`, as far as those are free.
pub(crate) fn with_parameters(mut command: Command, parameters: &[&Parameter]) -> Command {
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
    let of_runs = ["speed", "deadlines", "realtime", "life", "inspection", "set", "params"];
    let of_simulations = ["settle", "microstep-limit", "progress", "cut", "go-live"];
    let of_ros = ["publish-replay", "remap"];
    let of_services = ["metrics", "journal-dir"];
    let of_checkpoints = ["checkpoint", "checkpoint-every", "resume"];
    let of_recordings = ["record-port", "record-compress", "record-last"];
    let names =
        of_runs.into_iter().chain(of_simulations).chain(of_checkpoints).chain(of_recordings);
    for name in names.chain(of_ros).chain(of_services).filter(|name| claim(name)) {
        command = command
            .mut_arg(name.replace('-', "_"), |flag| flag.alias(format!("run-{name}")).long(name));
    }
    command
}

fn flag(parameter: &Parameter) -> Arg {
    let is_time = parameter.ty.as_ref().map(Portable::without_optional) == Some(&Portable::Time);
    let unit = parameter.unit.as_ref().map_or(String::new(), |unit| format!("In {unit} "));
    Arg::new(parameter_id(parameter))
        .value_name(parameter.ty.as_ref().map_or("VALUE".into(), outline))
        .num_args(1..=1 + usize::from(is_time))
        .allow_negative_numbers(true)
        .help(format!("{unit}[default: {}]", parameter.written))
        .help_heading("Parameters")
        .hide(parameter.fixed_because.is_some() || !parameter.is_listed)
}

//! `lfc-multi set`

use clap::Args;
use lfc_model::Diagnostic;
use lfc_program::{ActionId, Portable, Program, outline, parse_value, short_list, table};

use crate::commands::common::choosing::Choosing;
use crate::console::{Console, deliver};

#[derive(Args)]
pub(crate) struct Options {
    /// A `@tunable` input or action, such as `control.gain`. With none, they are listed
    name: Option<String>,
    /// As for a main parameter: `-2.5`, `"10 ms"`, `'{kp: 3, ki: 0.5}'`
    #[arg(allow_hyphen_values = true)]
    value: Option<String>,
    #[command(flatten)]
    choosing: Choosing,
}

struct Tunable<'a> {
    action: ActionId,
    name: String,
    ty: Option<&'a Portable>,
}

pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    console.show(set(options).err());
    console.errors() == 0
}

fn set(Options { name, value, choosing }: &Options) -> Result<(), Diagnostic> {
    let run = choosing.find().map_err(Diagnostic::error)?;
    let program = &run.plan.program;
    let tunables = tunables(program);
    if tunables.is_empty() {
        let error = Diagnostic::error(format!("`{}` has nothing that is tunable", program.name));
        return Err(error.help("put `@tunable` before an input, and build it again"));
    }
    let Some(name) = name else { return list(&tunables) };
    let tunable = tunables.iter().find(|tunable| tunable.name == *name);
    let tunable = tunable.ok_or_else(|| unknown(name, &tunables, run.port(name).is_some()))?;
    let bytes = match (tunable.ty, value) {
        (Some(ty), Some(value)) => parse_value(ty, value)
            .map_err(|cause| Diagnostic::error(format!("cannot set `{name}`: {cause}")))?,
        (None, None) => vec![],
        // It fails, since a script's variable may have been empty.
        (Some(_), None) => {
            list(&tunables)?;
            return Err(Diagnostic::error(format!("`{name}` needs a value")));
        }
        (None, Some(_)) => {
            let error = Diagnostic::error(format!("`{name}` has no type, so it takes no value"));
            return Err(error.help("leave the value out, or declare a type such as `f64`"));
        }
    };
    run.set(tunable.action, bytes).map_err(Diagnostic::error)
}

/// In the order of their reactors.
fn tunables(program: &Program) -> Vec<Tunable<'_>> {
    let mut actions = Vec::from_iter(ActionId::all(&program.actions).filter(|it| it.1.is_tunable));
    actions.sort_by_key(|(_, action)| (action.reactor, action.member));
    let describe = |(action, _)| Tunable {
        action,
        name: program.action_path(action),
        ty: program.actions[action].stored.ty.as_ref(),
    };
    actions.into_iter().map(describe).collect()
}

fn list(tunables: &[Tunable]) -> Result<(), Diagnostic> {
    let row = |it: &Tunable| [it.name.clone(), it.ty.map_or("(no value)".into(), outline)];
    deliver(table(["Name", "Type"], tunables.iter().map(row)).as_bytes())
}

fn unknown(name: &str, tunables: &[Tunable], is_port: bool) -> Diagnostic {
    let error = Diagnostic::error(match is_port {
        true => format!("the port `{name}` is not `@tunable`"),
        false => format!("nothing tunable is called `{name}`"),
    });
    let names = || tunables.iter().map(|tunable| tunable.name.as_str());
    let known = short_list(names().map(|name| format!("`{name}`")), ", ");
    let error = error.note(format!("the run has {known}"));
    match names().find(|own| own.strip_suffix(name).is_some_and(|path| path.ends_with('.'))) {
        Some(whole) => error.help(format!("did you mean `{whole}`?")),
        None => error.suggest(name, names()),
    }
}

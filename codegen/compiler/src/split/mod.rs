//! Turns a checked model into the flat [`Program`] that the runtime reads, and one [`View`] for
//! each module. Each step has a module, and `steps` shows their order.

mod causality;
mod classes;
mod connections;
mod constants;
mod contents;
mod devices;
mod faults;
mod generics;
mod hosts;
mod idle;
mod instances;
mod limits;
mod mismatches;
mod modules;
mod outline;
mod parameters;
mod placement;
mod ports;
mod realtime;
mod recordable;
mod reporter;
mod returns;
mod saving;
mod shells;
mod shortcuts;
mod sizes;
mod stalls;
mod tunables;
mod units;
mod values;
mod views;
mod waits;
mod widths;
mod wires;
mod writers;
mod written;

use lfc_model::{Diagnostic, Model, Sources, View};
use lfc_program::{Program, Settings};

use crate::split::instances::Tree;
pub use crate::split::outline::{Class, Outline};
use crate::split::placement::Placement;
use crate::split::ports::Channels;
use crate::split::reporter::Reporter;
pub use crate::split::wires::spelling;

/// Returns `None` for a library, and after reporting an error.
pub fn split(
    model: &Model,
    sources: &Sources,
    report: &mut Vec<Diagnostic>,
) -> Option<(Program, Vec<View>)> {
    steps(model, sources, report, |_, _, _| {})
}

/// Reports what [`split`] does, but also gives a result where the only error is a causality loop.
pub fn outline(model: &Model, sources: &Sources, report: &mut Vec<Diagnostic>) -> Option<Outline> {
    let mut outline = None;
    steps(model, sources, report, |tree, channels, program| {
        outline = Some(Outline::new(tree, channels, program));
    });
    outline
}

/// Calls `when_connected` if there is no error before the search for loops.
fn steps(
    model: &Model,
    sources: &Sources,
    report: &mut Vec<Diagnostic>,
    when_connected: impl FnOnce(&Tree, &Channels, &Program),
) -> Option<(Program, Vec<View>)> {
    let reporter = &mut Reporter::new(report);
    let classes = classes::specialize(model, model.main?, reporter)?;
    for class in &classes {
        writers::check(class, &classes, reporter);
        tunables::check(class, &classes, reporter);
    }
    units::check_parameters(&classes, reporter);
    let mut tree = instances::unroll(model, &classes, reporter)?;
    let devices = devices::chosen(&mut tree);

    let mut program = Program {
        name: classes[0].reactor.name.text.clone(),
        federated: model.federated,
        host: tree.instance(instances::MAIN).host.as_deref().cloned(),
        settings: model.settings.clone(),
        ..Program::default()
    };
    let placement = placement::place(&tree, &mut program, reporter)?;
    program.place(lfc_program::Placement::default());
    realtime::set(&tree, &placement, &mut program, reporter);
    returns::set(&tree, &placement, &mut program, reporter);
    imply_settings(model, &tree, &placement, &mut program.settings);

    if let Some(name) = &mut program.settings.trace {
        *name = format!("{}.pftrace", if name.is_empty() { &program.name } else { &*name });
    }

    let mut times = values::Times::new(&tree, parameters::describe(&tree, sources, reporter));
    let channels = ports::create(&tree, &mut program, reporter);
    let reactions = contents::create(&tree, sources, &mut times, &mut program);
    tunables::add_actions(&tree, &mut program, reporter);
    let mut routes =
        connections::create(&tree, sources, &channels, &mut times, &mut program, reporter)?;
    let mut codecs = wires::choose(&tree, &placement, &channels, &routes, &mut program, reporter);
    if reporter.succeeded().is_some() {
        when_connected(&tree, &channels, &program);
    }
    causality::check(&program, &reactions, &routes, reporter);
    reporter.succeeded()?;

    // Errors and diagrams show the connections as they are written, so this comes after those.
    if shortcuts::take(&tree, &placement, &channels, &mut routes, &mut program, reporter)? {
        codecs = wires::choose(&tree, &placement, &channels, &routes, &mut program, reporter);
    }
    tunables::add_codecs(&tree, &mut program, &mut codecs);
    wires::add_codecs_of_holds(&tree, &program, &mut codecs);
    waits::set(&tree, &placement, &routes, &mut times, &mut program, reporter);
    faults::set(&tree, &placement, &times, &mut program, reporter);
    saving::set(&tree, &placement, &routes, &mut program, reporter);
    idle::warn(&tree, &placement, &routes, &program, reporter);
    reporter.succeeded()?;
    stalls::warn(&tree, &routes, &program, reporter);

    program.recordable =
        recordable::describe(model, sources, &tree, &placement, &program, &mut codecs);
    let mut views =
        views::derive(model, &tree, &placement, &times, &codecs, &mut program, reporter);
    reporter.succeeded()?;
    program.parameters = times.parameters;
    devices::add_to_views(&devices, &program, &mut views);
    Some((program, views))
}

fn imply_settings(model: &Model, tree: &Tree, placement: &Placement, settings: &mut Settings) {
    let mut languages = placement.modules.iter().map(|module| module.language);
    settings.runs_to_timeout |=
        model.federated || languages.any(|language| language.traits().runs_to_timeout);

    let keeps_alive = |reactor: &lfc_model::Reactor| {
        reactor.language.is_some_and(|language| language.traits().physical_actions_keep_alive)
            && reactor.actions.iter().any(|action| action.physical)
    };
    settings.keepalive |= !model.keepalive_is_explicit
        && tree.ids().any(|reactor| keeps_alive(&tree.class(reactor).reactor));
    // No language can count a tunable among its sources.
    let has_tunable = |reactor: &lfc_model::Reactor| {
        reactor.ports.iter().any(|port| port.tunable.is_some())
            || reactor.actions.iter().any(|action| action.tunable.is_some())
    };
    settings.keepalive &= !placement.modules.iter().all(|it| it.language.counts_event_sources())
        || tree.ids().any(|reactor| has_tunable(&tree.class(reactor).reactor));
}

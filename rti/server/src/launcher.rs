//! Runs a whole federation on this host: the RTI in this process, and a child for each federate.

use std::io;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use lfc_program::{Plan, Process};
use rustix::process::{
    Resource, Rlimit, Signal, getrlimit, set_parent_process_death_signal, setrlimit,
};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::admission::Venue;
use crate::output::Relay;
use crate::session;

/// After a failure, how long the other federates get to end by themselves.
const GRACE: Duration = Duration::from_secs(1);

type Exits = JoinSet<(String, io::Result<ExitStatus>)>;

pub async fn launch(plan: &Plan, bin: &Path) -> Result<(), String> {
    let scratch = tempfile::Builder::new().prefix("lfc-multi-").tempdir();
    let scratch = scratch.map_err(|error| format!("cannot make a temporary folder: {error}"))?;
    let run_dir = plan.options.flags.run_dir.as_deref().unwrap_or(scratch.path());
    let mut venue = Venue::open(plan, run_dir)?;
    let listen = |kind| signal(kind).map_err(|error| format!("cannot handle signals: {error}"));
    let mut interrupt = listen(SignalKind::interrupt())?;
    let mut terminate = listen(SignalKind::terminate())?;

    // Each federate takes a few files here, and the usual limit is about a thousand.
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).ok();

    let no_relay = |error| format!("cannot pass the federates' output on: {error}");
    let (out, errors) = (Relay::new(io::stdout), Relay::new(io::stderr));
    let (mut exits, mut relays) =
        (Exits::new(), [out.map_err(no_relay)?, errors.map_err(no_relay)?]);
    for process in &plan.program.processes {
        let (name, path) = (process.name.clone(), bin.join(&process.file_name));
        let child = start(process, &path, run_dir, &mut relays);
        let mut child =
            child.map_err(|error| format!("cannot start {}: {error}", path.display()))?;
        exits.spawn(async move { (name, child.wait().await) });
        // Those that have started must not wait for an answer until the last has.
        venue.attend();
    }

    let outcome = tokio::select! {
        // A signal to the whole group ends the federates too, and is the better explanation.
        biased;
        _ = interrupt.recv() => Err("interrupted".into()),
        _ = terminate.recv() => Err("terminated".into()),
        outcome = supervise(plan, &mut venue, &mut exits) => outcome,
    };
    venue.close(&outcome);
    timeout(GRACE, async { while exits.join_next().await.is_some() {} }).await.ok();
    // Dropping a child kills it.
    exits.shutdown().await;
    relays.into_iter().for_each(Relay::finish);
    outcome
}

async fn supervise(plan: &Plan, venue: &mut Venue, exits: &mut Exits) -> Result<(), String> {
    let (has_finished, mut failures) = (std::cell::Cell::new(false), vec![]);
    let session = session::run(plan, venue, || has_finished.set(true));
    let mut session = std::pin::pin!(session);
    let mut is_serving = true;
    loop {
        tokio::select! {
            outcome = &mut session, if is_serving => {
                outcome?;
                is_serving = false;
            }
            exit = exits.join_next() => {
                let Some(exit) = exit else { break };
                let (name, status) = exit.map_err(|error| error.to_string())?;
                let status = status.map_err(|error| format!("federate `{name}`: {error}"))?;
                if !has_finished.get() {
                    return Err(format!("federate `{name}` ended before the run did ({status})"));
                }
                if !status.success() {
                    failures.push(format!("federate `{name}` failed ({status})"));
                }
            }
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("; ")) }
}

fn start(
    process: &Process,
    path: &Path,
    run_dir: &Path,
    [out, errors]: &mut [Relay; 2],
) -> io::Result<Child> {
    let mut command = Command::new(path);
    command.args(std::env::args_os().skip(1)).arg("--run-dir").arg(run_dir);
    command.arg("--bank-index").arg(process.bank_index.to_string());
    command.stdout(out.add(&process.name)?);
    command.stderr(errors.add(&process.name)?).kill_on_drop(true);
    let die_with_parent = || Ok(set_parent_process_death_signal(Some(Signal::KILL))?);
    // SAFETY: the closure makes one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(die_with_parent) };
    command.spawn()
}

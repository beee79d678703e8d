//! Runs a whole federation: the RTI in this process, and the federates here and on their hosts.

use std::collections::BTreeMap;
use std::path::Path;

use lfc_program::{FederateId, Plan, ProcessId};
use lfc_records::checkpoint::Collector;
use lfc_records::recording::Replay;

use crate::alerts::{Alerted, Alerts};
use crate::children::Children;
use crate::connections::Connections;
use crate::console::say;
use crate::failure::Failure;
use crate::files::Files;
use crate::scratch::Scratch;
use crate::session::Session;
use crate::{remote, startup};

/// `own` is this executable.
pub(crate) async fn launch(
    plan: &Plan,
    replay: Option<&Replay>,
    own: &Path,
    alerts: Alerts,
    alerted: Alerted,
) -> Result<(), Failure> {
    let mut files = Files::open(plan)?;
    let (collector, mut scratch) = (Collector::open(plan)?, Scratch::new(plan)?);
    let mut connections = Connections::open(plan, &scratch.run_dir, alerted)?;
    let mut children = Children::new(plan, own, &scratch, alerts.clone())?;

    let gathered =
        match start(plan, own, &scratch.run_dir, &mut connections, &mut children, &mut files) {
            Ok(()) => startup::gather(plan, &mut connections, alerts, true, collector).await,
            Err(message) => Err(message.into()),
        };
    // Nothing is left behind from here on, however this process ends.
    connections.remove_used_tickets();
    scratch.release();
    let started = match gathered
        .and_then(|it| Ok(files.begin(plan, replay, it.time).map(|()| it)?))
    {
        Ok(started) => started,
        Err(failure) => {
            connections.close(Some(&failure.message));
            children.finish(FederateId::all(&plan.program.federates).map(|(id, _)| id)).await.ok();
            return Err(failure);
        }
    };
    children.relay_viewers(started.time);
    let mut session = Session::new(plan, &mut connections, Some(&mut children), started);
    session.run().await;
    session.finish_launched().await;
    let (outcome, lost) = (session.outcome(), Vec::from_iter(session.lost()));
    let outcome = outcome.and(children.finish(lost.into_iter()).await);
    let files = files.finish().inspect_err(|error| {
        if outcome.is_err() {
            say("error", error);
        }
    });
    outcome.and(files.map_err(Failure::from))
}

fn start(
    plan: &Plan,
    own: &Path,
    run_dir: &Path,
    connections: &mut Connections,
    children: &mut Children,
    files: &mut Files,
) -> Result<(), String> {
    let mut hosts = BTreeMap::<_, Vec<_>>::new();
    for (id, process) in ProcessId::all(&plan.program.processes) {
        match process.group.host.as_ref().filter(|_| !plan.options.flags.all_local) {
            Some(host) => hosts.entry(host.to_string()).or_default().push(id),
            None => children.start_process(id)?,
        }
        // Those that have started must not wait for an answer until the last has.
        connections.attend();
    }
    for (host, processes) in hosts {
        let there: Vec<_> = processes.iter().map(|&id| &plan.program.processes[id]).collect();
        let launch =
            remote::RemoteLaunch::new(plan, own, run_dir, connections.address(), &host, &there);
        children.start_host(
            &host,
            processes,
            launch.map_err(|e| format!("cannot pack the files for {host}: {e}"))?,
            files.spool().map_err(|error| format!("cannot make a temporary file: {error}"))?,
        )?;
        connections.attend();
    }
    Ok(())
}

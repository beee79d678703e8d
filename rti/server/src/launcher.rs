//! Runs a whole federation: the RTI in this process, and the federates here and on their hosts.

use std::collections::BTreeMap;
use std::path::Path;

use lfc_program::{FederateId, Plan};
use lfc_records::recording::Replay;

use crate::alerts::{Alerted, Alerts};
use crate::children::Children;
use crate::connections::Connections;
use crate::console::say;
use crate::failure::Failure;
use crate::files::Files;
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
    let scratch = tempfile::Builder::new().prefix("lfc-multi-").tempdir();
    let scratch = scratch.map_err(|error| format!("cannot make a temporary folder: {error}"))?;
    let run_dir = plan.options.flags.run_dir.as_deref().unwrap_or(scratch.path()).to_owned();
    let mut connections = Connections::open(plan, &run_dir, alerted)?;
    let mut children = Children::new(plan, alerts)?;

    let gathered = match start(plan, own, &run_dir, &mut connections, &mut children, &mut files) {
        Ok(()) => startup::gather(plan, &mut connections, None).await,
        Err(message) => Err(message.into()),
    };
    // Nothing is left behind from here on, however this process ends.
    connections.remove_tickets();
    drop(scratch);
    if let Err(failure) = gathered.and_then(|start| Ok(files.begin(plan, replay, start)?)) {
        connections.close(Some(&failure.message));
        children.finish(FederateId::all(&plan.program.federates).map(|(id, _)| id)).await.ok();
        return Err(failure);
    }
    let mut session = Session::new(plan, &mut connections);
    session.run().await;
    session.finish_launched().await;
    let outcome = session.outcome().and(children.finish(session.lost()).await);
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
    for process in &plan.program.processes {
        match process.group.host.as_ref().filter(|_| !plan.options.flags.all_local) {
            Some(host) => hosts.entry(host.to_string()).or_default().push(process),
            None => children.start_process(process, own, run_dir)?,
        }
        // Those that have started must not wait for an answer until the last has.
        connections.attend();
    }
    for (host, processes) in hosts {
        let federates = processes.iter().flat_map(|it| &it.group.federates).copied();
        let launch =
            remote::RemoteLaunch::new(plan, own, run_dir, connections.address(), &host, &processes);
        children.start_host(
            &host,
            federates.collect(),
            launch.map_err(|e| format!("cannot pack the files for {host}: {e}"))?,
            files.spool().map_err(|error| format!("cannot make a temporary file: {error}"))?,
        )?;
        connections.attend();
    }
    Ok(())
}

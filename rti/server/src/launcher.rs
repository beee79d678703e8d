//! Runs a whole federation: the RTI in this process, and the federates here and on their hosts.

use std::collections::BTreeMap;
use std::path::Path;

use lfc_program::Plan;
use tokio::sync::mpsc;

use crate::admission::Venue;
use crate::crew::Crew;
use crate::session::Session;
use crate::{Failure, alerts, assembly, remote};

/// `own` is this executable.
pub async fn launch(plan: &Plan, own: &Path) -> Result<(), Failure> {
    let (alerts, alerted) = mpsc::unbounded_channel();
    let second_signal = alerts::watch_signals(alerts.clone())?;
    let scratch = tempfile::Builder::new().prefix("lfc-multi-").tempdir();
    let scratch = scratch.map_err(|error| format!("cannot make a temporary folder: {error}"))?;
    let run_dir = plan.options.flags.run_dir.as_deref().unwrap_or(scratch.path()).to_owned();
    let mut venue = Venue::open(plan, &run_dir, alerted)?;
    let mut crew = Crew::new(plan, alerts)?;

    let run = async {
        let gathered = async {
            start(plan, own, &run_dir, &mut venue, &mut crew)?;
            assembly::gather(plan, &mut venue, None).await
        };
        let gathered = gathered.await;
        // Nothing is left behind from here on, however this process ends.
        venue.remove_tickets();
        drop(scratch);
        if gathered.is_err() {
            venue.close(&gathered);
            crew.finish(0..plan.program.processes.len()).await.ok();
            return gathered;
        }
        let mut session = Session::new(plan, &mut venue);
        let outcome = session.run().await;
        // The launcher's own status speaks for all.
        session.finish(None).await;
        outcome.and(crew.finish(session.lost()).await)
    };
    let outcome = tokio::select! {
        outcome = run => outcome,
        failure = second_signal => Err(failure),
    };
    crew.disband().await;
    outcome
}

fn start(
    plan: &Plan,
    own: &Path,
    run_dir: &Path,
    venue: &mut Venue,
    crew: &mut Crew,
) -> Result<(), String> {
    let mut hosts = BTreeMap::<_, Vec<_>>::new();
    for (id, process) in plan.program.processes.iter().enumerate() {
        match process.host.as_ref().filter(|_| !plan.options.flags.all_local) {
            Some(host) => hosts.entry(host.to_string()).or_default().push(id),
            None => crew.start_federate(id, own, run_dir)?,
        }
        // Those that have started must not wait for an answer until the last has.
        venue.attend();
    }
    for (host, federates) in hosts {
        let errand = remote::Errand::new(plan, own, run_dir, venue.address(), &host, &federates);
        crew.start_host(
            &host,
            federates,
            errand.map_err(|e| format!("cannot pack the files for {host}: {e}"))?,
        )?;
        venue.attend();
    }
    Ok(())
}

//! Runs a whole federation: the RTI in this process, and the federates here and on their hosts.

use std::collections::BTreeMap;
use std::path::Path;

use lfc_program::Plan;
use lfc_recording::Replay;

use crate::admission::Venue;
use crate::alerts::{Alerted, Alerts};
use crate::console::say;
use crate::crew::Crew;
use crate::files::Files;
use crate::session::Session;
use crate::{Failure, assembly, remote};

/// `own` is this executable.
pub async fn launch(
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
    let mut venue = Venue::open(plan, &run_dir, alerted)?;
    let mut crew = Crew::new(plan, alerts)?;

    let gathered = match start(plan, own, &run_dir, &mut venue, &mut crew, &mut files) {
        Ok(()) => assembly::gather(plan, &mut venue, None).await,
        Err(message) => Err(message.into()),
    };
    // Nothing is left behind from here on, however this process ends.
    venue.remove_tickets();
    drop(scratch);
    if let Err(failure) = gathered.and_then(|start| Ok(files.begin(plan, replay, start)?)) {
        venue.close(Some(&failure.message));
        crew.finish(0..plan.program.processes.len()).await.ok();
        return Err(failure);
    }
    let mut session = Session::new(plan, &mut venue);
    session.run().await;
    session.finish_launched().await;
    let outcome = session.outcome().and(crew.finish(session.lost()).await);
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
    venue: &mut Venue,
    crew: &mut Crew,
    files: &mut Files,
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
            files.spool().map_err(|error| format!("cannot make a temporary file: {error}"))?,
        )?;
        venue.attend();
    }
    Ok(())
}

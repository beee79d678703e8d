//! Runs a whole federation: the RTI in this process, and the federates here and on their hosts.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use lfc_program::{FederateId, Plan, ProcessId};
use lfc_records::checkpoint::Collector;
use lfc_records::recording::Replay;
use tokio::sync::oneshot;

use crate::alerts::{Alerted, Alerts};
use crate::children::Children;
use crate::connections::{Connections, Event};
use crate::console::say;
use crate::failure::Failure;
use crate::files::Files;
use crate::remote::{Greeting, RemoteLaunch};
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
        match start(plan, own, &scratch.run_dir, &mut connections, &mut children, &mut files).await
        {
            Ok(()) => startup::gather(plan, &mut connections, alerts, true, collector).await,
            Err(failure) => Err(failure),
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
    crate::START_TIME.get_or_init(|| started.time);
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

/// No process starts until every other host has answered, and is of the right kind.
async fn start(
    plan: &Plan,
    own: &Path,
    run_dir: &Path,
    connections: &mut Connections,
    children: &mut Children<'_>,
    files: &mut Files,
) -> Result<(), Failure> {
    let (mut here, mut hosts) = (vec![], BTreeMap::<_, Vec<_>>::new());
    for (id, process) in ProcessId::all(&plan.program.processes) {
        match process.group.host.as_ref().filter(|_| !plan.options.flags.all_local) {
            Some(host) => hosts.entry(host.to_string()).or_default().push(id),
            None => here.push(id),
        }
    }
    let (limit, mut sessions) = (plan.options.settings.join_limit(), vec![]);
    let deadline = limit.map(|limit| Instant::now() + limit);
    for (host, processes) in &hosts {
        let launch = RemoteLaunch::new(plan, own, connections.address(), host);
        let launch = launch.map_err(|error| format!("cannot start `ssh` for {host}: {error}"))?;
        let spool = files.spool().map_err(|it| format!("cannot make a temporary file: {it}"))?;
        sessions.push(children.start_host(host, processes.clone(), launch, spool)?);
    }
    let mut parcels = vec![];
    for ((host, processes), (greeting, input)) in hosts.iter().zip(sessions) {
        let greeting = await_greeting(plan, greeting, connections, deadline).await?;
        let silent = || {
            format!("{host} did not answer within {:?} (`--join-limit`)", limit.unwrap_or_default())
        };
        let greeting = greeting.ok_or_else(silent)?;
        greeting.check(host, &plan.program.processes[processes[0]].group)?;
        let parcel = remote::pack(plan, own, run_dir, processes, greeting);
        parcels
            .push((input, parcel.map_err(|it| format!("cannot pack the files for {host}: {it}"))?));
    }
    parcels.into_iter().for_each(|(input, parcel)| _ = input.send(parcel));
    for id in here {
        children.start_process(id)?;
        // Those that have started must not wait for an answer until the last has.
        connections.attend();
    }
    Ok(())
}

/// `None` at the deadline.
async fn await_greeting(
    plan: &Plan,
    mut greeting: oneshot::Receiver<Greeting>,
    connections: &mut Connections,
    deadline: Option<Instant>,
) -> Result<Option<Greeting>, Failure> {
    let mut others = vec![];
    loop {
        tokio::select! {
            // With none, the session's end is on its way.
            Ok(greeting) = &mut greeting, if !greeting.is_terminated() => {
                connections.put_back(others);
                return Ok(Some(greeting));
            }
            event = connections.next_event(deadline) => match event {
                None => return Ok(None),
                Some(Event::Signal(signal)) => return Err(Failure::of_signal(signal, "interrupted")),
                Some(Event::Ended(id, end)) => {
                    let first = plan.program.processes[id].group.federates[0];
                    return Err(startup::lost_before_start(plan, first, &end.how));
                }
                Some(event) => others.push(event),
            },
        }
    }
}

//! The far end of a session that [`remote`](crate::remote) has opened.

use std::io;
use std::path::Path;

use lfc_program::{Plan, ProcessId, Returns};
use lfc_transport::quic::Ticket;
use tokio::sync::mpsc;

use crate::alerts::{Alert, Alerted, Alerts};
use crate::children::Children;
use crate::failure::Failure;
use crate::files;
use crate::remote::{Request, tell_of_end, tell_of_executable};
use crate::scratch::Scratch;
use crate::startup::returns_of;

/// Runs the federates whose tickets are here.
pub(crate) async fn launch_here(
    plan: &Plan,
    own: &Path,
    alerts: Alerts,
    mut alerted: Alerted,
) -> Result<(), Failure> {
    tell_of_executable(own);
    let mut scratch = Scratch::new(plan)?;
    scratch.release();
    let mut children = Children::new(plan, own, &scratch, alerts)?;
    let (mut running, mut may_be_needed) = (0, false);
    for (id, process) in ProcessId::all(&plan.program.processes) {
        let first = &plan.program.federates[process.group.federates[0]];
        if Ticket::path(&scratch.run_dir, &first.name).exists() {
            children.start_process(id)?;
            running += 1;
            may_be_needed |= returns_of(plan, id) != Returns::default();
        }
    }
    let (sender, mut requests) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let lines = io::stdin().lines();
        lines.map_while(|line| Request::parse(&line.ok()?)).try_for_each(|it| sender.send(it))
    });
    let launcher_is_gone = || Failure::from(String::from("the launcher is gone"));
    while running > 0 || may_be_needed {
        tokio::select! {
            request = requests.recv() => match request.ok_or_else(launcher_is_gone)? {
                Request::Dismiss(id) => children.dismiss(id),
                Request::Kill(id) => children.kill(id),
                Request::Start(id) => {
                    children.restart(id);
                    running += 1;
                }
                Request::End => may_be_needed = false,
            },
            alert = alerted.recv() => {
                let Some(Alert::Ended(id, end)) = alert else {
                    return Err(String::from("interrupted").into());
                };
                tell_of_end(id, &end);
                running -= 1;
            }
        }
    }
    tokio::select! {
        outcome = children.finish(std::iter::empty()) => {
            let sent = files::send_home(&plan.options);
            outcome.and(sent.map_err(|error| format!("cannot send the run's files: {error}").into()))
        }
        () = async { while requests.recv().await.is_some() {} } => Err(launcher_is_gone()),
    }
}

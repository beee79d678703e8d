//! The far end of a session that [`remote`](crate::remote) has opened.

use std::io;
use std::path::Path;

use lfc_program::{FederateId, Plan};
use lfc_transport::quic::Ticket;

use crate::alerts::{Alert, Alerted, Alerts};
use crate::children::Children;
use crate::failure::Failure;
use crate::files;
use crate::remote::tell_of_end;

/// Runs the federates whose tickets are here.
pub(crate) async fn launch_here(
    plan: &Plan,
    own: &Path,
    alerts: Alerts,
    mut alerted: Alerted,
) -> Result<(), Failure> {
    let run_dir = plan.options.flags.run_dir.as_deref().unwrap_or(Path::new("."));
    let mut children = Children::new(plan, alerts)?;
    for process in &plan.program.processes {
        if Ticket::path(run_dir, &plan.program.federates[process.group.federates[0]].name).exists()
        {
            children.start_process(process, own, run_dir)?;
        }
    }
    let (dismiss, (is_open, input_ends)) =
        (children.dismisser(), tokio::sync::oneshot::channel::<()>());
    std::thread::spawn(move || {
        io::stdin()
            .lines()
            .map_while(|line| line.ok()?.parse().ok())
            .map(FederateId)
            .for_each(dismiss);
        drop(is_open);
    });
    let tell = async {
        while let Some(Alert::Ended(id, how)) = alerted.recv().await {
            tell_of_end(id, &how);
        }
    };
    tokio::select! {
        outcome = children.finish(std::iter::empty()) => {
            // The launcher must hear of the last federate's end before the files hold it up.
            while let Ok(Alert::Ended(id, how)) = alerted.try_recv() {
                tell_of_end(id, &how);
            }
            let sent = files::send_home(&plan.options);
            outcome.and(sent.map_err(|error| format!("cannot send the run's files: {error}").into()))
        }
        _ = input_ends => Err(String::from("the launcher is gone").into()),
        () = tell => Err(String::from("interrupted").into()),
    }
}

//! The RTI of a built program. Under the name `RTI` it waits for federates that are started by
//! hand; under any other it starts them too.

mod admission;
mod alerts;
mod assembly;
mod crew;
mod explain;
mod launcher;
mod output;
mod remote;
mod session;

use std::path::Path;
use std::process::ExitCode;

use lfc_program::Plan;
use tokio::sync::mpsc;

use crate::admission::Venue;
use crate::session::Session;

struct Failure {
    message: String,
    status: u8,
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self { message, status: 1 }
    }
}

impl Failure {
    /// With the status that a shell would report.
    fn of_signal(signal: i32, message: &str) -> Self {
        Self { message: message.into(), status: 128 + signal as u8 }
    }
}

fn main() -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Failure::from(format!("cannot start: {error}")));
    match runtime.and_then(|runtime| runtime.block_on(run())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure { message, status }) => {
            eprintln!("error: {message}");
            status.into()
        }
    }
}

async fn run() -> Result<(), Failure> {
    let path = std::env::current_exe();
    let path = path.map_err(|error| format!("cannot find this executable: {error}"))?;
    let plan = Plan::load(None, std::env::args_os())?;
    if plan.options.flags.outpost {
        return remote::keep_outpost(&plan, &path).await;
    }
    if !path.ends_with("RTI") {
        return launcher::launch(&plan, &path).await;
    }
    let run_dir = plan.options.flags.run_dir.as_deref().ok_or(String::from(
        "the RTI needs `--run-dir DIR`, where it leaves the federates' credentials; \
         give each federate the same",
    ))?;
    serve(&plan, run_dir).await
}

async fn serve(plan: &Plan, run_dir: &Path) -> Result<(), Failure> {
    let (alerts, alerted) = mpsc::unbounded_channel();
    let second_signal = alerts::watch_signals(alerts.clone())?;
    let mut venue = Venue::open(plan, run_dir, alerted)?;
    println!("RTI: waiting on {} for {} federates", venue.address(), plan.program.processes.len());
    let run = async {
        assembly::gather(plan, &mut venue, Some(alerts)).await?;
        let mut session = Session::new(plan, &mut venue);
        let outcome = session.run().await;
        session.finish(outcome.as_ref().err().map(|it| it.message.clone())).await;
        outcome
    };
    let outcome = tokio::select! {
        outcome = run => outcome,
        failure = second_signal => Err(failure),
    };
    venue.close(&outcome);
    outcome
}

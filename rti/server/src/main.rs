//! The RTI of a built program. Under the name `RTI` it waits for federates that are started by
//! hand; under any other it starts them too.

mod admission;
mod launcher;
mod output;
mod session;

use std::path::Path;
use std::process::ExitCode;

use lfc_program::Plan;

use crate::admission::Venue;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

async fn run() -> Result<(), String> {
    let path = std::env::current_exe();
    let path = path.map_err(|error| format!("cannot find this executable: {error}"))?;
    let plan = Plan::load(None, std::env::args_os())?;
    if !path.ends_with("RTI") {
        return launcher::launch(&plan, path.parent().unwrap_or(Path::new("/"))).await;
    }
    let run_dir = plan.options.flags.run_dir.as_deref().ok_or(
        "the RTI needs `--run-dir DIR`, where it leaves the federates' credentials; \
         give each federate the same",
    )?;
    let mut venue = Venue::open(&plan, run_dir)?;
    println!("RTI: waiting on {} for {} federates", venue.address(), plan.program.processes.len());
    let outcome = session::run(&plan, &mut venue, || {}).await;
    venue.close(&outcome);
    outcome
}

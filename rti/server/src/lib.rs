//! The RTI of a built program. Under the name `RTI` it waits for federates that are started by
//! hand; under any other it starts them too.

#![deny(unsafe_code)]

mod addresses;
mod alerts;
mod children;
mod connections;
mod console;
mod explain;
mod failure;
mod files;
mod launcher;
pub mod metrics;
mod newcomers;
mod output;
mod parcel;
mod remote;
mod remote_launcher;
mod scratch;
mod session;
mod startup;
mod tickets;
mod viewers;

use std::sync::OnceLock;
use std::time::Duration;

use lfc_program::ProcessId;
use lfc_records::checkpoint::Collector;
use lfc_records::{LoadError, load_plan};
use lfc_transport::system::own_directory;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::mpsc;

use crate::alerts::{Alerted, Alerts};
use crate::connections::Connections;
use crate::failure::Failure;
use crate::session::Session;

/// The run's, once it has started.
static START_TIME: OnceLock<i64> = OnceLock::new();

/// After a second signal, how long a message may take to be printed.
const LAST_WORDS: Duration = Duration::from_millis(200);

/// Takes over the process, with its command line and signals, and returns its exit status.
#[tokio::main(flavor = "current_thread")]
pub async fn main() -> u8 {
    let report = async |Failure { message, status }| {
        console::say("error", message);
        console::flush().await;
        status
    };
    let (alerts, alerted) = mpsc::unbounded_channel();
    let second_signal = match alerts::watch_signals(alerts.clone()) {
        Ok(second_signal) => second_signal,
        Err(message) => return report(message.into()).await,
    };
    let whole_run = async {
        let status = match run(alerts, alerted).await {
            Ok(()) => 0,
            Err(failure) => report(failure).await,
        };
        console::flush().await;
        status.max(console::has_failed().into())
    };
    // To drop the run kills the processes that it has started.
    let failure = tokio::select! {
        status = whole_run => return status,
        failure = second_signal => failure,
    };
    let status = failure.status;
    tokio::time::timeout(LAST_WORDS, report(failure)).await.ok();
    status
}

async fn run(alerts: Alerts, alerted: Alerted) -> Result<(), Failure> {
    // Each federate takes a few files here, and the usual limit is about a thousand.
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).ok();
    let path = std::env::current_exe();
    let path = path.map_err(|error| format!("cannot find this executable: {error}"))?;
    let (plan, replay) = match load_plan(&own_directory()?, std::env::args_os()) {
        Err(LoadError::Usage(error)) => error.exit(),
        loaded => loaded.map_err(|error| error.to_string())?,
    };
    if let [run, process] = plan.options.flags.relay_viewer[..] {
        return viewers::relay_here(run, process as u32).map_err(|it| it.to_string().into());
    }
    if plan.options.flags.remote_launcher {
        return remote_launcher::launch_here(&plan, &path, alerts, alerted).await;
    }
    let is_launcher = !path.ends_with("RTI");
    let own = Vec::from_iter(
        ProcessId::all(&plan.program.processes).map(|it| it.0).filter(|_| is_launcher),
    );
    metrics::serve(&plan, &own, true, || START_TIME.get().copied())?;
    if is_launcher {
        return launcher::launch(&plan, replay.as_ref(), &path, alerts, alerted).await;
    }
    let run_dir = plan.options.flags.run_dir.as_deref().ok_or(String::from(
        "the RTI needs `--run-dir DIR`, where it leaves the federates' credentials; \
         give each federate the same",
    ))?;
    if plan.options.flags.issue_tickets {
        let explain = |error| format!("cannot make tickets: {error}").into();
        return tickets::issue(&plan, run_dir).map_err(explain);
    }
    let collector = Collector::open(&plan)?;
    let mut connections = Connections::open(&plan, run_dir, alerted)?;
    addresses::listen_for_other_hosts(&plan, &mut connections)?;
    let addresses: Vec<_> = connections.addresses().map(|address| address.to_string()).collect();
    let (addresses, federates) = (addresses.join(" and "), plan.program.federates.len());
    console::print(format!("RTI: waiting on {addresses} for {federates} federates"));
    let gathered = startup::gather(&plan, &mut connections, alerts, false, collector).await;
    let started = gathered.inspect_err(|failure| connections.close(Some(&failure.message)))?;
    START_TIME.get_or_init(|| started.time);
    let mut session = Session::new(&plan, &mut connections, None, started);
    session.run().await;
    session.finish_by_hand().await;
    session.outcome()
}

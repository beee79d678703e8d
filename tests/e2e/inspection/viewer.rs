//! A viewer that speaks to a run's processes itself, so that it can also misbehave.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lfc_inspect::live::Run;
use lfc_program::inspection::{Greeting, Reply, Report, Request, Sample, VERSION};
use lfc_program::{Encoding, PortId};
use lfc_transport::inspection::{Address, Channel};

use crate::harness::{Project, Running, eventually};

/// Only there to end a hang.
const LIMIT: Duration = Duration::from_secs(120);

/// One that no other test's run has.
pub fn new_id() -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    format!("viewed-{}-{}", std::process::id(), COUNT.fetch_add(1, Relaxed))
}

/// Starts a program that prints `is ready`.
pub fn start(project: &Project, name: &str, flags: &[&str]) -> (Running, Run) {
    let id = new_id();
    let mut running = Running::start(project.bin_command(name).args(["--id", &id]).args(flags));
    running.wait_for("is ready");
    (running, eventually("the run is listed", || Run::find(Some(&id)).ok()))
}

pub struct Viewer {
    pub channel: Channel,
    pub greeting: Greeting,
}

impl Viewer {
    /// `None` if the process does not take the call.
    pub fn try_call(run: &Run, process: u32) -> Option<Self> {
        let mut channel =
            Address { run: run.listed.started, process, is_relayed: false }.call().ok()?;
        channel.set_patience(Some(LIMIT)).unwrap();
        assert_eq!(channel.receive::<u32>().ok()?, VERSION);
        Some(Self { greeting: channel.receive().ok()?, channel })
    }

    pub fn call(run: &Run, process: u32) -> Self {
        eventually("the process answers", || Self::try_call(run, process))
    }

    pub fn tap(run: &Run, name: &str, spacing: i64) -> Self {
        let (program, port) = (&run.plan.program, run.port(name).expect(name));
        let federate = program.federate_of(program.ports[port].reactor);
        let mut viewer = Self::call(run, program.processes_by_federate()[federate.index()].0);
        let reply = viewer.ask_for_tap(port, spacing);
        assert!(matches!(reply, Reply::Done), "{name}: {reply:?}");
        viewer
    }

    pub fn ask_for_tap(&mut self, port: PortId, spacing: i64) -> Reply {
        self.ask(&Request::Tap { port, spacing })
    }

    pub fn ask(&mut self, request: &Request) -> Reply {
        self.channel.send(request).unwrap();
        self.channel.receive().unwrap()
    }

    pub fn report(&mut self) -> Report {
        match self.ask(&Request::Report) {
            Reply::Report(report) => report,
            other => panic!("{other:?} is no report"),
        }
    }

    #[track_caller]
    pub fn report_where(&mut self, what: &str, holds: impl Fn(&Report) -> bool) -> Report {
        eventually(what, || Some(self.report()).filter(&holds))
    }

    /// After the last sample, the error is how many were missed since.
    pub fn sample(&mut self) -> Result<Sample, u64> {
        match self.channel.receive().unwrap() {
            Reply::Sample(sample) => Ok(sample),
            Reply::End { missed } => Err(missed),
            other => panic!("{other:?} is no sample"),
        }
    }
}

/// An `i64`, or the first of a list of them.
pub fn number(sample: &Sample) -> i64 {
    assert_eq!(sample.encoding, Some(Encoding::Portable));
    let start = if sample.bytes.len() == 8 { 0 } else { 8 };
    i64::from_le_bytes(sample.bytes[start..start + 8].try_into().unwrap())
}

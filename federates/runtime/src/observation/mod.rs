//! Traces, records and replays a run. The scheduler decides what counts as an input, and the crates
//! `lfc-trace` and `lfc-recording` have the formats.

mod observer;
mod output;
mod recorder;
mod replayer;
mod storage;
mod tracer;

use std::path::Path;

use lfc_program::{PartitionId, Plan, ProcessId};
use lfc_recording::{Manifest, Replay};

use crate::failure::{say, warn};
use crate::process::{self, Links};
pub use observer::Observer;
use output::Output;
use storage::Storage;
use tracer::Tracer;
pub use tracer::{GpuWork, flush_trace};

/// What the partitions of a process share.
pub struct Observation {
    plan: &'static Plan,
    /// Of the whole run.
    parts: Vec<PartitionId>,
    /// Whether other processes take part.
    is_shared: bool,
    tracer: Option<Tracer>,
    recording: Option<Output>,
    storage: Option<Storage>,
    replay: Option<Replay>,
}

impl Observation {
    pub fn new(
        plan: &'static Plan,
        process: ProcessId,
        links: &Links,
        directory: &Path,
        replay: Option<Replay>,
    ) -> Result<Self, String> {
        let (flags, is_shared) = (&plan.options.flags, matches!(links, Links::Federated(_)));
        let all = || PartitionId::all(&plan.program.partitions);
        let own: Vec<_> = all().filter(|it| it.1.process == process).map(|it| it.0).collect();
        let trace = match plan.options.trace_file().map(Output::open).transpose() {
            // A program that has the property must still run where it cannot write.
            Err(error) if flags.trace.is_none() => {
                say("warning", format!("{error}; the run is not traced"));
                None
            }
            trace => trace?,
        };
        let recording = flags.record.as_deref().map(Output::open).transpose()?;
        let storage = (recording.is_some() || replay.is_some())
            .then(|| Storage::new(plan, process, directory))
            .transpose()?;
        let tracer = trace.map(|output| Tracer::new(plan, &own, output));
        let parts = if is_shared { all().map(|(id, _)| id).collect() } else { own };
        Ok(Self { plan, parts, is_shared, tracer, recording, storage, replay })
    }

    pub fn recorded_start(&self) -> Option<i64> {
        Some(self.replay.as_ref()?.recording.manifest.start)
    }

    /// Call it before the first tag, with that tag's real time.
    pub fn begin(&'static self, start: i64) -> Result<(), String> {
        if let Some(recording) = &self.recording {
            let manifest = Manifest::new(self.plan, &self.parts, start, self.replay.as_ref());
            recording.begin(&manifest.to_chunk())?;
        }
        if let Some(tracer) = &self.tracer {
            tracer.begin(&lfc_trace::preamble(self.plan, &self.parts, start))?;
        }
        if self.recording.is_some() || self.tracer.is_some() {
            // SAFETY: the function stays loaded for as long as the process lives.
            unsafe { libc::atexit(salvage) };
        }
        // In a federation the RTI says so, once.
        self.replay.iter().filter(|_| !self.is_shared).filter_map(Replay::caveat).for_each(warn);
        Ok(())
    }

    /// Call it after the last tag.
    pub fn finish(&self) {
        flush_trace();
        if let Some(recording) = self.recording.as_ref().filter(|_| !self.is_shared) {
            lfc_recording::seal(recording.path()).unwrap_or_else(Some).into_iter().for_each(warn);
        }
    }
}

/// Writes out what a process that ends early has yet to.
pub extern "C" fn salvage() {
    flush_trace();
    process::partitions().iter().filter_map(|it| it.observer).for_each(Observer::salvage);
}

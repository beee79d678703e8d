//! Traces, records and replays a run, and keeps journals. The scheduler decides what counts as an input, and
//! `lfc-records` has the formats.

mod clock;
mod journaling;
mod observer;
mod output;
mod recall;
mod recorder;
mod recovering;
mod replayer;
mod saver;
mod stale;
mod storage;
mod tracer;

use std::collections::HashSet;
use std::time::Duration;

use lfc_program::{FederateId, PartitionId};
use lfc_protocol::Continuity;
use lfc_records::recording::{Choice, Manifest, SubjectId};
use lfc_records::{recording, trace};
use parking_lot::Mutex;

use self::clock::EarlyReadings;
pub(crate) use self::clock::{ReactionRun, as_handler, as_initializer};
use self::journaling::Journaling;
pub(crate) use self::journaling::News;
pub(crate) use self::observer::Observer;
use self::output::Output;
use self::recorder::Recorder;
use self::saver::{NO_LIMIT, Saver};
pub(crate) use self::storage::Storage;
use self::tracer::Tracer;
pub use self::tracer::{GpuWork, flush_trace};
use crate::clock::{Clock, calendar};
use crate::federate::Federate;
use crate::process::{Coordination, Process};
use crate::recovery::Silence;

/// How long a process that ends early waits for a lock, which its own thread may hold.
const PATIENCE: Duration = Duration::from_secs(30);

/// What the partitions of a federate share.
pub(crate) struct Observation {
    process: &'static Process,
    /// Of the whole run.
    parts: Vec<PartitionId>,
    tracer: Option<Tracer>,
    saver: Option<Saver>,
    /// What the recording is to have.
    chosen: Option<(Choice, HashSet<SubjectId>)>,
    storage: Option<Storage>,
    journaling: Option<Journaling>,
    early_readings: Mutex<EarlyReadings>,
    /// That of the process's first federate serves them all.
    pub silence: Silence,
}

impl Observation {
    pub(crate) fn new(process: &'static Process, federate: FederateId) -> Result<Self, String> {
        let (plan, replay) = (process.plan, process.replay.as_ref());
        let partitions_of = |is_wanted: &dyn Fn(PartitionId, FederateId) -> bool| -> Vec<_> {
            let all = PartitionId::all(&plan.program.partitions);
            all.filter(|&(id, it)| is_wanted(id, it.federate)).map(|(id, _)| id).collect()
        };
        let own = partitions_of(&|_, it| it == federate);
        let parts = partitions_of(&|id, _| {
            let is_elsewhere =
                process.coordination == Coordination::Rti && !plan.program.is_cut(id);
            is_elsewhere || process.router.is_here(id.index())
        });
        let trace =
            plan.options.trace_file().map(|path| Output::open(process, path, trace::FORMAT));
        let trace =
            trace.transpose().or_else(|error| go_untraced(process, error).map(|()| None))?;
        let recording = plan.options.flags.record.as_deref();
        let recording =
            recording.map(|path| Output::open(process, path, recording::FORMAT)).transpose()?;
        let journaling = Journaling::open(process, federate)?;
        let storage = (recording.is_some() || replay.is_some() || journaling.is_some())
            .then(|| Storage::new(process, federate))
            .transpose()?;
        // It tells what this process writes from what an earlier life of the federate did.
        let can_return = plan.returns(federate).continuity() != Continuity::Unbroken;
        let life = if can_return { calendar().cast_unsigned() } else { 0 };
        let chosen = recording.as_ref().map(|_| {
            let choice = Choice::new(plan);
            let all = choice.subject_ids.iter().copied().collect();
            (choice, all)
        });
        let saver = recording.zip(chosen.as_ref()).map(|(output, (choice, _))| {
            let own_parts = (0..).zip(&parts).filter(|(_, id)| own.contains(id));
            let recorders = own_parts.map(|(part, _)| Recorder::new(plan, choice, part, life));
            Saver::new(output, &plan.options, recorders)
        });
        let tracer = trace.map(|output| Tracer::new(plan, &own, life, output));
        let mut early_readings = EarlyReadings::new(plan, own.first().copied(), replay);
        early_readings
            .known
            .extend(journaling.iter().flat_map(|it| it.lock().early_readings.clone()));
        let (early_readings, silence) = (Mutex::new(early_readings), Silence::default());
        Ok(Self {
            process,
            parts,
            tracer,
            saver,
            chosen,
            storage,
            journaling,
            early_readings,
            silence,
        })
    }

    /// For initializers, which run before there is an [`Observer`].
    pub(crate) fn read_clock(&self, clock: &Clock) -> i64 {
        match self.storage {
            Some(_) => self.early_readings.lock().read(clock),
            None => clock.physical(),
        }
    }

    /// Call it before the first tag, with that tag's real time.
    pub(crate) fn begin(federate: &'static Federate, start: i64) -> Result<(), String> {
        let Self { process, parts, tracer, saver, journaling, early_readings, .. } =
            &federate.observation;
        let (plan, replay) = (process.plan, process.replay.as_ref());
        let begun =
            journaling.as_ref().map(|it| it.lock().begin(start, &early_readings.lock().given));
        let snapshot = begun.transpose()?.flatten();
        if let Some(saver) = saver {
            if let Some((tag, chunks)) = snapshot {
                saver.parts[0].recorder.lock().go_on_from(tag, chunks);
            }
            saver.begin(federate, Manifest::new(plan, parts, start, replay))?;
        }
        if let Some(tracer) = tracer {
            let begun = tracer.begin(federate, &trace::preamble(plan, parts, start));
            begun.or_else(|error| go_untraced(process, error))?;
        }
        // It runs all the same, since it may lead to the crash that the recording was made for.
        if let Some(replay) = replay {
            let mut causes: Vec<_> =
                federate.partition_ids().filter_map(|id| replay.shortfall(plan, id)).collect();
            causes.dedup();
            causes.into_iter().for_each(|cause| report_inexact(process, cause));
        }
        Ok(())
    }

    /// Writes all that has been traced or recorded.
    pub(crate) fn flush(&self) {
        self.tracer.iter().for_each(Tracer::flush);
        self.saver.iter().for_each(|saver| saver.flush(NO_LIMIT));
    }

    /// Likewise as the process ends, perhaps inside a reaction or inside the recorder itself.
    pub(crate) fn salvage(federate: &Federate) {
        let Self { tracer, saver, .. } = &federate.observation;
        tracer.iter().for_each(Tracer::flush);
        let observers = federate.partitions().iter().filter_map(|it| it.observer);
        observers.for_each(Observer::salvage_readings);
        saver.iter().for_each(|saver| saver.flush(PATIENCE));
    }

    /// Call it when the federate has nothing more to tell.
    pub(crate) fn finish(&self) {
        self.tracer.iter().for_each(Tracer::finish);
        self.saver.iter().for_each(Saver::finish);
    }

    /// Call it when every federate of the process has ended, since they would come back together.
    fn remove_journals(&self) {
        let federates = self.process.federates();
        if federates.iter().all(|federate| !federate.has_failed()) {
            let journals = federates.iter().filter_map(|it| it.observation.journaling.as_ref());
            journals.for_each(|journaling| journaling.lock().remove());
        }
    }

    /// Call it when every federate of the process has ended. A launcher does it for a larger run.
    pub(crate) fn seal(&self) {
        self.remove_journals();
        let is_whole = self.process.coordination != Coordination::Rti;
        let saver = self
            .saver
            .as_ref()
            .filter(|_| is_whole && !self.process.plan.options.flags.record_unsealed);
        match saver.map(|saver| recording::seal(saver.output.path())) {
            Some(Ok(Some(warning))) => self.process.warn(warning),
            Some(Err(error)) => self.process.report(error),
            _ => {}
        }
    }
}

/// A program that has the `tracing` property must still run where it cannot write.
fn go_untraced(process: &Process, error: String) -> Result<(), String> {
    if process.plan.options.flags.trace.is_some() {
        return Err(error);
    }
    process.embedder.show("warning", &format!("{error}; the run is not traced"));
    Ok(())
}

fn report_inexact(process: &Process, cause: String) {
    process.report(format!("the replay cannot be exact: {cause}"));
}

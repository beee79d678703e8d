//! The coordinator's companion in a run that writes checkpoints, or goes on from one.

use std::path::Path;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use lfc_program::Plan;
use lfc_protocol::{Coordinator, MemberId, Tag, codec};

use super::Resumption;
use super::destination::Destination;
use super::format::Checkpoint;
use super::manifest::Manifest;

/// In real time a checkpoint is ordered for a tag this many real nanoseconds ahead, so that nobody
/// has to stand still for it.
const NOTICE: f64 = 100e6;

/// Gathers the parts of checkpoints, says when the next is due, and writes the file. With
/// `--resume`, it also has what each member starts from.
pub struct Collector {
    /// Its `elapsed` is where this run's clock begins.
    manifest: Manifest,
    /// With `--resume`, a [`Resumption`] for each member.
    resumed: Vec<Vec<u8>>,
    clock: RunClock,
    period: Option<Duration>,
    /// `None` with no `--checkpoint`.
    output: Option<Output>,
}

struct RunClock {
    is_held: bool,
    is_fast: bool,
    speed: f64,
    timeout: Tag,
    /// Since 1970.
    begin: Option<i64>,
    /// The latest that it was told of the time since 1970, and when.
    reading: (i64, Instant),
}

struct Output {
    destination: Destination,
    /// Each member's latest, until it goes into the file.
    parts: Vec<Option<(Tag, Vec<u8>)>>,
    due: Option<Instant>,
    /// Whether the last one that was ordered has yet to be completed.
    is_awaited: bool,
    /// On a thread, since the coordinator must not wait for a disk.
    writing: Option<JoinHandle<Result<Tag, String>>>,
    /// Of the latest that this run has put into the file.
    written: Option<Tag>,
    /// Why the latest write has failed, and whether that is still to be told.
    failure: Option<(String, bool)>,
    has_failed: bool,
}

impl Collector {
    /// Reads what `--resume` names, and checks what `--checkpoint` does. `None` with neither.
    pub fn open(plan: &Plan) -> Result<Option<Self>, String> {
        let (options, flags) = (&plan.options, &plan.options.flags);
        if flags.checkpoint.is_none() && flags.resume.is_none() {
            return Ok(None);
        }
        let (mut manifest, mut resumed) = (Manifest::new(plan), vec![]);
        if let Some(path) = &flags.resume {
            let explain = |cause| format!("cannot resume from {}: {cause}", path.display());
            let Checkpoint { manifest: old, parts } =
                read(path, plan, &manifest).map_err(explain)?;
            // The clock of a fast run is behind its tags, and would otherwise make them all late.
            let elapsed =
                if options.settings.fast { old.elapsed.min(old.tag.time) } else { old.tag.time };
            (manifest.start, manifest.elapsed) = (old.start, elapsed);
            let resumption =
                |part: Vec<u8>| Resumption { start: old.start, elapsed, part: Some(part.into()) };
            resumed = parts.into_iter().map(|part| codec::encode(&resumption(part))).collect();
        }
        let destination = flags.checkpoint.as_deref().map(Destination::open).transpose()?;
        let output = destination.map(|destination| Output {
            destination,
            parts: vec![None; plan.program.partitions.len()],
            due: None,
            is_awaited: false,
            writing: None,
            written: None,
            failure: None,
            has_failed: false,
        });
        let clock = RunClock {
            is_held: options.settings.starts_ready,
            is_fast: options.settings.fast,
            speed: options.speed(),
            timeout: options.timeout(),
            begin: None,
            reading: (0, Instant::now()),
        };
        Ok(Some(Self { manifest, resumed, clock, period: options.checkpoint_period, output }))
    }

    /// With `--resume`, the bytes of the member's [`Resumption`].
    pub fn resumed_part(&self, member: MemberId) -> Option<&[u8]> {
        self.resumed.get(member).map(Vec::as_slice)
    }

    /// The same for any member that starts afresh.
    pub fn resumed_clock(&self) -> Option<Vec<u8>> {
        let Manifest { start, elapsed, .. } = self.manifest;
        (!self.resumed.is_empty())
            .then(|| codec::encode(&Resumption { start, elapsed, part: None }))
    }

    /// The run starts at this instant, counted from 1970.
    pub fn start(&mut self, start: i64) {
        if self.resumed.is_empty() {
            self.manifest.start = start;
        }
        self.clock.reading = (start, Instant::now());
        if !self.clock.is_held {
            self.begin(start);
        }
        self.postpone();
    }

    /// A clock that was held runs from this instant on.
    pub fn begin(&mut self, instant: i64) {
        self.clock.begin = Some(instant);
    }

    fn postpone(&mut self) {
        if let Some(output) = &mut self.output {
            output.due = self.period.and_then(|period| Instant::now().checked_add(period));
        }
    }

    /// The run's physical time.
    fn elapsed(&self) -> i64 {
        let RunClock { begin, reading: (then, instant), speed, .. } = self.clock;
        let now = then.saturating_add(instant.elapsed().as_nanos() as i64);
        let real = begin.map_or(0, |begin| now.saturating_sub(begin).max(0));
        self.manifest.elapsed.saturating_add((real as f64 * speed) as i64)
    }

    /// Takes what a member has saved, as of just before `tag`.
    pub fn add_part(&mut self, member: MemberId, tag: Tag, part: Vec<u8>) {
        if let Some(output) = &mut self.output {
            output.parts[member] = Some((tag, part));
        }
    }

    /// Call it after each notice that the coordinator handles.
    #[inline]
    pub fn note_notice(&mut self, coordinator: &mut Coordinator) {
        if let Some(tag) = coordinator.take_checkpoint() {
            self.complete(tag);
        }
    }

    pub(super) fn complete(&mut self, tag: Tag) {
        let manifest = Manifest { tag, elapsed: self.elapsed(), ..self.manifest.clone() };
        let is_whole = |output: &&mut Output| {
            output.parts.iter().all(|part| part.as_ref().is_some_and(|(own, _)| *own == tag))
        };
        let Some(output) = self.output.as_mut().filter(is_whole) else { return };
        let parts = output.parts.iter_mut().filter_map(|part| Some(part.take()?.1)).collect();
        output.is_awaited = false;
        output.write(Checkpoint { manifest, parts });
    }

    /// When [`Self::poll`] has something to do.
    pub fn deadline(&self) -> Option<Instant> {
        self.output.as_ref()?.due
    }

    /// Orders a checkpoint if one is due. `now` counts from 1970. It returns an error that the run
    /// outlives, once for each spell of failed writes.
    pub fn poll(&mut self, coordinator: &mut Coordinator, now: i64) -> Option<String> {
        self.clock.reading = (now, Instant::now());
        let ahead = Tag::at(self.elapsed().saturating_add((NOTICE * self.clock.speed) as i64));
        let output = self.output.as_mut()?;
        if output.writing.as_ref().is_some_and(JoinHandle::is_finished) {
            output.await_write();
        }
        let error = output.take_error().map(|error| format!("{error}; the run goes on"));
        if output.due.is_some_and(|due| due <= Instant::now()) {
            if output.writing.is_none() && self.clock.begin.is_some() {
                // If the last came to nothing, a member may have been past its tag already.
                let must_agree =
                    std::mem::replace(&mut output.is_awaited, true) || self.clock.is_fast;
                match must_agree {
                    true => coordinator.request_checkpoint(None),
                    false if ahead < self.clock.timeout => {
                        coordinator.request_checkpoint(Some(ahead))
                    }
                    false => output.is_awaited = false,
                }
            }
            self.postpone();
        }
        error
    }

    /// Call it when the run is over. It fails if any write has, or the run's last state is not saved.
    pub fn finish(self) -> Result<(), String> {
        let Some(mut output) = self.output else { return Ok(()) };
        output.await_write();
        let path = output.destination.path.display();
        let holds = match output.written {
            Some(tag) => format!("{path} holds the checkpoint before {tag}"),
            None => format!("{path} is unchanged"),
        };
        // Where the run stops at the tag of a periodic checkpoint, some members save that one twice.
        let is_newer = |(tag, _): &(Tag, _)| Some(*tag) > output.written;
        let is_stale = output.written.is_none() || output.parts.iter().flatten().any(is_newer);
        match &output.failure {
            Some((error, _)) => Err(format!("{error}\n  {holds}")),
            None if is_stale => Err(format!(
                "the run's last state is not saved: a federate was absent or could not save, or \
                 the run ended at its first tag\n  {holds}"
            )),
            None if output.has_failed => {
                Err(format!("some checkpoints could not be written\n  {holds}"))
            }
            None => Ok(()),
        }
    }
}

impl Output {
    fn write(&mut self, checkpoint: Checkpoint) {
        self.await_write();
        let destination = self.destination.clone();
        let write = move || destination.replace(&checkpoint).map(|()| checkpoint.manifest.tag);
        match thread::Builder::new().name("lf-checkpoint".into()).spawn(write) {
            Ok(thread) => self.writing = Some(thread),
            Err(error) => {
                self.fail(format!("cannot start a thread to write a checkpoint: {error}"))
            }
        }
    }

    fn await_write(&mut self) {
        match self.writing.take().map(|thread| thread.join().expect("a write does not panic")) {
            Some(Ok(tag)) => {
                self.written = Some(tag);
                self.failure = None;
            }
            Some(Err(error)) => self.fail(error),
            None => {}
        }
    }

    fn fail(&mut self, error: String) {
        let is_new = self.failure.as_ref().is_none_or(|&(_, is_new)| is_new);
        (self.failure, self.has_failed) = (Some((error, is_new)), true);
    }

    fn take_error(&mut self) -> Option<String> {
        let (error, is_new) = self.failure.as_mut()?;
        std::mem::take(is_new).then(|| error.clone())
    }
}

/// `own` is the manifest of the run that is to go on.
fn read(path: &Path, plan: &Plan, own: &Manifest) -> Result<Checkpoint, String> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err("it is not a regular file".into());
    }
    let checkpoint =
        Checkpoint::from_bytes(&std::fs::read(path).map_err(|error| error.to_string())?)?;
    checkpoint.manifest.check_fit(own, plan.options.timeout())?;
    match checkpoint.parts.len() == plan.program.partitions.len() {
        true => Ok(checkpoint),
        false => Err("it has parts for other federates".into()),
    }
}

//! Gathers the events of a federate. A thread of its own makes packets of them, off the reactions' path.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lfc_program::{PartitionId, Plan, ReactionId};
use lfc_protocol::Tag;
use lfc_records::trace::{Event, Track, What, Writer};
use parking_lot::{Condvar, Mutex};

use super::output::Output;
use crate::clock::calendar;
use crate::context::CONTEXT;
use crate::federate::Federate;
use crate::partition::Partition;

/// A process that is killed loses the events of this much time.
const FLUSH_EVERY: Duration = Duration::from_millis(50);
/// With this many events waiting, the thread that adds one writes them, so memory stays bounded.
const MOST_WAITING: usize = 1 << 16;
/// How long a flush waits for another, which may be on a thread that is ending the process.
const PATIENCE: Duration = Duration::from_secs(5);

thread_local! {
    static THREAD: Cell<Option<u32>> = const { Cell::new(None) };
}

pub(crate) struct Tracer {
    waiting: Mutex<Vec<Event>>,
    /// With an empty list, to take the place of `waiting`.
    writer: Mutex<(Writer<'static>, Vec<Event>)>,
    output: Output,
    has_finished: Mutex<bool>,
    finishing: Condvar,
}

/// Gives the calling thread its partition's first track.
pub(crate) fn mark_driver() {
    THREAD.set(Some(0));
}

pub(crate) fn own_track() -> Track {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    let number = THREAD.get().unwrap_or_else(|| NEXT.fetch_add(1, Relaxed));
    THREAD.set(Some(number));
    Track::Thread(number)
}

/// Writes all that has happened in the calling thread's federate, if the run is traced.
pub fn flush_trace() {
    let federate = CONTEXT.with(|context| context.federate.get());
    federate.and_then(|it| it.observation.tracer.as_ref()).inspect(|tracer| tracer.flush());
}

impl Tracer {
    pub(crate) fn new(
        plan: &'static Plan,
        partitions: &[PartitionId],
        life: u64,
        output: Output,
    ) -> Self {
        let writer = Mutex::new((Writer::new(plan, partitions, life), vec![]));
        Self {
            waiting: Mutex::default(),
            writer,
            output,
            has_finished: Mutex::new(false),
            finishing: Condvar::new(),
        }
    }

    pub(crate) fn begin(
        &'static self,
        federate: &'static Federate,
        preamble: &[u8],
    ) -> Result<(), String> {
        self.output.begin(preamble)?;
        federate.spawn("lf-tracer", || {
            let must_go_on = |has_finished: &mut bool| !*has_finished;
            let sleep = || {
                self.finishing.wait_while_for(
                    &mut self.has_finished.lock(),
                    must_go_on,
                    FLUSH_EVERY,
                )
            };
            while sleep().timed_out() {
                self.flush();
            }
        });
        Ok(())
    }

    pub(crate) fn add(&self, event: Event) {
        let mut waiting = self.waiting.lock();
        waiting.push(event);
        if waiting.len() >= MOST_WAITING {
            drop(waiting);
            self.flush();
        }
    }

    pub(crate) fn finish(&self) {
        *self.has_finished.lock() = true;
        self.finishing.notify_one();
        self.flush();
    }

    pub(crate) fn flush(&self) {
        let Some(mut locked) = self.writer.try_lock_for(PATIENCE) else { return };
        let (writer, events) = &mut *locked;
        std::mem::swap(events, &mut self.waiting.lock());
        if !events.is_empty() {
            events.drain(..).for_each(|event| writer.add(event));
            writer.drain(|packets| self.output.append(packets));
        }
    }
}

/// What one run of a reaction gives a GPU to do, which ends later than the reaction.
#[derive(Clone, Copy)]
pub struct GpuWork {
    partition: &'static Partition,
    reaction: ReactionId,
    tag: Tag,
}

impl GpuWork {
    /// That of the calling thread's reaction, if the run is traced. It must not outlive its reactor.
    pub fn current() -> Option<Self> {
        let (partition, job) = CONTEXT.with(|it| it.partition.get().zip(it.job()))?;
        partition.federate.observation.tracer.as_ref()?;
        Some(Self { partition, reaction: job.reaction, tag: partition.current.get() })
    }

    /// The clock of the calling thread's traces.
    pub fn now() -> i64 {
        CONTEXT.with(|it| it.federate.get()).map_or_else(calendar, |it| it.clock.now())
    }

    /// Adds the work to the trace, with its times by that clock.
    pub fn trace(self, start: i64, end: i64) {
        let Self { partition: &Partition { federate, id: partition, .. }, reaction, tag } = self;
        let reactor = federate.plan.program.reactions[reaction].reactor;
        for (time, what) in [(start, What::GpuWork(reaction, tag)), (end, What::End)] {
            let event = Event { time, partition, track: Track::Gpu(reactor), what };
            federate.observation.tracer.as_ref().expect("the run is traced").add(event);
        }
    }
}

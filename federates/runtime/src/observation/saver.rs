//! Brings what a federate's recorders gather into the file, with no scheduler locked.
//!
//! What a replay needs is saved before a reaction runs, by that reaction's thread, so that no crash can
//! lose it. All else, and above all the large values that are sent, is left to a thread of its own.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::{Duration, Instant};

use lfc_program::Options;
use lfc_records::recording::{
    Compression, LEAST_LARGE, LargeWriter, Manifest, PartWriter, PendingId, Trimmer,
};
use lfc_transport::system::never_preempt;
use parking_lot::{Condvar, Mutex};

use super::output::Output;
use super::recorder::Recorder;
use crate::federate::Federate;
use crate::message::Message;

/// A process that is killed loses what no replay needs of this much time.
const SAVE_EVERY: Duration = Duration::from_millis(20);
/// With more bytes than this in the queue, reactions wait for the disk.
const MOST_QUEUED: usize = 256 << 20;
/// How far back in the queue a message is looked for, that goes out on several connections.
const LOOK_BACK: usize = 8;
pub(super) const NO_LIMIT: Duration = Duration::MAX;

pub(super) struct Saver {
    pub output: Output,
    /// One for each of the federate's partitions.
    pub parts: Vec<Part>,
    compression: Compression,
    large: LargeWriter,
    trimmer: Trimmer,
    queue: Mutex<Queue>,
    /// Held while a value from the queue is stored.
    storing: Mutex<()>,
    has_work: Condvar,
    has_room: Condvar,
}

/// One partition's part of the recording.
pub(super) struct Part {
    /// It is never held during a write.
    pub recorder: Mutex<Recorder>,
    writer: Mutex<PartWriter>,
    /// How many of the recorder's urgent entries are in the file.
    saved: AtomicU64,
}

#[derive(Default)]
struct Queue {
    values: VecDeque<LargeValue>,
    size: usize,
    has_finished: bool,
}

/// One that entries refer to, and that has yet to be hashed.
pub(super) struct LargeValue {
    pub ids: Vec<PendingId>,
    pub message: Message,
    /// Whether the recording gets its bytes too.
    pub is_kept: bool,
}

impl LargeValue {
    /// Takes on the other's ids if it is the same message, which it tells without reading a block.
    pub(super) fn absorb(&mut self, other: &Self) -> bool {
        let is_same_part =
            |(a, b): (&[u8], &[u8])| std::ptr::eq(a, b) || (a.len() < LEAST_LARGE && a == b);
        let is_same = self.ids.len() + other.ids.len() <= LargeWriter::MOST_VALUES
            && self.message.len() == other.message.len()
            && self.message.parts().zip(other.message.parts()).all(is_same_part);
        if is_same {
            self.ids.extend(&other.ids);
            self.is_kept |= other.is_kept;
        }
        is_same
    }
}

impl Saver {
    pub(super) fn new(
        mut output: Output,
        options: &Options,
        recorders: impl Iterator<Item = Recorder>,
    ) -> Self {
        if options.record_last.is_some() {
            output.expect_replacements();
        }
        let parts = recorders.map(|recorder| Part {
            writer: Mutex::new(PartWriter::new(recorder.part)),
            recorder: Mutex::new(recorder),
            saved: AtomicU64::new(0),
        });
        let compression = Compression::of(options);
        let (parts, large) = (parts.collect(), LargeWriter::new(compression));
        let (trimmer, queue, storing, has_work, has_room) = Default::default();
        Self { output, parts, compression, large, trimmer, queue, storing, has_work, has_room }
    }

    pub(super) fn begin(
        &'static self,
        federate: &'static Federate,
        manifest: Manifest,
    ) -> Result<(), String> {
        self.output.begin(&manifest.to_chunk())?;
        federate.spawn("lf-recorder", || self.work());
        if manifest.last.is_some() {
            federate.spawn("lf-trimmer", move || {
                never_preempt();
                self.output.trim(&self.trimmer, &manifest);
            });
        }
        Ok(())
    }

    fn work(&self) {
        // Or else, to wake this thread would often cost the sender its core for milliseconds.
        never_preempt();
        let mut due = Instant::now() + SAVE_EVERY;
        loop {
            let mut queue = self.queue.lock();
            if queue.has_finished {
                return;
            }
            if queue.values.is_empty() {
                self.has_work.wait_until(&mut queue, due);
            }
            drop(queue);
            if !self.store_next(NO_LIMIT) || due <= Instant::now() {
                self.parts.iter().for_each(|part| self.save(part, NO_LIMIT));
                due = Instant::now() + SAVE_EVERY;
            }
        }
    }

    /// Has the entries saved soon, with no wait.
    pub(super) fn wake(&self) {
        self.has_work.notify_one();
    }

    /// It never waits, so the scheduler may be locked.
    pub(super) fn enqueue(&self, value: LargeValue) {
        let mut queue = self.queue.lock();
        if queue.has_finished
            || queue.values.iter_mut().rev().take(LOOK_BACK).any(|queued| queued.absorb(&value))
        {
            return;
        }
        queue.size += value.message.len();
        queue.values.push_back(value);
        drop(queue);
        self.wake();
    }

    /// Returns once the part's urgent entries are in the file, and the queue has room.
    pub(super) fn keep_up(&self, part: &Part) {
        if part.has_urgent_entries() {
            self.save(part, NO_LIMIT);
        }
        let is_full = |queue: &mut Queue| queue.size > MOST_QUEUED && !queue.has_finished;
        self.has_room.wait_while(&mut self.queue.lock(), is_full);
    }

    /// Writes the part's entries, after the large inputs that they refer to.
    pub(super) fn save(&self, part: &Part, patience: Duration) {
        let Some(mut writer) = part.writer.try_lock_for(patience) else { return };
        let Some(mut recorder) = part.recorder.try_lock_for(patience) else { return };
        let (inputs, urgent) = (recorder.hand_over(&mut writer), recorder.urgent);
        drop(recorder);
        inputs.into_iter().for_each(|input| self.store(input));
        writer.cut_with(self.compression, |chunk| self.output.append(chunk));
        part.saved.store(urgent, Release);
    }

    /// Returns whether there was one.
    fn store_next(&self, patience: Duration) -> bool {
        let Some(_storing) = self.storing.try_lock_for(patience) else { return false };
        let Some(mut queue) = self.queue.try_lock_for(patience) else { return false };
        let Some(value) = queue.values.pop_front() else { return false };
        queue.size -= value.message.len();
        drop(queue);
        self.has_room.notify_all();
        self.store(value);
        true
    }

    fn store(&self, LargeValue { ids, message, is_kept }: LargeValue) {
        let parts: Vec<_> = message.parts().collect();
        self.output.write(|file| self.large.store(file, &ids, &parts, is_kept));
    }

    /// Writes all that there is by now. `patience` is for each lock that another thread holds.
    pub(super) fn flush(&self, patience: Duration) {
        self.parts.iter().for_each(|part| self.save(part, patience));
        // Other threads may go on adding. One more turn waits for the value that is being stored.
        let queued = self.queue.try_lock_for(patience).map_or(0, |queue| queue.values.len());
        (0..=queued).all(|_| self.store_next(patience));
    }

    pub(super) fn finish(&self) {
        self.queue.lock().has_finished = true;
        self.has_work.notify_one();
        self.has_room.notify_all();
        self.flush(NO_LIMIT);
        self.trimmer.stop();
    }
}

impl Part {
    pub(super) fn has_urgent_entries(&self) -> bool {
        self.recorder.lock().urgent > self.saved.load(Acquire)
    }
}

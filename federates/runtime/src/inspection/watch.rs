//! Follows the slots that become present in a partition, to count them and to find the moment at
//! which a tap can take one's value: after its last writer, and before its first reader.

use std::sync::Arc;

use lfc_program::{ConnectionId, Route};
use lfc_protocol::Tag;
use smallvec::SmallVec;

use super::probe::Wishes;
use super::tap::Tap;
use crate::federate::Federate;
use crate::partition::CurrentTag;
use crate::slots::Slot;

type Taps = SmallVec<[Arc<Tap>; 4]>;

/// It is behind the scheduler's lock.
pub(crate) struct PortWatch {
    federate: &'static Federate,
    /// In the order of their signals.
    taps: Vec<Arc<Tap>>,
    is_counting: bool,
    /// These two are empty until a viewer asks for a report.
    by_signal: Vec<Traffic>,
    by_connection: Vec<Traffic>,
    /// How long after its time the latest tag began, in the run's physical time.
    pub(super) lag: i64,

    /// The rest concerns this tag.
    tag: Tag,
    /// The newest slot that it has seen raised.
    seen: Option<Slot>,
    /// Their ports are present, but may be set again.
    unsettled: Vec<Arc<Tap>>,
    due: Taps,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Traffic {
    pub count: u64,
    /// Of those values whose size is known.
    pub bytes: u64,
}

impl Traffic {
    fn add(&mut self, size: usize) {
        self.count += 1;
        self.bytes += size as u64;
    }
}

impl PortWatch {
    pub(crate) fn new(federate: &'static Federate) -> Self {
        let (taps, by_signal, by_connection, unsettled, due) = Default::default();
        let (is_counting, lag, tag, seen) = (false, 0, Tag::START, None);
        Self {
            federate,
            taps,
            is_counting,
            by_signal,
            by_connection,
            lag,
            tag,
            seen,
            unsettled,
            due,
        }
    }

    /// Returns whether there is anything to do from now on. `raised` is the newest raised slot.
    pub(crate) fn adopt(&mut self, wishes: Wishes, tag: Tag, raised: Option<Slot>) -> bool {
        if !self.is_needed() {
            // A reader may have taken the value of a slot that is present already.
            (self.tag, self.seen, self.lag) = (tag, raised, 0);
            self.unsettled.clear();
        }
        (self.taps, self.is_counting) = (wishes.taps, wishes.reporters > 0);
        self.taps.sort_by_key(|tap| tap.signal);
        if self.is_counting {
            let plan = self.federate.plan;
            self.by_signal.resize(plan.wiring.signals.len(), Traffic::default());
            self.by_connection.resize(plan.program.connections.len(), Traffic::default());
        }
        self.is_needed()
    }

    fn is_needed(&self) -> bool {
        self.is_counting || !self.taps.is_empty()
    }

    pub(crate) fn note_arrival(&mut self, connection: ConnectionId, size: usize) {
        if self.is_counting {
            self.by_connection[connection.index()].add(size);
        }
    }

    /// Call it before each stage's reactions, and at the end of the tag. Returns whether a tap is due.
    pub(crate) fn review(
        &mut self,
        current: &CurrentTag,
        raised: Option<Slot>,
        open_stage: u64,
    ) -> bool {
        if self.tag != current.get() {
            (self.tag, self.seen) = (current.get(), None);
            self.unsettled.clear();
            if self.is_counting {
                self.lag = current.lag(&self.federate.clock);
            }
        }
        let seen = std::mem::replace(&mut self.seen, raised);
        let all = std::iter::successors(raised, |slot| slot.raised_before());
        for slot in all.take_while(|&slot| Some(slot) != seen) {
            let signal = slot.signal();
            if self.is_counting {
                self.by_signal[signal.index()].add(slot.token_size());
            }
            let from_here = &self.taps[self.taps.partition_point(|tap| tap.signal < signal)..];
            self.unsettled.extend(from_here.iter().take_while(|it| it.signal == signal).cloned());
        }
        let settled = self.unsettled.extract_if(.., |tap| tap.settled_at <= open_stage);
        self.due.extend(settled.filter(|tap| tap.admit()));
        !self.due.is_empty()
    }

    /// Each must take its sample before any reaction runs.
    pub(crate) fn take_due(&mut self) -> Taps {
        std::mem::take(&mut self.due)
    }

    pub(super) fn traffic(&self, connection: ConnectionId) -> Traffic {
        let plan = self.federate.plan;
        let counted = match plan.wiring.route(connection) {
            Route::Shared => {
                let signal = plan.wiring.port(plan.program.connections[connection].to);
                self.by_signal.get(signal.index())
            }
            _ => self.by_connection.get(connection.index()),
        };
        counted.copied().unwrap_or_default()
    }
}

//! Physical events that come faster than they are used. None is dropped: whoever makes them waits.

use std::collections::VecDeque;

use lfc_program::{ConnectionId, Kind, Route, SignalId, SourceId};
use lfc_protocol::{
    Activity, ChannelId, ChannelKind, EVENT_WEIGHT, MOST_BACKLOG, PHYSICAL_WINDOW, Tag,
};

use crate::{Fault, Host, PayloadOf, Scheduler};

/// What the events of one source take in memory, within a partition.
#[derive(Default)]
pub(crate) struct Backlog {
    weights: VecDeque<u64>,
    total: u64,
}

impl<H: Host> Scheduler<'_, H> {
    /// Before a wait. Lets a sender go on whose full queue cannot be the fault of this partition's
    /// speed: its messages are not yet due, or are behind something that may need that sender.
    #[cold]
    pub(crate) fn ease_backlogs(&mut self) -> Result<(), Fault> {
        let graph = &self.plan.lookahead.graph;
        for index in 0..self.ends.physical_inputs.len() {
            let channel = self.ends.physical_inputs[index];
            let Some(backlog) = self.member.full_backlog(channel) else { continue };
            let may_need_sender = match self.activity() {
                Activity::AwaitsTime(_) => false,
                Activity::AwaitsInput { .. } | Activity::AwaitsRoom { .. }
                    if self.ends.can_hold_up[graph.channels[channel].from] =>
                {
                    true
                }
                _ => continue,
            };
            if backlog < MOST_BACKLOG {
                self.member.lend(channel);
            } else if may_need_sender {
                return Err(self.overflow(self.plan.wiring.channels[channel]));
            }
        }
        Ok(())
    }

    /// Says, once for each physical connection, that it keeps this partition from starting `tag`.
    #[cold]
    pub(crate) fn report_full_output(&mut self, tag: Tag) {
        let is_physical =
            |&id: &ChannelId| self.plan.lookahead.graph.channels[id].kind == ChannelKind::Physical;
        if let Some(channel) = self.member.full_output(tag).filter(is_physical)
            && let id = self.plan.wiring.channels[channel]
            && let Route::Sent(_, source) = self.plan.wiring.route(id)
            && self.reported_full.insert(source)
        {
            let name = self.plan.program.connection_name(id);
            self.host
                .warn(format!("the queue of {name} is full, so its sender waits for its receiver"));
        }
    }

    /// Within a partition a sender cannot wait, since its receiver has the same tag.
    pub(crate) fn check_backlog(
        &mut self,
        connection: ConnectionId,
        source: SourceId,
    ) -> Result<(), Fault> {
        let fits = self.backlog(source).total < MOST_BACKLOG || !self.is_behind(source);
        if fits { Ok(()) } else { Err(self.overflow(connection)) }
    }

    /// Call it before the event is added.
    #[inline(never)]
    pub(crate) fn add_to_backlog(&mut self, source: SourceId, payload: &PayloadOf<H>) {
        let size = self.size_of(payload);
        let (weight, backlog) = (size as u64 + EVENT_WEIGHT, self.backlog(source));
        backlog.weights.push_back(weight);
        backlog.total += weight;
    }

    /// Whether a thread should wait before it schedules this action. The first time, it says so.
    pub fn throttles(&mut self, signal: SignalId) -> bool {
        let Some(action) = self.tables.lines[signal.index()].action else { return false };
        let is_full = self.is_full(action.source) && !self.has_ended();
        if is_full
            && self.reported_full.insert(action.source)
            && let Kind::Action(id) = self.plan.wiring.signals[signal].kind
        {
            let name = self.plan.program.action_path(id);
            self.host
                .warn(format!("the queue of `{name}` is full, so the thread that fills it waits"));
        }
        is_full
    }

    /// Whether whoever makes the source's events should let them be used first.
    pub(crate) fn is_full(&mut self, source: SourceId) -> bool {
        self.backlog(source).total >= PHYSICAL_WINDOW && self.is_behind(source)
    }

    /// Events leave in the order in which they came, so the queue's length tells which are left.
    fn backlog(&mut self, source: SourceId) -> &mut Backlog {
        let backlog = self.backlogs.entry(source).or_default();
        let gone = backlog.weights.len().saturating_sub(self.events.len(source));
        backlog.total -= backlog.weights.drain(..gone).sum::<u64>();
        backlog
    }

    /// Whether the source's first event is overdue, and will ever be used.
    fn is_behind(&self, source: SourceId) -> bool {
        let head = self.events.head(source);
        head <= self.member.last_tag() && head.time < self.host.now().max(self.tag.time + 1)
    }

    fn overflow(&self, connection: ConnectionId) -> Fault {
        Fault(format!(
            "1 GiB of messages wait on {}, and the sender cannot wait, since the receiver needs it \
             to go on; send fewer, or make the receiver faster",
            self.plan.program.connection_name(connection)
        ))
    }
}

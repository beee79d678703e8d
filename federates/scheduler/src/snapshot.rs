//! A scheduler's state between two tags. Checkpoints store it, so a change needs a new version of
//! their format.

use lfc_program::{ModeId, ReactionId, Route, SourceId, Step, WatchdogId};
use lfc_protocol::{ChannelId, Position, SavedOutput, Tag};
use serde::{Deserialize, Serialize};

use crate::events::{Event, Origin};
use crate::scheduler::Phase;
use crate::tables::Work;
use crate::watchdogs::Watch;
use crate::{Fault, Host, Kept, Payload, PayloadOf, Scheduler};

/// All that a scheduler needs to go on. Messages that wait for their tags are left to their senders.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// It has had all that comes up to this tag.
    pub tag: Tag,
    /// The latest that it has run.
    completed: Tag,
    first_tag: Tag,
    floor: i64,
    planned_stop: Tag,
    leaves_at: Tag,
    has_asked_to_leave: bool,
    maxwait: Option<i64>,
    deadlines: Vec<(ReactionId, i64)>,
    /// These are for each of the partition's own, in the program's order.
    modes: Vec<[bool; 3]>,
    watches: Vec<Watch>,
    sources: Vec<SavedSource>,
    inputs: Vec<Position>,
    outputs: Vec<SavedOutput<Packed>>,
}

/// `None` for an event that is only present.
type Packed = Option<serde_bytes::ByteBuf>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct SavedSource {
    latest: Option<Tag>,
    paused_at: Option<Tag>,
    events: Vec<(Tag, Packed, Option<Kept>)>,
    /// With `@keep`, how many it has skipped since its latest value, and what is known of that.
    keeper: (u64, Option<Kept>),
}

/// What the lists of a [`Snapshot`] are of.
struct Own {
    modes: Vec<ModeId>,
    watchdogs: Vec<WatchdogId>,
    sources: Vec<SourceId>,
    inputs: Vec<ChannelId>,
    /// Each with the source that its messages are for.
    outputs: Vec<(ChannelId, SourceId)>,
}

impl<H: Host> Scheduler<'_, H> {
    fn own(&self) -> Own {
        let (program, wiring, graph) =
            (&self.plan.program, &self.plan.wiring, &self.plan.lookahead.graph);
        let is_own = |reactor| program.partition_of(reactor) == self.partition;
        let sources = SourceId::all(&wiring.sources)
            .filter(|(_, it)| wiring.signals[it.signal].partition == self.partition);
        // Those for stops have no messages, and not every run has them.
        let with_source = |&channel: &ChannelId| match wiring.route(*wiring.channels.get(channel)?)
        {
            Route::Sent(_, source) => Some((channel, source)),
            _ => None,
        };
        Own {
            modes: ModeId::all(&program.modes)
                .filter(|it| is_own(it.1.reactor))
                .map(|it| it.0)
                .collect(),
            watchdogs: WatchdogId::all(&program.watchdogs)
                .filter(|it| is_own(it.1.reactor))
                .map(|it| it.0)
                .collect(),
            sources: sources.map(|(id, _)| id).collect(),
            inputs: graph.inputs[self.partition.index()]
                .iter()
                .filter_map(with_source)
                .map(|it| it.0)
                .collect(),
            outputs: graph.outputs[self.partition.index()].iter().filter_map(with_source).collect(),
        }
    }

    /// After [`Progress::Checkpoint`](crate::Progress::Checkpoint). `pack` gets each value that is to
    /// come, with the source of its event.
    pub fn save(
        &mut self,
        mut pack: impl FnMut(SourceId, &PayloadOf<H>) -> Result<Vec<u8>, String>,
    ) -> Result<Snapshot, String> {
        let mut pack = |source, payload: &PayloadOf<H>| match payload {
            Payload::None => Ok(None),
            _ => pack(source, payload).map(|bytes| Some(bytes.into())),
        };
        let (own, mut sources, mut outputs) = (self.own(), vec![], vec![]);
        for &source in &own.sources {
            let (is_own, mut events) = (self.channel_of(source).is_none(), vec![]);
            for Event { tag, payload, origin } in self.events.of(source).filter(|_| is_own) {
                let kept = if let Origin::Kept { kept, .. } = *origin { Some(kept) } else { None };
                events.push((*tag, pack(source, payload)?, kept));
                self.log
                    .iter_mut()
                    .filter(|_| self.plan.wiring.sources[source].physical)
                    .for_each(|log| log.note_made(source, *tag));
            }
            let keeper =
                self.keepers.of(source).map(|it| (if is_own { it.skipped } else { 0 }, it.latest));
            let (latest, paused_at) = (self.events.latest(source), self.events.paused_at(source));
            sources.push(SavedSource {
                latest,
                paused_at,
                events,
                keeper: keeper.unwrap_or_default(),
            });
        }
        for &(channel, source) in &own.outputs {
            outputs.push(self.member.save_output(channel, |payload| pack(source, payload))?);
        }
        // The stop that ends this run must not end the next.
        let is_spent = self.checkpoint_tag().is_some_and(|tag| self.planned_stop <= tag);
        Ok(Snapshot {
            tag: self.checkpoint_tag().map_or(self.tag, Tag::previous),
            completed: self.tag,
            first_tag: self.first_tag,
            floor: self.floor,
            planned_stop: if is_spent { Tag::FOREVER } else { self.planned_stop },
            leaves_at: if self.member.is_leaving() { self.member.last_tag() } else { Tag::FOREVER },
            has_asked_to_leave: self.has_asked_to_leave,
            maxwait: self.maxwait,
            deadlines: self.saving.deadlines.clone().into_iter().collect(),
            modes: own.modes.iter().map(|&mode| self.modes.save(mode)).collect(),
            watches: own.watchdogs.iter().map(|id| self.watches[id.index()]).collect(),
            sources,
            inputs: own.inputs.iter().map(|&channel| self.member.position(channel)).collect(),
            outputs,
        })
    }

    /// After [`Progress::Restore`](crate::Progress::Restore). `unpack` undoes what `pack` did.
    pub fn restore(
        &mut self,
        saved: Snapshot,
        mut unpack: impl FnMut(SourceId, Vec<u8>) -> Result<PayloadOf<H>, String>,
    ) -> Result<(), Fault> {
        let own = self.own();
        if [
            own.modes.len(),
            own.watchdogs.len(),
            own.sources.len(),
            own.inputs.len(),
            own.outputs.len(),
        ] != [
            saved.modes.len(),
            saved.watches.len(),
            saved.sources.len(),
            saved.inputs.len(),
            saved.outputs.len(),
        ] {
            return Err(Fault("the saved state is of another program".into()));
        }
        if saved.tag >= self.plan.options.timeout() {
            return Err(Fault(format!(
                "the saved state is from {}, and the run is to end at {}; give a later `--timeout`",
                saved.tag.next(),
                self.plan.options.timeout()
            )));
        }
        let mut unpack = |source, packed: Packed| match packed {
            None => Ok(Payload::None),
            Some(bytes) => unpack(source, bytes.into_vec()).map_err(Fault),
        };
        for (source, SavedSource { latest, paused_at, events, keeper }) in
            own.sources.into_iter().zip(saved.sources)
        {
            self.events.clear(source, paused_at);
            for (tag, packed, kept) in events {
                let origin =
                    kept.map_or(Origin::Own, |kept| Origin::Kept { kept, arrival: kept.sent });
                self.events.add(source, Event { tag, payload: unpack(source, packed)?, origin });
                self.log
                    .iter_mut()
                    .filter(|_| self.plan.wiring.sources[source].physical)
                    .for_each(|log| log.note_made(source, tag));
            }
            self.events.set_latest(source, latest);
            self.keepers.of(source).into_iter().for_each(|it| (it.skipped, it.latest) = keeper);
        }
        for ((channel, source), SavedOutput { made, next_free, messages }) in
            own.outputs.into_iter().zip(saved.outputs)
        {
            let messages = messages.into_iter().map(|(tag, packed)| {
                let payload = unpack(source, packed)?;
                let size = self.size_of(&payload);
                Ok((tag, (payload, size)))
            });
            let messages = messages.collect::<Result<_, Fault>>()?;
            self.member.restore_output(channel, SavedOutput { made, next_free, messages });
        }
        own.inputs
            .into_iter()
            .zip(saved.inputs)
            .for_each(|(id, it)| self.member.set_position(id, it));
        own.modes.into_iter().zip(saved.modes).for_each(|(id, it)| self.modes.restore(id, it));
        own.watchdogs
            .into_iter()
            .zip(saved.watches)
            .for_each(|(id, it)| self.watches[id.index()] = it);
        self.none_expires_before = i64::MIN;
        self.restore_deadlines(saved.deadlines);
        (self.tag, self.first_tag, self.phase) =
            (saved.completed, saved.first_tag, Phase::BetweenTags);
        self.saving.latest = saved.tag.next();
        (self.completed, self.floor) = (Some(self.tag), self.floor.max(saved.floor));
        self.host.begin_tag(self.tag, false);
        (self.planned_stop, self.maxwait) = (saved.planned_stop, saved.maxwait);
        self.member.leave_at(saved.leaves_at);
        if saved.has_asked_to_leave {
            self.ask_to_leave();
        }
        self.end_restoring();
        Ok(())
    }

    fn restore_deadlines(&mut self, deadlines: Vec<(ReactionId, i64)>) {
        self.saving.deadlines = deadlines.into_iter().collect();
        for (at, node) in self.plan.wiring.nodes.iter().enumerate() {
            if let (Step::Reaction(id), Work::Reaction(job) | Work::Single(job, _)) =
                (node.step, &mut self.tables.work[at])
                && let Some(&deadline) = self.saving.deadlines.get(&id)
            {
                (job.deadline, self.tables.tasks[at].plain) = (deadline, None);
            }
        }
    }
}

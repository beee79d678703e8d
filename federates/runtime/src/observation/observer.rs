//! Hears of all that happens in one partition, and passes it to the trace and the recording.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};

use lfc_program::{
    ConnectionId, Effect, Encoding, Kind, PartitionId, Plan, ReactionId, SignalId, SourceId,
    Trigger, WatchdogId,
};
use lfc_protocol::{Activity, Tag};
use lfc_records::recording::{Event, Fit, LEAST_LARGE, Replay, SubjectId, Value};
use lfc_records::trace::{Track, What};
use lfc_scheduler::{Kept, Progress, Recorded, Recovery, Scheduler};
use parking_lot::Mutex;

use super::journaling::Keeper;
use super::recorder::{Recorder, Subjects};
use super::replayer::{Replayer, source_of};
use super::saver::{NO_LIMIT, Part, Saver};
use super::stale::StaleInputs;
use super::storage::{End, Storage, Taken, from_value, with_digest, with_value};
use super::tracer::{mark_driver, own_track};
use super::{Observation, report_inexact};
use crate::federate::Federate;
use crate::host::PartitionHost;
use crate::message::Message;
use crate::partition::CurrentTag;
use crate::process::Coordination;
use crate::recovery::Comeback;
use crate::slots::{self, Slot};

pub(crate) struct Observer {
    pub(super) federate: &'static Federate,
    pub(super) plan: &'static Plan,
    pub(super) shared: &'static Observation,
    pub(super) partition: PartitionId,
    pub(super) current: &'static CurrentTag,
    pub(super) comeback: &'static Comeback,
    /// Its part of the recording that the run makes.
    pub(super) part: Option<&'static Part>,
    /// What that has, if `--record-port` leaves anything out.
    chosen: Option<Subjects>,
    replayer: Option<Mutex<Replayer>>,
    /// Set when a replay has gone live.
    is_live: AtomicBool,
    stale: Option<Mutex<StaleInputs>>,
    /// For each reaction, if the run is recorded.
    inner: Vec<InnerValues>,
    /// The connections whose times of arrival are recorded or replayed, by their destinations.
    pub(super) timed_inputs: HashMap<SignalId, SubjectId>,
    /// What has had its one error.
    reported: Mutex<HashSet<Option<SubjectId>>>,
    /// What the trace shows the scheduler waiting for.
    wait: Mutex<Option<Activity>>,
    /// In a replay, what is added to the clock where the recording has no reading.
    pub(super) skew: AtomicI64,
}

/// What is recorded, if it is present, before and after a reaction runs.
#[derive(Default)]
struct InnerValues {
    actions: Vec<(SubjectId, Slot)>,
    ports: Vec<(SubjectId, Slot)>,
}

fn inner_values(
    federate: &Federate,
    storage: &Storage,
    subject_ids: &HashSet<SubjectId>,
    partition: PartitionId,
) -> Vec<InnerValues> {
    let program = &federate.plan.program;
    let with_slot = |subject_id| (subject_id, storage.slot(federate.instances(), subject_id));
    let of_reaction = |reaction: &lfc_program::Reaction| {
        if program.partition_of(reaction.reactor) != partition {
            return InnerValues::default();
        }
        let actions =
            reaction.triggers.iter().chain(&reaction.sources).filter_map(|it| match *it {
                Trigger::Action(id) if !program.actions[id].physical => Some(SubjectId::Action(id)),
                _ => None,
            });
        let ports = reaction.effects.iter().filter_map(|it| match *it {
            Effect::Port(id) => Some(SubjectId::Port(id)).filter(|it| subject_ids.contains(it)),
            _ => None,
        });
        InnerValues {
            actions: actions.filter(|it| subject_ids.contains(it)).map(with_slot).collect(),
            ports: ports.map(with_slot).collect(),
        }
    };
    program.reactions.iter().map(of_reaction).collect()
}

impl Observer {
    /// `None` if nobody is watching.
    pub(crate) fn of(
        federate: &'static Federate,
        partition: PartitionId,
        current: &'static CurrentTag,
        comeback: &'static Comeback,
    ) -> Result<Option<Self>, String> {
        let (shared, plan, process) = (&federate.observation, federate.plan, federate.process);
        let is_alone = process.coordination == Coordination::None;
        let (mut part, mut inner, mut replayer, mut stale) = (None, vec![], None, None);
        let mut chosen = None;
        if let (Some(saver), Some(storage), Some((choice, all))) =
            (&shared.saver, &shared.storage, &shared.chosen)
        {
            part =
                federate.partition_ids().position(|id| id == partition).map(|it| &saver.parts[it]);
            inner = inner_values(federate, storage, all, partition);
            chosen = choice.is_partial().then(|| Subjects::new(&choice.subject_ids));
        }
        if let (Some(replay), Some(storage), Some(path)) =
            (&process.replay, &shared.storage, &plan.options.flags.replay)
        {
            let refuse = |cause| format!("cannot replay {}: {cause}", path.display());
            let mut fit = Fit::new(plan, replay, partition, is_alone).map_err(refuse)?;
            let expected = Some(std::mem::take(&mut fit.expected)).filter(|it| !it.is_empty());
            stale = expected.map(|it| Mutex::new(StaleInputs::new(federate, replay, storage, it)));
            replayer = Some(Mutex::new(Replayer::new(plan, replay, fit)));
        }
        let is_needed = shared.storage.is_some() || shared.tracer.is_some();
        let (reported, wait) = Default::default();
        let is_timed = shared.storage.is_some() && plan.program.recordable.reads_arrivals;
        let channels = plan.wiring.channels.iter().filter(|_| is_timed);
        let timed_inputs = channels
            .map(|&id| {
                (plan.wiring.port(plan.program.connections[id].to), SubjectId::Connection(id))
            })
            .collect();
        let observer = Self {
            federate,
            skew: AtomicI64::new(i64::MIN),
            plan,
            shared,
            partition,
            current,
            comeback,
            part,
            chosen,
            replayer,
            is_live: AtomicBool::new(false),
            stale,
            inner,
            timed_inputs,
            reported,
            wait,
        };
        observer.adopt(&shared.early_readings.lock());
        let replayed = process.replay.as_ref();
        let part =
            replayed.and_then(|it| Some(&it.recording.parts[it.part(&plan.program, partition)?]));
        if part.is_some_and(|it| it.is_isolated) {
            observer.note_isolation();
        }
        Ok(is_needed.then_some(observer))
    }

    pub(crate) fn attach(&self, scheduler: &mut Scheduler<PartitionHost>) {
        scheduler.observe();
        if self.keeps_journal() {
            scheduler.keep_log();
        }
        let replayed =
            self.replay(|it| (it.fit.live.clone(), it.last_tag(), it.span(), it.snapshot()));
        let Some((live, last_tag, (first_tag, early_end), snapshot)) = replayed else { return };
        first_tag.inspect(|&tag| scheduler.start_at(tag));
        if let Some((tag, _)) = snapshot {
            // That tag is over, but watchdogs may have expired before the next. This sets them aside.
            self.replay(|replayer| while replayer.next_event(tag).is_some() {});
        }
        scheduler.replay(|id| live.contains(&id));
        let is_replayed = |tag: &Tag| {
            let was_stopped =
                |it: &Replay| it.was_stopped_by_loss(&self.plan.program, self.partition);
            (self.plan.options.live_from).is_none_or(|it| {
                tag.time < it && !self.federate.process.replay.as_ref().is_some_and(was_stopped)
            })
        };
        match self.federate.process.coordination {
            Coordination::None if self.plan.options.has_live_inputs() => {
                self.federate.fail("a federate that replays alone cannot go live; use --cut")
            }
            Coordination::None => {
                scheduler.stand_alone(last_tag.or(early_end).unwrap_or(Tag::FOREVER))
            }
            _ => early_end.into_iter().filter(is_replayed).for_each(|tag| scheduler.leave_at(tag)),
        }
        if snapshot.is_some() {
            self.comeback.set(Recovery::Replaying);
            scheduler.recover(None, true);
        }
    }

    pub(crate) fn note_isolation(&self) {
        self.record(|recorder| recorder.add(None, Event::Isolated));
    }

    pub(super) fn record(&self, action: impl FnOnce(&mut Recorder)) {
        if let Some(part) = self.part {
            action(&mut part.recorder.lock());
        }
    }

    fn saving(&self) -> Option<(&'static Saver, &'static Part)> {
        self.shared.saver.as_ref().zip(self.part)
    }

    fn records(&self, subject_id: SubjectId) -> bool {
        self.part.is_some() && self.chosen.as_ref().is_none_or(|chosen| chosen.has(subject_id))
    }

    /// Records the event that `event` makes of a value.
    pub(super) fn record_value(
        &self,
        subject_id: SubjectId,
        taken: Taken,
        event: impl FnOnce(Value) -> Event,
    ) {
        let Some((saver, part)) = self.saving().filter(|_| self.records(subject_id)) else {
            return;
        };
        if let Err(cause) = &taken
            && self.chosen.is_some()
            && self.is_unreported(Some(subject_id))
        {
            let name = subject_id.name(&self.plan.program);
            self.federate.process.warn(format!("only the tags of `{name}` are recorded: {cause}"));
        }
        match taken {
            Ok(Some(large)) if large.1.len() >= LEAST_LARGE => {
                let value = part.recorder.lock().add_large(subject_id, large, event);
                value.into_iter().for_each(|value| saver.enqueue(value));
            }
            taken => {
                with_value(&taken, |value| part.recorder.lock().add(Some(subject_id), event(value)))
            }
        }
    }

    /// Brings its entries into the file. This and the next need the scheduler unlocked.
    pub(crate) fn save(&self) {
        self.saving().inspect(|(saver, part)| saver.save(part, NO_LIMIT));
    }

    pub(crate) fn save_if_full(&self) {
        if self.part.is_some_and(|part| part.recorder.lock().is_full()) {
            self.save();
        }
    }

    pub(super) fn replay<T>(&self, action: impl FnOnce(&mut Replayer) -> T) -> Option<T> {
        self.replayer.as_ref().filter(|_| self.is_replaying()).map(|it| action(&mut it.lock()))
    }

    /// Whether inputs come from a recording now.
    pub(crate) fn is_replaying(&self) -> bool {
        self.replayer.is_some() && !self.is_live.load(Relaxed)
    }

    pub(crate) fn note_going_live(&self) {
        self.is_live.store(true, Relaxed);
        self.stale.iter().for_each(|stale| stale.lock().expect_nothing());
    }

    pub(super) fn storage(&self) -> &'static Storage {
        self.shared.storage.as_ref().expect("it is recorded, replayed or journaled")
    }

    /// Whether this is the first error about it.
    pub(super) fn is_unreported(&self, subject_id: Option<SubjectId>) -> bool {
        self.reported.lock().insert(subject_id)
    }

    fn trace_on(&self, track: impl FnOnce() -> Track, what: What) {
        if let Some(tracer) = self.shared.tracer.as_ref().filter(|_| !self.comeback.is_repeating())
        {
            let (time, partition) = (self.federate.clock.now(), self.partition);
            tracer.add(lfc_records::trace::Event { time, partition, track: track(), what });
        }
    }

    pub(super) fn trace(&self, what: What) {
        self.trace_on(own_track, what);
    }

    pub(crate) fn begin_tag(&self, tag: Tag) {
        mark_driver();
        if self.comeback.is(Recovery::Starting) {
            return;
        }
        self.keep(|keeper| keeper.begin_tag(tag));
        self.record(|recorder| recorder.begin_tag(tag));
        self.replay(Replayer::begin_tag);
    }

    /// The driver calls this after each step, with the scheduler still locked.
    #[inline(never)]
    pub(crate) fn note_step(&self, scheduler: &Scheduler<PartitionHost>, progress: Progress) {
        if self.shared.tracer.is_some() && !self.comeback.is_repeating() {
            mark_driver();
            let wait = matches!(progress, Progress::Wait(_)).then(|| scheduler.activity());
            let before = std::mem::replace(&mut *self.wait.lock(), wait);
            if before != wait {
                before.inspect(|_| self.trace(What::End));
                wait.inspect(|&activity| self.trace(What::Wait(activity)));
            }
            if progress == Progress::Finished {
                self.trace(What::Finished);
            }
        }
        if let Some(stale) = &self.stale {
            let end = scheduler.has_ended().then(|| scheduler.tag());
            stale.lock().check(end, |subject_id, live| {
                self.record(|it| it.add(Some(subject_id), Event::Stale(live)))
            });
        }
        if self.part.is_some() && (Tag::START.next()..Tag::FOREVER).contains(&scheduler.first_tag())
        {
            self.record(|recorder| recorder.note_first_tag(scheduler.first_tag()));
        }
        if scheduler.has_ended() {
            self.keep(Keeper::end_tag);
            if !scheduler.is_refused() && scheduler.first_tag() < Tag::FOREVER {
                self.record(Recorder::end);
            }
        }
        if let (Progress::Wait(_), Some((saver, part))) = (progress, self.saving())
            && part.has_urgent_entries()
        {
            saver.wake();
        }
    }

    /// `message`, or else what is in the slot.
    fn take(&self, subject_id: SubjectId, end: End, message: Option<&Message>) -> Taken {
        if let (SubjectId::Connection(id), Some(message)) = (subject_id, message)
            && let Some(wire) = &self.plan.program.connections[id].wire
        {
            return Ok(Some((wire.encoding, message.clone())));
        }
        if let (SubjectId::Action(_), Some(setting)) = (subject_id, message) {
            return Ok(Some((Encoding::Portable, setting.clone())));
        }
        self.storage().take(self.federate.instances(), subject_id, end)
    }

    fn subject_of(&self, source: SourceId) -> SubjectId {
        let (wiring, source) = (&self.plan.wiring, &self.plan.wiring.sources[source]);
        match (source.connection, source.action, wiring.signals[source.signal].kind) {
            (Some(id), ..) => SubjectId::Connection(id),
            (_, Some(id), _) => SubjectId::Action(id),
            (.., Kind::Watchdog(id)) => SubjectId::Watchdog(id),
            (.., kind) => unreachable!("{kind:?} does not come from outside"),
        }
    }

    pub(crate) fn note_kept(&self, source: SourceId, Kept { skipped, sent }: Kept) {
        if self.shared.tracer.is_some() {
            let age = self.current.age(self.plan, sent, || self.federate.clock.elapsed());
            self.trace(What::Kept { source, skipped, age });
        }
        if self.plan.wiring.sources[source].physical {
            self.add(Some(self.subject_of(source)), Event::Kept { skipped, sent });
        }
    }

    pub(crate) fn note_hang(&self, reaction: ReactionId) {
        self.record(|recorder| recorder.end_in_hang(reaction));
    }

    /// It is live again, after a recovery.
    pub(crate) fn note_return(&self) {
        if self.keeps_journal() {
            self.trace(What::Mark("is live again".into()));
        }
    }

    pub(crate) fn note_begin(&self, instant: i64) {
        self.trace(What::Begin(instant));
    }

    pub(crate) fn note_input(
        &self,
        source: SourceId,
        late: Option<Tag>,
        message: Option<&Message>,
    ) {
        let subject_id = self.subject_of(source);
        if let SubjectId::Connection(id) = subject_id {
            self.trace(What::Received(id, self.current.get()));
        }
        if !self.records(subject_id) && !self.keeps_journal() {
            return;
        }
        let taken = self.take(subject_id, End::Destination, message);
        if let Err(cause) = &taken
            && (self.chosen.is_none() || self.keeps_journal())
            && self.is_unreported(Some(subject_id))
        {
            let name = subject_id.name(&self.plan.program);
            let user =
                if self.part.is_some() && self.chosen.is_none() { "replay" } else { "recovery" };
            self.federate.process.report(format!(
                "cannot record the values of `{name}`: {cause}; a {user} needs them"
            ));
        }
        self.keep(|it| {
            with_value(&taken, |value| it.add(Some(subject_id), Event::Input { late, value }))
        });
        self.record_value(subject_id, taken, |value| Event::Input { late, value });
    }

    pub(crate) fn note_output(&self, id: ConnectionId, message: Option<&Message>) {
        let (subject_id, tag) = (SubjectId::Connection(id), self.current.get());
        self.trace(What::Sent(id, tag));
        if self.records(subject_id) || self.stale.is_some() || self.keeps_journal() {
            let taken = self.take(subject_id, End::Origin, message);
            self.keep(|keeper| with_digest(&taken, |value| keeper.note_output(id, value)));
            let is_expected =
                |_: &_| self.replay(|it| it.fit.killed_at).flatten().is_none_or(|end| tag < end);
            self.stale
                .iter()
                .filter(is_expected)
                .for_each(|stale| stale.lock().note_message(id, tag, &taken));
            #[expect(clippy::redundant_closure, reason = "the variant alone has a fixed lifetime")]
            self.record_value(subject_id, taken, |value| Event::Output(value));
        }
    }

    pub(crate) fn note_ignored(&self, source: SourceId, value: Option<slots::Value>) {
        let wiring = &self.plan.wiring;
        if let (Some(stale), Kind::Action(id)) =
            (&self.stale, wiring.signals[wiring.sources[source].signal].kind)
        {
            stale.lock().note_event(id, value);
        }
    }

    /// Whether a host's event loop should get a turn between steps, to deliver what is then compared
    /// with the recording.
    pub(crate) fn awaits_live_events(&self) -> bool {
        self.stale.as_ref().is_some_and(|stale| stale.lock().awaits_events())
    }

    /// `tag` is the one that would be the last.
    pub(crate) fn note_stop(&self, caller: ReactionId, tag: Tag) {
        let subject_id = SubjectId::Reaction(caller);
        self.record(|recorder| recorder.add(Some(subject_id), Event::Stop));
        let has_stops = self
            .federate
            .process
            .replay
            .as_ref()
            .is_some_and(|it| it.recording.manifest.has_inner_events);
        if has_stops
            && tag < self.plan.options.timeout()
            && self.replay(|it| it.has_stop) == Some(false)
            && self.is_unreported(Some(subject_id))
        {
            let (location, now) =
                (&self.plan.program.reactions[caller].location, self.current.get());
            report_inexact(
                self.federate.process,
                format!(
                    "{location}: this reaction requests a stop at {now}, where the recorded run went on; \
                 --timeout ends a replay sooner"
                ),
            );
        }
    }

    pub(crate) fn note_expiry(&self, id: WatchdogId) {
        let name = SubjectId::Watchdog(id).name(&self.plan.program);
        self.note_mark(&format!("{name} expires"), None);
        self.record(|recorder| recorder.add_expiry(id));
        self.keep(|keeper| keeper.add_expiry(id));
    }

    /// An instant, or with a value, a point of a counter.
    pub(crate) fn note_mark(&self, name: &str, value: Option<i64>) {
        match value {
            None => self.trace(What::Mark(name.into())),
            Some(value) => self.trace_on(|| Track::Counter(name.into()), What::Count(value)),
        }
    }

    pub(crate) fn next_recorded_tag(&self) -> Tag {
        self.replay(Replayer::next_tag)
            .or_else(|| self.recall(|it| it.next_tag()))
            .unwrap_or(Tag::FOREVER)
    }

    pub(crate) fn restore_input(&self) -> Result<Option<Recorded>, String> {
        if self.keeps_journal() {
            return Ok(self.recall_input());
        }
        let mut kept = None;
        while let Some((subject_id, event)) =
            self.replay(|it| it.next_event(self.current.get())).flatten()
        {
            if let Event::Kept { skipped, sent } = event {
                kept = Some(Kept { skipped, sent });
            }
            let (Event::Input { late, value }, Some(replay)) =
                (&event, &self.federate.process.replay)
            else {
                self.record(|recorder| recorder.add(Some(subject_id), event));
                continue;
            };
            let (late, taken) = (*late, from_value(&replay.recording, *value));
            if self.records(subject_id) {
                self.record_value(subject_id, taken.clone(), |value| Event::Input { late, value });
            }
            if let Some(source) = source_of(self.plan, subject_id) {
                self.storage().restore(self.federate.instances(), subject_id, &taken).map_err(
                    |cause| {
                        format!("cannot replay `{}`: {cause}", subject_id.name(&self.plan.program))
                    },
                )?;
                return Ok(Some(Recorded { source, late, kept }));
            }
        }
        Ok(None)
    }

    /// In a replay or a recovery, the watchdogs whose handlers must run before this reaction.
    pub(crate) fn expiries_before(&self, reaction: ReactionId) -> Vec<WatchdogId> {
        self.take_expiries(Some(reaction))
    }

    /// Likewise, those that must run at the end of the tag.
    pub(crate) fn remaining_expiries(&self) -> Vec<WatchdogId> {
        self.take_expiries(None)
    }

    fn take_expiries(&self, before: Option<ReactionId>) -> Vec<WatchdogId> {
        if self.comeback.is(Recovery::Starting) {
            return vec![];
        }
        let recalled = || self.recall(|it| it.take_expiries(before));
        self.replay(|it| it.take_expiries(before)).or_else(recalled).unwrap_or_default()
    }

    /// Returns whether an earlier life has begun this run of it.
    pub(crate) fn begin_job(&self, reaction: ReactionId) -> bool {
        let mut is_repeated = false;
        if self.shared.storage.is_some() {
            self.saving().inspect(|(saver, part)| saver.keep_up(part));
            self.record(|recorder| recorder.begin_job(reaction));
            self.inner.get(reaction.index()).inspect(|it| self.record_present(&it.actions));
            is_repeated = self.begin_run(reaction);
        }
        self.trace(What::Reaction(reaction, self.current.get()));
        is_repeated
    }

    pub(crate) fn end_job(&self) {
        self.trace(What::End);
        // No later, since the next reaction may take a value over and change it.
        if let Some(inner) = self.end_run().and_then(|reaction| self.inner.get(reaction.index())) {
            self.record_present(&inner.ports);
        }
    }

    fn record_present(&self, members: &[(SubjectId, Slot)]) {
        for &(subject_id, _) in members.iter().filter(|(_, slot)| slot.is_present()) {
            let taken = self.storage().take(self.federate.instances(), subject_id, End::Origin);
            self.record_value(subject_id, taken, |value| {
                Event::Set(if self.plan.options.records_whole_values() {
                    value
                } else {
                    value.abridged()
                })
            });
        }
    }
}

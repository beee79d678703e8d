//! One run of a federation from its start, as the RTI sees it, until each federate is done or lost.

mod admission;
mod losses;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use lfc_program::{FederateId, LogLevel, OnLoss, Plan, ProcessId};
use lfc_protocol::{Change, Coordinator, FromRti, MemberId, Notice, Order, Presence, Tag, ToRti};
use lfc_records::checkpoint::Collector;
use lfc_transport::progress::ProgressLine;
use lfc_transport::quic::{Error, Identity};

use self::admission::Admission;
use self::losses::Restarts;
use crate::children::Children;
use crate::connections::{Connections, Event};
use crate::console::{printable, say};
use crate::explain::Inquiry;
use crate::failure::Failure;
use crate::newcomers::{Contact, Newcomers, members_of};
use crate::startup::{START_DELAY, Started, clock_reply, federate_of, list, now};

/// How long the RTI stays to see that its last frame has arrived.
const FAREWELL: Duration = Duration::from_secs(5);
const LOST_FOR_GOOD: &str = "this federate has been lost, and cannot come back";
const TOO_LATE: &str = "the run is over";

pub(crate) struct Session<'a, 'b> {
    plan: &'a Plan,
    connections: &'b mut Connections,
    /// `None` where the processes are started by hand.
    children: Option<&'b mut Children<'a>>,
    coordinator: Coordinator,
    /// The instant of the first tag.
    start: i64,
    members: Vec<Member>,
    /// For each federate.
    processes: Vec<ProcessId>,
    transients: Vec<MemberId>,
    newcomers: Newcomers<'a>,
    admission: Option<Admission>,
    /// For each process that is started again when it is lost.
    restarts: BTreeMap<ProcessId, Restarts>,
    /// The members that the coordinator has been told to expect.
    expected: BTreeSet<MemberId>,
    /// For good, unless they are transients.
    lost: BTreeSet<FederateId>,
    collector: Option<Collector>,
    /// Of the last checkpoint.
    error: Option<String>,
    inquiry: Inquiry,
    progress: Option<ProgressLine>,
    signal: Option<i32>,
}

/// What the RTI knows of a member's latest life, beyond what the coordinator does.
#[derive(Default)]
struct Member {
    /// `None` if it was not there at the start.
    contact: Option<Contact>,
    /// The latest tag that it has said is over.
    completed: Option<Tag>,
    /// Whether it has been told to make room for another process.
    is_dismissed: bool,
    is_done: bool,
    /// Whether it has been told that it may end, before the run's end.
    is_released: bool,
    /// How many lives it has had before.
    restarts: u32,
}

impl<'a, 'b> Session<'a, 'b> {
    pub(crate) fn new(
        plan: &'a Plan,
        connections: &'b mut Connections,
        children: Option<&'b mut Children<'a>>,
        Started { time, contacts, newcomers, losses, collector }: Started<'a>,
    ) -> Self {
        let all = 0..contacts.len();
        let mut session = Self {
            plan,
            connections,
            restarts: Restarts::of_all(plan, children.is_some()),
            children,
            coordinator: Coordinator::new(plan.lookahead.graph.clone(), plan.options.timeout()),
            start: time,
            inquiry: Inquiry::new(contacts.len()),
            progress: plan
                .options
                .shows_progress()
                .then(|| ProgressLine::new(plan.options.timeout().time))
                .flatten(),
            members: contacts
                .into_iter()
                .map(|contact| Member { contact, ..Member::default() })
                .collect(),
            processes: plan.program.processes_by_federate(),
            transients: all
                .clone()
                .filter(|&id| plan.returns(federate_of(plan, id)).is_transient)
                .collect(),
            newcomers,
            admission: None,
            expected: BTreeSet::new(),
            lost: BTreeSet::new(),
            collector,
            error: None,
            signal: None,
        };
        if plan.options.flags.resume.is_some() {
            session.coordinator.resume();
        }
        losses.into_iter().for_each(|loss| session.handle(loss));
        for id in all {
            if session.members[id].contact.is_none() && session.is_there(id) {
                session.coordinator.lose(id);
            }
        }
        session
    }

    /// Returns when no federate has work left.
    pub(crate) async fn run(&mut self) {
        self.conclude();
        while !self.coordinator.all_done() || self.awaits_only_newcomers() {
            let checkpoint = self.collector.as_ref().and_then(Collector::deadline);
            let restarts = self.restarts.values().filter_map(Restarts::deadline);
            let deadline = restarts.chain(self.inquiry.deadline()).chain(checkpoint).min();
            let first = self.connections.next_event(deadline).await;
            for event in first.into_iter().chain(self.connections.take_events()) {
                self.handle(event);
            }
            self.conclude();
        }
        self.progress = None;
        if self.plan.options.settings.logging >= LogLevel::Warn {
            let undelivered = self.coordinator.take_undelivered().into_iter();
            let warnings = undelivered.filter_map(|it| self.plan.program.describe_undelivered(it));
            warnings.for_each(|warning| say("warning", warning));
        }
    }

    /// Does what follows from a batch of events.
    fn conclude(&mut self) {
        self.advance_restarts();
        self.note_expected();
        self.admit_newcomers();
        self.note_expected();
        let collector = &mut self.collector;
        self.coordinator.begin_if_ready(|| {
            let instant = now() + START_DELAY;
            collector.iter_mut().for_each(|collector| collector.begin(instant));
            instant
        });
        if let Some(error) = collector.as_mut().and_then(|it| it.poll(&mut self.coordinator, now()))
        {
            say("error", error);
        }
        self.send_orders();
        self.release_transients();
        self.inquiry.conclude(self.plan).iter().for_each(|explanation| say("note", explanation));
    }

    fn send_orders(&mut self) {
        while let Some((to, order)) = self.coordinator.poll_order() {
            if let Order::Cut { tag, change: Change::Joins(id), .. } = order
                && id == to
            {
                self.note_entry(id, tag, "joins");
            }
            let is_refusal = order == Order::Refusal;
            self.connections.send(to, &FromRti::Order(order));
            if is_refusal {
                self.tell(to, "is too late to join, since the run is ending");
                self.release(to);
            }
        }
    }

    /// Whether the member has a process that the run counts on.
    fn is_there(&self, id: MemberId) -> bool {
        !matches!(self.coordinator.presence(id), Presence::Away | Presence::Absent)
    }

    fn process_of(&self, member: MemberId) -> ProcessId {
        self.processes[federate_of(self.plan, member).index()]
    }

    fn tell(&self, member: MemberId, news: &str) {
        if self.plan.options.settings.logging >= LogLevel::Info {
            say("note", format!("federate `{}` {news}", self.plan.program.partitions[member].name));
        }
    }

    /// Lets a member end while the others run.
    fn release(&mut self, id: MemberId) {
        self.members[id].is_released = true;
        self.connections.send(id, &FromRti::Finish(None));
    }

    /// A transient need only outlast its peers. A reaction that has started it may be waiting for its end.
    fn release_transients(&mut self) {
        for id in self.transients.clone() {
            let mut peers = self.plan.lookahead.graph.peers(id).iter();
            let is_over = |&peer: &MemberId| {
                self.members[peer].is_done || self.coordinator.presence(peer) == Presence::Absent
            };
            let member = &self.members[id];
            if member.is_done
                && !member.is_released
                && peers.all(is_over)
                && !self.coordinator.all_done()
            {
                self.release(id);
            }
        }
    }

    pub(crate) fn outcome(&self) -> Result<(), Failure> {
        match (self.lost().next(), self.error.clone(), self.signal) {
            (Some(_), error, _) => {
                let lost = format!("the run lost {}", list(self.plan, self.lost()));
                Err(error.into_iter().fold(lost, |lost, error| format!("{lost}; {error}")).into())
            }
            (None, Some(error), _) => Err(error.into()),
            (None, None, Some(signal)) => Err(Failure::of_signal(signal, "interrupted")),
            (None, None, None) => Ok(()),
        }
    }

    pub(crate) fn lost(&self) -> impl Iterator<Item = FederateId> {
        self.lost.iter().copied()
    }

    /// Lets the federates end, each with the run's failure as its own. The news of a federate's end
    /// may be lost, so it waits for that only briefly.
    pub(crate) async fn finish_by_hand(&mut self) {
        let failure = self.outcome().err().map(|failure| failure.message);
        self.finish(failure.clone(), Some(Instant::now() + FAREWELL)).await;
        self.connections.close(failure.as_deref());
    }

    /// The launcher's own status speaks for all, and it hears of every end.
    pub(crate) async fn finish_launched(&mut self) {
        self.finish(None, None).await;
    }

    async fn finish(&mut self, failure: Option<String>, deadline: Option<Instant>) {
        let (all, finish) = (0..self.members.len(), FromRti::Finish(failure));
        self.end_spare_children();
        for id in all.clone() {
            if self.expected.contains(&id) {
                self.tell(id, "is too late to join, since the run is over");
            }
            if self.coordinator.presence(id) == Presence::Joining {
                self.connections.send(id, &FromRti::Order(Order::Refusal));
            }
            self.connections.send(id, &finish);
            self.connections.abort(Identity::Newcomer(id), TOO_LATE);
        }
        // One that has left may have ended where nobody could see it.
        let is_awaited = |session: &Self, id: MemberId| {
            let has_link = session.connections.address_of(Identity::Federate(id)).is_some();
            has_link && !session.members[id].is_released
        };
        while all.clone().any(|id| is_awaited(self, id)) {
            match self.connections.next_event(deadline).await {
                Some(Event::Closed(id, error @ Error::Silent)) if deadline.is_none() => {
                    self.lose_at_end(id, &error.to_string());
                }
                Some(Event::Ended(process, end)) => {
                    let has_ended = |&id: &MemberId| {
                        self.members[id].contact.is_some_and(|it| it.has_ended(&end))
                    };
                    let ended = members_of(self.plan, process).filter(has_ended);
                    ended.for_each(|id| self.connections.turn_away(id, TOO_LATE));
                }
                Some(Event::Newcomer(id, _)) => {
                    self.connections.abort(Identity::Newcomer(id), TOO_LATE)
                }
                // Federates that got the same signal may have stopped the run before it was handled here.
                Some(Event::Signal(signal)) => self.signal = Some(signal),
                Some(_) => {}
                None => break,
            }
        }
        self.connections.attend();
        self.error = self.collector.take().and_then(|collector| collector.finish().err());
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Frame(id, _) | Event::Part(id, ..) | Event::Closed(id, _)
                if self.members[id].is_released => {}
            Event::Frame(from, _) | Event::Part(from, ..) if !self.is_there(from) => {
                self.connections.turn_away(from, LOST_FOR_GOOD);
            }
            Event::Frame(from, frame) => self.handle_frame(from, frame),
            Event::Part(from, tag, part) => match &mut self.collector {
                Some(collector) => collector.add_part(from, tag, part),
                None => self.lose(from, "it spoke out of turn"),
            },
            Event::Newcomer(from, frame) => {
                self.newcomers.handle(self.connections, Identity::Newcomer(from), from, frame);
                self.check_admission();
            }
            Event::NewcomerGone(id) => {
                self.newcomers.forget(id);
                self.check_admission();
            }
            Event::Closed(id, error) => self.lose(id, &error.to_string()),
            Event::Ended(id, end) => self.note_end(id, end),
            Event::Signal(signal) => {
                say("note", "stopping; press Ctrl-C again to end at once");
                self.signal = Some(signal);
                self.coordinator.cut_short();
            }
        }
    }

    fn handle_frame(&mut self, from: MemberId, frame: ToRti) {
        match frame {
            ToRti::Notice(notice) => self.handle_notice(from, notice),
            ToRti::ClockProbe(probe) => self.connections.send(from, &clock_reply(probe)),
            ToRti::Completed(tag) => {
                self.members[from].completed = Some(tag);
                self.inquiry.note_progress(from);
                let times = self.members.iter().map(|it| it.completed.map_or(0, |tag| tag.time));
                self.progress.iter_mut().for_each(|line| line.update(|| times.clone().collect()));
            }
            ToRti::Stalled | ToRti::Behind
                if self.plan.options.settings.logging < LogLevel::Warn => {}
            ToRti::Stalled | ToRti::Behind => {
                let is_wanted = match frame {
                    ToRti::Stalled => self.inquiry.note_stall(from),
                    _ => !self.inquiry.lags.has_explained(from),
                };
                let present = (0..self.members.len())
                    .filter(|&id| !self.coordinator.is_lost(id) && !self.members[id].is_released);
                if is_wanted && self.inquiry.open(present.clone()) {
                    present.for_each(|to| self.connections.send(to, &FromRti::Explain));
                }
            }
            ToRti::Status(status) => self.inquiry.answer(from, status),
            ToRti::GiveUp(cause) => {
                self.give_up(self.process_of(from), &printable(&cause), Some(OnLoss::Stop))
            }
            ToRti::Met(secret) => self.note_meeting(from, secret),
            ToRti::Unreachable { peer, cause }
                if self.plan.lookahead.graph.peers(from).contains(&peer) =>
            {
                let name = &self.plan.program.partitions[from].name;
                let cause = format!("its link to `{name}` failed ({})", cause.escape_debug());
                self.note_failed_meeting(from, peer, &cause);
                self.lose(peer, &cause);
            }
            ToRti::Unreachable { .. }
            | ToRti::Join { .. }
            | ToRti::Ready
            | ToRti::Interface(_)
            | ToRti::Part(_) => {
                self.lose(from, "it spoke out of turn");
            }
        }
    }

    fn handle_notice(&mut self, from: MemberId, notice: Notice) {
        let takes_part = !self.coordinator.is_lost(from);
        let (has_left, is_done) =
            (matches!(notice, Notice::Left(_)), matches!(notice, Notice::Done(_)));
        let back_at = if let Notice::Back(tag) = notice { Some(tag) } else { None };
        if let Err(violation) = self.coordinator.handle(from, notice) {
            return self.lose(from, &violation.to_string());
        }
        self.collector.iter_mut().for_each(|it| it.note_notice(&mut self.coordinator));
        if !takes_part {
            return;
        }
        self.members[from].is_done |= is_done;
        // In a run that resumes, each comes back once without having been away.
        if let Some(tag) = back_at.filter(|_| self.has_been_restarted(from)) {
            self.note_entry(from, tag, "is back");
        }
        if has_left {
            self.tell(from, "has left");
            self.release(from);
        }
    }
}

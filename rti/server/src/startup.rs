//! The time before the start, as the RTI sees it: all join, meet their peers, and set their clocks.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

use lfc_program::{FederateId, Plan, ProcessId, Returns, short_list};
use lfc_protocol::{FromRti, MemberId, ToRti};
use lfc_records::checkpoint::Collector;
use lfc_transport::quic::Identity;

use crate::alerts::Alerts;
use crate::connections::{Connections, Event};
use crate::console::say;
use crate::failure::Failure;
use crate::newcomers::{Contact, Newcomers, members_of, new_secret};

/// Lets every federate hear of the start before it comes.
pub(crate) const START_DELAY: i64 = 20_000_000;
/// After this long the RTI says who it is waiting for.
const EXPLAIN_AFTER: Duration = Duration::from_secs(5);

/// How a run has started.
pub(crate) struct Started<'a> {
    /// The instant of the first tag.
    pub time: i64,
    /// For each member that takes part from that tag on.
    pub contacts: Vec<Option<Contact>>,
    /// Those that were too late for it.
    pub newcomers: Newcomers<'a>,
    /// The losses so far, all of federates that can come back.
    pub losses: Vec<Event>,
    pub collector: Option<Collector>,
}

struct Startup<'a, 'b> {
    plan: &'a Plan,
    connections: &'b mut Connections,
    newcomers: Newcomers<'a>,
    /// Filled when they are told of their peers.
    contacts: Vec<Option<Contact>>,
    has_introduced: bool,
    /// The processes that the start need not wait for.
    excused: BTreeSet<ProcessId>,
    losses: Vec<Event>,
}

/// Returns when every federate has been told the start time.
pub(crate) async fn gather<'a>(
    plan: &'a Plan,
    connections: &mut Connections,
    alerts: Alerts,
    has_launcher: bool,
    mut collector: Option<Collector>,
) -> Result<Started<'a>, Failure> {
    let (members, settings) = (plan.program.partitions.len(), &plan.options.settings);
    let processes = ProcessId::all(&plan.program.processes).map(|(id, _)| id);
    let mut all = Startup {
        plan,
        connections,
        newcomers: Newcomers::new(plan, alerts, has_launcher),
        contacts: vec![None; members],
        has_introduced: false,
        excused: processes
            .filter(|&id| !has_launcher && returns_of(plan, id).is_transient)
            .collect(),
        losses: vec![],
    };
    let mut explain_at = Some(Instant::now() + EXPLAIN_AFTER);
    let limit = settings.join_limit().map(|limit| Instant::now() + limit);
    while !all.has_introduced || all.contacts.iter().flatten().any(|it| !it.is_ready) {
        if explain_at.take_if(|time| *time <= Instant::now()).is_some() {
            say("note", format!("waiting for {} to join", list(plan, all.missing().into_iter())));
        }
        if limit.is_some_and(|time| time <= Instant::now()) {
            let (missing, limit) =
                (list(plan, all.missing().into_iter()), settings.join_limit().unwrap_or_default());
            return Err(format!("{missing} did not join within {limit:?} (`--join-limit`)").into());
        }
        let first = all.connections.next_event(explain_at.into_iter().chain(limit).min()).await;
        for event in first.into_iter().chain(all.connections.take_events()) {
            all.handle(event)?;
        }
        if !all.has_introduced && all.awaited().next().is_none() {
            all.introduce()?;
        }
    }
    let Startup { connections, newcomers, contacts, losses, .. } = all;
    let time = now() + if settings.fast { 0 } else { START_DELAY };
    collector.iter_mut().for_each(|collector| collector.start(time));
    for to in (0..members).filter(|&id| contacts[id].is_some()) {
        if let Some(part) = collector.as_ref().and_then(|it| it.resumed_part(to)) {
            connections.send_part(to, part);
        }
        connections.send(to, &FromRti::Start(time));
    }
    Ok(Started { time, contacts, newcomers, losses, collector })
}

impl Startup<'_, '_> {
    fn handle(&mut self, event: Event) -> Result<(), Failure> {
        let plan = self.plan;
        let process_of = |id| plan.program.processes_by_federate()[federate_of(plan, id).index()];
        let (process, federate, cause) = match event {
            Event::Signal(signal) => {
                return Err(Failure::of_signal(signal, "interrupted"));
            }
            Event::Frame(from, frame) => return Ok(self.handle_frame(from, frame)?),
            Event::Part(from, ..) => return Err(self.out_of_turn(from).into()),
            Event::Newcomer(from, frame) => {
                self.newcomers.handle(self.connections, Identity::Newcomer(from), from, frame);
                return Ok(());
            }
            Event::NewcomerGone(id) => {
                self.newcomers.forget(id);
                return Ok(());
            }
            // One that was turned away may come again, with the right flags.
            Event::Closed(id, _)
                if self.contacts[id].is_none() && !self.newcomers.waiting.contains_key(&id) =>
            {
                return Ok(());
            }
            Event::Closed(id, ref error) => {
                (process_of(id), federate_of(plan, id), error.to_string())
            }
            Event::Ended(process, ref end) => {
                self.newcomers.note_end(process, end);
                let mut lives = members_of(plan, process).filter_map(|id| self.contacts[id]);
                if !lives.next().map_or(
                    end.is_launched || returns_of(plan, process) == Returns::default(),
                    |it| it.has_ended(end),
                ) {
                    return Ok(());
                }
                (process, plan.program.processes[process].group.federates[0], end.how.clone())
            }
        };
        if returns_of(plan, process) == Returns::default()
            || matches!(&event, Event::Ended(_, end) if end.id.is_none())
        {
            return Err(lost_before_start(plan, federate, &cause));
        }
        self.excused.insert(process);
        self.losses.push(event);
        for member in members_of(plan, process) {
            if self.contacts[member].take().is_some() {
                self.connections
                    .turn_away(member, &format!("this federate is taken for lost: {cause}"));
                let peers = plan.lookahead.graph.peers(member).iter();
                peers.for_each(|&peer| self.connections.send(peer, &FromRti::Gone(member)));
            }
        }
        Ok(())
    }

    fn handle_frame(&mut self, from: MemberId, frame: ToRti) -> Result<(), String> {
        match (frame, &mut self.contacts[from]) {
            (ToRti::Ready, Some(contact)) => contact.is_ready = true,
            (ToRti::ClockProbe(probe), Some(_)) => self.connections.send(from, &clock_reply(probe)),
            (_, Some(_)) => return Err(self.out_of_turn(from)),
            // The last words of one that is lost.
            (_, None) if self.has_introduced => {}
            (_, None) if self.newcomers.waiting.contains_key(&from) => {
                return Err(self.out_of_turn(from));
            }
            (frame, None) => {
                self.newcomers.handle(self.connections, Identity::Federate(from), from, frame)
            }
        }
        Ok(())
    }

    fn out_of_turn(&self, member: MemberId) -> String {
        let name = &self.plan.program.federates[federate_of(self.plan, member)].name;
        format!("federate `{name}` spoke out of turn")
    }

    /// The members that must call before any is told of its peers.
    fn awaited(&self) -> impl Iterator<Item = MemberId> {
        let processes = ProcessId::all(&self.plan.program.processes).map(|(id, _)| id);
        processes.filter(|id| !self.excused.contains(id)).flat_map(move |process| {
            let has_called = move |id: &MemberId| self.newcomers.waiting.contains_key(id);
            // Some of those calls are from a life that has ended unseen.
            let is_mixed = returns_of(self.plan, process) != Returns::default()
                && members_of(self.plan, process).all(|id| has_called(&id))
                && !self.newcomers.has_all_of(process);
            members_of(self.plan, process).filter(move |id| is_mixed || !has_called(id))
        })
    }

    /// Tells each federate how to reach those of other processes that it shares a channel with.
    fn introduce(&mut self) -> Result<(), String> {
        self.has_introduced = true;
        let (plan, processes) = (self.plan, self.plan.program.processes_by_federate());
        let process = |id| processes[federate_of(plan, id).index()];
        let is_lost = |event: &Event, id| matches!(event, Event::Ended(lost, _) if *lost == id);
        for (id, _) in ProcessId::all(&plan.program.processes) {
            let can_return = returns_of(plan, id) != Returns::default();
            if can_return
                && (!self.newcomers.has_all_of(id) || self.losses.iter().any(|it| is_lost(it, id)))
            {
                continue;
            }
            for member in members_of(plan, id) {
                self.contacts[member] = self.newcomers.waiting.remove(&member);
                if can_return {
                    self.connections.promote(member);
                }
            }
        }
        let mut peers = vec![vec![]; self.contacts.len()];
        for one in 0..peers.len() {
            let peers_of_one = plan.lookahead.graph.peers(one);
            for &other in peers_of_one.range(one..).filter(|&&it| process(it) != process(one)) {
                if let Some((first, second)) = self.contacts[one].zip(self.contacts[other]) {
                    let secret = new_secret()?;
                    peers[one].push(second.as_peer(other, secret));
                    peers[other].push(first.as_peer(one, secret));
                }
            }
        }
        for (to, peers) in peers.into_iter().enumerate() {
            self.connections.send(to, &FromRti::Peers(peers));
        }
        Ok(())
    }

    /// Those that have not called or, if all have, those that have not met their peers.
    fn missing(&self) -> BTreeSet<FederateId> {
        let is_unready = |&id: &MemberId| self.contacts[id].is_some_and(|it| !it.is_ready);
        let awaited = self.awaited().filter(|_| !self.has_introduced);
        let missing = awaited.chain((0..self.contacts.len()).filter(is_unready));
        missing.map(|id| federate_of(self.plan, id)).collect()
    }
}

pub(crate) fn lost_before_start(plan: &Plan, federate: FederateId, cause: &str) -> Failure {
    let name = &plan.program.federates[federate].name;
    format!("federate `{name}` is lost before the start: {cause}").into()
}

/// The federates of a process are alike in this.
pub(crate) fn returns_of(plan: &Plan, process: ProcessId) -> Returns {
    plan.returns(plan.program.processes[process].group.federates[0])
}

/// The one that a member is, or is an enclave of.
pub(crate) fn federate_of(plan: &Plan, member: MemberId) -> FederateId {
    plan.program.partitions[member].federate
}

/// "federate `a`", or "federates `a`, `b`".
pub(crate) fn list(plan: &Plan, federates: impl Iterator<Item = FederateId>) -> String {
    let names: Vec<_> =
        federates.map(|id| format!("`{}`", plan.program.federates[id].name)).collect();
    let plural = if names.len() == 1 { "" } else { "s" };
    format!("federate{plural} {}", short_list(names.into_iter(), ", "))
}

pub(crate) fn clock_reply(probe: i64) -> FromRti {
    FromRti::ClockReply { probe, time: now() }
}

/// The calendar's time when it was first asked for, and steady from then on, so that setting the
/// calendar does not move the clocks that follow this one.
pub(crate) fn now() -> i64 {
    static ORIGIN: LazyLock<(Instant, Duration)> = LazyLock::new(|| {
        // Of a few readings, the one that was interrupted least.
        let readings = (0..3).map(|_| {
            let (origin, calendar) = (Instant::now(), SystemTime::UNIX_EPOCH.elapsed());
            (origin.elapsed(), (origin, calendar.unwrap_or_default()))
        });
        readings.min().expect("there are three").1
    });
    i64::try_from((ORIGIN.1 + ORIGIN.0.elapsed()).as_nanos()).unwrap_or(i64::MAX)
}

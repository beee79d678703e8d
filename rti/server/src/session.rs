//! One run of a federation from its start, as the RTI sees it, until each federate is done or lost.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use lfc_program::{FederateId, LogLevel, OnLoss, Plan};
use lfc_protocol::{Coordinator, FromRti, MemberId, Tag, ToRti};
use lfc_transport::quic::Error;

use crate::connections::{Connections, Event};
use crate::console::say;
use crate::explain::Inquiry;
use crate::failure::Failure;
use crate::startup::{START_DELAY, clock_reply, federate_of, list, now};

/// How long the RTI stays to see that its last frame has arrived.
const FAREWELL: Duration = Duration::from_secs(5);

pub(crate) struct Session<'a> {
    plan: &'a Plan,
    connections: &'a mut Connections,
    coordinator: Coordinator,
    /// For each member, the latest tag that it has said is over.
    completed: Vec<Option<Tag>>,
    inquiry: Inquiry,
    signal: Option<i32>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(plan: &'a Plan, connections: &'a mut Connections) -> Self {
        Self {
            plan,
            connections,
            coordinator: Coordinator::new(plan.lookahead.graph.clone(), plan.options.timeout()),
            completed: vec![None; plan.program.partitions.len()],
            inquiry: Inquiry::new(plan.program.partitions.len()),
            signal: None,
        }
    }

    /// Returns when no federate has work left.
    pub(crate) async fn run(&mut self) {
        while !self.coordinator.all_done() {
            let first = self.connections.next_event(self.inquiry.deadline()).await;
            first
                .into_iter()
                .chain(self.connections.take_events())
                .for_each(|event| self.handle(event));
            self.coordinator.begin_if_ready(|| now() + START_DELAY);
            while let Some((to, order)) = self.coordinator.poll_order() {
                self.connections.send(to, &FromRti::Order(order));
            }
            self.inquiry
                .conclude(self.plan)
                .iter()
                .for_each(|explanation| say("note", explanation));
        }
        if self.plan.options.settings.logging >= LogLevel::Warn {
            let undelivered = self.coordinator.take_undelivered().into_iter();
            let warnings = undelivered.filter_map(|it| self.plan.program.describe_undelivered(it));
            warnings.for_each(|warning| say("warning", warning));
        }
    }

    pub(crate) fn outcome(&self) -> Result<(), Failure> {
        match (self.lost().next(), self.signal) {
            (Some(_), _) => Err(format!("the run lost {}", list(self.plan, self.lost())).into()),
            (None, Some(signal)) => Err(Failure::of_signal(signal, "interrupted")),
            (None, None) => Ok(()),
        }
    }

    pub(crate) fn lost(&self) -> impl Iterator<Item = FederateId> {
        let lost = (0..self.completed.len()).filter(|&id| self.coordinator.is_lost(id));
        BTreeSet::from_iter(lost.map(|id| federate_of(self.plan, id))).into_iter()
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
        let (all, finish) = (0..self.completed.len(), FromRti::Finish(failure));
        all.clone().for_each(|to| self.connections.send(to, &finish));
        while all.clone().any(|id| self.connections.address_of(id).is_some()) {
            match self.connections.next_event(deadline).await {
                Some(Event::Closed(id, error @ Error::Silent)) if deadline.is_none() => {
                    self.lose(id, &error.to_string());
                }
                Some(Event::Ended(federate, _)) => {
                    let members = self.plan.program.partitions_of(federate);
                    members
                        .for_each(|id| self.connections.turn_away(id.index(), "the run is over"));
                }
                Some(_) => {}
                None => break,
            }
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Frame(from, _) if self.coordinator.is_lost(from) => {
                self.connections
                    .turn_away(from, "this federate has been lost, and cannot come back");
            }
            Event::Frame(from, frame) => self.handle_frame(from, frame),
            Event::Closed(id, error) => self.lose(id, &error.to_string()),
            Event::Ended(id, how) => self.lose_federate(id, &how),
            Event::Signal(signal) => {
                say("note", "stopping; press Ctrl-C again to end at once");
                self.signal = Some(signal);
                self.coordinator.cut_short();
            }
        }
    }

    fn handle_frame(&mut self, from: MemberId, frame: ToRti) {
        match frame {
            ToRti::Notice(notice) => {
                if let Err(violation) = self.coordinator.handle(from, notice) {
                    self.lose(from, &violation.to_string());
                }
            }
            ToRti::ClockProbe(probe) => self.connections.send(from, &clock_reply(probe)),
            ToRti::Completed(tag) => {
                self.completed[from] = Some(tag);
                self.inquiry.note_progress(from);
            }
            ToRti::Stalled | ToRti::Behind
                if self.plan.options.settings.logging < LogLevel::Warn => {}
            ToRti::Stalled | ToRti::Behind => {
                let is_wanted = match frame {
                    ToRti::Stalled => self.inquiry.note_stall(from),
                    _ => !self.inquiry.lags.has_explained(from),
                };
                let present = (0..self.completed.len()).filter(|&id| !self.coordinator.is_lost(id));
                if is_wanted && self.inquiry.open(present.clone()) {
                    present.for_each(|to| self.connections.send(to, &FromRti::Explain));
                }
            }
            ToRti::Status(status) => self.inquiry.answer(from, status),
            ToRti::Unreachable { peer, cause }
                if self.plan.lookahead.graph.peers(from).contains(&peer) =>
            {
                let name = &self.plan.program.partitions[from].name;
                self.lose(peer, &format!("its link to `{name}` failed ({})", cause.escape_debug()));
            }
            ToRti::Unreachable { .. } | ToRti::Join { .. } | ToRti::Ready => {
                self.lose(from, "it spoke out of turn");
            }
        }
    }

    /// A federate is lost with all its enclaves.
    fn lose(&mut self, member: MemberId, cause: &str) {
        self.lose_federate(federate_of(self.plan, member), cause);
    }

    fn lose_federate(&mut self, id: FederateId, cause: &str) {
        let members: Vec<_> = self.plan.program.partitions_of(id).map(|it| it.index()).collect();
        if self.coordinator.is_lost(members[0]) {
            return;
        }
        let progress = match members.iter().map(|&it| self.completed[it]).min().flatten() {
            Some(tag) => format!("its last tag known complete is {tag}"),
            None => "none of its tags is known complete".into(),
        };
        let on_loss = self.plan.on_loss(id);
        if on_loss == OnLoss::Stop {
            // First, so that no one runs ahead on the inputs that close.
            self.coordinator.cut_short();
        }
        let consequence = on_loss.consequence();
        let name = &self.plan.program.federates[id].name;
        say("error", format!("federate `{name}` is lost: {cause}\n  {progress}; {consequence}"));
        for member in members {
            self.coordinator.lose(member);
            self.connections
                .turn_away(member, &format!("this federate is taken for lost: {cause}"));
        }
    }
}

//! One federate of the world: its scheduler, what is on its way from or to it, and its moves.

use std::collections::VecDeque;

use lfc_program::{ActionId, Kind, OnLoss, ReactorId, SignalId, WatchdogId};
use lfc_protocol::{MemberId, Notice, Order, PeerFrame};
use lfc_scheduler::{Caller, Host, Job, PayloadOf, Progress};

use crate::generator::Scenario;
use crate::journal::Entry;
use crate::lives::Fate;
use crate::reactors::{self, Memory, Simulated};

pub(crate) struct Federate<'a> {
    pub scheduler: Simulated<'a>,
    /// As the last step left it, or `Again` if something has changed since.
    pub progress: Progress,
    pub jobs: Vec<Job>,
    /// The encoding or decoding that the last step has asked for.
    pub conversion: Option<Progress>,
    /// Whether it has waited, and not reported since.
    pub owes_report: bool,
    pub skew: i64,
    pub interrupts: Vec<(i64, Interrupt)>,
    watchdogs: Vec<(WatchdogId, ReactorId)>,
    /// What it has sent, to each federate of another process and to the RTI, and what the RTI has sent it.
    pub frames: Vec<VecDeque<PeerFrame<PayloadOf<Memory>>>>,
    pub notices: VecDeque<Notice>,
    /// `None` is the news that the RTI is lost.
    pub orders: VecDeque<Option<Order>>,
    /// What waits for it from its own process. It takes all of that at once.
    pub mailbox: Vec<Mail>,
    /// Set from its loss until the coordinator knows.
    pub unnoticed_loss: Option<OnLoss>,
    pub fate: Fate,
    /// Whether this is not its first life.
    pub is_back: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Interrupt {
    Schedule(SignalId),
    Set(ActionId),
}

#[derive(Debug)]
pub(crate) enum Mail {
    Frame(MemberId, PeerFrame<PayloadOf<Memory>>),
    Order(Order),
}

#[derive(Clone, Copy)]
pub(crate) enum Move {
    Step,
    Report,
    Flush,
    Interrupt,
    DeliverNotice,
    DeliverOrder,
    DeliverFrame(MemberId),
    TakeMail,
    BeMissed,
    Restart,
}

impl<'a> Federate<'a> {
    pub(crate) fn new(scenario: &'a Scenario, id: MemberId, skew: i64) -> Self {
        let program = &scenario.plan.program;
        let is_own = |reactor| program.partition_of(reactor).index() == id;
        let interrupts =
            scenario.interrupts.iter().filter(|it| is_own(program.actions[it.1].reactor));
        let interrupt = |time: i64, id: ActionId| match &program.actions[id] {
            it if it.input.is_some() || (it.is_tunable && time % 2 == 0) => Interrupt::Set(id),
            _ => Interrupt::Schedule(scenario.plan.wiring.signal(Kind::Action(id))),
        };
        let watchdogs = WatchdogId::all(&program.watchdogs).filter(|it| is_own(it.1.reactor));
        let mut federate = Self {
            scheduler: reactors::scheduler(scenario, &scenario.plan, id),
            progress: Progress::Again,
            jobs: vec![],
            conversion: None,
            owes_report: false,
            skew,
            interrupts: interrupts.map(|&(time, id)| (time, interrupt(time, id))).collect(),
            watchdogs: watchdogs.map(|(id, it)| (id, it.reactor)).collect(),
            frames: vec![VecDeque::new(); program.partitions.len()],
            notices: VecDeque::new(),
            orders: VecDeque::new(),
            mailbox: vec![],
            unnoticed_loss: None,
            fate: Fate::Alive,
            is_back: false,
        };
        federate.scheduler.host.is_kept_alive = !federate.interrupts.is_empty();
        federate
    }

    /// The time, by its process's clock, from which it can make each of the moves that wait for one.
    pub(crate) fn alarms(&self) -> [(Move, Option<i64>); 3] {
        let (step, report) = match self.progress {
            Progress::Run(_)
            | Progress::Encode(_)
            | Progress::Decode
            | Progress::Look
            | Progress::Again
            | Progress::Checkpoint
            | Progress::Restore => (Some(i64::MIN), None),
            Progress::Wait(until) if self.owes_report => (until, Some(i64::MIN)),
            Progress::Wait(until) => (until, self.scheduler.report_due()),
            Progress::Finished => (None, None),
        };
        let expiries =
            self.watchdogs.iter().filter_map(|&(id, _)| self.scheduler.watchdog_expiry(id));
        let interrupt = expiries.chain(self.interrupts.last().map(|it| it.0)).min();
        let by_clock = |time: Option<i64>| match (time?, self.scheduler.host.begin) {
            (time, None) => Some(time),
            (..=0, Some(_)) => Some(i64::MIN),
            (time, Some(begin)) => begin.checked_add(time),
        };
        let gpu = self.scheduler.host.wires.alarm.map(|time| time + self.skew);
        let interrupt = by_clock(interrupt).into_iter().chain(gpu).min();
        [
            (Move::Step, by_clock(step)),
            (Move::Report, by_clock(report)),
            (Move::Interrupt, interrupt),
        ]
    }

    pub(crate) fn wake(&mut self) {
        self.progress = Progress::Again;
    }

    pub(crate) fn interrupt(&mut self, value: u64) {
        let (clock, now) = (self.scheduler.host.now, self.scheduler.host.now());
        if let Some((_, interrupt)) = self.interrupts.pop_if(|&mut (time, _)| time <= now) {
            match interrupt {
                Interrupt::Schedule(action) => {
                    self.scheduler.schedule(action, 0, Some(value), Caller::Other);
                }
                // The user is told of a refusal, and the run owes nothing for it.
                Interrupt::Set(id) => {
                    _ = self.scheduler.tune(id, Some(u128::from(value).to_le_bytes()))
                }
            }
            self.scheduler.host.is_kept_alive = !self.interrupts.is_empty();
        }
        self.scheduler.host.wires.alarm.take_if(|time| *time + self.skew <= clock);
        for &(id, reactor) in &self.watchdogs {
            if self.scheduler.begin_expiry(id) {
                let runs = self
                    .scheduler
                    .host
                    .record
                    .runs
                    .iter()
                    .filter(|run| run.reactor == reactor)
                    .count();
                self.scheduler.host.log(Entry::Expiry { id, reactor, runs });
                self.scheduler.end_expiry(id);
            }
        }
        self.wake();
    }
}

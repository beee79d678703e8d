//! A federation in which a seed decides what happens next: who runs, which frame arrives, how far
//! the clock moves, and who is stalled meanwhile.

use std::collections::BTreeMap;

use fastrand::Rng;
use lfc_program::{OnLoss, Plan};
use lfc_protocol::{ChannelId, Coordinator, MemberId, Notice, Order, PeerFrame, Tag};
use lfc_scheduler::{Fault, Host, Payload, Progress};

use crate::federate::{Federate, Mail, Move};
use crate::generator::Scenario;
use crate::lives::{Checkpoint, Disturbance, Fate, Life, Part};
use crate::loss::{Loss, Victim};
use crate::placement::Placement;
use crate::reactors::{self, Record};
use crate::wires::{self, Death};
use crate::{Sabotage, Summary, journal, replay, timeliness};

/// Far more than any correct run takes.
const MOST_MOVES: usize = 300_000;

#[derive(Default)]
pub(crate) struct Outcome {
    /// For each federate, with its last tag.
    pub records: Vec<(Record, Tag)>,
    pub messages: Vec<(ChannelId, Tag, u64)>,
    pub grants: usize,
    /// What the coordinator has counted of physical connections.
    pub undelivered: Vec<(u32, i64)>,
    pub moves: usize,
    /// Each move in which a federate sent a buffer that was still to be filled.
    pub unfilled_sends: Vec<(usize, MemberId)>,
    pub lost: Vec<MemberId>,
    pub has_lost_rti: bool,
    /// Whether messages may have been sent twice, or have been lost with no count.
    pub is_disturbed: bool,
    /// Each federate's, in order. One that restarts exactly has only one.
    pub lives: Vec<Life>,
    pub checkpoints: Vec<Checkpoint>,
    /// How often each kind of return has happened.
    pub returns: Summary,
}

/// How a scenario is run.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub placement: &'a Placement,
    /// Or replayed. No value is shared then.
    pub is_recorded: bool,
    pub sabotage: Option<Sabotage>,
    pub verbose: bool,
}

/// How a run differs from the scenario's first.
#[derive(Clone, Copy)]
pub(crate) enum Variation<'a> {
    None,
    Loss(Loss),
    Replay(&'a Outcome),
    /// Each disturbance comes after so many moves.
    Returns(&'a [(usize, Disturbance)], Option<&'a Checkpoint>),
}

pub(crate) struct World<'a> {
    pub scenario: &'a Scenario,
    pub plan: &'a Plan,
    pub placement: &'a Placement,
    pub rng: Rng,
    pub sabotage: Option<Sabotage>,
    verbose: bool,
    pub now: i64,
    pub federates: Vec<Federate<'a>>,
    pub coordinator: Coordinator,
    /// Those of checkpoints that are not complete.
    pub parts: BTreeMap<(Tag, MemberId), Part>,
    /// For each federate, what it restores if its journal has nothing later.
    pub resumed: Checkpoint,
    /// How likely each federate's each move is, for the time being.
    weights: Vec<u32>,
    pub outcome: Outcome,
}

pub(crate) fn run(
    scenario: &Scenario,
    setting: Setting,
    mut rng: Rng,
    variation: Variation,
) -> Result<Outcome, String> {
    let (plan, Setting { placement, sabotage, verbose, .. }) = (&scenario.plan, setting);
    if verbose {
        println!("{placement:?}");
    }
    let count = plan.program.partitions.len();
    let skews: Vec<_> = (0..count).map(|_| rng.i64(-2..=2)).collect();
    let federates = (0..count).map(|id| {
        let mut federate = Federate::new(scenario, id, skews[placement.process(id)]);
        federate.scheduler.host.wires.place(plan, setting, rng.fork());
        Sabotage::prepare(sabotage, &mut federate.scheduler);
        if let Variation::Replay(original) = variation {
            let is_live = |connection| replay::is_live(plan, original, sabotage, connection);
            replay::prepare(&mut federate.scheduler, plan, original, id, is_live);
        }
        federate
    });
    let federates = federates.collect();
    let mut world = World {
        scenario,
        plan,
        placement,
        rng,
        sabotage,
        verbose,
        now: 0,
        federates,
        coordinator: Coordinator::new(plan.lookahead.graph.clone(), plan.options.timeout()),
        weights: vec![1; count * (count + 9)],
        parts: BTreeMap::new(),
        resumed: vec![],
        outcome: Outcome::default(),
    };
    let (mut moves, mut disturbances) = (vec![], [].iter().peekable());
    if let Variation::Returns(all, checkpoint) = variation {
        world.prepare_returns(checkpoint);
        disturbances = all.iter().peekable();
    }
    for count in 0..MOST_MOVES {
        world.outcome.moves = count;
        if world.has_ended() {
            if world.outcome.is_disturbed {
                (0..world.federates.len()).try_for_each(|id| world.end_life(id))?;
            }
            let records = world.federates.iter_mut().map(|federate| {
                (std::mem::take(&mut federate.scheduler.host.record), federate.scheduler.tag())
            });
            let (records, undelivered) = (records.collect(), world.coordinator.take_undelivered());
            return Ok(Outcome { records, undelivered, ..world.outcome });
        }
        if let Variation::Loss(loss) = variation
            && loss.after_moves == count
        {
            world.suffer(loss);
            continue;
        }
        while let Some(&(_, disturbance)) = disturbances.next_if(|it| it.0 <= count) {
            if verbose {
                println!("{} ns: {disturbance:?}", world.now);
            }
            world.disturb(disturbance)?;
        }
        world.advance(&mut moves).map_err(|Fault(fault)| fault)?;
    }
    Err(format!("the run does not end: {}", world.describe()))
}

impl World<'_> {
    fn has_ended(&self) -> bool {
        match self.outcome.has_lost_rti {
            true => self.federates.iter().all(|it| it.progress == Progress::Finished),
            false => self.coordinator.all_done(),
        }
    }

    fn is_alive(&self, id: MemberId) -> bool {
        !self.outcome.lost.contains(&id) && self.federates[id].fate == Fate::Alive
    }

    /// Of the victim's frames on links, only some will arrive. What it has put in a mailbox stays.
    fn suffer(&mut self, Loss { victim, on_loss, is_frozen, .. }: Loss) {
        self.outcome.lost = match victim {
            Victim::Federate(id) => vec![id],
            Victim::Process(id) => self.placement.group(id),
            Victim::Rti => {
                self.outcome.has_lost_rti = true;
                return self.federates.iter_mut().for_each(|federate| {
                    federate.orders.truncate(self.rng.usize(..=federate.orders.len()));
                    federate.orders.push_back(None);
                });
            }
        };
        for (index, &id) in self.outcome.lost.iter().enumerate() {
            for frames in &mut self.federates[id].frames {
                frames.truncate(self.rng.usize(..=2 * frames.len()));
            }
            let is_overlooked = match self.sabotage {
                Some(Sabotage::LoseOneOfProcess) => index > 0,
                Some(Sabotage::HideFailure) => !self.placement.has_rti,
                _ => false,
            };
            self.federates[id].unnoticed_loss = (!is_overlooked).then_some(on_loss);
            let noticed = (!is_frozen).then(|| self.now + self.rng.i64(0..3));
            for federate in &mut self.federates {
                federate.scheduler.host.wires.lose(id, Death { time: self.now, noticed });
            }
        }
    }

    fn advance(&mut self, moves: &mut Vec<(u32, MemberId, Move)>) -> Result<(), Fault> {
        if self.rng.u32(..60) == 0 {
            let weight = || [1, 300, 3000, 3000, 30_000][self.rng.usize(..5)];
            self.weights.fill_with(weight);
        }
        if self.rng.u32(..30) == 0 {
            self.now += 1;
        }
        let next_alarm = self.list_moves(moves);
        let Some(&(total, ..)) = moves.last() else {
            // The RTI draws its conclusions at the latest when nothing else can happen.
            if !self.poll_coordinator() {
                let hang = || Fault(format!("the run hangs: {}", self.describe()));
                self.now = next_alarm.ok_or_else(hang)?;
            }
            return Ok(());
        };
        let roll = self.rng.u32(..total);
        let (_, id, chosen) = moves[moves.partition_point(|&(sum, ..)| sum <= roll)];
        self.make(id, chosen)
    }

    /// Lists each possible move after the sum of the weights so far. Returns when time adds another.
    fn list_moves(&self, moves: &mut Vec<(u32, MemberId, Move)>) -> Option<i64> {
        moves.clear();
        let (mut weights, mut sum, mut next_alarm) = (self.weights.iter(), 0, None);
        for (id, federate) in self.federates.iter().enumerate() {
            let is_alive = self.is_alive(id);
            let mut offer = |possible: bool, candidate| {
                let weight = weights.next().expect("there is one for each move");
                if possible
                    && (is_alive
                        || matches!(
                            candidate,
                            Move::DeliverFrame(_) | Move::BeMissed | Move::Restart
                        ))
                {
                    sum += weight;
                    moves.push((sum, id, candidate));
                }
            };
            for (candidate, time) in federate.alarms() {
                let time = time.map(|time| time.saturating_sub(federate.skew));
                offer(time.is_some_and(|time| time <= self.now), candidate);
                next_alarm = next_alarm.into_iter().chain(time.filter(|_| is_alive)).min();
            }
            let scheduler = &federate.scheduler;
            let has_promises = self.scenario.promises && scheduler.has_news();
            offer(has_promises || scheduler.has_output(), Move::Flush);
            offer(!federate.notices.is_empty(), Move::DeliverNotice);
            offer(!federate.orders.is_empty(), Move::DeliverOrder);
            offer(!federate.mailbox.is_empty(), Move::TakeMail);
            offer(
                federate.unnoticed_loss.is_some() || federate.fate == Fate::Killed,
                Move::BeMissed,
            );
            offer(self.can_restart(id), Move::Restart);
            for (to, frames) in federate.frames.iter().enumerate() {
                offer(!frames.is_empty(), Move::DeliverFrame(to));
            }
        }
        next_alarm
    }

    fn make(&mut self, id: MemberId, chosen: Move) -> Result<(), Fault> {
        for federate in &mut self.federates {
            federate.scheduler.host.now = self.now + federate.skew;
            federate.scheduler.host.wires.now = self.now;
        }
        if self.verbose {
            self.narrate(id, chosen);
        }
        let federate = &mut self.federates[id];
        match chosen {
            Move::Step => self.step(id)?,
            Move::Report => {
                federate.owes_report = false;
                // With no promises, grants must do all the work.
                if federate.scheduler.owes_reports() || !self.scenario.promises {
                    federate.scheduler.report();
                }
                self.flush(id)?;
            }
            Move::Flush => self.flush(id)?,
            Move::Interrupt => federate.interrupt(self.rng.u64(..)),
            Move::DeliverNotice => {
                let notice = federate.notices.pop_front().expect("the move was possible");
                self.notify(id, notice)?;
            }
            Move::DeliverOrder => {
                let order = federate.orders.pop_front().expect("the move was possible");
                let Some(order) = order else {
                    federate.scheduler.lose_coordinator();
                    federate.wake();
                    return Ok(());
                };
                self.receive(id, Mail::Order(order))?;
            }
            Move::DeliverFrame(to) => {
                let frame = federate.frames[to].pop_front().expect("the move was possible");
                self.receive(to, Mail::Frame(id, frame))?;
            }
            Move::TakeMail => {
                let mut mailbox = std::mem::take(&mut federate.mailbox);
                if self.sabotage == Some(Sabotage::ReverseMail) {
                    mailbox.reverse();
                }
                mailbox.into_iter().try_for_each(|mail| self.receive(id, mail))?;
            }
            Move::Restart => self.restart(id),
            Move::BeMissed if federate.fate == Fate::Killed => self.miss(id),
            Move::BeMissed => {
                if federate.unnoticed_loss.take() == Some(OnLoss::Stop) {
                    self.coordinator.cut_short();
                }
                self.coordinator.lose(id);
                self.let_coordinator_speak();
            }
        }
        Ok(())
    }

    fn receive(&mut self, id: MemberId, mail: Mail) -> Result<(), Fault> {
        let is_starting = |(id, it): (_, &Federate)| {
            it.scheduler.completed().is_none() && self.is_alive(id) && !it.is_back
        };
        if matches!(mail, Mail::Order(Order::Begin(_)))
            && self.federates.iter().enumerate().any(is_starting)
        {
            return Err(Fault("time begins before every first tag is over".into()));
        }
        if let Mail::Order(Order::Away(peer) | Order::Lost(peer)) = mail
            && self.outcome.is_disturbed
        {
            self.federates[peer].frames[id].clear();
            if self.placement.has_rti {
                self.make(id, Move::TakeMail)?;
            }
        }
        let (is_alive, federate) = (self.is_alive(id), &mut self.federates[id]);
        match mail {
            _ if !is_alive => {}
            Mail::Order(order) => {
                for order in Sabotage::orders(self.sabotage, order) {
                    federate.scheduler.handle_order(order)?;
                    federate.wake();
                }
            }
            Mail::Frame(from, frame) => {
                for frame in Sabotage::frames(self.sabotage, &self.plan.lookahead.graph, frame) {
                    let host = &mut federate.scheduler.host;
                    let now = host.now();
                    if let PeerFrame::Data { channel, .. } = frame
                        && !self.outcome.is_disturbed
                        && !self.outcome.lost.contains(&from)
                    {
                        let (_, signal) = host.wires.ends(self.plan.wiring.channels[channel]);
                        host.record.arrivals.push((signal, now));
                    }
                    federate.scheduler.handle_frame(from, frame, now)?;
                    federate.wake();
                }
            }
        }
        Ok(())
    }

    /// Runs one of the jobs that are out, so that anything can happen between two; or steps.
    fn step(&mut self, id: MemberId) -> Result<(), Fault> {
        let Federate { scheduler, jobs, conversion, progress, owes_report, is_back, .. } =
            &mut self.federates[id];
        if let Some(conversion) = conversion.take() {
            return reactors::convert(scheduler, conversion);
        }
        if !jobs.is_empty() {
            let job = jobs.swap_remove(self.rng.usize(..jobs.len()));
            journal::repeat_expiries(
                scheduler,
                Some(self.plan.program.reactions[job.reaction].reactor),
            );
            reactors::run(scheduler, self.plan, self.scenario.stop_odds, job);
            return Ok(());
        }
        *progress = scheduler.step()?;
        match *progress {
            Progress::Checkpoint => return self.save(id),
            Progress::Restore => return self.restore(id),
            Progress::Again | Progress::Finished => journal::repeat_expiries(scheduler, None),
            _ => {}
        }
        if let Progress::Wait(until) = *progress
            && !*is_back
        {
            timeliness::check_wait(self.plan, id, scheduler, until).map_err(Fault)?;
        }
        if let Progress::Run(job) = *progress {
            jobs.push(job);
            for _ in 0..self.rng.usize(..3) {
                jobs.extend(scheduler.parallel_job(jobs));
            }
            scheduler.note_horizon();
        }
        *conversion =
            matches!(progress, Progress::Encode(_) | Progress::Decode).then_some(*progress);
        *owes_report = matches!(progress, Progress::Wait(_) | Progress::Finished);
        if *owes_report && self.scenario.promises {
            scheduler.promise();
        }
        Ok(())
    }

    /// Takes what a federate has to say to a mailbox in its process, or to a link.
    fn flush(&mut self, id: MemberId) -> Result<(), Fault> {
        if self.scenario.promises {
            self.federates[id].scheduler.promise();
        }
        while let Some((to, frame)) = self.federates[id].scheduler.poll_frame() {
            let is_here = self.placement.are_together(id, to);
            if let PeerFrame::Data { channel, tag, ref payload } = frame {
                let value = match payload {
                    Payload::Bytes(message) => wires::value_of(message),
                    Payload::Value(value) if is_here => *value,
                    _ => return Err(Fault(format!("f{id} sends {payload:?} to another process"))),
                };
                if matches!(payload, Payload::Bytes(it) if wires::fill_time(it) > self.now) {
                    self.outcome.unfilled_sends.push((self.outcome.moves, id));
                }
                self.outcome.messages.push((channel, tag, value));
            }
            match is_here {
                true => self.federates[to].mailbox.push(Mail::Frame(id, frame)),
                false => self.federates[id].frames[to].push_back(frame),
            }
        }
        while let Some(notice) = self.federates[id].scheduler.poll_notice() {
            match self.placement.has_rti {
                true => self.federates[id].notices.push_back(notice),
                false => self.notify(id, notice)?,
            }
        }
        Ok(())
    }

    fn notify(&mut self, from: MemberId, notice: Notice) -> Result<(), Fault> {
        self.coordinator.handle(from, Sabotage::notice(self.sabotage, notice))?;
        self.collect_checkpoint();
        self.let_coordinator_speak();
        Ok(())
    }

    /// An RTI may handle a batch first. The coordinator of one process answers at once.
    fn let_coordinator_speak(&mut self) {
        if !self.placement.has_rti || self.rng.bool() {
            self.poll_coordinator();
        }
    }

    /// Returns whether it had anything to say.
    pub(crate) fn poll_coordinator(&mut self) -> bool {
        let mut has_spoken = false;
        self.coordinator.begin_if_ready(|| self.now);
        while !self.outcome.has_lost_rti
            && let Some((to, order)) = self.coordinator.poll_order()
        {
            self.outcome.grants += usize::from(matches!(order, Order::Grant { .. }));
            match self.placement.has_rti {
                true => self.federates[to].orders.push_back(Some(order)),
                false => self.federates[to].mailbox.push(Mail::Order(order)),
            }
            has_spoken = true;
        }
        has_spoken
    }

    fn narrate(&self, id: MemberId, chosen: Move) {
        let federate = &self.federates[id];
        let event = match chosen {
            Move::DeliverNotice => format!("-> RTI: {:?}", federate.notices[0]),
            Move::DeliverOrder => format!("<- RTI: {:?}", federate.orders[0]),
            Move::DeliverFrame(to) => format!("-> f{to}: {:?}", federate.frames[to][0]),
            Move::TakeMail => format!("takes {:?}", federate.mailbox),
            Move::BeMissed => "is taken for lost".into(),
            Move::Restart => "is started again".into(),
            Move::Interrupt => "is interrupted".into(),
            Move::Step if federate.jobs.is_empty() => {
                format!("steps after {:?}", federate.progress)
            }
            Move::Step | Move::Report | Move::Flush => return,
        };
        println!("{} ns: f{id} at {} {event}", self.now, federate.scheduler.tag());
    }

    fn describe(&self) -> String {
        let states = self.federates.iter().enumerate().map(|(id, federate)| {
            format!(
                "f{id} is at {} with {:?}",
                federate.scheduler.tag(),
                federate.scheduler.activity()
            )
        });
        states.collect::<Vec<_>>().join(", ")
    }
}

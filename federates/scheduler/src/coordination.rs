//! What a partition waits for from the others, and what it can tell them of its own future.

use lfc_program::{Kind, Route, SignalId, SourceId, units};
use lfc_protocol::{
    ChannelId, ChannelKind, Delay, MemberId, Notice, Order, Outlook, PeerFrame, Tag,
};

use crate::scheduler::Phase;
use crate::watchdogs::Watch;
use crate::{Fault, Host, PayloadOf, Progress, Scheduler};

/// The partition's ends of its channels, in the order that its member keeps them.
#[derive(Default)]
pub(crate) struct Ends {
    /// Those for stops come last there, and are left out here.
    inputs: Vec<Input>,
    pub physical_inputs: Vec<ChannelId>,
    /// For each member, whether it can hold this one up. Empty if there is no physical input.
    pub can_hold_up: Vec<bool>,
    /// The first stage that reads one, or a number beyond every stage if there is no input.
    pub first_reader: u64,
    /// Room for an [`Outlook`].
    bounds: Vec<Tag>,
    /// For each output and junction, the least time from a physical event to a message.
    physical_leads: Vec<Option<i64>>,
    /// The sources and the shutdown signals that can lead to a message.
    sending_sources: Vec<SourceId>,
    sending_shutdowns: Vec<SignalId>,
}

struct Input {
    source: SourceId,
    first_reader: u32,
    absent_after: i64,
}

impl Ends {
    /// The first stage that reads the input at this position.
    pub(crate) fn reader(&self, input: usize) -> u32 {
        self.inputs.get(input).map_or(u32::MAX, |input| input.first_reader)
    }
}

impl<H: Host> Scheduler<'_, H> {
    pub(crate) fn find_ends(&self) -> Ends {
        let (wiring, lookahead) = (&self.plan.wiring, &self.plan.lookahead);
        let (graph, member) = (&lookahead.graph, self.partition.index());
        let channels = graph.inputs[member].iter().copied();
        let physical =
            channels.clone().filter(|&id| graph.channels[id].kind == ChannelKind::Physical);
        let physical_inputs: Vec<_> = physical.collect();
        let inputs = channels.map_while(|channel| wiring.channels.get(channel)).map(|&id| {
            let Route::Sent(_, source) = wiring.route(id) else {
                unreachable!("a channel is a connection that sends")
            };
            Input {
                source,
                first_reader: wiring.signals[wiring.sources[source].signal].first_reader,
                absent_after: self.time(self.plan.program.connections[id].absent_after).max(0),
            }
        });
        let sends = |&signal: &SignalId| {
            wiring.signals[signal].partition == self.partition
                && !lookahead.of_signal(signal).is_empty()
        };
        let sources = SourceId::all(&wiring.sources).filter(|(_, source)| sends(&source.signal));
        let leads = graph.outlets(member).map(|id| graph.channels[id].physical_lead);
        let inputs: Vec<_> = inputs.collect();
        Ends {
            first_reader: inputs.iter().map(|it| it.first_reader.into()).min().unwrap_or(u64::MAX),
            inputs,
            can_hold_up: if physical_inputs.is_empty() {
                vec![]
            } else {
                graph.can_hold_up(member)
            },
            physical_inputs,
            bounds: vec![],
            physical_leads: leads.collect(),
            sending_sources: sources.map(|(id, _)| id).collect(),
            sending_shutdowns: self.shutdowns.iter().copied().filter(sends).collect(),
        }
    }

    /// Under decentralized coordination, the time from which an input that is still unknown at
    /// `tag` counts as absent.
    fn patience(&self, tag: Tag, absent_after: i64) -> Option<i64> {
        let settings = &self.plan.options.settings;
        let limit = tag.time.saturating_add(self.maxwait).saturating_add(absent_after);
        (settings.decentralized && !settings.fast && limit < units::FOREVER).then_some(limit)
    }

    /// `None` if the partition may start this tag.
    #[inline(always)]
    pub(crate) fn wait_to_start(&mut self, tag: Tag) -> Option<Progress> {
        if tag == Tag::FOREVER {
            return Some(Progress::Wait(None));
        }
        if self.member.is_held_before(tag) {
            self.report_full_output(tag);
            return Some(Progress::Wait(None));
        }
        let due = match self.member.least_frontier() >= tag {
            true if self.is_fast => return None,
            true => Some(tag.time),
            false => self.patience(tag, 0),
        };
        (!due.is_some_and(|time| self.has_passed(time))).then_some(Progress::Wait(due))
    }

    /// `None` if every input that this stage or an earlier one reads is known at the current tag.
    #[inline(always)]
    pub(crate) fn wait_for_inputs(&mut self, stage: u64) -> Option<Progress> {
        if stage < self.first_unknown_stage {
            None
        } else {
            self.look_at_inputs(stage).map(Progress::Wait)
        }
    }

    #[inline(never)]
    fn look_at_inputs(&mut self, stage: u64) -> Option<Option<i64>> {
        self.first_unknown_stage = u64::MAX;
        let mut until = Some(i64::MIN);
        for index in 0..self.ends.inputs.len() {
            if self.member.frontier(index) > self.tag {
                continue;
            }
            let Input { first_reader, absent_after, .. } = self.ends.inputs[index];
            let patience = self.patience(self.tag, absent_after);
            if !patience.is_some_and(|time| self.has_passed(time)) {
                self.first_unknown_stage = self.first_unknown_stage.min(first_reader.into());
                if u64::from(first_reader) <= stage {
                    // The last to be given up on, unless a frame comes first.
                    until = until.zip(patience).map(|(a, b)| a.max(b));
                }
            }
        }
        (stage >= self.first_unknown_stage).then_some(until)
    }

    /// After the last tag. Waiting for the inputs to close means that no tardy message goes unseen.
    pub(crate) fn wait_to_finish(&mut self) -> Option<Progress> {
        if self.member.least_frontier() <= self.tag {
            return Some(Progress::Wait(None));
        }
        for index in 0..self.ends.inputs.len() {
            let source = self.ends.inputs[index].source;
            let connection = self.plan.wiring.sources[source].connection;
            // Tardy messages that were put beyond a stop tag which was not yet known.
            for intended in self.events.intended_tags(source) {
                self.report_loss(connection.expect("an input has a connection"), intended);
            }
        }
        None
    }

    #[inline(always)]
    pub(crate) fn has_passed(&mut self, time: i64) -> bool {
        self.seen_time >= time || self.read_clock() >= time
    }

    #[inline(never)]
    fn read_clock(&mut self) -> i64 {
        self.seen_time = self.host.now();
        self.seen_time
    }

    /// The time at which the coordinator's question can be answered, by a report.
    pub fn report_due(&self) -> Option<i64> {
        let time = self.member.asked_for().filter(|_| !self.has_ended())?;
        Some(if self.is_fast { i64::MIN } else { time.saturating_add(1) })
    }

    /// Tells the receivers how long nothing will come. Reactions may be running.
    pub fn promise(&mut self) {
        if !self.ends.physical_leads.is_empty() && !self.has_ended() {
            let current = self.find_bounds();
            let worked = std::mem::take(&mut self.has_worked);
            self.member.promise(&mut self.ends.bounds, current, worked);
        }
    }

    /// Tells the coordinator what is pending here, if that has changed.
    pub fn report(&mut self) {
        if !self.has_ended() {
            self.find_bounds();
            let next = match self.phase {
                Phase::Unstarted | Phase::InTag => self.tag,
                _ => self.awaited_tag(),
            };
            let waits = next < Tag::FOREVER && self.member.least_frontier() <= next;
            let (waits_for, idle) = (waits.then_some(next.time), self.is_idle());
            let bounds = &mut self.ends.bounds;
            self.member.report(Outlook { bounds, clock: self.floor, waits_for, idle });
        }
    }

    /// Between tags, how far the frontiers must rise for anything to happen here.
    pub(crate) fn awaited_tag(&self) -> Tag {
        let stop = self.tag_before_stop().filter(|_| self.plan.lookahead.has_exact_stops);
        stop.unwrap_or(Tag::FOREVER).min(self.next_tag())
    }

    /// Gives up the right to physical events before now. Activity so only after work, or when asked,
    /// keeps an idle partition silent.
    fn raise_floor(&mut self) {
        if self.ends.physical_leads.iter().all(Option::is_none) {
            return;
        }
        let now = self.host.now();
        if self.report_due().is_some_and(|due| due <= now) {
            let asked = self.member.asked_for().unwrap_or(0);
            // A stop's delay has been taken off what is asked, and each question takes long.
            let stop_delay = self.plan.options.settings.stop_delay;
            let ahead = if self.plan.lookahead.has_exact_stops { stop_delay } else { 0 };
            self.floor = self.floor.max(now).max(asked.saturating_add(ahead.max(1)));
        } else if self.has_worked {
            self.floor = self.floor.max(now);
        }
    }

    /// Sets the bounds of an [`Outlook`]. Returns the first tag at which anything can still run,
    /// even for a tardy message.
    fn find_bounds(&mut self) -> Tag {
        self.raise_floor();
        let (wiring, lookahead) = (&self.plan.wiring, &self.plan.lookahead);
        let physical = |lead: i64| Tag::at(self.floor.saturating_add(lead)).max(self.tag.next());
        let leads = self.ends.physical_leads.iter();
        let mut bounds = std::mem::take(&mut self.ends.bounds);
        bounds.clear();
        // What is left of a recording may lead anywhere.
        let recorded = self.events.head(self.recording_source());
        bounds.extend(leads.map(|lead| lead.map_or(Tag::FOREVER, physical).min(recorded)));
        let mut add = |tag: Tag, reach: &[(ChannelId, Delay)]| {
            for &(channel, delay) in reach {
                let bound = &mut bounds[self.member.output_index(channel)];
                *bound = tag.after(delay).min(*bound);
            }
        };
        for node in self.pending_nodes() {
            add(self.tag, lookahead.of_node(node));
        }
        for &reactor in self.modes.pending.keys() {
            add(self.tag, lookahead.of_signal(wiring.signal(Kind::Transition(reactor))));
        }
        for &source in &self.ends.sending_sources {
            add(self.events.head(source), lookahead.of_signal(wiring.sources[source].signal));
        }
        if !(self.phase == Phase::InTag && self.tag == self.member.last_tag()) {
            for &signal in &self.ends.sending_shutdowns {
                add(self.member.last_tag(), lookahead.of_signal(signal));
            }
        }
        if let Some(tag) = self.tag_before_stop() {
            add(tag, lookahead.of_stop(self.partition));
        }
        self.ends.bounds = bounds;
        match self.phase {
            Phase::Unstarted | Phase::InTag => self.tag,
            _ => self.tag.next(),
        }
    }

    /// Whether only a message can give the partition more to do.
    fn is_idle(&self) -> bool {
        let (program, settings) = (&self.plan.program, &self.plan.options.settings);
        let lasts = settings.runs_to_timeout || program.federated || program.partitions.len() > 1;
        self.phase == Phase::BetweenTags
            && self.events.next_tag() == Tag::FOREVER
            && (self.planned_stop == Tag::FOREVER || self.member.has_agreed_stop())
            && !(settings.keepalive || self.host.is_kept_alive())
            && !(lasts && settings.timeout.is_some())
            && self.watches.iter().all(|&watch| watch == Watch::Off)
    }

    /// Call it with each of the coordinator's orders, in their order.
    pub fn handle_order(&mut self, order: Order) -> Result<(), Fault> {
        Ok(self.member.handle_order(order, self.tag)?)
    }

    /// No order will come any more, so the partition must end without one.
    pub fn lose_coordinator(&mut self) {
        self.member.lose_coordinator(self.tag);
    }

    /// Whether either poll would return something.
    #[inline]
    pub fn has_output(&self) -> bool {
        self.member.has_output()
    }

    /// How many [`Self::poll_frame`] would return.
    #[inline]
    pub fn frames_waiting(&self) -> usize {
        self.member.frames_waiting()
    }

    /// Whether a poll might return something after a call of [`Self::promise`].
    #[inline]
    pub fn has_news(&self) -> bool {
        self.has_output() || self.has_work_to_announce()
    }

    #[inline]
    fn has_work_to_announce(&self) -> bool {
        self.has_worked && !self.ends.physical_leads.is_empty() && !self.has_ended()
    }

    /// The next frame to send, and to whom. Those for one member must arrive in order.
    #[inline]
    pub fn poll_frame(&mut self) -> Option<(MemberId, PeerFrame<PayloadOf<H>>)> {
        self.member.poll_frame()
    }

    /// The next notice to send to the coordinator.
    #[inline]
    pub fn poll_notice(&mut self) -> Option<Notice> {
        self.member.poll_notice()
    }

    /// In nanoseconds, how long past a tag's time it waits for its inputs.
    pub fn maxwait(&self) -> i64 {
        self.maxwait
    }

    /// A negative time counts as 0.
    pub fn set_maxwait(&mut self, maxwait: i64) {
        self.maxwait = maxwait.max(0);
    }
}

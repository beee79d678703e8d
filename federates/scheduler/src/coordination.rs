//! What a partition can tell the others of its own future, and what it hears from the coordinator.

use lfc_program::{Kind, Route, SignalId, SourceId};
use lfc_protocol::{
    Change, ChannelId, ChannelKind, Continuity, Delay, MemberId, Notice, Order, Outlook, PeerFrame,
    Tag,
};

use crate::scheduler::Phase;
use crate::watchdogs::Watch;
use crate::{Fault, Host, PayloadOf, Scheduler};

/// The partition's ends of its channels, in the order that its member keeps them.
#[derive(Default)]
pub(crate) struct Ends {
    /// Those for stops come last there, and are left out here.
    pub inputs: Vec<Input>,
    /// Those whose senders wait when they are full.
    pub physical_inputs: Vec<ChannelId>,
    /// For each member, whether it can hold this one up. Empty if there is no physical input.
    pub can_hold_up: Vec<bool>,
    /// The first stage that reads one, or a number beyond every stage if there is no input.
    pub first_reader: u64,
    /// Whether an end of any input can come back.
    pub is_breakable: bool,
    /// As [`lfc_protocol::Graph::needs_grants`].
    needs_grants: bool,
    /// Room for an [`Outlook`].
    bounds: Vec<Tag>,
    /// For each output and junction, the least time from a physical event to a message.
    physical_leads: Vec<Option<i64>>,
    /// The sources and the shutdown signals that can lead to a message.
    sending_sources: Vec<SourceId>,
    pub sending_shutdowns: Vec<SignalId>,
}

pub(crate) struct Input {
    pub source: SourceId,
    pub first_reader: u32,
    pub absent_after: Option<i64>,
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
        let physical = channels.clone().filter(|&id| {
            graph.channels[id].kind == ChannelKind::Physical && graph.channels[id].keep.is_none()
        });
        let physical_inputs: Vec<_> = physical.collect();
        let inputs = channels.map_while(|channel| wiring.channels.get(channel)).map(|&id| {
            let Route::Sent(_, source) = wiring.route(id) else {
                unreachable!("a channel is a connection that sends")
            };
            Input {
                source,
                first_reader: wiring.signals[wiring.sources[source].signal].first_reader,
                absent_after: self.plan.program.connections[id]
                    .absent_after
                    .iter()
                    .map(|&it| self.time(it).max(0))
                    .max(),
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
            is_breakable: graph.inputs[member]
                .iter()
                .any(|&id| graph.channels[id].continuity != Continuity::Unbroken),
            needs_grants: graph.needs_grants(member),
            bounds: vec![],
            physical_leads: leads.collect(),
            sending_sources: sources.map(|(id, _)| id).collect(),
            sending_shutdowns: self.shutdowns.iter().copied().filter(sends).collect(),
        }
    }

    /// The time at which the coordinator's question can be answered, by a report.
    pub fn report_due(&self) -> Option<i64> {
        let time = self.member.asked_for().filter(|_| !self.has_ended())?;
        Some(if self.is_fast { i64::MIN } else { time.saturating_add(1) })
    }

    /// Whether others have a use for what it knows of its future.
    #[inline]
    fn has_outlook(&self) -> bool {
        !self.has_ended() && self.member.is_live()
    }

    /// Tells the receivers how long nothing will come. Reactions may be running.
    pub fn promise(&mut self) {
        if !self.ends.physical_leads.is_empty() && self.has_outlook() {
            let current = self.find_bounds();
            let worked = std::mem::take(&mut self.has_worked);
            self.member.promise(&mut self.ends.bounds, current, worked);
        }
    }

    /// Whether the coordinator has a use for a [report](Self::report), given that promises are made.
    pub fn owes_reports(&self) -> bool {
        self.ends.needs_grants || self.is_idle() || self.member.has_reported_idle()
    }

    /// Tells the coordinator what is pending here, if that has changed.
    pub fn report(&mut self) {
        if self.has_outlook() {
            let current = self.find_bounds();
            // Where it never gives up, it must be granted even a frontier that it has passed.
            let mut inputs = 0..self.ends.inputs.len();
            let is_behind = inputs.any(|at| {
                self.member.frontier(at) < current && (self.is_fast || self.is_awaited_long(at))
            });
            let earliest = if is_behind { Tag::START } else { current };
            let next = match self.phase {
                Phase::Unstarted | Phase::InTag => self.tag,
                _ => self.awaited_tag(),
            };
            let waits = next < Tag::FOREVER && self.member.least_frontier() <= next;
            let (waits_for, idle) = (waits.then_some(next.time), self.is_idle());
            let bounds = &mut self.ends.bounds;
            self.member.report(Outlook { bounds, earliest, clock: self.floor, waits_for, idle });
        }
    }

    /// Between tags, how far the frontiers must rise for anything to happen here.
    pub(crate) fn awaited_tag(&self) -> Tag {
        let stop = self.tag_before_stop().filter(|_| self.plan.lookahead.has_exact_stops);
        let replayed =
            self.handover.as_ref().map_or(Tag::FOREVER, |_| self.first_live_tag().previous());
        stop.unwrap_or(Tag::FOREVER).min(self.next_tag()).min(self.checkpoint_due()).min(replayed)
    }

    /// Gives up the right to physical events before now. Doing so only after work, or when asked,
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
        let (own, mut first_tag) = (self.partition.index(), None);
        match order {
            Order::Grant { .. } | Order::Ask(_) => {
                return Ok(self.member.handle_order(order, self.tag, self.tag)?);
            }
            Order::Begin(instant) => self.host.begin_clock(instant),
            Order::Welcome(ref welcome) => {
                welcome.begin.into_iter().for_each(|it| self.host.begin_clock(it))
            }
            Order::Cut { tag, change: Change::Joins(id), .. } if id == own => first_tag = Some(tag),
            Order::Away(peer) | Order::Lost(peer) => {
                self.note_heard(|_, channel| channel.from == peer)
            }
            _ => {}
        }
        let soon = match self.is_fast {
            true => Tag::START,
            false => Tag::at(self.host.now().saturating_add(self.host.time_to_agree())),
        };
        self.member.handle_order(order, self.tag, soon.max(self.saving.latest))?;
        first_tag.into_iter().for_each(|tag| self.start_at(tag));
        self.unusual_from = Tag::START;
        Ok(())
    }

    /// No order will come any more, so the partition must end without one.
    pub fn lose_coordinator(&mut self) {
        self.saving.takes_part = false;
        self.member
            .lose_coordinator(self.tag.max(self.last_horizon().map_or(Tag::START, |it| it.tag)));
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
        self.has_worked && !self.ends.physical_leads.is_empty() && self.has_outlook()
    }

    /// The next frame to send, and to whom. Those for one member must arrive in order.
    #[inline]
    pub fn poll_frame(&mut self) -> Option<(MemberId, PeerFrame<PayloadOf<H>>)> {
        let frame = self.member.poll_frame()?;
        self.note_horizon();
        Some(frame)
    }

    /// The next notice to send to the coordinator.
    #[inline]
    pub fn poll_notice(&mut self) -> Option<Notice> {
        let notice = self.member.poll_notice()?;
        self.note_horizon();
        Some(notice)
    }
}

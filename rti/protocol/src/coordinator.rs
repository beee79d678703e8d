//! The RTI's side of the protocol: grants, questions about clocks, and the stop tag.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::sync::Arc;

use crate::{
    Channel, ChannelId, ChannelKind, ChannelState, Epoch, Graph, MemberId, Notice, Order, Report,
    Tag, Violation,
};

/// Grants what members cannot promise each other, and agrees the stop tag. It sees no message.
pub struct Coordinator {
    graph: Arc<Graph>,
    timeout: Tag,
    epoch: Epoch,
    members: Vec<MemberState>,
    /// For each channel.
    granted: Vec<Tag>,
    stop: Stop,
    is_cut_short: bool,
    has_news: bool,
    /// Whether any member waits for [`Order::Begin`].
    is_begin_awaited: bool,
    /// The sums of what members have said when they were done.
    undelivered: BTreeMap<u32, i64>,
    orders: VecDeque<(MemberId, Order)>,
}

struct MemberState {
    report: Option<Report>,
    /// The members whose physical events can reach this one, each with the least time that takes.
    physical_upstream: Vec<(MemberId, i64)>,
    /// The earliest question that it has not answered.
    asked: Option<i64>,
    has_started: bool,
    /// Whether it has finished, or is lost.
    done: bool,
    lost: bool,
}

enum Stop {
    Unasked,
    Polling { requested: Tag, proposals: Vec<Option<Tag>> },
    Agreed,
}

impl Coordinator {
    /// `timeout` is [`Tag::FOREVER`] if there is none.
    pub fn new(graph: Arc<Graph>, timeout: Tag) -> Self {
        let members = physical_upstream(&graph).into_iter().map(|physical_upstream| MemberState {
            report: None,
            physical_upstream,
            asked: None,
            has_started: false,
            done: false,
            lost: false,
        });
        Self {
            members: members.collect(),
            granted: vec![Tag::START; graph.channels.len()],
            graph,
            timeout,
            epoch: Epoch::Running,
            stop: Stop::Unasked,
            is_cut_short: false,
            has_news: false,
            is_begin_awaited: false,
            undelivered: BTreeMap::new(),
            orders: VecDeque::new(),
        }
    }

    /// Call it with each member's notices, in their order.
    pub fn handle(&mut self, from: MemberId, notice: Notice) -> Result<(), Violation> {
        match notice {
            _ if self.members[from].lost => {}
            Notice::Report(report) => {
                if report.inputs.len() != self.graph.inputs[from].len()
                    || report.outputs.len() != self.graph.outputs[from].len()
                {
                    return Err(Violation("a report does not match its sender's channels"));
                }
                let member = &mut self.members[from];
                member.asked.take_if(|time| report.clock > *time);
                if report.epoch == self.epoch {
                    member.report = Some(report);
                    self.has_news = true;
                }
            }
            Notice::Started => {
                (self.members[from].has_started, self.is_begin_awaited) = (true, true)
            }
            Notice::StopRequest(tag) => self.request_stop(tag),
            Notice::StopProposal(tag) => self.propose(from, tag),
            Notice::Done(_) if self.members[from].done => {}
            Notice::Done(balances) => {
                for (connection, balance) in balances {
                    let sum = self.undelivered.entry(connection).or_default();
                    *sum = sum.saturating_add(balance);
                }
                self.retire(from);
            }
        }
        Ok(())
    }

    /// Goes on without a member. Its peers close their channels with it.
    pub fn lose(&mut self, id: MemberId) {
        (self.members[id].lost, self.has_news) = (true, true);
        self.orders.extend(self.graph.peers(id).iter().map(|&peer| (peer, Order::Lost(id))));
        self.retire(id);
    }

    fn retire(&mut self, id: MemberId) {
        self.members[id].done = true;
        self.propose(id, self.proposal_for_retired(id));
    }

    /// A member that finished with no stop agreed has run the timeout tag.
    fn proposal_for_retired(&self, id: MemberId) -> Tag {
        if self.is_cut_short || self.members[id].lost { Tag::START } else { self.timeout }
    }

    /// Stops as soon as the members that still run can. In a fast run, some may have ended already.
    pub fn cut_short(&mut self) {
        self.is_cut_short = true;
        self.request_stop(Tag::START);
    }

    /// Stops at `tag`, or at the first later one that every member still can.
    pub fn request_stop(&mut self, tag: Tag) {
        match &mut self.stop {
            Stop::Unasked => {
                let retired =
                    |id: MemberId| self.members[id].done.then(|| self.proposal_for_retired(id));
                let proposals = (0..self.members.len()).map(retired);
                self.stop = Stop::Polling { requested: tag, proposals: proposals.collect() };
                self.broadcast(Order::StopQuery);
            }
            Stop::Polling { requested, .. } => *requested = tag.min(*requested),
            Stop::Agreed => {}
        }
    }

    /// What a lost member still says is ignored.
    pub fn is_lost(&self, member: MemberId) -> bool {
        self.members[member].lost
    }

    /// Whether no member needs anything more.
    pub fn all_done(&self) -> bool {
        self.members.iter().all(|member| member.done)
    }

    /// Once all are done, and only once: the physical connections whose messages the last tag has
    /// cut off, each with how many. A lost member leaves no count.
    pub fn take_undelivered(&mut self) -> Vec<(u32, i64)> {
        if !self.members.iter().all(|member| member.done && !member.lost) {
            return vec![];
        }
        std::mem::take(&mut self.undelivered).into_iter().filter(|&(_, count)| count > 0).collect()
    }

    /// Call it before polling. If the last member has just started, physical time begins at `time`.
    pub fn begin_if_ready(&mut self, time: impl FnOnce() -> i64) {
        if self.is_begin_awaited && self.members.iter().all(|it| it.has_started || it.done) {
            self.is_begin_awaited = false;
            self.broadcast(Order::Begin(time()));
        }
    }

    /// Draws the conclusions from all that was handled, so handle a whole batch first.
    pub fn poll_order(&mut self) -> Option<(MemberId, Order)> {
        if std::mem::take(&mut self.has_news) {
            self.grant();
            self.ask_clocks();
            if matches!(self.stop, Stop::Unasked) && self.has_run_out_of_events() {
                self.request_stop(Tag::START);
            }
        }
        self.orders.pop_front()
    }

    fn propose(&mut self, from: MemberId, tag: Tag) {
        let Stop::Polling { requested, proposals } = &mut self.stop else { return };
        proposals[from].get_or_insert(tag);
        let latest = proposals.iter().try_fold(*requested, |tag, other| Some(tag.max((*other)?)));
        let Some(latest) = latest else { return };
        self.stop = Stop::Agreed;
        if latest < self.timeout {
            self.epoch = Epoch::Stopping;
            self.granted.fill(Tag::START);
            self.members.iter_mut().for_each(|member| member.report = None);
        }
        self.broadcast(Order::Stop(latest.min(self.timeout)));
    }

    fn broadcast(&mut self, order: Order) {
        let running = (0..self.members.len()).filter(|&id| !self.members[id].done);
        self.orders.extend(running.map(|id| (id, order.clone())));
    }

    /// The two ends of a channel as last reported. A member that has not reported could have any
    /// work at the start tag. One that is lost could have sent any number of messages, and will do
    /// nothing with those that it gets.
    fn ends(&self, id: ChannelId) -> (ChannelState, ChannelState) {
        let channel = &self.graph.channels[id];
        let unknown = ChannelState { tag: Tag::START, messages: 0 };
        if channel.kind == ChannelKind::Junction {
            // Reports count the work behind it in the outputs that it feeds.
            return (ChannelState { tag: Tag::FOREVER, messages: 0 }, unknown);
        }
        let end = |member: &MemberState, side: &dyn Fn(&Report) -> ChannelState| match member.lost {
            true => ChannelState { tag: Tag::FOREVER, messages: u64::MAX },
            false => member.report.as_ref().map_or(unknown, side),
        };
        (
            end(&self.members[channel.from], &|it| it.outputs[self.graph.output_index[id]]),
            end(&self.members[channel.to], &|it| it.inputs[self.graph.input_index[id]]),
        )
    }

    /// Grants each channel the earliest tag at which pending work anywhere could reach it.
    fn grant(&mut self) {
        let ends: Vec<_> = (0..self.graph.channels.len()).map(|id| self.ends(id)).collect();
        let mut sources = Vec::new();
        for (id, (sender, receiver)) in ends.iter().enumerate() {
            sources.push((sender.tag, id));
            if sender.messages > receiver.messages {
                let feeds = self.graph.channels[id].feeds.iter();
                sources.extend(feeds.map(|&(next, delay)| (receiver.tag.after(delay), next)));
            }
        }
        // Without the floor, the old report of a busy member would freeze the cycles below it.
        let arrivals = earliest_arrivals(&self.graph, sources, |id| ends[id].1.tag);
        for (id, (sender, receiver)) in ends.into_iter().enumerate() {
            let (tag, to) = (arrivals[id], self.graph.channels[id].to);
            let known = self.granted[id].max(receiver.tag);
            let is_heard =
                self.graph.channels[id].kind != ChannelKind::Junction && !self.members[to].done;
            if tag > known && known <= self.timeout && is_heard {
                self.granted[id] = tag;
                let frontier = ChannelState { tag, messages: sender.messages };
                let grant = Order::Grant { channel: id, frontier, epoch: self.epoch };
                self.orders.push_back((to, grant));
            }
        }
    }

    /// Physical events are pending work at "now". Rather than have their members tick, each is
    /// asked for the first time that somebody waits for.
    fn ask_clocks(&mut self) {
        let mut wanted: Vec<Option<i64>> = vec![None; self.members.len()];
        for member in self.members.iter().filter(|member| !member.done) {
            let Some(time) = member.report.as_ref().and_then(|r| r.waits_for) else { continue };
            for &(source, lead) in &member.physical_upstream {
                let time = time.saturating_sub(lead);
                if self.members[source].report.as_ref().map_or(0, |report| report.clock) <= time {
                    wanted[source] = Some(wanted[source].map_or(time, |other| other.min(time)));
                }
            }
        }
        for (id, member) in self.members.iter_mut().enumerate() {
            let Some(time) = wanted[id] else { continue };
            if !member.done && member.asked.is_none_or(|asked| time < asked) {
                member.asked = Some(time);
                self.orders.push_back((id, Order::Ask(time)));
            }
        }
    }

    fn has_run_out_of_events(&self) -> bool {
        let is_idle = |it: &MemberState| it.lost || it.report.as_ref().is_some_and(|it| it.idle);
        let is_empty = |(id, channel): (ChannelId, &Channel)| {
            let (sender, receiver) = self.ends(id);
            let is_closed = self.members[channel.from].lost && receiver.tag == Tag::FOREVER;
            sender.messages == receiver.messages || is_closed || self.members[channel.to].lost
        };
        self.members.iter().all(is_idle) && self.graph.channels.iter().enumerate().all(is_empty)
    }
}

/// Shortest paths from `sources`, where nothing arrives on a channel before its floor. The floors
/// are why this is not a library's Dijkstra.
fn earliest_arrivals(
    graph: &Graph,
    sources: impl IntoIterator<Item = (Tag, ChannelId)>,
    floor: impl Fn(ChannelId) -> Tag,
) -> Vec<Tag> {
    let mut arrivals = vec![Tag::FOREVER; graph.channels.len()];
    let entry = |(tag, id): (Tag, ChannelId)| Reverse((tag.max(floor(id)), id));
    let mut heap: BinaryHeap<_> = sources.into_iter().map(entry).collect();
    while let Some(Reverse((tag, id))) = heap.pop() {
        if tag < arrivals[id] {
            arrivals[id] = tag;
            let feeds = graph.channels[id].feeds.iter();
            heap.extend(feeds.map(|&(next, delay)| entry((tag.after(delay), next))));
        }
    }
    arrivals
}

fn physical_upstream(graph: &Graph) -> Vec<Vec<(MemberId, i64)>> {
    let mut upstream = vec![vec![]; graph.members()];
    for source in 0..graph.members() {
        let lead = |id: ChannelId| Some((Tag::at(graph.channels[id].physical_lead?), id));
        let leads: Vec<_> = graph.outlets(source).filter_map(lead).collect();
        if leads.is_empty() {
            continue;
        }
        let arrivals = earliest_arrivals(graph, leads, |_| Tag::START);
        for (member, inputs) in graph.inputs.iter().enumerate() {
            let first = inputs.iter().map(|&id| arrivals[id]).min();
            upstream[member].extend(first.filter(|&t| t < Tag::FOREVER).map(|t| (source, t.time)));
        }
    }
    upstream
}

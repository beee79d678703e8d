//! The RTI's side of the protocol: grants, who takes part, and the tags that all must agree on.

mod changes;
mod grants;
mod presence;
mod stop;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use self::changes::Changes;
use self::grants::physical_upstream;
pub use self::presence::Presence;
use self::stop::Stop;
use crate::{Epoch, Graph, MemberId, Notice, Order, Report, Tag, Violation};

/// Grants what members cannot promise each other, and agrees the stop tag. It sees no message.
pub struct Coordinator {
    /// With the timing of the builds that have been swapped in, and without.
    graph: Arc<Graph>,
    built: Arc<Graph>,
    timeout: Tag,
    /// The tag at which each past epoch ended.
    cuts: Vec<Tag>,
    members: Vec<MemberState>,
    /// For each channel.
    granted: Vec<Tag>,
    stop: Stop,
    changes: Changes,
    /// A member has run this tag and left, so none joins or stops before it.
    latest_departure: Tag,
    is_cut_short: bool,
    has_news: bool,
    /// Whether any member waits for [`Order::Begin`], and what that has said.
    is_begin_awaited: bool,
    begin: Option<i64>,
    /// The sums of what members have said when they were done. `None` once any has gone.
    undelivered: Option<BTreeMap<u32, i64>>,
    orders: VecDeque<(MemberId, Order)>,
}

struct MemberState {
    presence: Presence,
    /// Whether one that is absent is being started again.
    is_expected: bool,
    report: Option<Report>,
    /// The members whose physical events can reach this one, each with the least time that takes.
    physical_upstream: Vec<(MemberId, i64)>,
    /// The earliest question that it has not answered.
    asked: Option<i64>,
    has_started: bool,
    /// What it has been told of its end.
    stop: Option<Tag>,
    leaves_at: Tag,
    /// Whether it has finished, or is out of the run.
    done: bool,
}

impl MemberState {
    fn is_out(&self) -> bool {
        matches!(self.presence, Presence::Absent | Presence::Joining)
    }

    /// Whether it can answer, and has a use for grants.
    fn runs(&self) -> bool {
        self.presence == Presence::Present && !self.done
    }

    /// Whether it needs to know of changes.
    fn listens(&self) -> bool {
        match self.presence {
            Presence::Present => !self.done,
            Presence::Recovering | Presence::Joining => true,
            Presence::Away | Presence::Absent => false,
        }
    }
}

impl Coordinator {
    /// `timeout` is [`Tag::FOREVER`] if there is none.
    pub fn new(graph: Arc<Graph>, timeout: Tag) -> Self {
        let members = physical_upstream(&graph).into_iter().map(|physical_upstream| MemberState {
            presence: Presence::Present,
            is_expected: false,
            report: None,
            physical_upstream,
            asked: None,
            has_started: false,
            stop: None,
            leaves_at: Tag::FOREVER,
            done: false,
        });
        Self {
            members: members.collect(),
            granted: vec![Tag::START; graph.channels.len()],
            built: graph.clone(),
            graph,
            timeout,
            cuts: vec![],
            stop: Stop::Unasked,
            changes: Changes::default(),
            latest_departure: Tag::START,
            is_cut_short: false,
            has_news: false,
            is_begin_awaited: false,
            begin: None,
            undelivered: Some(BTreeMap::new()),
            orders: VecDeque::new(),
        }
    }

    fn epoch(&self) -> Epoch {
        Epoch(self.cuts.len() as u32)
    }

    /// Call it with each member's notices, in their order.
    pub fn handle(&mut self, from: MemberId, notice: Notice) -> Result<(), Violation> {
        use Presence::{Absent, Away, Joining, Recovering};
        match (self.members[from].presence, notice) {
            (Absent | Away, _) => {}
            (_, Notice::Proposal(number, tag)) => self.take_proposal(from, number, tag),
            (Joining, Notice::Join { earliest, timing }) => {
                self.ask_to_join(from, earliest, timing)?
            }
            (Joining, _) => {}
            (Recovering, Notice::Back(_)) => self.take_back(from),
            (_, Notice::Join { .. } | Notice::Back(_)) => {
                return Err(Violation("a member that takes part asks to"));
            }
            (_, Notice::Report(report)) => self.take_report(from, report)?,
            (_, Notice::Started) => {
                self.members[from].has_started = true;
                self.is_begin_awaited = self.begin.is_none();
            }
            (_, Notice::StopRequest(tag)) => self.request_stop(tag),
            (_, Notice::StopProposal(tag)) => self.propose_stop(from, tag),
            (_, Notice::LeaveRequest) => self.dismiss(from),
            (_, Notice::Left(tag)) => {
                self.latest_departure = self.latest_departure.max(tag);
                self.lose(from);
            }
            (_, Notice::Saved(tag, is_saved)) => self.take_saved(from, tag, is_saved),
            (_, Notice::Done(_)) if self.members[from].done => {}
            (_, Notice::Done(balances)) => {
                for (connection, balance) in balances {
                    let sum = self.undelivered.as_mut().map(|it| it.entry(connection).or_default());
                    sum.into_iter().for_each(|sum| *sum = sum.saturating_add(balance));
                }
                self.retire(from);
            }
        }
        Ok(())
    }

    fn take_report(&mut self, from: MemberId, report: Report) -> Result<(), Violation> {
        if report.inputs.len() != self.graph.inputs[from].len()
            || report.outputs.len() != self.graph.outputs[from].len()
        {
            return Err(Violation("a report does not match its sender's channels"));
        }
        self.members[from].asked.take_if(|time| report.clock > *time);
        if report.epoch == self.epoch() {
            (self.members[from].report, self.has_news) = (Some(report), true);
        }
        Ok(())
    }

    fn retire(&mut self, id: MemberId) {
        self.members[id].done = true;
        self.propose_stop(id, self.stop_proposal_for_retired(id));
        self.advance_changes();
    }

    /// Whether no member needs anything more.
    pub fn all_done(&self) -> bool {
        self.members.iter().all(|member| member.done)
    }

    /// Once all are done, and only once: the physical connections whose messages the last tag has
    /// cut off, each with how many. A member that has gone leaves no count.
    pub fn take_undelivered(&mut self) -> Vec<(u32, i64)> {
        let is_over = self.all_done();
        let sums = self.undelivered.take_if(|_| is_over).into_iter().flatten();
        sums.filter(|&(_, count)| count > 0).collect()
    }

    /// Call it before polling. If the last member has just started, physical time begins at `time`.
    pub fn begin_if_ready(&mut self, time: impl FnOnce() -> i64) {
        if self.is_begin_awaited && self.members.iter().all(|it| it.has_started || it.done) {
            let time = time();
            (self.is_begin_awaited, self.begin) = (false, Some(time));
            self.broadcast(Order::Begin(time));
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

    /// Starts an epoch that has new work at this tag.
    fn cut(&mut self, tag: Tag) {
        self.cuts.push(tag);
        self.granted.fill(Tag::START);
        self.members.iter_mut().for_each(|member| member.report = None);
    }

    fn broadcast(&mut self, order: Order) {
        let listeners = (0..self.members.len()).filter(|&id| self.members[id].listens());
        self.orders.extend(listeners.map(|id| (id, order.clone())));
    }
}

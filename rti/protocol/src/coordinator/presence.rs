//! Who takes part in the run, and how a member goes and comes back.

use super::Coordinator;
use super::stop::Stop;
use crate::{MemberId, Order, Tag, Welcome};

/// Where a member stands. Each is present at first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// It takes part.
    Present,
    /// Its process is gone, and the others wait for it to go on where it was.
    Away,
    /// It is back from that, and repeats what it had done.
    Recovering,
    /// It is lost, or has left. The others go on with its outputs absent.
    Absent,
    /// It is back from that, and has yet to be given a first tag.
    Joining,
}

impl Coordinator {
    /// What one that is away or absent still says is ignored.
    pub fn presence(&self, member: MemberId) -> Presence {
        self.members[member].presence
    }

    /// Whether it takes no part in the run.
    pub fn is_lost(&self, member: MemberId) -> bool {
        self.members[member].is_out()
    }

    /// Goes on without a member. Its peers close their channels with it.
    pub fn lose(&mut self, id: MemberId) {
        self.expect(id, false);
        self.part_with(id, Presence::Absent, Order::Lost(id));
        self.members[id].leaves_at = Tag::FOREVER;
        self.forget_changes_of(id);
        self.retire(id);
    }

    /// Says whether an absent member is being started again. Meanwhile, events do not run out.
    pub fn expect(&mut self, id: MemberId, is_expected: bool) {
        (self.members[id].is_expected, self.has_news) = (is_expected, true);
    }

    /// Has the others wait for a member that will go on exactly where it was. All that it has said
    /// still holds, but it must answer each open query again.
    pub fn await_return(&mut self, id: MemberId) {
        self.part_with(id, Presence::Away, Order::Away(id));
        self.members[id].done = false;
        if let Stop::Polling { proposals, .. } = &mut self.stop {
            proposals[id] = None;
        }
        self.withdraw_proposal(id);
        self.withdraw_part(id);
    }

    fn part_with(&mut self, id: MemberId, presence: Presence, news: Order) {
        (self.members[id].presence, self.undelivered) = (presence, None);
        self.orders.retain(|(to, _)| *to != id);
        let linked: Vec<_> = self.linked_peers(id).map(|peer| (peer, news.clone())).collect();
        self.orders.extend(linked);
        self.give_up_checkpoint();
    }

    /// The peers that a member which comes back must have links to.
    pub fn linked_peers(&self, id: MemberId) -> impl Iterator<Item = MemberId> {
        let is_there =
            |peer: &MemberId| !matches!(self.presence(*peer), Presence::Away | Presence::Absent);
        self.graph.peers(id).iter().copied().filter(is_there)
    }

    /// Call it when a member that is away or absent has a link to each of those.
    pub fn welcome(&mut self, id: MemberId) {
        let was_away = self.presence(id) == Presence::Away;
        self.members[id].presence = if was_away { Presence::Recovering } else { Presence::Joining };
        let (member, peers) = (&self.members[id], self.graph.peers(id).iter().copied());
        let welcome = Welcome {
            cuts: self.cuts.clone(),
            stop: member.stop.filter(|_| was_away),
            leaves_at: member.leaves_at,
            begin: self.begin,
            absent: peers.filter(|&peer| self.is_lost(peer)).collect(),
            linked: self.linked_peers(id).collect(),
        };
        self.orders.push_back((id, Order::Welcome(Box::new(welcome))));
        self.advance_changes();
    }

    /// Call it first of all, where every member starts from a checkpoint and has all its links.
    pub fn resume(&mut self) {
        self.undelivered = None;
        self.members.iter_mut().for_each(|member| member.presence = Presence::Away);
        (0..self.members.len()).for_each(|id| self.welcome(id));
    }

    /// It has recovered, and knows nothing of what it was granted or asked.
    pub(super) fn take_back(&mut self, id: MemberId) {
        let member = &mut self.members[id];
        (member.presence, member.report, member.asked) = (Presence::Present, None, None);
        self.graph.inputs[id].iter().for_each(|&channel| self.granted[channel] = Tag::START);
        if matches!(self.stop, Stop::Polling { .. }) {
            self.orders.push_back((id, Order::StopQuery));
        }
        self.has_news = true;
        self.advance_changes();
    }
}

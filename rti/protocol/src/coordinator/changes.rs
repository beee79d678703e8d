//! Agrees the tags at which a member joins or is made to leave, and those of checkpoints. One query
//! is open at a time, and only those members are asked that the change can reach.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use super::grants::physical_upstream;
use super::{Coordinator, Presence};
use crate::{Change, MemberId, Order, Tag, Timing, Violation};

#[derive(Default)]
pub(super) struct Changes {
    wishes: VecDeque<Wish>,
    /// For the first of those.
    query: Option<Query>,
    queries: u32,
    checkpoint: Option<Tag>,
    /// For its tag and for the run's last, the members that have saved their parts.
    savers: BTreeMap<Tag, BTreeSet<MemberId>>,
    complete: Option<Tag>,
}

#[derive(Clone, Copy, PartialEq)]
enum Wish {
    /// With the least tag that it can have.
    Change(Change, Tag),
    Checkpoint,
}

struct Query {
    is_affected: Vec<bool>,
    answers: Vec<Answer>,
}

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Unasked,
    Awaited,
    Given(Tag),
}

impl Wish {
    fn subject(self) -> Option<MemberId> {
        match self {
            Self::Change(Change::Joins(id) | Change::Leaves(id), _) => Some(id),
            Self::Checkpoint => None,
        }
    }
}

impl Coordinator {
    pub(super) fn ask_to_join(
        &mut self,
        id: MemberId,
        earliest: Tag,
        timing: Option<Timing>,
    ) -> Result<(), Violation> {
        if timing.is_some() || !Arc::ptr_eq(&self.graph, &self.built) {
            let timing = timing.unwrap_or_else(|| self.built.timing(id));
            Arc::make_mut(&mut self.graph).set_timing(id, timing)?;
            for (member, upstream) in self.members.iter_mut().zip(physical_upstream(&self.graph)) {
                member.physical_upstream = upstream;
            }
        }
        self.wish(Wish::Change(Change::Joins(id), earliest));
        Ok(())
    }

    /// Has a member leave in order, as soon as it can.
    pub fn dismiss(&mut self, id: MemberId) {
        if !self.is_lost(id) && self.members[id].leaves_at == Tag::FOREVER {
            self.wish(Wish::Change(Change::Leaves(id), Tag::START));
        }
    }

    fn wish(&mut self, wish: Wish) {
        if !self.changes.wishes.iter().any(|other| other.subject() == wish.subject()) {
            self.changes.wishes.push_back(wish);
        }
        match self.is_stopping() {
            true => self.give_up_changes(),
            false => self.advance_changes(),
        }
    }

    /// Has each member save its part at `tag`, which in real time is one that none can have reached.
    /// With `None` they agree on one, and stand still for that. It does nothing while one is under
    /// way, or a member is not present.
    pub fn request_checkpoint(&mut self, tag: Option<Tag>) {
        let is_busy = self.changes.checkpoint.is_some() || !self.changes.wishes.is_empty();
        match tag {
            _ if is_busy || self.is_stopping() || !self.members.iter().all(|it| it.runs()) => {}
            Some(tag) => self.order_checkpoint(tag),
            None => self.wish(Wish::Checkpoint),
        }
    }

    fn order_checkpoint(&mut self, tag: Tag) {
        self.changes.checkpoint = Some(tag);
        self.broadcast(Order::Checkpoint(tag));
    }

    /// Members also save a part of their own accord, before the run's last tag.
    pub(super) fn take_saved(&mut self, from: MemberId, tag: Tag, is_saved: bool) {
        let (changes, count) = (&mut self.changes, self.members.len());
        let is_ordered = changes.checkpoint == Some(tag);
        if !is_ordered && tag != self.members[from].stop.unwrap_or(self.timeout) {
            return;
        }
        let savers = changes.savers.entry(tag).or_default();
        savers.extend(is_saved.then_some(from));
        let is_complete = savers.len() == count;
        if is_complete {
            changes.savers.remove(&tag);
            changes.complete = changes.complete.max(Some(tag));
        }
        if is_ordered && (is_complete || !is_saved) {
            self.give_up_checkpoint();
        }
    }

    /// The tag of a checkpoint of which every member has now saved its part. Ask after each notice.
    pub fn take_checkpoint(&mut self) -> Option<Tag> {
        self.changes.complete.take()
    }

    pub(super) fn give_up_checkpoint(&mut self) {
        if let Some(tag) = self.changes.checkpoint.take() {
            let is_last = self.members.iter().any(|it| it.stop.unwrap_or(self.timeout) == tag);
            self.changes.savers.retain(|&other, _| other != tag || is_last);
            self.broadcast(Order::CheckpointOver);
        }
    }

    pub(super) fn take_proposal(&mut self, from: MemberId, number: u32, tag: Tag) {
        if let Some(query) = self.changes.query.as_mut().filter(|_| number == self.changes.queries)
        {
            query.answers[from] = Answer::Given(tag);
            self.advance_changes();
        }
    }

    /// Its next life will save its part of the last checkpoint again.
    pub(super) fn withdraw_part(&mut self, id: MemberId) {
        self.changes.savers.values_mut().for_each(|savers| _ = savers.remove(&id));
    }

    pub(super) fn withdraw_proposal(&mut self, id: MemberId) {
        self.changes.query.iter_mut().for_each(|query| query.answers[id] = Answer::Unasked);
    }

    pub(super) fn forget_changes_of(&mut self, id: MemberId) {
        self.withdraw_proposal(id);
        let is_meant = |wish: &Wish| wish.subject() == Some(id);
        if self.changes.wishes.front().is_some_and(is_meant) {
            self.release();
        }
        self.changes.wishes.retain(|wish| !is_meant(wish));
    }

    /// For a stop, which takes their place.
    pub(super) fn give_up_changes(&mut self) {
        self.release();
        std::mem::take(&mut self.changes.wishes).into_iter().for_each(|wish| self.refuse(wish));
    }

    fn release(&mut self) {
        let answers = self.changes.query.take().into_iter().flat_map(|query| query.answers);
        let asked = answers.enumerate().filter(|(_, answer)| *answer != Answer::Unasked);
        self.orders.extend(asked.map(|(id, _)| (id, Order::Release)));
    }

    fn refuse(&mut self, wish: Wish) {
        if let Wish::Change(Change::Joins(id), _) = wish {
            self.lose(id);
            self.orders.push_back((id, Order::Refusal));
        }
    }

    /// Asks whoever has yet to be asked, and makes each change whose answers are all in.
    pub(super) fn advance_changes(&mut self) {
        while let Some(&wish) = self.changes.wishes.front() {
            let Some(tag) = self.latest_answer(wish) else { return };
            self.changes.wishes.pop_front();
            match wish {
                Wish::Change(change, earliest)
                    if tag.max(earliest) <= self.timeout.min(Tag::FOREVER.previous()) =>
                {
                    self.make(change, tag.max(earliest));
                }
                Wish::Checkpoint
                    if tag < self.timeout && self.members.iter().all(|it| it.runs()) =>
                {
                    self.changes.query = None;
                    self.order_checkpoint(tag);
                }
                _ => {
                    self.release();
                    self.refuse(wish);
                }
            }
        }
    }

    fn latest_answer(&mut self, wish: Wish) -> Option<Tag> {
        let (changes, count) = (&mut self.changes, self.members.len());
        let query = changes.query.get_or_insert_with(|| {
            changes.queries = changes.queries.wrapping_add(1);
            let is_affected =
                wish.subject().map_or(vec![true; count], |id| self.graph.downstream(id));
            Query { is_affected, answers: vec![Answer::Unasked; count] }
        });
        let mut latest = Some(self.latest_departure.next());
        for (id, (member, answer)) in self.members.iter().zip(&mut query.answers).enumerate() {
            let tag = match (member.presence, *answer) {
                _ if !query.is_affected[id] && wish.subject() != Some(id) => continue,
                (Presence::Absent, _) => continue,
                (_, Answer::Given(tag)) => Some(tag),
                // It has run the last tag.
                (Presence::Present, _) if member.done => Some(Tag::FOREVER),
                (Presence::Present | Presence::Joining, Answer::Unasked) => {
                    *answer = Answer::Awaited;
                    self.orders.push_back((id, Order::Query(changes.queries)));
                    None
                }
                _ => None,
            };
            latest = latest.zip(tag).map(|(a, b)| a.max(b));
        }
        latest
    }

    fn make(&mut self, change: Change, tag: Tag) {
        let Query { is_affected, .. } = self.changes.query.take().expect("it has been answered");
        match change {
            Change::Joins(id) => {
                let member = &mut self.members[id];
                (member.presence, member.done, member.has_started) =
                    (Presence::Present, false, true);
                (member.is_expected, member.asked) = (false, None);
            }
            Change::Leaves(id) => self.members[id].leaves_at = tag,
        }
        self.cut(tag);
        for id in (0..self.members.len()).filter(|&id| self.members[id].listens()) {
            self.orders.push_back((id, Order::Cut { tag, change, is_affected: is_affected[id] }));
        }
    }
}

//! Agrees the tag at which the run stops.

use super::{Coordinator, Presence};
use crate::{MemberId, Order, Tag};

pub(super) enum Stop {
    Unasked,
    Polling { requested: Tag, proposals: Vec<Option<Tag>> },
    Agreed,
}

impl Coordinator {
    /// Stops as soon as the members that still run can. In a fast run, some may have ended already.
    pub fn cut_short(&mut self) {
        self.is_cut_short = true;
        self.request_stop(Tag::START);
    }

    /// Stops at `tag`, or at the first later one that every member still can.
    pub fn request_stop(&mut self, tag: Tag) {
        match &mut self.stop {
            Stop::Unasked => {
                let retired = |id: MemberId| {
                    self.members[id].done.then(|| self.stop_proposal_for_retired(id))
                };
                let all = 0..self.members.len();
                let proposals = all.clone().map(retired).collect();
                self.stop = Stop::Polling { requested: tag, proposals };
                let running = all.filter(|&id| self.members[id].runs());
                self.orders.extend(running.map(|id| (id, Order::StopQuery)));
                self.give_up_changes();
                self.give_up_checkpoint();
            }
            Stop::Polling { requested, .. } => *requested = tag.min(*requested),
            Stop::Agreed => {}
        }
    }

    /// Whether a stop has been asked for, so that nobody can join any more.
    pub fn is_stopping(&self) -> bool {
        !matches!(self.stop, Stop::Unasked)
    }

    /// A member that finished with no stop agreed has run the timeout tag.
    pub(super) fn stop_proposal_for_retired(&self, id: MemberId) -> Tag {
        if self.is_cut_short || self.members[id].is_out() { Tag::START } else { self.timeout }
    }

    pub(super) fn propose_stop(&mut self, from: MemberId, tag: Tag) {
        let Stop::Polling { requested, proposals } = &mut self.stop else { return };
        proposals[from].get_or_insert(tag);
        let latest = proposals.iter().try_fold(*requested, |tag, other| Some(tag.max((*other)?)));
        let Some(latest) = latest.map(|tag| tag.max(self.latest_departure).min(self.timeout))
        else {
            return;
        };
        self.stop = Stop::Agreed;
        if latest < self.timeout {
            self.cut(latest);
        }
        let told =
            self.members.iter_mut().filter(|it| it.presence == Presence::Present && !it.done);
        told.for_each(|member| member.stop = Some(latest));
        self.broadcast(Order::Stop(latest));
    }
}

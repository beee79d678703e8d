//! Each step is a frame from a peer, an order from the coordinator, or a tag of the member's own.

use fastrand::Rng;
use lfc_protocol::{Member, MemberId, Order, Outlook, Tag, codec};

use super::allowance;
use super::federation::{self, GRAPH, Head, MEMBERS, TIMEOUT};
use crate::allocation::within;
use crate::script;

/// It is on both cycles, and has the physical input.
const SUBJECT: MemberId = 1;
/// A few messages fill it.
const WINDOW: u64 = 10_000;

// A lesser kind is the sender of a frame.
const ORDER: usize = MEMBERS;
const WORK: usize = ORDER + 1;

struct Run {
    member: Member<Option<(u32, u32)>>,
    current: Tag,
}

pub fn check(input: &[u8]) -> bool {
    within(allowance(input.len()), || {
        let member = Member::new(SUBJECT, GRAPH.clone(), TIMEOUT, WINDOW, Option::clone);
        let mut run = Run { member, current: Tag::START };
        script::steps(input).all(|(kind, argument)| run.step(kind % (WORK + 1), argument))
    })
}

impl Run {
    fn step(&mut self, kind: usize, argument: &[u8]) -> bool {
        let (frontier, last_tag) = (self.member.least_frontier(), self.member.last_tag());
        let is_accepted = match kind {
            WORK => {
                self.work(script::number(argument));
                true
            }
            ORDER => codec::decode::<Order>(argument).is_ok_and(|order| {
                self.member.handle_order(order, self.current, Tag::START).is_ok()
            }),
            from => codec::decode(argument).is_ok_and(|frame| self.receive(from, frame)),
        };
        assert!(self.member.last_tag() <= last_tag, "the end of the run has moved away");
        if self.member.last_tag() == last_tag {
            assert!(self.member.least_frontier() >= frontier, "only a stop lowers a frontier");
        }
        while let Some((to, _)) = self.member.poll_frame() {
            assert!(GRAPH.peers(SUBJECT).contains(&to));
        }
        while self.member.poll_notice().is_some() {}
        is_accepted
    }

    fn receive(&mut self, from: MemberId, frame: Head) -> bool {
        let Ok(message) = self.member.handle_frame(from, frame) else { return false };
        if let Some((id, _, place)) = message {
            let channel = &GRAPH.channels[id];
            assert_eq!((channel.from, channel.to), (from, SUBJECT));
            self.member.consume(id, place.map_or(0, |(_, size)| size as usize));
        }
        true
    }

    /// Does what a scheduler does at a tag, so that the peers' frames meet windows and promises.
    fn work(&mut self, size: u64) {
        let tag = self.current.next();
        if self.member.is_held_before(tag) {
            return;
        }
        self.current = tag;
        for &channel in &GRAPH.outputs[SUBJECT] {
            let sent = self.member.send(channel, tag, None, usize::from(size as u16));
            assert_eq!(sent, Ok(()), "a peer has made the member promise too much");
        }
        let mut bounds = vec![tag.next(); GRAPH.outputs[SUBJECT].len()];
        self.member.report(Outlook {
            bounds: &mut bounds,
            earliest: Tag::START,
            clock: 0,
            waits_for: None,
            idle: false,
        });
        self.member.promise(&mut bounds, tag, true);
    }
}

pub fn sample(rng: &mut Rng) -> Vec<u8> {
    let steps = (0..rng.usize(1..16)).flat_map(|_| match rng.u8(..3) {
        0 => script::step(WORK, &rng.u16(..).to_le_bytes()),
        1 => script::step(ORDER, &codec::encode(&federation::order(SUBJECT, rng))),
        _ => {
            let (from, frame) = federation::peer_frame(SUBJECT, rng);
            script::step(from, &codec::encode(&frame))
        }
    });
    steps.collect()
}

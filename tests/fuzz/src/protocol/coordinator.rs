//! Each step is a notice to the coordinator, and its kind is the sender.

use fastrand::Rng;
use lfc_protocol::{Coordinator, Epoch, Order, Tag, codec};

use super::allowance;
use super::federation::{self, GRAPH, MEMBERS, TIMEOUT};
use crate::allocation::within;
use crate::script;

pub fn check(input: &[u8]) -> bool {
    within(allowance(input.len()), || run(input, TIMEOUT) & run(input, Tag::FOREVER))
}

fn run(input: &[u8], timeout: Tag) -> bool {
    let mut coordinator = Coordinator::new(GRAPH.clone(), timeout);
    let mut granted = vec![(Epoch(0), Tag::START); GRAPH.channels.len()];
    let mut stops = [None; MEMBERS];
    let mut is_accepted = true;
    for (kind, head) in script::steps(input) {
        let from = kind % MEMBERS;
        let is_good = codec::decode(head).is_ok_and(|it| coordinator.handle(from, it).is_ok());
        // The others go on without a bad peer.
        if !is_good && !coordinator.is_lost(from) {
            coordinator.lose(from);
        }
        is_accepted &= is_good;
        for (count, (to, order)) in std::iter::from_fn(|| coordinator.poll_order()).enumerate() {
            assert!(count < GRAPH.channels.len() + 3 * MEMBERS, "one notice causes a flood");
            if let Order::Grant { channel, frontier, epoch } = order {
                assert_eq!(GRAPH.channels[channel].to, to);
                let grant = (epoch, frontier.tag);
                assert!(
                    std::mem::replace(&mut granted[channel], grant) < grant,
                    "grants only rise"
                );
            } else if let Order::Stop(tag) = order {
                assert!(tag <= timeout && stops.iter().flatten().all(|&other| other == tag));
                assert_eq!(stops[to].replace(tag), None, "a member is stopped twice");
            }
        }
    }
    is_accepted
}

pub fn sample(rng: &mut Rng) -> Vec<u8> {
    let steps = (0..rng.usize(1..16)).flat_map(|_| {
        let from = rng.usize(..MEMBERS);
        script::step(from, &codec::encode(&federation::notice(from, rng)))
    });
    steps.collect()
}

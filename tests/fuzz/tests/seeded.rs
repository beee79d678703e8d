//! Every target on valid inputs, their mutations and noise, all from fixed seeds.

use std::panic::catch_unwind;

use fastrand::Rng;
use lfc_fuzz::{TARGETS, Target};

const SEEDS: u64 = 3000;

fn mutate(input: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.usize(..=input.len());
    let end = input.len().min(at + rng.usize(1..9));
    // A byte from 251 to 254 starts a longer number in a frame.
    let edge = [0, 1, 0x7f, 0x80, 251, 252, 253, 254, 255][rng.usize(..9)];
    match rng.u8(..7) {
        0 => input.truncate(at),
        1 => drop(input.drain(at..end)),
        2 => input.insert(at, edge),
        3 => input.extend_from_within(at..),
        4 => input[at..end].fill(edge),
        5 => rng.fill(&mut input[at..end]),
        _ => input[at..end].iter_mut().take(1).for_each(|byte| *byte ^= 1 << rng.u8(..8)),
    }
}

fn input(target: &Target, rng: &mut Rng) -> Vec<u8> {
    if rng.u8(..10) == 0 {
        return (0..rng.usize(..100)).map(|_| rng.u8(..)).collect();
    }
    let mut input = (target.sample)(rng);
    (0..rng.usize(..4)).for_each(|_| mutate(&mut input, rng));
    input
}

#[test]
fn every_target_holds_and_sees_inputs_accepted_and_rejected() {
    for target @ Target { name, check, .. } in &TARGETS {
        let accepted = (0..SEEDS).filter(|&seed| {
            let input = input(target, &mut Rng::with_seed(seed));
            catch_unwind(|| check(&input))
                .unwrap_or_else(|_| panic!("{name} fails with seed {seed}, on {input:?}"))
        });
        let percent = accepted.count() as u64 * 100 / SEEDS;
        assert!((5..95).contains(&percent), "{name} accepts {percent}% of its inputs");
    }
}

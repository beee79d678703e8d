//! The seeds that every run of the tests tries.

use std::panic::catch_unwind;

use clap::ValueEnum;
use lfc_simulator::{Sabotage, Summary, simulate};

const SEEDS: u64 = 6000;

#[test]
fn random_federations_agree_with_one_process() {
    let mut total = Summary::default();
    for seed in 0..SEEDS {
        total.add(&simulate(seed, None, false).unwrap_or_else(|failure| panic!("{failure}")));
    }
    assert!(total.counts.values().all(|&count| count >= 50), "too little is exercised:\n{total}");
    // These bring the other counts of losses and replays with them.
    for name in [
        "runs in groups",
        "losses of the RTI",
        "replays in another placement",
        "recoveries",
        "joins",
        "resumptions from the last tag",
    ] {
        assert!(total.counts.contains_key(name), "there are no {name}");
    }
}

#[test]
fn each_planted_fault_is_caught() {
    for &sabotage in Sabotage::value_variants() {
        // The simulated host asserts what it relies on, such as that tags rise.
        let passes =
            |seed| catch_unwind(|| simulate(seed, Some(sabotage), false).is_ok()).unwrap_or(false);
        let is_caught = !(0..SEEDS).all(passes);
        assert!(is_caught, "{sabotage:?} goes unnoticed");
    }
}

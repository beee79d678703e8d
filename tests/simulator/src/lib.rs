//! Runs random federations from a seed, on the real scheduler and protocol, with frames delayed and
//! processes stalled at random. Each run must end, and agree with the same program in one process.

mod generator;
mod reactors;
mod reference;
mod sabotage;
mod verdict;
mod world;

pub use sabotage::Sabotage;
pub use verdict::Summary;

/// The error says what went wrong, and with which seed.
pub fn simulate(seed: u64, sabotage: Option<Sabotage>, verbose: bool) -> Result<Summary, String> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let scenario = generator::generate(&mut rng);
    if verbose {
        println!("{scenario}");
    }
    let outcome = world::run(&scenario, rng, sabotage, verbose);
    let verdict = outcome.and_then(|outcome| verdict::judge(&scenario, &outcome));
    verdict.map_err(|failure| format!("seed {seed}: {failure}"))
}

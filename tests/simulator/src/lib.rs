//! Runs random federations from a seed, on the real scheduler and protocol, with frames delayed and
//! processes stalled at random. Each run must end, and agree with the same program in one process.
//! Some are run a second time, and lose a process on the way. Others are replayed.

mod generator;
mod loss;
mod reactors;
mod reference;
mod replay;
mod sabotage;
mod verdict;
mod world;

pub use sabotage::Sabotage;
pub use verdict::Summary;
use world::Variation;

/// The error says what went wrong, and with which seed.
pub fn simulate(seed: u64, sabotage: Option<Sabotage>, verbose: bool) -> Result<Summary, String> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let scenario = generator::generate(&mut rng);
    if verbose {
        println!("{scenario}");
    }
    let outcome = world::run(&scenario, rng.clone(), sabotage, Variation::None, verbose);
    let verdict = outcome.and_then(|outcome| {
        let mut summary = verdict::judge(&scenario, &outcome)?;
        if let Some(loss) = loss::plan(&scenario, &outcome, seed) {
            if verbose {
                println!("Again, with {loss:?}");
            }
            let outcome = world::run(&scenario, rng, sabotage, Variation::Loss(loss), verbose);
            let verdict = outcome.and_then(|outcome| loss::judge(&scenario, &outcome));
            verdict.map_err(|failure| format!("with {loss:?}: {failure}"))?;
            summary.count_loss();
        } else if seed % 3 == 1 {
            replay::judge(&scenario, &outcome, rng, verbose)
                .map_err(|it| format!("replayed: {it}"))?;
            summary.count_replay();
        }
        Ok(summary)
    });
    verdict.map_err(|failure| format!("seed {seed}: {failure}"))
}

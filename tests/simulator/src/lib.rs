//! Runs random federations from a seed, on the real scheduler and protocol, in a random placement,
//! with frames delayed and processes stalled at random. Each run must end, and agree with the same
//! program on one scheduler. Some are run a second time, and suffer a loss on the way. Those that are
//! recorded are replayed in another placement. In a further run, federates are killed and come back,
//! or the whole program resumes from a checkpoint.

#![forbid(unsafe_code)]

mod federate;
mod generator;
mod journal;
mod lives;
mod loss;
mod placement;
mod reactors;
mod reference;
mod replay;
mod returns;
mod sabotage;
mod summary;
mod timeliness;
mod verdict;
mod wires;
mod world;

use placement::Placement;
pub use sabotage::Sabotage;
pub use summary::Summary;
use world::{Setting, Variation};

/// The error says what went wrong, and with which seed.
pub fn simulate(seed: u64, sabotage: Option<Sabotage>, verbose: bool) -> Result<Summary, String> {
    try_seed(seed, sabotage, verbose).map_err(|failure| format!("seed {seed}: {failure}"))
}

fn try_seed(seed: u64, sabotage: Option<Sabotage>, verbose: bool) -> Result<Summary, String> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let scenario = generator::generate(&mut rng);
    let placement = &Placement::draw(scenario.plan.program.partitions.len(), &mut rng);
    let setting = Setting { placement, is_recorded: rng.bool(), sabotage, verbose };
    if verbose {
        println!("{scenario}");
    }
    let mut summary = Summary::default();
    let mut outcome = world::run(&scenario, setting, rng.clone(), Variation::None)?;
    verdict::judge(&scenario, &outcome, &mut summary)?;
    summary.count_placement(placement, &outcome);

    returns::judge(&scenario, setting, &outcome, seed, &mut summary)?;

    let mut context = String::new();
    if let Some(loss) = loss::plan(&scenario, placement, &outcome, seed) {
        if verbose {
            println!("Again, with {loss:?}");
        }
        context = format!("with {loss:?}: ");
        let explain = |failure| format!("{context}{failure}");
        outcome =
            world::run(&scenario, setting, rng.clone(), Variation::Loss(loss)).map_err(explain)?;
        loss::judge(&scenario, &outcome).map_err(explain)?;
        summary.count_loss(placement, loss, &outcome);
    }
    if setting.is_recorded {
        replay::judge(&scenario, setting, &outcome, rng)
            .map_err(|failure| format!("{context}replayed: {failure}"))?;
        summary.count_replay(&outcome);
    }
    Ok(summary)
}

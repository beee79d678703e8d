//! Sizes a run by time, so that slow and fast contenders are measured equally well.

use anyhow::Result;

use crate::samples::Trial;

const RUN_SECONDS: f64 = 1.0;
/// A shorter run says more about warming up than about the rate.
const CALIBRATION_SECONDS: f64 = 0.4;
/// Programs count in an `int`.
const LARGEST_COUNT: u64 = 1 << 30;

/// A trial that gives messages per second. `run` passes a count of them, and returns the seconds.
pub fn trial<'a>(run: impl Fn(u64) -> Result<f64> + 'a) -> Result<Trial<'a>> {
    trial_of(RUN_SECONDS, run)
}

/// The same, for a contender that needs longer to warm up.
pub fn trial_of<'a>(seconds: f64, run: impl Fn(u64) -> Result<f64> + 'a) -> Result<Trial<'a>> {
    let count = count_for(seconds, &run)?;
    Ok(Box::new(move || Ok(count as f64 / run(count)?)))
}

/// About how many messages `run` passes in this time.
pub fn count_for(seconds: f64, run: impl Fn(u64) -> Result<f64>) -> Result<u64> {
    let mut count = 100;
    loop {
        let taken = run(count)?;
        if taken >= CALIBRATION_SECONDS || count == LARGEST_COUNT {
            return Ok(((count as f64 * seconds / taken) as u64).clamp(1, LARGEST_COUNT));
        }
        let growth = (2.0 * CALIBRATION_SECONDS / taken).min(30.0);
        count = ((count as f64 * growth) as u64).min(LARGEST_COUNT);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_fills_the_time_at_any_rate_despite_a_slow_start() {
        for rate in [200.0, 1e4, 1e8] {
            let run = |count| Ok(0.005 + count as f64 / rate);
            let seconds = run(count_for(0.5, run).unwrap()).unwrap();
            assert!((0.45..0.55).contains(&seconds), "{seconds} s at {rate}/s");
        }
    }
}

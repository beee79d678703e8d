//! The statistics of repeated measurements.

use anyhow::Result;

/// The values of one figure, in the order of their rounds. There is at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples(Vec<f64>);

/// Takes one sample.
pub type Trial<'a> = Box<dyn Fn() -> Result<f64> + 'a>;

/// Runs every trial once in each round, so that a drift of the machine affects all alike.
pub fn interleave<const N: usize>(rounds: usize, trials: [Trial; N]) -> Result<[Samples; N]> {
    let mut values = [const { vec![] }; N];
    for _ in 0..rounds {
        for (trial, values) in trials.iter().zip(&mut values) {
            values.push(trial()?);
        }
    }
    Ok(values.map(Samples::new))
}

impl Samples {
    pub fn new(values: impl IntoIterator<Item = f64>) -> Self {
        let values = Vec::from_iter(values);
        assert!(!values.is_empty(), "a figure needs a sample");
        Self(values)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn min(&self) -> f64 {
        self.quantile(0.0)
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    pub fn max(&self) -> f64 {
        self.quantile(1.0)
    }

    /// Interpolates between the two nearest values.
    pub fn quantile(&self, fraction: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let place = fraction * (sorted.len() - 1) as f64;
        let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
        below + (above - below) * place.fract()
    }

    /// Divides each value by the baseline's of the same round.
    pub fn ratios_to(&self, baseline: &Self) -> Self {
        assert_eq!(self.len(), baseline.len(), "both ran in every round");
        Self::new(self.0.iter().zip(&baseline.0).map(|(value, baseline)| value / baseline))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn the_median_is_the_middle_value_or_between_the_middle_two() {
        assert_eq!(Samples::new([7.0]).median(), 7.0);
        assert_eq!(Samples::new([900.0, 1.0, 3.0]).median(), 3.0);
        assert_eq!(Samples::new([4.0, 900.0, 1.0, 3.0]).median(), 3.5);
    }

    #[test]
    fn quantiles_go_from_the_least_value_to_the_greatest() {
        let samples = Samples::new((0..=100).rev().map(f64::from));
        assert_eq!([samples.min(), samples.quantile(0.99), samples.max()], [0.0, 99.0, 100.0]);
        assert_eq!(Samples::new([10.0, 20.0]).quantile(0.25), 12.5);
    }

    #[test]
    fn ratios_pair_the_values_of_a_round() {
        let ratios = Samples::new([30.0, 4.0, 10.0]).ratios_to(&Samples::new([10.0, 1.0, 20.0]));
        assert_eq!(ratios, Samples::new([3.0, 4.0, 0.5]));
    }

    #[test]
    fn trials_take_turns() {
        let calls = Cell::new(0.0);
        let trial = || Ok(calls.replace(calls.get() + 1.0));
        let samples = interleave(2, [Box::new(trial), Box::new(trial)]).unwrap();
        assert_eq!(samples, [Samples::new([0.0, 2.0]), Samples::new([1.0, 3.0])]);
    }
}

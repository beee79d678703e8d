//! A measured figure, and whether it meets its goal.

use crate::samples::Samples;

pub struct Figure {
    pub name: String,
    pub unit: &'static str,
    pub samples: Samples,
    pub comparison: Option<Comparison>,
    /// Concerns the ratio where there is a comparison, and otherwise the figure itself.
    pub goal: Option<Goal>,
}

pub struct Comparison {
    pub baseline: &'static str,
    pub ratios: Samples,
}

#[derive(Clone, Copy)]
pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
    Under(f64),
    Exactly(f64),
}

impl Goal {
    /// Its sign, and its number.
    pub fn parts(self) -> (&'static str, f64) {
        match self {
            Self::AtLeast(bound) => ("≥", bound),
            Self::AtMost(bound) => ("≤", bound),
            Self::Under(bound) => ("<", bound),
            Self::Exactly(value) => ("=", value),
        }
    }
}

impl Figure {
    pub fn new(name: impl Into<String>, unit: &'static str, samples: &Samples) -> Self {
        Self { name: name.into(), unit, samples: samples.clone(), comparison: None, goal: None }
    }

    /// A figure that is measured once.
    pub fn single(name: impl Into<String>, unit: &'static str, value: f64) -> Self {
        Self::new(name, unit, &Samples::new([value]))
    }

    pub fn against(self, baseline: &'static str, samples: &Samples) -> Self {
        let ratios = self.samples.ratios_to(samples);
        Self { comparison: Some(Comparison { baseline, ratios }), ..self }
    }

    pub fn goal(self, goal: Goal) -> Self {
        Self { goal: Some(goal), ..self }
    }

    pub fn meets_goal(&self) -> Option<bool> {
        let median = self.comparison.as_ref().map_or(&self.samples, |it| &it.ratios).median();
        self.goal.map(|goal| match goal {
            Goal::AtLeast(bound) => median >= bound,
            Goal::AtMost(bound) => median <= bound,
            Goal::Under(bound) => median < bound,
            Goal::Exactly(value) => median == value,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_goal_judges_the_median() {
        let figure = || Figure::new("", "", &Samples::new([1.0, 5.0, 100.0]));
        let meets = |goal| figure().goal(goal).meets_goal().unwrap();
        assert!(meets(Goal::AtLeast(5.0)) && !meets(Goal::AtLeast(6.0)));
        assert!(meets(Goal::AtMost(5.0)) && !meets(Goal::AtMost(4.0)));
        assert!(meets(Goal::Under(6.0)) && !meets(Goal::Under(5.0)));
        assert!(meets(Goal::Exactly(5.0)) && !meets(Goal::Exactly(1.0)));
        assert_eq!(figure().meets_goal(), None);
    }

    #[test]
    fn with_a_baseline_a_goal_judges_the_ratio() {
        let figure = Figure::single("", "", 100.0).against("", &Samples::new([50.0]));
        assert_eq!(figure.goal(Goal::AtLeast(3.0)).meets_goal(), Some(false));
    }
}

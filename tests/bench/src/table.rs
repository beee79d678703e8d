//! Figures as a Markdown table.

use crate::figure::Figure;
use crate::samples::Samples;

const HEAD: &str = "\
| Figure | Unit | Median | Min-max | Ratio (min-max) | Baseline | Goal | Met |
|---|---|--:|--:|--:|---|--:|---|
";
const LEGEND: &str = "
A ratio is the median of the rounds' ratios. A figure with no spread was measured once.
";

pub fn render(figures: &[Figure]) -> String {
    format!("{HEAD}{}{LEGEND}", figures.iter().map(row).collect::<String>())
}

fn row(figure: &Figure) -> String {
    let comparison = figure.comparison.as_ref();
    let ratio = comparison.map(|it| {
        let spread = spread(&it.ratios).map(|spread| format!(" ({spread})"));
        format!("{}x{}", number(it.ratios.median()), spread.unwrap_or_default())
    });
    let goal = figure.goal.map(|goal| {
        let (relation, bound) = goal.parts();
        format!("{relation} {}{}", number(bound), if comparison.is_some() { "x" } else { "" })
    });
    let cells = [
        figure.name.as_str(),
        figure.unit,
        &number(figure.samples.median()),
        &spread(&figure.samples).unwrap_or_default(),
        &ratio.unwrap_or_default(),
        comparison.map_or("", |it| it.baseline),
        &goal.unwrap_or_default(),
        figure.meets_goal().map_or("", |met| if met { "yes" } else { "**no**" }),
    ];
    format!("| {} |\n", cells.join(" | "))
}

fn spread(samples: &Samples) -> Option<String> {
    (samples.len() > 1).then(|| format!("{}-{}", number(samples.min()), number(samples.max())))
}

/// Three significant digits, which is more than the noise allows.
pub fn number(value: f64) -> String {
    let rounded: f64 = format!("{value:.2e}").parse().expect("a number that Rust printed");
    match rounded.abs() {
        1e6.. => format!("{}M", rounded / 1e6),
        1e4.. => format!("{}k", rounded / 1e3),
        _ => rounded.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::figure::Goal;

    #[test]
    fn numbers_have_three_significant_digits() {
        let values = [0.0, 0.012_345, 30.0, 1234.5, 12_345.0, 999_999.0, 23_456_789.0];
        assert_eq!(values.map(number), ["0", "0.0123", "30", "1230", "12.3k", "1M", "23.5M"]);
    }

    #[test]
    fn a_row_shows_the_spread_the_ratio_and_the_verdict() {
        let figure = Figure::new("Work", "tags/s", &Samples::new([40.0, 10.0, 30.0]))
            .against("peer", &Samples::new([10.0, 10.0, 15.0]))
            .goal(Goal::AtLeast(3.0));
        let expected = "| Work | tags/s | 30 | 10-40 | 2x (1-4) | peer | ≥ 3x | **no** |\n";
        assert_eq!(row(&figure), expected);
    }
}

//! Runs each example with the commands in its README, which shows how their output ends.

use std::fs;

use crate::harness::{Project, finish, repository};
use crate::pages::{follow, with_examples};

fn run_as_documented(example: &str) -> Project {
    let readme = fs::read_to_string(repository(&format!("examples/{example}/README.md"))).unwrap();
    let project = with_examples();
    let compared = follow(&project, &readme).unwrap_or_else(|failure| panic!("{failure}"));
    assert!(compared > 0, "the README shows no output");
    project
}

#[test]
fn typescript_to_c() {
    run_as_documented("typescript-to-c");
}

#[test]
fn cart_pole() {
    run_as_documented("cart-pole");
}

#[test]
fn cart_pole_reuse() {
    run_as_documented("cart-pole-reuse");
}

#[test]
fn kalman() {
    run_as_documented("kalman");
}

#[test]
fn c_to_typescript() {
    run_as_documented("c-to-typescript");
}

#[test]
fn mandelbrot() {
    run_as_documented("mandelbrot");
}

#[test]
fn trellis() {
    run_as_documented("trellis");
}

#[test]
fn mlang() {
    run_as_documented("mlang");
}

#[test]
fn minijava() {
    run_as_documented("minijava");
}

/// The temperature after a week, and the cost. Sampled every 10 minutes, the room comes nearer to
/// a steady temperature by one factor in each step, so each hour's energy is a geometric series.
fn heated_house_in_closed_form(gain: f64, forward: f64) -> [f64; 2] {
    let (loss, capacity, outside, target, first, hours) = (0.2, 8.0, 5.0, 20.0, 16.0, 1.0f64 / 6.0);
    let kept = (-hours * loss / capacity).exp();
    let factor = kept - (1.0 - kept) * gain / loss;
    let steady = (loss * outside + gain * target + forward * (target - outside)) / (loss + gain);
    let cost = |hour: i32| {
        let gaps =
            (first - steady) * factor.powi(6 * hour) * (1.0 - factor.powi(6)) / (1.0 - factor);
        let energy = hours * (6.0 * loss * (steady - outside) - gain * gaps);
        energy * if (7..22).contains(&(hour % 24)) { 0.3 } else { 0.12 }
    };
    [steady + (first - steady) * factor.powi(6 * 168), (0..168).map(cost).sum()]
}

#[test]
fn heated_house() {
    let project = run_as_documented("heated-house");
    let table = String::from_utf8(project.read("house.csv")).unwrap();
    assert_eq!(table.lines().count(), 1 + 4 * 2);
    for row in table.lines().skip(1) {
        let numbers = Vec::from_iter(row.split(',').filter_map(|cell| cell.parse::<f64>().ok()));
        let [_, gain, forward, temperature, total] = numbers[..] else { panic!("{row}") };
        let expected = heated_house_in_closed_form(gain, forward);
        let is_close = |got: f64, expected: f64| (got / expected - 1.0).abs() < 1e-10;
        assert!(
            is_close(temperature, expected[0]) && is_close(total, expected[1]),
            "{row} {expected:?}"
        );
    }
    let plot = String::from_utf8(project.read("house.svg")).unwrap();
    for text in ["bill.total (EUR)", "controller.gain (kW/K)", "controller.forward = 0.2"] {
        assert!(plot.contains(text), "{text}");
    }
}

#[test]
fn perception() {
    let project = run_as_documented("perception");
    let diff = |other: &str, flags: &[&str]| {
        let mut command = project.lfc_command();
        finish(
            command
                .current_dir(project.path("examples/perception"))
                .args(["diff", "live.rec", other])
                .args(flags),
        )
    };
    diff("same.rec", &[]).assert_success();
    diff("plain.rec", &[]).assert_failure().assert_prints("model.chances");
    diff("plain.rec", &["--tolerance", "1e-9"]).assert_failure().assert_prints("in 5 of 15 values");
}

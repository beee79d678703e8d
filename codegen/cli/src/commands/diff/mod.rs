//! `lfc-multi diff`

mod by_port;
mod exact;

use std::path::PathBuf;

use clap::Args;
use lfc_inspect::comparison::Tolerance;
use lfc_model::Diagnostic;

use crate::console::{Console, deliver};

#[derive(Args)]
pub(crate) struct Options {
    /// What a program's `--record` wrote
    first: PathBuf,
    second: PathBuf,
    /// Floating-point numbers agree within this share of the larger, such as 1e-5
    #[arg(long, value_name = "SHARE", value_parser = parse_tolerance)]
    #[arg(allow_negative_numbers = true)]
    tolerance: Option<f64>,
    /// Any numbers agree within this distance
    #[arg(long, value_name = "DISTANCE", value_parser = parse_tolerance)]
    #[arg(allow_negative_numbers = true)]
    absolute_tolerance: Option<f64>,
    /// Compare only this port; `*` stands for any text. It can be repeated
    #[arg(long = "port", value_name = "NAME")]
    ports: Vec<String>,
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|it| (0.0..f64::INFINITY).contains(it));
    number.ok_or("write a number that is not negative, such as 1e-5")
}

pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let paths = [&*options.first, &*options.second];
    let report = match (options.tolerance, options.absolute_tolerance) {
        (None, None) if options.ports.is_empty() => exact::diff(paths).map_err(Diagnostic::error),
        (relative, absolute) => {
            let [relative, absolute] = [relative, absolute].map(Option::unwrap_or_default);
            by_port::diff(paths, &options.ports, Tolerance { relative, absolute }, console)
        }
    };
    let Ok((lines, succeeded)) = report.map_err(|error| console.show([error])) else {
        return false;
    };
    console.show(deliver((lines.join("\n") + "\n").as_bytes()).err());
    succeeded && console.errors() == 0
}

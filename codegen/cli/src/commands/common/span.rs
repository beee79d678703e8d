//! `--from` and `--to`, for the commands that take part of a recording.

use std::ops::RangeInclusive;

use clap::Args;
use lfc_model::Diagnostic;
use lfc_program::{parse_time, units};
use lfc_protocol::Tag;

#[derive(Args)]
pub(crate) struct SpanOptions {
    /// Leave out what came before this time from the start, such as `90s`
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    from: Option<i64>,
    /// Leave out what came after this time from the start
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    to: Option<i64>,
}

impl SpanOptions {
    /// Both ends count, with all their microsteps.
    pub(crate) fn tags(&self) -> Result<RangeInclusive<Tag>, Diagnostic> {
        let (from, to) = (self.from.unwrap_or(0), self.to.unwrap_or(units::FOREVER));
        if from > to {
            let [from, to] = [from, to].map(units::format);
            return Err(Diagnostic::error(format!("--from {from} is later than --to {to}")));
        }
        Ok(Tag::at(from)..=Tag { time: to, microstep: u32::MAX })
    }
}

//! How one test went, and the words for that.

use std::io;
use std::path::Path;
use std::time::Duration;

use serde_json::json;

use crate::console::Format;

pub(super) enum Passed {
    AsItWas,
    /// Its table has been rewritten.
    Updated,
}

#[derive(Clone)]
pub(super) struct Failure {
    pub reason: String,
    pub output: String,
}

impl Failure {
    pub(super) fn because(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), output: String::new() }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::because(format!("cannot test it: {error}"))
    }
}

pub(super) fn describe(
    file: &Path,
    outcome: &Result<Passed, Failure>,
    took: Duration,
    format: Format,
) -> String {
    let (file, seconds) = (file.to_string_lossy(), took.as_secs_f64());
    match (format, outcome) {
        (Format::Human, Ok(Passed::AsItWas)) => format!("ok    {file} ({seconds:.1} s)"),
        (Format::Human, Ok(Passed::Updated)) => format!("wrote {file} ({seconds:.1} s)"),
        (Format::Human, Err(Failure { reason, output })) => {
            let quoted: String = output.lines().map(|line| format!("\n      | {line}")).collect();
            format!("FAIL  {file} ({seconds:.1} s): {reason}{quoted}")
        }
        (Format::Json, _) => {
            let failure = outcome.as_ref().err();
            let failure = failure.map(|it| json!({ "reason": it.reason, "output": it.output }));
            json!({ "file": file, "seconds": seconds, "failure": failure }).to_string()
        }
    }
}

//! Types that cross languages.

mod languages;
mod matrix;
mod values;

use crate::harness::{Project, repository};

#[test]
fn a_value_that_cannot_cross_fails_the_run_and_names_its_port() {
    let project = Project::new();
    project.build(repository("tests/programs/crossing/Faults.lf")).assert_success();
    project.execute("Faults", &[]).assert_passes(1);
    for (fault, port) in [
        ("negative time to Rust", "r.span"),
        ("negative time to TypeScript", "t.span"),
        ("invalid UTF-8 to Rust", "r.text"),
        ("invalid UTF-8 to TypeScript", "t.text"),
        ("invalid bytes as a string", "r.raw"),
        ("NUL from Rust", "c.text"),
        ("NUL from TypeScript", "c.text"),
        ("time too long", "r.long_span"),
        ("too large", "`small`"),
        ("fraction", "`small`"),
        ("negative bigint", "`big`"),
        ("wrong length", "t.pair"),
        ("half a character", "t.word"),
    ] {
        let ran = project.execute("Faults", &["--fault", fault]);
        let is_error = |line: &&str| line.to_lowercase().contains("error");
        let named = ran.stderr.lines().filter(is_error).any(|line| line.contains(port));
        assert!(named, "{fault} should name {port}: {ran}");
        ran.assert_failure().assert_omits("Delivered");
    }
}

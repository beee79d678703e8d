//! NumPy takes and gives tensors with no copy, and those that do not fit are refused.

use std::fs;

use crate::harness::{Outcome, Project, command_with_python, finish, repository};

fn with_numpy(language: &str) -> Outcome {
    let text = fs::read_to_string(repository(&format!("tests/e2e/dlpack/{language}.lf"))).unwrap();
    let project = Project::with_main(&text);
    project.build_with(&["--embeddable"]).assert_success();
    let mut python = command_with_python("python3");
    finish(python.arg(repository("tests/e2e/dlpack/host.py")).arg(project.path("out")))
}

#[test]
fn in_c() {
    let ran = with_numpy("C");
    ran.assert_passes(1);
    for reason in ["not side by side", "of another type", "another number of dimensions"] {
        let names_both = |line: &str| line.contains(reason) && line.contains("source.frame`");
        assert!(ran.stdout.lines().any(names_both), "{reason}: {ran}");
    }
}

#[test]
fn in_rust() {
    with_numpy("Rust")
        .assert_passes(1)
        .assert_prints("its strides are [1, 3], and not [3, 1]")
        .assert_prints("its elements are `i32`, and not `f32`")
        .assert_prints("its rank is 1, and not 2");
}

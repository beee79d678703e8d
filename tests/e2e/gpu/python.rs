//! Python's `@device` ports, on the CPU and on the stand-in.

use std::process::Command;
use std::sync::LazyLock;

use super::{Program, Toolkit, assert_clean};
use crate::harness::{Outcome, Project, build_text, finish, repository};

const VALUES: &str = "tests/e2e/gpu/python/Values.lf";

fn with_numpy(mut command: Command, arguments: &[&str]) -> Outcome {
    static PACKAGES: LazyLock<String> = LazyLock::new(|| {
        let installed = finish(&mut Command::new(repository("tests/install-python")));
        installed.assert_success().stdout.trim_end().into()
    });
    finish(command.args(arguments).env("PYTHONPATH", &*PACKAGES))
}

#[test]
fn values_on_the_cpu_in_each_placement_and_in_a_replay() {
    let project = Project::new();
    let run = |name, arguments: &[&str]| {
        with_numpy(project.bin_command(name), arguments).assert_passes(1).assert_omits("is staged");
    };
    project.build(repository(VALUES)).assert_success();
    run("Values", &["--record", "live"]);
    run("federate__back", &["--replay", "live"]);
    finish(&mut project.build_command_with(repository(VALUES), &["--one-process"]))
        .assert_success();
    run("Values", &["--replay", "live", "--record", "again"]);
    project.lfc(&["diff", "live", "again"]).assert_success();
    run("Values", &[]);
}

#[test]
fn values_on_the_stand_in() {
    let program = Program::build(VALUES, Toolkit::Newest);
    assert_clean(&with_numpy(program.command(), &[]), 1).assert_omits("is staged");
}

#[test]
fn work_on_any_stream_is_ordered_and_a_failure_is_named() {
    let program = Program::build("tests/e2e/gpu/python/Streams.lf", Toolkit::Newest);
    let run = |arguments: &[&str], variables: &[(&str, &str)]| {
        let mut command = program.command();
        command.envs(variables.iter().copied());
        with_numpy(command, arguments)
    };
    assert_clean(&run(&["--card", "1"], &[("STANDIN_DEVICES", "2")]), 6)
        .assert_prints("uses GPU 1");
    run(&["--card", "1"], &[]).assert_failure().assert_prints("cannot use GPU 1: this host has 1");

    program.build_with(&["--one-process"]);
    assert_clean(&run(&[], &[("STANDIN_SEED", "1")]), 6);
    for fault in ["cuCtxSynchronize=skip", "cuStreamWaitEvent=skip"] {
        let is_caught = (0..10).any(|seed| {
            let ran = run(&[], &[("STANDIN_FAIL", fault), ("STANDIN_SEED", &seed.to_string())]);
            !ran.succeeded() && ran.output().contains("AssertionError: frame ")
        });
        assert!(is_caught, "no frame is wrong with {fault}");
    }

    // The interpreter outlives each, and runs the other federates to their end.
    for (mistake, message) in [
        ("large", "the device has no room"),
        ("shape", "expected `u32[_, 2]`, but got the shape [2, 3]"),
    ] {
        let ran = run(&["--mistake", mistake], &[]);
        ran.assert_failure().assert_prints(message).assert_prints("`Streams.chain.source`");
        assert_eq!(ran.pass_lines(), 1, "{ran}");
    }
}

#[test]
fn only_numbers_go_on_the_device() {
    let text = "target Python\nstruct P { x: u8 }\n\
                reactor A {\n@device input i: P[]\n@device output o\n}\nmain reactor { a = new A() }";
    let built = build_text(text);
    built.assert_error_at("Main.lf:4:18", "an array of numbers");
    built.assert_error_at("Main.lf:5:16", "an array of numbers");
}

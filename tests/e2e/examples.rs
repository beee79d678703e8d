//! Runs each example with the command in its README, which shows how its output ends.

use std::fs;

use crate::harness::{Project, repository};

fn run_as_documented(example: &str) {
    let readme =
        fs::read_to_string(repository("examples").join(example).join("README.md")).unwrap();
    let blocks: Vec<_> = readme.split("```").skip(1).step_by(2).collect();
    let command = blocks[0].strip_prefix("sh\nlfc-multi ").expect("the command comes first");

    let project = Project::new();
    std::os::unix::fs::symlink(repository("examples"), project.path("examples")).unwrap();
    let ran = project.lfc(&command.split_whitespace().collect::<Vec<_>>());
    let lines = |text: &str| text.trim().lines().map(|it| format!("{}\n", it.trim_end())).collect();
    let [printed, shown]: [String; 2] = [&ran.assert_success().stdout, blocks[1]].map(lines);
    assert!(printed.ends_with(&shown), "the README differs: {ran}");
}

#[test]
fn typescript_to_c() {
    run_as_documented("typescript-to-c");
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

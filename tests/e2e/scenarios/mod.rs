//! The same scenarios in C, Rust and TypeScript, which must all give the traces of the table.

mod table;
mod vocabulary;

use table::{SCENARIOS, Scenario};
use vocabulary::{Language, translate};

use crate::harness::{Outcome, Project};

/// All the scenarios side by side, so that each language takes one build.
fn build(language: Language, kind: &str) -> Project {
    let mut text = format!("target {language:?} {{ timeout: 30 ms }}\n");
    let mut instances = String::new();
    for Scenario { name, reactors, .. } in SCENARIOS {
        text += &translate(&reactors.replace("$log(", &format!("$log({name}, ")), language);
        let arguments = if *name == "Ending" { "stop_at = stop_at" } else { "" };
        instances += &format!("the{name} = new {name}({arguments})\n");
    }
    text += &format!("{kind} reactor(stop_at: time = 1 h) {{\n{instances}}}");
    let project = Project::with_main(&text);
    project.build("Main.lf").assert_success();
    project
}

#[track_caller]
fn trace(ran: &Outcome, name: &str) -> Vec<String> {
    let mark = format!("<{name}> ");
    let lines = ran.assert_success().stdout.lines();
    lines.filter_map(|line| Some(line.split_once(&mark)?.1.into())).collect()
}

#[track_caller]
fn assert_traces(ran: &Outcome) {
    let differences = SCENARIOS.iter().filter_map(|Scenario { name, expected, .. }| {
        let got = trace(ran, name);
        (got != *expected).then(|| format!("{name}\nexpected {expected:?}\n     got {got:?}\n"))
    });
    let differences: String = differences.collect();
    assert!(differences.is_empty(), "{differences}");
}

fn in_one_process(language: Language) {
    let project = build(language, "main");
    assert_traces(&project.execute("Main", &[]));
    assert_traces(&project.execute("Main", &["--workers", "1"]));
    let stopped = project.execute("Main", &["--stop_at", "10 ms"]);
    assert_eq!(trace(&stopped, "Ending"), ["10.0 stop 0", "10.1 shutdown 2"]);
}

#[test]
fn in_c() {
    in_one_process(Language::C);
}

#[test]
fn in_rust() {
    in_one_process(Language::Rust);
}

#[test]
fn in_typescript() {
    in_one_process(Language::TypeScript);
}

#[test]
fn in_a_federate_each() {
    assert_traces(&build(Language::C, "federated").execute("Main", &[]));
}

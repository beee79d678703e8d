//! The same scenarios in each language, which must all give the traces of the table.

mod random;
mod table;
mod vocabulary;

use table::{SCENARIOS, Scenario};
use vocabulary::{LANGUAGES, Language, translate};

use crate::harness::{Outcome, Project};

/// All the scenarios side by side, so that each language takes one build. Reactors take turns with
/// the languages, except that one which extends another has the language before it.
fn build(languages: &[Language], kind: &str) -> Project {
    let target = match languages {
        [one] => format!("{one:?}"),
        _ => "Polyglot".into(),
    };
    let mut text = format!("target {target} {{ timeout: 30 ms }}\n");
    let (mut instances, mut turn) = (String::new(), 0);
    for Scenario { name, reactors, .. } in SCENARIOS {
        for reactor in reactors.split("\n        reactor ").skip(1) {
            turn += usize::from(!reactor.contains(" extends "));
            let language = languages[turn % languages.len()];
            if languages.len() > 1 {
                text += &format!("@language({language:?}) ");
            }
            let reactor = reactor.replace("$log(", &format!("$log({name}, "));
            text += &format!("reactor {}\n", translate(&reactor, language));
        }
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

fn in_one_process(languages: &[Language]) {
    let project = build(languages, "main");
    assert_traces(&project.execute("Main", &[]));
    assert_traces(&project.execute("Main", &["--workers", "1"]));
    let stopped = project.execute("Main", &["--stop_at", "10 ms"]);
    assert_eq!(trace(&stopped, "Ending"), ["10.0 stop 0", "10.1 shutdown 2"]);
    let flags =
        ["step=3 ms", "gains=[1, 2]", "bank[1].by=9"].map(|it| format!("--set=theComputing.{it}"));
    let set = project.execute("Main", &flags.each_ref().map(String::as_str));
    assert_eq!(trace(&set, "Computing"), ["3.0 by 10", "6.0 by 9", "16.0 by 15"]);
}

#[test]
fn in_c() {
    in_one_process(&[Language::C]);
}

#[test]
fn in_rust() {
    in_one_process(&[Language::Rust]);
}

#[test]
fn in_typescript() {
    in_one_process(&[Language::TypeScript]);
}

#[test]
fn in_python() {
    in_one_process(&[Language::Python]);
}

#[test]
fn in_cpp() {
    in_one_process(&[Language::Cpp]);
}

#[test]
fn in_a_mix_of_languages() {
    in_one_process(&LANGUAGES);
}

#[test]
fn in_a_federate_each() {
    for language in [Language::C, Language::Python, Language::Cpp] {
        assert_traces(&build(&[language], "federated").execute("Main", &[]));
    }
}

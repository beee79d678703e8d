//! Federates that come back, and what they save.

use lfc_model::View;
use lfc_program::{Connection, Encoding, PortId, Program, Restart};

use crate::programs::{connections, split, wire};

fn sharing(connection: &Connection) -> String {
    let can_share = connection.wire.as_ref().is_some_and(|wire| wire.can_share);
    wire(connection) + if can_share { " or shared" } else { "" }
}

/// For each class that saves anything: its name, its saved state and its hooks.
fn saved(views: &[View]) -> Vec<String> {
    let classes = views.iter().flat_map(|view| &view.classes);
    let lines = classes.filter_map(|class| {
        let (saving, reactor) = (class.saving.as_ref()?, &class.reactor);
        let states = saving.states.iter().map(|&it| reactor.states[it].name.to_string());
        let hooks = [saving.save, saving.restore].into_iter().flatten();
        let words = states.chain(hooks.map(|it| format!("{}()", reactor.methods[it].name)));
        Some(format!("{}: {}", reactor.name, Vec::from_iter(words).join(" ")))
    });
    lines.collect()
}

fn can_save(program: &Program) -> Vec<bool> {
    program.federates.iter().map(|federate| federate.obstacle_to_saving.is_none()).collect()
}

#[test]
fn the_innermost_attribute_counts_for_each_federate() {
    let (program, _) = split(
        "target Polyglot
        @language(C) reactor Plain {}
        @language(Rust) reactor Other {}
        reactor Pair { a = new Plain() @restart(exact) b = new Other() }
        federated reactor {
          @restart(fresh, attempts = 2, backoff = 3 ms) pair = new Pair()
          @transient bank = new[2] Plain()
          stays = new Plain()
        }",
    );
    let fresh = Restart { is_exact: false, attempts: 2, backoff: 3_000_000 };
    let exact = Restart { is_exact: true, attempts: Restart::ATTEMPTS, backoff: Restart::BACKOFF };
    let found = Vec::from_iter(program.federates.iter().map(|it| (it.is_transient, it.restart)));
    let transient = (true, None);
    let expected =
        [(false, Some(fresh)), (false, Some(exact)), transient, transient, (false, None)];
    assert_eq!(found, expected);
    assert_eq!(can_save(&program), [false, true, false, false, false]);
}

#[test]
fn only_a_federate_that_saves_gets_code_for_it() {
    let (program, views) = split(
        "target C
        reactor Counter { input in: int state count: int state gain: double }
        reactor Logger {
          state file: FILE*
          state offset: i64
          method other() {= =}
          @restore method reopen() {= =}
          @save method flush() {= =}
        }
        reactor Stateless { counter = new Counter() logger = new Logger() }
        federated reactor { plain = new Stateless() @restart(exact) exact = new Stateless() }",
    );
    assert!(saved(&views[..1]).is_empty());
    assert_eq!(saved(&views[1..]), ["Counter: count gain", "Logger: offset flush() reopen()"]);
    let of_ports = PortId::all(&program.ports).map(|(id, _)| program.saved(id).encodings.clone());
    assert_eq!(Vec::from_iter(of_ports), [vec![], vec![Encoding::Portable]]);
}

#[test]
fn a_federate_that_cannot_save_says_why() {
    let (result, _) = crate::split(
        "target C
        reactor Logger { state file: FILE* state lines: int }
        federated reactor { @restart(exact) logger = new Logger() }",
    );
    let (program, views) = result.unwrap();
    let reason = program.federates[0].obstacle_to_saving.as_deref();
    assert_eq!(reason, Some("`Logger.file` is a `FILE*`, which cannot be saved"));
    assert!(saved(&views).is_empty());
}

#[test]
fn a_message_that_may_be_sent_again_is_bytes_on_the_host() {
    let (program, _) = split(
        "target Rust
        reactor Source { output plain: f32[] @device output out: f32[] }
        reactor Sink { input plain: f32[] @device input in: f32[] }
        federated reactor {
          source = new Source()
          stays = new Sink() @transient joins = new Sink() @restart(exact) exact = new Sink()
          (source.plain)+ -> stays.plain, joins.plain, exact.plain
          (source.out)+ -> stays.in, joins.in, exact.in
        }",
    );
    let expected = [
        "source.plain -> stays.plain: Portable or shared",
        "source.plain -> joins.plain: Portable or shared",
        "source.plain -> exact.plain: Portable",
        "source.out -> stays.in: Device",
        "source.out -> joins.in: Portable",
        "source.out -> exact.in: Portable",
    ];
    assert_eq!(connections(&program, sharing), expected);
}

#[test]
fn checkpoints_keep_what_waits_between_enclaves_and_on_delays() {
    let text = |properties: &str| {
        format!(
            "target C {properties}
            reactor Relay {{ input in: int output out: int }}
            main reactor {{
              a = new Relay() b = new Relay() @enclave c = new Relay()
              a.out -> b.in after 1 ms
              b.out -> c.in
            }}"
        )
    };
    let detail = |it: &Connection| format!("{} {:?}", sharing(it), it.stored.encodings);
    let plain = ["a.out -> b.in: shared []", "b.out -> c.in: shared [Portable]"];
    assert_eq!(connections(&split(&text("")).0, detail), plain);
    let saving = ["a.out -> b.in: shared [Portable]", "b.out -> c.in: Portable []"];
    assert_eq!(connections(&split(&text("{ checkpoints: true }")).0, detail), saving);
}

#[test]
fn the_digest_of_state_follows_its_types_and_not_the_code() {
    let digest = |field: &str, name: &str, code: &str| {
        let text = format!(
            "target C {{ checkpoints: true }} struct Pose {{ x: {field} }}
            main reactor {{ state {name}: Pose[2] reaction(startup) {{= {code} =}} }}"
        );
        split(&text).0.recordable.classes[0].state
    };
    let first = digest("f32", "poses", "");
    assert_eq!(first, digest("f32", "poses", "lf_request_stop();"));
    assert_ne!(first, digest("f64", "poses", ""));
    assert_ne!(first, digest("f32", "goals", ""));
}

#[test]
fn leaving_is_told_from_stopping() {
    let calls = |main: &str| {
        let text = format!(
            "target C
            reactor Calls {{
              reaction(startup) {{= =}}
              reaction(startup) {{= lf_request_stop(); =}}
              reaction(startup) {{= lf_stop(); =}}
              @stops reaction(startup) {{= =}}
            }}
            reactor Idle {{}}
            {main} reactor {{ calls = new Calls() @enclave idle = new Idle() }}"
        );
        let (mut program, views) = crate::split(&text).0.unwrap();
        lfc_backend::mark_stops(&mut program, &views, &vec![]);
        Vec::from_iter(program.reactions.iter().map(|it| (it.may_stop, it.may_leave)))
    };
    assert_eq!(calls("federated"), [(false, false), (true, false), (false, true), (true, true)]);
    assert_eq!(calls("main"), [(false, false), (true, false), (true, false), (true, false)]);
}

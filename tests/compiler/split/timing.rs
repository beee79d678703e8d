//! Kept values, bounded waits, hangs and losses, and the enclaves of federates.

use lfc_program::{Connection, OnLoss, Program};

use crate::programs::{connections, split, time, wire};

fn timing(connection: &Connection) -> String {
    let delays = connection.delays.iter().map(|&it| format!(" after {}", time(it)));
    (delays.chain(connection.physical.then(|| " physical".into())))
        .chain(connection.keep.map(|it| format!(" keep {it}")))
        .chain(connection.absent_after.iter().map(|&it| format!(" absent after {}", time(it))))
        .collect()
}

fn maxwaits(program: &Program) -> Vec<String> {
    let partitions = program.partitions.iter();
    partitions.map(|it| format!("{} {}", it.name, it.maxwait.map_or("none".into(), time))).collect()
}

#[test]
fn the_least_keep_on_a_route_counts() {
    let (program, _) = split(
        "target Polyglot { start: ready, deadlines: off }
        const FEW: u8 = 3
        @language(C) reactor Source { output out: i32 @keep(FEW) physical action seen }
        @language(Rust) reactor Sink { input in: i32 }
        reactor Pair { output out: i32 a = new Source() b = new Sink() @keep(2) a.out ~> out }
        federated reactor { pair = new Pair() sink = new Sink() @keep(5) pair.out ~> sink.in }",
    );
    assert_eq!(connections(&program, timing), ["pair.a.out -> sink.in physical keep 2"]);
    assert_eq!(program.actions[0].keep, Some(3));
    assert!(program.settings.starts_ready && program.settings.ignores_deadlines);
}

#[test]
fn a_kept_connection_carries_no_handle_to_a_device() {
    let (program, _) = split(
        "target Rust
        reactor Source { @device output out: f32[] }
        reactor Sink { @device input in: f32[] }
        federated reactor {
          source = new Source() all = new Sink() newest = new Sink()
          source.out ~> all.in
          @keep(1) source.out ~> newest.in
        }",
    );
    let expected = ["source.out -> all.in: Device", "source.out -> newest.in: Portable"];
    assert_eq!(connections(&program, wire), expected);
}

#[test]
fn centralized_waits_are_bounded_only_by_attributes() {
    let program = |coordination: &str, main: &str| {
        let text = format!(
            "target C {{ coordination: {coordination} }}
            reactor Reader {{ input in: int reaction(in) {{= =}} STAA(7 ms) {{= =}} }}
            reactor Old(STA: time = 3 ms) {{ output out: int }}
            reactor Robot {{ @enclave plain = new Reader() @enclave @maxwait(1 ms) own = new Reader() }}
            {main} reactor {{
              old = new Old() reader = new Reader()
              {enclave} @maxwait(2 ms) robot = new Robot()
              {enclave} bounded = new Reader()
              old.out -> reader.in
              @absent_after(5 ms) old.out -> bounded.in
            }}",
            enclave = if main == "main" { "@enclave" } else { "" }
        );
        split(&text).0
    };
    let centralized = program("centralized", "federated");
    assert_eq!(
        maxwaits(&centralized).join(", "),
        "old none, reader none, robot 2 ms, robot.plain none, robot.own 1 ms, bounded none"
    );
    let expected = ["old.out -> reader.in", "old.out -> bounded.in absent after 5 ms"];
    assert_eq!(connections(&centralized, timing), expected);
    assert_eq!(
        maxwaits(&program("decentralized", "federated")).join(", "),
        "old flag 0 or 3 ms, reader forever, robot 2 ms, robot.plain 2 ms, robot.own 1 ms, bounded forever"
    );
    let alone = program("decentralized", "main");
    assert_eq!(
        maxwaits(&alone).join(", ").replace("Main.", ""),
        "Main none, robot 2 ms, robot.plain none, robot.own 1 ms, bounded none"
    );
    assert_eq!(connections(&alone, timing), expected);
}

#[test]
fn the_innermost_hang_limit_and_loss_policy_count() {
    let (program, _) = split(
        "target Polyglot
        @language(Rust) reactor Leaf {}
        @language(C) reactor Stage { a = new Leaf() @hang_limit(forever) b = new Leaf() }
        reactor Pair(limit: time = 0) {
          @hang_limit(limit) @on_loss(stop) stage = new Stage()
          leaf = new Leaf()
        }
        federated reactor(limit: time = 5 ms) {
          @hang_limit(1 s) @on_loss(continue) pair = new Pair(limit = limit)
          free = new Leaf()
        }",
    );
    let limit = |it: &lfc_program::Reactor| {
        format!("{} {}", it.name, it.hang_limit.map_or("none".into(), time))
    };
    assert_eq!(
        program.reactors.iter().map(limit).collect::<Vec<_>>().join(", "),
        "Main none, pair 1 s, stage flag 0 or 5 ms, a flag 0 or 5 ms, b none, leaf 1 s, free none"
    );
    let policies: Vec<_> = program.federates.iter().map(|it| it.on_loss).collect();
    assert_eq!(policies, [Some(OnLoss::Stop), Some(OnLoss::Continue), None]);
}

/// The connections of a federation in which `robot` has these members beside its two ports.
#[track_caller]
fn around_robot(members: &str, input: &str) -> Vec<String> {
    let text = format!(
        "target C
        reactor Stage {{ input in: int output out: int reaction(in) {{= =}} }}
        reactor Shell {{ input in: int output out: int @enclave core = new Stage()
          in -> core.in core.out -> out }}
        reactor Robot {{ input in: int output out: int {members} }}
        federated reactor {{
          robot = new Robot() peer = new Stage()
          {input}
          robot.out -> peer.in
        }}"
    );
    connections(&split(&text).0, timing)
}

const LOOP: &str = "@enclave loop = new Stage() in -> loop.in loop.out -> out";
const INPUT: &str = "peer.out -> robot.in";

#[test]
fn values_go_straight_to_and_from_the_enclaves_of_a_federate() {
    let straight = ["robot.loop.out -> peer.in", "peer.out -> robot.loop.in"];
    assert_eq!(around_robot(LOOP, INPUT), straight);
    assert_eq!(
        around_robot(&format!("{LOOP} reaction(in) {{= =}}"), INPUT),
        ["peer.out -> robot.in", straight[0], straight[1]]
    );
    assert_eq!(
        around_robot(LOOP, "@keep(1) peer.out ~> robot.in")[1],
        "peer.out -> robot.loop.in physical keep 1"
    );
    let nested = "@enclave a = new Shell() b = new Shell()
        in -> a.in after 1 ms a.out -> b.in after 0 b.out -> out";
    assert_eq!(
        around_robot(nested, "@absent_after(3 ms) peer.out -> robot.in after 2 ms"),
        [
            "robot.b.core.out -> peer.in",
            "peer.out -> robot.a.core.in after 2 ms after 1 ms absent after 3 ms",
            "robot.a.core.out -> robot.b.core.in after 0",
        ]
    );
}

#[test]
fn a_shortcut_changes_no_tag() {
    let has = |members: &str, input: &str, connection: &str| {
        let all = around_robot(members, input);
        assert!(all.iter().any(|it| it == connection), "{all:?}");
    };
    let fanned_out = format!("{LOOP} reaction(in) {{= =}}");
    has(&fanned_out, "peer.out ~> robot.in", "robot.in -> robot.loop.in");
    let computed = "shell = new Shell() in -> shell.in after {= MSEC(1) =}";
    has(computed, INPUT, "robot.shell.in -> robot.shell.core.in");
    let ring = "shell = new Wire() shell.out -> shell.in after 0
        @enclave loop = new Stage() shell.out -> loop.in }
        reactor Wire { input in: int output out: int in -> out";
    has(ring, INPUT, "robot.shell.out -> robot.loop.in");
}

#[test]
fn a_federate_with_no_enclave_keeps_its_ports() {
    assert_eq!(around_robot(&LOOP.replace("@enclave", ""), INPUT).len(), 4);
}

#[test]
fn only_an_unbounded_wait_of_a_fast_timer_gets_a_warning() {
    let warns = |properties: &str, period: &str, wiring: &str| {
        let (result, shown) = crate::split(&format!(
            "target C {{ {properties} }}
            reactor Knob {{ output out: int physical action turned reaction(turned) -> out {{= =}} }}
            reactor Relay {{ input in: int output out: int reaction(in) -> out {{= =}} }}
            reactor Loop(period: time = 0) {{
              input in: int output out: int timer t(0, period)
              physical action own reaction(own) -> out {{= =}}
            }}
            federated reactor(period: time = {period}, lag: time = 60 ms) {{
              knob = new Knob() relay = new Relay() loop = new Loop(period = period) {wiring}
            }}"
        ));
        assert!(result.is_some(), "{shown}");
        shown.contains("a fast timer waits")
    };
    let direct = "knob.out -> loop.in";
    assert!(warns("", "10 ms", direct));
    assert!(!warns("", "11 ms", direct) && !warns("", "0", direct));
    assert!(!warns("fast: true", "1 ms", direct));
    assert!(!warns("coordination: decentralized", "1 ms", direct));
    for (wiring, expected) in [
        ("knob.out -> relay.in after lag relay.out -> loop.in after 39 ms", true),
        ("knob.out -> relay.in after lag relay.out -> loop.in after 40 ms", false),
        ("knob.out ~> relay.in relay.out -> loop.in", true),
        ("knob.out ~> relay.in after 100 ms relay.out -> loop.in", false),
        ("@absent_after(1 ms) knob.out -> relay.in relay.out -> loop.in", false),
        ("loop.out -> relay.in relay.out -> loop.in", false),
        ("@keep(1) knob.out ~> loop.in", false),
        ("@absent_after(forever) knob.out -> loop.in", false),
        ("@maxwait(1 ms) other = new Loop(period = 1 ms) knob.out -> other.in", false),
    ] {
        assert_eq!(warns("", "1 ms", wiring), expected, "{wiring}");
    }
}

//! The programs and views that the split makes.

use lfc_model::{ChildClass, View};
use lfc_program::units;
use lfc_program::{Connection, PortId, Program, Time};

const C_REACTORS: &str = "
    reactor Source(width: int = 1) { output[width] out: int }
    reactor Sink(width: int = 1) { input[width] in: int }
    reactor One { input in: int output out: int }";

#[track_caller]
pub(crate) fn split(text: &str) -> (Program, Vec<View>) {
    let (result, shown) = crate::split(text);
    assert_eq!(shown, "");
    result.expect("a program")
}

#[track_caller]
fn split_c(main: &str) -> Program {
    split(&format!("target C {C_REACTORS} {main}")).0
}

/// A line for each connection: its ports, and what `detail` says of it.
pub(crate) fn connections(
    program: &Program,
    detail: impl Fn(&Connection) -> String,
) -> Vec<String> {
    let name = |port: PortId| program.port_name(port).replace("Main.", "");
    let line = |it: &Connection| format!("{} -> {}{}", name(it.from), name(it.to), detail(it));
    program.connections.iter().map(line).collect()
}

fn nothing(_: &Connection) -> String {
    String::new()
}

pub(crate) fn wire(connection: &Connection) -> String {
    let Some(wire) = &connection.wire else { return ": shared".into() };
    let widening = wire.widening.as_ref().map(|(from, to)| format!(" {from} to {to}"));
    format!(": {:?}{}", wire.encoding, widening.unwrap_or_default())
}

pub(crate) fn time(time: Time) -> String {
    match time {
        Time::Fixed(nanos) => units::format(nanos),
        Time::Parameter { id, default } => {
            format!("flag {} or {}", id.index, units::format(default))
        }
        Time::Computed { index, .. } => format!("code {index}"),
    }
}

#[test]
fn interleaving_takes_one_channel_of_each_member_in_turn() {
    let program = split_c(
        "main reactor {
          a = new[2] Source(width = 2)
          b = new Sink(width = 4)
          interleaved(a.out) -> b.in
        }",
    );
    let expected = [
        "a[0].out[0] -> b.in[0]",
        "a[1].out[0] -> b.in[1]",
        "a[0].out[1] -> b.in[2]",
        "a[1].out[1] -> b.in[3]",
    ];
    assert_eq!(connections(&program, nothing), expected);
}

#[test]
fn a_broadcast_repeats_its_sources() {
    let program = split_c(
        "main reactor {
          a = new[2] One()
          b = new[4] One()
          (a.out)+ -> b.in
        }",
    );
    let expected = [
        "a[0].out -> b[0].in",
        "a[1].out -> b[1].in",
        "a[0].out -> b[2].in",
        "a[1].out -> b[3].in",
    ];
    assert_eq!(connections(&program, nothing), expected);
}

#[test]
fn widths_come_from_parameters_other_ports_and_connections() {
    let program = split_c(
        "main reactor(n: int = 3, other: int = 0) {
          copy = new[widthof(inferred.out) + 1] One()
          inferred = new[] One()
          a = new[2] Source(width = n)
          a.out -> inferred.in
        }",
    );
    assert_eq!(program.reactors[0].bank_widths, [7, 6, 2]);
    let reasons: Vec<_> = program
        .parameters
        .of(lfc_program::ReactorId(0))
        .iter()
        .map(|it| it.fixed_because.as_deref())
        .collect();
    assert_eq!(reasons, [Some("it sets the width of `out` in `Source`"), None]);
}

#[test]
fn times_are_constants_flags_or_code() {
    let program = split_c(
        "reactor Clock(period: time = 1 s) { timer t(0, period) }
        main reactor(period: time = 5 ms) {
          fixed = new Clock()
          flag = new Clock(period = period)
          code = new Clock(period = {= MSEC(1) * 2 =})
        }",
    );
    let periods: Vec<_> = program.timers.iter().map(|timer| time(timer.period)).collect();
    assert_eq!(periods, ["flag 0 or 1 s", "flag 0 or 5 ms", "code 0"]);
}

const MIXED: &str = "
    target Polyglot
    @language(C) reactor Sensor { output out: int reaction(startup) -> out {= in_c(); =} }
    @language(Rust) reactor Filter {
      input in: i64
      output out: f32
      reaction(in) -> out {= in_rust(); =}
    }
    @language(TypeScript) reactor Screen { input[2] inp: number }
    reactor Station {
      output out: f32
      sensor = new Sensor()
      filter = new Filter()
      sensor.out -> filter.in
      filter.out -> out after 1 ms
    }
    federated reactor {
      stations = new[2] Station()
      screen = new Screen()
      stations.out -> screen.inp after 2 ms
    }";

#[test]
fn a_reactor_that_mixes_languages_dissolves_into_federates() {
    let (program, _) = split(MIXED);
    let processes = program.federates.iter();
    let processes: Vec<_> =
        processes.map(|it| format!("{} {} {}", it.name, it.executable, it.bank_index)).collect();
    let expected = [
        "stations[0].sensor federate__stations__sensor 0",
        "stations[0].filter federate__stations__filter 0",
        "stations[1].sensor federate__stations__sensor 1",
        "stations[1].filter federate__stations__filter 1",
        "screen federate__screen 0",
    ];
    assert_eq!(processes, expected);

    let detail = |it: &Connection| {
        it.delays.iter().map(|&it| format!(" after {}", time(it))).collect::<String>() + &wire(it)
    };
    let expected = [
        "stations[0].filter.out -> screen.inp[0] after 1 ms after 2 ms: Portable f32 to f64",
        "stations[1].filter.out -> screen.inp[1] after 1 ms after 2 ms: Portable f32 to f64",
        "stations[0].sensor.out -> stations[0].filter.in: Portable i32 to i64",
        "stations[1].sensor.out -> stations[1].filter.in: Portable i32 to i64",
    ];
    assert_eq!(connections(&program, detail), expected);
}

#[test]
fn a_view_holds_no_code_of_another_federate() {
    let (_, views) = split(MIXED);
    let summary = |view: &View| {
        let classes = view.classes.iter();
        let reactions = classes.clone().flat_map(|class| &class.reactor.reactions);
        let bodies: Vec<_> = reactions.map(|it| it.body.as_ref().unwrap().text.trim()).collect();
        let foreign = classes.flat_map(|class| &class.children).filter_map(|child| match child {
            ChildClass::Foreign { name, .. } => Some(name.text.as_str()),
            ChildClass::Local(_) => None,
        });
        format!("{:?} {bodies:?} {:?}", view.language, foreign.collect::<Vec<_>>())
    };
    let expected = [
        r#"C ["in_c();"] ["Screen", "Filter"]"#,
        r#"Rust ["in_rust();"] ["Screen", "Sensor"]"#,
        r#"TypeScript [] ["Station"]"#,
    ];
    assert_eq!(views.iter().map(summary).collect::<Vec<_>>(), expected);
}

#[test]
fn values_are_encoded_only_where_they_must_be() {
    let reactors = "
        reactor From { output same: int output narrow: int output own: pose_t }
        reactor To { input same: int input wide: double input own: pose_t }";
    let body = "{ a = new From() b = new To() a.same, a.narrow, a.own -> b.same, b.wide, b.own }";
    let wires = |kind| {
        let program = split_c(&format!("{reactors} {kind} reactor {body}"));
        program.connections.iter().map(wire).collect::<String>()
    };
    assert_eq!(wires("main"), ": shared: Portable i32 to f64: shared");
    assert_eq!(wires("federated"), ": Portable: Portable i32 to f64: Native");
}

#[test]
fn reactions_of_a_federated_reactor_are_a_federate() {
    let program = split_c(
        "federated reactor {
          a = new One()
          reaction(startup) -> a.in {= =}
          reaction(a.out) {= =}
        }",
    );
    let names: Vec<_> = program.federates.iter().map(|it| it.executable.as_str()).collect();
    assert_eq!(names, ["federate__a", "federate__main"]);
    let crossing = program.connections.iter().filter(|it| program.crosses_partitions(it));
    assert_eq!(crossing.count(), 2);
}

#[test]
fn a_bank_is_one_enclave_or_one_each() {
    let program = split_c(
        "main reactor {
          @enclave(workers = 2) together = new[2] One()
          @enclave(each = true) apart = new[2] One()
        }",
    );
    let partitions: Vec<_> = program.partitions.iter().map(|it| (&*it.name, it.workers)).collect();
    let expected = [
        ("Main", None),
        ("Main.together", Some(2)),
        ("Main.apart[0]", None),
        ("Main.apart[1]", None),
    ];
    assert_eq!(partitions, expected);
    assert_eq!(program.processes.len(), 1);
}

#[test]
fn waits_come_from_attributes_parameters_and_handlers() {
    let (program, _) = split(
        "target C { coordination: decentralized }
        reactor Source { output out: int }
        reactor Plain { input in: int }
        reactor Reader { input in: int reaction(in) {= =} STAA(7 ms) {= =} }
        reactor Old(STP_offset: time = 3 ms) { input in: int r = new Reader() in -> r.in }
        federated reactor {
          source = new Source()
          @maxwait(2 ms) plain = new Plain()
          old = new Old()
          @absent_after(5 ms) source.out -> plain.in
          source.out -> old.in
        }",
    );
    let maxwaits: Vec<_> = program.partitions.iter().map(|it| time(it.maxwait.unwrap())).collect();
    assert_eq!(maxwaits, ["forever", "2 ms", "flag 0 or 3 ms"]);
    let expected =
        ["source.out -> plain.in: 5 ms", "source.out -> old.in: 7 ms", "old.in -> old.r.in: 0"];
    assert_eq!(
        connections(&program, |it| format!(
            ": {}",
            time(
                it.absent_after
                    .iter()
                    .copied()
                    .max_by_key(|it| match *it {
                        Time::Fixed(nanos) | Time::Parameter { default: nanos, .. } => nanos,
                        Time::Computed { .. } => 0,
                    })
                    .unwrap_or(Time::Fixed(0))
            )
        )),
        expected
    );
}

#[test]
fn delays_and_exclusive_modes_break_loops() {
    let relay = "reactor Relay { input in: int output out: int reaction(in) -> out {= =} }";
    for link in ["a.out -> a.in after 0", "a.out ~> a.in"] {
        split_c(&format!("{relay} main reactor {{ a = new Relay() {link} }}"));
    }
    split_c(
        "reactor Modal {
          input in: int
          output out: int
          initial mode Listening { reaction(in) {= =} }
          mode Talking { reaction(startup) -> out {= =} }
        }
        main reactor { a = new Modal() a.out -> a.in }",
    );
}

#[test]
fn a_physical_action_keeps_a_program_alive_unless_it_says_otherwise() {
    let keepalive = |properties: &str, action: &str| {
        let text = format!("target C {properties} main reactor {{ {action} action a }}");
        split(&text).0.settings.keepalive
    };
    assert!(keepalive("", "physical"));
    assert!(!keepalive("", "logical"));
    assert!(!keepalive("{ keepalive: false }", "physical"));
}

#[test]
fn a_federate_has_the_host_that_follows_it() {
    let program = split_c(
        "federated reactor at hub.example:15045 {
          a = new One() at localhost
          b = new[2] One() at pi@arm.example
          c = new One()
        }",
    );
    let hosts = program.processes.iter().map(|it| it.group.host.as_ref().map(ToString::to_string));
    let far = Some("pi@arm.example".to_owned());
    assert_eq!(hosts.collect::<Vec<_>>(), [None, far.clone(), far, None]);
    assert_eq!(program.host.unwrap().port, Some(15045));
}

#[test]
fn a_host_can_be_a_parameter_which_the_build_then_fixes() {
    let program = split_c(
        r#"federated reactor(hub: string = "hub.example:9", arm: string = "arm.example") at hub {
          a = new One() at pi@arm
          b = new One() at arm.local
        }"#,
    );
    let hosts = program.processes.iter().map(|it| it.group.host.as_ref().unwrap().to_string());
    assert_eq!(hosts.collect::<Vec<_>>(), ["pi@arm.example", "arm.local"]);
    assert_eq!(program.host.unwrap().port, Some(9));
    assert_eq!(
        program.parameters.of(lfc_program::ReactorId(0))[1].fixed_because.as_deref(),
        Some("it is the host of `a`")
    );
}

#[test]
fn a_connection_that_repeats_an_inherited_one_is_the_same() {
    let program = split_c(
        "reactor Base { a = new One() b = new One() a.out -> b.in after 1 s }
        main reactor extends Base { a.out -> b.in after 1000 ms }",
    );
    assert_eq!(connections(&program, nothing), ["a.out -> b.in"]);
}

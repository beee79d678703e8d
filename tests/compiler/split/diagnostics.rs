//! Each diagnostic, below the program that causes it.

use std::fmt::Write;

/// Every program that is shown here starts on a line of its own, four spaces in.
#[track_caller]
fn show(text: &str, succeeds: bool) -> String {
    let lines = text.trim_end().lines().skip(1).map(|line| line.get(4..).unwrap_or_default());
    let text = lines.collect::<Vec<_>>().join("\n");
    let (result, shown) = crate::split(&text);
    assert_eq!(result.is_some(), succeeds, "{shown}");
    assert!(!shown.is_empty());
    format!("----- input\n{text}\n\n----- output\n{shown}")
}

macro_rules! snapshots {
    (succeeds: $succeeds:literal $($name:ident: $text:literal)*) => {$(
        #[test]
        fn $name() {
            insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
                insta::assert_snapshot!(show($text, $succeeds));
            });
        }
    )*};
}

snapshots! {
    succeeds: false

    units_that_disagree: r#"
    target C
    reactor Heater(@unit("W") most: f64 = 1) {
      @unit("kW") output power: f64
      @unit("°C") output heat: f64
      @unit("J/s") output loss: f64
    }
    reactor Pass { input in: f64  output out: f64  in -> out }
    reactor Meter {
      @unit("W") input power: f64
      @unit("K") input heat: f64
      @unit("kWh") input energy: f64
      @unit("W") input loss: f64
    }
    main reactor(@unit("kW") most: f64 = 1) {
      heater = new Heater(most = most)
      converted = new Heater(most = 1000 * most)
      pass = new Pass()
      meter = new Meter()
      heater.power -> pass.in
      pass.out -> meter.power
      heater.heat, heater.loss -> meter.heat, meter.loss
      converted.power -> meter.energy
    }"#

    arguments_that_cannot_be_computed: "
    target C
    reactor Arm(gain: u8 = 0) {}
    main reactor(gains: u8[] = [1, 200]) {
      three = new[3] Arm(gain = gains[bank_index])
    }"

    federates_that_cannot_come_back: "
    target C
    reactor Plain {}
    reactor Outer { @enclave inner = new Plain() }
    federated reactor {
      @transient @restart(exact) both = new Plain()
      @restart(fresh) outer = new Outer()
    }"

    only_transient_federates: "
    target C
    reactor Plain {}
    federated reactor { @transient bank = new[2] Plain() }"

    what_no_checkpoint_can_hold: "
    target Polyglot { checkpoints: true }
    @language(C) reactor Logger { state file: FILE* }
    @language(Rust) reactor Relay {
      input back: {= Rc<u8> =}
      output out: {= Rc<u8> =}
      logical action later: {= Rc<u8> =}
    }
    main reactor {
      logger = new Logger()
      relay = new Relay()
      relay.out -> relay.back after 1 ms
    }"

    physical_action_that_no_log_can_hold: "
    target Rust
    reactor Listener { physical action heard: {= Box<dyn Send> =} }
    federated reactor { @restart(exact) listener = new Listener() }"

    tunables_that_cannot_be_set: "
    target C
    reactor Holder<T> { @tunable input held: T }
    reactor Motor {
      @tunable input file: FILE*
      @tunable physical action handle: void*
      @tunable input gain: f64
      @tunable input limit: f64
      output speed: f64
    }
    main reactor {
      fine = new Holder<double>()
      opaque = new Holder<div_t>()
      motor = new Motor()
      motor.speed -> motor.gain after 1 ms
      reaction(startup) -> motor.limit {= =}
    }"

    tunable_input_in_no_federate: "
    target Polyglot
    @language(C) reactor Left { input gain: f64 }
    @language(Rust) reactor Right { input gain: f64 }
    reactor Pair {
      @tunable input gain: f64
      left = new Left()
      right = new Right()
      (gain)+ -> left.gain, right.gain
    }
    federated reactor { pair = new Pair() }"

    more_outputs_than_inputs: "
    target C
    reactor Source { output[3] out: int }
    reactor Sink { input[2] in: int }
    main reactor {
      source = new Source()
      sink = new Sink()
      source.out -> sink.in
    }"

    shapes_that_differ: "
    target Polyglot
    @language(C)
    reactor Camera {
      output image: u8[480, 640, 3]
      output crop: u8[_, _, 3]
      output rows: u8[480][640][3]
    }
    @language(Rust)
    reactor Net {
      input turned: u8[640, 480, 3]
      input grey: u8[_, _]
      input signed: i8[_, _, 3]
      input flat: u8[]
      input whole: u8[480, 640, 3]
      input any: u8[_, _, _]
    }
    federated reactor {
      camera = new Camera()
      net = new Net()
      (camera.image)+ -> net.turned, net.grey, net.signed, net.flat
      camera.crop -> net.whole
      camera.rows -> net.any
    }"

    an_optional_into_its_value: "
    target C
    enum Phase { Idle }
    reactor Eye { output range: f64?  output phase: Phase }
    reactor Arm { input range: f64  input code: u32 }
    main reactor {
      eye = new Eye()
      arm = new Arm()
      eye.range, eye.phase -> arm.range, arm.code
    }"

    type_arguments_that_do_not_fit: "
    target C
    reactor Maybe<T> { output out: T? }
    reactor Grid<T> { state cells: T[_, 2] = [[300, 1]] }
    reactor Hold<T>(first: T = none) {}
    main reactor(maybe: f64? = 1) {
      a = new Maybe<f64?>()
      b = new Maybe<FILE*>()
      c = new Grid<string>()
      d = new Grid<u8>()
      e = new Hold<f64>()
      f = new Hold<f64?>(first = true)
      g = new Hold<f64>(first = maybe)
    }"

    loop_through_connections: "
    target C
    reactor Relay {
      input in: int
      output out: int
      reaction(in) -> out {= =}
    }
    main reactor {
      a = new Relay()
      b = new Relay()
      a.out -> b.in
      b.out -> a.in
    }"

    loop_through_the_order_of_reactions: "
    target Polyglot
    @language(C)
    reactor Client {
      input reply: i32
      output request: i32
      reaction(reply) {= =}
      reaction(startup) -> request {= =}
    }
    @language(Rust)
    reactor Server {
      input request: i32
      output reply: i32
      reaction(request) -> reply {= =}
    }
    federated reactor {
      client = new Client()
      server = new Server()
      client.request -> server.request
      server.reply -> client.reply
    }"

    loop_through_a_wide_bank: "
    target C
    reactor Relay {
      input in: int
      output out: int
      reaction(in) -> out {= =}
    }
    main reactor {
      first = new Relay()
      rest = new[50] Relay()
      first.out, rest.out -> rest.in, first.in
    }"

    values_for_another_language: "
    target Polyglot
    @language(Rust)
    reactor Inner(size: i32 = 1, other: i32 = 1) {}
    @language(C)
    reactor Outer(own: count_t = 0) {
      inner = new Inner(size = {= sizeof(int) =}, other = own)
    }
    main reactor { outer = new Outer() }"

    port_of_another_language: "
    target Polyglot
    @language(Rust)
    reactor Inner { input x: Box<i32> }
    @language(C)
    reactor Outer {
      inner = new Inner()
      reaction(startup) -> inner.x {= =}
    }
    main reactor { outer = new Outer() }"

    no_language: "
    target Polyglot
    federated reactor {}"

    two_federates_with_one_file: "
    target Polyglot
    @language(C)
    reactor A {}
    @language(Rust)
    reactor B {}
    reactor Pair {
      a = new A()
      b = new B()
    }
    federated reactor {
      pair = new Pair()
      pair__a = new A()
    }"

    narrowing: "
    target Polyglot
    @language(TypeScript)
    reactor Source { output out: number }
    @language(C)
    reactor Sink { input in: int }
    federated reactor {
      source = new Source()
      sink = new[3] Sink()
      (source.out)+ -> sink.in
    }"

    several_mismatches: "
    target Polyglot
    struct Pose { x: f64 }
    struct Twist { x: f64 }
    @language(Rust)
    reactor Source {
      output name: String
      output pose: Pose
      output axes: {= [f32; 3] =}
    }
    @language(C)
    reactor Sink {
      input count: int
      input twist: Twist
      input axes: float[4]
    }
    federated reactor {
      source = new Source()
      sink = new Sink()
      source.name -> sink.count
      source.pose -> sink.twist
      source.axes -> sink.axes
    }"

    mismatch_at_a_structural_port: "
    target Polyglot
    @language(C)
    reactor Source { output out: i32 }
    @language(Rust)
    reactor Sink { input in: i32 }
    reactor Pair {
      output out: i16
      source = new Source()
      sink = new Sink()
      source.out -> out
    }
    federated reactor {
      pair = new Pair()
      sink = new Sink()
      pair.out -> sink.in
    }"

    own_type_across_languages: "
    target Polyglot
    @language(C)
    reactor Source { output out: reading_t }
    @language(Rust)
    reactor Sink { input in: f64 }
    federated reactor {
      source = new Source()
      sink = new Sink()
      source.out -> sink.in
    }"

    no_type_across_languages: "
    target Polyglot
    @language(TypeScript)
    reactor Source { output out }
    @language(Rust)
    reactor Sink { input in: {= HashSet<u8> =} }
    federated reactor {
      source = new Source()
      sink = new Sink()
      source.out -> sink.in
    }"

    mismatch_of_type_arguments: "
    target C
    reactor Relay<T> {
      input in: T
      output out: T
    }
    main reactor {
      a = new Relay<double>()
      b = new Relay<int>()
      a.out -> b.in
    }"

    two_writers: "
    target C
    reactor Source { output out: int }
    reactor Sink { input in: int }
    main reactor {
      a = new Source()
      b = new Sink()
      c = new Sink()
      a.out -> b.in
      a.out -> b.in
      a.out -> c.in
      reaction(startup) -> c.in {= =}
    }"

    two_writers_between_federates: "
    target C
    reactor Source { output out: int }
    reactor Sink { input in: int }
    federated reactor {
      a = new Source()
      b = new Source()
      c = new Sink()
      a.out, b.out -> c.in, c.in
    }"

    host_from_code: "
    target C
    reactor Arm {}
    federated reactor(host: string = {= find_arm() =}) {
      arm = new Arm() at host
    }"

    host_that_is_an_option: "
    target C
    reactor Arm {}
    federated reactor(host: string = \"-v\") {
      arm = new Arm() at host
    }"

    negative_width: "
    target C
    reactor Sink(width: int = 1) { input[width] in: int }
    main reactor {
      sink = new Sink(width = -2)
    }"

    width_from_code: "
    target C
    reactor Sink {}
    main reactor(count: int = {= cores() =}) {
      sink = new[count] Sink()
    }"

    width_that_nothing_decides: "
    target C
    reactor Sink { input in: int }
    main reactor {
      sink = new[] Sink()
    }"

    widths_that_depend_on_each_other: "
    target C
    reactor Sink { input in: int }
    main reactor {
      a = new[widthof(b.in)] Sink()
      b = new[widthof(a.in)] Sink()
    }"

    ragged_bank_in_a_reaction: "
    target C
    reactor Source(bank_index: int = 0) { output[bank_index] out: int }
    main reactor {
      sources = new[3] Source()
      reaction(sources.out) {= =}
    }"

    delay_from_code_between_federates: "
    target C
    reactor Source { output out: int }
    reactor Sink { input in: int }
    federated reactor(lag: time = {= MSEC(2) =}) {
      source = new Source()
      sink = new Sink()
      source.out -> sink.in after lag
    }"

    enclave_in_a_mode: "
    target C
    reactor Worker {}
    main reactor {
      initial mode Busy {
        @enclave
        worker = new Worker()
      }
    }"

    connection_in_a_mode_to_an_enclave: "
    target C
    reactor Source { output out: int }
    reactor Sink { input in: int }
    main reactor {
      source = new Source()
      @enclave
      sink = new Sink()
      initial mode Open {
        source.out -> sink.in
      }
    }"

    hang_limits: "
    target C
    reactor Stage {}
    main reactor(limit: time = {= MSEC(2) =}) {
      @hang_limit(0) a = new Stage()
      @hang_limit(never) b = new Stage()
      @hang_limit(limit) c = new Stage()
    }"

    too_wide: "
    target C
    reactor Cell {}
    main reactor {
      cells = new[2000000000] Cell()
    }"

    too_many_reactors: "
    target C
    reactor Cell {}
    reactor Row { cells = new[100000] Cell() }
    main reactor {
      rows = new[100000] Row()
    }"

    integers_of_different_sign: "
    target C
    reactor Source { output out: int output span: interval_t }
    reactor Sink { input in: unsigned input span: int64_t }
    main reactor {
      source = new Source()
      sink = new Sink()
      source.out -> sink.in
      source.span -> sink.span
    }"

    too_many_ports: "
    target C
    reactor Cell { input[100000] in: int }
    main reactor {
      cells = new[1000] Cell()
    }"

    too_many_federates: "
    target C
    reactor Cell {}
    federated reactor {
      cells = new[1001] Cell()
    }"

    too_many_parts: "
    target C
    reactor Cell {
      input[1000000] in: int
      reaction(in) {= =} reaction(in) {= =} reaction(in) {= =} reaction(in) {= =}
      reaction(in) {= =} reaction(in) {= =} reaction(in) {= =} reaction(in) {= =}
      reaction(in) {= =} reaction(in) {= =} reaction(in) {= =} reaction(in) {= =}
    }
    main reactor {
      cells = new[9] Cell()
    }"
}

snapshots! {
    succeeds: true

    fast_timer_behind_a_tunable_input: "
    target C
    reactor Panel {
      @tunable input gain: f64
      output out: f64
      reaction(gain) -> out {= =}
    }
    reactor Loop {
      input gain: f64
      timer tick(0, 1 ms)
      reaction(tick) gain {= =}
    }
    federated reactor {
      panel = new Panel()
      control = new Loop()
      panel.out -> control.gain
    }"

    exact_restart_with_no_checkpoints: "
    target C
    reactor Logger { state file: FILE* }
    federated reactor { @restart(exact) logger = new Logger() }"

    returns_of_what_is_no_federate: "
    target C
    reactor Plain {}
    main reactor { @transient @restart(fresh) plain = new Plain() }"

    unequal_widths: "
    target C
    reactor Source { output[3] out: int }
    reactor Sink(width: int = 1) { input[width] in: int }
    main reactor {
      source = new Source()
      a = new Sink(width = 0)
      b = new Sink(width = 4)
      c = new Sink(width = 7)
      source.out -> a.in
      source.out -> b.in
      (source.out)+ -> c.in
    }"

    enclaves_in_a_federation: "
    target C
    reactor Inner {}
    reactor Outer {
      @enclave
      inner = new Inner()
    }
    federated reactor {
      @enclave
      outer = new Outer()
    }"

    attributes_with_no_boundary: "
    target C
    reactor Relay { input in: int output out: int }
    reactor Pair {
      output out: int
      @maxwait(1 s) a = new Relay()
      @enclave @on_loss(continue) b = new Relay()
      @absent_after(1 ms) a.out -> a.in
    }
    federated reactor {
      pair = new Pair()
      other = new Relay()
      @absent_after(1 ms) pair.out ~> other.in
    }"

    fast_timer_behind_physical_sources: "
    target C
    reactor Panel {
      input event: int
      output gain: int
      output alarm: int
      output echo: int
      physical action turned
      watchdog idle(1 s) {= =}
      reaction(turned) -> gain {= =}
      reaction(idle) -> alarm {= =}
      reaction(event) -> echo {= =}
    }
    reactor Control {
      input in: int
      output out: int
      timer slow(0, 1 s)
      timer tick(0, 1 ms)
    }
    reactor Fan { input a: int input b: int timer tick(0, 10 ms) }
    federated reactor {
      panel = new Panel()
      controls = new[2] Control()
      fan = new Fan()
      source = new Control()
      (panel.gain)+ -> controls.in
      panel.alarm -> fan.a
      source.out ~> panel.event
      panel.echo -> fan.b
    }"

    enclave_with_no_threads: "
    target TypeScript
    reactor Worker {}
    main reactor {
      @enclave
      worker = new Worker()
    }"
}

/// Reactors `R0` to `R<levels>`, in which each contains the next as `children` says.
fn chain(levels: usize, parameters: &str, children: &[&str], main: &str) -> String {
    let mut text = format!("target C\nmain reactor {{ r = new R0{main}() }}\n");
    for level in 0..levels {
        let child = |(n, arguments)| format!("r{n} = new R{}{arguments}()", level + 1);
        let children: Vec<_> = children.iter().enumerate().map(child).collect();
        writeln!(text, "reactor R{level}{parameters} {{ {} }}", children.join(" ")).unwrap();
    }
    text + &format!("reactor R{levels}{parameters} {{}}\n")
}

#[test]
fn too_deep() {
    assert!(crate::split(&chain(98, "", &[""], "")).0.is_some());
    insta::assert_snapshot!(crate::split(&chain(99, "", &[""], "")).1, @"
    error: there can be at most 100 levels of nested reactors
       --> Main.lf:101:15
        |
    101 | reactor R98 { r0 = new R99() }
        |               ^^ this goes over the limit
    ");
}

#[test]
fn too_many_classes() {
    let doubling = chain(20, "<T>", &["<int>", "<double>", "<T*>"], "<int>");
    insta::assert_snapshot!(crate::split(&doubling).1, @"
    error: there can be at most 10000 reactor classes
      --> Main.lf:22:18
       |
    22 | reactor R19<T> { r0 = new R20<int>() r1 = new R20<double>() r2 = new R20<T*>() }
       |                  ^^ this goes over the limit
    ");
}

#[test]
fn too_many_timers() {
    let timers: String = (0..1000).map(|index| format!("timer t{index}\n")).collect();
    let text =
        format!("target C reactor Cell {{ {timers} }} main reactor {{ c = new[10001] Cell() }}");
    let shown = crate::split(&text).1;
    assert!(shown.contains("at most 10000000 reactions, timers"), "{shown}");
}

//! What views and programs get of enums, optionals, tensors and constants.

use lfc_model::{Expression, ExpressionKind};

use crate::programs::{connections, split, wire};

fn shown(value: &Expression) -> String {
    match &value.kind {
        ExpressionKind::Integer(text) | ExpressionKind::Float(text) => text.clone(),
        ExpressionKind::Variant(it, index) => format!("{}.{}", it.name, it.variants[*index]),
        ExpressionKind::List(_, items) => {
            format!("[{}]", items.iter().map(shown).collect::<Vec<_>>().join(", "))
        }
        other => format!("{other:?}"),
    }
}

/// A line for each state variable of each class: its portable type, and its value.
fn states(text: &str) -> Vec<String> {
    let view = split(text).1.remove(0);
    let lines = view.classes.iter().flat_map(|class| &class.reactor.states).map(|state| {
        let ty = state.ty.as_ref().and_then(|ty| ty.portable.as_ref());
        let value = state.initial.as_ref().map(shown).unwrap_or_default();
        format!("{} = {value}", ty.map_or("native".into(), ToString::to_string))
    });
    lines.collect()
}

#[test]
fn a_value_takes_its_meaning_from_its_type() {
    let cases = [
        (": Phase = Idle", "Phase = Phase.Idle"),
        (" = Phase.Busy", "Phase = Phase.Busy"),
        (": Phase?[] = [none, Phase.none, START]", "Phase?[] = [None, Phase.none, Phase.Busy]"),
        (": Phase = none", "Phase = Phase.none"),
        (": f64[]? = [1]", "f64[]? = [1.0]"),
        (": time? = 0", "time? = Time(0)"),
        (": i32? = 09", "i32? = 9"),
        (": int[N] = {N}", "i32[2] = [2]"),
        (": u8[N,] = {1, N}", "u8[2,] = [1, 2]"),
        (": u8[_, _, N] = []", "u8[_, _, 2] = []"),
        (": Seen = {range: 2, phase: Busy}", "Seen = [Phase.Busy, 2.0]"),
        (" = LOST", "Seen = [Phase.Busy, None]"),
        (": f32 = TENTH", "f32 = 0.1"),
        // It is the same number as reactions see by that name.
        (": f64 = TENTH", "f64 = 0.10000000149011612"),
        (": i32 = HIDDEN", "i32 = Parameter(0)"),
    ];
    let members = cases.iter().enumerate().map(|(at, case)| format!("state s{at}{}\n", case.0));
    let text = format!(
        "target C
        const LOST: Seen = {{START, none}}
        struct Seen {{ phase: Phase, range: f64? }}
        enum Phase {{ Idle, Busy, none }}
        const START: Phase = Busy
        const N: u64 = 2
        const TENTH: f32 = 0.1
        const HIDDEN: i32 = 1
        main reactor(HIDDEN: i32 = HIDDEN) {{ {} initial mode Idle {{}} }}",
        members.collect::<String>()
    );
    assert_eq!(states(&text), cases.map(|case| case.1));
}

#[test]
fn a_type_parameter_takes_any_suffix() {
    let text = "target C
        enum Phase { Idle }
        reactor Hold<T>(first: T? = none) { state last: T? = none  state all: T[2][] = [] }
        reactor Grid<T> { state cells: T[_, 2] = [[1, 2]]  hold = new Hold<T>(first = 1) }
        main reactor { hold = new Hold<Phase>(first = Idle)  grid = new Grid<float>() }";
    let expected = [
        "Phase? = None",
        "Phase[2][] = []",
        "f32[_, 2] = [[1.0, 2.0]]",
        "f32? = None",
        "f32[2][] = []",
    ];
    assert_eq!(states(text), expected);
}

#[test]
fn the_new_words_are_still_names() {
    let text = "target TypeScript
        preamble {= type f16 = { bits: number } =}
        reactor none(_: i32 = 1) { input[_] f16: i32  output none: i32 }
        main reactor(none: i32 = 2) {
          state own: f16
          state copy: i32? = none
          state zero: i32 = 0
          target = new none(_ = none)
          state one: i32 = 1
          main = new none()
          main.none -> main.f16 after 0
        }";
    assert_eq!(states(text), ["native = ", "i32? = Parameter(0)", "i32 = 0", "i32 = 1"]);
    let text = "target Rust  struct f16 { bits: u16 }  main reactor { state own: f16 = {1} }";
    assert_eq!(split(text).1[0].structs[0].name, "f16");
    // These are keywords of every target, but a structural reactor may use them.
    let (program, _) = split(
        "target Polyglot
        reactor Wire(const: time = 0) { input enum: i32  output out: i32  enum -> out after const }
        @language(C) reactor Sink { input in: i32 }
        reactor Outer { wire = new Wire(const = 0)  enum = new Sink()  wire.out -> enum.in }
        main reactor { outer = new Outer() }",
    );
    assert_eq!(program.reactors.len(), 4);
}

#[test]
fn a_message_is_widened_only_where_its_bytes_change() {
    let pairs = [
        ("u8[4, 3]", "u8[_, 3]", ""),
        ("u8[]", "u8[_]", ""),
        ("u8[4, 3]?", "u8[_, _]?", ""),
        ("u8[4, 3]", "f16[_, 3]", " u8[4, 3] to f16[_, 3]"),
        ("u8[4]", "u8[_]", " u8[4] to u8[_]"),
        ("f32", "f32?", " f32 to f32?"),
    ];
    for (from, to, widening) in pairs {
        let (program, _) = split(&format!(
            "target C
            reactor A {{ output out: {from} }}
            reactor B {{ input in: {to} }}
            federated reactor {{ a = new A()  b = new B()  a.out -> b.in }}"
        ));
        assert_eq!(connections(&program, wire), [format!("a.out -> b.in: Portable{widening}")]);
    }
}

#[test]
fn constants_shape_a_program_and_show_their_values_in_its_help() {
    let (program, _) = split(
        r#"target C { timeout: LIMIT, workers: N, fast: FAST }
        enum Phase { Idle, Busy }
        struct Seen { phase: Phase, range: f64? }
        const LIMIT: time = 2 s
        const N: u32 = 3
        const FAST: bool = true
        const ARM: string = "arm.example"
        const LOST: Seen = {Busy, none}
        reactor Sink { input[N + 1] a: int  input[{= N * 2 =}] b: int }
        federated reactor(wait: time = LIMIT, all: Seen[] = [LOST, {range: N, phase: Phase.Idle}]) {
          sink = new Sink() at pi@ARM
        }"#,
    );
    let settings = &program.settings;
    assert_eq!((settings.timeout, settings.workers), (Some(2_000_000_000), Some(3)));
    assert!(settings.fast);
    assert_eq!(program.ports.len(), 4 + 6);
    assert_eq!(program.processes[0].group.host.as_ref().unwrap().to_string(), "pi@arm.example");
    let defaults: Vec<_> =
        program.parameters.of(lfc_program::ReactorId(0)).iter().map(|it| &*it.written).collect();
    assert_eq!(defaults, ["2 s", "[{Busy, none}, {range: 3.0, phase: Idle}]"]);
}

/// A replay trusts a recording only as far as the code that made it is the same.
#[test]
fn to_change_a_constant_is_to_edit_what_names_it() {
    let digests = |[in_code, in_state, in_argument, unused]: [u8; 4]| {
        let (program, _) = split(&format!(
            "target C
            const A: u8 = {in_code}  const B: u8 = {in_state}
            const C: u8 = {in_argument}  const D: u8 = {unused}
            reactor Sensor(gain: u8 = 0) {{
              state bias: u8 = B
              physical action read: int
              reaction(startup) -> read {{= start(read, A, self->bias, self->gain); =}}
            }}
            main reactor {{ sensor = new Sensor(gain = C) }}"
        ));
        let recordable = program.recordable;
        let reaction = recordable.classes.iter().find_map(|class| class.reactions.first());
        (reaction.unwrap().code, recordable.producers[0].code)
    };
    let (reaction, producer) = digests([0; 4]);
    let changes = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]].map(digests);
    let changes = changes.map(|it| (it.0 != reaction, it.1 != producer));
    assert_eq!(changes, [(true, true), (false, true), (false, true), (false, false)]);
}

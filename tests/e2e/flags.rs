//! Parameters on the command line, in every language.

use crate::harness::Project;

const PARAMETERS: &str = r#"gains: Gains = {1, 2, "", {0}}, table: i16[3] = {0, 0, 0},
  path: f64[] = {0}, maxGain: f32 = 1, big: u64 = 0, on: bool = false, name: string = "",
  period: time = 1 s"#;

#[test]
fn one_spelling_gives_each_language_the_same_values() {
    let arguments = "gains=gains, table=table, path=path, maxGain=maxGain, big=big, on=on, \
                     name=name, period=period";
    let project = Project::with_main(&format!(
        r#"target Polyglot {{ timeout: 0 }}
        struct Gains {{ kp: f64, ki: f64, label: string, taps: u8[1] }}
        @language(C) reactor InC({PARAMETERS}) {{
          timer t(0, period)
          reaction(t) {{=
            lf_print("%g %g %s %d|%d|%g|%g|%llu|%s|%s|%lld", self->gains.kp, self->gains.ki,
              self->gains.label, self->gains.taps[0], self->table[2], self->path[1], self->maxGain,
              (unsigned long long)self->big, self->on ? "true" : "false", self->name,
              (long long)self->period);
          =}}
        }}
        @language(Rust) reactor InRust({PARAMETERS}) {{
          reaction(startup) {{=
            let Gains {{ kp, ki, label, taps }} = &self.gains;
            println!("{{kp}} {{ki}} {{label}} {{}}|{{}}|{{}}|{{}}|{{}}|{{}}|{{}}|{{}}", taps[0],
              self.table[2], self.path[1], self.maxGain, self.big, self.on, self.name,
              self.period.as_nanos());
          =}}
        }}
        @language(TypeScript) reactor InTypeScript({PARAMETERS}) {{
          reaction(startup) {{=
            const first = [gains.kp, gains.ki, gains.label, gains.taps[0]].join(" ");
            const rest = [table[2], path[1], maxGain, big, on, name, period.toNanoseconds()];
            console.log([first, ...rest].join("|"));
          =}}
        }}
        federated reactor({PARAMETERS}) {{
          c = new InC({arguments})
          rust = new InRust({arguments})
          typescript = new InTypeScript({arguments})
        }}"#
    ));
    project.build("Main.lf").assert_success();
    let flags = [
        ["--gains", r#"{ki: -0.5, kp: 3, taps: [7], label: "a, \"b\""}"#],
        ["--table", "{4, 5, -6}"],
        ["--path", "[1, 2.25]"],
        ["--main-max-gain", "-1.25e-1"],
        ["--big", "18446744073709551615"],
        ["--on", "TRUE"],
        ["--name", "{x}"],
        ["--period", "5 ms"],
    ];
    let ran = project.execute("Main", flags.as_flattened());
    let values = r#"3 -0.5 a, "b" 7|-6|2.25|-0.125|18446744073709551615|true|{x}|5000000"#;
    let expected = ["c", "rust", "typescript"].map(|name| format!("[{name}] {values}"));
    assert_eq!(ran.assert_success().lines_by_federate(), expected);

    for (flag, value, message) in [
        ("--maxGain", "1e50", "--maxGain: `1e50` is not a value of type `f32`: it is too large"),
        ("--table", "{1, 2}", "--table: `i16[3]` has 3 items, and this has 2"),
        ("--period", "-5ms", "--period: it sets a timer"),
    ] {
        let refused = project.execute("Main", &[flag, value]);
        refused.assert_failure().assert_prints(message).assert_omits("[c]");
    }
}

#[test]
fn help_lists_only_the_flags_that_work() {
    let project = Project::with_main(
        r#"target C
        preamble {= typedef struct { int x; } point_t; =}
        main reactor(origin: point_t = {7}, lead: time = 0, samples: int[] = {1}) {
          reaction(startup) {=
            lf_print("%d %lld %d", self->origin.x, (long long)self->lead, self->samples[0]);
          =}
        }"#,
    );
    project.build("Main.lf").assert_success();
    let help = project.execute("Main", &["--help"]);
    help.assert_prints("--samples <i32[]>").assert_omits("--origin").assert_omits("--transport");
    let ran = project.execute("Main", &["--lead", "-2", "us", "--samples", "[9]"]);
    ran.assert_success().assert_prints("7 -2000 9");
    let short = project.execute("Main", &["--samples", "{}"]);
    short.assert_failure().assert_prints("at least the 1 items of its default");
    let refused = project.execute("Main", &["--origin", "{1}"]);
    refused.assert_failure().assert_prints("its type is not portable");
}

#[test]
fn enums_optionals_and_tensors_reach_each_language_from_constants_and_from_flags() {
    let parameters = "phase: Phase, wait: time?, gain: f64?, grid: f32[_, _], seen: Seen";
    let arguments = "phase=phase, wait=wait, gain=gain, grid=grid, seen=seen";
    let project = Project::with_main(
        r#"target Polyglot { timeout: 0 }
        import Phase as Step, Seen, LOST as START, EYE, Each from "Lib.lf"
        federated reactor(
            phase: Step = Step.Seeking, wait: time? = none, gain: f16 = 0.5,
            grid: u8[_, 2] = EYE, seen: Seen = START) {
          each = new Each(phase=phase, wait=wait, gain=gain, grid=grid, seen=seen)
        }"#,
    );
    let library = format!(
        r#"target Polyglot
        enum Phase {{ Idle, Seeking, Holding }}
        struct Seen {{ phase: Phase, range: f64?, tags: string[] }}
        const SIDE: u32 = 2
        const EYE: u8[SIDE, SIDE] = [[1, 0], [0, 1]]
        const LOST: Seen = {{tags: ["lost"], range: none, phase: Holding}}
        @language(C) reactor InC<T>({parameters}, spare: T? = none) {{
          reaction(startup) {{=
            lf_print("%d %lld %g %zu %g|%d %g %s|%d %u", (int)self->phase,
              self->wait.has_value ? (long long)self->wait.value : -1, self->gain.value,
              (size_t)self->grid.shape[0], self->grid.data[3], (int)self->seen.phase,
              self->seen.range.has_value ? self->seen.range.value : -1, self->seen.tags.value[0],
              self->spare.has_value && self->spare.value == Phase_Holding, SIDE);
          =}}
        }}
        @language(Rust) reactor InRust<{{= T: Clone + std::fmt::Debug =}}>({parameters}, spare: T? = none) {{
          reaction(startup) {{=
            let Seen {{ phase, range, tags }} = &self.seen;
            println!("{{}} {{}} {{}} {{}} {{}}|{{}} {{}} {{}}|{{}} {{SIDE}}", self.phase as u32,
              self.wait.map_or(-1, |it| it.as_nanos() as i64), self.gain.unwrap(),
              self.grid.shape()[0], self.grid[[1, 1]], *phase as u32, range.unwrap_or(-1.0), tags[0],
              u8::from(format!("{{:?}}", self.spare) == "Some(Holding)"));
          =}}
        }}
        @language(TypeScript) reactor InTypeScript<T>({parameters}, spare: T? = none) {{
          reaction(startup) {{=
            const number = (it: Phase) => Object.values(Phase).indexOf(it);
            console.log([
              [number(phase), wait?.toNanoseconds() ?? -1, gain, grid.shape[0], grid.data[3]],
              [number(seen.phase), seen.range ?? -1, seen.tags[0]],
              [Number(spare === Phase.Holding), SIDE],
            ].map((it) => it.join(" ")).join("|"));
          =}}
        }}
        reactor Each({parameters}) {{
          c = new InC<Phase>({arguments}, spare=Holding)
          rust = new InRust<Phase>({arguments}, spare=Holding)
          typescript = new InTypeScript<Phase>({arguments}, spare=Holding)
        }}"#
    );
    project.write("Lib.lf", library);
    project.build("Main.lf").assert_success();
    let flags = [
        ["--phase", "Idle"],
        ["--wait", "5 ms"],
        ["--gain", "0.25"],
        ["--grid", "[[1, 2], [3, 4], [5, 6]]"],
        ["--seen", r#"{"phase": "Seeking", "range": 1.5, "tags": ["near"]}"#],
    ];
    for (flags, values) in [
        (&[][..], "1 -1 0.5 2 1|2 -1 lost|1 2"),
        (flags.as_flattened(), "0 5000000 0.25 3 4|1 1.5 near|1 2"),
    ] {
        let expected = ["c", "rust", "typescript"].map(|name| format!("[each.{name}] {values}"));
        assert_eq!(project.execute("Main", flags).assert_success().lines_by_federate(), expected);
    }

    let help = project.execute("Main", &["--help"]);
    help.assert_prints("--phase <Idle|Seeking|Holding>").assert_prints("--wait <time|none>");
    help.assert_prints("[default: [[1, 0], [0, 1]]]");
    for (flag, value, message) in [
        ("--phase", "Seek", "--phase: `Seek` is not a variant of `Phase`, which has `Idle`"),
        ("--grid", "[[1]]", "--grid: item 1: dimension 2 of `u8[_, 2]` is 2, and this has 1"),
    ] {
        project.execute("Main", &[flag, value]).assert_failure().assert_prints(message);
    }
}

#[test]
fn a_negative_time_can_have_a_fraction_and_a_separate_unit() {
    let project = Project::with_main(
        r#"target C main reactor(offset: time = 0) { reaction(startup) {= lf_print("%d ns", (int)self->offset); =} }"#,
    );
    project.build("Main.lf").assert_success();
    project.execute("Main", &["--offset", "-0.5", "ms"]).assert_prints("-500000 ns");
}

#[test]
fn two_flags_cannot_name_one_new_file_in_two_ways() {
    let project = Project::with_main("target C main reactor {}");
    project.build("Main.lf").assert_success();
    let ran = project.execute("Main", &["--record", "new", "--trace", "out/../new"]);
    ran.assert_failure().assert_prints("--trace would overwrite the file of --record");
}

#[test]
fn the_short_flag_for_logging_beats_rusts_variable() {
    let project = Project::with_main(
        r#"target Rust
        reactor Default { reaction(startup) {= debug!("shown {}", <u8 as Default>::default()); =} }
        main reactor { it = new Default() }"#,
    );
    project.build("Main.lf").assert_success();
    let mut command = project.bin_command("Main");
    crate::harness::finish(command.args(["-l", "log"]).env("RUST_LOG", "error"))
        .assert_prints("shown 0");
}

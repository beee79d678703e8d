//! What a Rust program can rely on when it is built: its crate, its dependencies and its log.

use crate::harness::{Project, finish};

fn write_crate(project: &Project, package: &str, library: &str, code: &str) {
    let manifest = format!(
        "[package]\nname = \"{package}\"\nedition = \"2021\"\n[lib]\nname = \"{library}\"\n"
    );
    project.write(&format!("{package}/Cargo.toml"), manifest);
    project.write(&format!("{package}/src/lib.rs"), code);
}

#[test]
fn the_root_of_the_crate_has_dependencies_modules_and_the_runtime() {
    let project = Project::with_main(
        r#"target Rust {
          cargo-dependencies: { metric-units: { path: "metric-units" }, odd: { path: "odd" } },
          cargo-features: ["cli", "reactor_rt/parallel-runtime"],
          rust-include: "pace.rs"
        }
        preamble {= macro_rules! debug { () => { 7 } } =}
        reactor Lib {
          preamble {= pub const SIZE: u32 = 2; =}
          preamble {= #[macro_export] macro_rules! twice { ($it:expr) => { 2 * $it } } =}
        }
        main reactor {
          preamble {= use crate::{reactors::lib::SIZE, twice}; =}
          lib = new Lib()
          physical action woken
          reaction(woken) {= println!("PASS"); =}
          reaction(startup) -> woken {=
            ctx.async_ctx().schedule(woken, Asap).unwrap();
            assert_eq!(crate::pace::stride(twice!(SIZE)), (100, delay!(20 ms)));
            assert_eq!((other_name::ONE, debug!()), (1, 7));
            assert!(cfg!(feature = "cli") && !cfg!(feature = "gpu"));
            println!("PASS");
          =}
        }"#,
    );
    write_crate(&project, "metric-units", "metric_units", "pub const INCH: u32 = 25;");
    write_crate(&project, "odd", "other_name", "pub const ONE: u32 = 1;");
    project.write(
        "pace.rs",
        r#"use super::*;
        pub fn stride(inches: u32) -> (u32, Duration) {
            (inches * crate::metric_units::INCH, try_parse_duration("20 ms").unwrap())
        }"#,
    );
    project.build("Main.lf").assert_success().assert_omits("warning");
    project.execute("Main", &[]).assert_passes(2);
}

/// With the `log` crate and without it, the same lines are printed.
#[test]
fn the_log_obeys_the_flag_then_the_variable_then_the_property() {
    for (path, has_crate) in [("", false), ("log::", true)] {
        let project = Project::with_main(&format!(
            r#"target Rust {{ logging: warn }}
            main reactor {{
              state early: i32 = {{= error!("a"); 0 =}}
              reaction(startup) {{=
                {path}warn!("b"); info!(target: "motor", "{{}}", "c"); debug!("d"); trace!("e");
                {}
              =}}
            }}"#,
            if has_crate { r#"println!("{}", log_enabled!(log::Level::Info));"# } else { "" },
        ));
        project.build("Main.lf").assert_success();
        let manifest = String::from_utf8(project.read("out/src-gen/Main/Cargo.toml")).unwrap();
        assert_eq!(manifest.contains("\"log\""), has_crate, "{manifest}");

        let all = ["error: a", "warning: b", "info: c", "debug: d", "trace: e"];
        for (variable, flags, printed) in [
            ("", &[][..], 2),
            ("off", &[], 0),
            ("DEBUG", &[], 4),
            ("wgpu=trace", &[], 2),
            ("trace", &["--logging=info"], 3),
            ("error", &["--logging", "debug"], 5),
        ] {
            let ran = finish(project.bin_command("Main").env("RUST_LOG", variable).args(flags));
            let lines = ran.assert_success().stderr.lines().filter(|line| all.contains(line));
            assert_eq!(lines.collect::<Vec<_>>(), all[..printed], "{variable} {flags:?}");
            if has_crate {
                ran.assert_prints(&format!("{}\n", printed >= 3));
            }
        }
    }
}

#[test]
fn a_program_that_lists_log_installs_its_own_logger() {
    let project = Project::with_main(
        r#"target Rust { cargo-dependencies: { log: "0.4" } }
        main reactor {
          preamble {=
            struct Loud;
            impl log::Log for Loud {
              fn enabled(&self, _: &log::Metadata) -> bool { true }
              fn log(&self, record: &log::Record) { println!("PASS {}", record.args()) }
              fn flush(&self) {}
            }
          =}
          reaction(startup) {=
            log::set_logger(&Loud).unwrap();
            log::set_max_level(log::LevelFilter::Trace);
            log::trace!("mine");
          =}
        }"#,
    );
    project.build("Main.lf").assert_success();
    project.execute("Main", &[]).assert_passes(1);
}

/// A build shows no warning about a generated line, so this turns each into an error.
#[test]
fn generated_code_causes_no_warning() {
    let reactors = r#"
        preamble {= #![deny(warnings)] =}
        struct Pose { x: f64, tags: string[] }
        enum Side { left, Right }
        struct Sight { side: Side?, patch: u8[_, 3] }
        const rest: time = 1 s
        const SIGHT: Sight = {left, [[1, 2, 3]]}
        reactor Window<T>(
          size: usize = 1, unused: f64 = 2, needed: u8 = {= panic!("none") =}, bank_index: usize = 0
        ) {
          mutable input[2] samples: T
          input idle: Pose
          output sight: Sight
          output grid: T[_, 2]?
          state blank: u8[2, 2]
          output done: unit
          logical action again
          physical action outside: i32
          timer tick({= delay!((size as u64) ms) =}, 0)
          state size: usize = size
          reset state count: i32 = {= 1 + 1 =}
          const method twice(): usize {= 2 * self.size =}
          watchdog guard(1 s) -> again {= =}
          reaction(samples, tick) idle -> done, again, outside, guard {= =} deadline(1 s) {= =}
          reaction(startup) {= println!("PASS {}", self.twice()) =} deadline(0)
          initial mode Idle { reaction(again) -> reset(Busy) {= =} }
          mode Busy {}
        }
        reactor Empty {}
        main reactor(taps: usize = 4, pose: Pose = {1, {"a"}}, pair: {= (u8, u8) =} = (1, 2)) {
          window = new Window<u8>(size = {= taps + 1 =}, needed = {= 1 + 1 =})
          bank = new[2] Window<u8>(needed = 1)
          empty = new Empty()
        }"#;
    for properties in ["edition: \"2018\"", "edition: \"2024\", single-file-project: true"] {
        let project = Project::with_main(&format!("target Rust {{ {properties} }}{reactors}"));
        project.build("Main.lf").assert_success().assert_omits("warning");
        project.execute("Main", &[]).assert_passes(3);
    }
}

#[test]
fn check_refuses_names_that_a_reaction_could_not_tell_apart() {
    let project = Project::with_main(
        r#"target Rust { rust-include: "lf_types.rs" }
reactor Child { output b: i32 }
main reactor {
  preamble {= const Full: i32 = 1; =}
  a = new Child()
  logical action ctx; logical action a__b; logical action None; logical action Full;
  reaction(ctx) {= =}
  reaction(a.b, a__b) {= =}
  reaction(None) {= if let None = Some(1) {} =}
  reaction(Full) {= match 2 { Full => {} _ => { ctx.get(Full); } } =}
  logical action Ok; reaction(Ok) {= if let Ok(()) = ctx.get(Ok).ok_or(1) {} =}
  reaction(ctx as context, a.b, a__b as other, None, Full) {= =}
}"#,
    );
    let checked = project.lfc(&["check", "Main.lf"]);
    checked
        .assert_error_at("Main.lf:1:29", "has its own `lf_types`")
        .assert_error_at("Main.lf:7:12", "`ctx` is a reaction's context")
        .assert_error_at("Main.lf:8:17", "one name, `a__b`, for two things")
        .assert_error_at("Main.lf:9:12", "`None` has another meaning")
        .assert_error_at("Main.lf:10:12", "`Full` has another meaning")
        .assert_error_at("Main.lf:11:31", "`Ok` has another meaning")
        .assert_omits("Main.lf:12");
}

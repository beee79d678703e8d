//! The default `build-type` is optimised, keeps assertions, and stops in a debugger at `.lf` lines.

use std::process::Command;

use crate::harness::{Project, finish};

/// Line 9 is for a debugger. With `--fuel 0`, line 10 fails.
fn in_c(target: &str, properties: &str) -> Project {
    let project = Project::with_main(&format!(
        r#"target {target} {{ {properties} }}
        main reactor(fuel: int = 7) {{
          preamble {{=
            #include <assert.h>
            #include "probe.h"
          =}}
          reaction(startup) {{=
            int fuel = self->fuel * 6;
            lf_print("fuel: %d", fuel);
            assert(fuel > 0);
            lf_print("optimised: %d, fused: %d", IS_OPTIMISED, is_fused());
          =}}
        }}"#
    ));
    project.write("empty.cmake", "").write(
        "probe.h",
        r#"#ifdef __OPTIMIZE__
        #define IS_OPTIMISED 1
        #else
        #define IS_OPTIMISED 0
        #endif
        #ifdef __x86_64__
        __attribute__((target("fma")))
        #endif
        static double multiply_add(double a, double b, double c) { return a * b + c; }
        static int is_fused(void) {
        #ifdef __x86_64__
          if (!__builtin_cpu_supports("fma")) return 0;
        #endif
          volatile double tenth = 0.1, ten = 10, minus_one = -1;
          return multiply_add(tenth, ten, minus_one) != 0;
        }"#,
    );
    project
}

const DIRECT: &str = "files: \"probe.h\"";
const BY_CMAKE: &str = "files: \"probe.h\", cmake-include: \"empty.cmake\"";

fn assert_stops_at(project: &Project, line: usize, variable: &str) {
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-batch", "-iex", "set debuginfod enabled off"]);
    gdb.args(["-ex", &format!("break Main.lf:{line}"), "-ex", "run"]);
    gdb.args(["-ex", &format!("print {variable}")]).arg(project.path("out/bin/Main"));
    finish(&mut gdb).assert_prints(&format!("Main.lf:{line}\n{line}\t")).assert_prints("$1 = 42");
}

#[test]
fn the_default_of_c_and_its_dialects() {
    for target in ["C", "CCpp", "CUDA"] {
        for properties in [DIRECT, BY_CMAKE] {
            let project = in_c(target, properties);
            project.build("Main.lf").assert_success();
            let ran = project.execute("Main", &[]);
            ran.assert_success().assert_prints("optimised: 1").assert_prints("fused: 0");
            project.execute("Main", &["--fuel", "0"]).assert_failure().assert_prints("Main.lf:10");
            assert_stops_at(&project, 9, "fuel");
        }
    }
}

#[test]
fn the_default_of_a_build_for_a_gpu() {
    for properties in [DIRECT, BY_CMAKE] {
        let project = in_c("CUDA", properties);
        let check = "#if !defined __OPTIMIZE__ || defined NDEBUG\n#error another type\n#endif\n";
        project.write("probe.h", [check.as_bytes(), &project.read("probe.h")].concat());
        let mut build = project.lfc_command();
        build.args(["build", "Main.lf", "--device", "gpu", "-o", "out"]);
        finish(build.env("CUDAARCHS", "75")).assert_success();
        let mut gdb = Command::new("gdb");
        gdb.args(["-nx", "-batch", "-ex", "break Main.lf:9"]).arg(project.path("out/bin/Main"));
        finish(&mut gdb).assert_prints("Main.lf, line 9.");
    }
}

#[test]
fn debug_and_the_users_own_flags_turn_optimisation_off() {
    for properties in [DIRECT, BY_CMAKE] {
        for (more, flags) in [(", build-type: Debug", ""), ("", "-O0")] {
            let project = in_c("C", &format!("{properties}{more}"));
            finish(project.build_command("Main.lf").env("CFLAGS", flags)).assert_success();
            project.execute("Main", &[]).assert_success().assert_prints("optimised: 0");
        }
    }
}

#[test]
fn the_default_of_rust() {
    let project = Project::with_main(
        r#"target Rust
        main reactor(fuel: u8 = 7) {
          state fuel: u8 = fuel
          reaction(startup) {=
            let fuel = self.fuel * 6;
            println!("fuel: {fuel}");
            debug_assert!(fuel > 0, "no fuel");
          =}
        }"#,
    );
    project.build("Main.lf").assert_success();
    project.execute("Main", &[]).assert_success();
    project.execute("Main", &["--fuel", "0"]).assert_failure().assert_prints("no fuel");
    let overflowed = project.execute("Main", &["--fuel", "43"]);
    overflowed.assert_failure().assert_prints("overflow").assert_prints("Main.lf:5");
    assert_stops_at(&project, 6, "fuel");
    let manifest = String::from_utf8(project.read("out/src-gen/Main/Cargo.toml")).unwrap();
    assert!(manifest.contains("[profile.RelWithAsserts]\ninherits = \"dev\"\nopt-level = 2"));
    let link = String::from_utf8(project.read("out/src-gen/Main/forms/executable.link")).unwrap();
    assert!(link.contains("/RelWithAsserts/"), "{link}");
}

//! Forms of the language that programs for upstream use.

use crate::harness::{Project, run_text};

/// Gives each formula to a parameter that sets a width, and has `check` compare the width, which
/// lfc-multi computed, with the parameter, which the language did.
fn assert_widths_agree(target: &str, ty: &str, check: &str, preamble: &str, formulas: &[&str]) {
    let children = formulas
        .iter()
        .enumerate()
        .map(|(index, formula)| format!("sink{index} = new[2] Sink(size = {{= {formula} =}})\n"));
    let state = if target == "Rust" { "state size = size" } else { "" };
    let (n, imports) = match target {
        "C" => ("self->n", ""),
        "Python" => ("self.n", "preamble {= import math =}"),
        _ => ("n", ""),
    };
    let program = format!(
        "target {target}
        {imports}
        reactor Sink(size: {ty} = 1) {{
          {state}
          input[{{= size + 1 =}}] values: {ty}
          reaction(startup, values) {{= {check} =}}
        }}
        main reactor(n: {ty} = 7, twice: {ty} = {{= {n} * 2 =}}) {{
          preamble {{=\n{preamble}\n=}}
          {}
        }}",
        children.collect::<String>()
    );
    run_text(&program).assert_passes(2 * formulas.len());
}

#[test]
fn a_width_is_what_c_computes() {
    let preamble = "#ifndef GUARD\n#define GUARD
        #include <math.h>
        #define LOOSE 1 + \\\n 2 // not in brackets
        #define ROWS (LOOSE)
        static const unsigned long COLUMNS = 4;
        enum { FIRST, SPARE = ROWS * 2 };
        #endif";
    let formulas = [
        "self->n / 2 * 2 + self->twice % 5",
        "bank_index + 1",
        "-self->n / 2 + 10",
        "LOOSE * ROWS + COLUMNS + SPARE",
        "010 + 0x10 + 1u + 1LL",
        "(1 << self->n >> 2 | 1) ^ 2",
        "(uint8_t)200 * (uint8_t)2 / 100",
        "self->n > 5 && !bank_index ? 3 : 4",
        "(self->n ? 3 : 1.0) / 2 * 2",
        "(int)ceil(self->n / 2.0) + (size_t)sqrt(17) + pow(2, 3)",
        "self->n * 0.5",
    ];
    let check = r#"if (values_width == self->size + 1) lf_print("PASS");"#;
    assert_widths_agree("C", "int", check, preamble, &formulas);
}

#[test]
fn a_width_is_what_rust_computes() {
    let preamble = "const ROWS: u8 = 1 + 2; pub static CELLS: usize = ROWS as usize * 1_0;";
    let formulas = [
        "n / 2 * 2 + twice % 5",
        "bank_index + 1",
        "ROWS as usize * 2 + CELLS + 010",
        "(n as f64 / 2.0).ceil() as usize + 2usize.pow(3)",
        "n.div_ceil(2).max(3) + std::cmp::min(n, 2)",
        "if n & 1 == 1 { 1 << bank_index } else { 9 }",
        "(-(n as i32) / 2 + 10).try_into().unwrap()",
    ];
    let check = r#"if values.len() == self.size + 1 { println!("PASS"); }"#;
    assert_widths_agree("Rust", "usize", check, preamble, &formulas);
}

#[test]
fn a_width_is_what_typescript_computes() {
    let preamble = "const ROWS = 1\n + 2\nconst CELLS: number = ROWS * 1_0;";
    let formulas = [
        "n / 2 * 2 + twice % 5",
        "bank_index || 5",
        "ROWS * 2 + CELLS",
        "Math.floor(-n / 2) + Math.max(1, 9, n)",
        "(n / 2 | 0) + 2 ** 3 ** 2 / 64",
        "n === 7 ? Number(BigInt(n) / 2n) : 1",
    ];
    let check = r#"if (values.length === size + 1) console.log("PASS");"#;
    assert_widths_agree("TypeScript", "number", check, preamble, &formulas);
}

#[test]
fn a_width_is_what_python_computes() {
    let formulas = [
        "self.n // 2 + self.twice % 5  # A comment.",
        "-self.n // 2 + -self.n % 3 + self.n % -4 + 9",
        "bank_index or 5",
        "-2 ** 2 + 2 ** 3 ** 2 // 6_4",
        "1 if not self.n & 3 == 3 and True else 2 if bank_index else 3",
        "int(self.n / 2) + math.ceil(self.n / 2) + max(1, 9, self.n) + math.floor(math.sqrt(8))",
    ];
    let check = r#"if values.width == self.size + 1: print("PASS")"#;
    assert_widths_agree("Python", "int", check, "", &formulas);
}

/// The source of the last connection runs first, so only the order of the connections explains 2.
#[test]
fn of_several_connections_to_a_port_the_last_with_a_value_decides() {
    let ran = run_text(
        r#"target C { fast: true, timeout: 2 ms }
        reactor Step {
          input in: int
          output out: int
          reaction(in) -> out {= lf_set(out, 1); =}
        }
        reactor Clock(value: int = 0, period: time = 1 ms) {
          output out: int
          timer tick(0, period)
          reaction(tick) -> out {= lf_set(out, self->value); =}
        }
        reactor Base {
          output once: int
          clock = new Clock(value = 5, period = 0)
          clock.out ~> once
        }
        reactor Merge extends Base {
          output instant: int
          output delayed: int
          clock.out ~> once
          initial mode Only {
            often = new Clock()
            step = new Step()
            seldom = new Clock(value = 2, period = 2 ms)
            often.out -> step.in
            step.out -> instant
            seldom.out -> instant
            seldom.out -> delayed after 2 ms
            step.out -> delayed after 1 ms
          }
        }
        main reactor {
          merge = new Merge()
          reaction(merge.instant) {= lf_print("instant %d", merge.instant->value); =}
          reaction(merge.delayed) {= lf_print("delayed %d", merge.delayed->value); =}
        }"#,
    );
    let expected = "instant 2\ninstant 1\ndelayed 1\ninstant 2\ndelayed 1\n";
    assert_eq!(ran.assert_success().stdout, expected);
}

#[test]
fn a_deadline_with_no_handler_lets_its_reaction_run_and_is_traced() {
    let project = Project::with_main(
        r#"target C { Build-Type: debug, FAST: TRUE, Tracing: { Trace-File-Name: "Late" } }
        main reactor {
          timer later(1 wk)
          reaction(startup) {= lf_sleep(MSEC(2)); =}
          reaction(startup) {= if (lf_check_deadline(self, true)) lf_print("PASS"); =} deadline(1 ms)
          reaction(later) {= if (lf_time_logical_elapsed() == WEEK(1)) lf_print("PASS"); =}
        }"#,
    );
    project.build("Main.lf").assert_success();
    project.execute("Main", &[]).assert_passes(2);
    project.lfc(&["trace", "Late.pftrace"]).assert_success().assert_prints("Deadline of");
}

//! Large programs, and classes so large that their generated functions are split.

use crate::harness::{Project, finish, run_text};

/// Runs of children with and without arguments, each with a reaction and a delay from code.
#[test]
fn each_of_many_children_keeps_its_arguments_ports_and_times() {
    const COUNT: usize = 100;
    let mut members = String::new();
    for index in 0..COUNT {
        let value = if index % 10 < 3 { index + 1 } else { 0 };
        let argument = if value > 0 { format!("value = {value}") } else { String::new() };
        members += &format!(
            r#"source{index} = new Source({argument})
            relay{index} = new Relay()
            source{index}.out -> relay{index}.in after {{= {index} + self->offset =}}
            reaction(relay{index}.out) {{=
              bool is_on_time = lf_time_logical_elapsed() == {index} + 5;
              if (is_on_time && relay{index}.out->value == {value}) lf_print("PASS");
            =}}
            "#
        );
    }
    // Neighbours of one class with no arguments share their code.
    members.extend((0..COUNT).map(|index| format!("idle{index} = new Idle()\n")));
    for target in ["C", "CCpp"] {
        let project = Project::with_main(&format!(
            r#"target {target}
            reactor Source(value: int = 0) {{
              output out: int
              reaction(startup) -> out {{= lf_set(out, self->value); =}}
            }}
            reactor Relay {{
              input in: int
              output out: int
              in -> out
            }}
            reactor Idle {{ reaction(startup) {{= lf_print("PASS"); =}} }}
            main reactor(offset: int = 5) {{ {members} }}"#
        ));
        let mut build = project.build_command("Main.lf");
        let flags = ["CFLAGS", "CXXFLAGS"].map(|name| (name, "-Wall -Wextra -Werror"));
        finish(build.envs(flags)).assert_success();
        project.execute("Main", &[]).assert_passes(2 * COUNT);
    }
}

#[test]
fn a_program_can_have_over_a_million_ports() {
    let ran = run_text(
        r#"target C
        reactor Row(bank_index: int = 0) {
          output[101000] cells: bool
          reaction(startup) -> cells {= if (self->bank_index == 9) lf_set(cells[100999], true); =}
        }
        main reactor {
          rows = new[10] Row()
          reaction(rows.cells) {= if (rows[9].cells[100999]->is_present) lf_print("PASS"); =}
        }"#,
    );
    ran.assert_passes(1);
}

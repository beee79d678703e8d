//! C's enums, tensors and loans: with each compiler, and when they are misused.

use std::fs;
use std::process::Command;

use crate::harness::{Project, build_text, finish, repository};

fn text_of(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

#[test]
fn every_type_builds_as_cpp_as_cuda_and_with_clang() {
    let text = text_of("tests/programs/c/Types.lf");
    let clang = [("CC", "clang"), ("CXX", "clang++"), ("CFLAGS", "-Wall -Wextra -Werror")];
    for (target, tools) in [("C", &clang[..]), ("CCpp", &clang), ("CCpp", &[]), ("CUDA", &[])] {
        let project = Project::with_main(&text.replace("target C", &format!("target {target}")));
        finish(project.build_command("Main.lf").envs(tools.iter().copied())).assert_success();
        project.execute("Main", &[]).assert_passes(3);
    }
}

/// Before version 15 it has no conversions that work with GCC's library, so `lf_half.h` has them.
#[test]
fn clang_rounds_halves_as_gcc_does() {
    let project = Project::new();
    project.write(
        "halves.c",
        r#"#include <stdio.h>
        #include <string.h>
        #include "lf_half.h"
        int main(void) {
          for (unsigned bits = 0; bits < 65536; bits++) {
            lf_f16_t half;
            memcpy(&half, &bits, 2);
            volatile double wide = half;
            for (int step = -4; step <= 4 && wide == wide; step++) {
              volatile double near = wide * (1 + step * 0x1p-12) + step * 0x1p-26;
              volatile double tie = wide + (bits % 32768 < 2048 ? 0x1p-25 : 0);
              lf_f16_t rounded[] = {near, (float)near, tie};
              unsigned short out[3];
              memcpy(out, rounded, sizeof out);
              printf("%x %x %x ", out[0], out[1], out[2]);
            }
            printf("%a\n", wide == wide ? wide : 0);
          }
        }"#,
    );
    let [gcc, clang] = ["gcc", "clang"].map(|compiler| {
        let mut command = Command::new(compiler);
        command
            .args(["-O2", "-ffp-contract=off", "-I"])
            .arg(repository("targets/c/support/include"));
        finish(command.arg(project.path("halves.c")).arg("-o").arg(project.path(compiler)))
            .assert_success();
        finish(&mut Command::new(project.path(compiler))).stdout
    });
    assert_eq!([gcc.lines().count(), clang.lines().count()], [65536; 2]);
    assert_eq!(gcc.lines().zip(clang.lines()).find(|(one, other)| one != other), None);
}

#[test]
fn flags_set_each_type() {
    let project = Project::with_main(
        r#"target C
        enum Phase { Idle, Seeking }
        main reactor(phase: Phase = Idle, range: f64? = 1, gain: f16 = 0, grid: i32[_, 2] = [[0, 0]]) {
          reaction(startup) {=
            lf_print("%d %d %g %zu %d", self->phase, self->range.has_value, (double)self->gain,
                     self->grid.shape[0], self->grid.data[3]);
          =}
        }"#,
    );
    project.build("Main.lf").assert_success();
    let flags = ["--phase=Seeking", "--range=none", "--gain=1.5", "--grid=[[1, 2], [3, 4]]"];
    assert_eq!(project.execute("Main", &flags).assert_success().stdout, "1 0 1.5 2 4\n");
}

/// Each statement, and what the run then says.
const MISTAKES: &[(&str, &str)] = &[
    ("lf_tensor(image, 2, 2, 4);", "image` was given the shape [2, 2, 4] for `u8[_, _, 3]`"),
    ("lf_tensor(image, -1, 0, 3);", "image` was given the shape [-1, 0, 3]"),
    ("lf_tensor(image, 1 << 15, 1 << 15, 3);", "image`: the limit is 1 GiB"),
    ("lf_set(image, (lf_u8_tensor3_t){NULL, {1, 1, 3}});", "whose `data` is null"),
    ("lf_set(seen, (Seen){0});", "seen` was given the shape [0, 0, 0] for `u8[_, _, 3]`"),
    ("lf_schedule_copy(later, 0, &(Seen){0}, 1);", "later` was given the shape [0, 0, 0]"),
    ("lf_tensor(image, 1, 1, 3); lf_set_token(square, image->token);", "for `u8[2, 2, 3]`"),
    ("lf_set(phase, 2);", "phase` was given 2, which is no variant of `Phase`"),
    ("lf_array(phases, 1)[0] = -1;", "phases` was given -1, which is no variant of `Phase`"),
    ("lf_schedule_copy(later, 0, &(Seen){7, .patch.shape[2] = 3}, 1);", "later` was given 7"),
    ("lf_array(names, 1);", "names` cannot be lent items that have strings"),
    ("lf_set_array(phases, lf_array(phases, 1), 2);", "was given more items than were lent"),
];

#[test]
fn a_wrong_value_fails_its_sender_in_any_placement_and_so_does_a_write_to_an_input() {
    let cases = MISTAKES.iter().enumerate();
    let cases: String =
        cases.map(|(at, (code, _))| format!("case {at}: {code} break;\n")).collect();
    let project = Project::with_main(&format!(
        "target C
        enum Phase {{ Idle, Seeking }}
        struct Seen {{ phase: Phase, patch: u8[_, _, 3] }}
        reactor Eye(mistake: i32 = 0) {{
          output image: u8[_, _, 3]
          output square: u8[2, 2, 3]
          output seen: Seen
          output phase: Phase
          output phases: Phase[]
          output names: string[]
          logical action later: Seen
          reaction(startup) -> image, square, seen, phase, phases, names, later {{=
            switch (self->mistake) {{ {cases} default: lf_tensor(image, 100, 100, 3); }}
          =}}
        }}
        reactor Vandal {{
          input image: u8[_, _, 3]
          reaction(image) {{= *(volatile uint8_t*)image->value.data = 1; lf_print(\"written\"); =}}
        }}
        federated reactor(mistake: i32 = -1) {{
          eye = new Eye(mistake = mistake)
          vandal = new Vandal()
          eye.image -> vandal.image
        }}"
    ));
    for flags in [&[][..], &["--one-process"]] {
        project.build_with(flags).assert_success();
        for (index, (_, message)) in MISTAKES.iter().enumerate() {
            let ran = project.execute("Main", &["--mistake", &index.to_string()]);
            ran.assert_failure()
                .assert_prints(message)
                .assert_prints("in reaction 1 of `Main.eye`");
        }
        let ran = project.execute("Main", &[]);
        let fault = std::os::unix::process::ExitStatusExt::signal(&ran.status.unwrap());
        ran.assert_failure().assert_omits("written");
        assert!(fault == Some(libc::SIGSEGV) || ran.output().contains("SIGSEGV"), "{ran}");
    }
}

#[test]
fn a_shape_of_another_rank_does_not_compile() {
    for target in ["C", "CCpp"] {
        let text = format!(
            "target {target}\nreactor A {{ output o: u8[_, _] reaction(startup) -> o {{= lf_tensor(o, 1); =}} }}
            main reactor {{ a = new A() }}"
        );
        build_text(&text).assert_failure().assert_prints("one number for each of its dimensions");
    }
}

#[test]
fn names_that_c_would_confuse_are_refused() {
    for (declarations, name) in [
        ("enum A_B { C }\nenum A { B_C }", "A_B_C"),
        ("enum clock { Fast }", "clock"),
        ("const printf: i32 = 1", "printf"),
        ("enum Phase { Idle }\nconst Phase_Idle: i32 = 1", "Phase_Idle"),
    ] {
        let project = Project::with_main(&format!("target C\n{declarations}\nmain reactor {{}}"));
        let checked = project.lfc(&["check", "Main.lf"]);
        checked.assert_failure().assert_prints(&format!("`{name}` cannot be this name in C"));
    }
}

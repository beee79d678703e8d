//! Mistakes in target code are shown where the user wrote them, by compilers and at run time.

use crate::harness::{Project, build_text, finish, run_text};

/// `body` is on line 4, after a tab and a character of two bytes, and starts in column 10.
fn program(target: &str, body: &str) -> String {
    format!(
        "target {target}\r\nmain reactor {{\r\n  reaction(startup) {{=\r\n\t/* é */ {body}\r\n  =}}\r\n}}"
    )
}

#[test]
fn compilers_point_at_the_line_and_column() {
    for (target, body, column, message) in [
        ("C", "int x = absent;", 18, "absent"),
        ("CCpp", "int x = absent;", 18, "absent"),
        ("CUDA", "int x = absent;", 18, "absent"),
        ("Rust", "let x: i32 = absent;", 23, "cannot find value `absent`"),
        ("TypeScript", "const x: number = absent;", 28, "Cannot find name 'absent'"),
    ] {
        build_text(&program(target, body)).assert_error_at(&format!("Main.lf:4:{column}"), message);
    }
}

#[test]
fn so_does_nvcc() {
    let project = Project::with_main(&program("CUDA", "int x = absent;"));
    let mut build = project.lfc_command();
    let built = finish(build.args(["build", "Main.lf", "--device", "gpu"]).env("CUDAARCHS", "75"));
    built.assert_error_at("Main.lf:4:18", "absent");
}

#[test]
fn so_does_the_linker() {
    let built = build_text(&program("C", "extern void absent(void); absent();"));
    built.assert_failure().assert_prints("absent").assert_prints("Main.lf:4:");
}

#[test]
fn a_failure_names_the_line_the_reaction_and_the_tag() {
    for (target, body, place) in [
        ("C", r#"LF_TEST(0, "no fuel");"#, "Main.lf:4"),
        ("CCpp", r#"throw std::runtime_error("no fuel");"#, "Main.lf:3"),
        // In a panic's place, rustc counts a tab as four columns.
        ("Rust", r#"panic!("no fuel");"#, "Main.lf:4:13"),
        ("TypeScript", r#"throw new Error("no fuel");"#, "Main.lf:4:16"),
    ] {
        let includes =
            if target == "CCpp" { "\npreamble {=\n#include <stdexcept>\n=}" } else { "" };
        let text = program(target, body).replacen("\r\n}", &format!("{includes}\r\n}}"), 1);
        let ran = run_text(&text);
        ran.assert_failure().assert_prints("no fuel").assert_prints(place);
        ran.assert_prints("in reaction 1 of `Main` (Main.lf:3) at tag (0 s, 0)");
    }
}

#[test]
fn a_pointer_cannot_go_to_another_process() {
    let built = build_text(
        "target C
preamble {=
  typedef struct { struct { float* weights; } layer; } net_t;
=}
reactor Node {
  output out: net_t
  input in: net_t
  reaction(startup) -> out {= =}
  reaction(in) {= =}
}
federated reactor {
  a = new Node()
  b = new Node()
  a.out -> b.in
}",
    );
    built.assert_error_at("Main.lf:6:15", "sends a pointer").assert_prints("`layer.weights`");
}

#[test]
fn text_from_a_program_stays_text() {
    let text = r#"\" */ `id` ${x} $(id) %s {} \\ ??/ é"#;
    for (target, ty, print) in [
        ("C", "string", "puts(self->text);"),
        ("Rust", "String", r#"println!("{}", self.copy);"#),
        ("TypeScript", "string", "console.log(text);"),
    ] {
        let program = format!(
            "target {target}
            main reactor(text: {ty} = \"{text}\") {{
              state copy: {ty} = text
              reaction(startup) {{= {print} =}}
            }}"
        );
        let project = Project::new();
        project.write("a \"b\" $(id) */Main.lf", program);
        project.build("a \"b\" $(id) */Main.lf").assert_success();
        let ran = project.execute("Main", &[]);
        assert_eq!(ran.assert_success().stdout, "\" */ `id` ${x} $(id) %s {} \\ ??/ é\n");
    }
}

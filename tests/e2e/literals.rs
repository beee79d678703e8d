//! A value that is written in LF means one thing, in every language.

use crate::harness::{build_text, run_text};

#[test]
fn a_number_is_the_same_in_c_and_in_python() {
    let members = "state whole: i32 = 09 state single: f32 = 1.00000005960464478";
    let ran = run_text(&format!(
        r#"target Polyglot
        @language(C) reactor InC {{
          {members} reaction(startup) {{= lf_print("C %d %.7f", self->whole, self->single); =}}
        }}
        @language(Python) reactor InPython {{
          {members} reaction(startup) {{= print(f"Python {{self.whole}} {{self.single:.7f}}") =}}
        }}
        main reactor {{ c = new InC() python = new InPython() }}"#
    ));
    ran.assert_prints("C 9 1.0000001").assert_prints("Python 9 1.0000001");
}

#[test]
fn what_the_languages_would_read_differently_is_refused() {
    for (state, message) in [
        ("i32 = 010", "`010` is 8 in C, and 10 in other languages"),
        ("f64[3] = given", "whose items differ"),
        ("i32[5] = given", "this is `i32[3]`"),
    ] {
        let text =
            format!("target C main reactor(given: i32[3] = [1, 2, 3]) {{ state it: {state} }}");
        build_text(&text).assert_failure().assert_prints(message);
    }
}

#[test]
fn python_fills_a_struct_from_a_mappings_values() {
    run_text(
        r#"target Python
        struct Name { first: string, last: string }
        main reactor {
          state name: Name = {= {"last": "L", "first": "Ada"} =}
          reaction(startup) {= print(self.name.first, self.name.last) =}
        }"#,
    )
    .assert_prints("Ada L");
}

#[test]
fn a_value_in_cpp_can_have_directives() {
    run_text(
        "target Cpp
        main reactor {
          state size: int = {=
            #ifdef BIG
              9
            #else
              1
            #endif
          =}
          reaction(startup) {= std::cout << \"size \" << size << std::endl; =}
        }",
    )
    .assert_prints("size 1");
}

#[test]
fn a_template_string_with_escaped_backticks_keeps_its_lines() {
    run_text(
        "target TypeScript\nmain reactor { reaction(startup) {=\nconsole.log(`\\`a\nb\\``);\n=} }",
    )
    .assert_prints("`a\nb`");
}

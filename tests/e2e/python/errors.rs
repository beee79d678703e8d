//! Errors, warnings and the debugger speak of `.lf` files and lines.

use std::fs::File;

use super::build;
use crate::harness::{Project, build_text, finish};

#[test]
fn each_syntax_error_is_found_by_the_build_at_its_place() {
    let built = build_text(
        "target Python
preamble {= import = 1 =}
reactor Child(size = {= 1 + * 2 =}) {
  state text = {= ['é', 1 2 =}
  method twice(x) {=
    if x:
        y = 1
      return y
  =}
  reaction(startup) {= print('é'); 1 = 2 =} deadline(1 s) {=
    break
  =}
}
main reactor { child = new Child(size = {= (1, 2] =}) }",
    );
    for (place, message) in [
        ("2:20", "invalid syntax"),
        ("3:29", "invalid syntax"),
        ("8:15", "unindent does not match"),
        ("10:36", "cannot assign to literal"),
        ("11:5", "'break' outside loop"),
        ("14:49", "does not match opening"),
    ] {
        built.assert_error_at(&format!("Main.lf:{place}"), message);
    }
    built.assert_prints("Main.lf:4:");
}

const FAULTY: &str = "target Python
preamble {=
  import warnings
  def divide(by):
      return 1 / by
=}
reactor Source(does = \"\") {
  output out
  output typed: u8[2]
  reaction(startup) -> out, typed {=
    if self.does == 'raise': divide(0)
    if self.does == 'warn': warnings.warn('take care')
    if self.does == 'import': import no_such_module
    if self.does == 'debug':
        breakpoint()
        pass
    if self.does == 'shape': typed.set([1, 2, 3])
    if self.does == 'exit': exit(0)
    out.set({'misfit': 'text', 'lambda': lambda: 1}.get(self.does, 1))
  =}
}
reactor Typed { input inp: i32; reaction(inp) {= =} }
reactor Untyped { input inp; reaction(inp) {= =} }
";

#[test]
fn a_failure_names_its_line_or_its_port() {
    let main = "main reactor(does = \"\") { source = new Source(does = does) }";
    let project = build(&(FAULTY.to_owned() + main));
    let run = |does| project.execute("Main", &["--does", does]);
    run("raise")
        .assert_failure()
        .assert_prints("Main.lf\", line 11, in reaction_1")
        .assert_prints("Main.lf\", line 5, in divide\n    return 1 / by")
        .assert_prints("ZeroDivisionError")
        .assert_omits("lingua_franca");
    run("warn").assert_success().assert_prints("Main.lf:12: UserWarning: take care");
    run("import").assert_failure().assert_prints("has `no_such_module` to `python-dependencies`");
    run("shape").assert_failure().assert_prints("`Main.source.typed` cannot carry [1, 2, 3]");

    project.write("commands", "p self.does\ncontinue\n");
    let mut debugged = project.bin_command("Main");
    debugged.args(["--does", "debug"]).stdin(File::open(project.path("commands")).unwrap());
    let printed = String::from_utf8(debugged.output().unwrap().stdout).unwrap();
    let is_there =
        ["15", "16"].iter().any(|it| printed.contains(&format!("Main.lf({it})reaction_1")));
    assert!(is_there && printed.contains("'debug'\n"), "{printed}");
}

#[test]
fn a_value_that_cannot_cross_fails_its_sender() {
    let project = Project::new();
    for (sink, does, reason) in [
        ("Typed", "misfit", "expected `i32`, but got 'text'"),
        ("Untyped", "lambda", "cannot be pickled"),
    ] {
        let main = format!(
            "federated reactor(does = \"\") {{
              source = new Source(does = does); sink = new {sink}(); source.out -> sink.inp
            }}"
        );
        project.write("Main.lf", FAULTY.to_owned() + &main);
        for placement in [&[][..], &["--one-process"]] {
            project.build_with(placement).assert_success();
            let ran = project.execute("Main", &["--does", does]);
            ran.assert_failure().assert_prints("federate `source` is lost");
            let names_both = |line: &str| line.contains("source.out`") && line.contains(reason);
            assert!(ran.stderr.lines().any(names_both), "{ran}");
            project
                .execute("Main", &["--does", "exit"])
                .assert_failure()
                .assert_prints("SystemExit");
        }
    }
}

#[test]
fn only_a_program_with_arrays_needs_numpy() {
    let run = |ty: &str| {
        let project = build(&format!(
            "target Python
            struct Unused {{ at: f32[3] }}
            struct Note {{ text: string, marks: bool[] }}
            main reactor {{
              logical action next: {ty}
              reaction(startup) -> next {{= next.schedule(0, Note()) =}}
              reaction(next) {{= print('PASS') =}}
            }}"
        ));
        project.write("bare/numpy.py", "raise ModuleNotFoundError(name='numpy')");
        finish(project.bin_command("Main").env("PYTHONPATH", project.path("bare")))
    };
    run("Note").assert_passes(1);
    run("f32[]").assert_failure().assert_prints("need NumPy").assert_prints("pip install");
}

#[test]
fn formatting_keeps_the_meaning_of_indented_code() {
    let project = build(
        "target Python
main reactor {
state seen = {= [7 //
2, # It's 3.
4] =}
          reaction(startup) {=
\t\tfor it in 1, 2:
\t\t\tself.seen.append(it)
# A comment at the margin.
\t\tself.seen.append('after')
=}
reaction(startup) {=
 self.seen.append('''one
   two  
 ''')
 self.seen.append('a\\
   b')
=}
          reaction(startup) {= if False:
                                   self.seen.append('never')
                               self.seen.append('beside')
          =}
reaction(startup)      {= self.seen.append(1)
   self.seen.append(2) =}
reaction(startup) {= for it in 'a long line that has to be moved below the braces'.split(): self.seen.append(it[0]) =}
reaction(shutdown) {=
                print(self.seen)=}
}",
    );
    let before = project.execute("Main", &[]);
    before.assert_prints(
        r"[3, 4, 1, 2, 'after', 'one\n   two  \n ', 'a   b', 'beside', 1, 2, 'a', 'l'",
    );
    project.lfc(&["fmt", "Main.lf"]).assert_success().assert_prints("Main.lf");
    project.build("Main.lf").assert_success();
    assert_eq!(project.execute("Main", &[]).stdout, before.stdout);
}

//! The state of Python and TypeScript reactors, in checkpoints and exact restarts.

use crate::harness::{Project, repository};

fn program(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("tests/programs/saved_objects/{name}.lf"))).unwrap()
}

/// Runs `Main` in three parts, which end between its events. Returns what they print.
fn in_parts(project: &Project) -> String {
    let parts = [
        "--timeout 4300us --checkpoint first",
        "--timeout 8300us --resume first --checkpoint second",
        "--timeout 15ms --resume second",
    ];
    let run = |flags: &str| project.execute("Main", &Vec::from_iter(flags.split(' ')));
    parts.map(|flags| run(flags).assert_success().stdout.clone()).concat()
}

fn resumes_as_if_it_had_not_stopped(language: &str) {
    let project = Project::with_main(&program(language));
    project.build("Main.lf").assert_success();
    let whole = project.execute("Main", &["--timeout", "15ms"]);
    whole.assert_success().assert_prints("square 225").assert_prints("late");
    assert_eq!(in_parts(&project), whole.stdout);
}

#[test]
fn python_resumes_as_if_it_had_not_stopped() {
    resumes_as_if_it_had_not_stopped("Python");
}

#[test]
fn typescript_resumes_as_if_it_had_not_stopped() {
    resumes_as_if_it_had_not_stopped("TypeScript");
}

/// With `--mistake`, its state cannot be saved, or one of its hooks fails.
fn mistakes_are_named(text: &str, [unsaved, place]: [&str; 2]) {
    let project = Project::with_main(text);
    project.build_with(&["--checkpoints"]).assert_success();
    let run = |mistake, flag| project.execute("Main", &["--mistake", mistake, flag, "saved"]);
    run("none", "--checkpoint").assert_success();
    let good = project.read("saved");

    let failed = run("state", "--checkpoint");
    failed.assert_failure().assert_prints("`Main.plain`").assert_prints(unsaved);
    failed.assert_prints("add a `@save` or a `@restore` method");
    run("save", "--checkpoint").assert_failure().assert_prints("cannot pack").assert_prints(place);
    assert!(project.read("saved") == good, "a failed save has replaced the checkpoint");
}

#[test]
fn python_names_what_it_cannot_save() {
    let text = r#"target Python { fast: true, timeout: 2 ms }
        reactor Hooked(mistake = "") {
          @save method pack() {= assert self.mistake != "save", "cannot pack" =}
        }
        reactor Plain(mistake = "") {
          reaction(startup) {= self.stream = sys.stdout if self.mistake == "state" else None =}
        }
        main reactor(mistake = "") {
          timer tick(0, 1 ms)
          hooked = new Hooked(mistake = mistake)
          plain = new Plain(mistake = mistake)
        }"#;
    mistakes_are_named(text, ["`self.stream` cannot be pickled", "Main.lf\", line 3"]);
}

#[test]
fn typescript_names_what_it_cannot_save() {
    let text = r#"target TypeScript { fast: true, timeout: 2 ms }
        reactor Hooked(mistake: string = "") {
          @save method pack() {= if (mistake === "save") throw new Error("cannot pack"); =}
        }
        reactor Plain(mistake: string = "") {
          state work = {= [mistake === "state" ? Math.abs : 0] =}
        }
        main reactor(mistake: string = "") {
          timer tick(0, 1 ms)
          hooked = new Hooked(mistake = mistake)
          plain = new Plain(mistake = mistake)
        }"#;
    let unsaved = "`work` cannot be saved: [Function: abs] is not plain data";
    mistakes_are_named(text, [unsaved, "Main.lf:3"]);
}

#[test]
fn run_builds_a_program_for_its_checkpoint() {
    let project = Project::with_main(
        "target Python { fast: true }
        main reactor(checkpoint = 10) {
          timer tick(0, 1 s)
          state count = 0
          reaction(tick) {=
            self.count += self.checkpoint
            print(self.count)
          =}
        }",
    );
    let run = |flags: &[&str]| project.lfc(&[&["run", "Main.lf"], flags].concat());
    let refused = run(&["--", "--run-checkpoint", "saved", "--timeout", "1s"]);
    refused.assert_failure().assert_prints("`checkpoints: true`");
    let first =
        ["--checkpoint", "saved", "--checkpoint-every", "forever", "--", "--timeout=1500ms"];
    assert_eq!(run(&first).assert_success().stdout, "10\n20\n");
    let second = run(&["--resume", "saved", "--", "--timeout=3s"]);
    assert_eq!(second.assert_success().stdout, "30\n40\n");
}

#[test]
fn a_killed_federate_changes_no_value_and_repeats_no_side_effect() {
    let project = Project::with_main(&program("Crashes"));
    project.build("Main.lf").assert_success();
    let ran = project.execute("Main", &[]);
    ran.assert_success().assert_prints("checked 2001");
    ran.assert_prints("`doubler` is back").assert_prints("`adder` is back");
    let lines =
        |value: fn(i32) -> i32| String::from_iter((0..=2000).map(|it| format!("{}\n", value(it))));
    assert!(project.read("python.txt") == lines(|it| it).as_bytes());
    assert!(project.read("typescript.txt") == lines(|it| (2 * it - 1).max(0)).as_bytes());
}

#[test]
fn a_recovery_takes_equal_objects_for_equal_messages() {
    let project = Project::with_main(&program("Untyped"));
    project.build("Main.lf").assert_success();
    let ran = project.execute("Main", &[]);
    ran.assert_passes(2).assert_prints("`python` is back").assert_prints("`node` is back");
    ran.assert_prints(&format!("[python] {}\n", ".".repeat(11)));
}

fn built(text: &str) -> Project {
    let project = Project::with_main(text);
    project.build("Main.lf").assert_success();
    project
}

#[test]
fn hooks_restore_a_file_in_python_and_an_instance_in_typescript() {
    let first = ["--fast", "true", "--timeout", "1500ms", "--checkpoint", "saved"];
    let later = ["--fast", "true", "--timeout", "3s", "--resume", "saved"];
    let python = built(
        r#"target Python { checkpoints: true }

main reactor {
  state lines = 0
  state offset = 0
  state file
  timer t(0, 1 s)
  reaction(startup) {= self.file = open("lines.txt", "a") =}
  reaction(t) {=
    self.lines += 1
    print("line", self.lines, file=self.file, flush=True)
  =}
  @save
  method note_offset() {= self.offset = self.file.tell() =}
  @restore
  method drop_later_lines() {=
    self.file.truncate(self.offset)
    self.file.seek(self.offset)
  =}
}"#,
    );
    for flags in [first, later, later] {
        python.execute("Main", &flags).assert_success();
    }
    assert!(python.read("lines.txt") == b"line 1\nline 2\nline 3\nline 4\n");

    let typescript = built(
        "target TypeScript { checkpoints: true }

preamble {=
  class Mean {
    constructor(public sum = 0, public count = 0) {}
  }
=}

main reactor {
  state mean: Mean = {= new Mean() =}
  state packed: f64[] = {= new Float64Array(2) =}
  timer t(0, 1 s)
  reaction(t) {=
    mean.sum += ++mean.count;
    console.log(mean.sum / mean.count);
  =}
  @save
  method pack() {= packed.set([mean.sum, mean.count]); =}
  @restore
  method unpack() {= mean = new Mean(...packed); =}
}",
    );
    assert_eq!(typescript.execute("Main", &first).assert_success().stdout, "1\n1.5\n");
    assert_eq!(typescript.execute("Main", &later).assert_success().stdout, "2\n2.5\n");
}

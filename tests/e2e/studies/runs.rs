//! `lfc-multi test` with a program's list of runs.

use crate::harness::Project;

/// It has no timeout, so it passes only with the flags of a list.
const PROGRAM: &str = r#"target C
reactor Source(first: i32 = 0, is_live: bool = false) {
  output out: i64  timer tick(0, 1 ms)
  reaction(tick) -> out {= lf_set(out, self->is_live ? lf_time_physical() : self->first); =}
}
reactor Sink { input in: i64  reaction(in) {= LF_TEST(in->value >= 0, "it is negative"); =} }
federated reactor { source = new Source()  sink = new Sink()  source.out -> sink.in }"#;

const SHORT: &str = "args = ['--timeout', '3 ms']\n";

fn project() -> Project {
    let project = Project::new();
    project.write("Main.lf", PROGRAM);
    project
}

#[test]
fn runs_in_each_placement_and_a_replay_agree() {
    let project = project();
    project.write("pair.toml", "[process.pair]\nfederates = ['source', 'sink']");
    project.write("Main.test.toml", SHORT);
    let placements = "[[run]]\n[[run]]\none-process = true\n[[run]]\ndeploy = 'pair.toml'";
    project.write(
        "Main.placed.test.toml",
        format!("\u{feff}{SHORT}{placements}").replace('\n', "\r\n"),
    );
    let live = "[[run]]\nargs = ['--set', 'source.is_live=true']\n[[run]]\nreplay = true";
    project.write("Main.live.test.toml", format!("{SHORT}{live}"));
    project.lfc(&["test", "."]).assert_success().assert_prints("3 passed, 0 failed");
    let ran = project.lfc(&["test", "Main.placed.test.toml", "-o", "kept"]);
    ran.assert_success().assert_prints("1 passed, 0 failed");
    let mut files = walkdir::WalkDir::new(project.path("kept")).into_iter().flatten();
    assert!(files.any(|it| it.file_name() == "process__pair"));
}

#[test]
fn a_failure_names_its_run_or_its_line() {
    let project = project();
    let cases = [
        (
            "[[run]]\n[[run]]\nname = 'other'\nargs = ['--set', 'source.first=1']",
            "run 2, other: the comparison",
        ),
        ("[[run]]\nargs = ['--set', 'source.first=-1']", "run 1: the program failed"),
        ("[[run]]\none_process = true", "line 3: unknown field `one_process`"),
        ("[[run]]\nreplay = true", "the first run has nothing to replay"),
        ("[[run]]\none-process = true\ndeploy = 'a'", "both `one-process` and `deploy`"),
    ];
    for (index, (runs, _)) in cases.iter().enumerate() {
        project.write(&format!("Main.{index}.test.toml"), format!("{SHORT}{runs}"));
    }
    project.write("Gone.test.toml", SHORT);
    let ran = project.lfc(&["test", "."]);
    ran.assert_failure().assert_prints("0 passed, 6 failed");
    for text in cases.iter().map(|it| it.1).chain(["first differ at (0 s, 0)", "no Gone.lf"]) {
        ran.assert_prints(text);
    }
}

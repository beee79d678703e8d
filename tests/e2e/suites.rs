//! `lfc-multi test`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::commands::names_in;
use crate::harness::{Project, Running, eventually};

fn program(body: &str) -> String {
    format!(
        "target C
        preamble {{=
          #include <unistd.h>
        =}}
        main reactor(status: int = 0) {{ reaction(startup) {{= {body} =}} }}"
    )
}

/// It starts a process that holds a lock on `held` for as long as it lives, and neither ends.
const HANG: &str = r#"
    if (fork() == 0) {
      execlp("flock", "flock", "held", "sh", "-c", "touch started; sleep 600", NULL);
    }
    sleep(600);"#;

#[track_caller]
fn assert_released(project: &Project) {
    let held = fs::File::open(project.path("held")).unwrap();
    eventually("every process of the test ended", || held.try_lock().ok());
}

#[test]
fn programs_are_counted_and_failures_are_shown() {
    let project = Project::new();
    project
        .write("src/Same.lf", program(r#"puts("Quiet.");"#))
        .write("src/deeper/Same.lf", program(r#"puts("Last words."); exit(4);"#))
        .write("src/Broken.lf", "target C main reactor { a = new Missing() }")
        .write("src/Library.lf", "target C reactor Part {}")
        .write("src/.hidden/Broken.lf", "broken")
        .write("src/notes.txt", "broken");
    let tested = project.lfc(&["test", "src", "./src/Same.lf", "--jobs", "2"]);
    tested.assert_failure().assert_omits("Quiet.").assert_omits("Library");
    tested.assert_prints("the program failed (exit status: 4)\n      | Last words.");
    tested.assert_prints("the build failed").assert_prints("src/Broken.lf:1:33");
    let ending = "failed: src/Broken.lf\nfailed: src/deeper/Same.lf\n1 passed, 2 failed\n";
    assert!(tested.stdout.ends_with(ending), "{tested}");

    assert_eq!(names_in(&project.path("")), ["src"]);
    let sources = [".hidden", "Broken.lf", "Library.lf", "Same.lf", "deeper", "notes.txt"];
    assert_eq!(names_in(&project.path("src")), sources);
}

#[test]
fn builds_can_be_kept_and_programs_given_arguments() {
    let project = Project::with_main(&program("exit(self->status);"));
    let tested = project.lfc(&["test", "Main.lf", "-o", "kept"]);
    assert!(tested.assert_success().stdout.ends_with("\n1 passed, 0 failed\n"), "{tested}");

    let tested =
        project.lfc(&["test", ".", "-o", "kept", "--message-format=json", "--", "--status", "2"]);
    let lines = tested.assert_failure().stdout.lines();
    let lines: Vec<Value> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(lines[0]["failure"]["reason"], "the program failed (exit status: 2)");
    assert_eq!(lines[1..], [json!({ "passed": 0, "failed": 1 })]);
    assert_eq!(names_in(&project.path("kept")).len(), 1);
}

#[test]
fn finding_nothing_to_test_is_an_error() {
    let project = Project::with_main("target C reactor Part {}");
    project.lfc(&["test", "."]).assert_failure().assert_prints("found no file with a main");
    project.lfc(&["test", "absent"]).assert_failure().assert_prints("cannot read absent");
}

#[test]
fn the_time_limit_ends_a_program_with_all_that_it_started() {
    let project = Project::with_main(&program(HANG));
    let tested = project.lfc(&["test", "Main.lf", "--time-limit", "3"]);
    tested.assert_failure().assert_prints("did not end within 3 s");
    assert_released(&project);
}

#[test]
fn an_interrupt_ends_the_running_programs() {
    let project = Project::with_main(&program(HANG));
    let testing = Running::start(project.lfc_command().args(["test", ".", "--time-limit", "600"]));
    eventually("the program started", || project.path("started").metadata().ok());
    testing.signal(libc::SIGTERM);
    testing.wait().assert_failure().assert_prints("interrupted").assert_omits("passed");
    assert_released(&project);
}

#[test]
fn a_signal_that_was_ignored_stays_ignored() {
    let body = r#"system("touch started"); while (access("released", F_OK)) usleep(1000);"#;
    let project = Project::with_main(&program(body));
    let lfc = project.lfc_command();
    let mut nohup = Command::new("nohup");
    nohup.arg(lfc.get_program()).args(["test", "."]).current_dir(project.path(""));
    nohup.envs(lfc.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let testing = Running::start(&mut nohup);
    eventually("the program started", || project.path("started").metadata().ok());
    testing.signal(libc::SIGHUP);
    project.write("released", "");
    testing.wait().assert_success().assert_prints("1 passed");
}

#[test]
fn only_the_end_of_a_long_output_is_shown() {
    let body = r#"for (int i = 0; i < 200000; i++) printf("Line %d.\n", i); exit(1);"#;
    let tested = Project::with_main(&program(body)).lfc(&["test", "."]);
    tested.assert_prints("earlier bytes are not shown").assert_prints("Line 199999.");
    assert!(tested.stdout.len() < 100_000);
}

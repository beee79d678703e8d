//! What a program prints arrives whole and in order, or the run fails.

use std::process::Command;

use crate::harness::{Outcome, Project, Running, finish};

/// `--id` says what it does.
const TALKER: &str = r#"target C
    preamble {=
      #include <signal.h>
      #include <sys/wait.h>
      #define DOES(what) (strcmp(lf_get_federation_id(), what) == 0)
    =}
    reactor Talker {
      preamble {=
        static int dive(volatile int depth) { return depth < 0 ? 0 : dive(depth + 1) + depth; }
      =}
      reaction(startup) {=
        for (int i = 0; i < 3000 && DOES("alternate"); i += 3) {
          printf("%d\n", i);
          fprintf(stderr, "%d\n", i + 1);
          lf_print("%d", i + 2);
        }
        for (int i = 0; i < 50000 && DOES("flood"); i++) lf_print("%d", i);
        if (DOES("kill")) lf_print("last words"), raise(SIGKILL);
        if (DOES("warn")) lf_print_warning("last words");
        printf("last words\n");
        if (DOES("abort")) abort();
        if (DOES("fault")) *(volatile int*)0 = 1;
        if (DOES("overflow")) printf("%d", dive(0));
        if (DOES("exit")) exit(0);
        if (DOES("fork") && fork() == 0) exit(0);
        wait(NULL);
        while (DOES("hang")) pause();
      =}
    }"#;

fn build(text: &str) -> Project {
    let project = Project::with_main(text);
    project.build("Main.lf").assert_success();
    project
}

/// The status is the program's, also in a pipeline.
fn run(project: &Project, rest: &str) -> Outcome {
    let script = format!("set -o pipefail; ulimit -c 0 -s 8192; out/bin/Main {rest}");
    finish(Command::new("bash").args(["-c", &script]).current_dir(project.path("")))
}

fn check_talker(kind: &str, mark: &str) {
    let project = build(&format!("{TALKER}\n{kind} reactor {{ talker = new Talker() }}"));
    let last_words = format!("{mark}last words\n");
    for end in ["abort", "fault", "overflow", "kill"] {
        let ran = run(&project, &format!("--id {end} | cat"));
        assert_eq!(ran.assert_failure().stdout, last_words, "{end}: {ran}");
    }
    assert_eq!(run(&project, "--id fork | cat").assert_success().stdout, last_words);
    Running::start(project.bin_command("Main").args(["--id", "hang"])).wait_for("last words");

    for (flags, count) in [("--id alternate 2>&1 | cat", 3000), ("--id flood | cat", 50000)] {
        let lines: String = (0..count).map(|line| format!("{mark}{line}\n")).collect();
        assert!(run(&project, flags).assert_success().stdout == lines + &last_words, "{flags}");
    }

    for what in ["return", "exit", "flood"] {
        let ran = run(&project, &format!("--id {what} >/dev/full"));
        assert_eq!(ran.status.unwrap().code(), Some(1), "{what}: {ran}");
        assert_eq!(ran.stderr.matches("cannot write to standard output").count(), 1, "{ran}");
    }
    run(&project, "--id warn 2>/dev/full").assert_failure().assert_prints("last words");
    run(&project, "--id flood | true").assert_failure();
}

#[test]
fn in_one_process() {
    check_talker("main", "");
}

#[test]
fn in_a_federation() {
    check_talker("federated", "[talker] ");
}

#[test]
fn in_typescript() {
    let project = build(
        r#"target TypeScript { fast: true }
        main reactor(lines: number = 1, quits: boolean = false) {
          logical action again
          state count: number = 0
          reaction(startup, again) -> again {=
            (count % 2 === 0 ? console.log : console.error)(`${count}`);
            if (quits) process.exit(0);
            if (++count !== lines) actions.again.schedule(TimeValue.msec(1), null);
          =}
        }"#,
    );
    let lines: String = (0..3000).map(|line| format!("{line}\n")).collect();
    assert!(run(&project, "--lines 3000 2>&1 | cat").assert_success().stdout == lines);
    for flags in ["", "--quits true", "--lines 3000"] {
        let ran = run(&project, &format!("{flags} >/dev/full"));
        ran.assert_failure().assert_prints("cannot write to standard output: ENOSPC");
    }
    run(&project, "--lines 2 2>/dev/full").assert_failure();
    // It would print for ever.
    run(&project, "--lines 0 | true").assert_failure().assert_prints("EPIPE");
}

#[test]
fn in_rust() {
    let project = build(
        r#"target Rust
        main reactor(end: String = "", panics: bool = false) {
          reaction(startup) {= print!("x{}", self.end); assert!(!self.panics); =}
        }"#,
    );
    for flags in ["", "--end $'\\n'"] {
        let ran = run(&project, &format!("{flags} >/dev/full"));
        ran.assert_failure().assert_prints("No space left on device");
    }
    assert_eq!(run(&project, "--panics true | cat").assert_failure().stdout, "x");
}

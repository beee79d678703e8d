//! `--record`, `--replay` and `lfc-multi diff`.

use std::fs;
use std::process::Command;

use lfc_recording::{Event, Recording};

use crate::harness::{Outcome, Project, Running, finish, repository};
use crate::traces;

fn built(text: &str) -> Project {
    let project = Project::with_main(text);
    project.build("Main.lf").assert_success();
    project
}

/// Records `a`, and replays it. The replay must print and record the same.
#[track_caller]
fn record_and_replay(project: &Project, name: &str) -> Outcome {
    let live = project.execute(name, &["--record", "a"]);
    let again = project.execute(name, &["--replay", "a", "--record", "b"]);
    assert_eq!(
        live.assert_success().lines_by_federate(),
        again.assert_success().lines_by_federate()
    );
    project.lfc(&["diff", "a", "b"]).assert_success().assert_prints("The runs are the same, in");
    assert!(project.read("a") == project.read("b"), "the recordings differ in their bytes");
    live
}

/// One build serves several checks, since it takes four compilers.
#[test]
fn jitter_in_four_languages() {
    let project = Project::new();
    project.build(repository("tests/programs/replay/Jitter.lf")).assert_success();
    let live = record_and_replay(&project, "Jitter");
    assert_eq!((live.stdout.lines().count(), &*live.stderr), (4, ""));

    let over_quic = ["--replay", "a", "--record", "b", "--transport", "quic", "--workers", "1"];
    project.execute("Jitter", &over_quic).assert_success();
    assert!(project.read("a") == project.read("b"));

    for name in ["wheel", "scanner", "filter", "panel"] {
        let alone =
            project.execute(format!("federate__{name}"), &["--replay", "a", "--record", "b"]);
        live.assert_prints(&format!("[{name}] {}", alone.assert_success().stdout));
        let same = project.lfc(&["diff", "a", "b"]);
        same.assert_success()
            .assert_prints(&format!("Only what both have was compared: `{name}`."));
    }

    project
        .execute("Jitter", &["--replay", "a", "--record", "b", "--planted", "8"])
        .assert_success();
    let planted = project.lfc(&["diff", "a", "b"]);
    planted
        .assert_failure()
        .assert_prints("first differ at (70 ms, 0), in `wheel.out` -> `scanner.in`.");
    planted.assert_prints("first differ at .levels[1].\n  a: 0.5\n  b: 0.75\n");

    project.execute("Jitter", &["--record", "b", "--trace", "trace"]).assert_success();
    project.lfc(&["diff", "a", "b"]).assert_failure().assert_prints("The runs first differ");
    traces::check_jitter(&project);
}

#[test]
fn a_recording_of_format_1_replays_as_it_ran() {
    let (project, stored) = (Project::new(), repository("tests/programs/replay/stored"));
    project.build(stored.join("../Stored.lf")).assert_success();
    project.write("a", fs::read(stored.join("1.recording")).unwrap());
    let again = project.execute("Stored", &["--replay", "a", "--record", "b"]);
    let expected = fs::read_to_string(stored.join("1.output")).unwrap();
    assert_eq!(again.assert_success().lines_by_federate(), expected.lines().collect::<Vec<_>>());
    project.lfc(&["diff", "a", "b"]).assert_success();
}

#[test]
fn a_crash_is_recorded_and_happens_again_under_a_debugger() {
    let project = built(
        "target C { build-type: Debug, fast: true, timeout: 1 h }
        reactor Source {
          output out: int
          timer t(0, 1 s)
          reaction(t) -> out {= lf_set(out, lf_time_physical() % 1000); =}
        }
        reactor Fragile {
          input in: int
          state count: int = 0
          reaction(in) {=
            int seen = in->value;
            if (++self->count == 5) lf_print(\"dies of %d.\", seen), raise(SIGSEGV);
          =}
          preamble {= #include <signal.h> =}
        }
        federated reactor { source = new Source() fragile = new Fragile() source.out -> fragile.in }",
    );
    let live = project.execute("Main", &["--record", "a"]);
    live.assert_failure().assert_prints("a is incomplete: `fragile` breaks off at (4 s, 0)");
    let seen = live.stdout.split(['.', ' ']).nth(3).unwrap();

    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-batch", "-ex", "run", "-ex", "backtrace -full", "--args"]);
    gdb.arg(project.path("out/bin/federate__fragile")).arg("--replay").arg(project.path("a"));
    let debugged = finish(gdb.env_remove("DEBUGINFOD_URLS"));
    debugged
        .assert_prints("SIGSEGV")
        .assert_prints("Main.lf:12")
        .assert_prints(&format!("seen = {seen}\n"));
    debugged.assert_prints("warning: the recording is incomplete");
    project.lfc(&["diff", "a", "a"]).assert_failure().assert_prints("the same as far as both go");
}

#[test]
fn a_run_that_was_interrupted_ends_at_the_same_tag_and_one_that_was_killed_says_so() {
    let project = built(
        "target C
        main reactor {
          timer t(0, 1 ms)
          reaction(t) {= if (lf_time_logical_elapsed() == MSEC(5)) puts(\"running\"), fflush(stdout); =}
          reaction(shutdown) {= lf_print(PRINTF_TAG, lf_time_logical_elapsed(), lf_tag().microstep); =}
        }",
    );
    let end_by = |signal| {
        let mut running = Running::start(project.bin_command("Main").args(["--record", "a"]));
        running.wait_for("running");
        running.signal(signal);
        (running.wait(), project.execute("Main", &["--replay", "a"]))
    };
    let (live, again) = end_by(libc::SIGINT);
    assert_eq!(live.stdout, again.assert_success().assert_omits("warning").stdout);
    end_by(libc::SIGKILL)
        .1
        .assert_success()
        .assert_prints("running")
        .assert_prints("`main` breaks off at");
}

#[test]
fn a_replay_takes_no_notice_of_the_clock() {
    let project = built(
        "target C { timeout: 10 h }
        main reactor {
          timer t(0, 1 h)
          reaction(t) {= lf_print(PRINTF_TIME, lf_time_logical()); =}
        }",
    );
    let live = project.execute("Main", &["--record", "a", "--fast"]);
    assert_eq!(project.execute("Main", &["--replay", "a"]).assert_success().stdout, live.stdout);
    assert_eq!(
        project.execute("Main", &["--replay", "a", "--timeout", "2 h"]).stdout.lines().count(),
        3
    );
}

#[test]
fn tardy_messages_come_as_late_again() {
    let project = built(
        "target C { coordination: decentralized, timeout: 200 ms }
        reactor Source {
          output out: int
          timer t(0, 40 ms)
          state count: int = 0
          reaction(t) -> out {= lf_sleep(MSEC(self->count % 2 * 30)); lf_set(out, self->count++); =}
        }
        reactor Sink {
          input in: int
          timer t(0, 1 ms)
          reaction(t) {= =}
          reaction(in) {= lf_print(\"%d on time\", in->value); =} tardy {=
            lf_print(\"%d at \" PRINTF_TIME, in->value, lf_time_logical() - in->intended_tag.time);
          =}
        }
        federated reactor { source = new Source() @maxwait(2 ms) sink = new Sink() source.out -> sink.in }",
    );
    record_and_replay(&project, "Main");
}

#[test]
fn every_kind_of_c_value_and_every_way_in_is_repeated_in_one_process() {
    let project = built(
        "target C { timeout: 60 ms }
        preamble {= typedef struct { int a; int b; } pair_t; =}
        reactor Source {
          output out: char*
          timer t(0, 5 ms)
          physical action bare
          physical action pair: pair_t
          physical action list: int[]
          physical action text: string
          logical action odd: int
          watchdog dog(1 ms) -> odd {= lf_schedule_int(odd, MSEC(1), rand()); =}
          reaction(startup) {= srand(getpid()); =}
          reaction(t) -> bare, pair, list, text, dog {=
            int items[] = {rand(), rand(), rand()};
            lf_schedule(bare, 0);
            lf_schedule_copy(pair, 0, (&(pair_t){rand(), rand()}), 1);
            lf_schedule_copy(list, 0, items, 1 + rand() % 3);
            string word = rand() % 2 ? \"yes\" : \"no\";
            lf_schedule_copy(text, 0, &word, 1);
            lf_watchdog_start(dog, 0);
          =}
          reaction(bare, pair, list, text, odd) -> out {=
            char* line = malloc(200);
            int size = sprintf(line, PRINTF_TIME \" %d %d %d %s %d\", lf_time_logical(), bare->is_present,
              pair->is_present ? pair->value.b : 0, list->is_present ? list->value[list->length - 1] : 0,
              text->is_present ? text->value : \"\", odd->is_present ? odd->value : 0);
            lf_set_array(out, line, size + 1);
          =}
        }
        reactor Sink {
          input in: char*
          reaction(in) {= lf_print(\"%s, \" PRINTF_TIME, in->value, lf_time_logical()); =}
        }
        main reactor { @enclave source = new Source() @enclave sink = new Sink() source.out ~> sink.in }",
    );
    assert_eq!(record_and_replay(&project, "Main").stderr, "");
}

#[test]
fn what_cannot_be_recorded_or_replayed_is_said_and_no_file_is_lost() {
    let program = |ty, name| {
        format!(
            "target C
            preamble {{= typedef struct {{ int* inner; }} boxed_t; =}}
            main reactor {{
              physical action {name}: {ty}
              reaction(startup) -> {name} {{= lf_schedule_copy({name}, 0, (&({ty}){{0}}), 1); =}}
              reaction({name}) {{= lf_request_stop(); =}}
            }}"
        )
    };
    let project = built(&program("boxed_t", "a"));
    let run = |arguments: &[&str]| project.execute("Main", arguments);
    let rebuild =
        |text| project.write("Main.lf", text).build("Main.lf").assert_success().succeeded();
    run(&["--record", "a"])
        .assert_success()
        .assert_prints("values of `a`: its type holds a pointer");
    run(&["--replay", "a"])
        .assert_failure()
        .assert_prints("cannot replay a: the value of `a` at (");

    rebuild(program("int", "a"));
    run(&["--record", "a"]).assert_success().assert_omits("warning");
    let recording = Recording::open(&project.path("a")).unwrap();
    assert_eq!(recording.entries(0).last().unwrap().event, Event::End);
    let before = project.read("a");
    run(&["--replay", "a", "--record", "./a"]).assert_failure().assert_prints("would overwrite");
    run(&["--replay", "Main.lf", "--record", "a"])
        .assert_failure()
        .assert_prints("not a recording");
    run(&["--record", "a", "--trace", "no/t"])
        .assert_failure()
        .assert_prints("cannot write no/t: No such");
    run(&["--record", "out"]).assert_failure().assert_prints("not a regular file");
    project.lfc(&["diff", "a", "none"]).assert_failure().assert_prints("cannot read none");
    assert!(project.read("a") == before);

    rebuild(program("double", "a"));
    run(&["--replay", "a"]).assert_failure().assert_prints("type of `a` has changed, from `i32`");
    rebuild(program("int", "b"));
    run(&["--replay", "a"]).assert_failure().assert_prints("`a`, which this program lacks");
}

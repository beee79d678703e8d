//! `--record`, `--replay` and `lfc-multi diff`.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use lfc_records::recording::{Event, Recording};

use crate::harness::{Outcome, Project, Running, finish, repository};
use crate::traces;

fn built(text: &str) -> Project {
    let project = Project::with_main(text);
    project.build("Main.lf").assert_success();
    project
}

/// Leaves out that the last tag cut physical messages off, which is a matter of timing.
fn complaints(run: &Outcome) -> Vec<&str> {
    // A busy machine puts any run behind the clock, which is said in a note of several lines.
    let mut is_about_lag = false;
    let lines = run.stderr.lines().filter(|line| {
        is_about_lag =
            line.contains("behind the clock") || (is_about_lag && line.starts_with("  "));
        !is_about_lag && !line.contains("the run ended before")
    });
    lines.collect()
}

/// Records `a`, and replays it. The replay must print and record the same.
#[track_caller]
pub fn record_and_replay(project: &Project, name: &str) -> Outcome {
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
    assert_eq!((live.stdout.lines().count(), complaints(&live)), (4, vec![]));

    let over_quic = [
        "--replay",
        "a",
        "--record",
        "b",
        "--transport",
        "quic",
        "--workers",
        "1",
        "--trace",
        "trace",
    ];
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
fn a_recording_of_each_format_replays_as_it_ran() {
    let (project, stored) = (Project::new(), repository("tests/programs/replay/stored"));
    project.build(stored.join("../Stored.lf")).assert_success();
    for version in ["1", "2"] {
        project.write(version, fs::read(stored.join(format!("{version}.recording"))).unwrap());
        let recording = Recording::open(&project.path(version)).unwrap();
        assert_eq!(recording.shortfall(), None);
        let reading = recording.manifest.subjects.iter().find(|it| it.name == "slow.in").unwrap();
        assert_eq!(reading.ty.as_ref().unwrap().to_string(), "Reading");

        let again = project.execute("Stored", &["--replay", version, "--record", "b"]);
        let expected = fs::read_to_string(stored.join(format!("{version}.output"))).unwrap();
        assert_eq!(
            again.assert_success().lines_by_federate(),
            expected.lines().collect::<Vec<_>>()
        );
        project.lfc(&["diff", version, "b"]).assert_success();
        project
            .execute("Stored", &["--replay", version, "--record", "b", "--gain", "2"])
            .assert_success();
        project
            .lfc(&["diff", version, "b"])
            .assert_failure()
            .assert_prints("first differ at .level.");
    }
    project.lfc(&["diff", "1", "1"]).assert_failure().assert_prints("Format 1 has no ports within");
}

#[test]
fn diff_sees_into_a_federate_in_each_language() {
    let project = Project::new();
    project.build(repository("tests/programs/replay/Inner.lf")).assert_success();
    let diff_with = |flag: &str| {
        project
            .execute("Inner", &["--replay", "a", "--record", "b", flag, "7"])
            .assert_success()
            .assert_omits("warning");
        project.lfc(&["diff", "a", "b"])
    };
    project.execute("Inner", &["--record", "a"]).assert_success();
    diff_with("--id").assert_success().assert_prints("The runs are the same, in");
    for (flag, place, values) in [
        ("--first", "(0 s, 0), in `c.source.out`", "a: 1\n  b: 7\n"),
        ("--large", "(1 ms, 0), in `c.source.frame`", "a: 8000 bytes, with the digest"),
        ("--later", "(0 s, 1), in `c.source.again`", "a: 1\n  b: 7\n"),
        ("--device", "(0 s, 0), in `cuda.source.out`", "a: [1, 1]\n  b: [7, 7]\n"),
        ("--second", "(0 s, 0), in `rust.source.out`", "a: 1\n  b: 7\n"),
        ("--third", "(0 s, 0), in `script.source.out`", "a: 1\n  b: 7\n"),
    ] {
        diff_with(flag).assert_failure().assert_prints(place).assert_prints(values);
    }

    let chosen =
        ["--record-port", "*.source.out", "--record-port", "*.frame", "--record-port", "*.done"];
    let chosen = [&["--replay", "a", "--record", "b"][..], &chosen].concat();
    project.execute("Inner", &chosen).assert_success().assert_omits("warning");
    let values = crate::recording_choices::values_in(&project.path("b"));
    let sizes =
        values.iter().map(|(name, it)| format!("{name} {}", it[0].1.as_ref().unwrap().len()));
    let expected = "c.source.frame 8000, c.source.out 4, cuda.source.out 16, infer.done 8, \
                    rust.source.out 4, script.source.out 4";
    assert_eq!(sizes.collect::<Vec<_>>().join(", "), expected);

    // The promise's value comes from the recording, so the new gain would show nowhere.
    let replay_with = |arguments: &[&str]| {
        let again =
            project.execute("Inner", &[&["--replay", "a", "--record", "b"], arguments].concat());
        again.assert_success().assert_prints("inferred 1");
        (again, project.lfc(&["diff", "a", "b"]))
    };
    let (again, diff) = replay_with(&["--gain", "3"]);
    again.assert_prints("input `infer.done`, but the live one now differs: it was 1.0, and is 3.0");
    diff.assert_failure().assert_omits("the same").assert_prints("the live one now differs: 3.0");
    let (again, diff) = replay_with(&["--gain", "1"]);
    again.assert_omits("warning");
    diff.assert_success();
}

#[test]
fn a_replay_survives_edits_to_reactions_or_says_why_not() {
    let program = |reactions: &[&str]| {
        format!(
            "target C {{ timeout: 1 ms }} main reactor {{ timer t(0, 1 ms)\n{} }}",
            reactions.join("\n")
        )
    };
    let slow = "reaction(t) {= lf_sleep(MSEC(20)); =}";
    let timed = r#"reaction(t) {= puts("on time"); =} deadline(10 ms) {= puts("LATE"); =}"#;
    // More readings than fit in one entry, and in all of format 1.
    let reader = r#"reaction(startup) {=
      instant_t last = 0;
      for (int i = 0; i < 4200000; i++) last = lf_time_physical();
      lf_print(PRINTF_TIME, last);
    =}"#;
    let project = built(&program(&[slow, timed, reader]));
    let live = project.execute("Main", &["--record", "a"]);
    let expected =
        live.assert_success().assert_prints("LATE").assert_omits("warning").lines_by_federate();
    let replay = |reactions: &[&str]| {
        project.write("Main.lf", program(reactions)).build("Main.lf").assert_success();
        project.execute("Main", &["--replay", "a"])
    };
    let sorted = |lines: &[&str]| lines.iter().map(ToString::to_string).collect::<BTreeSet<_>>();

    let added = "reaction(shutdown) {= lf_time_physical(); =}";
    let again = replay(&[added, reader, &timed.replace("on time", "in time")]);
    assert_eq!(sorted(&again.assert_success().lines_by_federate()), sorted(&expected));

    let stopper = "reaction(t) {= lf_request_stop(); =}";
    replay(&[stopper, timed, &reader.replace("4200000", "4200001")])
        .assert_failure()
        .assert_prints("reaction 3 of `main` reads the clock more often than was recorded")
        .assert_prints("Main.lf:2: this reaction requests a stop at (0 s, 0)");
    replay(&[&timed.replace("on time", "one"), &timed.replace("on time", "other")])
        .assert_failure()
        .assert_prints("reaction 2 of `main` missed its deadline, and too much has changed");
}

#[test]
fn a_replay_survives_federates_that_come_and_go() {
    let program = |sensor: &str, rest: &str| {
        format!(
            "target C {{ timeout: 200 ms }}
            reactor Sensor {{ output y: int  timer t  reaction(t) -> y {{= lf_set(y, {sensor}); =}} }}
            reactor Keys {{
              output y: int  physical action key
              reaction(startup) -> key {{= lf_schedule(key, 0); =}}
              reaction(key) -> y {{= lf_set(y, 5); =}}
            }}
            reactor Print {{ input y: int  reaction(y) {{= lf_print(\"%d\", y->value); =}} }}
            federated reactor {{ sensor = new Sensor()  control = new Print()  sensor.y ~> control.y {rest} }}"
        )
    };
    let project = built(&program("1", "keys = new Keys()  show = new Print()  keys.y -> show.y"));
    project
        .execute("Main", &["--record", "a", "--fast"])
        .assert_success()
        .assert_prints("[control] 1");
    project.write("Main.lf", program("2", "log = new Print()  sensor.y -> log.y"));
    project.build("Main.lf").assert_success();
    let again = project.execute("Main", &["--replay", "a", "--record", "b"]);
    assert_eq!(again.assert_success().lines_by_federate(), ["[control] 1", "[log] 2"]);
    again.assert_prints("messages of `sensor.y ~> control.y`, but the live ones now differ");
    project.lfc(&["diff", "a", "b"]).assert_failure().assert_prints("Only b has `log`.");
    project
        .execute("federate__log", &["--replay", "a"])
        .assert_failure()
        .assert_prints("the recording has nothing of `log`");
}

#[test]
fn no_run_destroys_a_file_that_is_in_use_or_not_its_own() {
    for kind in ["main", "federated"] {
        let project = built(&format!(
            "target C {{ tracing: true }}
            reactor Ticker {{
              timer t(0, 1 ms)
              reaction(startup) {{= puts(\"running\"); fflush(stdout); =}}
              reaction(t) {{= =}}
            }}
            {kind} reactor {{ ticker = new Ticker() }}"
        ));
        let run = |arguments: &[&str]| {
            project.execute("Main", &[arguments, &["--timeout", "0"]].concat())
        };
        let mut first = Running::start(project.bin_command("Main").args(["--record", "a"]));
        first.wait_for("running");
        for arguments in [["--record", "a"], ["--trace", "Main.pftrace"]] {
            run(&arguments).assert_failure().assert_prints("another run is using it");
        }
        run(&[]).assert_success().assert_prints("the run is not traced");
        first.signal(libc::SIGINT);
        first.wait();
        project.lfc(&["diff", "a", "a"]).assert_success();
        project.lfc(&["trace", "Main.pftrace"]).assert_success().assert_omits("incomplete");

        let being_read = Recording::open(&project.path("a")).unwrap();
        run(&["--record", "a"]).assert_failure().assert_prints("another run is using it");
        drop(being_read);
        run(&["--record", "a", "--trace", "Main.pftrace"]).assert_success();

        project.write("notes", "mine");
        for [flag, file] in [
            ["--record", "notes"],
            ["--trace", "notes"],
            ["--trace", "a"],
            ["--record", "Main.pftrace"],
        ] {
            let before = project.read(file);
            let arguments = if flag == "--record" {
                vec![flag, file, "--trace", "t"]
            } else {
                vec![flag, file]
            };
            run(&arguments).assert_failure().assert_prints("it is in the way");
            assert!(project.read(file) == before);
        }
    }
}

#[test]
fn a_write_that_fails_fails_the_run() {
    let project = built(
        "target C { fast: true, timeout: 5 s } main reactor { timer t(0, 1 ms) reaction(t) {= =} }",
    );
    for flag in ["--record", "--trace"] {
        let mut limited = Command::new("sh");
        limited.args(["-c", r#"trap '' XFSZ; ulimit -f 16; exec "$@""#, "sh"]);
        limited.arg(project.path("out/bin/Main")).arg(flag).arg(project.path(&flag[2..]));
        finish(&mut limited).assert_failure().assert_prints("the file is incomplete");
    }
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
    debugged.assert_prints("the replay cannot be exact: the recording is incomplete");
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
        .assert_failure()
        .assert_prints("running")
        .assert_prints("`main` breaks off at");
    project.execute("Main", &["--replay", "a", "--timeout", "2 ms"]).assert_success();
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
    project
        .execute("Main", &["--replay", "a", "--timeout", "11 h"])
        .assert_failure()
        .assert_prints("before the --timeout of");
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
          watchdog dog(1 ms) -> odd {= lf_schedule_int(odd, MSEC(1), rand()); self->woke = lf_time_physical(); =}
          state woke: instant_t = 0
          state made: instant_t = {= lf_time_physical() =}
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
            int size = sprintf(line, PRINTF_TIME \" %d %d %d %s %d\",
              lf_time_logical() ^ self->woke ^ self->made, bare->is_present,
              pair->is_present ? pair->value.b : 0, list->is_present ? list->value[list->length - 1] : 0,
              text->is_present ? text->value : \"\", odd->is_present ? odd->value : 0);
            lf_set_array(out, line, size + 1);
          =}
        }
        reactor Sink {
          input in: char*
          reaction(in) {=
            lf_print(\"%s, \" PRINTF_TIME, in->value, lf_time_logical());
            lf_print(PRINTF_TIME, in->physical_time_of_arrival);
          =}
          initial mode Again {
            reset state entered: instant_t = {= lf_time_physical() =}
            reaction(in) -> reset(Again) {= lf_print(PRINTF_TIME, self->entered); lf_set_mode(Again); =}
          }
        }
        main reactor { @enclave source = new Source() @enclave sink = new Sink() source.out ~> sink.in }",
    );
    assert_eq!(complaints(&record_and_replay(&project, "Main")), [""; 0]);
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
        .assert_failure()
        .assert_prints("values of `a`: its type holds a pointer");
    project.lfc(&["diff", "a", "a"]).assert_failure().assert_prints("Of `a` only the tags were");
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

#[test]
fn values_of_format_1_that_now_travel_in_another_encoding_replay_and_compare() {
    let option = |count| format!("Some({count}) Some([None, Some(\"arm\")]) Some(Some(1.5s))\n");
    for (program, recording, expected) in [
        ("StoredText", "text-1.rec", "hello 6\n".repeat(3)),
        ("StoredHalf", "half-1.rec", "1.5 3 4 of 3\n".into()),
        ("StoredOption", "option-1.rec", ["Some(1)", "None", "Some(3)"].map(option).concat()),
    ] {
        let (project, folder) = (Project::new(), repository("tests/programs/replay"));
        project.build(folder.join(format!("{program}.lf"))).assert_success();
        project.write("a", fs::read(folder.join("stored").join(recording)).unwrap());
        let alone = project.execute("federate__receiver", &["--replay", "a"]);
        assert_eq!(alone.assert_success().stdout, expected);
        project.execute(program, &["--replay", "a", "--record", "b"]).assert_success();
        project.lfc(&["diff", "a", "b"]).assert_success();
        project.lfc(&["diff", "b", "a"]).assert_success();
    }
}

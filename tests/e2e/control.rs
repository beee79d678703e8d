//! A control loop beside stages that are slow, hung, frozen or late. No test here is timed: a stage
//! stays stuck until the loop has shown that it goes on.

use libc::{SIGCONT, SIGINT, SIGSTOP};

use crate::faults::{kill, process_of};
use crate::harness::{Outcome, Project, Running, TRANSPORTS, finish, repository, run_folder};

const PLACEMENTS: [&[&str]; 2] = [&[], &["--one-process"]];

fn build(project: &Project, file: &str, flags: &[&str]) {
    let file = repository("tests/programs/control").join(file);
    finish(&mut project.build_command_with(file, flags)).assert_success();
}

/// Replays the recording `live`, and finds no difference.
#[track_caller]
fn replay(project: &Project, name: &str) -> Outcome {
    let replayed = project.execute(name, &["--replay", "live", "--record", "again"]);
    replayed.assert_omits("cannot be exact").assert_omits("incomplete");
    project.lfc(&["diff", "live", "again"]).assert_success();
    replayed
}

#[test]
fn each_way_out_works_in_every_placement() {
    run_folder("control");
}

#[test]
fn and_replays_exactly_in_another() {
    for (name, passes) in
        [("SlowStage", 2), ("BoundedWait", 1), ("SlowStartup", 2), ("FastDeadline", 1)]
    {
        let (project, file) = (Project::new(), format!("{name}.lf"));
        build(&project, &file, &[]);
        project.execute(name, &["--record", "live"]).assert_passes(passes);
        build(&project, &file, &["--one-process"]);
        replay(&project, name).assert_passes(passes);
    }
}

#[test]
fn a_replay_has_the_deadlines_of_its_recording() {
    let project = Project::new();
    build(&project, "FastDeadline.lf", &[]);
    let live = project.execute("FastDeadline", &["--deadlines", "on", "--record", "live"]);
    live.assert_passes(0).assert_prints("were late");
    assert_eq!(replay(&project, "FastDeadline").stdout, live.stdout);
}

#[test]
fn a_simulation_skips_nothing_and_ages_by_logical_time() {
    let project = Project::with_main(
        r#"target C { fast: true, timeout: 7 ms }
        reactor Camera {
          output image: int
          timer t(0, 1 ms)
          reaction(t) -> image {= lf_set(image, lf_time_logical_elapsed() / MSEC(1)); =}
        }
        reactor Detect {
          input image: int
          timer t(5500 us)
          state count: int = 0
          reaction(image) {= self->count += 1 + 100 * lf_skipped(image), lf_sleep(MSEC(3)); =}
          reaction(t) image {= lf_print("%d frames; %d is %lld ns old", self->count, image->value, (long long)lf_age(image)); =}
        }
        federated reactor {
          camera = new Camera()
          detect = new Detect()
          @keep(1)
          camera.image ~> detect.image after 2 ms
        }"#,
    );
    for flags in PLACEMENTS {
        project.build_with(flags).assert_success();
        let expected = "4 frames; 3 is 2500000 ns old";
        project.execute("Main", &["--record", "live"]).assert_success().assert_prints(expected);
        replay(&project, "Main").assert_success().assert_prints(expected);
    }
}

#[test]
fn frozen_federates_hold_up_no_loop() {
    let project = Project::new();
    build(&project, "driven/Frozen.lf", &[]);
    for transport in TRANSPORTS {
        let flags = ["--transport", transport, "--silence-limit", "forever", "--record", "live"];
        let mut launcher = Running::start(project.bin_command("Frozen").args(flags));
        let frozen = ["knob", "viewer"].map(|name| process_of(&mut launcher, name));
        frozen.iter().for_each(|&process| kill(process, SIGSTOP));
        project.write("frozen", "");
        launcher.wait_for("it has gone on");
        frozen.iter().for_each(|&process| kill(process, SIGCONT));
        launcher.wait_for("it has caught up");
        launcher.signal(SIGINT);
        launcher.wait().assert_prints("interrupted").assert_omits("lost").assert_omits("is full");
        replay(&project, "Frozen").assert_success().assert_prints("it has caught up");
        std::fs::remove_file(project.path("frozen")).unwrap();
    }
}

#[test]
fn a_stage_that_hangs_is_lost_by_its_own_policy() {
    let project = Project::new();
    for flags in PLACEMENTS {
        build(&project, "driven/Hung.lf", flags);
        let live = project.execute("Hung", &["--record", "live"]);
        for ran in [&live, &replay(&project, "Hung")] {
            ran.assert_failure().assert_prints("601 ticks").assert_omits("the others stop");
            for (name, line) in [("detect", 8), ("panel", 17), ("model", 24)] {
                ran.assert_prints(&format!(
                    "reaction 1 of `Hung.{name}` (Hung.lf:{line}) hangs at tag (30 ms, 0): it has run for over 2 s"
                ));
            }
        }
        let ran = project.execute("Hung", &["--motor-hangs", "true", "--timeout", "forever"]);
        ran.assert_failure().assert_prints("`Hung.motor`").assert_prints("the others stop");
        ran.assert_prints(" ticks");
    }
}

#[test]
fn a_run_that_falls_behind_says_why_once() {
    for flags in PLACEMENTS {
        let project = Project::new();
        build(&project, "driven/Behind.lf", flags);
        for (time, help) in [("0", "`start: ready`"), ("20 ms", "`@keep(1)`")] {
            let mut running =
                Running::start(project.bin_command("Behind").args(["--stuck-at", time]));
            running.wait_for("help: ");
            project.write("go", "");
            let ran = running.wait();
            ran.assert_success()
                .assert_prints("ms behind: it waits for `relay.plan -> control.plan` (Behind.lf:")
                .assert_prints("in reaction 1 of `Behind.detect` (Behind.lf:11)")
                .assert_prints(help);
            assert_eq!(ran.stderr.matches("`detect` puts the run behind").count(), 1, "{ran}");
            std::fs::remove_file(project.path("go")).unwrap();
        }
    }
}

#[test]
fn speed_scales_the_clock() {
    let project = Project::with_main(
        r#"target C { timeout: 100 s }
        reactor Clock {
          output out: int
          timer t(0, 10 s)
          reaction(t) -> out {= lf_set(out, 1); =}
        }
        reactor Check {
          input in: int
          reaction(in, shutdown) {=
            if (lf_time_physical() < lf_time_logical()) lf_print_error_and_exit("a tag is early");
          =}
        }
        federated reactor { clock = new Clock()  check = new Check()  clock.out -> check.in }"#,
    );
    project.build("Main.lf").assert_success();
    // In real time the first would outlast the harness's limit.
    for (speed, timeout, least) in [("1000", "500 s", 500), ("0.1", "50 ms", 500)] {
        let start = std::time::Instant::now();
        project.execute("Main", &["--speed", speed, "--timeout", timeout]).assert_success();
        assert!(start.elapsed().as_millis() >= least, "at {speed}");
    }
}

/// Of 1,000 ticks. A queue may grow in a few, if the machine is busy. With an RTI, QUIC allocates for
/// the ten reports of progress in each second, and for their answers.
#[test]
fn the_ticks_of_a_steady_loop_allocate_nothing() {
    let project = Project::new();
    for (flags, most) in PLACEMENTS.into_iter().zip([200, 15]) {
        build(&project, "driven/Steady.lf", flags);
        let ran = project.execute("Steady", &[]);
        let words = ran.assert_success().stdout.split_whitespace();
        let counts: Vec<u32> = words.filter_map(|word| word.parse().ok()).collect();
        assert!(matches!(counts[..], [ticks, (1..)] if ticks <= most), "{ran}");
    }
}

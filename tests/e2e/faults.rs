//! Real processes that are killed, frozen, interrupted or slow. A silence limit of `forever` shows
//! that a death is noticed at once, with no need to time it.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use libc::{SIGCONT, SIGINT, SIGKILL, SIGSTOP, SIGTERM};

use lfc_records::recording::Recording;

use crate::harness::{Outcome, Project, Running, TRANSPORTS, finish, repository, run_text};

const FEDERATES: [&str; 3] = ["source", "relay", "sink"];
const NO_LIMIT: [&str; 2] = ["--silence-limit", "forever"];
/// Long enough for a healthy process on a busy machine.
const SHORT_LIMIT: [&str; 2] = ["--silence-limit", "4s"];

pub fn chain() -> Project {
    let project = Project::new();
    project.build(repository("tests/faults/Chain.lf")).assert_success();
    project
}

fn launch(project: &Project, flags: &[&str]) -> Running {
    let mut launcher = Running::start(project.bin_command("Chain").args(flags));
    launcher.wait_for("under way");
    launcher
}

/// The RTI, and then the federates.
fn start_by_hand(project: &Project, flags: &[&str]) -> [Running; 4] {
    let mut all = ["RTI", "federate__source", "federate__relay", "federate__sink"].map(|name| {
        Running::start(project.bin_command(name).args(["--run-dir", "run"]).args(flags))
    });
    all[3].wait_for("under way");
    all
}

pub fn process_of(launcher: &mut Running, federate: &str) -> libc::pid_t {
    let start = format!("[{federate}] process ");
    let output = launcher.wait_for(&start).stdout;
    output.lines().find_map(|line| line.strip_prefix(&start)).unwrap().parse().unwrap()
}

pub fn kill(process: libc::pid_t, signal: libc::c_int) {
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(process, signal) };
}

#[track_caller]
fn assert_ends(process: libc::pid_t) {
    let stat = || fs::read_to_string(format!("/proc/{process}/stat"));
    let deadline = Instant::now() + Duration::from_secs(60);
    while stat().is_ok_and(|stat| !stat.contains(") Z ")) {
        assert!(Instant::now() < deadline, "process {process} lives on");
        thread::sleep(Duration::from_millis(10));
    }
}

/// These ran their shutdown reactions, at one time.
#[track_caller]
fn assert_stopped_together(outcome: &Outcome, federates: &[&str]) {
    let time = |name| {
        let start = format!("[{name}] shutdown at ");
        let time = outcome.stdout.lines().find_map(|line| line.strip_prefix(&start));
        time.unwrap_or_else(|| panic!("`{name}` did not shut down: {outcome}"))
    };
    assert!(federates.iter().all(|name| time(name) == time(&federates[0])), "{outcome}");
}

#[test]
fn when_a_federate_is_killed_the_others_stop_in_order() {
    let project = chain();
    for (transport, victim) in TRANSPORTS.into_iter().flat_map(|it| FEDERATES.map(|v| (it, v))) {
        let mut launcher = launch(&project, &[NO_LIMIT, ["--transport", transport]].concat());
        kill(process_of(&mut launcher, victim), SIGKILL);
        let ran = launcher.wait();
        ran.assert_failure()
            .assert_prints(&format!("federate `{victim}` is lost"))
            .assert_prints("SIGKILL");
        let others: Vec<_> = FEDERATES.into_iter().filter(|&name| name != victim).collect();
        assert_stopped_together(&ran, &others);
    }
}

#[test]
fn or_they_go_on_with_its_outputs_absent() {
    let project = chain();
    for transport in TRANSPORTS {
        let flags = [NO_LIMIT, ["--transport", transport], ["--on-federate-loss", "continue"]];
        let mut launcher = launch(&project, &flags.concat());
        kill(process_of(&mut launcher, "relay"), SIGKILL);
        launcher.wait_for("going on alone");
        launcher.signal(SIGTERM);
        let ran = launcher.wait();
        ran.assert_failure().assert_prints("the run lost federate `relay`");
        assert_stopped_together(&ran, &["source", "sink"]);
    }
}

#[test]
fn a_loss_names_the_last_complete_tag_and_a_blocked_sender_goes_on() {
    let ran = run_text(
        r#"target C { fast: true, timeout: 100 s, on-federate-loss: continue }
        reactor Source {
          output out: int
          timer t(0, 1 ms)
          reaction(t) -> out {= lf_set(out, 1); =}
        }
        reactor Relay {
          input in: int
          output out: int
          reaction(in) -> out {=
            if (lf_time_logical_elapsed() == MSEC(7)) lf_sleep(SEC(3)), abort();
            lf_set(out, 1);
          =}
        }
        reactor Sink {
          input in: int
          state count: int = 0
          reaction(in) {= self->count++; =}
          reaction(shutdown) {= lf_print("%d by " PRINTF_TIME, self->count, lf_time_logical_elapsed()); =}
        }
        federated reactor {
          source = new Source()
          relay = new Relay()
          sink = new Sink()
          source.out -> relay.in
          relay.out -> sink.in
        }"#,
    );
    ran.assert_failure().assert_prints("its last tag known complete is (6 ms, 0)");
    ran.assert_prints("inputs from `relay` are complete before (7 ms, 0)")
        .assert_prints("7 by 100000000000");
}

#[test]
fn processes_that_were_started_by_hand_notice_a_death_or_a_freeze() {
    let project = chain();
    for (signal, limit) in [(SIGKILL, NO_LIMIT), (SIGSTOP, SHORT_LIMIT)] {
        let [rti, source, relay, sink] = start_by_hand(&project, &limit);
        relay.signal(signal);
        rti.wait().assert_failure().assert_prints("federate `relay` is lost");
        for other in [source, sink] {
            other.wait().assert_failure().assert_prints("shutdown at").assert_prints("`relay`");
        }
        if signal == SIGSTOP {
            relay.signal(SIGCONT);
            relay.wait().assert_failure().assert_prints("shutdown at");
        }

        let name = format!("cut{signal}");
        let recorded = [&limit[..], &["--record", &name]].concat();
        let [rti, federates @ ..] = start_by_hand(&project, &recorded);
        rti.signal(signal);
        for ran in federates.map(Running::wait) {
            ran.assert_failure().assert_prints("lost the RTI").assert_prints("shutdown at");
            ran.assert_prints("last tag known complete");
        }
        // A replay then takes every message from the recording, since some may have been missed.
        let recording = Recording::open(&project.path(&name)).unwrap();
        assert!(recording.parts.iter().all(|part| part.is_isolated));
    }
}

#[test]
fn the_launcher_ends_a_frozen_federate() {
    let project = chain();
    let mut launcher = launch(&project, &SHORT_LIMIT);
    let relay = process_of(&mut launcher, "relay");
    kill(relay, SIGSTOP);
    let ran = launcher.wait_without_cleaning_up();
    ran.assert_failure().assert_prints("federate `relay` is lost: it has been silent");
    assert_stopped_together(&ran, &["source", "sink"]);
    assert_ends(relay);
}

#[test]
fn the_first_interrupt_stops_in_order_and_the_second_kills() {
    let project = chain();
    // A terminal signals the whole group.
    for signal in [Running::signal, Running::signal_group] {
        let launcher = launch(&project, &[]);
        signal(&launcher, SIGINT);
        let ran = launcher.wait();
        assert_eq!(ran.status.unwrap().code(), Some(130), "{ran}");
        assert_stopped_together(ran.assert_omits("lost"), &FEDERATES);
    }

    project.write("hang", "");
    let mut launcher = launch(&project, &[]);
    let processes = FEDERATES.map(|name| process_of(&mut launcher, name));
    launcher.signal(SIGINT);
    launcher.wait_for("shutdown at");
    launcher.signal(SIGINT);
    launcher.wait_without_cleaning_up().assert_failure();
    processes.into_iter().for_each(assert_ends);
}

#[test]
fn so_it_is_in_one_process_and_in_node() {
    for (target, print) in [("C", "lf_print_warning"), ("TypeScript", "console.log")] {
        let project = Project::with_main(&format!(
            r#"target {target} {{ timeout: 1 h }}
            main reactor {{
              timer t(0, 30 min)
              reaction(t) {{= {print}("under way"); =}}
              reaction(shutdown) {{= {print}("PASS"); =}}
            }}"#
        ));
        project.build("Main.lf").assert_success();
        let mut program = Running::start(&mut project.bin_command("Main"));
        program.wait_for("under way");
        program.signal(SIGTERM);
        let ran = program.wait();
        assert_eq!((ran.status.unwrap().code(), ran.pass_lines()), (Some(143), 1), "{ran}");
    }
}

#[test]
fn a_launcher_that_is_killed_leaves_nothing_behind() {
    let project = chain();
    fs::create_dir(project.path("tmp")).unwrap();
    let mut launcher =
        Running::start(project.bin_command("Chain").env("TMPDIR", project.path("tmp")));
    launcher.wait_for("under way");
    let processes = FEDERATES.map(|name| process_of(&mut launcher, name));
    // Memory with no name goes with the last process that maps it.
    let maps = fs::read_to_string(format!("/proc/{}/maps", processes[1])).unwrap();
    let shared: Vec<_> = maps.lines().filter(|line| line.contains(" rw-s ")).collect();
    assert!(shared.len() == 2 && shared.iter().all(|line| line.contains("/memfd:")), "{maps}");
    launcher.signal(SIGKILL);
    processes.into_iter().for_each(assert_ends);
    assert_eq!(fs::read_dir(project.path("tmp")).unwrap().count(), 0);
}

#[test]
fn a_stall_is_explained_and_is_no_failure() {
    let project = chain();
    project.write("stall", "");
    let flags = [SHORT_LIMIT, ["--timeout", "100ms"]].concat();
    let mut launcher = Running::start(project.bin_command("Chain").args(flags));
    launcher.wait_for("note: a federate has made no progress");
    fs::remove_file(project.path("stall")).unwrap();
    let ran = launcher.wait();
    ran.assert_success().assert_prints("received 101");
    ran.assert_prints("`relay` is at (50 ms, 0) in reaction 3 of `Chain.relay` (Chain.lf:25)");
    ran.assert_prints(
        "`sink` waits at (50 ms, 0) for `Chain.relay.out` -> `Chain.sink.in` (Chain.lf:54)",
    );
}

#[test]
fn neither_a_blocked_node_loop_nor_idleness_is_silence() {
    let ran = run_text(
        r#"target Polyglot { silence-limit: 4 s }
        @language(TypeScript)
        reactor Blocked {
          output out: i32
          timer t(7 s)
          reaction(startup) {=
            setTimeout(() => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 6000));
          =}
          reaction(t) -> out {= out = 1; =}
        }
        @language(C)
        reactor Idle {
          input in: i32
          reaction(in) {= lf_print("PASS"); =}
        }
        federated reactor {
          blocked = new Blocked()
          idle = new Idle()
          blocked.out -> idle.in
        }"#,
    );
    ran.assert_passes(1).assert_omits("no progress");
}

#[test]
fn a_federate_that_is_done_does_not_put_an_interrupt_off() {
    // `early` is done at once, while `busy` has years to go.
    let project = Project::with_main(
        r#"target C { fast: true, timeout: 5000 weeks }
        reactor Early {
          reaction(shutdown) {= lf_print("done"); =}
        }
        reactor Busy {
          timer t(0, 1 ms)
          reaction(t) {= =}
          reaction(shutdown) {= lf_print("PASS"); =}
        }
        federated reactor {
          early = new Early()
          busy = new Busy()
        }"#,
    );
    project.build("Main.lf").assert_success();
    let mut launcher = Running::start(&mut project.bin_command("Main"));
    launcher.wait_for("done");
    launcher.signal(SIGINT);
    assert_eq!(launcher.wait().assert_failure().pass_lines(), 1);
}

#[test]
fn a_federate_that_freezes_when_it_is_done_is_lost_too() {
    let project = Project::with_main(
        r#"target C { fast: true, timeout: 1 s, silence-limit: 4 s }
        reactor Early { reaction(shutdown) {= lf_print("process %d", getpid()); =} }
        reactor Late {
          reaction(shutdown) {= while (access("go", F_OK) != 0) lf_sleep(MSEC(10)); =}
        }
        federated reactor {
          early = new Early()
          late = new Late()
        }"#,
    );
    project.build("Main.lf").assert_success();
    let mut launcher = Running::start(&mut project.bin_command("Main"));
    let early = process_of(&mut launcher, "early");
    // Most likely it has said by then that it is done. If not, the outcome is the same.
    thread::sleep(Duration::from_millis(300));
    kill(early, SIGSTOP);
    project.write("go", "");
    launcher.wait_without_cleaning_up().assert_failure().assert_prints("`early` is lost");
    assert_ends(early);
}

#[test]
fn a_paused_terminal_is_no_failure() {
    let project = Project::with_main(
        r#"target C { timeout: 1 ms, silence-limit: 3 s }
        reactor Talker {
          output out: int
          reaction(startup) -> out {=
            for (int i = 0; i < 100000; i++) lf_print("This is more than a pipe holds.");
            lf_set(out, 1);
          =}
        }
        reactor Listener {
          input in: int
          reaction(in) {= lf_print("PASS"); =}
        }
        federated reactor {
          talker = new Talker()
          listener = new Listener()
          talker.out -> listener.in
        }"#,
    );
    project.build("Main.lf").assert_success();
    // Longer than it takes for the RTI to have a note to print, and then the limit.
    let script = "(out/bin/Main; echo status $?) 2>&1 | (sleep 11; grep -v pipe)";
    let ran = finish(Command::new("sh").args(["-c", script]).current_dir(project.path("")));
    ran.assert_passes(1).assert_prints("status 0");
}

//! Real processes that leave a run and come back: started again by a launcher or by hand, on this
//! host or through `ssh`, or swapped for another build. What a recovery repeats is in `restarts`.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use libc::{SIGINT, SIGKILL, SIGSTOP};

use crate::faults::kill;
use crate::harness::{Outcome, Project, Running, TRANSPORTS, eventually, repository};

/// `ATTRIBUTE` stands before the relay. Each life says who it is once values pass through it, and the
/// sink tells of every gap in them. Files in the working folder make the relay misbehave.
const CHAIN: &str = r#"target C
reactor Source {
  output out: int
  timer tick(0, 2 ms)
  state next: int = 0
  reaction(tick) -> out {= lf_set(out, self->next++); =}
}
reactor Relay(early: int = {= access("die-early", F_OK) == 0 && unlink("die-early") == 0 ? raise(SIGKILL) : 0 =}) {
  preamble {= #include <signal.h> =}
  input in: int
  output out: int
  output build: int
  state count: int = 0
  reaction(startup) -> build {= lf_set(build, 1); =}
  reaction(in) -> out {=
    static int announced;
    if (!lf_is_replaying() && !announced++) lf_print("process %d has counted %d", getpid(), self->count);
    if (access("crash", F_OK) == 0) exit(3);
    if (access("leave", F_OK) == 0 && unlink("leave") == 0) lf_stop();
    self->count++;
    lf_set(out, in->value);
  =}
  reaction(shutdown) {= lf_print("the relay shuts down"); =}
}
reactor Sink {
  input in: int
  input build: int
  timer tick(0, 2 ms)
  state missed: int = 0
  state ticks: int = 0
  reaction(startup) {= lf_print("the sink is process %d", getpid()); =}
  reaction(build) {= lf_print("build %d starts", build->value); =}
  reaction(tick, in) {=
    if (in->is_present) {
      LF_TEST(in->value == self->ticks, "%d is out of turn", in->value);
      if (self->missed) lf_print("the gap is over");
      self->missed = 0;
    } else if (self->missed++ == 0) {
      lf_print("a gap begins");
    }
    self->ticks++;
  =}
}
federated reactor {
  source = new Source()
  ATTRIBUTE relay = new Relay()
  sink = new Sink()
  source.out -> relay.in
  relay.out -> sink.in
  relay.build -> sink.build
}"#;

fn build(text: &str, flags: &[&str]) -> Project {
    let project = Project::with_main(text);
    project.build_with(flags).assert_success();
    fs::create_dir(project.path("temporary")).unwrap();
    project
}

fn chain(attribute: &str) -> Project {
    build(&CHAIN.replace("ATTRIBUTE", attribute), &[])
}

/// It sees no other test's runs, and no death that only silence would show.
fn command(project: &Project, name: &str) -> Command {
    let mut command = bare_command(project, name);
    command.args(["--silence-limit", "forever"]);
    command
}

fn bare_command(project: &Project, name: &str) -> Command {
    let mut command = project.bin_command(name);
    command.env("TMPDIR", project.path("temporary"));
    command
}

/// What follows the text where it is printed for this time, counted from 1.
#[track_caller]
fn await_line(run: &mut Running, text: &str, count: usize) -> String {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        let so_far = run.wait_for(text);
        if let Some((rest, _)) =
            so_far.output().split(text).nth(count).and_then(|it| it.split_once('\n'))
        {
            return rest.into();
        }
        assert!(
            so_far.status.is_none() && Instant::now() < deadline,
            "`{text}` not {count} times: {so_far}"
        );
        thread::sleep(Duration::from_millis(5));
    }
}

/// The process of this life of the relay, and how many values its state has counted.
#[track_caller]
fn life(run: &mut Running, number: usize) -> (libc::pid_t, u32) {
    let line = await_line(run, "[relay] process ", number);
    let (process, count) = line.split_once(" has counted ").unwrap();
    (process.parse().unwrap(), count.parse().unwrap())
}

#[track_caller]
fn interrupt(run: Running) -> Outcome {
    run.signal(SIGINT);
    let ran = run.wait();
    assert_eq!(ran.status.and_then(|it| it.code()), Some(130), "{ran}");
    ran
}

#[track_caller]
fn assert_leaves_no_file(project: &Project) {
    eventually("the folder is empty", || {
        fs::read_dir(project.path("temporary")).unwrap().next().is_none().then_some(())
    });
}

#[test]
fn an_exact_federate_is_linked_anew_and_its_old_links_are_freed() {
    let project = chain("@restart(exact, attempts=50, backoff=1 ms)");
    for transport in TRANSPORTS {
        // Its first process does not even get to the start.
        project.write("die-early", "");
        let mut run = Running::start(command(&project, "Main").args(["--transport", transport]));
        let sink = await_line(&mut run, "the sink is process ", 1);
        let holdings = || {
            let maps = fs::read_to_string(format!("/proc/{sink}/maps")).unwrap();
            (
                maps.matches("memfd:").count(),
                fs::read_dir(format!("/proc/{sink}/fd")).unwrap().count(),
            )
        };
        life(&mut run, 1);
        let before = holdings();
        for number in 1..6 {
            kill(life(&mut run, number).0, SIGKILL);
        }
        assert!(life(&mut run, 6).1 > 0);
        assert_eq!(holdings(), before);
        let ran = interrupt(run);
        ran.assert_prints("is lost: its process ended (signal: 9")
            .assert_omits("gap")
            .assert_omits("error: fed");
        assert_eq!(ran.stdout.matches("build 1 starts").count(), 1, "{ran}");
        assert_leaves_no_file(&project);
    }
}

#[test]
fn a_fresh_federate_starts_anew_until_its_attempts_are_used_up() {
    let project = chain("@restart(fresh, attempts=3, backoff=100 ms)");
    for transport in TRANSPORTS {
        let mut run = Running::start(command(&project, "Main").args(["--transport", transport]));
        await_line(&mut run, "build 1 starts", 1);
        kill(life(&mut run, 1).0, SIGKILL);
        assert_eq!(life(&mut run, 2).1, 0);
        run.wait_for("the gap is over");
        let begun = Instant::now();
        project.write("crash", "");
        let ran = run.wait();
        assert!(begun.elapsed() >= Duration::from_millis(300), "no back-off: {ran}");
        ran.assert_failure()
            .assert_prints("federate `relay` joins at")
            .assert_prints("(attempt 3 of 3)");
        ran.assert_prints("(exit status: 3), after 3 attempts")
            .assert_prints("the run lost federate `relay`");
        fs::remove_file(project.path("crash")).unwrap();
        assert_leaves_no_file(&project);
    }
}

#[test]
fn a_frozen_federate_is_replaced_and_a_killed_launcher_leaves_no_file() {
    let project = chain("@restart(exact)");
    let mut run = Running::start(bare_command(&project, "Main").args(["--silence-limit", "3s"]));
    let (frozen, _) = life(&mut run, 1);
    kill(frozen, SIGSTOP);
    life(&mut run, 2);
    assert!(!fs::exists(format!("/proc/{frozen}")).unwrap());
    run.wait_for("it has been silent").assert_omits("gap");
    assert!(fs::read_dir(project.path("temporary")).unwrap().next().is_some());
    run.signal_group(SIGKILL);
    assert_leaves_no_file(&project);
}

#[test]
fn the_federates_of_a_process_come_back_together_on_another_host() {
    let text = CHAIN
        .replace("ATTRIBUTE", "@restart(exact)")
        .replace("source = new", "@restart(exact) source = new");
    let project = Project::with_main(&text);
    project.write(
        "two.toml",
        "[process.relay]\nfederates = [\"source\", \"relay\"]\nhost = \"elsewhere\"\n",
    );
    project.build_with(&["--deploy", "two.toml"]).assert_success();
    fs::create_dir(project.path("temporary")).unwrap();
    // In place of the other host: this one.
    project.write(
        "path/ssh",
        "#!/bin/bash\nSSH_CONNECTION=127.0.0.1 XDG_CACHE_HOME=$PWD/cache exec sh -c \"${!#}\"",
    );
    fs::set_permissions(project.path("path/ssh"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", project.path("path").display(), std::env::var("PATH").unwrap());
    let mut run = Running::start(command(&project, "Main").env("PATH", path));
    for number in 1..3 {
        kill(life(&mut run, number).0, SIGKILL);
    }
    let (process, count) = life(&mut run, 3);
    assert!(count > 0);
    await_line(&mut run, "federate `source` is back at", 2);
    run.wait_for("federate `relay` is back at").assert_omits("gap");

    // One that has left stays out when its process is started again for the other.
    project.write("leave", "");
    run.wait_for("federate `relay` has left");
    kill(process, SIGKILL);
    await_line(&mut run, "federate `source` is back at", 3);
    let ran = interrupt(run);
    ran.assert_omits("the gap is over").assert_omits("failed");
    assert_eq!(ran.stdout.matches("the relay shuts down").count(), 1, "{ran}");
    assert_leaves_no_file(&project);
}

#[test]
fn a_transient_leaves_joins_and_is_swapped_for_a_build_that_fits() {
    let text = CHAIN.replace("ATTRIBUTE", "@transient");
    let project = build(&text, &[]);
    let start =
        |flags: &[&str]| Running::start(bare_command(&project, "federate__relay").args(flags));
    start(&[]).wait().assert_failure().assert_prints("you have no run of `Main` on this host");

    // A federate that is started with no flags gets those of the run, and the timeout must agree.
    let flags = ["--id", "ours", "--timeout", "1 hour", "--transport", "quic"];
    let mut run = Running::start(command(&project, "Main").args(flags));
    life(&mut run, 1);
    project.write("leave", "");
    run.wait_for("federate `relay` has left").assert_prints("the relay shuts down");
    run.wait_for("a gap begins");
    start(&["-i", "theirs"]).wait().assert_failure().assert_prints("with the id `theirs`");
    let mut second = start(&["-i", "ours", "--timeout", "1 hour"]);
    second.wait_for("has counted 0");
    run.wait_for("the gap is over");

    let rebuild =
        |text: &str| project.write("Main.lf", text).build("Main.lf").assert_success().succeeded();
    rebuild(&text.replace("build: int", "build: int16_t").replace(
        "output out: int\n  output build",
        "output out: int\n  output spare: int\n  output build",
    ));
    let refused = start(&[]).wait();
    refused.assert_failure().assert_prints("this build of federate `relay` does not fit the run");
    refused.assert_prints("`relay.build -> sink.build` is of `i16`, but in the run it is of `i32`");
    refused.assert_prints("the run lacks the port `relay.spare`");

    // With one more reaction and action, so that the programs differ.
    let added = "logical action again\n reaction(again) -> build {= lf_set(build, 2); =}\n reaction(startup) -> again {= lf_schedule(again, MSEC(2)); =}\n reaction(shutdown)";
    rebuild(&text.replace("reaction(shutdown)", added));
    let third = start(&[]);
    second.wait().assert_success().assert_prints("the relay shuts down");
    run.wait_for("build 2 starts");

    third.signal(SIGKILL);
    run.wait_for("the others go on with its outputs absent");
    let mut fourth = start(&[]);
    await_line(&mut run, "build 2 starts", 2);
    fourth.wait_for("has counted 0");
    interrupt(run).assert_omits("the run lost");
    fourth.wait().assert_success();
    assert_leaves_no_file(&project);
}

#[test]
fn an_rti_that_was_started_by_hand_lets_federates_come_and_come_back() {
    let text = CHAIN
        .replace("ATTRIBUTE", "@transient")
        .replace("source = new", "@restart(exact) source = new");
    let project = build(&text, &[]);
    let start = |name: &str| Running::start(command(&project, name).args(["--run-dir", "run"]));
    let [mut rti, source, mut sink] = ["RTI", "federate__source", "federate__sink"].map(start);
    sink.wait_for("a gap begins");
    let relay = start("federate__relay");
    sink.wait_for("the gap is over");
    source.signal(SIGKILL);
    rti.wait_for("start it again (attempt 1 of 5)");
    let source = start("federate__source");
    rti.wait_for("federate `source` is back at");

    // To interrupt a transient ends only that one.
    relay.signal(SIGINT);
    relay.wait().assert_prints("the relay shuts down");
    rti.wait_for("federate `relay` has left");
    await_line(&mut sink, "a gap begins", 2);
    interrupt(rti).assert_omits("the run lost");
    [source, sink]
        .map(Running::wait)
        .iter()
        .for_each(|ran| _ = ran.assert_prints("interrupted").assert_omits("out of turn"));
}

/// As when a terminal signals all, and the launcher is the last to get a core.
#[test]
fn an_interrupt_that_only_a_federate_has_handled_is_the_launchers_too() {
    for project in ["", "@restart(fresh)"].map(chain) {
        let mut run = Running::start(&mut command(&project, "Main"));
        kill(life(&mut run, 1).0, SIGINT);
        let ran = run.wait();
        ran.assert_prints("the relay shuts down").assert_omits("failed");
        assert_eq!(ran.status.and_then(|it| it.code()), Some(130), "{ran}");
    }
}

#[test]
fn the_example_of_the_manual_takes_a_second_viewer() {
    let page = fs::read_to_string(repository("docs/transients.md")).unwrap();
    let code = page.split("```lf\n").nth(1).unwrap().split("```").next().unwrap();
    let project = build(code, &[]);
    let mut run = Running::start(&mut command(&project, "Main"));
    run.wait_for("federate `viewer` has left").assert_prints("[viewer] watching from 0 ms");
    let again = Running::start(&mut bare_command(&project, "federate__viewer")).wait();
    again.assert_success().assert_omits("watching from 0 ms");
    assert_eq!(again.stdout.matches("sees ").count(), 3, "{again}");
    interrupt(run);
}

//! `--record-port`, `--record-compress` and `--record-last`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use lfc_records::recording::{Event, PortReader, Recording, Value};

use crate::harness::{Outcome, Project, Running, finish, repository};

const MS: i64 = 1_000_000;
/// What `Choices.lf` sends between federates in a millisecond, in bytes.
const RATE: u64 = 10_000;

/// The milliseconds of each, and its bytes if the file has them.
type Values = Vec<(i64, Option<Vec<u8>>)>;

/// For each subject that has any.
pub fn values_in(path: &Path) -> BTreeMap<String, Values> {
    let (recording, mut values) = (Recording::open(path).unwrap(), BTreeMap::<_, Vec<_>>::new());
    for entry in (0..recording.parts.len()).flat_map(|part| recording.entries(part)) {
        let subject = || &recording.manifest.subjects[entry.subject as usize];
        let (name, value) = match entry.event {
            Event::Output(value) => (subject().origin.as_ref().unwrap(), value),
            Event::Input { value, .. } | Event::Set(value) => (&subject().name, value),
            _ => continue,
        };
        let bytes = match value {
            Value::Bytes(_, bytes) => Some(bytes.to_vec()),
            large => recording.load(large).map(|it| it.1),
        };
        values.entry(name.clone()).or_default().push((entry.tag.time / MS, bytes));
    }
    values
}

/// Checks that a port has all its values, whole, and returns the first and the last millisecond.
#[track_caller]
fn span_of(project: &Project, file: &str, port: &str) -> (i64, i64) {
    let values = values_in(&project.path(file)).remove(port).expect("it has the port");
    let (first, last) = (values[0].0, values[values.len() - 1].0);
    assert!(values.iter().map(|it| it.0).eq((first..=last).step_by(2)), "{port} has a gap");
    for (time, bytes) in values {
        let (size, byte) = match port.rsplit('.').next().unwrap() {
            "pose" => (300, time),
            "raw" => (30_000, time + 1),
            "frame" => (20_000, time),
            "text" => (400, time % 128),
            _ => (1, time),
        };
        assert!(bytes.is_some_and(|it| it.ends_with(&vec![byte as u8; size])), "{port} at {time}");
    }
    (first, last)
}

fn ports_in(project: &Project, file: &str) -> String {
    Vec::from_iter(values_in(&project.path(file)).into_keys()).join(" ")
}

fn size_of(project: &Project, file: &str) -> u64 {
    project.path(file).metadata().unwrap().len()
}

fn command(project: &Project, flags: &str) -> Command {
    let mut command = project.bin_command("Choices");
    command.args(flags.split(' '));
    command
}

fn run(project: &Project, flags: &str) -> Outcome {
    finish(command(project, flags).args(["--all-local", "--fast"]))
}

/// One build serves all, in two placements.
#[test]
fn ports_are_chosen_values_compressed_and_the_last_minutes_kept() {
    let (project, program) = (Project::new(), repository("tests/programs/replay/Choices.lf"));
    project.build(&program).assert_success();
    run(&project, "--record all").assert_success();
    chosen_ports(&project);
    compression(&project);
    the_end_of_a_run(&project);
    for signal in [libc::SIGKILL, libc::SIGINT] {
        a_run_without_end(&project, signal);
    }
    on_another_host(&project);
    stored_files(&project);

    let flags =
        "--record-port head.sensor.* --record-port *.text --record-compress --record-last 9ms";
    run(&project, &format!("--record apart {flags}")).assert_success();
    finish(&mut project.build_command_with(&program, &["--one-process"])).assert_success();
    run(&project, &format!("--record together {flags}")).assert_success();
    assert_eq!(values_in(&project.path("apart")), values_in(&project.path("together")));
    assert_eq!(span_of(&project, "together", "head.sensor.raw"), (12, 20));
    a_run_without_end(&project, libc::SIGKILL);
}

fn chosen_ports(project: &Project) {
    assert_eq!(values_in(&project.path("all"))["head.sensor.pose"][0], (0, None));
    for (patterns, expected) in [
        ("head.sensor.pose", "head.sensor.pose"),
        ("head.filter.pose", "head.sensor.pose"),
        ("head.sensor.raw", "head.sensor.raw"),
        ("head.sensor.frame", "brain.frame head.frame"),
        ("brain.frame", "brain.frame head.frame"),
        ("panel.writers[1].level", "head.level panel.level"),
        ("*[1].text --record-port *.raw", "head.sensor.raw panel.writers[1].text"),
        ("panel.writers.text", "panel.writers[0].text panel.writers[1].text"),
    ] {
        // Afterwards, from a recording that has only digests of them.
        run(project, &format!("--replay all --record a --record-port {patterns}")).assert_success();
        assert_eq!(ports_in(project, "a"), expected);
        expected.split(' ').for_each(|port| assert_eq!(span_of(project, "a", port), (0, 20)));
    }
    run(project, "--record a --record-port head.sensor.pose").assert_success();
    assert!(size_of(project, "a") < 11 * 330 + 1000, "{}", size_of(project, "a"));
    (run(project, "--replay a").assert_failure())
        .assert_prints("cannot replay a: it has only `head.sensor.pose`; a replay needs");
    let agreed = "The runs may differ. They agree in 11 events, but not all could be compared.\n\
                  a has only what --record-port chose: `head.sensor.pose`.\n";
    assert_eq!(project.lfc(&["diff", "all", "a"]).assert_failure().stdout, agreed);

    let before = project.read("a");
    for (name, nearest) in [("head.sensor.poze", "head.sensor.pose"), ("raw", "head.sensor.raw")] {
        (run(project, &format!("--record a --record-port {name}")).assert_failure())
            .assert_prints(&format!("no port or action `{name}`; the nearest is `{nearest}`"));
    }
    assert!(project.read("a") == before);
}

fn compression(project: &Project) {
    run(project, "--record whole --record-port *").assert_success();
    run(project, "--record a --record-port * --record-compress --dies-at 8").assert_success();
    project.write("spared", "");
    run(project, "--replay a --record b --record-port * --record-compress").assert_success();
    assert!(size_of(project, "a") < size_of(project, "whole") / 20);
    let values = values_in(&project.path("a"));
    assert!(
        values == values_in(&project.path("whole")) && values.len() == 9,
        "{:?}",
        values.keys()
    );
    let undelayed = values.keys().filter(|port| *port != "head.later.level");
    undelayed.for_each(|port| assert_eq!(span_of(project, "a", port), (0, 20)));
    assert!(project.read("a") == project.read("b"));
    project.lfc(&["diff", "a", "all"]).assert_success();

    // What a replay records is as its own flags say.
    run(project, "--replay whole --record a").assert_success();
    run(project, "--replay b --record c").assert_success();
    fs::remove_file(project.path("spared")).unwrap();
    assert!(size_of(project, "c") > 20 * RATE && size_of(project, "a") < 30 * RATE);
}

fn the_end_of_a_run(project: &Project) {
    run(project, "--record a --record-last 1 h").assert_success();
    run(project, "--replay a").assert_success();

    run(project, "--record a --record-last 6 ms").assert_success().assert_omits("incomplete");
    assert_eq!(span_of(project, "a", "brain.frame"), (14, 20));
    (run(project, "--replay a").assert_failure())
        .assert_prints("made with --record-last 6 ms, and its start is gone, up to (14 ms, 0)");
    (project.lfc(&["diff", "all", "a"]).assert_failure().assert_prints("The runs may differ"))
        .assert_prints("a has only what --record-last kept, from (14 ms, 0) on.")
        .assert_omits("incomplete");

    let flags = "--record a --record-last 20 ms --timeout 1 s --dies-at 300 --fails-at 400";
    run(project, flags).assert_failure().assert_prints("`head` breaks off at (400 ms, 0)");
    assert_eq!(span_of(project, "a", "head.level"), (380, 398));

    // Its latest frames may have died with it, but not those that were received.
    run(project, "--record a --timeout 1 s --fails-at 40").assert_failure();
    project.lfc(&["export", "a", "last.jsonl", "--force"]).assert_failure();
    let exported = String::from_utf8(project.read("last.jsonl")).unwrap();
    let frames =
        Vec::from_iter(exported.lines().filter(|line| line.contains(r#".frame","value""#)));
    for (time, _) in values_in(&project.path("a")).remove("brain.frame").unwrap_or_default() {
        let start = format!(r#"{{"time_ns":{},"#, time * MS);
        assert!(frames.iter().any(|line| line.starts_with(&start)), "none at {time} ms");
    }
}

/// Waits until the file has lost the start of every port, and then ends the run.
fn a_run_without_end(project: &Project, signal: libc::c_int) {
    fs::remove_dir_all(project.path("kept")).ok();
    fs::create_dir(project.path("kept")).unwrap();
    let flags = "--record kept/a --record-last 50 ms --timeout forever --dies-at 200 --all-local";
    let flags = match project.path("out/bin/RTI").exists() {
        true => format!("{flags} --silence-limit forever"),
        false => flags.replace(" --dies-at 200", ""),
    };
    let running = Running::start(&mut command(project, &flags));
    let is_trimmed = || {
        // As a user who copies it while the run goes on.
        project.write("copy", fs::read(project.path("kept/a")).unwrap_or_default());
        let copy = PortReader::open(&project.path("copy"), &mut |_| {});
        copy.is_ok_and(|it| {
            let mut spans = it.ports.iter().map(|port| port.span);
            spans.all(|span| span.is_some_and(|[first, _]| first.time > 500 * MS))
        })
    };
    let deadline = Instant::now() + Duration::from_secs(120);
    while !is_trimmed() {
        assert!(Instant::now() < deadline, "it has {} bytes", size_of(project, "kept/a"));
        std::thread::sleep(Duration::from_millis(100));
    }
    running.signal_group(signal);
    running.wait().assert_omits("cannot");
    let recording = Recording::open(&project.path("kept/a")).unwrap();
    assert_eq!(recording.shortfall().is_none(), signal == libc::SIGINT);
    // The last tag may be between two frames, and a kill may come before its frame.
    let (first, last) = span_of(project, "kept/a", "brain.frame");
    assert!(first > 500 && (46..=50).contains(&(last - first)), "{first} to {last}");
    assert_eq!(fs::read_dir(project.path("kept")).unwrap().count(), 1);
}

fn on_another_host(project: &Project) {
    // In place of the other host: this one.
    project.write("path/ssh", "#!/bin/bash\nSSH_CONNECTION=127.0.0.1 exec sh -c \"${!#}\"");
    fs::set_permissions(project.path("path/ssh"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", project.path("path").display(), std::env::var("PATH").unwrap());
    let flags = "--record-port *.frame --record-compress --record-last 30 ms --timeout 400 ms";
    let mut remote = command(project, &format!("--record a {flags} --rti 127.0.0.1:0"));
    finish(remote.args(["--silence-limit", "forever"]).env("PATH", path)).assert_success();
    run(project, &format!("--record b {flags}")).assert_success();
    assert_eq!(span_of(project, "a", "brain.frame"), (370, 400));
    assert!(values_in(&project.path("a")) == values_in(&project.path("b")));
}

/// Every release must read these.
fn stored_files(project: &Project) {
    for name in ["ports", "lz4", "last"] {
        let stored = repository(&format!("tests/programs/replay/stored/{name}-2.rec"));
        project.write(name, fs::read(stored).unwrap());
    }
    assert_eq!(ports_in(project, "ports"), "head.sensor.pose panel.writers[0].text");
    assert_eq!(span_of(project, "ports", "head.sensor.pose"), (0, 20));
    assert_eq!(span_of(project, "lz4", "head.sensor.raw"), (0, 20));
    run(project, "--replay lz4 --record a").assert_success();
    project.lfc(&["diff", "lz4", "a"]).assert_success();
    // It is as a run left it that was killed.
    assert_eq!(span_of(project, "last", "brain.frame"), (1814, 1834));
}

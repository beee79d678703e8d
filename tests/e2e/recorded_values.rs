//! How recordings hold values: each message once, whatever its size and its type.

use std::fs;

use lfc_records::recording::{Event, Recording};

use crate::harness::{Project, repository};
use crate::recordings::record_and_replay;

/// As in `Frames.lf`.
const FRAME: u64 = 1_000_000;

#[test]
fn a_frame_is_stored_once_however_far_it_goes_and_outlasts_any_end() {
    let project = Project::new();
    project.build(repository("tests/programs/replay/Frames.lf")).assert_success();
    let frames_in = |file: &str| project.path(file).metadata().unwrap().len() / FRAME;

    // The second name keeps the file as it was before it was put in order.
    project.write("a", "");
    fs::hard_link(project.path("a"), project.path("unsealed")).unwrap();
    let live = record_and_replay(&project, "Frames");
    assert_eq!(frames_in("a"), 5);
    // A writer that the system holds up for long is taken for dead, so a few more are allowed of 50.
    assert!(frames_in("unsealed") < 10, "{}", frames_in("unsealed"));
    project.lfc(&["diff", "a", "unsealed"]).assert_success();
    let (sealed, caption) = (project.read("a"), b"the arm, from above");
    assert_eq!(sealed.windows(caption.len()).filter(|it| it == caption).count(), 1);

    for (name, file) in [("last", "a"), ("last", "unsealed"), ("camera", "a")] {
        let alone =
            project.execute(format!("federate__{name}"), &["--replay", file, "--record", "b"]);
        for line in alone.assert_success().stdout.lines() {
            live.assert_prints(&format!("[{name}] {line}"));
        }
        project.lfc(&["diff", "a", "b"]).assert_success();
        assert_eq!(frames_in("b"), 5);
    }
    let planted = ["--replay", "a", "--record", "b", "--planted", "70000", "--transport", "quic"];
    project.execute("Frames", &planted).assert_success();
    project.lfc(&["diff", "a", "b"]).assert_failure().assert_prints("at [70000].\n  a: 3\n  b: 99");

    // The replay ends as the run did, of the same frame.
    let live = project.execute("Frames", &["--record", "a", "--fate", "kill"]);
    live.assert_failure().assert_prints("`relay` breaks off at (4 ms, 0)");
    let alone = project.execute("federate__relay", &["--replay", "a"]);
    live.assert_prints(&format!("[relay] {}", alone.assert_prints("dies of").stdout));

    // What still waited for the disk is written, though there is no receiver to do it.
    let with_exit = ["--replay", "unsealed", "--record", "b", "--fate", "exit"];
    project.execute("federate__camera", &with_exit).assert_failure();
    let recording = Recording::open(&project.path("b")).unwrap();
    let sent = recording.entries(0).filter_map(|entry| match entry.event {
        Event::Output(value) if entry.tag.time < 4_000_000 => recording.load(value),
        _ => None,
    });
    let counts: Vec<_> = sent.map(|(_, bytes)| bytes[bytes.len() - 1]).collect();
    assert_eq!(counts, [[1; 4], [2; 4], [3; 4], [4; 4]].concat());
}

#[test]
fn a_stored_recording_of_every_kind_of_type_replays_compares_and_fits_edits() {
    let stored = repository("tests/programs/replay/stored");
    let program = fs::read_to_string(stored.join("../StoredTypes.lf")).unwrap();
    let expected = fs::read_to_string(stored.join("types-2.output")).unwrap();
    let project = Project::with_main(&program);
    project.write("a", fs::read(stored.join("types-2.rec")).unwrap());
    let replay =
        |edit| project.execute("Main", &["--replay", "a", "--record", "b", "--edit", edit]);
    let diff = || project.lfc(&["diff", "a", "b"]);

    project.build("Main.lf").assert_success();
    assert_eq!(replay("0").assert_success().stdout, expected);
    diff().assert_success();
    for (edit, place) in [
        ("1", "[31, 7, 2].\n  a: 0\n  b: 1\n"),
        ("2", ".phase.\n  a: Idle\n  b: Holding\n"),
        ("3", ".range.\n  a: none\n  b: 0.75\n"),
        ("4", ".patch.shape.\n  a: [2, 1, 3]\n  b: [2, 2, 3]\n"),
    ] {
        replay(edit).assert_success();
        diff().assert_failure().assert_prints(&format!("The values first differ at {place}"));
    }

    let alone_with_variants = |variants| {
        let edited = program.replace("Idle, Seeking, Holding", variants);
        let edited = edited.replace("shot: u8[64, 96, 3]", "shot: u8[_, _, 3]");
        project.write("Main.lf", edited).build("Main.lf").assert_success();
        project.execute("federate__brain", &["--replay", "a"])
    };
    alone_with_variants("Idle, Seeking, Holding, Lost").assert_success().assert_prints("2 0.75");
    assert_eq!(replay("0").assert_success().stdout, expected);
    diff().assert_success();
    alone_with_variants("Seeking, Idle, Holding")
        .assert_failure()
        .assert_prints("the type of `brain.seen` has changed, in what `Seen` holds");
}

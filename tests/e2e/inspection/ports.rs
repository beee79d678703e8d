//! Every port of every language can be tapped, in each placement, with no change to the run.

use std::collections::BinaryHeap;
use std::fs;

use lfc_program::{Encoding, Portable, Route};
use lfc_protocol::Activity;

use super::viewer::{Viewer, number, start};
use crate::harness::{Outcome, Project, finish, repository};

const VALUES: i64 = 20;

/// Runs it with a tap on each port, and a viewer of each process's reports.
fn look_at_all(project: &Project, flags: &[&str]) -> Outcome {
    ["begin", "end"].into_iter().for_each(|file| _ = fs::remove_file(project.path(file)));
    let (running, run) = start(project, "Languages", flags);
    let (program, wiring) = (&run.plan.program, &run.plan.wiring);
    let taps = Vec::from_iter(run.ports().map(|it| (Viewer::tap(&run, &it.1, 0), it)));
    let processes = 0..program.processes.len() as u32;
    let mut reporters = Vec::from_iter(processes.map(|process| Viewer::call(&run, process)));
    let inputs: usize = reporters.iter_mut().map(|it| it.report().connections.len()).sum();
    assert_eq!(inputs, program.connections.len());
    assert!(taps.len() >= 22, "there are only {} ports", taps.len());

    let (on_device, mut taps): (Vec<_>, Vec<_>) =
        taps.into_iter().partition(|(_, (port, _))| program.ports[*port].device);
    project.write("begin", "");
    for (viewer, (port, name)) in taps.iter_mut().filter(|it| it.1.1 != "c.wide[0]") {
        for expected in 1..=VALUES {
            let sample = viewer.sample().expect(name);
            let tag = (sample.tag.time / 1_000_000, sample.tag.microstep, sample.missed);
            assert_eq!(tag, (expected, name.contains("later").into(), 0), "{name}");
            if name.ends_with(".own") {
                let json = format!(
                    r#"{{"n": {expected}, "more": {{"a": [[{expected}], "NaN"], "1": null}}}}"#
                );
                assert_eq!(sample.encoding, Some(Encoding::Sketch), "{name}");
                assert_eq!(String::from_utf8_lossy(&sample.bytes), json, "{name}");
                continue;
            }
            if name == "c.unshowable" {
                assert_eq!((sample.encoding, sample.bytes), (None, vec![]));
                continue;
            }
            assert_eq!(number(&sample), expected, "{name}");
            let ty = run.port_type(*port).map(Portable::to_string);
            assert_eq!(ty.unwrap(), if name == "c.wide[1]" { "i64" } else { "i64[]" }, "{name}");
        }
    }
    for viewer in &mut reporters {
        let report = viewer.report_where("each value is counted", |report| {
            report.connections.iter().all(|it| (it.count, it.backlog) == (VALUES as u64, 0))
        });
        for it in report.connections.iter().filter(|_| program.has_rti && flags[0] != "--replay") {
            if let Route::Sent(..) = wiring.route(it.id) {
                assert_eq!(
                    it.bytes,
                    Some(16 * VALUES as u64),
                    "{}",
                    program.connection_name(it.id)
                );
            }
        }
        assert!(
            report.partitions.iter().all(|it| it.cpu_time > 0 && it.lag.is_none()),
            "{report:?}"
        );
    }
    reporters[0].report_where("the source is in its pause", |report| {
        let source = report.partitions.iter().find(|it| it.id.index() == 0).unwrap();
        let activity = source.status.map(|it| it.activity);
        matches!(activity, Some(Activity::Runs { tag, .. }) if tag.time == 22_000_000)
    });

    project.write("end", "");
    taps.iter_mut().for_each(|(viewer, (_, name))| assert_eq!(viewer.sample(), Err(0), "{name}"));
    // A copy from a device is costly, so the program is left alone for a while after each.
    assert_eq!(on_device.len(), 2);
    for (mut viewer, (_, name)) in on_device {
        let mut count = 0;
        let missed = loop {
            let sample = match viewer.sample() {
                Ok(sample) => sample,
                Err(missed) => break missed as i64,
            };
            count += 1 + sample.missed as i64;
            assert_eq!((number(&sample), sample.tag.time), (count, count * 1_000_000), "{name}");
        };
        assert!(count > 0 && count + missed == VALUES, "{name}: {count} and {missed}");
    }
    running.wait()
}

#[test]
fn each_port_gives_its_final_value_before_a_reader_can_spoil_it() {
    let (project, file) = (Project::new(), repository("tests/programs/inspection/Languages.lf"));
    for placement in [&[][..], &["--one-process"]] {
        finish(&mut project.build_command_with(&file, placement)).assert_success();
        let seen = look_at_all(&project, &["--record", "seen.lfr"]);
        let unseen = project.execute("Languages", &["--record", "unseen.lfr"]);
        // A recording pickles a value, and a viewer does not.
        let sorted = |run: &Outcome| {
            let lines = run.assert_success().stdout.lines().map(String::from);
            BinaryHeap::from_iter(lines).into_sorted_vec()
        };
        let lines = sorted(&unseen);
        assert_eq!(lines.len() as i64, 1 + (4 * 2 + 1) * VALUES, "{unseen}");
        assert_eq!(sorted(&seen), lines);
        assert_eq!(seen.stderr, unseen.stderr);
        let agreed = "The runs may differ. They agree in 747 events, but not all could be compared.\n\
                      Of `c.unshowable` only the tags were compared: its type cannot be stored.\n";
        assert_eq!(project.lfc(&["diff", "seen.lfr", "unseen.lfr"]).stdout, agreed);
    }
    // With no recording, federates of one process pass values on as they are.
    look_at_all(&project, &["--fast"]).assert_success();
    look_at_all(&project, &["--replay", "unseen.lfr"]).assert_success();
}

//! What a process tells of a federate that is late, hangs, fails and comes back.

use std::fs;

use lfc_protocol::Activity;

use super::viewer::{Viewer, number, start};
use crate::harness::{Project, eventually, repository};

const RECEIVER: u32 = 1;

#[test]
fn a_federate_in_trouble_is_reported_and_gives_its_last_values() {
    let project = Project::new();
    project.build(repository("tests/programs/inspection/Troubled.lf")).assert_success();
    let (mut running, run) = start(&project, "Troubled", &[]);
    let (mut sender, mut receiver) = (Viewer::call(&run, 0), Viewer::call(&run, RECEIVER));
    let first = receiver.report_where("it misses deadlines", |report| {
        report.partitions[0].missed_deadlines >= 3 && report.connections[0].count >= 3
    });
    assert_eq!((first.partitions[0].restarts, first.partitions[0].has_failed), (0, false));
    assert!(first.memory > 1 << 20 && first.time > 0, "{first:?}");
    assert_eq!(sender.report().partitions[0].missed_deadlines, 0);

    let mut taps = ["receiver.in", "receiver.out"].map(|name| Viewer::tap(&run, name, 0));
    let firsts = taps.each_mut().map(|tap| number(&tap.sample().unwrap()));
    project.write("hang", "");
    let hung = receiver.report_where("it spins, and values wait", |report| {
        let own = &report.partitions[0];
        matches!(own.status.map(|it| it.activity), Some(Activity::Runs { reaction: 3, .. }))
            && own.lag > Some(100_000_000)
            && own.cpu_time > first.partitions[0].cpu_time + 50_000_000
            && report.connections[0].backlog >= 10
    });
    assert!(hung.cpu_time >= hung.partitions[0].cpu_time, "{hung:?}");

    project.write("crash", "");
    fs::remove_file(project.path("hang")).unwrap();
    for (tap, mut last) in taps.iter_mut().zip(firsts) {
        while let Ok(sample) = tap.sample() {
            last += 1;
            assert_eq!((number(&sample), sample.missed), (last, 0));
        }
        running.wait_for(&format!("it crashes on {last}."));
    }
    let is_new = |viewer: &Viewer| viewer.greeting.pid != receiver.greeting.pid;
    let mut next = eventually("it is back", || Viewer::try_call(&run, RECEIVER).filter(is_new));
    assert_eq!(next.report().partitions[0].restarts, 1);
    assert_eq!(sender.report().partitions[0].restarts, 0);
}

//! No viewer can hold a program up or harm it, and only its owner can be one.

use std::fs::{self, File};
use std::io::Write;
use std::os::fd::{AsFd, AsRawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::Command;

use lfc_inspect::live::Run;
use lfc_program::inspection::{Reply, Request};
use lfc_program::{ActionId, PortId};
use libc::SIGINT;

use super::viewer::{Viewer, new_id, number, start};
use crate::harness::{Project, Running, eventually, finish, repository};

const NOBODY: u32 = 65534;

/// Reads until values have been missed, and checks that each gap is counted.
fn read_past_a_gap(viewer: &mut Viewer) {
    let mut last = number(&viewer.sample().unwrap());
    loop {
        let sample = viewer.sample().unwrap();
        assert_eq!(number(&sample), last + sample.missed as i64 + 1);
        if sample.missed > 0 {
            return;
        }
        last += 1;
    }
}

/// How many bytes a process of this user gets, up to 4.
fn greeting_for(user: u32, run: &Run) -> usize {
    let name = format!("lfc-multi/inspect/0/{}/0/false", run.listed.started);
    let (address, mut head) = (SocketAddr::from_abstract_name(name).unwrap(), Command::new("head"));
    // SAFETY: the closure only makes system calls, and `dup2` takes no pointers.
    unsafe {
        head.pre_exec(
            move || Ok(_ = libc::dup2(UnixStream::connect_addr(&address)?.as_raw_fd(), 0)),
        )
    };
    finish(head.args(["-c", "4"]).uid(user)).assert_success().stdout.len()
}

fn send_bad_requests(run: &Run) {
    let mut viewer = Viewer::call(run, 0);
    let set = Request::Set { action: ActionId(u32::MAX), value: vec![1] };
    assert!(matches!(viewer.ask(&set), Reply::Refused(_)));
    assert!(matches!(viewer.ask_for_tap(PortId(u32::MAX), -1), Reply::Refused(_)));
    for bytes in [&[0xff; 8][..], &[0; 4], &[4, 0, 0, 0, 99, 0, 0, 0]] {
        let mut viewer = Viewer::call(run, 0);
        File::from(viewer.channel.as_fd().try_clone_to_owned().unwrap()).write_all(bytes).unwrap();
        assert!(viewer.channel.receive::<Reply>().is_err(), "{bytes:?}");
    }
}

fn exceed_the_limits(run: &Run) {
    let (port, mut crowd) = (run.port("counter.frame").unwrap(), vec![]);
    let refusal = loop {
        let mut viewer = Viewer::call(run, 0);
        match viewer.ask_for_tap(port, i64::MAX) {
            Reply::Refused(cause) => break cause,
            _ => crowd.push(viewer),
        }
        assert!(crowd.len() <= 128);
    };
    assert!(refusal.contains("the limit"), "{refusal}");
    crowd.extend(std::iter::from_fn(|| Viewer::try_call(run, 0)).take(256));
    assert!(crowd.len() <= 256);
}

#[test]
fn viewers_that_stall_or_misbehave_harm_nothing() {
    let project = Project::new();
    project.build(repository("tests/programs/inspection/Flood.lf")).assert_success();
    let (running, run) = start(&project, "Flood", &[]);
    send_bad_requests(&run);
    // SAFETY: `geteuid` takes no pointers.
    if unsafe { libc::geteuid() } == 0 {
        assert_eq!([0, NOBODY].map(|user| greeting_for(user, &run)), [4, 0]);
    }

    let mut reporter = Viewer::call(&run, 0);
    let mut stalled = ["checker.count", "counter.frame"].map(|name| Viewer::tap(&run, name, 0));
    let mut spaced = Viewer::tap(&run, "counter.count", 50_000_000);
    let first = reporter.report();
    // That is far more than their queues and sockets hold.
    let later = reporter.report_where("it goes on", |it| it.connections[0].count > 150_000);
    assert_eq!(later.connections[0].bytes, Some(8 * later.connections[0].count));
    assert!(later.memory < first.memory + (100 << 20), "{first:?} {later:?}");
    stalled.iter_mut().for_each(read_past_a_gap);

    let process = format!("/proc/{}", reporter.greeting.pid);
    let threads = || {
        let all = fs::read_dir(format!("{process}/task")).unwrap();
        let all = all.filter_map(|it| fs::read_to_string(it.ok()?.path().join("status")).ok());
        Vec::from_iter(all.filter(|it| it.contains("lf-viewer") || it.contains("lf-inspection")))
    };
    assert!(threads().iter().all(|it| it.contains("SigBlk:\tfffffffe7ffbfeff")), "{:?}", threads());
    exceed_the_limits(&run);
    eventually("only the threads of the four are left", || (threads().len() == 5).then_some(()));

    // One is in the middle of a request, and two take nothing.
    File::from(reporter.channel.as_fd().try_clone_to_owned().unwrap()).write_all(&[9]).unwrap();
    let (mut last, mut count) = (number(&spaced.sample().unwrap()), 1);
    let interrupter = std::thread::spawn(move || {
        running.signal(SIGINT);
        running.wait()
    });
    let missed = loop {
        match spaced.sample() {
            Ok(sample) => (last, count) = (number(&sample), count + 1),
            Err(missed) => break missed as i64,
        }
    };
    let ran = interrupter.join().unwrap();
    assert_eq!(ran.status.and_then(|it| it.code()), Some(130), "{ran}");
    ran.assert_prints(&format!("ends before {}\n", last + missed + 1));
    let age = std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() as i64 - run.listed.started;
    assert!(count <= 1 + age / 50_000_000, "{count} samples in {age} ns");

    let id = new_id();
    let flags = ["--id", &id, "--inspection", "off"];
    let mut hidden = Running::start(project.bin_command("Flood").args(flags));
    hidden.wait_for("is ready");
    assert!(Run::find(Some(&id)).is_err());
}

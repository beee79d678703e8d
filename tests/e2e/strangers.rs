//! Who is let into a run, and what those who are not are told.

use std::net::UdpSocket;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};
use std::{fs, thread};

use lfc_protocol::{Epoch, FromRti, Notice, Report, ToRti, codec};
use lfc_records::load_plan;
use lfc_transport::quic::{Endpoint, Event, Identity, Limits, Ticket};

use crate::faults::chain;
use crate::harness::{Project, Running};

fn start(project: &Project, name: &str, run_dir: &str, flags: &[&str]) -> Running {
    Running::start(project.bin_command(name).args(["--run-dir", run_dir]).args(flags))
}

fn start_rti(project: &Project, run_dir: &str, federate: &str) -> (Running, Ticket) {
    let mut rti = start(project, "RTI", run_dir, &[]);
    rti.wait_for("waiting on");
    (rti, Ticket::read(&Ticket::path(&project.path(run_dir), federate)).unwrap().unwrap())
}

#[test]
fn those_that_never_join_are_listed() {
    let project = chain();
    let limit = ["--join-limit", "4s"];
    let alone = start(&project, "federate__sink", "elsewhere", &limit);
    let relay = start(&project, "federate__relay", "run", &[]);
    let rti = start(&project, "RTI", "run", &limit).wait();
    let message = "federates `source`, `sink` did not join within 4s";
    rti.assert_failure().assert_prints(message);
    relay.wait().assert_failure().assert_prints(message);
    alone.wait().assert_failure().assert_prints("no RTI has written elsewhere/sink.ticket");
}

#[test]
fn a_taken_port_a_stranger_and_another_version_are_each_named() {
    let project = chain();
    let squatter = UdpSocket::bind("127.0.0.1:0").unwrap();
    let taken = squatter.local_addr().unwrap().to_string();
    let ran = project.execute("Chain", &["--rti", &taken]);
    ran.assert_failure().assert_prints(&taken).assert_prints("another program has that UDP port");

    let (_ours, ticket) = start_rti(&project, "run", "sink");
    let (mut theirs, other) = start_rti(&project, "other", "sink");
    let call = |rti: &str, limit| {
        start(&project, "federate__sink", "run", &["--rti", rti, "--join-limit", limit])
    };
    call(&taken, "1s")
        .wait()
        .assert_failure()
        .assert_prints("nothing there completes a QUIC handshake");
    call(&other.rti.to_string(), "forever").wait_for("is of another run");
    theirs.wait_for("refused a connection");

    assert!(ticket.rti.ip().is_loopback());
    let path = Ticket::path(&project.path("run"), "sink");
    for private in [&path, &project.path("run")] {
        assert_eq!(fs::metadata(private).unwrap().permissions().mode() & 0o077, 0);
    }
    let mut bytes = fs::read(&path).unwrap();
    bytes["lfc-multi/".len()] = b'0';
    fs::write(&path, bytes).unwrap();
    start(&project, "federate__sink", "run", &[])
        .wait()
        .assert_failure()
        .assert_prints("another version");
}

/// Holds a federate's ticket, and says what it likes.
struct Rogue(Endpoint);

impl Rogue {
    fn new(ticket: &Ticket) -> Self {
        let limits = Limits { body: 0, backlog: usize::MAX, silence: None };
        let mut endpoint =
            Endpoint::bind(([127, 0, 0, 1], 0).into(), &ticket.credentials, limits).unwrap();
        endpoint.connect(ticket.rti, Identity::Rti).unwrap();
        Self(endpoint)
    }

    /// Returns the RTI's next frame, or why it closed the link.
    fn say(&mut self, frame: &ToRti, body: &[u8]) -> Result<FromRti, String> {
        self.0.outbox(Identity::Rti).unwrap().push(frame, body.into());
        let (mut answer, deadline) = (None, Instant::now() + Duration::from_secs(60));
        while matches!(answer, None | Some(Ok(FromRti::Welcome(_)))) && Instant::now() < deadline {
            self.0.transmit();
            thread::sleep(Duration::from_millis(1));
            self.0.receive(|event| {
                match event {
                    Event::Frame(_, frame) => answer = Some(Ok(codec::decode(frame.head)?)),
                    Event::Closed(_, error) => answer = Some(Err(error.to_string())),
                    _ => {}
                }
                Ok(())
            });
        }
        answer.expect("the RTI answers")
    }
}

#[test]
fn a_federate_that_breaks_the_protocol_is_dropped_and_the_rti_goes_on() {
    let project = Project::with_main(
        r#"target C { keepalive: true }
        reactor Member { reaction(shutdown) {= lf_print("PASS"); =} }
        federated reactor { members = new[2] Member() }"#,
    );
    project.build("Main.lf").assert_success();
    let (rti, ticket) = start_rti(&project, "run", "members[1]");
    let honest = start(&project, "federate__members", "run", &[]);
    let fingerprint = load_plan(&project.path("out"), ["Main".into()]).unwrap().0.fingerprint();
    let join = ToRti::Join { fingerprint, listener: None, process: None };
    assert!(Rogue::new(&ticket).say(&join, b"a body").unwrap_err().contains("over the limit"));
    assert!(
        Rogue::new(&ticket).say(&ToRti::Ready, b"").unwrap_err().contains("did not ask to join")
    );

    let mut rogue = Rogue::new(&ticket);
    assert!(matches!(rogue.say(&join, b""), Ok(FromRti::Peers(peers)) if peers.is_empty()));
    assert!(Rogue::new(&ticket).say(&join, b"").unwrap_err().contains("already joined"));
    assert!(matches!(rogue.say(&ToRti::Ready, b""), Ok(FromRti::Start(_))));
    let inputs = vec![lfc_protocol::ChannelState { tag: lfc_protocol::Tag::START, messages: 0 }];
    let report =
        Report { epoch: Epoch(0), inputs, outputs: vec![], clock: 0, waits_for: None, idle: true };
    assert!(
        rogue.say(&ToRti::Notice(Notice::Report(report)), b"").unwrap_err().contains("violation")
    );

    rti.wait().assert_failure().assert_prints("federate `members[1]` is lost: protocol violation");
    assert_eq!(honest.wait().assert_failure().pass_lines(), 1);
}

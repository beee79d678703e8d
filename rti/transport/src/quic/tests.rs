mod paths;

use std::time::{Duration, Instant};

use lfc_protocol::codec;

use crate::quic::endpoint::TRUSTED_CALLERS;
use crate::quic::{Authority, Credentials, Endpoint, Event, Identity, Limits};

const FEDERATE: Identity = Identity::Federate(3);
const MAX_BODY: usize = 5 << 20;
const LIMITS: Limits = Limits { body: MAX_BODY, backlog: 2 * MAX_BODY, silence: None };

/// An endpoint, and what has happened to it.
struct Party(Endpoint, Vec<String>);

fn bind(credentials: &Credentials) -> Party {
    Party(Endpoint::bind(([127, 0, 0, 1], 0).into(), credentials, LIMITS).unwrap(), vec![])
}

fn issue() -> (Credentials, Credentials) {
    let authority = Authority::new().unwrap();
    (authority.issue(Identity::Rti).unwrap(), authority.issue(FEDERATE).unwrap())
}

fn call(server: &Party, credentials: &Credentials) -> Party {
    let mut client = bind(credentials);
    client.0.connect(server.0.address(), Identity::Rti).unwrap();
    client
}

/// Runs both until the first has an event that contains the text.
#[track_caller]
fn run_until(first: &mut Party, second: &mut Party, text: &str) {
    let start = Instant::now();
    while !first.1.iter().any(|event| event.contains(text)) {
        assert!(start.elapsed() < Duration::from_secs(60), "no `{text}` in {:?}", first.1);
        turn(first);
        turn(second);
    }
}

fn turn(Party(endpoint, events): &mut Party) {
    endpoint.receive(|event| {
        events.push(match event {
            Event::Opened(peer) => format!("{peer:?} opened"),
            Event::Frame(_, frame) => {
                format!("{} of {}", codec::decode::<String>(frame.head)?, frame.body.len())
            }
            Event::Closed(peer, error) => format!("{peer:?} closed: {error:?}"),
            Event::Refused(_, error) => format!("refused: {error}"),
        });
        Ok(())
    });
    endpoint.transmit();
}

#[test]
fn a_newcomer_waits_beside_its_last_life_until_it_is_promoted() {
    let (rti, federate) = issue();
    let mut server = bind(&rti);
    let mut old = call(&server, &federate);
    run_until(&mut server, &mut old, "Federate(3) opened");
    server.0.expect_returns(3);
    let [mut displaced, mut new] = [(); 2].map(|()| {
        let mut newcomer = call(&server, &federate);
        server.1.clear();
        run_until(&mut server, &mut newcomer, "Newcomer(3) opened");
        newcomer
    });
    run_until(&mut displaced, &mut server, "a later process has come");
    assert_eq!(server.0.address_of(FEDERATE), Some(old.0.address()));

    server.0.promote(3);
    server.0.send(FEDERATE, &"welcome");
    run_until(&mut old, &mut server, "Rti closed: Finished");
    run_until(&mut new, &mut server, "welcome of 0");
    assert_eq!(server.0.address_of(Identity::Newcomer(3)), None);
}

fn send(client: &mut Party, head: &str, size: usize) {
    client.0.outbox(Identity::Rti).unwrap().push(&head, vec![7; size].into());
}

#[test]
fn frames_of_any_size_arrive_in_order_and_so_does_a_reason() {
    let (rti, federate) = issue();
    let mut server = bind(&rti);
    let mut client = call(&server, &federate);
    for (head, size) in [("a", 0), ("b", 1), ("c", MAX_BODY), ("d", 7000)] {
        send(&mut client, head, size);
    }
    run_until(&mut server, &mut client, "d of");
    assert_eq!(server.1, ["Federate(3) opened", "a of 0", "b of 1", "c of 5242880", "d of 7000"]);

    server.0.close(Some("no luck"));
    run_until(&mut client, &mut server, r#"Rti closed: Aborted("no luck")"#);
}

#[test]
fn a_peer_that_sends_too_much_is_dropped() {
    let (rti, federate) = issue();
    let mut server = bind(&rti);
    let mut client = call(&server, &federate);
    send(&mut client, "a", MAX_BODY + 1);
    run_until(&mut client, &mut server, "over the limit");
    assert!(server.1[1].starts_with("Federate(3) closed"), "{:?}", server.1);
}

#[test]
fn a_caller_from_another_run_is_refused() {
    let (rti, _) = issue();
    let mut server = bind(&rti);
    let mut stranger = call(&server, &issue().1.trusting(&rti));
    run_until(&mut server, &mut stranger, "invalid peer certificate");
    assert!(server.1.iter().all(|event| event.starts_with("refused")), "{:?}", server.1);
}

#[test]
fn a_server_from_another_run_or_of_another_name_is_refused() {
    let (rti, federate) = issue();
    for credentials in [issue().0.trusting(&rti), federate.clone()] {
        let mut server = bind(&credentials);
        run_until(&mut call(&server, &federate), &mut server, "invalid peer certificate");
    }
}

#[test]
fn a_second_link_with_one_identity_is_refused_and_the_first_lives_on() {
    let (rti, federate) = issue();
    let mut server = bind(&rti);
    let mut first = call(&server, &federate);
    run_until(&mut server, &mut first, "opened");
    run_until(&mut call(&server, &federate), &mut server, "already joined");
    send(&mut first, "still here", 0);
    run_until(&mut server, &mut first, "still here");
}

#[test]
fn both_ends_are_told_of_another_version() {
    let (rti, federate) = issue();
    let (mut server, mut client) = (bind(&rti), bind(&federate));
    let crypto = federate.client_crypto(b"lfc-multi/0").unwrap();
    client.0.client = quinn_proto::ClientConfig::new(std::sync::Arc::new(crypto));
    client.0.connect(server.0.address(), Identity::Rti).unwrap();
    run_until(&mut client, &mut server, "OtherVersion");
    assert!(server.1[0].contains("another version of lfc-multi"), "{:?}", server.1);
}

#[test]
fn callers_that_never_answer_take_little_room_and_keep_no_one_out() {
    let (rti, federate) = issue();
    let (mut server, stranger) = (bind(&rti), issue().1);
    for _ in 0..2 * TRUSTED_CALLERS {
        call(&server, &stranger).0.transmit();
        while server.0.receive(|_| Ok(())) {}
    }
    assert_eq!(server.0.links.callers(), TRUSTED_CALLERS);
    let mut client = call(&server, &federate);
    run_until(&mut server, &mut client, "opened");
}

#[test]
fn an_endpoint_that_has_stopped_answering_takes_no_call() {
    let (rti, federate) = issue();
    let mut server = bind(&rti);
    server.0.stop_answering();
    call(&server, &federate).0.transmit();
    while server.0.receive(|_| Ok(())) {}
    assert_eq!(server.0.links.callers(), 0);
}

#[test]
fn a_peer_that_does_not_read_is_dropped() {
    let (rti, federate) = issue();
    let mut server = bind(&rti);
    let mut client = call(&server, &federate);
    run_until(&mut client, &mut server, "opened");
    (0..3).for_each(|_| send(&mut client, "a", MAX_BODY));
    run_until(&mut client, &mut bind(&rti), "does not read");
}

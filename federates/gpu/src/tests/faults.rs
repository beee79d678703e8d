//! What happens when things go wrong, or are slow.

use lfc_runtime::{GpuState, Readiness};

use super::simulated::{Simulated, Work, World};
use super::{Member, connected, frame, head_of};
use crate::Error;
use crate::device::EXPORT_GRANULE;

#[test]
fn a_fault_that_shows_later_is_traced_to_its_reaction() {
    let world = World::new(1, 1.0);
    let member = Member::new(&world, 0, 2);
    for (reactor, time) in [(0, 10), (1, 10), (0, 20)] {
        member.begin(reactor, &[]);
        member.end(reactor, time).unwrap();
    }
    world.lock().eagerness = 0.0;
    // The host is ahead, so it cannot tell which of these two is at fault.
    member.begin(1, &[]);
    member.launch(1, Work::Call(Box::new(drop)));
    member.end(1, 15).unwrap();
    member.begin(1, &[]);
    member.launch(1, Work::Fault);
    member.end(1, 20).unwrap();
    assert!(member.finish().unwrap_err().to_string().contains("illegal memory access"));
    let suspects = member.federate.suspects();
    assert_eq!(
        Vec::from_iter(suspects.iter().map(|it| (&*it.reactor, it.tag.time))),
        [("r1", 15), ("r1", 20)]
    );
}

#[test]
fn where_sharing_is_refused_data_is_staged_and_the_reason_given_once() {
    for reason in ["export is refused", "import is refused", "the sender uses another device"] {
        let world = World::new(1, 0.2);
        world.lock().export_failures = reason.starts_with("export").into();
        world.lock().import_failures = reason.starts_with("import").into();
        let identity = u8::from(reason.ends_with("device"));
        let mut sender = Member::new(&world, 0, 1);
        let mut receiver = Member::on(Simulated { world, process: 1, identity }, 1);
        for tag in 0..4 {
            let message = sender.send(7, &sender.react(0, &[], frame(tag)));
            assert!(!message.is_loan());
            let arrived = receiver.receive(7, message);
            receiver.download_and_check(&arrived);
        }
        assert_eq!([&sender.refusals[..], &receiver.refusals].concat(), [reason]);
    }
}

#[test]
fn a_refusal_costs_only_its_own_value() {
    let world = World::new(1, 0.2);
    let (mut sender, mut receiver) = connected(&world);
    for (tag, exports, imports) in [(1, 0, 0), (2, 1, 0), (3, 0, 0), (4, 0, 1), (5, 0, 0)] {
        world.lock().export_failures = exports.into();
        world.lock().import_failures = imports.into();
        let message = sender.send(0, &sender.react(0, &[], frame(tag)));
        assert_eq!(message.is_loan(), exports + imports == 0);
        let arrived = receiver.receive(0, message);
        receiver.download_and_check(&arrived);
    }
}

#[test]
fn a_receiver_keeps_what_was_filled_and_does_not_wait_for_the_rest_when_its_sender_dies() {
    let world = World::new(1, 0.0);
    let (mut sender, mut receiver) = connected(&world);
    let filled = sender.send(0, &sender.react(0, &[], frame(1)));
    world.lock().run_all();
    let unfilled = sender.send(0, &sender.react(0, &[], frame(2)));
    let readiness = receiver.federate.readiness(0, &head_of(&[&unfilled]), Box::new(|| {}));
    assert_eq!(readiness, Readiness::Pending);
    world.lock().kill(0);
    drop(sender);
    let arrived = receiver.receive(0, filled);
    assert_eq!(receiver.await_readiness(0, &[&unfilled]), Readiness::Lost);
    receiver.download_and_check(&arrived);
    receiver.finish().unwrap();
}

#[test]
fn a_message_waits_for_all_its_arrays_and_is_lost_with_any() {
    let world = World::new(1, 0.0);
    let (mut sender, receiver) = connected(&world);
    let filled = sender.send(0, &sender.react(0, &[], frame(1)));
    world.lock().run_all();
    let unfilled = sender.send(0, &sender.react(0, &[], frame(2)));
    assert_eq!(receiver.await_readiness(0, &[&filled]), Readiness::Ready);
    let orders = [[&filled, &unfilled], [&unfilled, &filled]];
    for both in &orders {
        let readiness = receiver.federate.readiness(0, &head_of(both), Box::new(|| {}));
        assert_eq!(readiness, Readiness::Pending);
    }
    world.lock().kill(0);
    drop(sender);
    for both in &orders {
        assert_eq!(receiver.await_readiness(0, both), Readiness::Lost);
    }
}

#[test]
fn a_receiver_does_not_wait_for_a_sender_whose_kernel_has_faulted() {
    let world = World::new(1, 0.0);
    let (mut sender, receiver) = connected(&world);
    sender.launch(0, Work::Fault);
    let message = sender.send(0, &sender.react(0, &[], frame(1)));
    world.lock().run_all();
    assert_eq!(receiver.await_readiness(0, &[&message]), Readiness::Lost);
}

#[test]
fn a_sender_goes_on_when_its_receiver_is_lost() {
    let world = World::new(1, 0.0);
    let (mut sender, mut receiver) = connected(&world);
    let value = sender.react(0, &[], frame(1));
    let arrived = receiver.receive(0, sender.send(0, &value));
    receiver.react(0, &[&arrived], vec![]);
    receiver.release(arrived);
    world.lock().kill(1);
    drop(receiver);
    assert!(!sender.send(0, &value).is_loan());
    sender.finish().unwrap();
}

#[test]
fn frames_that_grow_need_memory_for_only_the_latest() {
    // With no limit, idle buffers are freed all the same.
    for limit in [Some(96 << 20), None] {
        let world = World::new(1, 1.0);
        world.lock().memory_limit = limit;
        let (mut sender, mut receiver) = connected(&world);
        let (mut output, mut input) = (None, None);
        for tag in 1..=16 {
            let sent = sender.set(&mut output, sender.produce(tag * EXPORT_GRANULE, frame(tag)));
            let message = sender.send(0, &sent);
            assert!(message.is_loan());
            let arrived = receiver.receive(0, message);
            receiver.download_and_check(&receiver.set(&mut input, arrived));
            assert!(world.lock().used_memory() <= 128 << 20, "too much at tag {tag}");
        }
    }
}

#[test]
fn a_reaction_that_is_short_of_memory_takes_back_what_earlier_ones_lent() {
    let world = World::new(1, 1.0);
    let (mut sender, mut receiver) = connected(&world);
    let value = sender.produce(2 * EXPORT_GRANULE, frame(1));
    let arrived = receiver.receive(0, sender.send(0, &value));
    sender.release(value);
    receiver.release(arrived);
    world.lock().memory_limit = Some(4 * EXPORT_GRANULE);
    sender.produce(3 * EXPORT_GRANULE, frame(2));
}

#[test]
fn a_slow_download_holds_up_no_other_reactor() {
    let world = World::new(1, 0.0);
    let member = Member::new(&world, 0, 2);
    world.lock().stalled.push(member.reactors[0].stream);
    let slow = member.react(0, &[], frame(1));
    std::thread::scope(|scope| {
        let download = scope.spawn(|| member.download_and_check(&slow));
        while world.lock().host_waits == 0 {
            std::thread::yield_now();
        }
        member.download_and_check(&member.react(1, &[&member.upload(frame(2))], frame(3)));
        assert!(!download.is_finished());
        world.lock().stalled.clear();
    });
}

#[test]
fn while_a_stream_captures_a_graph_the_host_waits_in_its_place() {
    let world = World::new(1, 0.0);
    let member = Member::new(&world, 0, 2);
    let input = member.react(0, &[], frame(1));
    member.begin(1, &[]);
    world.lock().capturing.push(member.reactors[1].stream);
    member.read(1, &input);
    member.check(1, &input);
    assert_eq!(member.end(1, 0), Err(Error::StillCapturing));
    let mut world = world.lock();
    world.capturing.clear();
    world.run_alone(member.reactors[1].stream);
    assert_eq!(world.checks_passed, 1);
}

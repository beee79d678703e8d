//! What a pipeline may cost.

use super::simulated::{Simulated, World};
use super::{Member, connect, connected, frame};
use crate::Error;
use crate::device::{EXPORT_GRANULE, Stream};
use crate::message::Transfer;
use crate::timeline::Timeline;

#[test]
fn a_pipeline_stops_allocating_however_late_the_device_is() {
    let world = World::new(1, 0.0);
    let member = Member::new(&world, 0, 3);
    let mut ports = [None, None, None];
    let mut allocations = vec![];
    for tag in 0..600 {
        let mut inputs = vec![];
        for (stage, port) in ports.iter_mut().enumerate() {
            let output = member.react(stage, &Vec::from_iter(&inputs), frame(3 * tag + stage));
            inputs = vec![member.set(port, output)];
        }
        allocations.push(world.lock().allocations);
        assert!(tag >= 32 || world.lock().host_waits == 0, "the host waited at tag {tag}");
    }
    member.finish().unwrap();
    assert_eq!(allocations[100], allocations[599]);
    assert_eq!(world.lock().checks_passed, 2 * 600);
}

#[test]
fn an_upload_overlaps_the_kernels_of_the_tag_before() {
    let world = World::new(1, 0.0);
    let member = Member::new(&world, 0, 2);
    let first = member.upload(vec![1; 50]);
    member.react(0, &[&first], vec![]);
    member.release(first);
    let second = member.upload(vec![2; 50]);
    member.react(1, &[&second], vec![]);

    // The uploads' stream follows the reactors'. Reactor 0 has not moved, yet reactor 1 gets its data.
    let mut world = world.lock();
    world.run_alone(Stream(2));
    world.run_alone(member.reactors[1].stream);
    assert_eq!((world.checks_passed, world.host_waits), (1, 0));
}

#[test]
fn a_buffer_released_during_a_reaction_stays_good_until_its_end() {
    let world = World::new(1, 0.0);
    let member = Member::new(&world, 0, 1);
    let previous = member.react(0, &[], frame(1));
    member.begin(0, &[&previous]);
    member.release(previous.clone());
    member.fill(0, frame(2));
    member.check(0, &previous);
    member.end(0, 0).unwrap();
    member.finish().unwrap();
    assert_eq!(world.lock().checks_passed, 1);
}

#[test]
fn spare_buffers_make_room_when_memory_runs_out() {
    let world = World::new(1, 0.0);
    world.lock().memory_limit = Some(5000);
    let member = Member::new(&world, 0, 1);
    for size in [4000, 2000, 4096] {
        let value = member.react(0, &[], vec![7; size]);
        member.release(value);
    }
    for size in [5001, usize::MAX] {
        assert_eq!(member.take(0, size), Err(Error::OutOfMemory(size)));
    }
}

#[test]
fn large_buffers_cross_processes_with_no_copy_and_no_allocation() {
    let world = World::new(1, 0.0);
    let (mut sender, mut receiver) = connected(&world);
    let (mut output, mut input) = (None, None);
    let mut allocations = vec![];
    for tag in 0..200 {
        let sent = sender.set(&mut output, sender.produce(EXPORT_GRANULE, frame(tag)));
        let message = sender.send(0, &sent);
        assert!(matches!(&message.head, Transfer::Loan(loan) if loan.address == sent.address.0));
        let arrived = receiver.receive(0, message);
        let arrived = receiver.set(&mut input, arrived);
        receiver.release(receiver.react(0, &[&arrived], vec![]));
        world.lock().run_all();
        allocations.push(world.lock().allocations);
    }
    assert_eq!(allocations[60], allocations[199]);
    assert_eq!(world.lock().checks_passed, 200);
}

#[test]
fn federates_of_one_process_pass_buffers_by_pointer_without_waiting() {
    let world = World::new(1, 0.0);
    let first = Member::new(&world, 0, 1);
    let second = first.neighbour(1);
    let (mut sender, mut receiver) = connect(first, second);
    let (value, waits) = (sender.react(0, &[], frame(1)), world.lock().host_waits);
    let arrived = receiver.receive(0, sender.send(0, &value));
    assert_eq!(arrived.address, value.address);
    sender.release(value);
    sender.react(0, &[], frame(2));
    receiver.react(0, &[&arrived], vec![]);
    assert_eq!(world.lock().host_waits, waits);
    receiver.finish().unwrap();
    assert_eq!(world.lock().checks_passed, 1);
}

#[test]
fn a_thousand_programs_leave_nothing_behind_on_a_device_that_stays_open() {
    let world = World::new(1, 1.0);
    let host = Member::new(&world, 0, 0);
    let mut costs = vec![];
    for run in 0..1000 {
        let (mut sender, mut receiver) = connect(host.neighbour(1), host.neighbour(1));
        let value = sender.produce(EXPORT_GRANULE, frame(run));
        let arrived = receiver.receive(0, sender.send(0, &value));
        // This one is never read.
        sender.send(0, &value);
        sender.release(value);
        receiver.release(arrived);
        drop((sender, receiver));
        costs.push((world.lock().used_memory(), host.federate.gpu.pool().queues.ids().len()));
    }
    assert_eq!(costs[10], costs[999]);
    drop(host);
    assert_eq!(world.lock().used_memory(), 0);
}

#[test]
fn sizes_that_take_turns_stop_being_freed_and_allocated() {
    let world = World::new(1, 1.0);
    let member = Member::new(&world, 0, 1);
    let mut allocations = vec![];
    for tag in 0..50 {
        member.release(member.produce((1 + tag % 5) * EXPORT_GRANULE, frame(tag)));
        allocations.push(world.lock().allocations);
    }
    assert_eq!(allocations[15], allocations[49]);
}

#[test]
fn a_receiver_that_keeps_everything_neither_blocks_nor_exhausts_its_sender() {
    let world = World::new(1, 0.2);
    let (mut sender, mut receiver) = connected(&world);
    let mut messages = vec![];
    for tag in 0..50 {
        let value = sender.react(0, &[], frame(tag));
        messages.push(sender.send(0, &value));
        sender.release(value);
    }
    assert_eq!(messages.iter().filter(|message| message.is_loan()).count(), 32);
    for message in messages {
        let value = receiver.receive(0, message);
        receiver.download_and_check(&value);
        receiver.release(value);
    }
    world.lock().run_all();
    let value = sender.react(0, &[], frame(50));
    assert!(sender.send(0, &value).is_loan());
}

#[test]
fn a_timeline_reports_each_span_once_it_is_over_and_reuses_its_timers() {
    for seed in 0..50 {
        let world = World::new(seed, 0.3);
        let member = Member::new(&world, 0, 1);
        let (value, stream) = (member.upload(frame(0)), member.reactors[0].stream);
        world.lock().run_all();
        let device = Simulated { world: world.clone(), process: 0, identity: 0 };
        let (mut timeline, mut spans) = (Timeline::new(&device).unwrap(), vec![]);
        let before = world.lock().allocations;
        for tag in 0..200 {
            timeline.begin(&device, stream, tag, || tag * 100_000_000).unwrap();
            (0..tag % 4).for_each(|_| member.check(0, &value));
            timeline.end(&device, stream).unwrap();
            if tag % 10 == 9 {
                world.lock().run_alone(stream);
            }
            timeline.collect(&device, |tag, start, end| spans.push((tag, end - start))).unwrap();
        }
        assert!(spans.into_iter().eq((0..200).map(|tag| (tag, tag % 4))), "seed {seed}");
        assert!(world.lock().allocations - before <= 23, "seed {seed}");
    }
}

//! What a pipeline may cost, and what happens when things go wrong.

use std::sync::mpsc;
use std::time::Duration;

use super::simulated::{Simulated, Work, World};
use super::{Process, Value};
use crate::device::EXPORT_GRANULE;
use crate::timeline::Timeline;

fn frame(tag: usize) -> Vec<u8> {
    vec![tag as u8; 1000]
}

/// Stores a port's new value, and releases its old one.
fn set(process: &mut Process, port: &mut Option<Value>, value: Value) -> Value {
    if let Some(old) = port.replace(value.clone()) {
        process.release(old);
    }
    value
}

/// A sender and a receiver that has accepted its offer.
fn connected(world: &super::Shared) -> (Process, Process) {
    let (mut sender, mut receiver) = (Process::new(world, 0, 1), Process::new(world, 1, 1));
    let first = sender.upload(frame(0));
    let arrived = receiver.receive(0, sender.send(0, &first));
    sender.release(first);
    receiver.release(arrived);
    (sender, receiver)
}

#[test]
fn a_pipeline_stops_allocating_however_late_the_device_is() {
    let world = World::new(1, 0.0);
    let mut process = Process::new(&world, 0, 3);
    let mut ports = [None, None, None];
    let mut allocations = vec![];
    for tag in 0..600 {
        let mut inputs = vec![];
        for (stage, port) in ports.iter_mut().enumerate() {
            let output = process.react(stage, &Vec::from_iter(&inputs), frame(3 * tag + stage));
            inputs = vec![set(&mut process, port, output)];
        }
        allocations.push(world.lock().allocations);
        assert!(tag >= 32 || world.lock().host_waits == 0, "the host waited at tag {tag}");
    }
    process.gpu.stop_borrowing().unwrap();
    assert_eq!(allocations[100], allocations[599]);
    assert_eq!(world.lock().checks_passed, 2 * 600);
}

#[test]
fn an_upload_overlaps_the_kernels_of_the_tag_before() {
    let world = World::new(1, 0.0);
    let mut process = Process::new(&world, 0, 2);
    let first = process.upload(vec![1; 50]);
    process.react(0, &[&first], vec![]);
    process.release(first);
    let second = process.upload(vec![2; 50]);
    process.react(1, &[&second], vec![]);

    // The uploads' stream is the first. Reactor 0 has not moved, yet reactor 1 gets its data.
    let mut world = world.lock();
    world.run_alone(crate::device::Stream(0));
    world.run_alone(process.gpu.pool.queues.stream(process.reactors[1]));
    assert_eq!((world.checks_passed, world.host_waits), (1, 0));
}

#[test]
fn a_buffer_released_during_a_reaction_stays_good_until_its_end() {
    let world = World::new(1, 0.0);
    let mut process = Process::new(&world, 0, 1);
    let previous = process.react(0, &[], frame(1));
    process.begin(0, &[&previous]);
    process.release(previous.clone());
    process.fill(0, frame(2));
    process.check(0, &previous);
    process.end(0, 0).unwrap();
    process.gpu.stop_borrowing().unwrap();
    assert_eq!(world.lock().checks_passed, 1);
}

#[test]
fn spare_buffers_make_room_when_memory_runs_out() {
    let world = World::new(1, 0.0);
    world.lock().memory_limit = Some(5000);
    let mut process = Process::new(&world, 0, 1);
    for size in [4000, 2000, 4096] {
        let value = process.react(0, &[], vec![7; size]);
        process.release(value);
    }
    for size in [5001, usize::MAX] {
        let error = process.gpu.pool.take(process.reactors[0], size).unwrap_err();
        assert_eq!(error, format!("the device has no room for {size} more bytes"));
    }
}

#[test]
fn a_fault_that_shows_later_is_traced_to_its_reaction() {
    let world = World::new(1, 1.0);
    let mut process = Process::new(&world, 0, 2);
    for (reactor, time) in [(0, 10), (1, 10), (0, 20)] {
        process.begin(reactor, &[]);
        process.end(reactor, time).unwrap();
    }
    world.lock().eagerness = 0.0;
    process.begin(1, &[]);
    process.launch(1, Work::Fault);
    process.end(1, 20).unwrap();
    assert!(process.gpu.stop_borrowing().unwrap_err().contains("illegal memory access"));
    let suspects = process.gpu.pool.queues.unfinished();
    assert_eq!(Vec::from_iter(suspects.iter().map(|it| (&*it.reactor, it.tag.time))), [("r1", 20)]);
}

#[test]
fn large_buffers_cross_processes_with_no_copy_and_no_allocation() {
    let world = World::new(1, 0.0);
    let (mut sender, mut receiver) = connected(&world);
    let (mut output, mut input) = (None, None);
    let mut allocations = vec![];
    for tag in 0..120 {
        // Only its start is filled and checked, which keeps the test quick.
        sender.begin(0, &[]);
        let address = sender.gpu.pool.take(sender.reactors[0], EXPORT_GRANULE).unwrap();
        sender.launch(0, Work::Fill(address, frame(tag)));
        sender.end(0, 0).unwrap();
        let sent = set(&mut sender, &mut output, Value { address, bytes: frame(tag) });
        let arrived = receiver.receive(0, sender.send(0, &sent));
        assert_eq!(arrived.address, sent.address);
        let arrived = set(&mut receiver, &mut input, arrived);
        let result = receiver.react(0, &[&arrived], vec![]);
        receiver.release(result);
        allocations.push(world.lock().allocations);
    }
    receiver.gpu.stop_borrowing().unwrap();
    assert_eq!(allocations[60], allocations[119]);
    assert_eq!(world.lock().checks_passed, 120);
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
    let value = sender.react(0, &[], frame(50));
    assert!(sender.send(0, &value).is_loan());
}

#[test]
fn where_sharing_is_refused_data_is_staged_and_the_reason_given_once() {
    for reason in ["export is refused", "import is refused", "the sender uses another device"] {
        let world = World::new(1, 0.2);
        world.lock().refuses_export = reason.starts_with("export");
        world.lock().refuses_import = reason.starts_with("import");
        let identity = u8::from(reason.ends_with("device"));
        let mut sender = Process::new(&world, 0, 1);
        let mut receiver = Process::on(Simulated { world, process: 1, identity }, 1);
        let mut reasons = vec![];
        for tag in 0..3 {
            let value = sender.react(0, &[], frame(tag));
            let message = sender.send(7, &value);
            assert!(!message.is_loan());
            let arrived = receiver.receive(7, message);
            receiver.download_and_check(&arrived);
            reasons
                .extend(sender.gpu.refusal.take().into_iter().chain(receiver.gpu.refusal.take()));
        }
        sender.gpu.outlive_receivers();
        assert_eq!(reasons, [reason]);
    }
}

#[test]
fn a_sender_outlives_the_mappings_of_its_buffers() {
    let world = World::new(1, 0.0);
    let (mut sender, mut receiver) = connected(&world);
    let value = sender.react(0, &[], frame(1));
    let arrived = receiver.receive(0, sender.send(0, &value));
    let (ended, has_ended) = mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            sender.gpu.stop_borrowing().unwrap();
            sender.gpu.outlive_receivers();
            world.lock().end_process(0);
            ended.send(()).unwrap();
        });
        assert!(has_ended.recv_timeout(Duration::from_millis(50)).is_err());
        receiver.download_and_check(&arrived);
        receiver.gpu.stop_borrowing().unwrap();
    });
    has_ended.try_recv().unwrap();
}

#[test]
fn a_sender_goes_on_when_its_receiver_is_lost() {
    let world = World::new(1, 0.2);
    let (mut sender, receiver) = connected(&world);
    let value = sender.react(0, &[], frame(1));
    assert!(sender.send(0, &value).is_loan());
    drop(receiver);
    assert!(!sender.send(0, &value).is_loan());
    sender.gpu.outlive_receivers();
}

#[test]
fn a_timeline_reports_each_span_once_it_is_over_and_reuses_its_timers() {
    for seed in 0..50 {
        let world = World::new(seed, 0.3);
        let mut process = Process::new(&world, 0, 1);
        let (value, stream) =
            (process.upload(frame(0)), process.gpu.pool.queues.stream(process.reactors[0]));
        process.gpu.pool.queues.drain().unwrap();
        let mut device = Simulated { world: world.clone(), process: 0, identity: 0 };
        let (mut timeline, mut spans) = (Timeline::new(&mut device).unwrap(), vec![]);
        let before = world.lock().allocations;
        for tag in 0..200 {
            timeline.begin(&mut device, stream, tag, || tag * 100_000_000).unwrap();
            (0..tag % 4).for_each(|_| process.check(0, &value));
            timeline.end(&mut device, stream).unwrap();
            if tag % 10 == 9 {
                world.lock().run_alone(stream);
            }
            timeline
                .collect(&mut device, |tag, start, end| spans.push((tag, end - start)))
                .unwrap();
        }
        assert!(spans.into_iter().eq((0..200).map(|tag| (tag, tag % 4))), "seed {seed}");
        assert!(world.lock().allocations - before <= 23, "seed {seed}");
    }
}

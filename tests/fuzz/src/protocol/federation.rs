//! A small federation, and random frames that fit it.

use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use lfc_protocol::{
    Channel, ChannelId, ChannelKind, ChannelState, Continuity, Delay, Epoch, Graph, MemberId,
    Notice, Order, PeerFrame, Report, Resume, Tag,
};

/// The payload is the place of a block in shared memory, unless it is the frame's body.
pub type Head = PeerFrame<Option<(u32, u32)>>;

pub const MEMBERS: usize = 3;
pub const TIMEOUT: Tag = Tag::at(100);

/// A cycle through all three members and one through two, and two physical connections.
pub static GRAPH: LazyLock<Arc<Graph>> = LazyLock::new(|| {
    let logical =
        |from, to, feeds| Channel { feeds, ..Channel::new(from, to, ChannelKind::Logical) };
    let mut channels = vec![
        Channel {
            physical_lead: Some(5),
            ..logical(0, 1, vec![(1, Delay::NONE), (3, Delay::MICROSTEP)])
        },
        logical(1, 2, vec![(2, Delay::of(10))]),
        logical(2, 0, vec![(0, Delay::NONE)]),
        logical(1, 0, vec![(0, Delay::NONE)]),
        Channel::new(2, 1, ChannelKind::Physical),
        Channel { keep: Some(2), ..Channel::new(1, 2, ChannelKind::Physical) },
    ];
    // The last member restarts exactly.
    let retained = channels.iter_mut().filter(|it| it.from == 2 || it.to == 2);
    retained.for_each(|channel| channel.continuity = Continuity::Retained);
    Arc::new(Graph::new(channels, &[false; MEMBERS]))
});

pub fn time(rng: &mut Rng) -> i64 {
    let edges = [i64::MIN, -1, 0, TIMEOUT.time, i64::MAX - 1, i64::MAX];
    if rng.u8(..4) == 0 { edges[rng.usize(..edges.len())] } else { rng.i64(0..120) }
}

fn tag(rng: &mut Rng) -> Tag {
    Tag { time: time(rng), microstep: [0, 0, 1, u32::MAX][rng.usize(..4)] }
}

fn epoch(rng: &mut Rng) -> Epoch {
    [Epoch(0), Epoch(0), Epoch(0), Epoch(1), Epoch(2), Epoch::EVERY][rng.usize(..6)]
}

fn state(rng: &mut Rng) -> ChannelState {
    ChannelState { tag: tag(rng), messages: [0, 0, 1, u64::MAX][rng.usize(..4)] }
}

fn any_of(channels: &[ChannelId], rng: &mut Rng) -> ChannelId {
    channels[rng.usize(..channels.len())]
}

pub fn notice(from: MemberId, rng: &mut Rng) -> Notice {
    match rng.u8(..16) {
        0 => Notice::StopRequest(tag(rng)),
        1..4 => Notice::StopProposal(tag(rng)),
        4 => Notice::Done(vec![(rng.u32(..3), time(rng))]),
        5 => Notice::Started,
        6 => Notice::LeaveRequest,
        7 => Notice::Proposal(rng.u32(..3), tag(rng)),
        8 if rng.bool() => Notice::Left(tag(rng)),
        8 => Notice::Saved(tag(rng), rng.bool()),
        _ => Notice::Report(Report {
            epoch: epoch(rng),
            inputs: GRAPH.inputs[from].iter().map(|_| state(rng)).collect(),
            outputs: GRAPH.outputs[from].iter().map(|_| state(rng)).collect(),
            clock: time(rng),
            waits_for: rng.bool().then(|| time(rng)),
            idle: rng.bool(),
        }),
    }
}

pub fn order(to: MemberId, rng: &mut Rng) -> Order {
    match rng.u8(..10) {
        5 => Order::Away(2),
        0 => Order::Ask(time(rng)),
        1 => Order::StopQuery,
        2 => Order::Stop(tag(rng)),
        3 => Order::Lost(rng.usize(..MEMBERS)),
        4 => Order::Begin(time(rng)),
        _ => {
            let channel = any_of(&GRAPH.inputs[to], rng);
            Order::Grant { channel, frontier: state(rng), epoch: epoch(rng) }
        }
    }
}

/// With its sender.
pub fn peer_frame(to: MemberId, rng: &mut Rng) -> (MemberId, Head) {
    if rng.u8(..3) == 0 {
        let channel = any_of(&GRAPH.outputs[to], rng);
        let weight = rng.u64(..) >> rng.u32(..64);
        let resume =
            Resume { from: rng.bool().then(|| state(rng).messages), free: tag(rng), held: weight };
        let frame = match rng.u8(..4) {
            0 => Head::Acknowledge { channel, count: state(rng).messages },
            1 => Head::Resume { channel, resume },
            _ => Head::Consumed { channel, weight },
        };
        return (GRAPH.channels[channel].to, frame);
    }
    let (channel, tag) = (any_of(&GRAPH.inputs[to], rng), tag(rng));
    let frame = match rng.u8(..7) {
        0 => Head::Skipped { channel, count: rng.u64(..) >> rng.u32(..64) },
        1 | 2 => Head::Data { channel, tag, payload: rng.bool().then(|| (64, rng.u32(..))) },
        3 => Head::Position { channel, next: state(rng).messages, free: tag },
        4 => Head::Parting { channel },
        _ => Head::Promise { channel, tag, epoch: epoch(rng) },
    };
    (GRAPH.channels[channel].from, frame)
}

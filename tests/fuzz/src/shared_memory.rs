//! Each step is something that a peer does to the memory of a link, or that this end does with it.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use lfc_protocol::codec::{self, MAX_PAYLOAD};
use lfc_protocol::{Frame, Inbox};
use parking_lot::Mutex;

use crate::allocation::within;
use crate::block::LEAST_SHARED;
use crate::link::Link;
use crate::memory::{self, Direction};
use crate::pool::Pool;
use crate::ring::Control;
use crate::script;
use crate::socket::send_with_file;

/// The link gets only this much of each ring, so that a short input reaches its end.
const RING: usize = 64;
/// The size of a segment of the smallest blocks.
const SEGMENT: usize = 1024 * LEAST_SHARED;
/// What follows a ring. The sanitizer does not watch a mapping, so the target does.
const GUARD: [u8; 256] = [0xa5; _];

// What the peer does.
const APPEND: usize = 0;
const SHIFT_WORD: usize = 1;
const SCRIBBLE: usize = 2;
const OFFER: usize = 3;
const GIVE_BACK: usize = 4;
// What this end does.
const RECEIVE: usize = 5;
const SEND: usize = 6;
const LEND: usize = 7;
const KINDS: usize = 8;

/// Every input uses the same mapping, which is quicker.
static MAPPING: LazyLock<Mutex<([Direction; 2], Arc<memory::Mapping>)>> = LazyLock::new(|| {
    Mutex::new(
        memory::create(memory::WHOLE).and_then(|file| memory::map(&file)).expect("there is memory"),
    )
});

struct Run {
    link: Link,
    pool: Arc<Pool>,
    peer: UnixStream,
    given_back: usize,
    to: Direction,
    from: Direction,
    /// How many bytes this end should have read, and what it should have made of them.
    read: u64,
    inbox: Inbox,
}

pub fn check(input: &[u8]) -> bool {
    let (mapping, memory) = &*MAPPING.lock();
    let [to, from] = mapping.each_ref().map(cleared);
    let (socket, peer) = UnixStream::pair().expect("there are descriptors");
    peer.set_nonblocking(true).expect("it is a socket");
    let (pool, inbox) = (Arc::default(), Inbox::new(MAX_PAYLOAD));
    let link = Link::new(socket, [Direction { ..to }, Direction { ..from }], memory.clone(), &pool)
        .expect("likewise");
    let mut run = Run { link, pool, peer, given_back: 0, to, from, read: 0, inbox };
    // A step of two bytes can map a segment, with a table of its blocks.
    let is_accepted = within(32768 + 8192 * input.len(), || {
        script::steps(input).all(|(kind, argument)| run.step(kind % KINDS, argument))
    });
    run.to.returns[..run.given_back].iter().for_each(|entry| entry.store(0, Relaxed));
    for Direction { ring, .. } in mapping.iter() {
        let mut guard = [0; GUARD.len()];
        ring.copy_out(RING, &mut guard);
        assert_eq!(guard, GUARD, "the link has written past a ring's end");
    }
    is_accepted
}

fn cleared(whole: &Direction) -> Direction {
    whole.ring.copy_in(0, &[0; RING]);
    whole.ring.copy_in(RING, &GUARD);
    words(whole.control).iter().for_each(|word| word.store(0, Relaxed));
    Direction { ring: whole.ring.part(0, RING).expect("the real ring is larger"), ..*whole }
}

/// The writer's position and sleep, and then the reader's.
fn words(control: &Control) -> [&AtomicU64; 4] {
    const { assert!(size_of::<Control>() == 4 * align_of::<Control>()) };
    let start = std::ptr::from_ref(control).cast::<AtomicU64>();
    // SAFETY: it is four atomics, each padded to the alignment of the whole.
    std::array::from_fn(|index| unsafe { &*start.byte_add(index * align_of::<Control>()) })
}

impl Run {
    fn step(&mut self, kind: usize, argument: &[u8]) -> bool {
        let (&choice, rest) = argument.split_first().unwrap_or((&0, &[]));
        let choice = usize::from(choice);
        match kind {
            APPEND => {
                for &byte in argument {
                    let position = words(self.from.control)[0].fetch_add(1, Relaxed);
                    self.from.ring.copy_in(position as usize % RING, &[byte]);
                }
            }
            SHIFT_WORD => {
                let control = [self.from.control, self.to.control][choice / 4 % 2];
                words(control)[choice % 4].fetch_add(script::number(rest), Relaxed);
            }
            SCRIBBLE => {
                for (at, &byte) in (choice..).zip(rest) {
                    self.from.ring.copy_in(at % RING, &[byte]);
                }
            }
            OFFER => {
                let file = memory::create([SEGMENT, 4096][choice % 2]).expect("there is memory");
                send_with_file(&self.peer, &[0], file.as_fd()).ok();
            }
            GIVE_BACK => {
                let entry = self.to.returns.get(self.given_back);
                entry.inspect(|it| it.store(1 << 16 ^ script::number(argument) as u32, Relaxed));
                self.given_back += usize::from(entry.is_some());
            }
            RECEIVE => return self.receive(choice),
            SEND => return self.send(argument),
            _ => self.lend(),
        }
        true
    }

    fn receive(&mut self, room: usize) -> bool {
        let unread = words(self.from.control)[0].load(Relaxed).wrapping_sub(self.read);
        let is_idle = self.link.prepare_to_sleep();
        assert!(!is_idle || unread == 0, "the link sleeps on what it should read or refuse");
        self.link.end_sleep();

        let mut frames = vec![];
        let outcome = self.link.receive(&mut vec![0; room], |Frame { head, body }, borrow| {
            if let Ok(Ok((block, range))) = codec::decode(head).map(borrow) {
                // This faults outside a mapping.
                let bytes = block.bytes(range);
                assert_eq!(bytes.first().max(bytes.last()).unwrap_or(&0), &0);
            }
            frames.push((head.to_vec(), body.into_owned()));
            Ok(())
        });
        if unread > RING as u64 {
            assert!(outcome.is_err() && frames.is_empty(), "an impossible position is believed");
            return false;
        }

        let mut ring = [0; RING];
        self.from.ring.copy_out(0, &mut ring);
        ring.rotate_left(self.read as usize % RING);
        let bytes = &ring[..room.min(unread as usize)];
        self.read += bytes.len() as u64;
        let mut expected = vec![];
        let expected_outcome = self.inbox.feed(bytes, |Frame { head, body }| {
            expected.push((head.to_vec(), body.into_owned()));
            Ok(())
        });
        assert_eq!((frames, outcome.is_ok()), (expected, expected_outcome.is_ok()));
        outcome.is_ok()
    }

    fn send(&mut self, body: &[u8]) -> bool {
        self.link.outbox.push(&(), body.into());
        self.link.transmit().is_ok()
    }

    /// Whatever the peer gives back, a block that is in use here is not given out again.
    fn lend(&mut self) {
        let [first, second] = [(); 2].map(|()| {
            let block = self.pool.allocate(LEAST_SHARED).expect("there is memory");
            self.link.lend(&block, 0..LEAST_SHARED);
            block
        });
        assert_ne!(first.readable(), second.readable());
    }
}

pub fn sample(rng: &mut Rng) -> Vec<u8> {
    let steps = (0..rng.usize(1..12)).flat_map(|_| match rng.usize(..2 * KINDS) {
        kind @ (SHIFT_WORD | SCRIBBLE | GIVE_BACK | SEND | LEND) => {
            script::step(kind, &[rng.u8(..), rng.u8(..3)])
        }
        _ => {
            let offer = rng.bool().then(|| (rng.u64(..3), LEAST_SHARED as u32));
            let (index, range) = (rng.u16(1000..1030), (rng.u32(..9), rng.u32(16380..16386)));
            let head =
                codec::encode(&(rng.u16(..9), rng.u64(..4), rng.u8(..2), offer, index, range));
            let body = vec![rng.u8(..); rng.usize(..20)];
            let sizes = [&head, &body].map(|part| (part.len() as u32).to_le_bytes());
            let frame = [sizes.as_flattened(), &head, &body].concat();
            let offer = script::step(OFFER, &[u8::from(rng.u8(..8) == 0)]);
            [offer, script::step(APPEND, &frame), script::step(RECEIVE, &[rng.u8(8..)])].concat()
        }
    });
    steps.collect()
}

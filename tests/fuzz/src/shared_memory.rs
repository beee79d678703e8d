//! Each step is something that a peer does to the memory of a link, or that this end does with it.

use std::os::unix::net::UnixStream;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use lfc_protocol::codec::{self, MAX_PAYLOAD};
use lfc_protocol::{Frame, Inbox};
use parking_lot::Mutex;

use crate::allocation::within;
use crate::link::Link;
use crate::memory::{self, Bytes, Direction};
use crate::pool::{Block, Place};
use crate::ring::Control;
use crate::script;

// The link gets only this much of each part, so that a short input reaches their ends.
const RING: usize = 64;
const POOL: usize = 1024;
/// What follows a part. The sanitizer does not watch a mapping, so the target does.
const GUARD: [u8; 256] = [0xa5; _];

// What the peer does.
const APPEND: usize = 0;
const SHIFT_WORD: usize = 1;
const SCRIBBLE: usize = 2;
// What this end does.
const RECEIVE: usize = 3;
const SEND: usize = 4;
const ALLOCATE: usize = 5;
const KINDS: usize = 6;

/// Every input uses the same mapping, since one lasts until the process ends.
static MAPPING: LazyLock<Mutex<[Direction; 2]>> = LazyLock::new(|| {
    Mutex::new(memory::create().and_then(|file| memory::map(&file)).expect("there is memory"))
});

struct Run {
    link: Link,
    to: Direction,
    from: Direction,
    /// How many bytes this end should have read, and what it should have made of them.
    read: u64,
    inbox: Inbox,
}

pub fn check(input: &[u8]) -> bool {
    let mapping = MAPPING.lock();
    let [to, from] = mapping.each_ref().map(cleared);
    let (socket, _peer) = UnixStream::pair().expect("there are descriptors");
    let link = Link::new(socket, Direction { ..to }, Direction { ..from }).expect("it is a socket");
    let mut run = Run { link, to, from, read: 0, inbox: Inbox::new(MAX_PAYLOAD) };
    // A step of two bytes can read a whole ring, into each of two inboxes.
    let is_accepted = within(4096 + 16 * RING * input.len(), || {
        script::steps(input).all(|(kind, argument)| run.step(kind % KINDS, argument))
    });
    for Direction { ring, pool, .. } in mapping.iter() {
        for (part, end) in [(ring, RING), (pool, POOL)] {
            let mut guard = [0; GUARD.len()];
            part.copy_out(end, &mut guard);
            assert_eq!(guard, GUARD, "the link has written past a part's end");
        }
    }
    is_accepted
}

fn cleared(whole: &Direction) -> Direction {
    let start_of = |part: Bytes, size| {
        part.copy_in(0, &[0; POOL][..size]);
        part.copy_in(size, &GUARD);
        part.part(0, size).expect("the real part is larger")
    };
    words(whole.control).iter().for_each(|word| word.store(0, Relaxed));
    let (ring, pool) = (start_of(whole.ring, RING), start_of(whole.pool, POOL));
    Direction { control: whole.control, ring, pool }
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
                let part = [self.from.ring, self.from.pool, self.to.pool][choice % 3];
                for (at, &byte) in (choice / 3 * 16..).zip(rest) {
                    part.copy_in(at % part.size(), &[byte]);
                }
            }
            RECEIVE => return self.receive(choice),
            SEND => return self.send(argument),
            _ => self.allocate(script::number(argument) as usize),
        }
        true
    }

    fn receive(&mut self, room: usize) -> bool {
        let unread = words(self.from.control)[0].load(Relaxed).wrapping_sub(self.read);
        let is_idle = self.link.prepare_to_sleep();
        assert!(!is_idle || unread == 0, "the link sleeps on what it should read or refuse");
        self.link.end_sleep();

        let (mut frames, pool) = (vec![], self.from.pool);
        let outcome = self.link.receive(&mut vec![0; room], |Frame { head, body }, find| {
            if let Ok(place) = codec::decode(head) {
                check_block(find(place), place, pool);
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

    /// The peer can write the flags by which blocks come back.
    fn allocate(&self, size: usize) {
        let Some(block) = self.link.pool.allocate(size) else { return };
        let (offset, _) = block.lend();
        assert!(size <= POOL - offset as usize, "a block reaches past its pool");
    }
}

fn check_block(block: Option<Block>, (_, length): Place, pool: Bytes) {
    let Some(block) = block else { return };
    let offset = block.as_ref().as_ptr().addr() - pool.start().addr().get();
    assert_eq!(block.as_ref().len(), length as usize);
    assert!(offset + length as usize <= POOL, "a block reaches past its pool");
}

pub fn sample(rng: &mut Rng) -> Vec<u8> {
    let steps = (0..rng.usize(1..12)).flat_map(|_| match rng.usize(..2 * KINDS) {
        kind @ (SHIFT_WORD | SCRIBBLE | SEND | ALLOCATE) => {
            script::step(kind, &[rng.u8(..), rng.u8(..3)])
        }
        _ => {
            let head = codec::encode(&(64 * rng.u32(..18), rng.u32(..200)));
            let body = vec![rng.u8(..); rng.usize(..30)];
            let sizes = [&head, &body].map(|part| (part.len() as u32).to_le_bytes());
            let frame = [sizes.as_flattened(), &head, &body].concat();
            [script::step(APPEND, &frame), script::step(RECEIVE, &[rng.u8(8..)])].concat()
        }
    });
    steps.collect()
}

use std::sync::Arc;

use lfc_protocol::codec;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::fstat;

use crate::shm::pool::MOST_SEGMENTS;
use crate::shm::returns::LOANS;
use crate::shm::{Block, LEAST_SHARED, Link, Listener, Pool, RING, call};

const SECRET: u128 = 77;

/// Each pool stands for a process.
fn link(caller: &Arc<Pool>, callee: &Arc<Pool>) -> (Link, Link) {
    let listener = Listener::open().unwrap();
    let caller = call(listener.name, SECRET, caller).unwrap();
    (caller, listener.answer(|secret| (secret == SECRET).then_some(()), callee).unwrap().unwrap().1)
}

fn sleep(link: &mut Link) {
    if link.prepare_to_sleep() {
        poll(&mut [PollFd::new(link, PollFlags::IN)], None).unwrap();
        link.take_wake_up();
    }
    link.end_sleep();
}

#[test]
fn frames_of_any_size_cross_between_ends_that_sleep() {
    let mut rng = fastrand::Rng::with_seed(1);
    let sizes = std::iter::repeat_with(|| rng.choice([0, 5, 900, RING, 3 * RING + 1]).unwrap());
    let frames: Vec<_> =
        (0..=255u8).zip(sizes).map(|(head, size)| (head, vec![head; size])).collect();
    let (mut sender, mut receiver) = link(&Arc::default(), &Arc::default());
    let mut received = vec![];
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for (head, body) in &frames {
                sender.outbox.push(head, body.into());
                while sender.transmit().is_ok() && !sender.outbox.is_empty() {
                    sleep(&mut sender);
                }
            }
        });
        while received.len() < frames.len() {
            sleep(&mut receiver);
            let outcome = receiver.receive(&mut [0; 50_000], |frame, _| {
                received.push((codec::decode::<u8>(frame.head)?, frame.body.into_owned()));
                Ok(())
            });
            outcome.unwrap();
        }
    });
    assert!(received == frames);
    drop(sender);
    assert!((0..frames.len() * 10).any(|_| !receiver.take_wake_up()), "the end goes unnoticed");
}

#[test]
fn a_caller_with_the_wrong_secret_is_turned_away() {
    let (listener, pool) = (Listener::open().unwrap(), &Arc::default());
    let mut stranger = call(listener.name, SECRET + 1, pool).unwrap();
    assert!(listener.answer(|secret| (secret == SECRET).then_some(()), pool).unwrap().is_none());
    assert!(!stranger.take_wake_up());
    assert!(call(listener.name ^ 1, SECRET, pool).is_err());
}

fn filled(pool: &Pool, size: usize, mark: u64) -> Arc<Block> {
    let block = pool.allocate(size).unwrap();
    // SAFETY: the block is new, aligned, and larger than this.
    unsafe { block.writable().cast::<u64>().write(mark) };
    block
}

fn mark_of(block: &Block) -> u64 {
    u64::from_le_bytes(block.bytes(0..8).try_into().unwrap())
}

/// `None` if it would have to be copied.
fn pass(block: &Arc<Block>, (sender, receiver): &mut (Link, Link)) -> Option<Arc<Block>> {
    let loan = sender.lend(block, 0..block.size())?;
    sender.outbox.push(&loan, Default::default());
    sender.transmit().unwrap();
    let mut block = None;
    let outcome = receiver.receive(&mut [0; 64], |frame, borrow| {
        block = Some(borrow(codec::decode(frame.head)?).unwrap().0);
        Ok(())
    });
    outcome.map(|()| block).unwrap()
}

fn has_pages(block: &Block) -> impl Fn() -> bool + use<> {
    let file = block.place().unwrap().0.file().try_clone_to_owned().unwrap();
    move || fstat(&file).unwrap().st_blocks > 0
}

#[test]
fn blocks_keep_their_bytes_and_come_back_however_they_are_passed_on_and_links_die() {
    for seed in 0..20 {
        let (mut rng, pools) = (fastrand::Rng::with_seed(seed), [(); 3].map(|()| Arc::default()));
        let ends = |index: usize| (index / 2, (index / 2 + 1 + index % 2) % 3);
        let open = |index| link(&pools[ends(index).0], &pools[ends(index).1]);
        let mut links: Vec<_> = (0..6).map(open).collect();
        let mut held = Vec::<(usize, Arc<Block>, u64)>::new();
        for mark in 0..2000 {
            let index = rng.usize(..6);
            let (from, to) = ends(index);
            let old = held.iter().find(|it| it.0 == from).filter(|_| rng.bool()).cloned();
            let size = LEAST_SHARED << rng.u8(..2);
            let (_, block, mark) =
                old.unwrap_or_else(|| (from, filled(&pools[from], size, mark), mark));
            assert!(block.place().unwrap().1 < 40, "blocks do not come back, with seed {seed}");
            held.insert(0, (to, pass(&block, &mut links[index]).unwrap(), mark));
            if held.len() > 10 {
                let (at, block, mark) = held.swap_remove(rng.usize(..held.len()));
                assert_eq!(mark_of(&block), mark, "seed {seed}");
                assert!(
                    pools[at].find(block.readable(), 8).is_some_and(|it| Arc::ptr_eq(&it, &block))
                );
            }
            if seed % 2 == 1 && rng.u8(..50) == 0 {
                links[index] = open(index);
            }
        }
    }
}

#[test]
fn a_reader_that_dies_frees_its_block_but_not_under_the_one_that_it_passed_it_to() {
    let pools = [(); 3].map(|()| Arc::<Pool>::default());
    let (mut first, mut second) = (link(&pools[0], &pools[1]), link(&pools[1], &pools[2]));
    let original = filled(&pools[0], 1 << 20, 7);
    let start = original.readable();
    let kept = pass(&pass(&original, &mut first).unwrap(), &mut second).unwrap();
    drop((original, first, second));
    let next = filled(&pools[0], 1 << 20, 8);
    assert_eq!((mark_of(&kept), mark_of(&next)), (7, 8));
    assert!(pools[0].find(start, 1).is_none_or(|found| Arc::ptr_eq(&found, &next)));

    let inode = fstat(kept.place().unwrap().0.file()).unwrap().st_ino.to_string();
    let is_mapped = || {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        maps.lines().any(|line| line.contains("memfd") && line.split(' ').nth(4) == Some(&inode))
    };
    assert!(is_mapped());
    drop(kept);
    assert!(!is_mapped());
}

#[test]
fn blocks_that_are_not_needed_give_up_their_pages() {
    let pool = Pool::default();
    let block = filled(&pool, 1 << 20, 1);
    let has_pages = has_pages(&block);
    (0..2).for_each(|_| pool.trim());
    assert_eq!(mark_of(&block), 1);
    drop(block);
    pool.trim();
    assert!(has_pages());
    pool.trim();
    assert!(!has_pages());
}

#[test]
fn what_has_no_room_is_copied() {
    let pools = [(); 2].map(|()| Arc::<Pool>::default());
    let mut link = link(&pools[0], &pools[1]);
    let mut lend = |size| pass(&pools[0].allocate(size).unwrap(), &mut link);
    assert!(lend(LEAST_SHARED - 1).is_none() && pools[0].allocate((1 << 30) + 1).is_none());

    let mut kept: Vec<_> = std::iter::from_fn(|| lend(LEAST_SHARED)).collect();
    assert_eq!(kept.len(), LOANS);
    kept.clear();
    kept.extend(std::iter::from_fn(|| lend(1 << 30)));
    assert!((MOST_SEGMENTS - 9..=MOST_SEGMENTS).contains(&kept.len()), "{}", kept.len());
    kept.pop();
    assert!(lend(1 << 30).is_some());
}

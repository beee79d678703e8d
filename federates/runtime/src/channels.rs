//! Which channels of a wide member are present, so that a reader's cost does not grow with the rest.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::arena::Arena;
use crate::slots::Slot;

/// A member with up to this many channels is quicker to look through.
pub(crate) const NARROW: usize = 8;

/// What generated code knows as `lfrt_channels`. It changes only while no reaction runs.
pub(crate) struct Channels {
    words: Box<[AtomicU64]>,
    /// A bit for each word that has one set.
    summary: Box<[AtomicU64]>,
    /// The least that is present, and one more than the greatest.
    start: AtomicUsize,
    end: AtomicUsize,
}

/// Makes a slot one channel of a set.
pub(crate) struct Watcher {
    channels: &'static Channels,
    channel: usize,
    word: &'static AtomicU64,
    summary: &'static AtomicU64,
    /// Of another reader of the slot.
    pub older: Option<&'static Self>,
}

impl Watcher {
    fn new(channels: &'static Channels, channel: usize, older: Option<&'static Self>) -> Self {
        let (word, summary) = (&channels.words[channel / 64], &channels.summary[channel / 64 / 64]);
        Self { channels, channel, word, summary, older }
    }

    #[inline(always)]
    pub(crate) fn add(&self) {
        let (Channels { start, end, .. }, channel) = (self.channels, self.channel);
        self.word.store(self.word.load(Relaxed) | 1 << (channel % 64), Relaxed);
        self.summary.store(self.summary.load(Relaxed) | 1 << (channel / 64 % 64), Relaxed);
        start.store(start.load(Relaxed).min(channel), Relaxed);
        end.store(end.load(Relaxed).max(channel + 1), Relaxed);
    }

    /// For when all are to go: it takes others with it.
    #[inline(always)]
    pub(crate) fn clear(&self) {
        self.word.store(0, Relaxed);
        self.summary.store(0, Relaxed);
        self.channels.start.store(usize::MAX, Relaxed);
        self.channels.end.store(0, Relaxed);
    }
}

impl Channels {
    fn new(width: usize) -> Self {
        let zeros = |count| (0..count).map(|_| AtomicU64::new(0)).collect();
        let (words, summary) = (zeros(width.div_ceil(64)), zeros(width.div_ceil(64 * 64)));
        Self { words, summary, start: usize::MAX.into(), end: 0.into() }
    }

    /// A set that follows these slots. Call it before the first tag.
    pub(crate) fn watch(slots: &[Slot], arena: &Arena) -> &'static Self {
        let channels = arena.keep(Self::new(slots.len()));
        // A slot may be several of the channels, so each watcher is in place before the next is made.
        let places = arena.keep(Vec::from_iter(slots.iter().map(|_| OnceLock::new())));
        for ((channel, slot), place) in slots.iter().enumerate().zip(places) {
            let watcher = || Watcher::new(channels, channel, slot.newest_watcher());
            slot.set_newest_watcher(place.get_or_init(watcher));
        }
        channels
    }

    /// The first that is present, from this one on.
    #[inline(always)]
    pub(crate) fn next(&self, from: usize) -> Option<usize> {
        match self.start.load(Relaxed) {
            _ if from >= self.end.load(Relaxed) => None,
            start if from <= start => Some(start),
            _ => self.search(from),
        }
    }

    #[inline(never)]
    fn search(&self, from: usize) -> Option<usize> {
        let bits = self.words.get(from / 64)?.load(Relaxed) >> (from % 64);
        if bits != 0 {
            return Some(from + bits.trailing_zeros() as usize);
        }
        let mut word = from / 64 + 1;
        loop {
            let words = self.summary.get(word / 64)?.load(Relaxed) >> (word % 64);
            if words != 0 {
                word += words.trailing_zeros() as usize;
                return Some(word * 64 + self.words[word].load(Relaxed).trailing_zeros() as usize);
            }
            word = (word / 64 + 1) * 64;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_set_gives_its_channels_in_order_and_is_empty_after_the_tag() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let width = [9, 64, 65, 4096, 4097, 20_000][rng.usize(..6)];
            let channels = &*Box::leak(Box::new(Channels::new(width)));
            for _ in 0..5 {
                let pick =
                    |_| if rng.bool() { rng.usize(..width) } else { width - rng.usize(1..9) };
                let model: BTreeSet<_> = (0..seed % 12).map(pick).collect();
                let mut added: Vec<_> =
                    model.iter().map(|&it| Watcher::new(channels, it, None)).collect();
                rng.shuffle(&mut added);
                added.iter().for_each(Watcher::add);
                let all = std::iter::successors(channels.next(0), |it| channels.next(it + 1));
                assert_eq!(Vec::from_iter(all), Vec::from_iter(model.clone()), "seed {seed}");
                added.iter().for_each(Watcher::clear);
            }
        }
    }
}

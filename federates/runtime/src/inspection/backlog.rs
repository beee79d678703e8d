//! The samples of a tap that wait for its viewer, and the choice of those that are left out.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use lfc_program::Encoding;
use lfc_program::inspection::Sample;
use lfc_protocol::Tag;

use crate::message::Message;

/// With either it is full. The newest sample may take it beyond that.
const MOST_SAMPLES: usize = 16_384;
const MOST_BYTES: usize = 16 << 20;
/// While it is full, one value in this time takes the place of the oldest.
const REFRESH: Duration = Duration::from_millis(100);
/// A value of this size takes long enough to copy that the program might notice.
const LARGE: usize = 64 << 10;
/// Of the time that such a value has taken, the multiple for which the program is then left alone.
const REST: u32 = 9;

/// A [`Sample`] that needs no allocation if it is small.
pub(super) struct Taken {
    pub tag: Tag,
    pub missed: u64,
    pub encoding: Option<Encoding>,
    pub message: Message,
}

impl Taken {
    pub(super) fn is_large(&self) -> bool {
        self.message.len() >= LARGE
    }
}

impl From<Taken> for Sample {
    fn from(Taken { tag, missed, encoding, message }: Taken) -> Self {
        Self { tag, missed, encoding, bytes: message.into_bytes() }
    }
}

pub(super) struct Backlog {
    samples: VecDeque<Taken>,
    bytes: usize,
    /// Since the newest sample.
    pub missed: u64,
    /// From when the pause counts that the next value must keep.
    latest: Option<Instant>,
    pause: Duration,
    spacing: Duration,
}

impl Backlog {
    pub(super) fn new(spacing: Duration) -> Self {
        let samples = VecDeque::new();
        Self { samples, bytes: 0, missed: 0, latest: None, pause: spacing, spacing }
    }

    fn is_full(&self) -> bool {
        self.samples.len() >= MOST_SAMPLES || self.bytes >= MOST_BYTES
    }

    /// Whether a value that comes now is to be encoded and added.
    pub(super) fn admit(&mut self, now: Instant) -> bool {
        let pause = if self.is_full() { self.pause.max(REFRESH) } else { self.pause };
        if self.latest.is_some_and(|latest| now - latest < pause) {
            self.missed += 1;
            return false;
        }
        (self.latest, self.pause) = (Some(now), self.spacing);
        true
    }

    /// Keeps the share of the program's time that goes into costly values to a tenth.
    pub(super) fn rest_after(&mut self, work: Range<Instant>) {
        self.pause = self.pause.max((work.end - work.start) * (REST + 1));
    }

    pub(super) fn add(&mut self, mut taken: Taken) {
        taken.missed = std::mem::take(&mut self.missed);
        while self.is_full()
            && let Some(oldest) = self.samples.pop_front()
        {
            self.bytes -= oldest.message.len();
            self.samples.front_mut().unwrap_or(&mut taken).missed += oldest.missed + 1;
        }
        self.bytes += taken.message.len();
        self.samples.push_back(taken);
    }

    /// Exchanges all its samples for an empty list, whose memory it then uses.
    pub(super) fn hand_over(&mut self, empty: &mut VecDeque<Taken>) {
        std::mem::swap(&mut self.samples, empty);
        self.bytes = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn taken(number: i64, size: usize) -> Taken {
        let message = Message::Heap(vec![0; size]);
        Taken { tag: Tag::at(number), missed: 0, encoding: None, message }
    }

    #[test]
    fn it_is_bounded_and_accounts_for_every_value() {
        for seed in 0..40 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let spacing = Duration::from_micros(rng.choice([0, 0, 500]).unwrap());
            let (size, count) = rng.choice([(8, 40_000), (1 << 20, 300)]).unwrap();
            let (mut backlog, mut now) = (Backlog::new(spacing), Instant::now());
            let (mut times, mut seen) = (vec![], vec![]);
            for number in 0..count {
                now += Duration::from_micros(rng.u64(..20_000_000 / count as u64));
                times.push(now);
                if backlog.admit(now) {
                    backlog.add(taken(number, size));
                }
                assert!(backlog.samples.len() <= MOST_SAMPLES, "seed {seed}");
                assert!(backlog.bytes < MOST_BYTES + size, "seed {seed}");
                if rng.i64(0..count) == 0 || number == count - 1 {
                    let mut samples = VecDeque::new();
                    backlog.hand_over(&mut samples);
                    seen.extend(samples.iter().map(|it| (it.tag.time, it.missed as i64)));
                    let newest = times[seen.last().unwrap().0 as usize];
                    assert!(now - newest < REFRESH, "seed {seed}");
                }
            }
            let mut last = -1;
            for (number, missed) in seen {
                assert_eq!(number - last - 1, missed, "seed {seed}");
                let gap = |last: usize| times[number as usize] - times[last];
                assert!(
                    usize::try_from(last).ok().is_none_or(|it| gap(it) >= spacing),
                    "seed {seed}"
                );
                last = number;
            }
            assert_eq!(count - last - 1, backlog.missed as i64, "seed {seed}");
        }
    }

    #[test]
    fn costly_values_take_a_tenth_of_the_time() {
        let (mut backlog, start) = (Backlog::new(Duration::ZERO), Instant::now());
        let at = |millis| start + Duration::from_millis(millis);
        assert!(backlog.admit(at(0)));
        backlog.rest_after(at(0)..at(5));
        assert_eq!([49, 50, 50].map(|it| backlog.admit(at(it))), [false, true, true]);
    }
}

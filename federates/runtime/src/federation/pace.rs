//! When a federate turns to its links, and how it waits. None of this affects what it computes.

use std::time::{Duration, Instant};

/// A federate that has work sends what it has gathered, and reads its links, this often.
const BATCH: Duration = Duration::from_micros(100);
/// A step this long costs far more than a send.
const SLOW_STEP: Duration = Duration::from_micros(20);
/// After a slow step, or a wait in real time, this many sends go out at once.
const PROMPT_SENDS: u32 = 16;
/// A wait starts with this much polling, since to be woken takes about as long.
const POLL: Duration = Duration::from_micros(50);
/// If to offer the core takes this long, others need it, and only a sleeper gets it back quickly.
const CROWDED: Duration = Duration::from_micros(500);
/// Polling then pauses for this many times as long, so that trying again costs little.
const PAUSE_FACTOR: u32 = 20;
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

#[derive(Debug, PartialEq)]
pub enum Errand {
    None,
    Send,
    /// Receive, and then send.
    Exchange,
}

pub struct Pace {
    is_real_time: bool,
    stepped_at: Instant,
    pub exchanged_at: Instant,
    prompt_sends: u32,
    waiting_since: Instant,
    was_wait_short: bool,
    polls_from: Instant,
}

impl Pace {
    pub fn new(is_real_time: bool, now: Instant) -> Self {
        Self {
            is_real_time,
            stepped_at: now,
            exchanged_at: now,
            prompt_sends: PROMPT_SENDS,
            waiting_since: now,
            was_wait_short: false,
            polls_from: now,
        }
    }

    /// Before the jobs of a step. Output is gathered only across steps that have proved quick.
    #[inline]
    pub fn step(&mut self, now: Instant, has_news: bool) -> Errand {
        if now >= std::mem::replace(&mut self.stepped_at, now) + SLOW_STEP {
            self.prompt_sends = PROMPT_SENDS;
        }
        if now >= self.exchanged_at + BATCH {
            Errand::Exchange
        } else if has_news && self.prompt_sends > 0 {
            self.prompt_sends -= 1;
            Errand::Send
        } else {
            Errand::None
        }
    }

    /// An errand's own time does not make its step slow.
    pub fn end_errand(&mut self, now: Instant) {
        self.stepped_at = now;
    }

    /// Returns until when to poll. In real time most waits are long, and polling would be waste.
    pub fn begin_wait(&mut self, now: Instant) -> Instant {
        if self.is_real_time || now >= self.stepped_at + SLOW_STEP {
            self.prompt_sends = PROMPT_SENDS;
        }
        self.waiting_since = now;
        let polls = now >= self.polls_from && (self.was_wait_short || !self.is_real_time);
        if polls { now + POLL } else { now }
    }

    pub fn note_yield(&mut self, from: Instant, to: Instant) {
        if to >= from + CROWDED {
            self.polls_from = to + LONGEST_PAUSE.min((to - from) * PAUSE_FACTOR);
        }
    }

    pub fn end_wait(&mut self, now: Instant) {
        self.was_wait_short = now < self.waiting_since + 2 * POLL;
        (self.stepped_at, self.exchanged_at) = (now, now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 1,000 steps with news send it, when they take these times in turn.
    fn sends(micros: &[u64]) -> usize {
        let mut now = Instant::now();
        let mut pace = Pace::new(false, now);
        let steps = micros.iter().cycle().take(1000).filter(|&&micros| {
            let errand = pace.step(now, true);
            if errand == Errand::Exchange {
                pace.exchanged_at = now;
            }
            now += Duration::from_micros(micros);
            errand != Errand::None
        });
        steps.count()
    }

    #[test]
    fn quick_steps_are_batched_and_those_among_slow_ones_are_not() {
        assert_eq!(sends(&[1]), 16 + 9);
        assert_eq!(sends(&[1, 1, 1, 500]), 1000);
    }

    #[test]
    fn polling_is_for_short_waits_on_a_free_core() {
        let start = Instant::now();
        let at = |micros| start + Duration::from_micros(micros);
        let mut pace = Pace::new(true, start);
        pace.begin_wait(at(0));
        pace.end_wait(at(1000));
        assert_eq!(pace.begin_wait(at(1000)), at(1000));
        pace.end_wait(at(1030));
        assert_eq!(pace.begin_wait(at(1030)), at(1080));

        let mut pace = Pace::new(false, start);
        pace.note_yield(at(0), at(3000));
        assert_eq!(pace.begin_wait(at(3000)), at(3000));
        assert_eq!(pace.begin_wait(at(63_000)), at(63_050));
    }
}

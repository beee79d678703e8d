//! When a partition turns to its links, and how it waits. None of this affects what it computes.

use std::time::{Duration, Instant};

/// A federate that has work sends what it has gathered, and reads its links, this often.
const BATCH: Duration = Duration::from_micros(100);
/// A step this long costs far more than a send.
const SLOW_STEP: Duration = Duration::from_micros(20);
/// After a slow step, or a wait in real time, this many sends go out at once.
const PROMPT_SENDS: u32 = 16;
/// While steps prove quick, this many go by between two readings of the clock.
const UNTIMED_STEPS: u32 = 7;
/// A wait starts with this much polling, since to be woken takes about as long.
const POLL: Duration = Duration::from_micros(50);
/// The start of that, for which it keeps its core, since to offer it takes longer than most answers.
const SPIN: Duration = Duration::from_micros(15);
/// Where spinning fails, the peer may need this core. It is tried again after up to this many waits.
const MOST_SKIPS: u32 = 256;
/// If to offer the core takes this long, others need it, and only a sleeper gets it back quickly.
const CROWDED: Duration = Duration::from_micros(500);
/// Polling then pauses, and for longer each time that it finds the core still crowded.
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// The parts of a wait before its sleep.
#[derive(Debug, PartialEq)]
pub(crate) struct Polling {
    pub spins_until: Instant,
    pub ends_at: Instant,
}

/// The coming steps that need not ask [`PollPolicy::step`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Leave {
    steps: u32,
    ends_at_news: bool,
}

impl Leave {
    /// Whether it covers another step.
    #[inline(always)]
    pub(crate) fn take_step(&mut self, has_news: bool) -> bool {
        let covers = self.steps > 0 && !(has_news && self.ends_at_news);
        self.steps -= u32::from(covers);
        covers
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum LinkWork {
    None,
    Send,
    /// Receive, and then send.
    Exchange,
}

pub(crate) struct PollPolicy {
    is_real_time: bool,
    stepped_at: Instant,
    pub exchanged_at: Instant,
    prompt_sends: u32,
    /// How many times in a row the steps have proved quick.
    quick_steps: u32,
    waiting_since: Instant,
    was_wait_short: bool,
    polls_from: Instant,
    pause: Duration,
    is_spinning: bool,
    /// How many waits are to have no spin, now and after the next failure.
    skips: u32,
    next_skips: u32,
}

impl PollPolicy {
    pub(crate) fn new(is_real_time: bool, now: Instant) -> Self {
        Self {
            is_real_time,
            stepped_at: now,
            exchanged_at: now,
            prompt_sends: PROMPT_SENDS,
            quick_steps: 0,
            waiting_since: now,
            was_wait_short: false,
            polls_from: now,
            pause: Duration::ZERO,
            is_spinning: false,
            skips: 0,
            next_skips: 0,
        }
    }

    /// Before the jobs of a step that has no leave. Output is gathered while steps prove quick.
    #[inline]
    pub(crate) fn step(&mut self, now: Instant, has_news: bool) -> LinkWork {
        self.quick_steps = self.quick_steps.saturating_add(1);
        let before = std::mem::replace(&mut self.stepped_at, now);
        if now >= before + SLOW_STEP {
            (self.prompt_sends, self.quick_steps) = (PROMPT_SENDS, 0);
        } else if self.quick_steps > 1 && now >= before + SLOW_STEP / (UNTIMED_STEPS + 1) {
            self.quick_steps = 0;
        }
        if now >= self.exchanged_at + BATCH {
            LinkWork::Exchange
        } else if has_news && self.prompt_sends > 0 {
            self.prompt_sends -= 1;
            LinkWork::Send
        } else {
            LinkWork::None
        }
    }

    /// After a [`Self::step`].
    #[inline]
    pub(crate) fn leave(&self) -> Leave {
        let steps = if self.quick_steps > PROMPT_SENDS { UNTIMED_STEPS } else { 0 };
        Leave { steps, ends_at_news: self.prompt_sends > 0 }
    }

    /// The time spent on the links does not make its step slow.
    pub(crate) fn end_work(&mut self, now: Instant) {
        self.stepped_at = now;
    }

    /// The start of a wait. It calls `look` with the time, and with whether it may spin for a moment,
    /// until that says that the wait is over. Returns false if it is time to sleep instead.
    #[inline]
    pub(crate) fn poll(
        &mut self,
        mut now: Instant,
        mut look: impl FnMut(Instant, bool) -> bool,
    ) -> bool {
        let (polling, mut spins) = (self.begin_wait(now), false);
        while !look(now, spins) {
            if now >= polling.ends_at {
                return false;
            }
            spins = now < polling.spins_until;
            if !spins {
                std::thread::yield_now();
            }
            let before = std::mem::replace(&mut now, Instant::now());
            if !spins {
                self.note_yield(before, now);
            }
        }
        self.end_wait(now);
        true
    }

    /// In real time most waits are long, and polling would be waste.
    pub(crate) fn begin_wait(&mut self, now: Instant) -> Polling {
        if self.is_real_time || now >= self.stepped_at + SLOW_STEP {
            self.prompt_sends = PROMPT_SENDS;
        }
        (self.waiting_since, self.quick_steps) = (now, 0);
        let polls = now >= self.polls_from && (self.was_wait_short || !self.is_real_time);
        self.is_spinning = polls && self.skips == 0;
        self.skips = self.skips.saturating_sub(1);
        let after = |is_used, time| if is_used { now + time } else { now };
        Polling { spins_until: after(self.is_spinning, SPIN), ends_at: after(polls, POLL) }
    }

    fn note_yield(&mut self, from: Instant, to: Instant) {
        if std::mem::take(&mut self.is_spinning) {
            self.skips = self.next_skips;
            self.next_skips = MOST_SKIPS.min(2 * self.next_skips + 1);
        }
        if to >= from + CROWDED {
            let is_again = from < self.polls_from + self.pause;
            self.pause = LONGEST_PAUSE.min(if is_again { 4 * self.pause } else { to - from });
            self.polls_from = to + self.pause;
        }
    }

    pub(crate) fn end_wait(&mut self, now: Instant) {
        // What was there at once says nothing of the peer's core.
        if self.is_spinning && now > self.waiting_since {
            self.next_skips /= 2;
        }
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
        let mut policy = PollPolicy::new(false, now);
        let steps = micros.iter().cycle().take(1000).filter(|&&micros| {
            let work = policy.step(now, true);
            if work == LinkWork::Exchange {
                policy.exchanged_at = now;
            }
            now += Duration::from_micros(micros);
            work != LinkWork::None
        });
        steps.count()
    }

    #[test]
    fn quick_steps_are_batched_and_those_among_slow_ones_are_not() {
        assert_eq!(sends(&[1]), 16 + 9);
        assert_eq!(sends(&[1, 1, 1, 500]), 1000);
    }

    #[test]
    fn the_clock_is_spared_only_while_steps_are_very_quick() {
        let readings = |nanos: &[u64]| {
            let mut now = Instant::now();
            let (mut policy, mut leave) = (PollPolicy::new(false, now), Leave::default());
            let is_timed = |&&nanos: &&u64| {
                let is_timed = !leave.take_step(true);
                if is_timed {
                    policy.step(now, true);
                    (policy.exchanged_at, leave) = (now, policy.leave());
                }
                now += Duration::from_nanos(nanos);
                is_timed
            };
            nanos.iter().cycle().take(1000).filter(is_timed).count()
        };
        assert!(readings(&[100]) < 150);
        assert_eq!((readings(&[5000]), readings(&[100, 100, 100, 500_000])), (1000, 1000));
    }

    #[test]
    fn polling_is_for_short_waits_on_a_free_core() {
        let start = Instant::now();
        let at = |micros| start + Duration::from_micros(micros);
        let mut policy = PollPolicy::new(true, start);
        policy.begin_wait(at(0));
        policy.end_wait(at(1000));
        assert_eq!(policy.begin_wait(at(1000)).ends_at, at(1000));
        policy.end_wait(at(1030));
        assert_eq!(
            policy.begin_wait(at(1030)),
            Polling { spins_until: at(1045), ends_at: at(1080) }
        );

        let mut policy = PollPolicy::new(false, start);
        policy.note_yield(at(0), at(3000));
        assert_eq!(policy.begin_wait(at(5999)).ends_at, at(5999));
        assert_eq!(policy.begin_wait(at(6000)).ends_at, at(6050));
        policy.note_yield(at(6015), at(9000));
        assert_eq!(policy.begin_wait(at(20_999)).ends_at, at(20_999));
    }

    #[test]
    fn a_spin_that_keeps_failing_becomes_rare() {
        let now = Instant::now();
        let mut policy = PollPolicy::new(false, now);
        let spins = (0..10_000).filter(|_| {
            let spins = policy.begin_wait(now).spins_until > now;
            policy.note_yield(now, now);
            spins
        });
        assert!((30..60).contains(&spins.count()));
    }
}

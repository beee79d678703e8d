//! Which stages' jobs are shared among workers. None of this affects what a program computes.
//!
//! To share a batch of jobs costs more than most reactions do. So each stage has a credit, which
//! long batches add to and short ones use up. Once it is gone, the driver runs the stage's jobs by
//! itself, until it sleeps or a sample finds it there.
//!
//! Long jobs that fight over a lock are slower together too, and only a trial can tell.

use std::time::Duration;

use crate::workers::Times;

/// A batch gains from a second thread if it has this much work, and each job that much.
const LONG_BATCH: Duration = Duration::from_micros(8);
const LONG_JOB: Duration = Duration::from_nanos(250);
/// About what sharing adds to a batch, and to each job.
const BATCH_COST: Duration = Duration::from_nanos(200);
const JOB_COST: Duration = Duration::from_nanos(10);
/// A stage earns this part of the time that its long batches take.
const EARNING: u32 = 16;
const FIRST_CREDIT: Duration = Duration::from_micros(50);
const SAMPLE_CREDIT: Duration = Duration::from_micros(2);
const MOST_CREDIT: Duration = Duration::from_millis(10);
/// How many long batches come before the first trial, and at most between two.
const FIRST_TRIAL: u32 = 16;
const LAST_TRIAL: u32 = 1024;
/// Help is given up if it takes this much longer.
const TOLERANCE: f32 = 1.1;

pub(crate) struct Sharing {
    /// Up to the last that can be shared.
    stages: Vec<Stage>,
    /// Those whose credit has run out since the last sleep.
    spent: Vec<u32>,
    sleeps: u64,
}

#[derive(Clone, Copy)]
struct Stage {
    is_shared: bool,
    is_spent: bool,
    credit: Duration,
    /// That of its last batch, or zero if that was short.
    work: Duration,
    trials: Trials,
}

/// Compares a stage's long batches with helpers and without, since the driver last slept.
#[derive(Clone, Copy)]
struct Trials {
    since_sleep: u64,
    /// The recent seconds for each job: without helpers, and with them.
    job_times: [Option<f32>; 2],
    is_help_better: bool,
    /// How many batches are still to go the better way, and then the other.
    until_trial: u32,
    trial_left: u32,
    gap: u32,
}

impl Trials {
    const fn new(since_sleep: u64) -> Self {
        let (job_times, gap) = ([None; 2], FIRST_TRIAL);
        Self { since_sleep, job_times, is_help_better: true, until_trial: gap, trial_left: 0, gap }
    }

    fn wants_help(&self) -> bool {
        self.is_help_better != (self.trial_left > 0)
    }

    fn note(&mut self, time: f32) {
        let recent = &mut self.job_times[usize::from(self.wants_help())];
        if self.trial_left > 0 {
            *recent = Some(recent.map_or(time, |least| least.min(time)));
            self.trial_left -= 1;
        } else {
            // A helper may have lost its core for a while.
            let most = |recent: f32| if self.is_help_better { 2.0 * recent } else { time };
            *recent = Some(recent.map_or(time, |it| it + (time.min(most(it)) - it) / 8.0));
            self.until_trial -= 1;
        }
        if let ([Some(alone), Some(helped)], 0) = (self.job_times, self.trial_left)
            && self.is_help_better != (helped < alone * TOLERANCE)
        {
            self.is_help_better = !self.is_help_better;
            self.until_trial = if self.is_help_better { self.gap } else { FIRST_TRIAL };
        } else if self.until_trial == 0 {
            self.gap = LAST_TRIAL.min(8 * self.gap);
            self.job_times[usize::from(!self.is_help_better)] = None;
            // Helpers need a few batches to wake.
            (self.until_trial, self.trial_left) =
                (self.gap, if self.is_help_better { 1 } else { 4 });
        }
    }
}

const FRESH: Stage = Stage {
    is_shared: true,
    is_spent: false,
    credit: FIRST_CREDIT,
    work: Duration::ZERO,
    trials: Trials::new(0),
};

impl Sharing {
    /// `of_reactions` has the stage of each reaction, in order.
    pub(crate) fn new(of_reactions: &[u32], workers: usize) -> Self {
        let mut stages = vec![];
        for pair in of_reactions.windows(2).filter(|pair| workers > 1 && pair[0] == pair[1]) {
            stages.resize(pair[0] as usize + 1, Stage { is_shared: false, ..FRESH });
            stages[pair[0] as usize] = FRESH;
        }
        Self { stages, spent: vec![], sleeps: 0 }
    }

    #[inline(always)]
    pub(crate) fn is_shared(&self, stage: u32) -> bool {
        self.stages.get(stage as usize).is_some_and(|it| it.is_shared)
    }

    /// The work to expect of a batch, or `None` if the driver should run it by itself.
    pub(crate) fn plan_batch(&mut self, id: u32) -> Option<Duration> {
        let Stage { work, trials, .. } = &mut self.stages[id as usize];
        if trials.since_sleep != self.sleeps {
            *trials = Trials::new(self.sleeps);
        }
        trials.wants_help().then_some(*work)
    }

    /// Returns whether samples are needed from now on.
    pub(crate) fn note_batch(&mut self, id: u32, jobs: usize, times: Times) -> bool {
        let Times { wall, work } = times;
        let (stage, jobs) = (&mut self.stages[id as usize], jobs as u32);
        if work >= LONG_BATCH.max(LONG_JOB * jobs) {
            (stage.work, stage.credit) = (work, MOST_CREDIT.min(stage.credit + work / EARNING));
            stage.trials.note(wall.as_secs_f32() / jobs as f32);
            return false;
        }
        stage.work = Duration::ZERO;
        stage.credit = stage.credit.saturating_sub(BATCH_COST + JOB_COST * jobs);
        stage.is_shared = !stage.credit.is_zero();
        if stage.is_shared || std::mem::replace(&mut stage.is_spent, true) {
            return false;
        }
        self.spent.push(id);
        self.spent.len() == 1
    }

    /// A job of this stage went on for `rest` after a sample was asked for.
    pub(crate) fn note_sample(&mut self, id: u32, rest: Duration) {
        if let Some(stage) =
            self.stages.get_mut(id as usize).filter(|it| it.is_spent && !it.is_shared)
        {
            stage.is_shared = true;
            stage.credit = MOST_CREDIT.min(SAMPLE_CREDIT + rest / EARNING);
        }
    }

    /// A driver that has time to sleep can afford to share everything.
    pub(crate) fn note_sleep(&mut self) {
        self.sleeps += 1;
        self.spent.drain(..).for_each(|id| self.stages[id as usize] = FRESH);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(wall: u64, work: u64) -> Times {
        Times { wall: Duration::from_micros(wall), work: Duration::from_micros(work) }
    }

    /// The mean time of 10,000 batches that take about 100 µs alone, and what `helped` says with help.
    /// The first with help takes 200 µs more, to wake it.
    fn mean_time(sleeps: bool, helped: impl Fn(u64) -> u64) -> u64 {
        let mut is_awake = false;
        let (mut sharing, mut rng) = (Sharing::new(&[0, 0], 2), fastrand::Rng::with_seed(3));
        let time = |batch| {
            let was_awake = std::mem::replace(&mut is_awake, sharing.plan_batch(0).is_some());
            let usual = if is_awake { helped(batch) + 200 * u64::from(!was_awake) } else { 100 };
            let wall = usual * rng.u64(70..=130) / 100;
            sharing.note_batch(0, 2, times(wall, wall));
            if sleeps {
                sharing.note_sleep();
            }
            wall
        };
        (0..10_000).map(time).sum::<u64>() / 10_000
    }

    #[test]
    fn long_batches_go_the_faster_way_unless_there_is_time_to_sleep() {
        assert!(mean_time(false, |_| 50) <= 51);
        assert!(mean_time(false, |_| 700) <= 105);
        assert!(mean_time(false, |batch| if batch < 5000 { 700 } else { 50 }) <= 84);
        assert!(mean_time(false, |batch| if batch < 5000 { 50 } else { 700 }) <= 79);
        assert!(mean_time(true, |_| 700) >= 690);
    }

    #[test]
    fn short_batches_among_long_ones_do_not_cost_those_their_helpers() {
        for (period, short) in [(2, 0), (2, 10), (3, 1), (3, 20), (7, 10), (16, 9), (17, 9)] {
            let mut sharing = Sharing::new(&[0, 0], 2);
            let is_long_and_alone = |batch: &u64| {
                let (is_long, is_alone) = (batch % period == 1, sharing.plan_batch(0).is_none());
                let work = if is_long { 2000 } else { short };
                sharing.note_batch(0, 2, times(if is_alone { work } else { work / 2 + 1 }, work));
                is_long && is_alone
            };
            let alone = (0..10_000 * period).filter(is_long_and_alone).count();
            assert!(alone < 200, "{alone} with a period of {period}, among {short} µs");
        }
    }

    /// How many of 100,000 batches of two jobs are shared, with a sample each millisecond.
    fn shared(micros: impl Fn(u64) -> u64) -> Vec<u64> {
        let (mut sharing, mut now) = (Sharing::new(&[0, 0], 2), 0);
        let is_shared = |&batch: &u64| {
            let (is_shared, work, due) = (sharing.is_shared(0), micros(batch), now / 1000 + 1);
            now += work;
            if is_shared {
                sharing.note_batch(0, 2, times(work, work));
            } else if now >= due * 1000 {
                sharing.note_sample(0, Duration::from_micros(now - due * 1000));
            }
            is_shared
        };
        (0..100_000).filter(is_shared).collect()
    }

    #[test]
    fn short_batches_are_seldom_shared_and_long_ones_always() {
        assert!(shared(|_| 1).len() < 1500);
        assert_eq!(shared(|_| 40).len(), 100_000);
    }

    #[test]
    fn batches_that_turn_long_are_shared_within_a_sample_and_so_are_rare_long_ones() {
        let late = shared(|batch| if batch < 50_000 { 1 } else { 40 });
        assert!(late.iter().filter(|&&batch| batch >= 50_000).count() >= 50_000 - 26);
        let rare = shared(|batch| if batch % 1000 == 999 { 10_000 } else { 1 });
        assert!(rare.iter().filter(|&&batch| batch % 1000 == 999).count() >= 99);
    }

    #[test]
    fn a_sleep_shares_all_again_and_one_worker_or_reaction_shares_nothing() {
        let mut sharing = Sharing::new(&[0, 0, 1, 1], 2);
        let needs = (0..1000).filter(|_| sharing.note_batch(1, 2, times(0, 0))).count();
        assert_eq!((needs, sharing.is_shared(0), sharing.is_shared(1)), (1, true, false));
        sharing.note_sleep();
        assert!(sharing.is_shared(1) && !Sharing::new(&[1, 1], 1).is_shared(1));
        let mut with_lone = Sharing::new(&[0, 1, 1], 2);
        with_lone.note_sample(0, Duration::MAX);
        assert!(!with_lone.is_shared(0));
    }
}

//! A partition goes on from saved state: from its journal after a death, from its part of a checkpoint,
//! or from the start of the recording of a crash. The scheduler leads, and this is the driver's side.

mod silence;

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::time::Instant;

use lfc_scheduler::Recovery;

pub(crate) use self::silence::Silence;
use crate::checkpoints;
use crate::clock::Clock;
use crate::federate::Federate;
use crate::partition::Partition;

thread_local! {
    static IS_REPEATED: Cell<bool> = const { Cell::new(false) };
}

/// See [`Partition::begin_code`].
pub(crate) struct RunningCode {
    _turn: Option<silence::Turn<'static>>,
}

impl Drop for RunningCode {
    fn drop(&mut self) {
        IS_REPEATED.set(false);
    }
}

/// How far a partition has come back. Any thread can read it, with no lock.
pub(crate) struct Comeback {
    step: AtomicU8,
    /// When its startup reactions began to run again. The run's clock may stand still meanwhile.
    starting_since: OnceLock<Instant>,
    /// Whether its process counts it among those that may yet repeat code.
    is_unsettled: AtomicBool,
}

impl Comeback {
    pub(crate) fn new(federate: &Federate) -> Self {
        let flags = &federate.plan.options.flags;
        let may_repeat = federate.plan.returns(federate.id).is_exact()
            || flags.resume.is_some()
            || flags.replay.is_some();
        if may_repeat {
            silence(federate).expect();
        }
        Self {
            step: (Recovery::Over as u8).into(),
            starting_since: OnceLock::new(),
            is_unsettled: may_repeat.into(),
        }
    }

    pub(crate) fn set(&self, step: Recovery) {
        if step == Recovery::Starting {
            self.starting_since.get_or_init(Instant::now);
        }
        self.step.store(step as u8, Relaxed);
    }

    /// While startup reactions run again, what stands for their lag.
    #[cold]
    pub(crate) fn starting_lag(&self, clock: &Clock) -> i64 {
        let real = self.starting_since.get().map(Instant::elapsed).unwrap_or_default();
        (real.as_nanos() as f64 * clock.speed()) as i64
    }

    #[inline]
    pub(crate) fn is(&self, step: Recovery) -> bool {
        self.step.load(Relaxed) == step as u8
    }

    /// Whether it has yet to get to where its last life was.
    #[inline]
    pub(crate) fn is_repeating(&self) -> bool {
        self.is(Recovery::Starting) || self.is(Recovery::Replaying)
    }

    #[inline]
    pub(crate) fn is_unsettled(&self) -> bool {
        self.is_unsettled.load(Relaxed)
    }
}

fn silence(federate: &Federate) -> &'static Silence {
    &federate.process.federates()[0].observation.silence
}

impl Partition {
    /// Whether an earlier life has begun the code that the calling thread runs.
    pub(crate) fn is_replaying(&self) -> bool {
        IS_REPEATED.get() || self.comeback.is(Recovery::Starting)
    }

    /// For a later life of a federate with `@restart(exact)`, before any frame or order. `has_run`
    /// if an earlier one was told to start, and `has_crashed` if the last ended by its own doing. No
    /// other life would get past an error.
    pub(crate) fn recover(&self, has_run: bool, has_crashed: bool) -> Result<(), String> {
        let observer = self.observer.expect("it keeps a journal");
        let (horizon, has_snapshot) = observer.recover(has_run, has_crashed)?;
        let has_snapshot = has_snapshot || checkpoints::resumed_part(self).is_some();
        self.comeback.set(Recovery::Replaying);
        self.lock().scheduler.recover(horizon, has_snapshot);
        Ok(())
    }

    /// Likewise for one that starts with the run. It does nothing without `--resume`.
    pub(crate) fn resume(&self) {
        if checkpoints::resumed_part(self).is_some() {
            self.comeback.set(Recovery::Replaying);
            self.lock().scheduler.recover(None, true);
        }
    }

    /// Hold the result while a reaction or a watchdog's handler runs.
    #[inline]
    pub(crate) fn begin_code(&self, is_repeated: bool) -> RunningCode {
        let embedder = &*self.federate.process.embedder;
        let turn = silence(self.federate).take_turn(embedder, is_repeated);
        IS_REPEATED.set(is_repeated);
        RunningCode { _turn: turn }
    }

    /// None of its code will be repeated from now on.
    pub(crate) fn settle(&self) {
        if self.comeback.is_unsettled.swap(false, Relaxed) {
            silence(self.federate).settle(&*self.federate.process.embedder);
            self.has_plain_jobs.store(self.observer.is_none(), Relaxed);
        }
    }

    /// On [`Progress::Checkpoint`](lfc_scheduler::Progress::Checkpoint), with the scheduler unlocked.
    pub(crate) fn save(&self) {
        let mut state = self.lock();
        state.scheduler.note_horizon();
        let tag = state.scheduler.checkpoint_tag();
        drop(state);
        if let Some(tag) = tag {
            let _code = self.begin_code(false);
            return checkpoints::take_part(self, tag);
        }
        let (observer, begun) = (self.observer.expect("it has asked for it"), Instant::now());
        let code = self.begin_code(false);
        let saved = checkpoints::save(self);
        drop(code);
        if !self.federate.has_failed() {
            observer.cut_journal(saved.as_deref().map_err(String::as_str), begun);
        }
        self.lock().scheduler.note_saved(saved.is_ok());
    }

    /// Likewise on [`Progress::Restore`](lfc_scheduler::Progress::Restore).
    pub(crate) fn restore(&self) {
        let own = self.observer.and_then(|observer| observer.begin_restoring());
        let state = own.as_deref().or_else(|| checkpoints::resumed_part(self));
        let state = state.expect("the scheduler was told that there is one");
        // A hook is new code, so it may print.
        self.comeback.set(Recovery::Replaying);
        let code = self.begin_code(false);
        let outcome = checkpoints::restore(self, state);
        drop(code);
        match (outcome, self.observer) {
            (Err(cause), _) => self.give_up(cause),
            (Ok(()), Some(observer)) if own.is_none() => {
                observer.cut_journal(Ok(state), Instant::now());
            }
            (Ok(()), _) if self.federate.process.replay.is_some() => self.settle(),
            (Ok(()), _) => {}
        }
    }

    /// Fails the federate so that it is not started again. The scheduler is unlocked.
    pub(crate) fn give_up(&self, cause: String) {
        if self.federate.plan.returns(self.federate.id).restart.is_some() {
            self.federation.iter().for_each(|federation| federation.give_up(self, cause.clone()));
        }
        self.federate.fail(cause);
    }
}

//! Reaching the program from threads that run no reactions.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, Ordering};

use lfc_abi::raw;

use crate::module::Hold;
use crate::{Offset, PhysicalActionRef};

static HAS_ENDED: AtomicBool = AtomicBool::new(false);

/// How many [`AsyncCtx`]s there are. Each keeps the federate alive.
static LINKS: RwLock<usize> = RwLock::new(0);

/// For a call that any thread may make at any time. With `None`, the runtime goes by the thread.
pub(crate) fn with_federate<R>(call: impl FnOnce(Option<&raw::Federate>) -> R) -> R {
    let links = LINKS.read().expect("nothing panics while it counts");
    call(if *links > 0 { crate::module::federate() } else { None })
}

fn count_links(change: isize) {
    let mut links = LINKS.write().expect("nothing panics while it counts");
    *links = links.strict_add_signed(change);
}

/// A library may serve several runs in turn.
pub(crate) fn announce_start() {
    HAS_ENDED.store(false, Ordering::Release);
}

pub(crate) fn announce_end() {
    HAS_ENDED.store(true, Ordering::Release);
}

/// A thread's link to the program. While one exists, running out of events does not end the program.
pub struct AsyncCtx {
    _hold: Hold,
}

/// The program has ended. This holds what could not be sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SendError<T>(pub T);

impl AsyncCtx {
    pub(crate) fn new() -> Self {
        raw::lfrt_keep_alive(crate::module::federate(), 1);
        let link = Self { _hold: Hold::new() };
        count_links(1);
        link
    }

    /// Runs the body of a thread. Nobody need join it, so a panic fails the run as well.
    pub(crate) fn lend_to<R>(mut self, body: impl FnOnce(&mut Self) -> R) -> R {
        panic::catch_unwind(AssertUnwindSafe(|| body(&mut self))).unwrap_or_else(|panic| {
            // Unwrapping a `SendError` is a common way for a thread to end with the program.
            if !self.was_terminated() {
                raw::lfrt_mark_failed(crate::module::federate());
            }
            panic::resume_unwind(panic)
        })
    }

    /// Whether the program is at its last tag, or beyond.
    pub fn was_terminated(&self) -> bool {
        HAS_ENDED.load(Ordering::Acquire) || raw::lfrt_is_last_tag(crate::module::federate())
    }

    /// Ends the program `offset` after the present physical time.
    pub fn request_stop(&mut self, offset: Offset) -> Result<(), SendError<()>> {
        self.while_running((), |()| {
            let lag = (raw::lfrt_physical_time(crate::module::federate())
                - raw::lfrt_current_tag(crate::module::federate()).time)
                .max(0);
            raw::lfrt_request_stop(crate::module::federate(), lag.saturating_add(offset.nanos()));
        })
    }

    /// Schedules an event with no value, timed from the present physical time.
    pub fn schedule_physical<T>(
        &mut self,
        action: &PhysicalActionRef<T>,
        offset: Offset,
    ) -> Result<(), SendError<Option<T>>> {
        self.schedule_physical_with_v(action, None, offset)
    }

    /// The same as [`Self::schedule_physical`].
    pub fn schedule<T>(
        &mut self,
        action: &PhysicalActionRef<T>,
        offset: Offset,
    ) -> Result<(), SendError<Option<T>>> {
        self.schedule_physical(action, offset)
    }

    /// Schedules an event that carries `value`.
    pub fn schedule_physical_with_v<T>(
        &mut self,
        action: &PhysicalActionRef<T>,
        value: Option<T>,
        offset: Offset,
    ) -> Result<(), SendError<Option<T>>> {
        self.while_running(value, |value| action.0.slot.schedule(offset.nanos(), value))
    }

    fn while_running<T>(&self, message: T, send: impl FnOnce(T)) -> Result<(), SendError<T>> {
        if self.was_terminated() {
            return Err(SendError(message));
        }
        send(message);
        Ok(())
    }
}

impl Clone for AsyncCtx {
    fn clone(&self) -> Self {
        Self::new()
    }
}

impl Drop for AsyncCtx {
    fn drop(&mut self) {
        count_links(-1);
        raw::lfrt_keep_alive(crate::module::federate(), -1);
    }
}

impl<T> fmt::Debug for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("SendError(..)")
    }
}

impl<T> fmt::Display for SendError<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the program has ended")
    }
}

impl<T> std::error::Error for SendError<T> {}

//! Keeps code that runs again from printing again.
//!
//! The streams are the whole process's, and one of its federates may be live while another still
//! recovers. So until all are live, repeated code and new code take turns.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::{Condvar, Mutex};

use crate::Embedder;

#[derive(Default)]
pub(crate) struct Silence {
    /// How many partitions may yet repeat code.
    unsettled: AtomicUsize,
    state: Mutex<State>,
    is_free: Condvar,
}

#[derive(Default)]
struct State {
    is_muted: bool,
    turns: usize,
}

/// While it lasts, the streams stay as they are.
pub(crate) struct Turn<'a>(&'a Silence);

impl Silence {
    /// Call it for each such partition before any runs, and [`Self::settle`] once for each later.
    pub(crate) fn expect(&self) {
        self.unsettled.fetch_add(1, SeqCst);
    }

    pub(crate) fn settle(&self, embedder: &dyn Embedder) {
        let mut state = self.state.lock();
        if self.unsettled.load(SeqCst) == 1 && std::mem::take(&mut state.is_muted) {
            embedder.mute(false);
        }
        // Only now, since new code takes no turn from here on.
        self.unsettled.fetch_sub(1, SeqCst);
    }

    /// Waits until no code of the other kind runs. `None` once there is no more need.
    #[inline]
    pub(crate) fn take_turn(&self, embedder: &dyn Embedder, is_repeated: bool) -> Option<Turn<'_>> {
        if self.unsettled.load(SeqCst) == 0 {
            return None;
        }
        let mut state = self.state.lock();
        self.is_free.wait_while(&mut state, |it| it.turns > 0 && it.is_muted != is_repeated);
        if std::mem::replace(&mut state.is_muted, is_repeated) != is_repeated {
            embedder.mute(is_repeated);
        }
        state.turns += 1;
        Some(Turn(self))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.turns -= 1;
        if state.turns == 0 {
            self.0.is_free.notify_all();
        }
    }
}

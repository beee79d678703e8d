//! The things that a reaction can name and that carry no value.

use std::time::Duration;

use lfc_abi::raw;

use crate::context::ReactionTrigger;

/// A timer, for [`ReactionCtx::is_present`](crate::ReactionCtx::is_present).
pub struct Timer {
    /// When it first fires.
    pub offset: Duration,
    /// Zero if it fires once.
    pub period: Duration,
    pub(crate) instance: *const raw::Instance,
    pub(crate) index: u32,
}

/// A watchdog of the running reactor, by its position.
pub struct Watchdog(#[doc(hidden)] pub u32);

/// A transition that the running reaction declares.
pub struct Mode {
    #[doc(hidden)]
    pub index: u32,
    #[doc(hidden)]
    pub history: bool,
}

impl Timer {
    /// Whether it fires more than once.
    pub fn is_periodic(&self) -> bool {
        !self.period.is_zero()
    }
}

impl ReactionTrigger<()> for Timer {
    fn is_present(&self) -> bool {
        // SAFETY: the instance lives as long as the process.
        unsafe { raw::lfrt_timer_is_present(self.instance, self.index) }
    }

    fn value(&self) -> Option<&()> {
        self.is_present().then_some(&())
    }
}

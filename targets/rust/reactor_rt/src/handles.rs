//! How a reactor holds what its reactions name, and those things that carry no value.

use std::time::Duration;

use lfc_abi::raw;

use crate::context::{BorrowableTrigger, Caller, ReactionTrigger};

/// A port, a multiport or an action. No other crate can name this, so none can own a handle.
pub trait Handle: Sized {
    /// A second handle to the same slots.
    fn alias(&self) -> Self;

    fn become_alias_of(&mut self, other: &Self) {
        *self = other.alias();
    }
}

/// A handle as its reactor holds it. A reaction can swap two that it has `&mut` to, and a later one
/// would then write what it has not declared. So each gets a copy, good for one call.
pub struct Held<H> {
    pub(crate) own: H,
    lent: H,
}

impl<H: Handle> Held<H> {
    pub(crate) fn new(own: H) -> Self {
        Self { lent: own.alias(), own }
    }

    /// For a trigger or a source.
    pub fn get(&self) -> &H {
        &self.own
    }

    /// For an effect.
    pub fn lend(&mut self) -> &mut H {
        self.lent.become_alias_of(&self.own);
        &mut self.lent
    }
}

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
    fn is_present(&self, _: Caller) -> bool {
        // SAFETY: the instance lives as long as the process.
        unsafe { raw::lfrt_timer_is_present(self.instance, self.index) }
    }

    fn value(&self, caller: Caller) -> Option<&()> {
        self.is_present(caller).then_some(&())
    }
}

impl BorrowableTrigger<()> for Timer {}

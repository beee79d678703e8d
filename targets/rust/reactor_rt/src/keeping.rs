//! What a reaction can ask about an input or a physical action with `@keep`.

use std::time::Duration;

use lfc_abi::raw;

use crate::context::Caller;
use crate::slot::Slot;
use crate::{PhysicalAction, Port, ReactionCtx, time};

/// A port or a physical action that is lent to one reaction.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot have `@keep`",
    label = "not a port or a physical action as the reaction got it",
    note = "read a multiport by channel, as in `ctx.get_latest(&ports[0])`"
)]
pub trait KeptTrigger<T> {
    #[doc(hidden)]
    fn kept(&self, caller: Caller) -> Kept<'_, T>;
}

/// A slot at which it is the running reaction's turn. No other crate can name or make one.
pub struct Kept<'t, T> {
    slot: &'t Slot<T>,
    /// Its events need not have values.
    is_action: bool,
}

impl<T> KeptTrigger<T> for Port<T> {
    fn kept(&self, _: Caller) -> Kept<'_, T> {
        Kept { slot: &self.0, is_action: false }
    }
}

impl<T> KeptTrigger<T> for PhysicalAction<T> {
    fn kept(&self, caller: Caller) -> Kept<'_, T> {
        Kept { slot: self.own.slot_for(caller), is_action: true }
    }
}

macro_rules! kept_by_reference {
    ($($reference:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl<T, P: KeptTrigger<T>> KeptTrigger<T> for $reference {
            fn kept(&self, caller: Caller) -> Kept<'_, T> {
                P::kept(self, caller)
            }
        }
    )+};
}

kept_by_reference!(&P, &mut P);

/// Inputs and physical actions with `@keep`.
impl ReactionCtx {
    /// Its latest value, from this tag or an earlier one. The federate fails if it has no `@keep`.
    pub fn get_latest<'t, T>(&self, trigger: &'t impl KeptTrigger<T>) -> Option<&'t T> {
        let Kept { slot, is_action } = trigger.kept(self.caller);
        // SAFETY: it is a slot.
        let has_had_event = unsafe { raw::lfrt_has_latest(slot.head()) };
        if !has_had_event || (is_action && slot.head().length == 0) {
            return None;
        }
        // SAFETY: the event has left its value, which is replaced only between reactions, or through
        // a unique borrow of the handle. The handle is lent for no longer than the reaction.
        unsafe { slot.value().as_ref() }
    }

    /// How many values were skipped just before its latest one.
    pub fn get_skipped<T>(&self, trigger: &impl KeptTrigger<T>) -> u64 {
        // SAFETY: it is a slot.
        unsafe { raw::lfrt_skipped(trigger.kept(self.caller).slot.head()) }
    }

    /// How long ago its latest value was sent or scheduled. The federate fails if it has no `@keep`.
    pub fn get_age<T>(&self, trigger: &impl KeptTrigger<T>) -> Option<Duration> {
        // SAFETY: it is a slot.
        let age = unsafe { raw::lfrt_age(trigger.kept(self.caller).slot.head()) };
        (age < i64::MAX).then(|| time::duration(age))
    }
}

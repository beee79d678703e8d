//! Logical and physical actions.

use std::ops::{Deref, DerefMut};

use crate::context::{BorrowableTrigger, Caller, ReactionTrigger};
use crate::handles::Handle;
use crate::module::Hold;
use crate::reactor::fail;
use crate::slot::Slot;

/// An action whose events are timed from the current tag.
pub struct LogicalAction<T>(Action<T>);

/// An action whose events are timed from the physical clock, as a reaction gets it.
pub struct PhysicalAction<T> {
    /// Apart from `shared`, which code can replace with a clone.
    pub(crate) own: Action<T>,
    shared: PhysicalActionRef<T>,
}

/// A clone of a [`PhysicalAction`]. It can be kept, or go to another thread for
/// [`AsyncCtx::schedule_physical`](crate::AsyncCtx::schedule_physical).
pub struct PhysicalActionRef<T>(
    pub(crate) Action<T>,
    #[expect(dead_code, reason = "held to keep the slot")] Hold,
);

/// Any kind of action.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an action", label = "not an action")]
pub trait SchedulableAsAction<T> {
    #[doc(hidden)]
    fn enqueue(&self, caller: Caller, extra_delay: i64, value: Option<T>);
}

pub(crate) struct Action<T> {
    pub slot: Slot<T>,
    /// The reactions of its reactor, beside which the scheduler never writes the slot.
    pub readers: Caller,
}

impl<T> Action<T> {
    fn alias(&self) -> Self {
        Self { slot: self.slot.alias(), readers: self.readers }
    }

    /// To read.
    pub(crate) fn slot_for(&self, caller: Caller) -> &Slot<T> {
        if caller != self.readers {
            fail("only the reactions of an action's own reactor can read it");
        }
        &self.slot
    }

    fn is_present(&self, caller: Caller) -> bool {
        self.slot_for(caller).head().is_present
    }

    fn value(&self, caller: Caller) -> Option<&T> {
        // SAFETY: the value stays until the calling reaction returns. A `BorrowableTrigger` is lent
        // for no longer, and `ReactionCtx` keeps the borrow of any other to itself.
        let value = || unsafe { &*self.slot.value() };
        (self.is_present(caller) && self.slot.head().has_value).then(value)
    }
}

impl<T> LogicalAction<T> {
    pub(crate) fn new(action: Action<T>) -> Self {
        Self(action)
    }
}

impl<T> PhysicalAction<T> {
    pub(crate) fn new(action: Action<T>) -> Self {
        Self { shared: PhysicalActionRef(action.alias(), Hold::new()), own: action }
    }

    /// A handle that outlasts the reaction.
    #[allow(clippy::should_implement_trait, reason = "`Clone` cannot give another type")]
    pub fn clone(&self) -> PhysicalActionRef<T> {
        self.shared.clone()
    }
}

impl<T> Clone for PhysicalActionRef<T> {
    fn clone(&self) -> Self {
        Self(self.0.alias(), Hold::new())
    }
}

impl<T> Deref for PhysicalAction<T> {
    type Target = PhysicalActionRef<T>;

    fn deref(&self) -> &PhysicalActionRef<T> {
        &self.shared
    }
}

impl<T> DerefMut for PhysicalAction<T> {
    fn deref_mut(&mut self) -> &mut PhysicalActionRef<T> {
        &mut self.shared
    }
}

macro_rules! action {
    ($kind:ident, $action:tt) => {
        impl<T> SchedulableAsAction<T> for $kind<T> {
            fn enqueue(&self, _: Caller, extra_delay: i64, value: Option<T>) {
                self.$action.slot.schedule(extra_delay, value);
            }
        }

        impl<T> ReactionTrigger<T> for $kind<T> {
            fn is_present(&self, caller: Caller) -> bool {
                self.$action.is_present(caller)
            }

            fn value(&self, caller: Caller) -> Option<&T> {
                self.$action.value(caller)
            }
        }
    };
    (lent $kind:ident, $action:tt) => {
        action!($kind, $action);

        impl<T> BorrowableTrigger<T> for $kind<T> {}

        impl<T> Handle for $kind<T> {
            fn alias(&self) -> Self {
                Self::new(self.$action.alias())
            }
        }
    };
}

action!(lent LogicalAction, 0);
action!(lent PhysicalAction, own);
action!(PhysicalActionRef, 0);

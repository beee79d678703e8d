//! Logical and physical actions.

use crate::context::ReactionTrigger;
use crate::slot::Slot;

/// An action whose events are timed from the current tag.
pub struct LogicalAction<T>(pub(crate) Slot<T>);

/// An action whose events are timed from the physical clock. A clone can go to another thread, for
/// [`AsyncCtx::schedule_physical`](crate::AsyncCtx::schedule_physical).
pub struct PhysicalActionRef<T>(pub(crate) Slot<T>);

/// Either kind of action.
#[diagnostic::on_unimplemented(message = "`{Self}` is not an action", label = "not an action")]
pub trait SchedulableAsAction<T> {
    #[doc(hidden)]
    fn enqueue(&self, extra_delay: i64, value: Option<T>);
}

impl<T> Clone for PhysicalActionRef<T> {
    fn clone(&self) -> Self {
        Self(self.0.alias())
    }
}

macro_rules! action {
    ($kind:ident) => {
        impl<T> SchedulableAsAction<T> for $kind<T> {
            fn enqueue(&self, extra_delay: i64, value: Option<T>) {
                self.0.schedule(extra_delay, value);
            }
        }

        impl<T> ReactionTrigger<T> for $kind<T> {
            fn is_present(&self) -> bool {
                self.0.head().is_present
            }

            fn value(&self) -> Option<&T> {
                // SAFETY: the event's value stays until a later tag, and no borrow that
                // `ReactionCtx` hands out lasts beyond its reaction.
                (self.is_present() && self.0.head().has_value).then(|| unsafe { &*self.0.value() })
            }
        }
    };
}

action!(LogicalAction);
action!(PhysicalActionRef);

//! Users' code that waits until its thread holds none of the runtime's locks.
//!
//! The scheduler drops values while it is locked, and a destructor may schedule an action or wait
//! for a thread that does. So dead tokens go on a list, which each thread empties after unlocking.
//! A type's own functions cannot wait, so it is what they ask of the runtime that goes on the list.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr;

use lfc_abi::raw::Token;

use crate::context::CONTEXT;
use crate::failure::contain_if_needed;
use crate::token::{destroy, new_token};

/// One thread's list.
pub(crate) struct Deferred {
    /// The newest token, or null. The count of each, which has no other use now, leads to the next.
    newest: Cell<*mut Token>,
    is_in_type_function: Cell<bool>,
}

impl Deferred {
    pub(crate) const fn new() -> Self {
        Self { newest: Cell::new(ptr::null_mut()), is_in_type_function: Cell::new(false) }
    }

    fn add(&self, mut token: Box<Token>) {
        token.ref_count = self.newest.get().expose_provenance();
        self.newest.set(Box::into_raw(token));
    }

    /// Call it with nothing locked.
    #[inline(always)]
    pub(crate) fn run(&self) {
        if self.is_pending() {
            self.run_oldest_first();
        }
    }

    #[inline(always)]
    pub(crate) fn is_pending(&self) -> bool {
        !self.newest.get().is_null()
    }

    #[cold]
    #[inline(never)]
    fn run_oldest_first(&self) {
        let take = |list: &Self| {
            let newest = ptr::NonNull::new(list.newest.get())?;
            // SAFETY: `add` made it from a box, and it leaves the list here.
            let token = unsafe { Box::from_raw(newest.as_ptr()) };
            list.newest.set(ptr::with_exposed_provenance_mut(token.ref_count));
            Some(token)
        };
        while !self.newest.get().is_null() && !self.is_in_type_function.get() {
            let reversed = Self::new();
            std::iter::from_fn(|| take(self)).for_each(|token| reversed.add(token));
            std::iter::from_fn(|| take(&reversed)).for_each(|token| {
                let token = *token;
                contain_if_needed(|| destroy(token));
            });
        }
    }
}

/// [`Deferred::run`], for the calling thread.
pub(crate) fn run() {
    CONTEXT.with(|context| context.deferred.run());
}

pub(crate) fn destroy_later(token: Box<Token>) {
    CONTEXT.with(|context| context.deferred.add(token));
}

/// Wraps a call of `encode`, `decode`, `duplicate` or `assign`, which may come under a lock.
/// `None` if it fails the federate.
#[inline]
pub(crate) fn in_type_function<T>(call: impl FnOnce() -> T) -> Option<T> {
    CONTEXT.with(|context| {
        let outer = context.deferred.is_in_type_function.replace(true);
        // `lfrt_schedule` locks at once for a reaction.
        let reaction = context.reaction.take();
        let result = contain_if_needed(call);
        context.reaction.set(reaction);
        context.deferred.is_in_type_function.set(outer);
        result
    })
}

/// Does something for users' code that takes a lock: now, or else later, and then returns `None`.
#[inline]
pub(crate) fn when_unlocked<T, F: FnOnce() -> T + 'static>(action: F) -> Option<T> {
    unsafe extern "C" fn call<T, F: FnOnce() -> T>(action: *mut c_void) {
        // SAFETY: it is the box below, and a token is destroyed once.
        (unsafe { Box::from_raw(action.cast::<F>()) })();
    }
    if !CONTEXT.with(|context| context.deferred.is_in_type_function.get()) {
        return Some(action());
    }
    destroy_later(new_token(Box::into_raw(Box::new(action)).cast(), 1, Some(call::<T, F>)));
    None
}

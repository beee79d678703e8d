//! Counted references to the values that reactions allocate.

use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use lfc_abi::raw::{Destructor, Token};

use crate::deferred;

/// One reference to a token.
pub(crate) struct TokenRef(NonNull<Token>);

// SAFETY: the count is atomic, and a value does not change once it has been sent.
unsafe impl Send for TokenRef {}

impl TokenRef {
    /// # Safety
    /// `token` is null or live.
    pub(crate) unsafe fn retain(token: *mut Token) -> Option<Self> {
        let token = Self(NonNull::new(token)?);
        token.count().fetch_add(1, Ordering::Relaxed);
        Some(token)
    }

    /// # Safety
    /// `token` is null, or the caller gives up a reference to it.
    pub(crate) unsafe fn adopt(token: *mut Token) -> Option<Self> {
        NonNull::new(token).map(Self)
    }

    /// Hands the reference over to the caller.
    pub(crate) fn into_raw(token: Option<Self>) -> *mut Token {
        token.map_or(std::ptr::null_mut(), |token| ManuallyDrop::new(token).0.as_ptr())
    }

    pub(crate) fn size(&self) -> usize {
        let token = self.0.as_ptr();
        // SAFETY: the token lives as long as this reference, and these are set before it is sent.
        unsafe { (*token).length.saturating_mul((*token).element_size).max((*token).footprint) }
    }

    /// Returns the token if this was its last reference.
    ///
    /// # Safety
    /// The reference is neither used nor dropped after this.
    unsafe fn give_up(&self) -> Option<Box<Token>> {
        let is_last = self.count().fetch_sub(1, Ordering::AcqRel) == 1;
        // SAFETY: `lfrt_token_new` made it from a box, and nobody else has it now.
        is_last.then(|| unsafe { Box::from_raw(self.0.as_ptr()) })
    }

    fn count(&self) -> &AtomicUsize {
        // SAFETY: the token lives as long as this reference, and only atomics change its count.
        unsafe { AtomicUsize::from_ptr(&raw mut (*self.0.as_ptr()).ref_count) }
    }
}

impl Clone for TokenRef {
    fn clone(&self) -> Self {
        self.count().fetch_add(1, Ordering::Relaxed);
        Self(self.0)
    }
}

/// The runtime's own references may go while it holds a lock.
impl Drop for TokenRef {
    fn drop(&mut self) {
        // SAFETY: the reference is not used again.
        if let Some(token) = unsafe { self.give_up() }.filter(|token| token.destructor.is_some()) {
            deferred::destroy_later(token);
        }
    }
}

pub(crate) fn new_token(value: *mut c_void, length: usize, destructor: Destructor) -> Box<Token> {
    Box::new(Token {
        value,
        length,
        ref_count: 0,
        destructor,
        copy_constructor: None,
        element_size: 0,
        footprint: 0,
        owner: std::ptr::null_mut(),
    })
}

/// For a token that nobody refers to any more.
pub(crate) fn destroy(token: Token) {
    if let Some(destructor) = token.destructor {
        // SAFETY: the token's maker gave this destructor for this owner, or else this value.
        unsafe { destructor(if token.owner.is_null() { token.value } else { token.owner }) };
    }
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_token_new(value: *mut c_void, length: usize, drop: Destructor) -> *mut Token {
    Box::into_raw(new_token(value, length, drop))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_token_retain(token: *mut Token) {
    // SAFETY: the header asks for a token that is null or live.
    TokenRef::into_raw(unsafe { TokenRef::retain(token) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_token_release(token: *mut Token) {
    // SAFETY: the header asks the caller to hold a reference, and `ManuallyDrop` lets it go once.
    let last = unsafe { TokenRef::adopt(token).and_then(|it| ManuallyDrop::new(it).give_up()) };
    if let Some(token) = last {
        deferred::when_unlocked(|| destroy(*token));
    }
}

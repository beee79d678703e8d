//! Counted references to the values that reactions allocate.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use lfc_abi::raw::{Destructor, Token};

/// One reference to a token.
pub struct TokenRef(NonNull<Token>);

// SAFETY: the count is atomic, and a value does not change once it has been sent.
unsafe impl Send for TokenRef {}

impl TokenRef {
    /// # Safety
    /// `token` is null or live.
    pub unsafe fn retain(token: *mut Token) -> Option<Self> {
        let token = Self(NonNull::new(token)?);
        token.count().fetch_add(1, Ordering::Relaxed);
        Some(token)
    }

    /// # Safety
    /// `token` is null, or the caller gives up a reference to it.
    pub unsafe fn adopt(token: *mut Token) -> Option<Self> {
        NonNull::new(token).map(Self)
    }

    /// Hands the reference over to the caller.
    pub fn into_raw(token: Option<Self>) -> *mut Token {
        token.map_or(std::ptr::null_mut(), |token| std::mem::ManuallyDrop::new(token).0.as_ptr())
    }

    pub fn size(&self) -> usize {
        let token = self.0.as_ptr();
        // SAFETY: the token lives as long as this reference, and these two are set before it is sent.
        unsafe { (*token).length.saturating_mul((*token).element_size) }
    }

    fn count(&self) -> &AtomicUsize {
        // SAFETY: the token lives as long as this reference, and only atomics change its count.
        unsafe { AtomicUsize::from_ptr(&raw mut (*self.0.as_ptr()).ref_count) }
    }
}

impl Drop for TokenRef {
    fn drop(&mut self) {
        if self.count().fetch_sub(1, Ordering::AcqRel) == 1 {
            // SAFETY: this was the last reference to a box from `lfrt_token_new`.
            let token = unsafe { Box::from_raw(self.0.as_ptr()) };
            if let Some(destructor) = token.destructor {
                // SAFETY: the token's maker gave this destructor for this value.
                unsafe { destructor(token.value) };
            }
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn lfrt_token_new(value: *mut c_void, length: usize, drop: Destructor) -> *mut Token {
    Box::into_raw(Box::new(Token {
        value,
        length,
        ref_count: 0,
        destructor: drop,
        copy_constructor: None,
        element_size: 0,
    }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_token_retain(token: *mut Token) {
    // SAFETY: the header asks for a token that is null or live.
    TokenRef::into_raw(unsafe { TokenRef::retain(token) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_token_release(token: *mut Token) {
    // SAFETY: the header asks the caller to hold a reference.
    drop(unsafe { TokenRef::adopt(token) });
}

//! What `liblfdds.so` does for the runtime. Both compile this file, perhaps with different compilers.
//!
//! A [`Span`] that the library gives lasts until the thread's next call. An error is one with text,
//! and success is an empty one.

#![allow(dead_code, reason = "each side only writes some of it")]

use std::ffi::c_void;

/// Names a participant, a reader or a writer. Those of one participant share their first 12 bytes.
pub(crate) type Guid = [u8; 16];

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Span(*const u8, usize);

impl Span {
    pub(crate) fn of(bytes: &(impl AsRef<[u8]> + ?Sized)) -> Self {
        Self(bytes.as_ref().as_ptr(), bytes.as_ref().len())
    }

    /// # Safety
    /// What it was made of is still there, for as long as the result is used.
    pub(crate) unsafe fn bytes<'a>(self) -> &'a [u8] {
        // SAFETY: the caller vouches for it.
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }

    /// # Safety
    /// What it was made of is still there.
    pub(crate) unsafe fn text(self) -> String {
        // SAFETY: the caller vouches for it.
        String::from_utf8_lossy(unsafe { self.bytes() }).into()
    }
}

/// Names one sample.
#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Identity {
    pub guid: Guid,
    pub number: i64,
}

/// Times are nanoseconds, and `i64::MAX` is none.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Qos {
    pub is_reliable: bool,
    pub is_durable: bool,
    pub depth: i32,
    pub deadline: i64,
    pub lifespan: i64,
    pub lease: i64,
}

/// Each is what `peer` does, or has to do with `own`.
#[repr(C)]
pub(crate) enum Event {
    /// The time has passed, or someone has called `leave`.
    Nothing,
    /// `related` is all zeros if it has none. The message has its CDR header.
    Sample {
        own: Guid,
        peer: Identity,
        related: Identity,
        message: Span,
    },
    /// A reader or a writer, of any topic.
    Found {
        peer: Guid,
        topic: Span,
        ty: Span,
        user_data: Span,
    },
    Lost {
        peer: Guid,
    },
    Matched {
        own: Guid,
        peer: Guid,
    },
    /// With the name of the policy.
    Incompatible {
        own: Guid,
        policy: Span,
    },
}

/// A participant can be used from any thread, but only one calls `next`. So can a bag, by one at a time.
#[repr(C)]
pub(crate) struct Functions {
    pub join: extern "C" fn(
        domain: u16,
        is_local: bool,
        participant: &mut *mut c_void,
        guid: &mut Guid,
    ) -> Span,
    pub add: unsafe extern "C" fn(
        *mut c_void,
        is_writer: bool,
        topic: Span,
        ty: Span,
        qos: &Qos,
        guid: &mut Guid,
    ) -> Span,
    /// Gives the sample's number. It waits a little if readers are far behind, and then fails.
    pub write: unsafe extern "C" fn(
        *mut c_void,
        writer: &Guid,
        message: Span,
        related: Option<&Identity>,
        number: &mut i64,
    ) -> Span,
    /// Waits a little until readers have all that it wrote.
    pub flush: unsafe extern "C" fn(*mut c_void, writer: &Guid),
    pub next: unsafe extern "C" fn(*mut c_void, patience_ms: u32) -> Event,
    /// Tells its peers that it is gone, and wakes `next`. All later calls do nothing.
    pub leave: unsafe extern "C" fn(*mut c_void),
    pub free: unsafe extern "C" fn(*mut c_void),

    pub open_bag: unsafe extern "C" fn(path: Span, bag: &mut *mut c_void) -> Span,
    /// In the order of the file. At the end, the topic is empty.
    pub read_bag: unsafe extern "C" fn(*mut c_void, message: &mut BagMessage) -> Span,
    pub close_bag: unsafe extern "C" fn(*mut c_void),
}

#[repr(C)]
pub(crate) struct BagMessage {
    pub topic: Span,
    pub ty: Span,
    /// When it was received, from 1970.
    pub time: u64,
    pub data: Span,
}

//! Loads `liblfdds.so`, and calls it safely.

use std::ffi::c_void;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::OnceLock;

use crate::interface::{self, BagMessage, Functions, Guid, Identity, Qos, Span};

/// It stays loaded, since its threads may outlive any run.
fn functions(directory: &Path) -> Result<&'static Functions, String> {
    static LOADED: OnceLock<Result<&'static Functions, String>> = OnceLock::new();
    // SAFETY: the build has made this library from the same `interface.rs`.
    let load = || unsafe {
        let library = libloading::Library::new(directory.join(lfc_program::DDS_LIBRARY))?;
        let get = *library.get::<extern "C" fn() -> &'static Functions>(b"lfdds_functions\0")?;
        std::mem::forget(library);
        Ok(get())
    };
    let explain =
        |error: libloading::Error| format!("cannot load {}: {error}", lfc_program::DDS_LIBRARY);
    LOADED.get_or_init(|| load().map_err(explain)).clone()
}

/// `error` is what the library has just given.
fn outcome<T>(error: Span, value: T) -> Result<T, String> {
    // SAFETY: this thread has made no call since.
    Some(unsafe { error.text() }).filter(|it| !it.is_empty()).map_or(Ok(value), Err)
}

pub(crate) struct Participant {
    functions: &'static Functions,
    handle: *mut c_void,
    pub guid: Guid,
}

// SAFETY: the library locks what its functions share.
unsafe impl Send for Participant {}
// SAFETY: the library locks what its functions share, and only a session's own thread calls `next`.
unsafe impl Sync for Participant {}

/// As [`interface::Event`].
pub(crate) enum Event<'a> {
    Sample { own: Guid, peer: Identity, related: Identity, message: &'a [u8] },
    Found(Guid, Peer),
    Lost(Guid),
    Matched { own: Guid, peer: Guid },
    Incompatible { own: Guid, policy: String },
}

/// A reader or a writer, with the names that DDS has.
pub(crate) struct Peer {
    pub topic: String,
    pub ty: String,
    pub user_data: String,
}

impl Participant {
    pub(crate) fn join(directory: &Path, domain: u16, is_local: bool) -> Result<Self, String> {
        let (functions, mut handle, mut guid) =
            (functions(directory)?, null_mut(), Guid::default());
        outcome((functions.join)(domain, is_local, &mut handle, &mut guid), ())?;
        Ok(Self { functions, handle, guid })
    }

    pub(crate) fn add(
        &self,
        is_writer: bool,
        topic: &str,
        ty: &str,
        qos: &Qos,
    ) -> Result<Guid, String> {
        let mut guid = Guid::default();
        // SAFETY: the handle is live, and so are the spans.
        let error = unsafe {
            (self.functions.add)(
                self.handle,
                is_writer,
                Span::of(topic),
                Span::of(ty),
                qos,
                &mut guid,
            )
        };
        outcome(error, guid)
    }

    pub(crate) fn write(
        &self,
        writer: &Guid,
        message: &[u8],
        related: Option<&Identity>,
    ) -> Result<i64, String> {
        let mut number = 0;
        // SAFETY: the handle is live, and so is the span.
        let error = unsafe {
            (self.functions.write)(self.handle, writer, Span::of(message), related, &mut number)
        };
        outcome(error, number)
    }

    pub(crate) fn flush(&self, writer: &Guid) {
        // SAFETY: the handle is live.
        unsafe { (self.functions.flush)(self.handle, writer) }
    }

    pub(crate) fn leave(&self) {
        // SAFETY: the handle is live.
        unsafe { (self.functions.leave)(self.handle) }
    }

    pub(crate) fn next(&self, patience_ms: u32, then: impl FnOnce(Option<Event>)) {
        use interface::Event as Raw;
        // SAFETY: the handle is live, and an event's spans last until the next is asked for.
        then(unsafe {
            match (self.functions.next)(self.handle, patience_ms) {
                Raw::Nothing => None,
                Raw::Sample { own, peer, related, message } => {
                    Some(Event::Sample { own, peer, related, message: message.bytes() })
                }
                Raw::Found { peer, topic, ty, user_data } => Some(Event::Found(
                    peer,
                    Peer { topic: topic.text(), ty: ty.text(), user_data: user_data.text() },
                )),
                Raw::Lost { peer } => Some(Event::Lost(peer)),
                Raw::Matched { own, peer } => Some(Event::Matched { own, peer }),
                Raw::Incompatible { own, policy } => {
                    Some(Event::Incompatible { own, policy: policy.text() })
                }
            }
        });
    }
}

impl Drop for Participant {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is never used again.
        unsafe { (self.functions.free)(self.handle) }
    }
}

/// An MCAP file.
pub(crate) struct Mcap(&'static Functions, *mut c_void);

pub(crate) struct Stored<'a> {
    pub topic: &'a [u8],
    pub ty: &'a [u8],
    pub time: u64,
    pub data: &'a [u8],
}

impl Mcap {
    pub(crate) fn open(directory: &Path, path: &Path) -> Result<Self, String> {
        let (functions, mut handle) = (functions(directory)?, null_mut());
        let name = Span::of(path.as_os_str().as_bytes());
        // SAFETY: the span outlasts the call.
        outcome(unsafe { (functions.open_bag)(name, &mut handle) }, ())?;
        Ok(Self(functions, handle))
    }

    pub(crate) fn next(&mut self) -> Result<Option<Stored<'_>>, String> {
        let none = Span::of("");
        let mut found = BagMessage { topic: none, ty: none, time: 0, data: none };
        // SAFETY: the handle is live, and the spans last until the next call, which needs `&mut self`.
        unsafe {
            outcome((self.0.read_bag)(self.1, &mut found), ())?;
            let stored = Stored {
                topic: found.topic.bytes(),
                ty: found.ty.bytes(),
                time: found.time,
                data: found.data.bytes(),
            };
            Ok(Some(stored).filter(|it| !it.topic.is_empty()))
        }
    }
}

impl Drop for Mcap {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is never used again.
        unsafe { (self.0.close_bag)(self.1) }
    }
}

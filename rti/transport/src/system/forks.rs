//! Keeps a file from the children that users' code forks with no `exec`, as Python's
//! `multiprocessing` does. Such a child may outlive the run, and would keep its addresses taken.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::Once;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

const FREE: i32 = -1;
/// A child can take no lock. Files beyond these are inherited as any other.
static FILES: [AtomicI32; 256] = [const { AtomicI32::new(FREE) }; 256];

/// While it lives, a child of this process has the file closed. Drop it before the file.
pub struct CloseOnFork(Option<&'static AtomicI32>);

impl CloseOnFork {
    /// The file must belong to a thread that never forks, so that no child closes it again.
    pub fn new(file: BorrowedFd) -> Self {
        static REGISTRATION: Once = Once::new();
        // SAFETY: the handler makes only calls that are safe in a child.
        REGISTRATION.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(close_all)) });
        let take =
            |it: &&AtomicI32| it.compare_exchange(FREE, file.as_raw_fd(), SeqCst, SeqCst).is_ok();
        Self(FILES.iter().find(take))
    }
}

impl Drop for CloseOnFork {
    fn drop(&mut self) {
        self.0.inspect(|place| place.store(FREE, SeqCst));
    }
}

extern "C" fn close_all() {
    for file in FILES.iter().map(|it| it.swap(FREE, SeqCst)).filter(|&it| it != FREE) {
        // SAFETY: the thread that owns it is not in this child.
        unsafe { libc::close(file) };
    }
}

//! How the processes that share a file agree on who replaces it, and when. Each role is a lock on one
//! byte, which belongs to an open file and so ends with a process that is killed.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

/// At most one holds each, among all who have opened the file.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// Replaces the file from time to time.
    Replacer = 0,
    /// Is doing so now, and may not see what is appended any more.
    Finisher = 1,
}

impl Role {
    /// Returns whether it was free, or was already this file's.
    pub(crate) fn take(self, file: &File) -> io::Result<bool> {
        match self.control(file, libc::F_OFD_SETLK, libc::F_WRLCK) {
            Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
                Ok(false)
            }
            outcome => outcome.map(|_| true),
        }
    }

    pub(crate) fn give_up(self, file: &File) -> io::Result<()> {
        self.control(file, libc::F_OFD_SETLK, libc::F_UNLCK).map(drop)
    }

    /// Whether another has it. To ask takes no lock, so one who is stopped here holds nobody up.
    pub(crate) fn is_taken(self, file: &File) -> io::Result<bool> {
        self.control(file, libc::F_OFD_GETLK, libc::F_WRLCK).map(|kind| kind != libc::F_UNLCK)
    }

    /// Returns the kind of lock that the call reports.
    #[allow(unsafe_code)]
    fn control(self, file: &File, command: i32, kind: i32) -> io::Result<i32> {
        // SAFETY: it consists of integers.
        let mut lock: libc::flock = unsafe { std::mem::zeroed() };
        (lock.l_type, lock.l_start, lock.l_len) = (kind as _, self as _, 1);
        // SAFETY: the descriptor is open, and these commands read and write only that structure.
        match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(lock.l_type.into()),
        }
    }
}

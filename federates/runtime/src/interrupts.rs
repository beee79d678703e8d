//! The first SIGINT or SIGTERM stops the run in order, and the second ends the process. Before
//! the run, the first does.

use std::ffi::c_int;
use std::io::Read;
use std::os::fd::IntoRawFd;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use crate::failure::{fail, say, spawn};
use crate::process::{self, Links};

const SIGNALS: [c_int; 2] = [libc::SIGINT, libc::SIGTERM];

/// Leads from the handler, which may do almost nothing, to a thread, while the run can be stopped.
static PIPE: AtomicI32 = AtomicI32::new(-1);

extern "C" fn handle(signal: c_int) {
    let pipe = PIPE.swap(-1, SeqCst);
    // SAFETY: these calls are allowed in a handler, and the byte outlives the write.
    unsafe {
        if pipe >= 0 {
            libc::write(pipe, [signal as u8].as_ptr().cast(), 1);
        } else if libc::getpid() == 1 {
            // Linux drops a signal that the first process of a container does not handle.
            libc::_exit(128 + signal);
        } else {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
}

/// Call it first of all. A signal that users' code handles later is theirs.
pub fn catch() {
    for signal in SIGNALS {
        // SAFETY: the handler is fit for any signal. A shell has its background jobs ignore one.
        unsafe {
            if libc::signal(signal, handle as *const () as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

/// Call it when the run can be stopped.
pub fn listen() {
    let (mut signals, pipe) = std::io::pipe().unwrap_or_else(|e| fail(format!("no pipe: {e}")));
    PIPE.store(pipe.into_raw_fd(), SeqCst);
    spawn("lf-interrupts", move || {
        let mut signal = [0];
        if signals.read_exact(&mut signal).is_ok() {
            let process = process::get();
            if !matches!(process.links, Links::Federated(_)) {
                say("note", "stopping; press Ctrl-C again to end at once");
            }
            process::set_status(128 + i32::from(signal[0]));
            process::partitions()[0].change(|scheduler| match process.links {
                Links::Alone => scheduler.lose_coordinator(),
                _ => scheduler.interrupt(),
            });
            process.flush();
            crate::deferred::run();
        }
    });
}

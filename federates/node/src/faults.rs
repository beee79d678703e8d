//! Turns a write to a tensor that is mapped read-only into an error that says so.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use lfc_abi::raw;

use crate::blocks;
use crate::host::federate;

/// Node's, which WebAssembly's bounds checks rely on.
static EARLIER: OnceLock<libc::sigaction> = OnceLock::new();
/// The `si_code` of an access that a mapping does not allow.
const SEGV_ACCERR: c_int = 2;

pub(crate) fn report_write() {
    let message = c"a tensor that was received is read-only, but has been written; \
        declare a `mutable input`, or write to its `clone()`";
    // SAFETY: the message is a C string.
    unsafe { raw::lfrt_report_failure(federate(), message.as_ptr()) };
}

pub(crate) fn explain_writes() {
    // SAFETY: zeros are a valid `sigaction`, and Node never unloads the handler.
    EARLIER.get_or_init(|| unsafe {
        let [mut action, mut earlier]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_sigaction = on_fault as *const () as libc::sighandler_t;
        action.sa_flags = libc::SA_SIGINFO;
        libc::sigaction(libc::SIGSEGV, &action, &mut earlier);
        earlier
    });
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
    // SAFETY: the kernel gives the details of the fault, and `SA_SIGINFO` a handler's signature.
    unsafe {
        // Only JavaScript writes there, and it holds none of the runtime's locks.
        if (*info).si_code == SEGV_ACCERR && blocks::is_in_view((*info).si_addr().addr()) {
            report_write();
            // Other federates share the process, but this thread cannot get past the write.
            libc::_exit(1);
        }
        match EARLIER.get() {
            Some(earlier) if earlier.sa_flags & libc::SA_SIGINFO != 0 => {
                std::mem::transmute::<usize, Handler>(earlier.sa_sigaction)(signal, info, context);
            }
            Some(earlier) => {
                libc::sigaction(signal, earlier, std::ptr::null_mut());
                libc::raise(signal);
            }
            // The fault comes again, until the handler is known.
            None => {}
        }
    }
}

//! How users' code fails a run.

use std::ffi::{CStr, c_char};

use super::{meant, own_job};
use crate::failure::leave;
use crate::federate::Federate;

#[unsafe(no_mangle)]
extern "C" fn lfrt_mark_failed(federate: Option<&'static Federate>) {
    meant(federate).inspect(|federate| federate.process.set_status(1));
}

#[expect(clippy::disallowed_macros, reason = "with no run, there is no embedder to tell")]
#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_report_failure(
    federate: Option<&'static Federate>,
    message: *const c_char,
) {
    // SAFETY: the header asks for a C string, and it is copied before this returns.
    let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
    let Some(federate) = meant(federate) else { return eprintln!("error: {message}") };
    fail_in_own_job(federate, &message);
}

/// Fails the federate, and names the reaction that the calling thread runs for it, if any.
pub(super) fn fail_in_own_job(federate: &'static Federate, message: &str) {
    let job = own_job().filter(|(partition, _)| std::ptr::eq(partition.federate, federate));
    let Some((partition, job)) = job else { return federate.fail(message) };
    let reaction = federate.plan.program.describe_reaction(job.reaction);
    federate.fail(format!("{message}\n  in {reaction} at tag {}", partition.current.get()));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn lfrt_fail(federate: Option<&'static Federate>, message: *const c_char) -> ! {
    // SAFETY: the header asks the same of both.
    unsafe { lfrt_report_failure(federate, message) };
    // With no run to tell, as in a guest that is built on its own, nothing would ever end the wait.
    if meant(federate).is_none() {
        #[expect(clippy::disallowed_methods)]
        std::process::exit(1);
    }
    leave()
}

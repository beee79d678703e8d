//! How the calling thread competes for a core.

/// The thread keeps its share of time, but takes no core from another at the moment that it is woken.
pub fn never_preempt() {
    // SAFETY: the settings are integers, and they change only how this thread is scheduled.
    unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed()) };
}

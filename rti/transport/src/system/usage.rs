//! How much processor time and memory this process uses.

/// Counts processor time. Any thread of the process can read it.
#[derive(Clone, Copy, PartialEq)]
pub struct CpuClock(libc::clockid_t);

impl CpuClock {
    /// That of all threads together, past and present.
    pub const PROCESS: Self = Self(libc::CLOCK_PROCESS_CPUTIME_ID);

    /// The calling thread's.
    pub fn of_current_thread() -> Self {
        let mut clock = libc::CLOCK_THREAD_CPUTIME_ID;
        // SAFETY: the thread is alive, and the clock is an integer.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        Self(clock)
    }

    /// In nanoseconds. It is 0 once its thread has ended.
    pub fn read(self) -> i64 {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the time outlives the call, which refuses a clock that is gone.
        unsafe { libc::clock_gettime(self.0, &mut time) };
        time.tv_sec * 1_000_000_000 + time.tv_nsec
    }
}

/// `None` where `/proc` is missing.
pub fn resident_bytes() -> Option<u64> {
    let status = std::fs::read("/proc/self/status").ok()?;
    let status = String::from_utf8_lossy(&status);
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

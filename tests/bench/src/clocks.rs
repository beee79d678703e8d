//! The clocks that `std` does not offer.

use std::time::Duration;
use std::{io, mem};

fn read_clock(clock: libc::clockid_t) -> io::Result<Duration> {
    // SAFETY: a `timespec` is integers, for which zero is valid.
    let mut time: libc::timespec = unsafe { mem::zeroed() };
    // SAFETY: the pointer is to a live `timespec`.
    match unsafe { libc::clock_gettime(clock, &mut time) } {
        0 => Ok(Duration::new(time.tv_sec as u64, time.tv_nsec as u32)),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The clock of the readings that are times, which all processes share.
pub fn monotonic_nanos() -> u128 {
    read_clock(libc::CLOCK_MONOTONIC).expect("Linux has this clock").as_nanos()
}

/// How long all threads of a process have run. `/proc` would round this to 10 ms.
pub fn processor_time(process: libc::pid_t) -> io::Result<Duration> {
    let mut clock = 0;
    // SAFETY: the pointer is to a live `clockid_t`.
    match unsafe { libc::clock_getcpuclockid(process, &mut clock) } {
        0 => read_clock(clock),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

/// How long the processes have run that this one has waited for, and those that they waited for.
pub fn processor_time_of_children() -> Duration {
    // SAFETY: an `rusage` is integers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: the pointer is to a live `rusage`.
    unsafe { libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage) };
    let span = |it: libc::timeval| Duration::new(it.tv_sec as u64, 1000 * it.tv_usec as u32);
    span(usage.ru_utime) + span(usage.ru_stime)
}

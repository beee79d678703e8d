//! The least that a 1 kHz loop can be: a thread that sleeps until each tick.

use std::{io, mem, ptr, thread};

use anyhow::{Result, ensure};

use crate::clocks::monotonic_nanos;
use crate::samples::Samples;

const PERIOD: u128 = 1_000_000;
const SECOND: u128 = 1_000_000_000;

/// How many microseconds late each tick is. `priority` is under `SCHED_FIFO`.
pub fn lags(ticks: u64, priority: Option<i32>) -> Result<Samples> {
    let run = move || {
        // SAFETY: it takes integers. The runtime's threads have the same slack.
        unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1_u64) };
        if let Some(priority) = priority {
            // SAFETY: the settings are integers, and they concern only this thread.
            let refused = unsafe {
                let mut settings: libc::sched_param = mem::zeroed();
                settings.sched_priority = priority;
                libc::sched_setscheduler(0, libc::SCHED_FIFO, &settings) != 0
            };
            ensure!(!refused, "cannot have priority {priority}: {}", io::Error::last_os_error());
        }
        let start = monotonic_nanos();
        Ok(Samples::new((1..=ticks).map(|tick| lag_at(start + u128::from(tick) * PERIOD))))
    };
    thread::spawn(run).join().expect("the loop does not panic")
}

fn lag_at(due: u128) -> f64 {
    let time = libc::timespec { tv_sec: (due / SECOND) as _, tv_nsec: (due % SECOND) as _ };
    loop {
        // SAFETY: the pointer is to a live `timespec`.
        unsafe {
            libc::clock_nanosleep(
                libc::CLOCK_MONOTONIC,
                libc::TIMER_ABSTIME,
                &time,
                ptr::null_mut(),
            )
        };
        if let Some(lag) = monotonic_nanos().checked_sub(due) {
            return lag as f64 / 1e3;
        }
    }
}

//! How a thread competes for a core, and for which cores.

use std::collections::BTreeSet;
use std::io;
use std::os::unix::thread::JoinHandleExt;
use std::thread::JoinHandle;

use rustix::process::{Resource, getrlimit};

/// The thread keeps its share of time, but takes no core from another at the moment that it is woken.
pub fn never_preempt() {
    // SAFETY: the settings are integers, and they change only how this thread is scheduled.
    unsafe { libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed()) };
}

/// The threads that `start` starts never get a signal that is meant for the process.
pub fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    // SAFETY: zeros are an empty set, and only this thread's mask changes.
    let before = unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
        before
    };
    let result = start();
    // SAFETY: it is the mask that the thread had.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut()) };
    result
}

/// A policy, with its priority.
#[derive(Clone, Copy)]
pub struct Priority {
    policy: libc::c_int,
    level: libc::c_int,
}

impl Priority {
    /// The calling thread's.
    pub fn current() -> Self {
        // SAFETY: the settings are integers, and the calls only read this thread's.
        unsafe {
            let mut settings: libc::sched_param = std::mem::zeroed();
            libc::sched_getparam(0, &mut settings);
            Self { policy: libc::sched_getscheduler(0), level: settings.sched_priority }
        }
    }

    /// `SCHED_FIFO`.
    pub fn real_time(level: u32) -> Self {
        Self { policy: libc::SCHED_FIFO, level: level.cast_signed() }
    }

    /// The highest that needs no capability, as `ulimit -r` shows it.
    pub fn limit() -> u64 {
        getrlimit(Resource::Rtprio).current.unwrap_or(u64::MAX)
    }
}

/// A thread of this process. Whoever holds one must see to it that the thread has not ended.
#[derive(Clone, Copy, PartialEq)]
pub struct Thread(libc::pthread_t);

impl Thread {
    /// The calling one.
    pub fn current() -> Self {
        // SAFETY: it only reads the thread's own pointer.
        Self(unsafe { libc::pthread_self() })
    }

    /// One that the caller has started.
    pub fn of(handle: &JoinHandle<()>) -> Self {
        Self(handle.as_pthread_t())
    }

    /// The threads and processes that it starts do not inherit this.
    pub fn set_priority(self, Priority { policy, level }: Priority) -> io::Result<()> {
        // SAFETY: the thread is alive, and the settings are integers.
        result(unsafe {
            let mut settings: libc::sched_param = std::mem::zeroed();
            settings.sched_priority = level;
            libc::pthread_setschedparam(self.0, policy | libc::SCHED_RESET_ON_FORK, &settings)
        })
    }

    /// Linux leaves out those that it cannot give, and fails only if none is left.
    pub fn set_cores(self, cores: &BTreeSet<u16>) -> io::Result<()> {
        // SAFETY: the thread is alive, zeros are an empty set, and `CPU_SET` checks its bounds.
        result(unsafe {
            let mut set: libc::cpu_set_t = std::mem::zeroed();
            cores.iter().for_each(|&core| libc::CPU_SET(core.into(), &mut set));
            libc::pthread_setaffinity_np(self.0, size_of_val(&set), &set)
        })
    }
}

/// Those that the calling thread may run on.
pub fn current_cores() -> io::Result<BTreeSet<u16>> {
    let set = rustix::thread::sched_getaffinity(None)?;
    let all = 0..rustix::thread::CpuSet::MAX_CPU as u16;
    Ok(all.filter(|&core| set.is_set(core.into())).collect())
}

fn result(code: libc::c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}

//! What threads sleep on.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::time::{Duration, Instant};

use rustix::event::{EventfdFlags, eventfd};
use rustix::time::{self, Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags};
use smallvec::SmallVec;

/// They are only numbers, so that a thread can sleep on them without the lock of their owner.
pub struct WaitSet(SmallVec<[libc::pollfd; 32]>);

impl FromIterator<RawFd> for WaitSet {
    fn from_iter<T: IntoIterator<Item = RawFd>>(files: T) -> Self {
        let mut all = Self(SmallVec::new());
        files.into_iter().for_each(|file| all.add(file));
        all
    }
}

impl WaitSet {
    /// The file must stay open while the set is used.
    pub fn add(&mut self, fd: RawFd) {
        self.0.push(libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    }

    /// Returns when one is readable, at this time, or after a signal.
    pub fn sleep(&mut self, until: Option<Instant>) {
        let left = until.map(|time| time.saturating_duration_since(Instant::now()));
        let left = left.map(|left| libc::timespec {
            tv_sec: left.as_secs() as _,
            tv_nsec: left.subsec_nanos().into(),
        });
        let left = left.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: the list has this many entries, and the time is null or outlives the call.
        unsafe { libc::ppoll(self.0.as_mut_ptr(), self.0.len() as _, left, std::ptr::null()) };
    }

    /// After a sleep, for each file in the order of adding.
    pub fn are_ready(&self) -> impl Iterator<Item = bool> {
        self.0.iter().map(|file| file.revents != 0)
    }

    /// As of the last sleep. False for a file that is not in the set.
    pub fn is_ready(&self, file: &impl AsRawFd) -> bool {
        self.0.iter().any(|it| it.fd == file.as_raw_fd() && it.revents != 0)
    }
}

/// Asks without waiting.
pub fn is_readable(file: &OwnedFd) -> bool {
    let mut files = WaitSet::from_iter([file.as_raw_fd()]);
    files.sleep(Some(Instant::now()));
    files.is_ready(file)
}

/// Likewise.
pub fn is_writable(file: &impl AsRawFd) -> bool {
    let mut files = WaitSet::from_iter([file.as_raw_fd()]);
    files.0[0].events = libc::POLLOUT;
    files.sleep(Some(Instant::now()));
    files.is_ready(file)
}

/// Readable from a call of `wake` until one of `reset`.
pub struct Waker(pub OwnedFd);

/// Readable once in each period, while it is on.
pub struct Ticker(pub OwnedFd);

impl Waker {
    /// It is not readable until it is woken.
    pub fn new() -> io::Result<Self> {
        Ok(Self(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?))
    }

    /// Makes it readable until [`Self::reset`]. Any thread may call it, and it never blocks.
    pub fn wake(&self) {
        rustix::io::write(&self.0, &1u64.to_ne_bytes()).ok();
    }

    /// Call it before looking for work, so that no wake-up is lost.
    pub fn reset(&self) {
        rustix::io::read(&self.0, &mut [0; size_of::<u64>()]).ok();
    }
}

impl Ticker {
    /// It starts turned off.
    pub fn new() -> io::Result<Self> {
        Ok(Self(time::timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?))
    }

    /// Zero turns it off.
    pub fn set(&self, period: Duration) {
        let period = period.try_into().expect("the period is short");
        let setting = Itimerspec { it_interval: period, it_value: period };
        time::timerfd_settime(&self.0, TimerfdTimerFlags::empty(), &setting).expect("it is valid");
    }

    /// Blocks until the next tick, unless one has passed unseen.
    pub fn wait(&self) {
        rustix::io::read(&self.0, &mut [0; size_of::<u64>()]).ok();
    }
}

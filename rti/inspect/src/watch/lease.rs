//! State that a thread keeps fresh for as long as a page asks for it, so that a run pays nothing
//! once the page is closed.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

const TERM: Duration = Duration::from_secs(10);

pub(super) struct Lease<T> {
    state: Mutex<T>,
    /// `None` once it has lapsed.
    renewed: Mutex<Option<Instant>>,
}

impl<T: Send + 'static> Lease<T> {
    /// `work` should return when the lease [has lapsed](Self::has_lapsed). If it returns sooner, the
    /// state is final, and the lease never lapses.
    pub(super) fn start(state: T, work: impl FnOnce(&Self) + Send + 'static) -> Arc<Self> {
        let lease = Arc::new(Self { state: state.into(), renewed: Some(Instant::now()).into() });
        let own = lease.clone();
        thread::spawn(move || work(&own));
        lease
    }

    /// False if it is too late.
    pub(super) fn renew(&self) -> bool {
        lock(&self.renewed).as_mut().map(|renewed| *renewed = Instant::now()).is_some()
    }

    pub(super) fn has_lapsed(&self) -> bool {
        let mut renewed = lock(&self.renewed);
        renewed.take_if(|renewed| renewed.elapsed() > TERM);
        renewed.is_none()
    }

    pub(super) fn state(&self) -> MutexGuard<'_, T> {
        lock(&self.state)
    }
}

/// What a panic has left is still fit to show.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

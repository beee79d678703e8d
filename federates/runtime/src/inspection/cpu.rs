//! Adds up the processor time of the threads that serve one partition.

use lfc_transport::system::CpuClock;
use parking_lot::Mutex;

#[derive(Default)]
pub(crate) struct CpuAccount(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// What threads have used until they left, less what they had used when they came.
    balance: i64,
    threads: Vec<CpuClock>,
}

/// Until it is dropped, the time of the thread that made it goes to the account.
pub(crate) struct Charge(&'static CpuAccount, CpuClock);

impl CpuAccount {
    pub(crate) fn charge(&'static self) -> Charge {
        let (clock, mut entries) = (CpuClock::of_current_thread(), self.0.lock());
        entries.balance -= clock.read();
        entries.threads.push(clock);
        Charge(self, clock)
    }

    /// In nanoseconds.
    pub(super) fn total(&self) -> i64 {
        let entries = self.0.lock();
        entries.balance + entries.threads.iter().map(|clock| clock.read()).sum::<i64>()
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        let Self(CpuAccount(entries), clock) = *self;
        let mut entries = entries.lock();
        entries.balance += clock.read();
        entries.threads.retain(|&it| it != clock);
    }
}

//! A partition's links to the RTI and to its peers. Each enclave of a federate has its own.
//!
//! The thread that steps the scheduler, its *driver*, also reads and writes the links, so no message
//! waits for another thread. When a long reaction keeps the driver away, the *link thread* takes
//! them over, so that the reaction neither holds messages back nor looks like a crash.

mod clock_sync;
mod exchange;
mod framing;
mod joining;
mod links;
mod progress;

use std::io;
use std::os::fd::AsRawFd;
use std::panic::resume_unwind;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use lfc_protocol::{FromRti, Tag, ToRti};
use lfc_transport::quic::{Error, Identity};
use lfc_transport::system::{Ticker, Waker};
use parking_lot::{Mutex, MutexGuard};

use self::exchange::FrameExchange;
use self::joining::{Entry, Joined};
pub(crate) use self::links::Links;
use crate::federate::Federate;
use crate::partition::Partition;
use crate::poll_policy::{Leave, LinkWork, PollPolicy};
use crate::realtime::Duty;
use crate::{checkpoints, deferred};

/// The link thread looks in this often while the driver is awake.
const TICK: Duration = Duration::from_millis(1);
/// How long a federate waits for a promise before it turns to the RTI.
const REPORT_AFTER: Duration = Duration::from_micros(200);
/// The same where promises are enough, and a report only tells that the events have run out.
const REPORT_AT_LEISURE: Duration = Duration::from_millis(10);

pub(crate) struct Federation {
    state: OnceLock<Mutex<LinkState>>,
    /// Wakes whichever thread sleeps on the links.
    waker: Waker,
    ticker: Ticker,
}

/// The driver holds its lock for as long as it waits.
struct LinkState {
    exchange: FrameExchange,
    policy: PollPolicy,
    has_link_thread: bool,
    report_after: Duration,
    /// Set by the first wait after some work, or after the last report.
    report_at: Option<Instant>,
}

/// Joins with each of the federate's partitions, and calls `begin` with the start time.
pub(crate) fn join(
    federate: &'static Federate,
    begin: impl FnOnce(i64) -> Result<(), String>,
) -> Result<(), String> {
    let partitions = federate.partitions();
    // The RTI answers none in full until all have called. A failure ends the process, and so their waits.
    let join = |position| joining::join(federate, position).inspect_err(|it| federate.fail(it));
    let mut all = std::thread::scope(|scope| {
        let enclaves: Vec<_> =
            (1..partitions.len()).map(|at| scope.spawn(move || join(at))).collect();
        let first = join(0);
        let enclaves =
            enclaves.into_iter().map(|it| it.join().unwrap_or_else(|it| resume_unwind(it)));
        std::iter::once(first).chain(enclaves).collect::<Result<Vec<_>, _>>()
    })?;
    for (partition, joined) in partitions.iter().zip(&mut all) {
        joined.part.take().map_or(Ok(()), |part| checkpoints::adopt(partition, &part))?;
    }
    begin(all[0].start)?;
    for (partition, joined) in partitions.iter().zip(&mut all) {
        match joined.entry {
            Entry::AtStart => partition.resume(),
            Entry::Afresh => partition.lock().scheduler.join(),
            Entry::Recovering { has_crashed, has_run } => {
                let recovery = partition.recover(has_run, has_crashed);
                recovery.inspect_err(|cause| joining::give_up(&mut joined.links, cause.clone()))?;
            }
        }
    }
    for ((partition, federation), joined) in partitions.iter().zip(federate.federations()).zip(all)
    {
        federation.open(partition, joined);
    }
    Ok(())
}

impl Federation {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self { state: OnceLock::new(), waker: Waker::new()?, ticker: Ticker::new()? })
    }

    fn open(&'static self, partition: &'static Partition, joined: Joined) {
        let (federate, plan) = (partition.federate, partition.federate.plan);
        let needs_grants = plan.lookahead.graph.needs_grants(partition.id.index());
        let links = self.state.get_or_init(|| {
            Mutex::new(LinkState {
                exchange: FrameExchange::new(partition, joined),
                policy: PollPolicy::new(!plan.options.settings.fast, Instant::now()),
                has_link_thread: false,
                report_after: if needs_grants { REPORT_AFTER } else { REPORT_AT_LEISURE },
                report_at: None,
            })
        });
        self.ticker.set(TICK);
        federate.spawn_for(Duty::Guard(partition.id), "lf-links", || self.stand_in(links));
    }

    /// Any thread may call this, to have the scheduler's news sent and its changes seen.
    pub(crate) fn wake(&self) {
        self.waker.wake();
    }

    /// For the driver.
    #[inline]
    fn take_links(&self) -> MutexGuard<'_, LinkState> {
        let mut links = self.state.get().expect("it joins before it runs").lock();
        if std::mem::take(&mut links.has_link_thread) {
            self.ticker.set(TICK);
        }
        links
    }

    /// Its part of a checkpoint, as of just before this tag. The driver calls it, with the scheduler
    /// unlocked.
    pub(crate) fn send_part(&self, tag: Tag, part: Vec<u8>) {
        if let Some(outbox) = self.take_links().exchange.links.endpoint.outbox(Identity::Rti) {
            outbox.push(&ToRti::Part(tag), part.into());
        }
    }

    /// The driver calls this before the jobs of each step that has no leave.
    #[inline]
    pub(crate) fn step(&self, has_news: bool) -> Leave {
        let (mut links, now) = (self.take_links(), Instant::now());
        links.report_at = None;
        match links.policy.step(now, has_news) {
            LinkWork::None => return links.policy.leave(),
            LinkWork::Send => {}
            LinkWork::Exchange => {
                links.policy.exchanged_at = now;
                links.exchange.progress.note_activity(now);
                links.exchange.receive(now);
            }
        }
        links.exchange.send();
        links.policy.end_work(Instant::now());
        links.policy.leave()
    }

    /// The start of the driver's wait. Returns whether the wait is over.
    pub(crate) fn poll_briefly(&self, until: Option<i64>) -> bool {
        let mut links = self.take_links();
        let LinkState { exchange, policy, report_after, report_at, .. } = &mut *links;
        exchange.send();
        let now = Instant::now();
        exchange.progress.note_activity(now);
        // Frames that change nothing must not put the report off for ever.
        if now >= *report_at.get_or_insert(now + *report_after) {
            policy.begin_wait(now);
            return false;
        }
        policy.poll(now, |now, spins| {
            if spins {
                exchange.links.watch_rings(|| exchange.partition.mailbox.has_mail());
            }
            exchange.receive(now);
            let is_due = exchange.partition.is_due(until);
            if !is_due {
                exchange.links.transmit();
            }
            is_due
        })
    }

    /// The rest of the driver's wait.
    pub(crate) fn sleep(&self, until: Option<i64>) {
        let mut links = self.take_links();
        let LinkState { exchange, policy, report_at, .. } = &mut *links;
        let (partition, clock) = (exchange.partition, &exchange.partition.federate.clock);
        let instant = |time| Instant::now().checked_add(clock.until(time));
        self.ticker.set(Duration::ZERO);
        loop {
            let mut state = partition.lock();
            let is_asked = state.scheduler.report_due().is_some_and(|time| time <= clock.elapsed());
            if !is_asked && !state.scheduler.owes_reports() {
                *report_at = None;
            }
            if report_at.take_if(|time| *time <= Instant::now()).is_some() || is_asked {
                state.scheduler.report();
            }
            let answer_at = state.scheduler.report_due().and_then(instant);
            let wake_at = (!partition.begin_sleep(&mut state)).then(Instant::now);
            drop(state);

            exchange.send();
            let (mut files, links_due) = exchange.prepare_to_sleep(&self.waker);
            let times = [wake_at, until.and_then(instant), answer_at, *report_at, links_due];
            files.sleep(times.into_iter().flatten().min());
            partition.end_sleep(&mut partition.lock());
            exchange.end_sleep(&files, &self.waker);
            if partition.is_due(until) {
                break;
            }
        }
        self.ticker.set(TICK);
        policy.end_wait(Instant::now());
    }

    /// Returns once no other federate needs anything more from this one.
    pub(crate) fn await_finish(&self) {
        let mut links = self.take_links();
        self.ticker.set(Duration::ZERO);
        while !links.exchange.has_finished && !links.exchange.partition.federate.has_failed() {
            links.exchange.send();
            let (mut files, until) = links.exchange.prepare_to_sleep(&self.waker);
            files.sleep(until);
            links.exchange.end_sleep(&files, &self.waker);
        }
        self.close(links);
    }

    /// Has the RTI end the run, and not start the federate again. Any thread may call it, with nothing
    /// locked.
    pub(crate) fn give_up(&self, partition: &Partition, cause: String) {
        let (Some(state), limit) = (self.state.get(), Instant::now() + joining::LAST_WORDS) else {
            return;
        };
        while Instant::now() < limit {
            // A driver that sleeps holds the links.
            partition.change(|_| {});
            if let Some(mut links) = state.try_lock_for(TICK) {
                links.exchange.has_finished = true;
                return joining::give_up(&mut links.exchange.links, cause);
            }
        }
    }

    /// After the federate's failure.
    pub(crate) fn abandon(&self) {
        self.wake();
        self.close(self.take_links());
    }

    fn close(&self, mut links: MutexGuard<LinkState>) {
        links.exchange.close();
        // The link thread ends at its next look.
        self.ticker.set(TICK);
    }

    /// The link thread. Each of its turns lasts until the driver takes the links back.
    fn stand_in(&self, links: &Mutex<LinkState>) {
        loop {
            self.ticker.wait();
            let Some(mut held) = links.try_lock() else { continue };
            if held.exchange.is_closed {
                return self.ticker.set(Duration::ZERO);
            }
            if held.policy.exchanged_at.elapsed() < TICK || held.exchange.has_finished {
                continue;
            }
            held.has_link_thread = true;
            // It ends the driver's leave, so that the next step takes the links back.
            held.exchange.partition.knock();
            self.ticker.set(Duration::ZERO);
            loop {
                held.exchange.send();
                let (mut files, until) = held.exchange.prepare_to_sleep(&self.waker);
                files.add(self.ticker.0.as_raw_fd());
                drop(held);
                // Values that were skipped.
                deferred::run();
                files.sleep(until);
                let Some(again) = links.try_lock().filter(|links| links.has_link_thread) else {
                    break;
                };
                held = again;
                held.exchange.end_sleep(&files, &self.waker);
            }
        }
    }
}

fn rti_lost(error: Error) -> String {
    match error {
        Error::Aborted(reason) => format!("stopped by the RTI: {reason}"),
        error => format!("lost the RTI: {error}"),
    }
}

fn out_of_turn(frame: &FromRti) -> String {
    format!("protocol violation: the RTI sent {frame:?} out of turn")
}

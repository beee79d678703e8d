//! Passes frames between a federate's scheduler and its links.

mod orders;

use std::os::fd::AsRawFd;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use lfc_program::Plan;
use lfc_protocol::ToRti;
use lfc_scheduler::{Fault, Payload};
use lfc_transport::quic::{Error, Identity};

use super::clock_sync::Synchronizer;
use super::joining::Joined;
use super::links::{Arrived, Links};
use super::progress::ProgressReporter;
use crate::partition::{Locked, Partition};
use lfc_transport::system::{WaitSet, Waker};

/// Where only the RTI uses the socket, a system call is spent on it at most this often.
const SOCKET_GAP: Duration = Duration::from_micros(200);

/// How often the links are served while the scheduler is out of reach.
const KEEP_ALIVE: Duration = Duration::from_millis(5);

pub(crate) struct FrameExchange {
    pub partition: &'static Partition,
    pub links: Links,
    pub progress: ProgressReporter,
    /// Whether the RTI has no more to say: every federate is done, or it is lost.
    pub has_finished: bool,
    pub is_closed: bool,
    plan: &'static Plan,
    clock: Option<Synchronizer>,
    /// Each ends with a thread that prints, since a paused terminal must not stop heartbeats.
    log_threads: Vec<mpsc::Receiver<()>>,
    socket_gap: Duration,
    socket_due: Instant,
    were_promises_idle: bool,
}

impl FrameExchange {
    pub(crate) fn new(partition: &'static Partition, Joined { links, clock, .. }: Joined) -> Self {
        let plan = partition.federate.plan;
        let mut exchange = Self {
            partition,
            links,
            progress: ProgressReporter::new(plan.options.settings.fast, &partition.federate.clock),
            log_threads: vec![],
            is_closed: false,
            has_finished: false,
            plan,
            clock,
            socket_gap: Duration::ZERO,
            socket_due: Instant::now(),
            were_promises_idle: false,
        };
        exchange.survey_links();
        exchange
    }

    /// Notes which peers it shares memory with.
    fn survey_links(&mut self) {
        let (plan, router) = (self.plan, &self.partition.federate.process.router);
        let (graph, own) = (&plan.lookahead.graph, self.partition.id.index());
        let mut is_near = |peer| router.is_here(peer) || self.links.shared(peer).is_some();
        let mut is_far = vec![false; plan.program.connections.len()];
        for (id, channel) in plan.wiring.channels.iter().zip(&graph.channels) {
            is_far[id.index()] = channel.from == own && !is_near(channel.to);
        }
        let shares_with_all = graph.peers(own).iter().all(|&id| is_near(id));
        self.socket_gap = if shares_with_all { SOCKET_GAP } else { Duration::ZERO };
        self.lock().scheduler.host.is_far = is_far;
    }

    /// The driver holds the lock while a value is encoded or decoded, which users' code may be slow at.
    #[inline(always)]
    fn lock(&mut self) -> Locked<'static> {
        loop {
            if let Some(state) = self.partition.try_lock_for(KEEP_ALIVE) {
                return state;
            }
            std::hint::cold_path();
            self.links.read_socket();
            self.links.transmit();
        }
    }

    /// For calls that may give the scheduler more to do.
    #[inline(always)]
    fn lock_to_change(&mut self) -> Locked<'static> {
        let mut state = self.lock();
        self.partition.note_change(&mut state);
        state
    }

    /// Promises are made here, at the last moment, so that a newer one replaces an unsent one.
    /// Where messages have lately said all, they leave first.
    pub(crate) fn send(&mut self) {
        if self.were_promises_idle {
            let state = self.lock();
            self.pass_on(state);
        }
        let mut state = self.lock();
        let waiting = state.scheduler.frames_waiting();
        state.scheduler.promise();
        let were_idle = state.scheduler.frames_waiting() == waiting;
        if !(std::mem::replace(&mut self.were_promises_idle, were_idle) && were_idle) {
            self.pass_on(state);
        }
    }

    fn pass_on(&mut self, state: Locked) {
        self.partition.federate.process.router.route(self.partition, state, Some(&mut self.links));
        self.links.transmit();
    }

    pub(crate) fn receive(&mut self, now: Instant) {
        self.links.read_rings();
        if now >= self.socket_due {
            self.socket_due = now + self.socket_gap;
            self.links.read_socket();
            if self.next_chore().is_some_and(|time| time <= now) {
                self.do_chores(now);
            }
        }
        self.take_frames();
        if self.partition.mailbox.has_mail() {
            self.partition.take_mail(&mut self.lock());
        }
        while let Some(frame) = self.links.arrived.from_rti.pop_front() {
            self.obey(frame);
        }
        while let Some((peer, error)) = self.links.arrived.closed.pop() {
            self.note_closed_link(peer, error);
        }
    }

    fn next_chore(&self) -> Option<Instant> {
        [
            self.clock.as_ref().and_then(Synchronizer::next_probe),
            self.progress.due,
            self.progress.lag_due,
        ]
        .into_iter()
        .flatten()
        .min()
    }

    fn do_chores(&mut self, now: Instant) {
        if let Some(clock) = &mut self.clock
            && clock.next_probe().is_some_and(|time| time <= now)
        {
            self.links.tell_rti(&clock.probe());
        }
        if self.progress.lag_due.is_some_and(|time| time <= now) {
            let state = self.lock();
            let (mut status, tag) = (state.scheduler.status(), state.scheduler.tag());
            let live_from = state.scheduler.host.plan.options.live_from;
            drop(state);
            // A replay that is still to go live is behind on purpose.
            status.lag = status.lag.filter(|_| live_from.is_none_or(|time| tag.time >= time));
            if self.progress.has_lag_to_tell(now, status) {
                self.links.tell_rti(&ToRti::Behind);
            }
        }
        if self.progress.due.is_some_and(|time| time <= now) {
            let state = self.lock();
            let news =
                self.progress.news(now, state.scheduler.completed(), state.scheduler.activity());
            news.inspect(|news| self.links.tell_rti(news));
            drop(state);
            // A federate that never sleeps would not see it otherwise.
            self.links.check_rti_process();
        }
    }

    /// Passes the peers' frames to the scheduler. A peer that breaks the protocol is dropped.
    #[inline]
    fn take_frames(&mut self) {
        if self.links.arrived.frames.is_empty() {
            return;
        }
        let (mut state, arrival) = (self.lock_to_change(), self.partition.federate.clock.elapsed());
        let Arrived { frames, closed, .. } = &mut self.links.arrived;
        for (from, frame) in frames.drain(..) {
            if let Err(Fault(fault)) =
                state.scheduler.handle_frame(from, frame.map(Payload::Bytes), arrival)
            {
                closed.push((Identity::Federate(from), Error::Other(fault)));
            }
        }
    }

    /// The files to sleep on, and until when. Follow it with [`Self::end_sleep`].
    pub(crate) fn prepare_to_sleep(&mut self, waker: &Waker) -> (WaitSet, Option<Instant>) {
        let (mut files, until) = self.links.prepare_to_sleep();
        files.add(waker.0.as_raw_fd());
        // Frames may have been read while the scheduler was out of reach.
        let Arrived { frames, from_rti, closed, .. } = &self.links.arrived;
        let has_backlog = !(frames.is_empty() && from_rti.is_empty() && closed.is_empty());
        (
            files,
            [until, self.next_chore(), has_backlog.then(Instant::now)].into_iter().flatten().min(),
        )
    }

    /// Takes in whatever has ended the sleep.
    pub(crate) fn end_sleep(&mut self, files: &WaitSet, waker: &Waker) {
        if files.is_ready(&waker.0) {
            waker.reset();
        }
        self.links.end_sleep(files);
        self.socket_due = Instant::now();
        self.receive(self.socket_due);
    }
}

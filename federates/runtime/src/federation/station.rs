//! Passes frames between a federate's scheduler and its links.

use std::time::{Duration, Instant};

use lfc_program::Plan;
use lfc_protocol::{FromRti, ToRti};
use lfc_quic::{Error, Identity};
use lfc_scheduler::Payload;
use parking_lot::MutexGuard;

use super::clock_sync::Synchronizer;
use super::links::Links;
use super::sleep::{Bell, Files};
use super::{out_of_turn, rti_lost};
use crate::failure::fail;
use crate::instances::mismatch;
use crate::partition::{Partition, State, or_fail};

/// Where only the RTI uses the socket, a system call is spent on it at most this often.
const SOCKET_GAP: Duration = Duration::from_micros(200);

pub struct Station {
    pub partition: &'static Partition,
    pub links: Links,
    /// Whether every federate is done.
    pub has_finished: bool,
    plan: &'static Plan,
    clock: Synchronizer,
    socket_gap: Duration,
    socket_due: Instant,
    were_promises_idle: bool,
}

impl Station {
    pub fn new(
        plan: &'static Plan,
        partition: &'static Partition,
        mut links: Links,
        clock: Synchronizer,
    ) -> Self {
        let (graph, own) = (&plan.lookahead.graph, partition.id.index());
        let mut pools = vec![None; plan.program.connections.len()];
        for &channel in &graph.outputs[own] {
            let link = links.shared(graph.channels[channel].to);
            pools[plan.wiring.channels[channel].index()] = link.map(|link| link.pool.clone());
        }
        partition.lock().scheduler.host.pools = pools;
        let shares_with_all = graph.peers(own).into_iter().all(|id| links.shared(id).is_some());
        let socket_gap = if shares_with_all { SOCKET_GAP } else { Duration::ZERO };
        let socket_due = Instant::now();
        Self {
            partition,
            links,
            has_finished: false,
            plan,
            clock,
            socket_gap,
            socket_due,
            were_promises_idle: false,
        }
    }

    /// Promises are made here, at the last moment, so that a newer one replaces an unsent one.
    /// Where messages have lately said all, they leave first.
    pub fn send(&mut self) {
        if self.were_promises_idle {
            self.pass_on(self.partition.lock());
        }
        let mut state = self.partition.lock();
        let waiting = state.scheduler.frames_waiting();
        state.scheduler.promise();
        let were_idle = state.scheduler.frames_waiting() == waiting;
        if !(std::mem::replace(&mut self.were_promises_idle, were_idle) && were_idle) {
            self.pass_on(state);
        }
    }

    fn pass_on(&mut self, mut state: MutexGuard<State>) {
        let scheduler = &mut state.scheduler;
        while let Some((to, frame)) = scheduler.poll_frame() {
            let frame = frame.map(|payload| match payload {
                Payload::Bytes(message) => message,
                _ => mismatch(),
            });
            self.links.send(to, frame);
        }
        while let Some(notice) = scheduler.poll_notice() {
            self.links.tell_rti(&ToRti::Notice(notice));
        }
        drop(state);
        self.links.transmit();
    }

    pub fn receive(&mut self, now: Instant) {
        self.links.read_rings();
        if now >= self.socket_due {
            self.socket_due = now + self.socket_gap;
            self.links.read_socket();
            if self.clock.next_probe().is_some_and(|time| time <= now) {
                self.links.tell_rti(&self.clock.probe());
            }
        }
        let arrived = &mut self.links.arrived;
        if !arrived.frames.is_empty() {
            self.partition.change(|scheduler| {
                let frames =
                    arrived.frames.drain(..).map(|(from, it)| (from, it.map(Payload::Bytes)));
                or_fail(scheduler.handle_frames(frames), self.partition);
            });
        }
        while let Some(frame) = arrived.from_rti.pop_front() {
            match frame {
                FromRti::Order(order) => {
                    self.partition.change(|it| or_fail(it.handle_order(order), self.partition));
                }
                FromRti::ClockReply { probe, time } => self.clock.handle_reply(probe, time),
                FromRti::Finish => self.partition.change(|_| self.has_finished = true),
                other => fail(out_of_turn(&other)),
            }
        }
        while let Some((peer, error)) = self.links.arrived.closed.pop() {
            self.note_loss(peer, error);
        }
    }

    fn note_loss(&self, peer: Identity, error: Error) {
        match peer {
            _ if self.has_finished => {}
            Identity::Rti => fail(rti_lost(error)),
            // A federate that has every message can do without its peers.
            _ if matches!(error, Error::Finished)
                || self.partition.lock().scheduler.is_finished() => {}
            Identity::Federate(id) => {
                fail(format!("lost federate `{}`: {error}", self.plan.program.processes[id].name))
            }
        }
    }

    /// The files to sleep on, and until when. Follow it with [`Self::end_sleep`].
    pub fn prepare_to_sleep(&mut self, bell: &Bell) -> (Files, Option<Instant>) {
        let (mut files, until) = self.links.prepare_to_sleep();
        files.add(std::os::fd::AsRawFd::as_raw_fd(&bell.0));
        (files, until.into_iter().chain(self.clock.next_probe()).min())
    }

    /// Takes in whatever has ended the sleep.
    pub fn end_sleep(&mut self, files: &Files, bell: &Bell) {
        if files.is_ready(&bell.0) {
            bell.answer();
        }
        self.links.end_sleep(files);
        self.socket_due = Instant::now();
        self.receive(self.socket_due);
    }
}

//! Keeps this process's clock close to the RTI's.

use std::time::Duration;

use lfc_program::{ClockSync, ClockSyncMode};
use lfc_protocol::{ClockEstimate, Exchange, MemberId, ToRti};
use lfc_quic::Sender;
use tokio::time::{Interval, MissedTickBehavior};

use crate::clock::CLOCK;

pub struct Synchronizer {
    estimate: ClockEstimate,
    /// The error that the program asks for, to test with.
    skew: i64,
    is_on: bool,
    is_set: bool,
    /// Where probes go on during the run.
    ticks: Option<Interval>,
}

impl Synchronizer {
    pub fn new(settings: &ClockSync, federate: MemberId, shares_host: bool) -> Self {
        let skew = settings.test_offset.saturating_mul(federate as i64 + 1);
        CLOCK.set_offset(skew);
        let is_on =
            settings.mode != ClockSyncMode::Off && (settings.local_federates || !shares_host);
        let ticks = (is_on && settings.mode == ClockSyncMode::On).then(|| {
            let period = Duration::from_nanos(settings.period.unsigned_abs().max(1));
            let mut ticks = tokio::time::interval(period);
            ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            ticks
        });
        let estimate = ClockEstimate::new(settings.trials, settings.attenuation);
        Self { estimate, skew, is_on, is_set: false, ticks }
    }

    /// Whether the run must not start yet.
    pub fn needs_probe(&self) -> bool {
        self.is_on && !self.is_set
    }

    pub async fn next_probe(&mut self) {
        match &mut self.ticks {
            Some(ticks) => drop(ticks.tick().await),
            None => std::future::pending().await,
        }
    }

    pub fn probe(&self, rti: &Sender) {
        rti.send(&ToRti::ClockProbe(self.own_time()));
    }

    pub fn handle_reply(&mut self, probe: i64, time: i64) {
        let exchange = Exchange { sent: probe, remote: time, received: self.own_time() };
        let Some(offset) = self.estimate.add(exchange) else { return };
        match std::mem::replace(&mut self.is_set, true) {
            true => CLOCK.correct(self.skew + offset),
            false => CLOCK.set_offset(self.skew + offset),
        }
    }

    fn own_time(&self) -> i64 {
        CLOCK.uncorrected() + self.skew
    }
}

//! Keeps this process's clock close to the RTI's.

use std::time::{Duration, Instant};

use lfc_program::{ClockSync, ClockSyncMode};
use lfc_protocol::{ClockEstimate, Exchange, MemberId, ToRti};

use crate::clock::CLOCK;

pub struct Synchronizer {
    estimate: ClockEstimate,
    /// The error that the program asks for, to test with.
    skew: i64,
    is_on: bool,
    is_set: bool,
    /// Where probes go on during the run.
    period: Option<Duration>,
    probed_at: Instant,
}

impl Synchronizer {
    pub fn new(settings: &ClockSync, federate: MemberId, shares_host: bool) -> Self {
        let skew = settings.test_offset.saturating_mul(federate as i64 + 1);
        CLOCK.set_offset(skew);
        let is_on =
            settings.mode != ClockSyncMode::Off && (settings.local_federates || !shares_host);
        let period = Duration::from_nanos(settings.period.unsigned_abs().max(1));
        let period = (is_on && settings.mode == ClockSyncMode::On).then_some(period);
        let estimate = ClockEstimate::new(settings.trials, settings.attenuation);
        Self { estimate, skew, is_on, is_set: false, period, probed_at: Instant::now() }
    }

    /// Whether the run must not start yet.
    pub fn needs_probe(&self) -> bool {
        self.is_on && !self.is_set
    }

    pub fn next_probe(&self) -> Option<Instant> {
        self.probed_at.checked_add(self.period?)
    }

    pub fn probe(&mut self) -> ToRti {
        self.probed_at = Instant::now();
        ToRti::ClockProbe(self.own_time())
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

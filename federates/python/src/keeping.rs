//! What a reaction can ask about an input or a physical action with `@keep`.
//!
//! The runtime answers with the scheduler locked, whose holder may be waiting for the GIL.

use lfc_abi::raw;
use pyo3::prelude::*;

use crate::values::Slot;

impl Slot {
    fn ask<T: Send>(self, py: Python, question: unsafe extern "C" fn(*const raw::Slot) -> T) -> T {
        let slot = &self;
        // SAFETY: the federate keeps the slot, and each question takes any.
        py.detach(|| unsafe { question(slot.raw) })
    }

    pub(crate) fn skipped(self, py: Python) -> u64 {
        self.ask(py, raw::lfrt_skipped)
    }

    pub(crate) fn age(self, py: Python) -> Option<i64> {
        Some(self.ask(py, raw::lfrt_age)).filter(|&age| age < i64::MAX)
    }

    pub(crate) fn has_latest(self, py: Python) -> bool {
        self.ask(py, raw::lfrt_has_latest)
    }
}

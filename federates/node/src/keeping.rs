//! What a reaction can ask about an input or a physical action with `@keep`.

use lfc_abi::raw;
use napi::Result;
use napi::bindgen_prelude::i64n;
use napi_derive::napi;

use crate::cells::{self, SCRATCH};
use crate::classes;

/// Whether a body of this reactor is running that may read the member.
#[napi]
pub fn may_read(reactor: u32, member: u32) -> bool {
    classes::running().is_some_and(|(id, access)| id == reactor && access.reads.contains(&member))
}

/// Puts its latest value in the scratch cell, and returns whether it has one.
#[napi]
pub fn show_latest(cell: u32) -> Result<bool> {
    let slot = cells::slot(cell)?;
    // SAFETY: it is one of this binding's slots, which last as long as the process.
    unsafe {
        let has_latest = raw::lfrt_has_latest(slot);
        cells::show(slot, SCRATCH);
        Ok(has_latest)
    }
}

/// How many values were skipped just before its latest one.
#[napi]
pub fn skipped(cell: u32) -> Result<f64> {
    // SAFETY: slots last as long as the process.
    Ok(unsafe { raw::lfrt_skipped(cells::slot(cell)?) } as f64)
}

/// How long ago that was sent or scheduled, if there is one.
#[napi]
pub fn age(cell: u32) -> Result<Option<i64n>> {
    // SAFETY: slots last as long as the process.
    let age = unsafe { raw::lfrt_age(cells::slot(cell)?) };
    Ok((age < i64::MAX).then_some(i64n(age)))
}

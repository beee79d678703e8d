//! The runtime as a Node addon: a client of the C interface, on behalf of the TypeScript target's
//! support module, whose `addon.ts` declares these exports.
//!
//! A reaction costs one call into JavaScript. Before it, the values that the reaction may read are
//! copied into [`cells`], an array that both sides share; after it, those that it wrote are copied
//! back. The items of tensors and large lists stay in [`blocks`], which [`buffers`] shows in place.
//! Each federate has a thread of Node's, on which all of this runs, except [`run`]'s wake-up.

mod blocks;
mod buffers;
#[allow(missing_docs, reason = "each only wraps a function of `lf_runtime.h`")]
pub mod calls;
mod cells;
mod classes;
mod faults;
mod host;
mod keeping;
mod messages;
pub mod run;

pub use blocks::{copy_span, drop_spans, hold_span, lend_span, span_of, use_span};
pub use buffers::{close_buffers, keep_buffer, open_buffer, release_buffer};
pub use cells::{share_cells, take_released};
pub use keeping::{age, may_read, show_latest, skipped};
pub use messages::{read_message, read_span, write_message, write_span};

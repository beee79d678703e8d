//! Runs the scheduler on real threads, clocks and links, for modules that use `lf_runtime.h`.
//!
//! A [`Runtime`] is one process's part of a run, as a value: it is created, waited for and dropped,
//! and any number can exist at once. It holds some *federates*. Each has [`Module`]s with its
//! reactors' code, and a thread that drives each of its *partitions*. A router takes frames to the
//! partitions of the same process, and links take them to the others.
//!
//! Nothing here exits, handles a signal or sets up a stream. That is for the [`Embedder`].

#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod api;
#[allow(unsafe_code)]
mod arena;
mod awaiting;
#[allow(unsafe_code)]
mod biased_lock;
#[allow(unsafe_code)]
mod blocks;
mod channels;
mod checkpoints;
mod clock;
#[allow(unsafe_code)]
mod context;
#[allow(unsafe_code)]
mod deferred;
mod devices;
mod driver;
mod embedder;
#[allow(unsafe_code)]
mod failure;
mod federate;
mod federation;
#[allow(unsafe_code)]
mod gate;
mod hangs;
mod host;
mod inspection;
#[allow(unsafe_code)]
mod instances;
mod lags;
mod mailbox;
#[allow(unsafe_code)]
mod memory;
mod message;
#[allow(unsafe_code)]
mod module;
mod observation;
mod outputs;
mod partition;
mod poll_policy;
mod polled;
#[allow(unsafe_code)]
mod process;
mod progress;
mod realtime;
mod recovery;
mod router;
mod runtime;
mod sharing;
#[allow(unsafe_code)]
mod slots;
mod stepped;
mod sync;
#[allow(unsafe_code)]
mod token;
mod watchdogs;
mod widening;
mod workers;
#[allow(unsafe_code)]
mod writer;

pub use devices::{GpuState, Wake, inform, with_gpu_state};
pub use embedder::Embedder;
pub use failure::{MISMATCH, contain};
pub use gate::{Gate, Refusal};
pub use host::{current_connection, warn_of_connection};
pub use lfc_scheduler::Readiness;
pub use module::{Module, check_version};
pub use observation::{GpuWork, flush_trace};
pub use outputs::Output;
pub use polled::{Poll, Polled};
pub use runtime::{Outcome, Runtime, Setup};
pub use stepped::Stepped;
pub use widening::widen;

//! The semantics of Lingua Franca, as a state machine with no thread, socket or clock of its own.
//!
//! A [`Scheduler`] runs one partition of a program. Its driver calls [`Scheduler::step`], runs the
//! job that comes back, and carries frames between it and the other partitions. A program with one
//! partition is a federation of one, so it starts, stops and runs out of events by the same rules.

#![forbid(unsafe_code)]

mod actions;
mod activity;
mod backlog;
mod checkpoints;
mod connections;
mod coordination;
mod ending;
mod event_queue;
mod events;
mod heads;
mod host;
mod inspection;
mod job;
mod joining;
mod keeping;
mod log;
mod microsteps;
mod modes;
mod observation;
mod plain_steps;
mod ready;
mod recovery;
mod scheduler;
mod signals;
mod snapshot;
mod stepping;
mod tables;
mod tag_work;
mod tuning;
mod waits;
mod watchdogs;

pub use actions::Caller;
pub use host::{Fault, Host, Payload, PayloadOf, Readiness, Recorded};
pub use job::{Body, Job};
pub use keeping::Kept;
pub use log::Horizon;
pub use recovery::Recovery;
pub use scheduler::{Progress, Scheduler};
pub use snapshot::Snapshot;
pub use tuning::Refusal;

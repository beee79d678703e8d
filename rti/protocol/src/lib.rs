//! Tags, frames and the state machines that coordinate logical time.

pub mod codec;

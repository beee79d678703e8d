//! Frames, and the state machines that they reach.

pub mod coordinator;
mod federation;
pub mod frames;
pub mod member;

/// What a peer may make its receiver allocate with this many bytes. serde reserves up to 1 MiB for
/// a list on its count alone. An item of 3 bytes takes 24, and a growing list has it three times.
fn allowance(sent: usize) -> usize {
    (1 << 20) + (16 << 10) + 32 * sent
}

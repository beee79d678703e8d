//! Carries the protocol's frames between processes: over [`quic`] between hosts and to the RTI, and
//! through [`shm`] on one host. Neither has a thread of its own, so a caller sleeps on their files
//! with a [`system::WaitSet`], and then reads and writes what it can.

#![deny(unsafe_code)]

pub mod http;
pub mod inspection;
pub mod progress;
pub mod quic;
pub mod runs;
pub mod shm;
pub mod system;

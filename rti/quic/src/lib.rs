//! QUIC links between the processes of one run. Both ends of every link prove, with a certificate
//! made for that run, which process they are.
//!
//! Nothing here has a thread or waits, so whichever thread has data can send it.

mod credentials;
mod endpoint;
mod link;
mod socket;
#[cfg(test)]
mod tests;
mod ticket;

pub use credentials::{Authority, Credentials, Identity};
pub use endpoint::{Endpoint, Event};
pub use ticket::Ticket;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The other end closed the link after the run had ended well.
    #[error("the run is over")]
    Finished,
    /// The other end gave up, for this reason.
    #[error("{0}")]
    Aborted(String),
    #[error("{0}")]
    Other(String),
}

impl Error {
    fn other(error: impl std::fmt::Display) -> Self {
        Self::Other(error.to_string())
    }
}

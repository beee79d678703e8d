//! What travels between `@device` ports of two federates.
//!
//! The first message carries its data, and an [`Offer`]. A receiver that can open the offer's
//! handles connects to its socket and writes the password. From then on the sender lends its
//! buffers, and the receiver writes the `number` of each [`Loan`] that it has finished with. It
//! closes the socket when it has closed every handle.

use serde::{Deserialize, Serialize};

use crate::device::Handle;

/// The head of a message. Unless it is a loan, the array's bytes follow.
#[derive(Debug, Serialize, Deserialize)]
pub enum Parcel {
    Data,
    DataAndOffer(Offer),
    Loan(Loan),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Offer {
    /// In Linux's abstract namespace, so it leaves no file behind.
    pub socket: String,
    pub password: [u8; 16],
    pub device: [u8; 16],
    /// Only for trying whether handles can be opened.
    pub memory: Handle,
    pub event: Handle,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Loan {
    pub number: u8,
    pub memory: Handle,
    pub size: usize,
    /// The sender has recorded it behind the work that fills the buffer.
    pub filled: Handle,
    /// The receiver records it behind the work that reads the buffer, before it returns the loan.
    pub drained: Handle,
}

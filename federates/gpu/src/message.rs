//! What travels between `@device` ports of two federates.
//!
//! The first array carries its data, and an [`Offer`] to share memory. A receiver on the same
//! device connects to the offer's socket, which is the connection's [`crate::channel`]. From then on
//! the sender lends its buffers: a message names them, and the receiver returns each when it is done.
//! Any array that cannot be lent goes with its data again.

use lfc_protocol::codec;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// How one array travels. Unless it is a loan, its bytes are in the message.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Transfer {
    Data,
    DataAndOffer(Offer),
    Loan(Loan),
}

/// The length of a head in four bytes, the head, the data of each array that is not lent, and the
/// host's part. The head has the size and the transfer of each array.
pub(crate) struct DeviceMessage<'a> {
    /// Each with its size and its data.
    pub arrays: Vec<(usize, Transfer, &'a [u8])>,
    pub host_part: &'a [u8],
}

impl<'a> DeviceMessage<'a> {
    /// What goes before any data.
    pub(crate) fn head(arrays: &[(usize, &Transfer)]) -> Vec<u8> {
        let head = codec::encode(&arrays);
        [&(head.len() as u32).to_le_bytes(), &head[..]].concat()
    }

    pub(crate) fn decode(message: &'a [u8]) -> Result<Self> {
        let (length, mut rest) = message.split_first_chunk().ok_or(Error::Malformed)?;
        let head = rest.split_off(..u32::from_le_bytes(*length) as usize);
        let head: Vec<(usize, Transfer)> =
            head.and_then(|head| codec::decode(head).ok()).ok_or(Error::Malformed)?;
        let with_data = |(size, transfer)| {
            let sent = if matches!(transfer, Transfer::Loan(_)) { 0 } else { size };
            Ok((size, transfer, rest.split_off(..sent).ok_or(Error::Malformed)?))
        };
        let arrays = head.into_iter().map(with_data).collect::<Result<_>>()?;
        Ok(Self { arrays, host_part: rest })
    }

    pub(crate) fn loans(&self) -> impl Iterator<Item = &Loan> {
        self.arrays.iter().filter_map(|(_, transfer, _)| match transfer {
            Transfer::Loan(loan) => Some(loan),
            _ => None,
        })
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub socket: Secret,
    pub password: Secret,
    pub device: [u8; 16],
    pub pool: Secret,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Loan {
    pub number: u8,
    /// In the sender's process.
    pub address: usize,
    pub size: usize,
}

/// A name that nobody else has, or can guess.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Secret(pub [u8; 16]);

impl Secret {
    pub(crate) fn new() -> Result<Self> {
        let mut bytes = [0; 16];
        let filled = getrandom::fill(&mut bytes);
        filled.map(|()| Self(bytes)).map_err(|it| format!("cannot make a secret: {it}").into())
    }
}

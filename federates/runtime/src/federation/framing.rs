//! A message in a frame. The frame's body has its bytes, but for those that the head lends.

use std::borrow::Cow;

use lfc_protocol::PeerFrame;
use lfc_protocol::codec::DecodeError;
use lfc_transport::shm::{Borrow, Link, Loan};

use crate::message::Message;

/// Each with the number of the body's bytes between it and the one before.
pub(crate) type Loans = Vec<(u32, Loan)>;
pub(crate) type Head = PeerFrame<Option<Loans>>;

/// Lends what the link can. The rest is the body.
pub(crate) fn split(message: &Message, link: &mut Link) -> (Option<Loans>, Vec<u8>) {
    let (mut loans, mut body, mut last) = (vec![], vec![], 0);
    for (piece, bytes) in message.pieces().iter().zip(message.parts()) {
        if let Message::Shared(block, range) = piece
            && let Some(loan) = link.lend(block, range.clone())
        {
            loans.push(((body.len() - last) as u32, loan));
            last = body.len();
        } else {
            body.extend_from_slice(bytes);
        }
    }
    ((!loans.is_empty()).then_some(loans), body)
}

#[inline(never)]
pub(crate) fn join(loans: Loans, mut body: &[u8], borrow: Borrow) -> Result<Message, DecodeError> {
    let mut pieces = Vec::with_capacity(2 * loans.len() + 1);
    for (gap, loan) in loans {
        let (block, range) = borrow(loan).map_err(|error| {
            DecodeError(format!("cannot read a value in shared memory: {error}"))
        })?;
        let before = body
            .split_off(..gap as usize)
            .ok_or_else(|| DecodeError("a body is cut short".into()))?;
        pieces.extend([Cow::from(before).into(), Message::Shared(block, range)]);
    }
    pieces.push(Cow::from(body).into());
    Message::join(pieces).within_limit().map_err(DecodeError)
}

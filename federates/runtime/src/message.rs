//! A value as bytes, on its way to another port.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use lfc_abi::raw;
use lfc_protocol::codec::MAX_PAYLOAD;
use lfc_transport::shm::{Block, LEAST_SHARED};

/// Messages of up to this many bytes need no allocation.
const SMALL: usize = 24;

/// Its fields are whole words, since a copy stalls on narrow ones that were just written. A clone
/// shares its blocks.
#[derive(Clone)]
#[repr(u64)]
pub(crate) enum Message {
    Small {
        length: usize,
        bytes: [u8; SMALL],
    },
    Heap(Vec<u8>),
    Shared(Arc<Block>, Range<usize>),
    /// Two or more of the other kinds, end to end.
    Joined(Vec<Message>),
}

impl From<Cow<'_, [u8]>> for Message {
    #[inline(always)]
    fn from(body: Cow<[u8]>) -> Self {
        let (mut bytes, length) = ([0; SMALL], body.len());
        match length {
            ..=SMALL => bytes[..length].copy_from_slice(&body),
            LEAST_SHARED.. => return Self::Shared(Arc::new(body.into_owned().into()), 0..length),
            _ => return Self::Heap(body.into_owned()),
        }
        Self::Small { length, bytes }
    }
}

impl Message {
    pub(crate) const EMPTY: Self = Self::Small { length: 0, bytes: [0; SMALL] };

    /// None of the pieces is itself joined.
    pub(crate) fn join(mut pieces: Vec<Self>) -> Self {
        pieces.retain(|piece| piece.len() > 0);
        if pieces.len() > 1 { Self::Joined(pieces) } else { pieces.pop().unwrap_or(Self::EMPTY) }
    }

    /// At least one, and none that is joined.
    #[inline]
    pub(crate) fn pieces(&self) -> &[Self] {
        if let Self::Joined(pieces) = self { pieces } else { std::slice::from_ref(self) }
    }

    /// The bytes of each piece.
    #[inline]
    pub(crate) fn parts(&self) -> impl Iterator<Item = &[u8]> + Clone {
        self.pieces().iter().filter_map(Self::as_bytes)
    }

    /// `None` if it is joined.
    #[inline]
    pub(crate) fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Small { length, bytes } => Some(&bytes[..*length]),
            Self::Heap(bytes) => Some(bytes),
            Self::Shared(block, range) => Some(block.bytes(range.clone())),
            Self::Joined(_) => None,
        }
    }

    /// It copies a message that is joined.
    #[inline]
    pub(crate) fn to_bytes(&self) -> Cow<'_, [u8]> {
        self.as_bytes().map_or_else(|| Vec::from_iter(self.parts()).concat().into(), Cow::from)
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        if let Self::Heap(bytes) = self { bytes } else { self.to_bytes().into_owned() }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Small { length, .. } => *length,
            _ => self.sum_of_parts(),
        }
    }

    #[inline(never)]
    fn sum_of_parts(&self) -> usize {
        self.parts().map(<[u8]>::len).sum()
    }

    #[inline]
    pub(crate) fn has_blocks(&self) -> bool {
        matches!(self, Self::Shared(..) | Self::Joined(_))
    }

    #[inline(always)]
    pub(crate) fn within_limit(self) -> Result<Self, String> {
        match self.len() {
            ..=MAX_PAYLOAD => Ok(self),
            size => Err(format!("its value takes {size} bytes, and the limit is 1 GiB")),
        }
    }

    /// Shows it as a decoder takes it.
    #[inline(always)]
    pub(crate) fn with_raw_parts<T>(&self, then: impl FnOnce(&[raw::Part]) -> T) -> T {
        match self {
            Self::Small { length, bytes } => then(&[part(&bytes[..*length])]),
            _ => self.with_raw_pieces(then),
        }
    }

    #[inline(never)]
    fn with_raw_pieces<T>(&self, then: impl FnOnce(&[raw::Part]) -> T) -> T {
        let raw = |piece: &Self| match piece {
            Self::Shared(block, range) => {
                raw::Part { block: Arc::as_ptr(block).cast(), ..part(block.bytes(range.clone())) }
            }
            _ => part(piece.as_bytes().unwrap_or_default()),
        };
        let (few, many);
        then(match self.pieces() {
            pieces @ ([_] | [_, _]) => {
                few = [raw(&pieces[0]), pieces.get(1).map_or(part(&[]), raw)];
                &few[..pieces.len()]
            }
            pieces => {
                many = Vec::from_iter(pieces.iter().map(raw));
                &many
            }
        })
    }
}

/// Bytes that a decoder must copy.
#[inline]
pub(crate) fn part(bytes: &[u8]) -> raw::Part {
    raw::Part { bytes: bytes.as_ptr(), size: bytes.len(), block: std::ptr::null() }
}

//! The pieces of Protocol Buffers' wire format.

use prost::encoding::{WireType, encode_key, encode_varint};

/// A message that is being written.
#[derive(Clone, Default)]
pub(super) struct Message(pub Vec<u8>);

impl Message {
    pub(super) fn key(&mut self, field: u32, wire_type: WireType) -> &mut Self {
        encode_key(field, wire_type, &mut self.0);
        self
    }

    pub(super) fn varint(&mut self, field: u32, value: u64) -> &mut Self {
        encode_varint(value, &mut self.key(field, WireType::Varint).0);
        self
    }

    pub(super) fn fixed32(&mut self, field: u32, value: u32) -> &mut Self {
        self.key(field, WireType::ThirtyTwoBit).0.extend(value.to_le_bytes());
        self
    }

    pub(super) fn bytes(&mut self, field: u32, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        encode_varint(bytes.len() as u64, &mut self.key(field, WireType::LengthDelimited).0);
        self.0.extend_from_slice(bytes);
        self
    }

    /// A field whose contents `write` adds.
    pub(super) fn nested(&mut self, field: u32, write: impl FnOnce(&mut Self)) -> &mut Self {
        // Most sizes take one byte.
        self.key(field, WireType::LengthDelimited).0.push(0);
        let start = self.0.len();
        write(self);
        match self.0.len() - start {
            size @ ..0x80 => self.0[start - 1] = size as u8,
            size => {
                let mut prefix = vec![];
                encode_varint(size as u64, &mut prefix);
                self.0.splice(start - 1..start, prefix);
            }
        }
        self
    }
}

//! Has RustDDS pass samples as they are on the network, with their headers.

use std::convert::Infallible;

use rustdds::RepresentationIdentifier as Encoding;
use rustdds::bytes::Bytes;
use rustdds::no_key::{Decode, DefaultDecoder, DeserializerAdapter, SerializerAdapter};

#[derive(Clone)]
pub(crate) struct Raw;

impl SerializerAdapter<Bytes> for Raw {
    type Error = Infallible;

    fn output_encoding() -> Encoding {
        Encoding::CDR_LE
    }

    /// RustDDS writes the header itself.
    fn to_bytes(message: &Bytes) -> Result<Bytes, Infallible> {
        Ok(message.slice(4..))
    }
}

impl DeserializerAdapter<Vec<u8>> for Raw {
    type Error = Infallible;
    type Decoded = Vec<u8>;

    fn supported_encodings() -> &'static [Encoding] {
        &[Encoding::CDR_LE, Encoding::CDR_BE]
    }

    fn transform_decoded(message: Vec<u8>) -> Vec<u8> {
        message
    }
}

impl DefaultDecoder<Vec<u8>> for Raw {
    type Decoder = Self;
    const DECODER: Self = Self;
}

impl Decode<'_, Vec<u8>> for Raw {
    type Error = Infallible;

    fn decode_bytes(self, body: &[u8], encoding: Encoding) -> Result<Vec<u8>, Infallible> {
        Ok([&[0, u8::from(encoding == Encoding::CDR_LE), 0, 0], body].concat())
    }
}

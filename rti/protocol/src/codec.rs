//! The one place that knows how frames and program descriptions become bytes.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The most bytes that one value on a connection may take.
pub const MAX_PAYLOAD: usize = 1 << 30;
/// Without a limit, a few bad bytes could ask for any allocation.
const MAX_DECODED: usize = 1 << 30;

const CONFIG: bincode::config::Configuration<
    bincode::config::LittleEndian,
    bincode::config::Varint,
    bincode::config::Limit<MAX_DECODED>,
> = bincode::config::standard().with_limit();

#[derive(Debug, thiserror::Error)]
#[error("malformed data ({0})")]
pub struct DecodeError(pub String);

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_into(value, &mut bytes);
    bytes
}

pub fn encode_into(value: &impl Serialize, bytes: &mut Vec<u8>) {
    bincode::serde::encode_into_std_write(value, bytes, CONFIG).expect("a vector takes any write");
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    match bincode::serde::decode_from_slice(bytes, CONFIG) {
        Ok((value, used)) if used == bytes.len() => Ok(value),
        Ok((_, used)) => Err(DecodeError(format!("{} bytes too many", bytes.len() - used))),
        Err(error) => Err(DecodeError(error.to_string())),
    }
}

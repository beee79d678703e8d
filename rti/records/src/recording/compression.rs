//! Compressed bytes are their own size as a little-endian `u32`, and then one LZ4 block. Each chunk is
//! compressed alone, so that damage stays within it.

use lfc_program::Options;
use lz4_flex::block::{compress_into, decompress_into, get_maximum_output_size};

/// Fewer bytes would hardly shrink, and a reaction may be waiting for them.
const LEAST: usize = 512;
/// More are stored as they are, so that no file can ask a reader for more memory than this.
const MOST: usize = 4 << 20;

/// How a recording's chunks are written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Compression {
    /// As they are.
    #[default]
    None,
    /// With LZ4, each that this makes shorter.
    Lz4,
}

impl Compression {
    /// What a run's flags ask for.
    pub fn of(options: &Options) -> Self {
        if options.flags.record_compress { Self::Lz4 } else { Self::None }
    }

    /// Adds the compressed bytes to `out` if they are fewer, and returns whether it has.
    pub(crate) fn compress(self, plain: &[u8], out: &mut Vec<u8>) -> bool {
        if self == Self::None || !(LEAST..=MOST).contains(&plain.len()) {
            return false;
        }
        let start = out.len();
        out.extend((plain.len() as u32).to_le_bytes());
        let block = out.len();
        out.extend_from_slice(&vec![0; get_maximum_output_size(plain.len())]);
        let end = block + compress_into(plain, &mut out[block..]).expect("it has room for any");
        let is_shorter = end - start < plain.len();
        out.truncate(if is_shorter { end } else { start });
        is_shorter
    }
}

/// How many bytes these stand for, unless that is more than a writer compresses at once.
pub(crate) fn plain_size(compressed: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*compressed.first_chunk()?) as usize).filter(|&size| size <= MOST)
}

/// `None` if they are malformed.
pub(crate) fn decompress<'a>(compressed: &[u8], buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    let size = plain_size(compressed)?;
    if buffer.len() < size {
        *buffer = vec![0; size];
    }
    let plain = &mut buffer[..size];
    let found = decompress_into(&compressed[size_of::<u32>()..], plain).ok()?;
    (found == size).then_some(plain)
}

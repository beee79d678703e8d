//! Goes through the chunks of a file to which others are still appending.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use crate::recording::chunk::{Chunk, HEAD, MARK, next_mark, read_head};

const BLOCK: usize = 1 << 20;
/// The file is not expected to grow by more than this to complete a chunk that another follows.
const LONGEST_WAIT: usize = 4 << 20;

/// Calls `visit` with the position, the chunk and its bytes, for each that is sound. Returns where to
/// go on, which is before a chunk that may still be being written. With `is_last`, nobody will go on.
pub(super) fn scan(
    file: &File,
    Range { start: mut position, end }: Range<u64>,
    is_last: bool,
    mut visit: impl FnMut(u64, &Chunk, &[u8]) -> io::Result<()>,
) -> io::Result<u64> {
    let (mut buffer, mut wanted) = (vec![], BLOCK);
    while end.saturating_sub(position) >= HEAD as u64 {
        let size = (end - position).min(wanted as u64) as usize;
        if buffer.len() < size {
            buffer = vec![0; size];
        }
        file.read_exact_at(&mut buffer[..size], position)?;
        let mut rest = &buffer[..size];
        wanted = BLOCK;
        while rest.len() >= HEAD {
            let claimed = read_head(rest).map_or(0, |(_, size)| HEAD + size);
            let step = if let Some(chunk) = Chunk::at(rest) {
                visit(position, &chunk, &rest[..claimed])?;
                claimed
            } else if claimed > rest.len() && claimed as u64 <= end - position {
                wanted = claimed.max(BLOCK);
                break;
            } else if claimed > rest.len()
                && !((is_last || claimed > LONGEST_WAIT) && is_followed(file, position..end)?)
            {
                return Ok(position);
            } else {
                // Its writer was killed in the middle of it.
                next_mark(rest).min(rest.len() + 1 - MARK.len())
            };
            (rest, position) = (&rest[step..], position + step as u64);
        }
    }
    Ok(position)
}

/// Whether a sound chunk comes after the start.
fn is_followed(file: &File, range: Range<u64>) -> io::Result<bool> {
    let mut bytes = vec![0; (range.end - range.start).min(4 * LONGEST_WAIT as u64) as usize];
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(memchr::memmem::find_iter(&bytes, MARK).any(|at| Chunk::at(&bytes[at..]).is_some()))
}

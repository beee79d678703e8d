//! The message that the baselines resend, with the checks of `LargeMessages.lf`.

use anyhow::{Result, ensure};

pub const SIZE: usize = 1 << 20;

fn byte_at(index: usize) -> u8 {
    (index % 251 + 1) as u8
}

pub fn prepare() -> Vec<u8> {
    (0..SIZE).map(byte_at).collect()
}

/// Also clears the ends, so that the next message in this buffer cannot pass on this one's bytes.
pub fn check_ends(message: &mut [u8]) -> Result<()> {
    for end in [0, SIZE - 1] {
        ensure!(std::mem::take(&mut message[end]) == byte_at(end), "byte {end} is wrong");
    }
    Ok(())
}

pub fn check_middle(message: &[u8]) -> Result<()> {
    ensure!((1..SIZE - 1).all(|index| message[index] == byte_at(index)), "a message is wrong");
    Ok(())
}

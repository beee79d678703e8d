//! The decoders of values. An input's first byte picks a type, and the rest is a message.

pub mod c;
mod c_layouts;
mod parts;
mod reference;
pub mod rust;
mod types;
pub mod widening;

use fastrand::Rng;
use lfc_program::Portable;

fn pick<'a, 'b, T>(cases: &'a [T], input: &'b [u8]) -> (&'a T, &'b [u8]) {
    let (&choice, message) = input.split_first().unwrap_or((&0, &[]));
    (&cases[usize::from(choice) % cases.len()], message)
}

fn sample_of<T>(cases: &[T], type_of: impl Fn(&T) -> &Portable, rng: &mut Rng) -> Vec<u8> {
    let choice = rng.usize(..cases.len());
    let mut input = vec![choice as u8];
    reference::write_random(type_of(&cases[choice]), rng, &mut input);
    input
}

/// What a decoder may allocate for a message of this size. The constant is for an error's text.
fn allowance(size: usize) -> usize {
    512 + 32 * size
}

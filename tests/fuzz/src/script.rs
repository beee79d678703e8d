//! An input as a series of steps, each a byte for its kind, a byte for its size, and its argument.

pub fn steps(mut input: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    std::iter::from_fn(move || {
        let (&[kind, size], rest) = input.split_first_chunk()?;
        let argument;
        (argument, input) = rest.split_at(rest.len().min(size.into()));
        Some((kind.into(), argument))
    })
}

pub fn step(kind: usize, argument: &[u8]) -> Vec<u8> {
    let start = [kind, argument.len()].map(|it| u8::try_from(it).expect("samples are small"));
    [&start, argument].concat()
}

/// The first eight bytes, or as many as there are.
pub fn number(argument: &[u8]) -> u64 {
    argument.iter().take(8).rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

//! The runtime's conversion between the two ends of a connection.

use std::sync::LazyLock;

use fastrand::Rng;
use lfc_program::{Number, Portable};

use super::reference::{self, Leaf};
use super::{allowance, pick, sample_of, types};
use crate::allocation::within;
use crate::widening::widen;

static CASES: LazyLock<Vec<(Portable, Portable)>> = LazyLock::new(|| {
    let shapes = [
        ("bytes", "string"),
        ("string", "bytes"),
        ("bytes[]", "string[]"),
        ("string[2]", "bytes[]"),
        ("bool[3]", "bool[]"),
        ("time[2]", "time[]"),
        ("i8[]", "i64[]"),
        ("u16[2][3]", "f32[2][3]"),
        ("f32[2][]", "f64[][]"),
        ("i16[][]", "f64[][]"),
        ("Scan[2]", "Scan[]"),
        ("Seen[2]", "Seen?[]"),
        ("Phase", "Phase?"),
        ("i16?[]", "f32?[]?"),
        ("u8[2, 3]", "f16[_, 3]"),
        ("f16[_, _, 2]", "f64[_, _, _]?"),
        ("i8[3]", "i8[_]"),
        ("f32[]", "f64[_]"),
        ("u16[_][2]", "u32[][]"),
    ];
    let shapes = shapes.map(|(from, to)| (types::named(from), types::named(to)));
    let numbers = Number::ALL.into_iter().flat_map(|from| {
        let wider = Number::ALL.into_iter().filter(move |&to| from != to && from.widens_to(to));
        wider.map(move |to| (Portable::Number(from), Portable::Number(to)))
    });
    shapes.into_iter().chain(numbers).collect()
});

pub fn check(input: &[u8]) -> bool {
    let ((from, to), message) = pick(&CASES, input);
    let widened = within(allowance(message.len()), || widen(from, to, message));
    // In these cases bytes always become a string.
    let fits = |leaf: &Leaf| !matches!(leaf, Leaf::Bytes(it) if str::from_utf8(it).is_err());
    let sent = reference::read(from, message).filter(|leaves| leaves.iter().all(fits));
    assert_eq!(widened.is_ok(), sent.is_some(), "{from} to {to}");
    let (Ok(widened), Some(sent)) = (widened, sent) else { return false };
    let received = reference::read(to, &widened).expect("the result is of the wider type");
    let is_kept = sent.len() == received.len() && sent.iter().zip(&received).all(is_same);
    assert!(is_kept, "{from} to {to}: {sent:?} became {received:?}");
    true
}

fn is_same(leaves: (&Leaf, &Leaf)) -> bool {
    use Leaf::*;
    match leaves {
        (Bool(a), Bool(b)) => a == b,
        (Integer(a), Integer(b)) => a == b,
        (Integer(a), Float(b)) => *a as f64 == *b,
        (Float(a), Float(b)) => a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()),
        (Time(a), Time(b)) => a == b,
        (Text(a) | Bytes(a), Text(b) | Bytes(b)) => a == b,
        (Count(a), Count(b)) | (Variant(a), Variant(b)) => a == b,
        (None, None) => true,
        _ => false,
    }
}

pub fn sample(rng: &mut Rng) -> Vec<u8> {
    sample_of(&CASES, |(from, _)| from, rng)
}

//! `lf_decode`, in both of its encodings.

use std::ffi::{CString, c_char};
use std::sync::LazyLock;

use fastrand::Rng;
use lfc_program::Portable;

use super::reference::{self, Leaf};
use super::{allowance, pick, sample_of, types};

struct Case {
    /// `c/round_trip.c` has a layout of this name.
    name: CString,
    ty: Portable,
    is_native: bool,
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let flat = ["i32", "bool", "time", "string", "bool[3]", "f64[]", "f32[3][]"];
    // These hold pointers, so they have no native encoding.
    let deep = ["string[2]", "string[]", "i16[][]", "Scan", "Scan[]"];
    let portable = flat.iter().chain(&deep).map(|name| (name, false));
    let cases = portable.chain(flat.iter().map(|name| (name, true))).map(|(&name, is_native)| {
        Case { name: CString::new(name).expect("no NUL"), ty: types::named(name), is_native }
    });
    cases.collect()
});

#[repr(C)]
struct Outcome {
    allocated: usize,
    is_accepted: bool,
    encodes_back: bool,
}

unsafe extern "C" {
    fn round_trip(name: *const c_char, is_native: bool, message: *const u8, size: usize)
    -> Outcome;
}

pub fn check(input: &[u8]) -> bool {
    let (Case { name, ty, is_native }, message) = pick(&CASES, input);
    // SAFETY: the name has its terminator, and the message has this many bytes.
    let outcome = unsafe { round_trip(name.as_ptr(), *is_native, message.as_ptr(), message.len()) };
    let is_valid = if *is_native { is_native_value } else { is_portable_value };
    assert_eq!(outcome.is_accepted, is_valid(ty, message), "{ty}");
    assert_eq!(outcome.encodes_back, outcome.is_accepted, "{ty}");
    assert!(outcome.allocated <= allowance(message.len()), "{ty}: {}", outcome.allocated);
    outcome.is_accepted
}

fn is_portable_value(ty: &Portable, message: &[u8]) -> bool {
    let fits = |leaf: &Leaf| match *leaf {
        Leaf::Bool(byte) => byte <= 1,
        Leaf::Text(text) => !text.contains(&0),
        _ => true,
    };
    reference::read(ty, message).is_some_and(|leaves| leaves.iter().all(fits))
}

fn is_native_value(ty: &Portable, message: &[u8]) -> bool {
    match ty {
        Portable::String => true,
        Portable::List(item) => item.wire_size().is_some_and(|it| message.len().is_multiple_of(it)),
        _ => ty.wire_size() == Some(message.len()),
    }
}

pub fn sample(rng: &mut Rng) -> Vec<u8> {
    sample_of(&CASES, |case| &case.ty, rng)
}

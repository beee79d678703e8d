//! The portable decoder of the Rust target.

use std::sync::LazyLock;
use std::time::Duration;

use fastrand::Rng;
use lfc_program::Portable;
use reactor_rt::glue::{Sink, Wire};

use super::reference::{self, Leaf};
use super::{allowance, pick, sample_of, types};
use crate::allocation::within;

struct Scan {
    ok: bool,
    age: Duration,
    names: [String; 2],
    points: Vec<[f32; 3]>,
}

reactor_rt::portable_struct!(Scan {
    ok: bool,
    age: Duration,
    names: [String; 2],
    points: Vec<[f32; 3]>
});

type Decodes = fn(&[u8]) -> bool;

static CASES: LazyLock<Vec<(Portable, Decodes)>> = LazyLock::new(|| {
    let cases: [(_, Decodes); _] = [
        ("i32", decodes::<i32>),
        ("bool", decodes::<bool>),
        ("time", decodes::<Duration>),
        ("string", decodes::<String>),
        ("bytes", decodes::<Vec<u8>>),
        ("bool[3]", decodes::<[bool; 3]>),
        ("u16[2][3]", decodes::<[[u16; 2]; 3]>),
        ("f64[]", decodes::<Vec<f64>>),
        ("time[]", decodes::<Vec<Duration>>),
        ("string[]", decodes::<Vec<String>>),
        ("i16[][]", decodes::<Vec<Vec<i16>>>),
        ("Scan", decodes::<Scan>),
        ("Scan[]", decodes::<Vec<Scan>>),
    ];
    cases.map(|(name, decodes)| (types::named(name), decodes)).into()
});

struct Written(Vec<u8>);

impl Sink for Written {
    fn put(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
    }
}

pub fn check(input: &[u8]) -> bool {
    let ((ty, decodes), message) = pick(&CASES, input);
    let fits = |leaf: &Leaf| match *leaf {
        Leaf::Bool(byte) => byte <= 1,
        Leaf::Time(nanos) => nanos >= 0,
        Leaf::Text(text) => str::from_utf8(text).is_ok(),
        _ => true,
    };
    let is_valid = reference::read(ty, message).is_some_and(|leaves| leaves.iter().all(fits));
    assert_eq!(decodes(message), is_valid, "{ty}");
    is_valid
}

fn decodes<T: Wire>(message: &[u8]) -> bool {
    let mut rest = message;
    let Ok(value) = within(allowance(message.len()), || T::decode(&mut rest)) else { return false };
    let mut written = Written(vec![]);
    value.encode(&mut written).expect("it has just decoded");
    assert_eq!([&written.0, rest].concat(), message);
    rest.is_empty()
}

pub fn sample(rng: &mut Rng) -> Vec<u8> {
    sample_of(&CASES, |(ty, _)| ty, rng)
}

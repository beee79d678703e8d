//! The portable decoder of the Rust target.

use std::sync::LazyLock;
use std::time::Duration;

use fastrand::Rng;
use lfc_program::Portable;
use reactor_rt::glue::{Declared, Dimensions, Sink, Source, Wire};
use reactor_rt::{Tensor, dimensions, f16};

use super::parts::{Divided, has_blocks, take_allocated};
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

#[derive(Clone, Copy)]
enum Phase {
    Idle,
    Seeking,
    Holding,
}

reactor_rt::portable_enum!(Phase { Idle, Seeking, Holding });

struct Seen {
    phase: Phase,
    range: Option<f64>,
    patch: Tensor<u8, 3>,
}

reactor_rt::portable_struct!(Seen { phase: Phase, range: Option<f64>, patch: Tensor<u8, 3> = [_, _, 3] });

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
        ("f16[]", decodes::<Vec<f16>>),
        ("Phase[2]", decodes::<[Phase; 2]>),
        ("string?", decodes::<Option<String>>),
        ("f64?[]", decodes::<Vec<Option<f64>>>),
        ("f64[]?", decodes::<Option<Vec<f64>>>),
        ("f16[_]", decodes::<Tensor<f16, 1>>),
        ("f64[_, _]", decodes::<Tensor<f64, 2>>),
        ("i32[2, _]", |it| decodes_with::<Tensor<i32, 2>>(it, dimensions![2, _])),
        ("u16[_, 2]?[2]", |it| decodes_with::<[Option<Tensor<u16, 2>>; 2]>(it, dimensions![_, 2])),
        ("u8[_, _, _, _][]", decodes::<Vec<Tensor<u8, 4>>>),
        ("Seen", decodes::<Seen>),
        ("Seen[]", decodes::<Vec<Seen>>),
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
    decodes_with::<T>(message, &[])
}

/// However the message is divided, the value is the same, outlasts it, and frees what it has kept.
fn decodes_with<T: Wire>(message: &[u8], dimensions: Dimensions) -> bool {
    let decode = |mut source: Source| {
        take_allocated();
        let decoded = within(allowance(message.len()), || T::decode(&mut source));
        assert!(take_allocated() <= message.len());
        let mut value = decoded.ok()?;
        value.conform(Declared { dimensions, on_device: false }).ok()?;
        Some((value, source.remaining()))
    };
    let seed = message.iter().fold(0u64, |seed, &byte| seed.wrapping_mul(31) ^ u64::from(byte));
    let divided = Divided::new(message, &mut Rng::with_seed(seed));
    // SAFETY: `divided` keeps the parts' bytes and blocks.
    let values = [Source::new(message), unsafe { Source::of_parts(&divided.parts) }].map(decode);
    drop(divided);
    let [whole, in_parts] = values.map(|decoded| {
        let ((value, left), mut written) = (decoded?, Written(vec![]));
        value.encode(&mut written).expect("it has just decoded");
        assert_eq!(written.0, message[..message.len() - left]);
        Some(left)
    });
    assert_eq!(whole, in_parts);
    assert!(!has_blocks());
    whole == Some(0)
}

/// A tensor names these, but one on the host calls none.
macro_rules! no_device {
    ($($function:ident),+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $function() {
            unreachable!("a value on the host has used the device");
        }
    )+};
}

no_device!(lfgpu_download, lfgpu_duplicate, lfgpu_release, lfgpu_upload);

pub fn sample(rng: &mut Rng) -> Vec<u8> {
    sample_of(&CASES, |(ty, _)| ty, rng)
}

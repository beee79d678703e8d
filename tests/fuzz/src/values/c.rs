//! `lf_decode`, in both of its encodings, on messages in one part and in several.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use fastrand::Rng;
use lfc_program::Portable;

use super::c_layouts::{self, Layout};
use super::reference::{self, Leaf};
use super::{allowance, pick, sample_of, types};

struct Case {
    ty: Portable,
    layout: &'static Layout,
    is_native: bool,
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let flat = "i32 bool time string bool[3] f64[] f32[3][] f16 Phase Phase[] bool[]";
    // These hold pointers or padding, so a native message is not just their items.
    let deep = "string[2] string[] i16[][] Scan Scan[] f64? f64?[] string? f64[]? Phase?[2] u8[_] \
                f16[2,_] f64[_,_,2] i32[2,2] u8[_][] i16[_]? Seen Seen[] Seen?";
    let portable = flat.split(' ').chain(deep.split(' ')).map(|name| (name, false));
    let cases =
        portable.chain(flat.split(' ').map(|name| (name, true))).map(|(name, is_native)| {
            let ty = types::named(name);
            Case { layout: c_layouts::of(&ty), ty, is_native }
        });
    cases.collect()
});

#[repr(C)]
struct Piece {
    bytes: *const u8,
    size: usize,
    offset: usize,
    has_block: bool,
}

#[repr(C)]
struct Outcome {
    allocated: usize,
    is_accepted: bool,
    encodes_back: bool,
    is_in_place: bool,
    leaves_blocks: bool,
}

unsafe extern "C" {
    fn round_trip(
        layout: &Layout,
        is_native: bool,
        pieces: *const Piece,
        count: usize,
        sharing: u32,
    ) -> Outcome;
}

pub fn check(input: &[u8]) -> bool {
    let (Case { ty, layout, is_native }, message) = pick(&CASES, input);
    let is_valid = if *is_native { is_native_value } else { is_portable_value }(ty, message);
    let mut hasher = DefaultHasher::new();
    input.hash(&mut hasher);
    let mut rng = Rng::with_seed(hasher.finish());
    let mut run = |cuts: &[usize], is_tidy: bool| {
        let starts = [0].into_iter().chain(cuts.iter().copied());
        let ends = cuts.iter().copied().chain([message.len()]);
        let piece = |(start, end)| Piece {
            bytes: message[start..end].as_ptr(),
            size: end - start,
            offset: if is_tidy { 0 } else { rng.usize(..3) * rng.usize(..5) },
            has_block: is_tidy || rng.bool(),
        };
        let pieces: Vec<_> = starts.zip(ends).map(piece).collect();
        // SAFETY: each piece has that many bytes, and there are three kinds of sharing.
        let outcome =
            unsafe { round_trip(layout, *is_native, pieces.as_ptr(), pieces.len(), rng.u32(..3)) };
        assert_eq!(outcome.is_accepted, is_valid, "{ty}, cut at {cuts:?}");
        assert_eq!(outcome.encodes_back, is_valid, "{ty}, cut at {cuts:?}");
        assert!(!outcome.leaves_blocks, "{ty}, cut at {cuts:?}");
        assert!(outcome.allocated <= allowance(message.len()), "{ty}: {}", outcome.allocated);
        outcome.is_in_place
    };
    run(&[], false);
    // One cut at every place finds each list or tensor that ends the message.
    for cut in 0..=message.len().min(64) {
        let is_in_place = run(&[cut], true);
        if let (Portable::Tensor(tensor), true) = (ty, is_valid) {
            let is_at_elements = cut == 8 * tensor.dimensions.len() && cut < message.len();
            assert_eq!(is_in_place, is_at_elements, "{ty}, cut at {cut}");
        }
    }
    let mut places = Rng::with_seed(hasher.finish());
    for _ in 0..4 {
        let mut cuts: Vec<_> = (0..5).map(|_| places.usize(..=message.len())).collect();
        cuts.sort_unstable();
        run(&cuts, false);
    }
    is_valid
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

//! Runs the target that `FUZZ_TARGET` names, after writing valid inputs into `FUZZ_CORPUS`.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs};

use lfc_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").expect("FUZZ_TARGET names a target");
    TARGETS.iter().find(|target| target.name == name).expect("there is a target of that name")
});

fn write_samples() {
    let Some(corpus) = env::var_os("FUZZ_CORPUS").map(PathBuf::from) else { return };
    for seed in 0..200 {
        let sample = (TARGET.sample)(&mut fastrand::Rng::with_seed(seed));
        fs::write(corpus.join(format!("sample-{seed}")), sample).expect("the corpus is writable");
    }
}

libfuzzer_sys::fuzz_target!(init: write_samples(), |input: &[u8]| {
    (TARGET.check)(input);
});

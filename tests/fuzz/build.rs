//! Compiles the C codec with sanitizers. `tested` links to other crates' files, so that it can be packaged.

const SOURCES: [&str; 6] = [
    "c/round_trip.c",
    "tested/c/src/lf_builder.c",
    "tested/c/src/lf_copies.c",
    "tested/c/src/lf_decode.c",
    "tested/c/src/lf_encode.c",
    "tested/c/src/lf_layouts.c",
];
const INCLUDES: [&str; 4] = ["c", "tested/abi", "tested/c/include", "tested/c/src"];

fn main() {
    let mut build = cc::Build::new();
    build.files(SOURCES).includes(INCLUDES).std("gnu11").debug(true);
    build.flag("-includesmall_blocks.h");
    // Traps need no library, and Rust's toolchain has none for undefined behaviour.
    build.flag("-fsanitize=address,undefined").flag("-fsanitize-undefined-trap-on-error");
    let is_guided = std::env::var_os("CARGO_CFG_FUZZING").is_some();
    if is_guided {
        build.flag("-fsanitize=fuzzer-no-link");
    }
    build.compile("round_trip");
    // A guided build has Rust's copy of this library.
    if !is_guided {
        println!("cargo::rustc-link-lib=asan");
    }
    for path in SOURCES.iter().chain(&INCLUDES) {
        println!("cargo::rerun-if-changed={path}");
    }
}

//! Builds the runtime library and the RTI, which `lfc-multi` embeds. Cargo has no stable way to
//! depend on another package's binary, so this runs a second cargo with a target folder of its own.

use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    let variable = |name| env::var(name).expect("cargo sets this for build scripts");
    let workspace = PathBuf::from(variable("CARGO_MANIFEST_DIR")).join("../..");
    // Above `OUT_DIR`, whose name changes with the features and the command in use.
    let target_dir = PathBuf::from(variable("OUT_DIR")).join("../../../embedded");
    let profile = variable("PROFILE");

    let mut cargo = Command::new(variable("CARGO"));
    cargo.current_dir(&workspace).args(["build", "-p", "lfc-library", "-p", "lfc-rti"]);
    cargo.arg("--target-dir").arg(&target_dir);
    if profile == "release" {
        // The path of every reaction and every message crosses several crates.
        cargo.arg("--release").env("CARGO_PROFILE_RELEASE_LTO", "fat");
        cargo.env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1");
    }
    // Under clippy these would lint the runtime a second time, and rebuild it afterwards.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CLIPPY_ARGS");
    assert!(cargo.status().expect("cargo starts").success(), "the runtime did not build");

    let built = target_dir.join(profile);
    for (name, file) in [("LFC_RUNTIME_LIBRARY", "liblfrt.so"), ("LFC_RTI", "lfc-rti")] {
        let path = built.join(file);
        println!("cargo::rustc-env={name}={}", path.display());
        let seconds = path.metadata().expect("cargo made it").mtime();
        println!("cargo::rustc-env={name}_TIME={seconds}");
    }
    for input in ["federates", "rti", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }
}

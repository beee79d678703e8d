//! Builds the library that speaks DDS, once for each computer, and gives it to the programs that need it.
//!
//! It is not part of the command, whose build would take much longer.

use std::fs;
use std::path::Path;

use lfc_backend::{
    Machine, cannot, fingerprint, lock, remove, remove_all, replace, run, write_if_changed,
};
use lfc_model::{Diagnostic, Source, Sources, View};
use lfc_program::DDS_LIBRARY;

// These are links to `federates/dds`, since `cargo package` leaves out the folder of another crate.
const FILES: [(&str, &str); 9] = [
    ("build.rs", include_str!("../dds/linking.rs")),
    ("Cargo.toml", include_str!("../dds/manifest.toml")),
    ("Cargo.lock", include_str!("../dds/lock.toml")),
    ("src/bag.rs", include_str!("../dds/src/bag.rs")),
    ("src/interface.rs", include_str!("../dds/src/interface.rs")),
    ("src/lib.rs", include_str!("../dds/src/lib.rs")),
    ("src/pacing.rs", include_str!("../dds/src/pacing.rs")),
    ("src/participant.rs", include_str!("../dds/src/participant.rs")),
    ("src/raw_samples.rs", include_str!("../dds/src/raw_samples.rs")),
];

/// Whether the module has a reactor of the package `ros2`, or one that extends it.
pub(crate) fn is_needed(view: &View, sources: &Sources) -> bool {
    let package = Path::new(Source::BUILT_IN).join("ros2");
    let mut files = view.classes.iter().flat_map(|it| &it.reactor.files);
    files.any(|id| sources[view.files[id].source].absolute_path.starts_with(&package))
}

/// `root` is the output folder.
pub(crate) fn install(root: &Path, cache: &Path, machine: &Machine) -> Result<(), Diagnostic> {
    let folder = cache.join("dds");
    let _lock = lock(&folder)?;
    let key = fingerprint(FILES.map(|it| it.1).into_iter().chain([&*format!("{machine:?}")]));
    let built = folder.join(key).with_extension("so");
    if !built.exists() {
        for (name, text) in FILES {
            write_if_changed(&folder.join(name), text.as_bytes())?;
        }
        let (mut cargo, target) = (machine.cargo()?, folder.join("target"));
        run(cargo
            .current_dir(&folder)
            .args(["build", "--quiet", "--release", "--locked", "--target-dir"])
            .arg(&target))?;
        let made =
            target.join(machine.rust_target().unwrap_or_default()).join("release/liblfdds.so");
        machine.check_file(&made)?;
        fs::rename(made, &built).map_err(cannot("write", &built))?;
        remove_all(&target)?;
    }
    let (bytes, file) = (fs::read(&built).map_err(cannot("read", &built))?, root.join(DDS_LIBRARY));
    if fs::read(&file).is_ok_and(|old| old == bytes) {
        Ok(())
    } else {
        replace(&file, &bytes, 0o777)
    }
}

pub(crate) fn withdraw(root: &Path) -> Result<(), Diagnostic> {
    remove(&root.join(DDS_LIBRARY), fs::remove_file)
}

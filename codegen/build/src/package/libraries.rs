//! The shared libraries that a built program loads, and how new the system's own must be.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use lfc_backend::{RUNTIME_LIBRARY, cannot, output};
use lfc_model::Diagnostic;
use lfc_program::Program;
use object::{Object, ObjectSection};
use walkdir::WalkDir;

use super::files::File;

/// In the output folder.
pub(crate) const FOLDER: &str = "image/lib";

/// Every base image has the C and C++ runtimes, and the engine mounts the GPU's driver.
const PROVIDED: [&str; 13] = [
    "ld-linux",
    "libc.",
    "libm.",
    "libmvec.",
    "libdl.",
    "libpthread.",
    "librt.",
    "libutil.",
    "libresolv.",
    "libgcc_s.",
    "libstdc++.",
    "libcuda.",
    "libnvidia-",
];

pub(crate) struct Libraries {
    /// Those that the image must bring, by the name that the loader looks for.
    pub others: BTreeMap<String, PathBuf>,
    /// The newest `x` of the symbol versions `GLIBC_2.x` and `GLIBCXX_3.4.x` in use.
    pub glibc: u32,
    pub glibcxx: u32,
}

impl Libraries {
    pub(crate) fn copies(&self) -> impl Iterator<Item = File> {
        self.others
            .iter()
            .map(|(name, from)| File::copy(Path::new(FOLDER).join(name), from.clone()))
    }
}

pub(crate) fn survey(program: &Program, root: &Path) -> Result<Libraries, Diagnostic> {
    let names = program.processes.iter().map(|it| &it.executable).chain([&program.name]);
    let mut built: BTreeSet<_> = names.map(|name| root.join("bin").join(name)).collect();
    built.insert(root.join("lib").join(RUNTIME_LIBRARY));
    let modules =
        program.modules.iter().map(|module| root.join(lfc_program::library_file(&module.name)));
    built.extend(modules.filter(|file| file.exists()));

    // The packages that an interpreter loads may have native code. Modules share those files.
    let mut seen = BTreeSet::new();
    let loaded = WalkDir::new(root.join("lib")).into_iter().flatten().map(|it| it.into_path());
    let is_new =
        |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && seen.insert(it.ino()));
    let loaded = Vec::from_iter(loaded.filter(is_new).filter(|path| is_elf(path)));

    let mut others = BTreeMap::new();
    for file in loaded.iter().filter(|file| !built.contains(*file)) {
        others.extend(linked_by(file)?);
    }
    // A package finds those that it brings, and the image has its interpreter's.
    others.retain(|name: &String, _| {
        !name.starts_with("libpython3") && !loaded.iter().any(|path| path.ends_with(name))
    });
    for file in &built {
        others.extend(linked_by(file)?);
    }
    others.retain(|name, path| {
        !PROVIDED.iter().any(|it| name.starts_with(it))
            && ![root.join("bin"), root.join("lib")].iter().any(|it| path.starts_with(it))
    });

    let (mut glibc, mut glibcxx) = (0, 0);
    for path in built.into_iter().chain(loaded).chain(others.values().cloned()) {
        let bytes = fs::read(&path).map_err(cannot("read", &path))?;
        glibc = glibc.max(newest_version(&bytes, "GLIBC_2.").unwrap_or(0));
        glibcxx = glibcxx.max(newest_version(&bytes, "GLIBCXX_3.4.").unwrap_or(0));
    }
    Ok(Libraries { others, glibc, glibcxx })
}

/// As this computer's loader finds them. A script has none.
fn linked_by(file: &Path) -> Result<Vec<(String, PathBuf)>, Diagnostic> {
    let listed = output(Command::new("ldd").arg(file).env("LC_ALL", "C"))?.stdout;
    let parse = |line: &str| {
        let (name, place) = line.trim().split_once(" => ")?;
        // One that is not found has no address, and the Dockerfile's own check names it.
        let (path, _address) = place.rsplit_once(" (")?;
        (!name.contains('/')).then(|| (name.into(), path.into()))
    };
    Ok(String::from_utf8_lossy(&listed).lines().filter_map(parse).collect())
}

fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    let read =
        fs::File::open(path).and_then(|mut it| std::io::Read::read_exact(&mut it, &mut magic));
    read.is_ok() && magic == object::elf::ELFMAG
}

fn newest_version(file: &[u8], prefix: &str) -> Option<u32> {
    let names = object::File::parse(file).ok()?.section_by_name(".dynstr")?.data().ok()?;
    let number =
        |name| str::from_utf8(name).ok()?.strip_prefix(prefix)?.split('.').next()?.parse().ok();
    names.split(|&byte| byte == 0).filter_map(number).max()
}

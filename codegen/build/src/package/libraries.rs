//! The shared libraries that a built program loads, and how new the system's own must be.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use lfc_backend::{Machine, RUNTIME_LIBRARY, cannot, output};
use lfc_model::Diagnostic;
use lfc_program::Program;
use object::read::elf::{Dyn, ElfFile64};
use object::{Endianness, Object, ObjectSection};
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
    /// Those that the built files link, and that are nowhere.
    pub missing: BTreeSet<String>,
    /// The newest `x` of the symbol versions `GLIBC_2.x` and `GLIBCXX_3.4.x` in use.
    pub glibc: u32,
    pub glibcxx: u32,
}

impl Libraries {
    pub(crate) fn copies(&self, folder: &str) -> impl Iterator<Item = File> {
        self.others
            .iter()
            .map(move |(name, from)| File::copy(Path::new(folder).join(name), from.clone()))
    }
}

pub(crate) fn survey(
    program: &Program,
    root: &Path,
    machine: &Machine,
) -> Result<Libraries, Diagnostic> {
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
    let loaded = Vec::from_iter(
        loaded
            .filter(is_new)
            .filter(|path| lfc_backend::is_code_for(machine.platform, path) == Some(true)),
    );

    let linked_by = |file: &Path| match machine.is_cross() {
        true => Ok(search_for(file, root, machine)),
        false => ask_loader(file),
    };
    let (mut others, mut missing) = (BTreeMap::new(), BTreeSet::new());
    for file in loaded.iter().filter(|file| !built.contains(*file)) {
        others.extend(linked_by(file)?.into_iter().filter_map(|(name, path)| Some((name, path?))));
    }
    // A package finds those that it brings, and the image has its interpreter's.
    others.retain(|name: &String, _| {
        !name.starts_with("libpython3") && !loaded.iter().any(|path| path.ends_with(name))
    });
    for file in &built {
        for (name, path) in linked_by(file)? {
            match path {
                Some(path) => _ = others.insert(name, path),
                None => missing.extend((!is_provided(&name)).then_some(name)),
            }
        }
    }
    others.retain(|name, path| {
        !is_provided(name)
            && ![root.join("bin"), root.join("lib")].iter().any(|it| path.starts_with(it))
    });

    let (mut glibc, mut glibcxx) = (0, 0);
    for path in built.into_iter().chain(loaded).chain(others.values().cloned()) {
        let bytes = fs::read(&path).map_err(cannot("read", &path))?;
        glibc = glibc.max(newest_version(&bytes, "GLIBC_2.").unwrap_or(0));
        glibcxx = glibcxx.max(newest_version(&bytes, "GLIBCXX_3.4.").unwrap_or(0));
    }
    Ok(Libraries { others, missing, glibc, glibcxx })
}

fn is_provided(name: &str) -> bool {
    PROVIDED.iter().any(|it| name.starts_with(it))
}

/// The libraries that a file needs, each with its path if it is found. A script has none.
type Linked = BTreeMap<String, Option<PathBuf>>;

fn ask_loader(file: &Path) -> Result<Linked, Diagnostic> {
    let listed = output(Command::new("ldd").arg(file).env("LC_ALL", "C"))?.stdout;
    let parse = |line: &str| {
        let (name, place) = line.trim().split_once(" => ")?;
        let path = place.rsplit_once(" (").map(|(path, _address)| path.into());
        (!name.contains('/')).then(|| (name.into(), path))
    };
    Ok(String::from_utf8_lossy(&listed).lines().filter_map(parse).collect())
}

/// For another platform, whose loader does not run here.
fn search_for(file: &Path, root: &Path, machine: &Machine) -> Linked {
    let triple = machine.platform.triple();
    let mut folders = vec![root.join("lib")];
    folders.extend(std::env::var_os("LD_LIBRARY_PATH").iter().flat_map(std::env::split_paths));
    folders.extend(machine.library_dirs());
    folders.extend([format!("/usr/{triple}/lib"), format!("/usr/lib/{triple}")].map(PathBuf::from));
    let (mut linked, mut pending) = (Linked::new(), vec![file.to_owned()]);
    while let Some(file) = pending.pop() {
        let (bytes, origin) = (fs::read(&file).unwrap_or_default(), file.with_file_name("."));
        let texts = |tag| dynamic_texts(&bytes, tag).unwrap_or_default();
        for list in [texts(object::elf::DT_RPATH), texts(object::elf::DT_RUNPATH)].concat() {
            for folder in list.replace("$ORIGIN", &origin.to_string_lossy()).split(':') {
                folders.extend(
                    machine.sysroot.iter().map(|it| it.join(folder.trim_start_matches('/'))),
                );
                folders.push(folder.into());
            }
        }
        for name in texts(object::elf::DT_NEEDED).into_iter().filter(|name| !is_provided(name)) {
            linked.entry(name).or_insert_with_key(|name| {
                let mut places = folders.iter().map(|folder| folder.join(name));
                let found =
                    places.find(|it| lfc_backend::is_code_for(machine.platform, it) == Some(true));
                pending.extend(found.clone());
                found
            });
        }
    }
    linked
}

fn dynamic_texts(bytes: &[u8], tag: u32) -> Option<Vec<String>> {
    let file = ElfFile64::<Endianness>::parse(bytes).ok()?;
    let (endian, sections) = (file.endian(), file.elf_section_table());
    let (entries, link) = sections.dynamic(endian, bytes).ok()??;
    let strings = sections.strings(endian, bytes, link).ok()?;
    let tagged = entries.iter().filter(|it| it.tag32(endian) == Some(tag));
    Some(
        tagged
            .filter_map(|it| Some(String::from_utf8_lossy(it.string(endian, strings).ok()?).into()))
            .collect(),
    )
}

fn newest_version(file: &[u8], prefix: &str) -> Option<u32> {
    let names = object::File::parse(file).ok()?.section_by_name(".dynstr")?.data().ok()?;
    let number =
        |name| str::from_utf8(name).ok()?.strip_prefix(prefix)?.split('.').next()?.parse().ok();
    names.split(|&byte| byte == 0).filter_map(number).max()
}

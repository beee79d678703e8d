//! A package's files: unpacking them, their checksum, and copying them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use lfc_backend::{cannot, create_folder};
use lfc_compiler::frontend::manifest::stays_inside;
use lfc_model::Diagnostic;
use sha2::{Digest, Sha256};
use tar::EntryType;
use walkdir::{DirEntry, WalkDir};

pub(crate) const MOST_BYTES: u64 = 1 << 30;
const MOST_FILES: usize = 100_000;
/// In a copy that we have made, it holds the checksum that the copy had.
pub(crate) const MARK: &str = ".lfc-multi-checksum";

/// Fills an empty folder from a tar archive.
pub(crate) fn unpack(archive: impl Read, folder: &Path) -> Result<(), Diagnostic> {
    let damaged = |error: io::Error| Diagnostic::error(format!("its archive is damaged: {error}"));
    let (mut archive, mut size) = (tar::Archive::new(archive), 0u64);
    for (count, entry) in archive.entries().map_err(damaged)?.enumerate() {
        let mut entry = entry.map_err(damaged)?;
        let path = entry.path().map_err(damaged)?.into_owned();
        size = size.saturating_add(entry.size());
        if size > MOST_BYTES || count == MOST_FILES {
            return Err(Diagnostic::error(format!(
                "it has over 1 GiB, or over {MOST_FILES} files"
            )));
        }
        match entry.header().entry_type() {
            EntryType::XGlobalHeader => {}
            EntryType::Directory if stays_inside(&path) => {}
            // The library refuses a path, or a hard link, that leads out through a link.
            EntryType::Regular | EntryType::Link | EntryType::Symlink => {
                if !stays_inside(&path) || !entry.unpack_in(folder).map_err(damaged)? {
                    return Err(leaves(&path));
                }
            }
            EntryType::Directory => return Err(leaves(&path)),
            _ => return Err(Diagnostic::error(format!("`{}` is no file or link", path.display()))),
        }
    }
    Ok(())
}

fn leaves(path: &Path) -> Diagnostic {
    Diagnostic::error(format!("its path `{}` leaves the package", path.display()))
}

/// An archive of a release has everything in one folder.
pub(crate) fn top_folder(unpacked: &Path) -> PathBuf {
    let entries = Vec::from_iter(fs::read_dir(unpacked).into_iter().flatten().flatten());
    match &entries[..] {
        [only] if only.file_type().is_ok_and(|it| it.is_dir()) && only.file_name() != "src" => {
            only.path()
        }
        _ => unpacked.into(),
    }
}

/// In a fixed order, with their paths from the root. Python leaves its caches beside what it imports.
fn files(root: &Path) -> Result<Vec<(PathBuf, DirEntry)>, Diagnostic> {
    let counts = |it: &DirEntry| it.file_name() != MARK && it.file_name() != "__pycache__";
    let mut found = vec![];
    for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(counts) {
        let entry = entry.map_err(|error| cannot("read", root)(error.into()))?;
        if !entry.file_type().is_dir() {
            found.push((entry.path().strip_prefix(root).expect("it is below").into(), entry));
        }
    }
    Ok(found)
}

pub(crate) fn check_links(root: &Path) -> Result<(), Diagnostic> {
    let real = root.canonicalize().map_err(cannot("read", root))?;
    for (path, entry) in files(root)?.into_iter().filter(|(_, it)| it.path_is_symlink()) {
        let target = fs::read_link(entry.path()).map_err(cannot("read", entry.path()))?;
        // The first holds wherever the package is copied to, and the second through other links.
        let is_inside = stays_inside(&path.with_file_name(target))
            && entry.path().canonicalize().map_or(true, |it| it.starts_with(&real));
        if !is_inside {
            return Err(leaves(&path));
        }
    }
    Ok(())
}

/// SHA-256 over the path and the content of each file, whatever archive they came in.
pub(crate) fn checksum(root: &Path) -> Result<String, Diagnostic> {
    let mut all = Sha256::new();
    for (path, entry) in files(root)? {
        let (mut content, place) = (Sha256::new(), entry.path());
        let read = match entry.path_is_symlink() {
            true => fs::read_link(place).map(|it| content.update(it.as_os_str().as_bytes())),
            false => File::open(place).and_then(|mut it| io::copy(&mut it, &mut content)).map(drop),
        };
        read.map_err(cannot("read", place))?;
        all.update(path.as_os_str().as_bytes());
        all.update([0, entry.path_is_symlink().into()]);
        all.update(content.finalize());
    }
    Ok(format!("{:x}", all.finalize()))
}

pub(crate) fn copy(from: &Path, to: &Path) -> Result<(), Diagnostic> {
    for (path, entry) in files(from)? {
        let copy = to.join(path);
        create_folder(copy.parent().expect("it is below a folder"))?;
        let copied = match entry.path_is_symlink() {
            true => fs::read_link(entry.path()).and_then(|target| symlink(target, &copy)),
            false => fs::copy(entry.path(), &copy).and_then(|_| {
                let is_program = fs::metadata(&copy)?.permissions().mode() & 0o100 != 0;
                fs::set_permissions(
                    &copy,
                    PermissionsExt::from_mode(if is_program { 0o755 } else { 0o644 }),
                )
            }),
        };
        copied.map_err(cannot("write", &copy))?;
    }
    Ok(())
}

//! Takes what is needed on Linux out of an FMU's zip file.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use lfc_backend::Platform;
use lfc_backend::fmi::{Version, binaries_folder};
use lfc_model::Attachment;

/// Of the file, and of what it unpacks to.
pub(crate) const MOST_BYTES: u64 = 1 << 30;
const MOST_FILES: usize = 100_000;
pub(crate) const DESCRIPTION: &str = "modelDescription.xml";

/// Of the binaries for other platforms it gives the names alone, for a message.
pub(crate) fn unpack(bytes: &[u8]) -> Result<Vec<Attachment>, String> {
    let damaged = |error: &dyn std::fmt::Display| format!("it is not a sound zip archive: {error}");
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|it| damaged(&it))?;
    if zip.len() > MOST_FILES {
        return Err("it has over 100,000 files".into());
    }
    if zip.decompressed_size().is_some_and(|size| size > MOST_BYTES.into()) {
        return Err(too_large());
    }
    let (mut files, mut left) = (vec![], MOST_BYTES);
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).map_err(|it| damaged(&it))?;
        // Some tools on Windows write its separator.
        let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
        let steps = Vec::from_iter(name.split('/').filter(|step| !["", "."].contains(step)));
        if name.starts_with('/') || steps.contains(&"..") || name.contains('\0') {
            return Err(format!("its file `{}` would be outside its folder", name.escape_debug()));
        }
        if entry.is_symlink() {
            return Err(format!(
                "its file `{}` is a link, which may lead anywhere",
                name.escape_debug()
            ));
        }
        let (path, mut content) = (PathBuf::from_iter(&steps), vec![]);
        match steps[..] {
            _ if name.ends_with('/') => continue,
            ["binaries", folder, _, ..] if !is_usable(folder) => {}
            [DESCRIPTION] | ["binaries" | "resources", _, ..] => {
                // The sizes that it states may be false.
                let read = entry.by_ref().take(left + 1).read_to_end(&mut content);
                left = left
                    .checked_sub(read.map_err(|it| damaged(&it))? as u64)
                    .ok_or_else(too_large)?;
            }
            _ => continue,
        }
        files.push(Attachment { path, content: content.into() });
    }
    Ok(files)
}

fn too_large() -> String {
    format!("it unpacks to more than {} MiB", MOST_BYTES >> 20)
}

fn is_usable(folder: &str) -> bool {
    let is_for = |platform| [Version::Two, Version::Three].map(|it| binaries_folder(it, platform));
    Platform::ALL.into_iter().flat_map(is_for).any(|it| it == folder)
}

/// The path of its library. The error says what it has instead.
pub(crate) fn binary(
    files: &[Attachment],
    (version, platform): (Version, Platform),
    identifier: &str,
) -> Result<PathBuf, String> {
    let folder = Path::new("binaries").join(binaries_folder(version, platform));
    let wanted = folder.join(format!("{identifier}.so"));
    if files.iter().any(|file| file.path == wanted) {
        return Ok(wanted);
    }
    let folders =
        files.iter().filter_map(|it| it.path.strip_prefix("binaries").ok()?.iter().next());
    let folders = std::collections::BTreeSet::from_iter(folders.map(|it| format!("{it:?}")));
    let others = match Vec::from_iter(folders).join(", ") {
        none if none.is_empty() => "it has no binaries at all".into(),
        some => format!("it has binaries for {some}"),
    };
    Err(format!("has no `{}` for Linux on {}; {others}", wanted.display(), platform.processor()))
}

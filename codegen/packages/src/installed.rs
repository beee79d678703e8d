//! The folder in which imports find packages. It has a link to each that is used where it lies, and a
//! marked copy of each other. Anything else there, and any copy that has been edited, is the user's.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use lfc_backend::{cannot, remove_all, write_if_changed};
use lfc_model::Diagnostic;

use crate::tree::{self, MARK};

pub(crate) enum Found {
    Nothing,
    Link,
    /// With its checksum.
    Copy(String),
    Edited,
    /// Something other than lfc-multi has put it there.
    Foreign,
}

pub(crate) fn look_at(place: &Path) -> Result<Found, Diagnostic> {
    Ok(match fs::read_to_string(place.join(MARK)) {
        _ if place.is_symlink() => Found::Link,
        _ if !place.exists() => Found::Nothing,
        Ok(mark) if tree::checksum(place)? == mark => Found::Copy(mark),
        Ok(_) => Found::Edited,
        Err(_) => Found::Foreign,
    })
}

/// An empty file beside a link, which tells it from one of the user's.
fn mark_of_link(place: &Path) -> PathBuf {
    place.with_file_name(format!(".{}.link", place.file_name().unwrap_or_default().display()))
}

pub(crate) fn put_link(place: &Path, folder: &Path) -> Result<(), Diagnostic> {
    write_if_changed(&mark_of_link(place), b"")?;
    if fs::read_link(place).is_ok_and(|it| it == folder) {
        return Ok(());
    }
    remove_all(place)?;
    symlink(folder, place).map_err(cannot("create", place))
}

/// It appears whole, so one that is cut short is never taken for the user's.
pub(crate) fn put_copy(place: &Path, stored: &Path, checksum: &str) -> Result<(), Diagnostic> {
    let unfinished = place.with_file_name(".unfinished");
    remove_all(&unfinished)?;
    tree::copy(stored, &unfinished)?;
    write_if_changed(&unfinished.join(MARK), checksum.as_bytes())?;
    remove_all(place)?;
    fs::rename(&unfinished, place).map_err(cannot("write", place))
}

/// Removes the copies and links that are no longer wanted, so that no import works only here.
pub(crate) fn prune(folder: &Path, is_wanted: impl Fn(&PathBuf) -> bool) -> Result<(), Diagnostic> {
    let places = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    for place in places.filter(|it| !is_wanted(it)) {
        let is_ours = match look_at(&place)? {
            Found::Link => mark_of_link(&place).exists(),
            found => matches!(found, Found::Copy(_)),
        };
        if is_ours {
            remove_all(&place)?;
            remove_all(&mark_of_link(&place))?;
        }
    }
    Ok(())
}

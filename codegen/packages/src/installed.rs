//! The folder in which imports find packages. It has a link to each that is used where it lies, and a
//! marked copy of each other. Anything else there, and any copy that has been edited, is the user's.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use lfc_backend::{cannot, remove, remove_all, write_if_changed};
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

fn clear(place: &Path) -> Result<(), Diagnostic> {
    if place.is_symlink() { remove(place, fs::remove_file) } else { remove_all(place) }
}

pub(crate) fn put_link(place: &Path, folder: &Path) -> Result<(), Diagnostic> {
    if fs::read_link(place).is_ok_and(|it| it == folder) {
        return Ok(());
    }
    clear(place)?;
    symlink(folder, place).map_err(cannot("create", place))
}

/// It appears whole, so one that is cut short is never taken for the user's.
pub(crate) fn put_copy(place: &Path, stored: &Path, checksum: &str) -> Result<(), Diagnostic> {
    let unfinished = place.with_file_name(".unfinished");
    remove_all(&unfinished)?;
    tree::copy(stored, &unfinished)?;
    write_if_changed(&unfinished.join(MARK), checksum.as_bytes())?;
    clear(place)?;
    fs::rename(&unfinished, place).map_err(cannot("write", place))
}

/// Removes the copies that are no longer wanted, so that no import works only here.
pub(crate) fn prune(folder: &Path, is_wanted: impl Fn(&PathBuf) -> bool) -> Result<(), Diagnostic> {
    let places = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path());
    for place in places.filter(|it| !is_wanted(it)) {
        if let Found::Copy(_) = look_at(&place)? {
            remove_all(&place)?;
        }
    }
    Ok(())
}

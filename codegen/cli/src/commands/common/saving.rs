//! Replaces a file that the user keeps.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// The file is never half written, and keeps who may read it.
pub(crate) fn save(path: &Path, content: &[u8]) -> io::Result<()> {
    let old = File::options().append(true).create(true).open(path)?.metadata()?;
    let rights = Permissions::from_mode(old.permissions().mode() & 0o777);
    let mut new = lfc_records::Replacement::new(&path.canonicalize()?, rights)?;
    new.file.write_all(content)?;
    new.file.sync_data()?;
    new.put_in_place().map(drop)
}

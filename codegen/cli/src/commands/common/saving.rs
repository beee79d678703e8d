//! Replaces a file that the user keeps.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

/// The file is never half written, and keeps its owner and who may read it.
pub(crate) fn save(path: &Path, content: &[u8]) -> io::Result<()> {
    let old = File::options().append(true).create(true).open(path)?.metadata()?;
    let rights = Permissions::from_mode(old.permissions().mode() & 0o777);
    let mut new = lfc_records::Replacement::new(&path.canonicalize()?, rights)?;
    // Only root can give a file away, but any member of its group can keep that.
    _ = fchown(&new.file, None, Some(old.gid()));
    _ = fchown(&new.file, Some(old.uid()), None);
    new.file.write_all(content)?;
    new.file.sync_data()?;
    new.put_in_place().map(drop)
}

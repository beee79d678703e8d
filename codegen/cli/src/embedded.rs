//! The runtime library and the RTI, which `build.rs` compiles and every output folder gets.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use lfc_backend::cannot;
use lfc_model::Diagnostic;

pub struct Embedded {
    bytes: &'static [u8],
    /// When it was compiled, in seconds since 1970.
    compiled_at: &'static str,
}

pub static RUNTIME: Embedded = Embedded {
    bytes: include_bytes!(env!("LFC_RUNTIME_LIBRARY")),
    compiled_at: env!("LFC_RUNTIME_LIBRARY_TIME"),
};

pub static RTI: Embedded =
    Embedded { bytes: include_bytes!(env!("LFC_RTI")), compiled_at: env!("LFC_RTI_TIME") };

impl Embedded {
    /// A copy bears the time of compilation, so one that is up to date is known without reading it.
    pub fn install(&self, path: &Path) -> Result<(), Diagnostic> {
        let seconds = self.compiled_at.parse().expect("the build script gives a number");
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
        let is_current = fs::metadata(path).is_ok_and(|old| {
            old.len() == self.bytes.len() as u64 && old.modified().is_ok_and(|it| it == time)
        });
        if is_current { Ok(()) } else { self.replace(path, time).map_err(cannot("write", path)) }
    }

    /// Makes a new file, since a running program may be using the old one.
    fn replace(&self, path: &Path, time: SystemTime) -> io::Result<()> {
        let folder = path.parent().expect("it goes in `bin` or `lib`");
        let executable = Permissions::from_mode(0o777);
        let mut file = tempfile::Builder::new().permissions(executable).tempfile_in(folder)?;
        file.write_all(self.bytes)?;
        file.as_file().set_modified(time)?;
        file.persist(path)?;
        Ok(())
    }
}

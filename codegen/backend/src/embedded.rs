//! The runtime library and the RTI, which every output folder gets.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use lfc_model::Diagnostic;

use crate::files::cannot;
use crate::target::RUNTIME_LIBRARY;

/// The name of a federation's coordinator in `bin`.
pub const RTI: &str = "RTI";

/// The compiled parts that the command carries, so that a build compiles only the user's code.
pub struct Runtime {
    /// The shared library that every executable loads.
    pub library: Embedded,
    /// Each by its name in `lib/`, for the programs whose languages ask for it.
    pub bindings: &'static [(&'static str, Embedded)],
    /// The coordinator of a federation, which is also its launcher.
    pub rti: Embedded,
    /// The text of `lf_host.h`, with which another program calls the library.
    pub host_header: &'static str,
    /// That of `lf_stepping.h`, with which the library of one reactor does.
    pub stepping_header: &'static str,
}

impl Runtime {
    /// Puts the library in a folder, unless it is there.
    pub fn install_library(&self, folder: &Path) -> Result<(), Diagnostic> {
        self.library.install(&folder.join(RUNTIME_LIBRARY))
    }
}

/// An executable file that is part of the command.
pub struct Embedded {
    /// The file's content.
    pub bytes: &'static [u8],
    /// When it was compiled, in seconds since 1970.
    pub compiled_at: &'static str,
}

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

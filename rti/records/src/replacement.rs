//! A new file that takes the place of another once it is whole.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};

/// Where the file system allows, it has no name until then, so a process that is killed leaves nothing.
pub struct Replacement {
    /// To write to.
    pub file: File,
    target: PathBuf,
    name: PassingName,
}

/// The name from which it is moved into place.
struct PassingName {
    path: PathBuf,
    exists: bool,
}

impl Replacement {
    /// It gets the permissions of `old`. `target` must not be a symbolic link.
    pub fn new(target: &Path, old: fs::Permissions) -> io::Result<Self> {
        let path = target.with_added_extension(format!("{}.tmp", std::process::id()));
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let folder = target.parent().unwrap_or(target);
        let nameless = rustix::fs::open(folder, flags, Mode::RUSR | Mode::WUSR).map(File::from);
        let (file, exists) = match nameless.ok().filter(|file| link_to(file).exists()) {
            Some(file) => (file, false),
            None => (File::create_new(&path)?, true),
        };
        let name = PassingName { path, exists };
        file.set_permissions(old)?;
        Ok(Self { file, target: target.into(), name })
    }

    /// Gives it the name of the target.
    pub fn put_in_place(self) -> io::Result<File> {
        let Self { file, target, mut name } = self;
        if !name.exists {
            rustix::fs::linkat(CWD, link_to(&file), CWD, &name.path, AtFlags::SYMLINK_FOLLOW)?;
            name.exists = true;
        }
        fs::rename(&name.path, target)?;
        name.exists = false;
        Ok(file)
    }
}

impl Drop for PassingName {
    fn drop(&mut self) {
        if self.exists {
            fs::remove_file(&self.path).ok();
        }
    }
}

fn link_to(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

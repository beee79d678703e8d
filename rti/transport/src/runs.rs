//! How a transient that is started with no `--run-dir` finds the launcher of its user's run, and the
//! flags that it must share with it.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use lfc_protocol::codec;
use rustix::fs::{FlockOperation, flock};
use serde::{Deserialize, Serialize};

/// Starts the name of a launcher's private folder, which is in the temporary one.
pub const FOLDER_PREFIX: &str = "lfc-multi-";
/// Names that folder to whatever the run's federates start.
pub const FOLDER_VARIABLE: &str = "LFC_MULTI_RUN";
const FILE: &str = "announcement";

/// What a launcher tells those that want to join its run.
#[derive(Serialize, Deserialize)]
pub struct Announcement {
    /// The main reactor's name.
    pub program: String,
    /// What `--id` gives, or else that name.
    pub id: String,
    /// The output folder.
    pub directory: OsString,
    /// What its federates are started with.
    pub flags: Vec<OsString>,
}

impl Announcement {
    /// It holds for as long as the file is open.
    pub fn post(&self, folder: &Path) -> io::Result<File> {
        let mut file = File::create_new(folder.join(FILE))?;
        flock(&file, FlockOperation::LockExclusive)?;
        file.write_all(&codec::encode(self))?;
        Ok(file)
    }

    /// `None` unless this user has posted it, and the launcher still runs.
    fn read(folder: &Path) -> Option<Self> {
        let found = fs::symlink_metadata(folder).ok()?;
        (is_own(&found) && found.is_dir() && found.mode() & 0o022 == 0).then_some(())?;
        let (mut file, mut bytes) = (File::open(folder.join(FILE)).ok()?, vec![]);
        check_owner(&file, folder).ok()?;
        flock(&file, FlockOperation::NonBlockingLockShared).err()?;
        file.read_to_end(&mut bytes).ok()?;
        codec::decode(&bytes).ok()
    }
}

fn is_own(found: &fs::Metadata) -> bool {
    found.uid() == rustix::process::geteuid().as_raw()
}

/// For a file that was opened in `folder`. If that is a launcher's private one, another user can make
/// one of the same name as soon as the run has ended.
pub(crate) fn check_owner(file: &File, folder: &Path) -> io::Result<()> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let found = file.metadata()?;
    match name.starts_with(FOLDER_PREFIX) && !is_own(&found) && found.uid() != 0 {
        true => Err(io::Error::other("it is another user's")),
        false => Ok(()),
    }
}

/// The command line with which to join a run of `program`: the run's flags, and then the caller's.
/// Of several runs it takes the one that has started this process, or else the one that has the same
/// output folder.
pub fn join_run(
    program: &str,
    id: Option<&str>,
    directory: &Path,
    arguments: Vec<OsString>,
) -> Result<Vec<OsString>, String> {
    let read = |folder: PathBuf| {
        let run = Announcement::read(&folder)?;
        (run.program == program && id.is_none_or(|id| id == run.id)).then_some(run)
    };
    let mut runs = Vec::from_iter(std::env::var_os(FOLDER_VARIABLE).and_then(|it| read(it.into())));
    if runs.is_empty() {
        let entries = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
        let ours = entries.filter(|it| it.file_name().to_string_lossy().starts_with(FOLDER_PREFIX));
        runs.extend(ours.filter_map(|entry| read(entry.path())));
    }
    if runs.iter().any(|run| run.directory == directory) {
        runs.retain(|run| run.directory == directory);
    }
    let named = id.map_or(String::new(), |id| format!(" with the id `{id}`"));
    match <[_; 1]>::try_from(runs) {
        Ok([run]) => {
            let mut own = without_id(arguments).into_iter();
            Ok(own.next().into_iter().chain(run.flags).chain(own).collect())
        }
        Err(runs) if runs.is_empty() => Err(format!(
            "you have no run of `{program}`{named} on this host to join; start `{program}` first, \
             or give this federate the `--run-dir` of its RTI"
        )),
        Err(runs) => Err(format!(
            "you have {} runs of `{program}`{named} on this host; start each with an `--id` of its \
             own, and give this federate the one to join",
            runs.len()
        )),
    }
}

/// The run's flags have it if it was given there, and a recording tells the two cases apart.
fn without_id(mut arguments: Vec<OsString>) -> Vec<OsString> {
    if let Some(at) = arguments.windows(2).position(|pair| pair[0] == "-i" || pair[0] == "--id") {
        arguments.drain(at..at + 2);
    }
    arguments.retain(|it| !it.as_encoded_bytes().starts_with(b"--id="));
    arguments
}

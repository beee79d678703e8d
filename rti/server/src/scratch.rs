//! The files that a launcher keeps on its host for a run, and their removal however it ends.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use lfc_program::{FederateId, Plan, Returns};
use lfc_records::recording::journal;
use lfc_transport::quic::Ticket;
use lfc_transport::runs::{Announcement, FOLDER_PREFIX};
use lfc_transport::system::own_directory;
use tempfile::TempDir;

use crate::files::Kind;

/// Its input ends when the launcher does. A federate may still make a file as it is being killed.
const SWEEP: &str = r#"read -r _; rm -rf -- "$@" || { sleep 1; rm -rf -- "$@"; }"#;

/// The flag `--params` by the name that no parameter can take, and the copy of its file.
pub(crate) const PARAMS: &str = "run-params";

pub(crate) struct Scratch {
    /// Absolute. It is the private folder, unless `--run-dir` names one.
    pub run_dir: PathBuf,
    private: Option<TempDir>,
    /// What federates that can come back need until the end.
    lasting: Vec<PathBuf>,
    /// Removes all that, should this process be killed.
    sweeper: Option<Child>,
    announcement: Option<File>,
}

impl Scratch {
    pub(crate) fn new(plan: &Plan) -> Result<Self, String> {
        Self::make(plan).map_err(|error| format!("cannot make a temporary folder: {error}"))
    }

    fn make(plan: &Plan) -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        let private = builder
            .prefix(FOLDER_PREFIX)
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir()?;
        let run_dir = plan.options.flags.run_dir.as_deref().unwrap_or(private.path());
        let (run_dir, folder) = (std::path::absolute(run_dir)?, private.path().to_owned());
        let mut scratch = Self {
            run_dir,
            private: Some(private),
            lasting: vec![],
            sweeper: None,
            announcement: None,
        };
        // Tickets that were issued beforehand are the user's.
        let owns_tickets = !Ticket::rti_path(&scratch.run_dir).exists();
        let mut has_transients = false;
        for (id, federate) in FederateId::all(&plan.program.federates) {
            let returns = plan.returns(id);
            has_transients |= returns.is_transient;
            if owns_tickets && returns != Returns::default() {
                scratch.lasting.push(Ticket::path(&scratch.run_dir, &federate.name));
            }
            if returns.is_exact() {
                let journal =
                    journal::folder(plan.options.journal_dir(&scratch.run_dir), &federate.name);
                remove(&journal);
                scratch.lasting.push(journal);
            }
        }
        if has_transients || !scratch.lasting.is_empty() {
            let mut command = Command::new("/bin/sh");
            command.args(["-c", SWEEP, "lfc-multi"]).args(&scratch.lasting).arg(&folder);
            // What kills the launcher's group must spare it.
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .process_group(0);
            // An image with no shell can still run the program.
            scratch.sweeper = command.spawn().ok();
        }
        // The file may be a pipe, or be edited before a federate comes back.
        plan.options.params.iter().try_for_each(|text| fs::write(folder.join(PARAMS), text))?;
        if has_transients {
            let program = plan.program.name.clone();
            let id = plan.options.flags.id.clone().unwrap_or(program.clone());
            let directory = own_directory().map_err(io::Error::other)?.into();
            let announcement =
                Announcement { program, id, directory, flags: scratch.flags(plan, true)? };
            scratch.announcement = Some(announcement.post(&folder)?);
        }
        Ok(scratch)
    }

    /// For a federate's process. One that `works_elsewhere` has another working folder.
    pub(crate) fn flags(&self, plan: &Plan, works_elsewhere: bool) -> io::Result<Vec<OsString>> {
        let mut flags: Vec<_> = std::env::args_os().skip(1).collect();
        flags.extend(["--run-dir".into(), self.run_dir.clone().into()]);
        // Of two flags of one name, the later counts.
        flags.extend(plan.options.metrics.map(|_| "--run-metrics=off".into()));
        let journals = std::path::absolute(plan.options.journal_dir(&self.run_dir))?;
        flags.extend(["--run-journal-dir".into(), journals.into()]);
        let written = Kind::wanted(&plan.options).map(|(kind, path)| (kind.flag(), path));
        let replay = plan.options.flags.replay.as_deref().map(|path| ("replay", path));
        for (flag, path) in written.chain(replay).filter(|_| works_elsewhere) {
            flags.extend([format!("--{flag}").into(), std::path::absolute(path)?.into()]);
        }
        if let Some(private) = self.private.as_ref().filter(|_| plan.options.params.is_some()) {
            flags.extend([format!("--{PARAMS}").into(), private.path().join(PARAMS).into()]);
        }
        Ok(flags)
    }

    /// Where transients find the run, if it has any.
    pub(crate) fn announced(&self) -> Option<&Path> {
        self.announcement.as_ref().and(self.private.as_ref()).map(TempDir::path)
    }

    /// Call it once the run has started. Unless a federate can come back, nothing is needed any more.
    pub(crate) fn release(&mut self) {
        self.private.take_if(|_| self.lasting.is_empty() && self.announcement.is_none());
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.lasting.iter().for_each(|path| remove(path));
        self.private = None;
        if let Some(sweeper) = &mut self.sweeper {
            sweeper.kill().and_then(|()| sweeper.wait()).ok();
        }
    }
}

fn remove(path: &Path) {
    fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).ok();
}

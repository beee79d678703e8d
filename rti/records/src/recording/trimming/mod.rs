//! Keeps a recording to its last minutes while the run goes on.
//!
//! When the file has twice the span, one of the run's processes copies the newer half to a new file,
//! which takes its place. So the path always has one whole recording, whoever is killed and whenever,
//! and a reader's file never changes but at its end. [`SharedFile`] has the writers' side.

mod copier;
mod index;
mod scanning;

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use self::copier::Copier;
use self::index::Index;
use self::scanning::scan;
use crate::SharedFile;
use crate::recording::Manifest;
use crate::replacement::Replacement;
use crate::roles::Role;
use crate::shared_file::identity;

const LOOK_EVERY: Duration = Duration::from_millis(50);
/// Writers wait for the last of a copy, so it goes on beside them until only this much is left.
const LAST_BYTES: u64 = 256 << 10;
/// Where that does not come about in this many rounds, the disk cannot keep up with the run.
const MOST_ROUNDS: usize = 6;
/// Writers also wait if they are this far ahead, or the file would have no bound.
const FURTHEST_BEHIND: u64 = 256 << 20;

/// Each who writes to a recording with `--record-last` runs one, and one of them does the work.
#[derive(Default)]
pub struct Trimmer {
    is_stopped: AtomicBool,
    /// Held while it works.
    working: Mutex<()>,
    has_stopped: Condvar,
}

impl Trimmer {
    /// Returns after [`Self::stop`]. The file must have been begun with this manifest. Only the first
    /// error is reported, and it keeps trying.
    pub fn run(&self, file: &SharedFile, manifest: &Manifest, report: impl FnOnce(String)) {
        let (mut duty, mut report) = (None, Some(report));
        let mut working = self.working.lock().unwrap_or_else(PoisonError::into_inner);
        while !self.is_stopped.load(Relaxed) {
            if let Err(error) = look(&mut duty, file, manifest, &self.is_stopped)
                && let Some(report) = report.take_if(|_| !self.is_stopped.load(Relaxed))
            {
                report(format!("cannot keep {} to --record-last: {error}", file.path().display()));
            }
            let waited = self.has_stopped.wait_timeout(working, LOOK_EVERY);
            working = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    /// Once this returns, it no longer touches the file.
    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
        drop(self.working.lock());
        self.has_stopped.notify_all();
    }
}

/// What the one that does the work has.
pub(crate) struct Duty {
    /// Opened apart from the [`SharedFile`], so that its roles bind this process's writers too.
    file: File,
    /// With no symbolic link in it.
    path: PathBuf,
    index: Index,
    /// How far the index goes.
    position: u64,
    /// The size below which another copy would not pay.
    least_size: u64,
}

/// One turn of a [`Trimmer`].
pub(crate) fn look(
    duty: &mut Option<Duty>,
    shared: &SharedFile,
    manifest: &Manifest,
    is_stopped: &AtomicBool,
) -> io::Result<()> {
    let current = shared.follow()?;
    duty.take_if(|duty| duty.file.metadata().is_ok_and(|it| identity(&it) != current));
    if duty.is_none() && !Role::Replacer.is_taken(&shared.current().file)? {
        *duty = Duty::take(shared, manifest, current)?;
    }
    let Some(duty) = duty else { return Ok(()) };
    let outcome = duty.work(manifest, is_stopped);
    Role::Finisher.give_up(&duty.file).and(outcome)
}

impl Duty {
    fn take(
        shared: &SharedFile,
        manifest: &Manifest,
        current: (u64, u64),
    ) -> io::Result<Option<Self>> {
        let Ok(path) = shared.path().canonicalize() else { return Ok(None) };
        let file = File::options().read(true).write(true).open(&path)?;
        // Its last holder may just have replaced it, so the role comes before the look at the path.
        let is_own = Role::Replacer.take(&file)?
            && identity(&file.metadata()?) == current
            && identity(&path.metadata()?) == current;
        let index = Index::new(manifest);
        Ok(is_own.then_some(Self { file, path, index, position: 0, least_size: 0 }))
    }

    fn work(&mut self, manifest: &Manifest, is_stopped: &AtomicBool) -> io::Result<()> {
        let size = self.file.metadata()?.len();
        if self.position > 0 && size.saturating_sub(self.position) > FURTHEST_BEHIND {
            Role::Finisher.take(&self.file)?;
        }
        self.position = scan(&self.file, self.position..size, false, |position, chunk, _| {
            self.index.add(position, chunk);
            go_on(is_stopped)
        })?;
        if size >= self.least_size && self.index.has_two_spans() {
            // One that fails is not tried again at once.
            self.least_size = size + size / 2;
            self.replace(manifest, is_stopped)?;
        }
        Ok(())
    }

    fn replace(&mut self, manifest: &Manifest, is_stopped: &AtomicBool) -> io::Result<()> {
        let new = Replacement::new(&self.path, self.file.metadata()?.permissions())?;
        new.file.lock_shared()?;
        Role::Replacer.take(&new.file)?;
        let mut copier = Copier::new(&self.file, &new.file, manifest, self.index.cuts())?;
        let mut before = u64::MAX;
        for _ in 0..MOST_ROUNDS {
            copier.copy(false, &|| go_on(is_stopped))?;
            // Or else a loss of power could leave neither file.
            new.file.sync_data()?;
            let left = copier.left()?;
            if left <= LAST_BYTES || left >= std::mem::replace(&mut before, left) {
                break;
            }
        }
        Role::Finisher.take(&self.file)?;
        copier.copy(true, &|| go_on(is_stopped))?;
        let (index, position) = copier.finish();
        // A file that the user has moved away is left as it is, and the run goes on at the path.
        let own = identity(&self.file.metadata()?);
        if self.path.metadata().is_ok_and(|it| identity(&it) != own) {
            return Err(io::Error::other("another file has taken its place"));
        }
        let old = std::mem::replace(&mut self.file, new.put_in_place()?);
        // After a slow copy the new file is long too, and the next copy should not wait for more.
        let has_paid = position < old.metadata()?.len() / 4 * 3;
        self.least_size = if has_paid { 0 } else { position + position / 2 };
        (self.index, self.position) = (index, position);
        Role::Finisher.give_up(&old)
    }
}

fn go_on(is_stopped: &AtomicBool) -> io::Result<()> {
    if is_stopped.load(Relaxed) { Err(io::Error::other("it is stopped")) } else { Ok(()) }
}

//! The launcher's part in a trace and a recording. Federates on this host append to the files
//! themselves. Those on another host have their own, which its remote launcher sends when they have ended.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use lfc_program::{Options, PartitionId, Plan};
use lfc_records::recording::{Manifest, Replay, Trimmer};
use lfc_records::{FileFormat, SharedFile};

use crate::console::say;

/// Starts a line from a remote launcher. The flag's name and a piece of the file follow.
const PIECE: &str = "lfc-multi: file ";
const PIECE_SIZE: u64 = 48 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Trace,
    Recording,
}

impl Kind {
    /// Those that the run writes.
    pub(crate) fn wanted(options: &Options) -> impl Iterator<Item = (Self, &Path)> {
        let all = [
            (Self::Trace, options.trace_file()),
            (Self::Recording, options.flags.record.as_deref()),
        ];
        all.into_iter().filter_map(|(kind, path)| Some((kind, path?)))
    }

    fn format(self) -> FileFormat {
        match self {
            Self::Trace => lfc_records::trace::FORMAT,
            Self::Recording => lfc_records::recording::FORMAT,
        }
    }

    /// Whether only the `tracing` property asks for it. The federates then warn if they cannot write.
    fn is_optional(self, options: &Options) -> bool {
        self == Self::Trace && options.flags.trace.is_none()
    }

    pub(crate) fn flag(self) -> &'static str {
        match self {
            Self::Trace => "trace",
            Self::Recording => "record",
        }
    }
}

pub(crate) struct Files {
    /// Each with what the other hosts have sent of it.
    files: Vec<(Kind, Arc<SharedFile>, Vec<File>)>,
    trimmer: Arc<Trimmer>,
    has_failed: Arc<AtomicBool>,
}

/// Takes in one host's files.
pub(crate) struct Spool {
    files: Vec<(Kind, File)>,
    has_failed: Arc<AtomicBool>,
}

impl Files {
    pub(crate) fn open(plan: &Plan) -> Result<Self, String> {
        let mut files = vec![];
        for (kind, path) in Kind::wanted(&plan.options) {
            let file = SharedFile::open(path, kind.format());
            match file.and_then(|file| file.check_unused().map(|()| file)) {
                Ok(file) => files.push((kind, Arc::new(file), vec![])),
                Err(_) if kind.is_optional(&plan.options) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Self { files, trimmer: Arc::default(), has_failed: Arc::default() })
    }

    pub(crate) fn spool(&mut self) -> io::Result<Spool> {
        let spools = self.files.iter_mut().map(|(kind, _, spools)| {
            let spool = tempfile::tempfile()?;
            spools.push(spool.try_clone()?);
            Ok((*kind, spool))
        });
        Ok(Spool { files: spools.collect::<io::Result<_>>()?, has_failed: self.has_failed.clone() })
    }

    /// Keeps other runs from the files until they are finished. `start` is the first tag's time.
    pub(crate) fn begin(
        &mut self,
        plan: &Plan,
        replay: Option<&Replay>,
        start: i64,
    ) -> Result<(), String> {
        let parts = PartitionId::all(&plan.program.partitions).map(|(id, _)| id);
        let parts: Vec<_> = parts.filter(|&id| !plan.program.is_cut(id)).collect();
        for (kind, file, spools) in std::mem::take(&mut self.files) {
            let begun = match kind {
                Kind::Trace => file.begin(&lfc_records::trace::preamble(plan, &parts, start)),
                Kind::Recording => {
                    self.begin_recording(&file, Manifest::new(plan, &parts, start, replay))
                }
            };
            match begun {
                Ok(()) => self.files.push((kind, file, spools)),
                Err(_) if kind.is_optional(&plan.options) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn begin_recording(&self, file: &Arc<SharedFile>, manifest: Manifest) -> Result<(), String> {
        file.begin(&manifest.to_chunk())?;
        if manifest.last.is_some() {
            let (file, trimmer) = (file.clone(), self.trimmer.clone());
            let has_failed = self.has_failed.clone();
            let report = move |error| {
                say("error", error);
                has_failed.store(true, Relaxed);
            };
            std::thread::spawn(move || trimmer.run(&file, &manifest, report));
        }
        Ok(())
    }

    /// Call it when every federate has ended, and all their output is in.
    pub(crate) fn finish(self) -> Result<(), String> {
        self.trimmer.stop();
        for (kind, file, spools) in self.files {
            for mut spool in spools {
                spool.rewind().map_err(|error| format!("cannot read a temporary file: {error}"))?;
                file.append_all(&mut spool)?;
            }
            if kind == Kind::Recording {
                lfc_records::recording::seal(file.path())?
                    .inspect(|warning| say("warning", warning));
            }
        }
        match self.has_failed.load(Relaxed) {
            true => Err("the run's files were not written as asked".into()),
            false => Ok(()),
        }
    }
}

impl Spool {
    pub(crate) fn is_used(&self) -> bool {
        !self.files.is_empty()
    }

    /// Returns whether the line was a piece of a file.
    pub(crate) fn take(&mut self, line: &[u8]) -> bool {
        let text = str::from_utf8(line).ok();
        let piece = text.and_then(|line| line.strip_prefix(PIECE)?.trim_end().split_once(' '));
        let Some((flag, text)) = piece else { return false };
        let Some(at) = self.files.iter().position(|(kind, _)| kind.flag() == flag) else {
            return true;
        };
        let bytes = BASE64_STANDARD.decode(text).map_err(io::Error::other);
        if let Err(error) = bytes.and_then(|bytes| self.files[at].1.write_all(&bytes)) {
            say("error", format!("cannot keep another host's part of `--{flag}`: {error}"));
            self.files.remove(at);
            self.has_failed.store(true, Relaxed);
        }
        true
    }
}

/// For a remote launcher.
pub(crate) fn send_home(options: &Options) -> io::Result<()> {
    for (kind, path) in Kind::wanted(options).filter(|(_, path)| path.exists()) {
        let (mut file, mut piece) = (File::open(path)?, vec![]);
        while (&mut file).take(PIECE_SIZE).read_to_end(&mut piece)? > 0 {
            writeln!(io::stdout(), "{PIECE}{} {}", kind.flag(), BASE64_STANDARD.encode(&piece))?;
            piece.clear();
        }
    }
    Ok(())
}

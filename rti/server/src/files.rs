//! The launcher's part in a trace and a recording. Federates on this host append to the files
//! themselves. Those on another host have their own, which its outpost sends when they have ended.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use lfc_program::{Options, PartitionId, Plan, SharedFile};
use lfc_recording::{Manifest, Replay};

use crate::console::say;

/// Starts a line from an outpost. The flag's name and a piece of the file follow.
const PIECE: &str = "lfc-multi: file ";
const PIECE_SIZE: u64 = 48 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Trace,
    Recording,
}

impl Kind {
    /// Those that the run writes.
    pub fn wanted(options: &Options) -> impl Iterator<Item = (Self, &Path)> {
        let all = [
            (Self::Trace, options.trace_file()),
            (Self::Recording, options.flags.record.as_deref()),
        ];
        all.into_iter().filter_map(|(kind, path)| Some((kind, path?)))
    }

    pub fn flag(self) -> &'static str {
        match self {
            Self::Trace => "trace",
            Self::Recording => "record",
        }
    }
}

/// Each with what the other hosts have sent of it.
pub struct Files(Vec<(Kind, SharedFile, Vec<File>)>);

/// Takes in one host's files.
pub struct Spool(Vec<(Kind, File)>);

impl Files {
    pub fn open(plan: &Plan) -> Result<Self, String> {
        let mut files = vec![];
        for (kind, path) in Kind::wanted(&plan.options) {
            match SharedFile::open(path) {
                Ok(file) => files.push((kind, file, vec![])),
                // Only the `tracing` property asks for it, and the federates warn.
                Err(_) if kind == Kind::Trace && plan.options.flags.trace.is_none() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Self(files))
    }

    pub fn spool(&mut self) -> io::Result<Spool> {
        let spools = self.0.iter_mut().map(|(kind, _, spools)| {
            let spool = tempfile::tempfile()?;
            spools.push(spool.try_clone()?);
            Ok((*kind, spool))
        });
        spools.collect::<io::Result<_>>().map(Spool)
    }

    /// Call it when every federate has ended, and all their output is in.
    pub fn finish(self, plan: &Plan, replay: Option<&Replay>, start: i64) -> Result<(), String> {
        let parts: Vec<_> = PartitionId::all(&plan.program.partitions).map(|(id, _)| id).collect();
        for (kind, file, spools) in self.0 {
            // No federate has done so if all are on other hosts.
            file.begin(&match kind {
                Kind::Trace => lfc_trace::preamble(plan, &parts, start),
                Kind::Recording => Manifest::new(plan, &parts, start, replay).to_chunk(),
            })?;
            for mut spool in spools {
                spool.rewind().map_err(|error| format!("cannot read a temporary file: {error}"))?;
                file.append_all(&mut spool)?;
            }
            if kind == Kind::Recording {
                let warning = lfc_recording::seal(file.path()).unwrap_or_else(Some);
                warning.inspect(|warning| say("warning", warning));
            }
        }
        Ok(())
    }
}

impl Spool {
    pub fn is_used(&self) -> bool {
        !self.0.is_empty()
    }

    /// Returns whether the line was a piece of a file.
    pub fn take(&mut self, line: &[u8]) -> bool {
        let text = str::from_utf8(line).ok();
        let piece = text.and_then(|line| line.strip_prefix(PIECE)?.trim_end().split_once(' '));
        let Some((flag, text)) = piece else { return false };
        let Some(at) = self.0.iter().position(|(kind, _)| kind.flag() == flag) else { return true };
        let bytes = BASE64_STANDARD.decode(text).map_err(io::Error::other);
        if let Err(error) = bytes.and_then(|bytes| self.0[at].1.write_all(&bytes)) {
            say("error", format!("cannot keep another host's part of `--{flag}`: {error}"));
            self.0.remove(at);
        }
        true
    }
}

/// For an outpost.
pub fn send_home(options: &Options) -> io::Result<()> {
    for (kind, path) in Kind::wanted(options).filter(|(_, path)| path.exists()) {
        let (mut file, mut piece) = (File::open(path)?, vec![]);
        while (&mut file).take(PIECE_SIZE).read_to_end(&mut piece)? > 0 {
            writeln!(io::stdout(), "{PIECE}{} {}", kind.flag(), BASE64_STANDARD.encode(&piece))?;
            piece.clear();
        }
    }
    Ok(())
}

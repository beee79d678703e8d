//! From an output folder and a command line to the plan of a run.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use lfc_program::{
    Encoding, OnLoss, Options, PROGRAM_FILE, PartitionId, Plan, Program, RecordedRun, UsageError,
};
use lfc_protocol::Tag;

use crate::recording::{Choice, Recording, Replay, part_name};

/// The bytes in the file of `--params`.
const MOST_PARAMS: u64 = 16 << 20;

/// Why a run has no plan.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// The command line is wrong, or asks for help. A `main` passes this to [`UsageError::exit`].
    #[error(transparent)]
    Usage(#[from] UsageError),
    /// A file cannot be read, or does not fit.
    #[error("{0}")]
    File(String),
}

impl From<String> for LoadError {
    fn from(message: String) -> Self {
        Self::File(message)
    }
}

/// For the program that was built into `directory`, with what its `--replay` names.
pub fn load_plan(
    directory: &Path,
    arguments: impl IntoIterator<Item = OsString>,
) -> Result<(Plan, Option<Replay>), LoadError> {
    let mut program = read_program(&directory.join(PROGRAM_FILE))?;
    let mut options = Options::parse(&program, arguments)?;
    if let Some(folder) = std::env::var_os(lfc_program::STARTED_IN) {
        options.start_paths_at(folder.as_ref());
    }
    refuse_to_share_files(&options)?;
    if let Some(path) = options.flags.params.clone() {
        let text = read_text(&path, MOST_PARAMS)?;
        options.read_params(&program, text).map_err(|it| format!("{}, {it}", path.display()))?;
    }
    if let Some(folder) = &options.flags.table {
        options.inputs = read_binary(
            &folder.join(lfc_program::Boundary::INPUTS_FILE),
            lfc_protocol::codec::decode,
        )?;
    }
    Choice::check(&program, &options.flags.record_port)?;
    let recording = options.flags.replay.as_deref().map(open_for_replay).transpose()?;
    if let Some(recording) = &recording {
        let manifest = &recording.manifest;
        let run = RecordedRun {
            arguments: &manifest.arguments,
            id: &manifest.id,
            last_tag: last_tag(recording),
            first_unrecorded: first_unrecorded(recording),
            is_simulated: manifest.is_simulated,
            ignores_deadlines: manifest.ignores_deadlines,
        };
        options.repeat(&program, run)?;
        match options.flags.go_live {
            true => check_going_live(recording)?,
            false => expect_losses(&mut program, recording),
        }
        // It has nothing by which to run those that its own run had cut.
        program.cut(&[&options.flags.cut[..], &manifest.cut].concat())?;
    }
    options.arguments.complete(&program).map_err(Options::refuse)?;
    if recording.is_some() || options.flags.record.is_some() {
        copy_device_arrays(&mut program);
    }
    let plan = Plan::new(program, options)
        .map_err(|_| String::from("the program has a causality loop"))?;
    let replay = recording.map(|recording| Replay::new(recording, &plan));
    Ok((plan, replay))
}

/// That of a built program, from its [`PROGRAM_FILE`].
pub fn read_program(path: &Path) -> Result<Program, String> {
    read_binary(path, Program::from_bytes)
}

fn read_binary<T, E: Display>(path: &Path, decode: fn(&[u8]) -> Result<T, E>) -> Result<T, String> {
    let explain = |cause: &dyn Display| format!("cannot read {}: {cause}", path.display());
    let bytes = std::fs::read(path).map_err(|error| explain(&error))?;
    decode(&bytes).map_err(|error| explain(&error))
}

/// All of a file or a pipe of up to `most` bytes, in UTF-8, or in UTF-16 with a byte-order mark.
pub fn read_text(path: &Path, most: u64) -> Result<String, String> {
    let explain = |cause: &dyn Display| format!("cannot read {}: {cause}", path.display());
    let mut bytes = vec![];
    let read = File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes));
    if read.map_err(|error| explain(&error))? as u64 > most {
        return Err(explain(&format!("it is larger than {} MiB", most >> 20)));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into()),
        _ => Err(explain(&"it is not UTF-8; save it as that")),
    }
}

fn open_for_replay(path: &Path) -> Result<Recording, String> {
    let recording = Recording::open(path)?;
    match recording.obstacle_to_replay() {
        Some(cause) => Err(format!("cannot replay {}: {cause}", path.display())),
        None => Ok(recording),
    }
}

fn refuse_to_share_files(options: &Options) -> Result<(), String> {
    let flags = &options.flags;
    let files = [
        ("params", &flags.params),
        ("replay", &flags.replay),
        ("resume", &flags.resume),
        ("checkpoint", &flags.checkpoint),
        ("record", &flags.record),
        ("trace", &flags.trace),
    ];
    let files: Vec<_> = files.iter().filter_map(|(flag, it)| Some((flag, it.as_ref()?))).collect();
    let identity = |path: &Path| path.metadata().ok().as_ref().map(crate::shared_file::identity);
    // It may not exist yet.
    let place = |path: &Path| {
        let folder = std::path::absolute(path).ok()?.parent()?.to_owned();
        Some((identity(&folder)?, path.file_name()?.to_owned()))
    };
    for (index, (flag, path)) in files.iter().enumerate() {
        for (other_flag, other) in &files[..index] {
            // The first is read whole before the second is written.
            if (**other_flag, **flag) == ("resume", "checkpoint") {
                continue;
            }
            if place(path).is_some_and(|it| Some(it) == place(other))
                || identity(path).is_some_and(|it| Some(it) == identity(other))
            {
                return Err(format!("--{flag} would overwrite the file of --{other_flag}"));
            }
        }
    }
    Ok(())
}

/// Where no part has an end, the last tag that began must not become the one that shuts down.
fn last_tag(recording: &Recording) -> Tag {
    let ends = recording.parts.iter().filter(|part| part.is_complete).map(|part| part.reached);
    let reached = || recording.parts.iter().filter_map(|part| part.reached).max().map(Tag::next);
    ends.max().flatten().or_else(reached).unwrap_or(Tag::START)
}

/// The time at which a part breaks off may be there only in part.
fn first_unrecorded(recording: &Recording) -> i64 {
    let broken = recording.parts.iter().filter(|part| !part.is_complete);
    let breaks = broken.map(|part| part.reached.map_or(0, |tag| tag.time)).min();
    breaks.unwrap_or_else(|| last_tag(recording).time.saturating_add(1))
}

fn check_going_live(recording: &Recording) -> Result<(), String> {
    match recording.manifest.afresh.first() {
        Some(name) => Err(format!("--go-live: `{name}` comes and goes, and cannot go live")),
        None => Ok(()),
    }
}

/// The recording has the last tag that came of a loss, so the same loss must not stop a replay sooner.
fn expect_losses(program: &mut Program, recording: &Recording) {
    for id in (0..program.partitions.len()).map(PartitionId::new) {
        let part = recording.part_named(&part_name(program, id));
        if part.is_some_and(|part| !recording.parts[part].is_complete) {
            program.federates[program.partitions[id].federate].on_loss = Some(OnLoss::Continue);
        }
    }
}

/// Between `@device` ports a message is only a handle, which says nothing once the run is over.
fn copy_device_arrays(program: &mut Program) {
    for connection in &mut program.connections {
        if let Some(wire) = connection.wire.as_mut().filter(|it| it.encoding == Encoding::Device) {
            let is_portable = connection.stored.ty.is_some();
            wire.encoding = if is_portable { Encoding::Portable } else { Encoding::Native };
        }
    }
}

//! `lfc-multi export`

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use lfc_backend::cannot;
use lfc_inspect::export::{Error, Format, Outcome, Selection, export};
use lfc_model::{Diagnostic, Severity};
use lfc_program::{printable, short_list};
use lfc_records::Replacement;
use lfc_records::recording::{FORMAT, Lack, PortReader};

use super::common::reading::{find_port, open, shortfall, with_progress};
use super::common::span::SpanOptions;
use crate::console::Console;

#[derive(Args)]
pub(crate) struct Options {
    /// What a program's `--record` wrote
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// The file to write: a .csv, .jsonl, .parquet or .mcap
    #[arg(value_hint = ValueHint::FilePath)]
    out: PathBuf,
    /// A port or an action, such as `sensor.pose`, or `sensor.pose=/pose` to rename it. It can be repeated [default: all]
    #[arg(long = "port", value_name = "NAME")]
    ports: Vec<String>,
    #[command(flatten)]
    span: SpanOptions,
    /// Replace OUT if it exists
    #[arg(short, long)]
    force: bool,
}

pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let outcome = write(options, console);
    console.show(outcome.err());
    console.errors() == 0
}

fn write(options: &Options, console: &mut Console) -> Result<(), Diagnostic> {
    let Options { file, out, ports, span, force } = options;
    let format = Format::of(out).ok_or_else(|| {
        let message = format!("the extension of {} names no format", out.display());
        Diagnostic::error(message).help("end it with .csv, .jsonl, .parquet or .mcap")
    })?;
    let (tags, replacement) = (span.tags()?, claim(out, file, *force)?);
    let reader = open(file, console)?;
    let selection = Selection { ports: choose(&reader, ports)?, tags };
    let outcomes = with_progress("Writing", console, |progress| {
        export(&reader, &selection, (format, &replacement.file), progress)
    });
    let outcomes = outcomes.map_err(|error| match error {
        Error::Reading(message) => Diagnostic::error(message),
        Error::Writing(error) => cannot("write", out)(error),
    })?;

    let names = selection.ports.iter().map(|(name, _)| printable(name));
    let outcomes: Vec<_> = names.zip(outcomes).collect();
    // Few programs have no such port, so it is an error only for those that were asked for.
    let severity = if ports.is_empty() { Severity::Warning } else { Severity::Error };
    let omissions = omissions(&outcomes, severity);
    let is_empty = outcomes.iter().all(|(_, outcome)| outcome.written == 0);
    if !is_empty || omissions.iter().all(|it| !it.is_error()) {
        let finished = replacement.file.sync_data().and_then(|()| replacement.put_in_place());
        finished.map_err(cannot("write", out))?;
        console.announce("Wrote", out);
        console.show(
            is_empty.then(|| Diagnostic::warning(format!("{} has no events", out.display()))),
        );
    }
    console.show(omissions.into_iter().chain(opaque_ports(&reader, &selection)));
    shortfall(&reader).map_or(Ok(()), Err)
}

/// The file that becomes `out` when it is whole. A new one is as private as the recording.
fn claim(out: &Path, recording: &Path, force: bool) -> Result<Replacement, Diagnostic> {
    let refuse = |cause| Diagnostic::error(format!("{} {cause}", out.display()));
    let (target, mode) = match out.metadata() {
        Ok(old) if !old.is_file() => return Err(refuse("is not a file")),
        Ok(_) if File::open(out).is_ok_and(|old| (FORMAT.recognizes)(&old)) => {
            return Err(refuse("is a recording, which an export never replaces"));
        }
        Ok(old) if old.len() > 0 && !force => {
            return Err(refuse("exists").help("choose another name, or replace it with --force"));
        }
        Ok(old) => (out.canonicalize(), old.permissions().mode()),
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            return Err(cannot("write", out)(error));
        }
        Err(_) if out.is_symlink() => return Err(refuse("is a link that leads nowhere")),
        Err(_) => {
            let mode = recording.metadata().map_or(0, |it| it.permissions().mode());
            (std::path::absolute(out), 0o600 | mode & 0o044)
        }
    };
    let replacement = target.and_then(|it| Replacement::new(&it, Permissions::from_mode(mode)));
    replacement.map_err(cannot("write", out))
}

fn choose(reader: &PortReader, names: &[String]) -> Result<Vec<(String, usize)>, Diagnostic> {
    if names.is_empty() {
        let all = reader.ports.iter().enumerate().filter(|(_, port)| !port.is_copy);
        return Ok(all.map(|(at, port)| (port.name.clone(), at)).collect());
    }
    let once = names.iter().enumerate().filter(|&(at, name)| !names[..at].contains(name));
    let both = once.map(|(_, name)| name.split_once('=').unwrap_or((name, name)));
    both.map(|(port, shown)| Ok((shown.into(), find_port(reader, port)?))).collect()
}

/// Says which events are not in the file, and why.
fn omissions(outcomes: &[(String, Outcome)], severity: Severity) -> Vec<Diagnostic> {
    let report = |count: fn(&Outcome) -> u64, cause: &str| {
        let ports = outcomes.iter().filter(|(_, outcome)| count(outcome) > 0);
        let ports = short_list(ports.map(|(name, it)| format!("{} of `{name}`", count(it))), ", ");
        let message = format!("events are left out, since {cause}: {ports}");
        (!ports.is_empty()).then(|| Diagnostic::new(severity, message))
    };
    let digests =
        report(|it| it.lacking(Lack::Digest), "the recording has only digests of their values");
    let unstored = report(|it| it.lacking(Lack::Unstored), "their type cannot be stored");
    let reports = [
        digests.map(|it| {
            it.help("record with `--record-port NAME`, or replay with that, to keep them whole")
        }),
        unstored.map(|it| it.help("give the port a portable type")),
        report(|it| it.lacking(Lack::Lost), "their values never reached the file, or are damaged"),
        report(|it| it.mistyped, "their values are not stored as their port's type"),
    ];
    reports.into_iter().flatten().collect()
}

fn opaque_ports(reader: &PortReader, selection: &Selection) -> Option<Diagnostic> {
    let is_opaque =
        |at: usize| reader.ports[at].ty.is_none() && reader.ports[at].encoding.is_some();
    let ports = selection.ports.iter().filter(|(_, at)| is_opaque(*at));
    let names = short_list(ports.map(|(name, _)| format!("`{}`", printable(name))), ", ");
    let message = format!("values of types that are not portable are written as bytes: {names}");
    (!names.is_empty()).then(|| Diagnostic::warning(message))
}

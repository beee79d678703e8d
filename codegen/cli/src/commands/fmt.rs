//! `lfc-multi fmt`

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use lfc_backend::{Disk, cannot};
use lfc_compiler::frontend::READ_LIMIT;
use lfc_model::{Diagnostic, Files, SourceId, Span};

use super::common::saving::save;
use super::common::search;
use crate::console::{Console, deliver};

#[derive(Args)]
pub(crate) struct Options {
    /// Files, or folders to search for them; `-` alone formats standard input to standard output
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write nothing, and fail if a file would change
    #[arg(long)]
    check: bool,
}

/// Returns whether there was no error.
pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let outcome = match (options.paths.iter().any(|path| path == "-"), options.paths.len()) {
        (true, 1) => filter(options.check, console),
        (true, _) => Err(Diagnostic::error("`-` cannot be given with other paths")),
        (false, _) => rewrite_all(options, console),
    };
    console.show(outcome.err());
    console.errors() == 0
}

fn filter(check: bool, console: &mut Console) -> Result<(), Diagnostic> {
    let (name, mut old) = (Path::new("<stdin>"), vec![]);
    io::stdin().take(READ_LIMIT).read_to_end(&mut old).map_err(cannot("read", name))?;
    let Some(new) = formatted(name, &old, check, console) else { return Ok(()) };
    deliver(&new)
}

fn rewrite_all(options: &Options, console: &mut Console) -> Result<(), Diagnostic> {
    let files = search::files(&options.paths, &[".lf"])?;
    for (canonical, shown) in &files {
        let outcome = rewrite(canonical, shown, options.check, console);
        console.show(outcome.err());
    }
    if files.is_empty() { Err(Diagnostic::error("found no `.lf` file")) } else { Ok(()) }
}

fn rewrite(
    canonical: &Path,
    shown: &Path,
    check: bool,
    console: &mut Console,
) -> Result<(), Diagnostic> {
    let old = Disk.read(canonical, READ_LIMIT).map_err(cannot("read", shown))?;
    if let Some(new) = formatted(shown, &old, check, console).filter(|new| *new != old) {
        save(canonical, &new).map_err(cannot("write", shown))?;
        console.announce("Formatted", shown);
    }
    Ok(())
}

/// What to write, which is nothing after an error or in a check.
fn formatted(path: &Path, old: &[u8], check: bool, console: &mut Console) -> Option<Vec<u8>> {
    let mut report = vec![];
    let new = lfc_editor::format::format(path, old, &mut console.sources, &mut report);
    if let Some(start) = new.as_ref().and_then(|new| new.first_change).filter(|_| check) {
        let span = Span { source: SourceId::new(console.sources.len() - 1), start, end: start };
        let error = Diagnostic::error(format!("`{}` is not formatted", path.display()));
        report.push(error.label(span, "the first change would be here"));
    }
    console.show(report);
    new.map(|new| new.bytes).filter(|_| !check)
}

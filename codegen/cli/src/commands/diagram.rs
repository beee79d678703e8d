//! `lfc-multi diagram`

use std::fs;
use std::num::NonZeroUsize;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use lfc_backend::{Disk, cannot, ownership};
use lfc_model::{Diagnostic, Severity};

use super::common::placing::PlacementOptions;
use crate::console::{Console, deliver};
use crate::languages::LANGUAGES;

#[derive(Args)]
pub(crate) struct Options {
    /// The file with the main or federated reactor
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// The picture's file, or `-` for standard output [default: <Name>.svg]
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    output: Option<PathBuf>,
    /// How many levels of reactors to show [default: 1 for a federation, and otherwise all]
    #[arg(long, value_name = "N")]
    depth: Option<NonZeroUsize>,
    #[command(flatten)]
    placement: PlacementOptions,
}

pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let outcome = draw(options, console);
    console.show(outcome.err());
    console.conclude("draw", &options.file)
}

fn draw(
    Options { file, output, depth, placement }: &Options,
    console: &mut Console,
) -> Result<(), Diagnostic> {
    let default = || Path::new(file.file_stem().unwrap_or_default()).with_added_extension("svg");
    let output = output.clone().unwrap_or_else(default);
    let to_stdout = output.as_os_str() == "-";
    if to_stdout && !console.is_for_people() {
        let message = "the picture and JSON messages cannot share standard output";
        return Err(Diagnostic::error(message).help("give `--output` a file"));
    }

    if super::common::packages::fetch_for(file, console).is_none() {
        return Ok(());
    }
    let mut report = vec![];
    let model = lfc_compiler::load(file, &LANGUAGES, &Disk, &mut console.sources, &mut report);
    let outline =
        model.and_then(|model| lfc_compiler::split::outline(&model, &console.sources, &mut report));
    if outline.is_some() {
        // The only error can be a causality loop, which the picture is there to explain.
        report.iter_mut().for_each(|it| it.severity = it.severity.min(Severity::Warning));
    }
    console.show(report);
    let mut outline = match outline {
        Some(outline) => outline,
        None if console.errors() > 0 => return Ok(()),
        None => {
            let message = format!("`{}` has no main or federated reactor", file.display());
            return Err(Diagnostic::error(message).help("draw the program that imports it"));
        }
    };

    if placement.apply(&mut outline.program, console).is_none() {
        return Ok(());
    }
    if to_stdout {
        return deliver(lfc_editor::diagram::draw(&outline, *depth)?.as_bytes());
    }
    if console.sources.iter().any(|source| is_same_file(&source.absolute_path, &output)) {
        let message = format!("`{}` is one of the program's sources", output.display());
        return Err(Diagnostic::error(message).help("give `--output` another file"));
    }
    ownership::claim(&output)?;
    let svg = lfc_editor::diagram::draw(&outline, *depth)?;
    fs::write(&output, svg).map_err(cannot("write", &output))?;
    console.announce("Drew", &output);
    Ok(())
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path| fs::metadata(path).ok().map(|it| (it.dev(), it.ino()));
    identity(one).is_some_and(|it| Some(it) == identity(other))
}

//! The `lfc-multi` command. `docs/commands.md` is its manual.

mod arguments;
mod build;
mod compile;
mod completions;
mod console;
mod diagram;
mod doctor;
mod embedded;
mod format;
mod guests;
mod links;
mod lsp;
mod new;
mod output;
mod ownership;
mod package;
mod paths;
mod progress;
mod runs;
mod search;
mod suite;
mod supervise;
mod targets;

use std::collections::HashMap;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Parser;
use lfc_backend::cannot;
use lfc_model::Diagnostic;

use crate::arguments::{Action, Arguments, BuildOptions};
use crate::build::Packaging;
use crate::console::Console;
use crate::guests::{Goal, Products};

fn main() -> ExitCode {
    let Arguments { action, message_format } = Arguments::parse();
    let mut console = Console::new(message_format);
    let succeeded = match action {
        Action::Check { file, language } => {
            make(&file, Goal::Check, &guests::Options::of(language), &mut console);
            console.conclude("check", &file)
        }
        Action::Build { mut options, more_files, guest } => {
            let files = [vec![options.file.clone()], more_files].concat();
            if let Err(error) = check_separate(&files, &options, &guest) {
                console.show([error]);
                return ExitCode::FAILURE;
            }
            let mut succeeded = true;
            for file in files {
                (options.file, console) = (file, Console::new(message_format));
                if let Some(product) =
                    make(&options.file, Goal::Build(&options), &guest, &mut console)
                {
                    console.built(&product);
                }
                succeeded &= console.conclude("build", &options.file);
            }
            succeeded
        }
        Action::Package { options, package } => {
            build::build(&options, Packaging::Always(&package), &mut console);
            console.conclude("package", &options.file)
        }
        Action::Run { options, arguments, guest } => {
            if let Some(executable) = make(&options.file, Goal::Run(&options), &guest, &mut console)
            {
                // The program takes this process's place, and so its signals and exit status.
                let error = Command::new(&executable).args(arguments).exec();
                console.show([cannot("run", &executable)(error)]);
            }
            console.conclude("run", &options.file)
        }
        Action::Trace { file } => runs::conclude(runs::summarize(&file), &mut console),
        Action::Diff { first, second } => {
            runs::conclude(runs::diff([&first, &second]), &mut console)
        }
        Action::Fmt(options) => format::run(&options, &mut console),
        Action::Lsp { .. } => lsp::run(&mut console),
        Action::Test(options) => suite::run(&options, message_format).unwrap_or_else(|error| {
            console.show([error]);
            false
        }),
        Action::Diagram(options) => diagram::run(&options, &mut console),
        Action::Doctor => {
            doctor::run(&console);
            true
        }
        Action::New(options) => new::run(&options, &mut console),
        Action::Completions(options) => completions::run(&options, &mut console),
    };
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Fails if the build of one file would replace that of another.
fn check_separate(
    files: &[PathBuf],
    options: &BuildOptions,
    guest: &guests::Options,
) -> Result<(), Diagnostic> {
    let mut taken = HashMap::new();
    for file in files {
        // Its own build reports these errors.
        let (Ok(language), Ok(real)) = (guest.language_of(file), file.canonicalize()) else {
            continue;
        };
        let products = Products::of(language, file, Goal::Build(options), guest);
        let Some(place) = products.place() else { continue };
        if let Some((other, other_real)) = taken.insert(place.to_owned(), (file, real.clone()))
            && other_real != real
        {
            let [other, file, place] = [other, file, place].map(|it: &Path| it.display());
            let message = format!("`{other}` and `{file}` would both be built into `{place}`");
            return Err(
                Diagnostic::error(message).help("build them one at a time, each with its own `-o`")
            );
        }
    }
    Ok(())
}

/// Returns the executable, if one was made.
fn make(
    file: &Path,
    goal: Goal,
    guest: &guests::Options,
    console: &mut Console,
) -> Option<PathBuf> {
    let language = guest.language_of(file).map_err(|error| console.show([error])).ok()?;
    match (language, goal) {
        (Some(language), _) => guests::compile(language, file, goal, guest, console),
        (None, Goal::Check) => compile::compile(file, console).and(None),
        (None, Goal::Build(options)) => build::build(options, Packaging::IfTheProgramAsks, console),
        (None, Goal::Run(options)) => build::build(options, Packaging::Never, console),
    }
}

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
mod lsp;
mod new;
mod output;
mod package;
mod paths;
mod progress;
mod runs;
mod search;
mod suite;
mod supervise;
mod targets;

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Parser;
use lfc_backend::cannot;

use crate::arguments::{Action, Arguments};
use crate::build::Packaging;
use crate::console::Console;
use crate::guests::Goal;

fn main() -> ExitCode {
    let Arguments { action, message_format } = Arguments::parse();
    let mut console = Console::new(message_format);
    let succeeded = match action {
        Action::Check { file, language } => {
            make(&file, Goal::Check, &guests::Options::of(language), &mut console);
            console.conclude("check", &file)
        }
        Action::Build { mut options, more_files, guest } => {
            let mut succeeded = true;
            for file in [options.file.clone()].into_iter().chain(more_files) {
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

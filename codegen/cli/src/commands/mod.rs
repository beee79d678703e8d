//! The subcommands. Each has its flags in `Options`, and a `run` that returns whether it succeeded.

mod build;
mod check;
mod common;
mod completions;
mod diagram;
mod diff;
mod doctor;
mod echo;
mod export;
mod fetch;
mod fmt;
mod info;
mod lsp;
mod new;
mod package;
mod ps;
mod run;
mod set;
mod sweep;
mod test;
mod top;
mod trace;
mod watch;

use clap::{Command, Subcommand};

use crate::console::Console;

#[derive(Subcommand)]
pub(crate) enum Action {
    /// Build a program, which DIR/bin/<Name> then runs
    Build(build::Options),
    /// Build what changed, and run the program
    Run(run::Options),
    /// Build a program, and write a bundle, or the files for Docker Compose and Kubernetes
    Package(package::Options),
    /// Bring the packages that Lingo.toml depends on, and pin them in lfc-multi.lock
    Fetch(fetch::Options),
    /// Report a file's errors without building it
    Check(check::Options),
    /// Build and run every program under the paths; each passes if it exits with status 0
    Test(test::Options),
    /// Run a program for many values of its parameters, and put the results in a table
    Sweep(sweep::Options),
    /// List your running programs
    Ps(ps::Options),
    /// Print the values of a running program's port, with their tags
    Echo(echo::Options),
    /// Show a running program's federates and connections, with their lag and rates
    Top(top::Options),
    /// Give a value to a tunable input of a running program
    Set(set::Options),
    /// Serve a page with the diagram and the values of a running program, or of a recording
    Watch(watch::Options),
    /// Print a trace's lag, deadline misses and slowest path
    Trace(trace::Options),
    /// Name the first tag and port at which two recordings differ, or compare within a tolerance
    Diff(diff::Options),
    /// List a recording's ports, with their types, counts and spans
    Info(info::Options),
    /// Write a recording's ports as CSV, JSON Lines, Parquet or MCAP
    Export(export::Options),
    /// Lay out source files in the standard way
    Fmt(fmt::Options),
    /// Serve an editor with the Language Server Protocol, on standard input and output
    Lsp(lsp::Options),
    /// Draw a program's federates and connections as SVG
    Diagram(diagram::Options),
    /// List the tools that are found, and say how to get the others
    Doctor,
    /// Start a project that runs, with a federate for each language
    New(new::Options),
    /// Print the script that makes a shell complete this command
    Completions(completions::Options),
}

impl Action {
    /// Returns whether it succeeded. `command_line` describes all of the command's arguments.
    pub(crate) fn run(&self, command_line: fn() -> Command, console: &mut Console) -> bool {
        match self {
            Self::Build(options) => build::run(options, console),
            Self::Run(options) => run::run(options, console),
            Self::Package(options) => package::run(options, console),
            Self::Fetch(options) => fetch::run(options, console),
            Self::Check(options) => check::run(options, console),
            Self::Test(options) => test::run(options, console),
            Self::Sweep(options) => sweep::run(options, console),
            Self::Echo(options) => echo::run(options, console),
            Self::Ps(options) => ps::run(options, console),
            Self::Top(options) => top::run(options, console),
            Self::Set(options) => set::run(options, console),
            Self::Watch(options) => watch::run(options, console),
            Self::Trace(options) => trace::run(options, console),
            Self::Diff(options) => diff::run(options, console),
            Self::Info(options) => info::run(options, console),
            Self::Export(options) => export::run(options, console),
            Self::Fmt(options) => fmt::run(options, console),
            Self::Lsp(_) => lsp::run(console),
            Self::Diagram(options) => diagram::run(options, console),
            Self::Doctor => {
                doctor::run(console);
                true
            }
            Self::New(options) => new::run(options, console),
            Self::Completions(options) => completions::run(options, command_line(), console),
        }
    }
}

//! `lfc-multi sweep`

mod collecting;
mod journal;
mod plot;
mod running;
mod runs;
mod table;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use clap::{ArgGroup, Args, ValueHint, value_parser};
use indicatif::{ProgressBar, ProgressStyle};
use lfc_backend::{cannot, fingerprint, output_folder, ownership, parallel};
use lfc_model::Diagnostic;
use lfc_program::{printable, short_list};

use self::collecting::Collected;
use self::journal::Journal;
use self::running::{Launcher, Outcome};
use self::runs::Runs;
use self::table::Table;
use super::common::building::{BuildOptions, Packaging, build_program};
use super::common::saving::save;
use super::common::supervise;
use crate::console::{Console, say};

#[derive(Args)]
#[command(group = ArgGroup::new("runs").args(["vary", "rows"]).required(true).multiple(true))]
#[command(after_help = "FILE can also be the output folder of a build.")]
pub(crate) struct Options {
    #[command(flatten)]
    build: BuildOptions,
    /// A parameter and its values, such as `source.scale=1,10`. Repeat it for every combination
    #[arg(long, value_name = "PATH=VALUES")]
    vary: Vec<String>,
    /// A CSV file with a column for each parameter, and a row for each run
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    rows: Option<PathBuf>,
    /// A port whose last value goes in the table; `*` stands for any text. It can be repeated
    #[arg(long, value_name = "PORT", value_delimiter = ',')]
    collect: Vec<String>,
    /// The CSV file to write
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    table: PathBuf,
    /// Also draw the collected numbers, as SVG
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, requires = "collect")]
    plot: Option<PathBuf>,
    /// Do only one of N equal shares of the runs, counting from 0
    #[arg(long, value_name = "I/N", value_parser = parse_shard, default_value = "0/1")]
    #[arg(hide_default_value = true)]
    shard: (usize, usize),
    /// Join these tables of shards, and run nothing
    #[arg(long, value_name = "TABLE", value_hint = ValueHint::FilePath, num_args = 1..)]
    merge: Vec<PathBuf>,
    /// How many runs to do at once [default: one per core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// How long each run may take [default: no limit]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    time_limit: Option<u32>,
    /// For every run, such as `--timeout 1 day` or `--params base.toml`
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

type Done = BTreeMap<usize, Outcome>;

fn parse_shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
    numbers.filter(|(i, n)| i < n).ok_or("write such as 0/8; the last of 8 shards is 7/8")
}

pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let Some(root) = build(&options.build, console) else {
        return console.conclude("sweep", &options.build.file);
    };
    let outcome = sweep(options, &root, console);
    console.show(outcome.err());
    console.errors() == 0
}

/// Returns the output folder. Runs in one process are the quickest, and give the same results.
fn build(options: &BuildOptions, console: &mut Console) -> Option<PathBuf> {
    let options = &options.resolved(console)?;
    if options.file.is_dir() {
        return Some(options.file.clone());
    }
    if options.platform.chosen() != lfc_backend::Platform::HOST {
        let error =
            Diagnostic::error("a sweep runs on this computer, so it takes no other `--platform`");
        console
            .show([error
                .help("`lfc-multi build` the program for that one, and sweep its folder there")]);
        return None;
    }
    let mut options = options.clone();
    options.placement.one_process = options.placement.deploy.is_none();
    build_program(&options, Packaging::Never, console)?;
    Some(output_folder(&options.file, options.output.as_deref()))
}

fn sweep(options: &Options, root: &Path, console: &Console) -> Result<(), Diagnostic> {
    let refuse = |message: String| Diagnostic::error(printable(&message));
    let launcher = Launcher::new(root, &options.arguments)?;
    let runs = Runs::new(&launcher.plan.program, options.rows.as_deref(), &options.vary)
        .map_err(refuse)?;
    let ports = collecting::choose(&launcher.plan, &options.collect);
    let ports = ports.map_err(|cause| refuse(format!("--collect: {cause}")))?;
    let (table, panels) = (Table::new(&runs, &ports), plot::panels(&ports));
    let is_own = |run: usize| run % options.shard.1 == options.shard.0;
    table::claim(&options.table, is_own)?;
    options.plot.iter().try_for_each(|path| claim_plot(path, &options.table, panels.len()))?;
    let own = Vec::from_iter((0..runs.count()).filter(|&run| is_own(run)));
    if !options.merge.is_empty() {
        let done = table.merge(&options.merge, &own)?;
        write(options, (&table, &runs, &panels), &done, console)?;
        return failures(&runs, &done).map_or(Ok(()), Err);
    }
    let common = (&options.arguments, &launcher.plan.options.params, table.header());
    let identity = [journal::identify_build(root), format!("{common:?}")];
    let identity =
        fingerprint(identity.into_iter().chain(own.iter().flat_map(|&it| table.key(it))));
    supervise::catch_interrupts();
    let (mut journal, mut done) = Journal::open(&options.table, &identity)?;
    let left = Vec::from_iter(own.iter().copied().filter(|run| !done.contains_key(run)));
    if !done.is_empty() && console.is_for_people() {
        say(io::stderr(), &format!("{} of {} runs are done already", done.len(), own.len()));
    }
    run_all(options, (&launcher, &runs, &ports), &left, (&mut journal, &mut done), console)?;
    if done.len() < own.len() {
        let message = format!("interrupted, with {} of {} runs done", done.len(), own.len());
        return Err(Diagnostic::error(message).help("run the same command to go on"));
    }

    write(options, (&table, &runs, &panels), &done, console)?;
    journal.remove()?;
    failures(&runs, &done).map_or(Ok(()), Err)
}

fn write(
    options: &Options,
    (table, runs, panels): (&Table, &Runs, &[(usize, String)]),
    done: &Done,
    console: &Console,
) -> Result<(), Diagnostic> {
    let text = table.text(done).and_then(|text| save(&options.table, &text));
    text.map_err(cannot("write", &options.table))?;
    console.announce("Wrote", &options.table);
    if let Some(path) = &options.plot {
        save(path, plot::draw(runs, panels, done).as_bytes()).map_err(cannot("write", path))?;
        console.announce("Drew", path);
    }
    Ok(())
}

fn claim_plot(path: &Path, table: &Path, panels: usize) -> Result<(), Diagnostic> {
    if path.extension().is_none_or(|it| !it.eq_ignore_ascii_case("svg")) || path == table {
        return Err(Diagnostic::error(
            "--plot: it needs a file of its own, whose name ends in .svg",
        ));
    }
    if panels == 0 {
        return Err(Diagnostic::error("--plot: nothing that is collected is a number"));
    }
    ownership::claim(path)
}

fn run_all(
    options: &Options,
    (launcher, runs, ports): (&Launcher, &Runs, &[Collected]),
    left: &[usize],
    (journal, done): (&mut Journal, &mut Done),
    console: &Console,
) -> Result<(), Diagnostic> {
    // It is hidden unless standard error is a terminal that can erase a line.
    let bar = if console.is_for_people() { ProgressBar::new(0) } else { ProgressBar::hidden() };
    let style = ProgressStyle::with_template("Running [{bar:30}] {pos}/{len} ({eta} left) {msg}");
    bar.set_style(style.expect("a valid template").progress_chars("=> "));
    bar.set_length((done.len() + left.len()) as u64);
    bar.set_position(done.len() as u64);
    bar.reset_eta();
    let limit = Duration::from_secs(options.time_limit.unwrap_or(u32::MAX).into());
    let failed = done.values().filter(|it| !it.is_ok()).count();
    let shared = Mutex::new((journal, done, failed, Ok(())));
    let lock = || shared.lock().expect("no thread has panicked");
    parallel::map(left, options.jobs.unwrap_or_else(parallel::cores), |&run| {
        if supervise::interrupted() || lock().3.is_err() {
            return;
        }
        let outcome = launcher.run(run, runs.flags(run), (ports, limit));
        let (journal, done, failed, result) = &mut *lock();
        match outcome {
            Ok(None) => {}
            Ok(Some(outcome)) => {
                journal.add(run, &outcome).unwrap_or_else(|error| *result = Err(error));
                if !outcome.is_ok() {
                    *failed += 1;
                    bar.set_message(format!("{failed} failed"));
                }
                done.insert(run, outcome);
                bar.inc(1);
            }
            Err(error) => *result = Err(Diagnostic::error(format!("cannot start a run: {error}"))),
        }
    });
    bar.finish_and_clear();
    std::mem::replace(&mut lock().3, Ok(()))
}

fn failures(runs: &Runs, done: &Done) -> Option<Diagnostic> {
    let failed = Vec::from_iter(done.iter().filter(|(_, outcome)| !outcome.is_ok()));
    let (&first, Outcome { message, .. }) = *failed.first()?;
    let numbers = short_list(failed.iter().map(|it| it.0.to_string()), ", ");
    let flags = runs.flags(first).into_iter().map(|it| it.replacen("--run-set=", "--set ", 1));
    let note = format!("run {first}, with {}: {message}", Vec::from_iter(flags).join(" "));
    let summary = format!("{} of {} runs failed: {numbers}", failed.len(), done.len());
    Some(Diagnostic::error(summary).note(printable(&note)))
}

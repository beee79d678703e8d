//! `lfc-multi test`

mod built;
mod columns;
mod finding;
mod options;
mod reactor;
mod report;
mod runs;
mod table;
mod updating;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

use lfc_backend::parallel;
use lfc_model::{Diagnostic, Model};
use serde_json::json;

use self::built::Built;
use self::finding::Suite;
pub(crate) use self::options::Options;
use self::report::{Failure, Passed, describe};
use super::common::{packages, search, supervise};
use crate::console::{Console, Format, say};

/// Returns whether every program passed.
pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let paths = options.paths.iter().map(|it| packages::programs(it, console));
    let Some(paths) = paths.collect::<Option<Vec<_>>>() else { return false };
    test_all(&paths.concat(), options, console).unwrap_or_else(|error| {
        console.show([error]);
        false
    })
}

fn test_all(
    paths: &[PathBuf],
    options: &Options,
    console: &mut Console,
) -> Result<bool, Diagnostic> {
    // Finding the suites reads the programs, with their imports.
    if packages::fetch_for_all(search::files(paths, &[".lf"])?.iter().map(|it| &*it.0), console)
        .is_none()
    {
        return Ok(false);
    }
    let (suites, format) = (finding::suites(paths)?, console.format());
    supervise::catch_interrupts();
    let jobs = options.jobs.unwrap_or_else(parallel::cores);
    let outcomes = parallel::map(&suites, jobs, |suite| {
        let (mut start, mut outcomes) = (Instant::now(), vec![]);
        test(suite, options, &mut |file, outcome| {
            if !supervise::interrupted() {
                say(io::stdout(), &describe(file, &outcome, start.elapsed(), format));
                outcomes.push((file.to_owned(), outcome.is_ok()));
                start = Instant::now();
            }
        });
        outcomes
    });
    let (passed, failed): (Vec<_>, Vec<_>) = outcomes.into_iter().flatten().partition(|it| it.1);
    if supervise::interrupted() {
        return Err(Diagnostic::error("interrupted"));
    }
    if passed.is_empty() && failed.is_empty() {
        return Err(Diagnostic::error(
            "found no file with a main or federated reactor, and no table",
        ));
    }
    let summary = match format {
        Format::Json => json!({ "passed": passed.len(), "failed": failed.len() }).to_string(),
        Format::Human => {
            let list = failed.iter().map(|(file, _)| format!("failed: {}\n", file.display()));
            let list: String = list.collect();
            format!("\n{list}{} passed, {} failed", passed.len(), failed.len())
        }
    };
    say(io::stdout(), &summary);
    Ok(failed.is_empty())
}

fn test(suite: &Suite, options: &Options, report: &mut dyn FnMut(&Path, Result<Passed, Failure>)) {
    match suite {
        _ if supervise::interrupted() => {}
        Suite::Stray(table, cause) => report(table, Err(Failure::because(cause))),
        Suite::Program { file, lists } => {
            let model = finding::load(file);
            if let Some(Model { main: None, .. }) = model {
                let cause = format!("{} has no main or federated reactor", file.display());
                return lists.iter().for_each(|it| report(it, Err(Failure::because(&cause))));
            }
            let built = Built::prepare(file, model.as_ref(), None, options);
            let built = || built.as_ref().map_err(Failure::clone);
            if lists.is_empty() {
                let ran = built().and_then(|it| {
                    it.build(options.placement.flags(), options)?;
                    it.run(options, |_| {})
                });
                report(file, ran.map(|_| Passed::AsItWas));
            }
            for list in lists.iter().take_while(|_| !supervise::interrupted()) {
                report(list, built().and_then(|it| runs::test(it, list, options)));
            }
        }
        Suite::Reactor { file, name, tables } => {
            let built = Built::prepare(file, finding::load(file).as_ref(), Some(name), options);
            let flags = vec![format!("--under-test={name}").into()];
            let built = built.and_then(|it| it.build(flags, options).map(|()| it));
            for table in tables.iter().take_while(|_| !supervise::interrupted()) {
                let built = built.as_ref().map_err(Failure::clone);
                report(table, built.and_then(|it| reactor::test(it, table, options)));
            }
        }
    }
}

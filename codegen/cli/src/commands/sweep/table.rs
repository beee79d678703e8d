//! A sweep's table: a row for each run, with its parameters, its status and what was collected.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use lfc_backend::{cannot, ownership};
use lfc_model::Diagnostic;
use lfc_program::spreadsheet::{inert, original};

use super::collecting::Collected;
use super::running::Outcome;
use super::runs::Runs;

const OWN: [&str; 3] = ["run", "status", "message"];

pub(super) struct Table<'a> {
    runs: &'a Runs<'a>,
    header: Vec<String>,
}

impl<'a> Table<'a> {
    pub(super) fn new(runs: &'a Runs<'a>, ports: &[Collected]) -> Self {
        let parameter =
            |path: &str| if OWN.contains(&path) { format!("main.{path}") } else { path.into() };
        let [run, status, message] = OWN.map(String::from);
        let mut header = vec![run];
        header.extend(runs.varied.iter().map(|it| parameter(&it.path)).chain([status]));
        header.extend(
            ports.iter().flat_map(|port| port.columns.iter().map(|it| it.name_in(&port.name))),
        );
        header.push(message);
        Self { runs, header }
    }

    /// The cells before a run's status.
    pub(super) fn key(&self, run: usize) -> Vec<String> {
        let cell = |value: Option<&str>| match value {
            None => String::new(),
            Some("") => "'".into(),
            Some(number) if number.parse().is_ok_and(f64::is_finite) => number.into(),
            Some(text) => inert(text).into(),
        };
        [run.to_string()].into_iter().chain(self.runs.values(run).into_iter().map(cell)).collect()
    }

    pub(super) fn header(&self) -> &[String] {
        &self.header
    }

    pub(super) fn text(&self, done: &BTreeMap<usize, Outcome>) -> io::Result<Vec<u8>> {
        let mut out = csv::Writer::from_writer(vec![]);
        out.write_record(&self.header)?;
        for (&run, Outcome { status, cells, message }) in done {
            let mut row = self.key(run);
            row.extend([status].into_iter().chain(cells).cloned());
            row.resize(self.header.len() - 1, String::new());
            row.push(inert(message).into());
            out.write_record(row)?;
        }
        out.into_inner().map_err(csv::IntoInnerError::into_error)
    }

    /// These runs, from the tables of shards. It does none itself, since its flags may be others.
    pub(super) fn merge(
        &self,
        paths: &[PathBuf],
        wanted: &[usize],
    ) -> Result<BTreeMap<usize, Outcome>, Diagnostic> {
        let mut found = BTreeMap::new();
        for path in paths {
            for (run, outcome) in self.read(path)? {
                if found.insert(run, outcome.clone()).is_some_and(|other| other != outcome) {
                    let message =
                        format!("{} and another table disagree about run {run}", path.display());
                    return Err(Diagnostic::error(message).help("leave the older one out"));
                }
            }
        }
        found.retain(|run, _| wanted.binary_search(run).is_ok());
        if found.len() == wanted.len() {
            return Ok(found);
        }
        let missing = wanted.iter().filter(|run| !found.contains_key(run)).map(usize::to_string);
        let message =
            format!("no table has these runs: {}", lfc_program::short_list(missing, ", "));
        Err(Diagnostic::error(message).help("run their shards, and merge again"))
    }

    /// The rows of a table that a shard of this same sweep wrote.
    fn read(&self, path: &Path) -> Result<Vec<(usize, Outcome)>, Diagnostic> {
        let unreadable = |error: csv::Error| cannot("read", path)(error.into());
        let foreign = |what: String| {
            Diagnostic::error(format!("{} is not a table of this sweep: {what}", path.display()))
        };
        let mut reader = csv::Reader::from_path(path).map_err(unreadable)?;
        if reader.headers().map_err(unreadable)? != self.header.as_slice() {
            return Err(foreign("it has other columns".into()));
        }
        let row = |(at, cells): (usize, csv::Result<Vec<String>>)| {
            let mut key = cells.map_err(unreadable)?;
            let message = original(&key.pop().unwrap_or_default()).into();
            let mut cells = key.split_off(1 + self.runs.varied.len());
            let run =
                key[0].parse().ok().filter(|&run| run < self.runs.count() && self.key(run) == key);
            let run = run.ok_or_else(|| foreign(format!("its row {} has other values", at + 1)))?;
            Ok((run, Outcome { status: cells.remove(0), cells, message }))
        };
        reader.deserialize().enumerate().map(row).collect()
    }
}

/// Only a sweep's table is replaced, and only if it has no run that `is_own` leaves to another shard.
pub(super) fn claim(path: &Path, is_own: impl Fn(usize) -> bool) -> Result<(), Diagnostic> {
    match path.metadata() {
        Err(_) if !ownership::exists(path) => return Ok(()),
        Ok(old) if old.is_file() && old.len() == 0 => return Ok(()),
        Ok(old) if old.is_file() => {}
        _ => return Err(ownership::in_the_way(path)),
    }
    let mut reader =
        csv::Reader::from_path(path).map_err(|error| cannot("read", path)(error.into()))?;
    let is_table = reader.headers().is_ok_and(|names| {
        names.iter().filter(|it| OWN.contains(it)).eq(OWN)
            && names.iter().next_back() == Some(OWN[2])
    });
    if !is_table {
        return Err(ownership::in_the_way(path));
    }
    if reader.records().flatten().filter_map(|row| row[0].parse().ok()).all(is_own) {
        return Ok(());
    }
    let message = format!("{} has runs that are not of this shard", path.display());
    Err(Diagnostic::error(message).help("give each shard a table of its own"))
}

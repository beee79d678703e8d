//! The comparison of ports' values within a tolerance, with a summary for each port.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use lfc_inspect::comparison::{Gap, PortSummary, Tolerance, compare};
use lfc_model::Diagnostic;
use lfc_program::{matches, printable, short_list, table};
use lfc_protocol::Tag;
use lfc_records::recording::PortReader;

use crate::commands::common::reading::{find_port, open, with_progress};
use crate::console::Console;

type Readers<'a> = [&'a Arc<PortReader>; 2];

/// The lines to print, and whether some values were compared, all agree, and neither recording lacks any.
pub(super) fn diff(
    paths: [&Path; 2],
    patterns: &[String],
    tolerance: Tolerance,
    console: &Console,
) -> Result<(Vec<String>, bool), Diagnostic> {
    let readers = [&open(paths[0], console)?, &open(paths[1], console)?];
    let (mut names, mut ports, mut lone) = (vec![], vec![], [vec![], vec![]]);
    for name in choose(readers, patterns)? {
        let quoted = format!("`{}`", printable(&name));
        match readers.map(|reader| reader.port(&name).ok()) {
            [Some(one), Some(other)] => {
                names.push(name);
                ports.push([one, other]);
            }
            [Some(_), None] => lone[0].push(quoted),
            _ => lone[1].push(quoted),
        }
    }
    let summaries = with_progress("Comparing", console, |progress| {
        compare(readers, &ports, tolerance, progress)
    });
    let summaries: Vec<_> = names.into_iter().zip(summaries.map_err(Diagnostic::error)?).collect();

    let mut doubts = vec![];
    for (reader, lone) in readers.iter().zip(lone) {
        let file = reader.path().display();
        doubts.extend(
            (!lone.is_empty())
                .then(|| format!("Only {file} has {}.", short_list(lone.into_iter(), ", "))),
        );
        doubts.extend(reader.shortfall().map(|it| format!("{file} is incomplete: {it}.")));
        let trimmed = |tag| format!("{file} has only what --record-last kept, from {tag} on.");
        doubts.extend(reader.kept_from().map(trimmed));
    }
    doubts.extend(summaries.iter().filter(|it| it.1.uncompared > 0).map(|(name, it)| {
        format!(
            "Of `{name}`, {} values were not compared: a recording does not have them whole. \
             Replay it with `--record FILE --record-port '*'` to keep them so.",
            it.uncompared
        )
    }));
    let total =
        |count: fn(&PortSummary) -> u64| summaries.iter().map(|it| count(&it.1)).sum::<u64>();
    let (values, differing) = (total(|it| it.values), total(|it| it.differing));
    let verdict = match (values, differing) {
        (0, _) => "There are no values to compare.".into(),
        (_, 1..) => format!("The runs differ, in {differing} of {values} values."),
        _ if doubts.is_empty() => format!("The runs agree, in {values} values."),
        _ => "The runs may differ. No value does, but not all could be compared.".into(),
    };
    let succeeded = values > 0 && differing == 0 && doubts.is_empty();
    let head = ["Port", ">Values", ">Differ", "First", ">Largest", ">Relative", "At"];
    let rows = table(head, summaries.iter().map(|(name, it)| row(name, it)));
    let details = summaries.iter().flat_map(|(name, it)| details(name, it)).chain(doubts);
    let lines = [rows].into_iter().chain(details.map(|line| printable(&line))).chain([verdict]);
    Ok((lines.collect(), succeeded))
}

/// Leaves out, unless they are named, the federates that a replay did not run on purpose.
fn choose(readers: Readers, patterns: &[String]) -> Result<BTreeSet<String>, Diagnostic> {
    let ports = || readers.iter().flat_map(|reader| &reader.ports);
    if patterns.is_empty() {
        let has_run = |name: &str| !readers.iter().any(|it| it.manifest.has_left_out(name));
        let own = ports().filter(|port| !port.is_copy && has_run(&port.name));
        return Ok(own.map(|port| port.name.clone()).collect());
    }
    let mut chosen = BTreeSet::new();
    for pattern in patterns {
        let names = ports().map(|port| &port.name).filter(|name| matches(pattern, name));
        let mut names = names.cloned().peekable();
        if names.peek().is_none() {
            // It may be another name of one.
            readers.iter().try_for_each(|reader| find_port(reader, pattern).map(drop))?;
            chosen.insert(pattern.clone());
        }
        chosen.extend(names);
    }
    Ok(chosen)
}

fn row(name: &str, summary: &PortSummary) -> [String; 7] {
    let tag = |gap: &Option<(Tag, Gap)>| gap.as_ref().map_or("-".into(), |it| it.0.to_string());
    let size = summary.largest.as_ref().and_then(|(_, gap)| gap.size);
    let [largest, relative] =
        [0, 1].map(|at| size.map_or("-".into(), |it| format!("{:.2e}", it[at])));
    let [values, differing] = [summary.values, summary.differing].map(|count| count.to_string());
    [name.into(), values, differing, tag(&summary.first), largest, relative, tag(&summary.largest)]
}

fn details(name: &str, summary: &PortSummary) -> impl Iterator<Item = String> {
    let largest =
        summary.largest.as_ref().filter(|it| it.1.differs && summary.first.as_ref() != Some(it));
    let both = [("first differs", summary.first.as_ref()), ("differs most", largest)];
    both.into_iter().filter_map(move |(how, gap)| {
        let (tag, Gap { path, values: [one, other], .. }) = gap?;
        Some(format!("`{name}{path}` {how} at {tag}: {one}, and {other}."))
    })
}

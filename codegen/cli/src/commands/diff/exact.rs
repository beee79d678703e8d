//! The comparison of all that two runs did, bit for bit.

use std::path::Path;

use lfc_program::short_list;
use lfc_records::recording::{Difference, Doubt, Recording, compare};

/// Of the reasons for doubt, those that are shown.
const MOST_DOUBTS: usize = 10;

/// The lines to print, and whether both are complete, and the same beyond doubt.
pub(super) fn diff(paths: [&Path; 2]) -> Result<(Vec<String>, bool), String> {
    let [mut first, mut second] = [Recording::open(paths[0])?, Recording::open(paths[1])?];
    first.adopt_types(&second.manifest.subjects);
    second.adopt_types(&first.manifest.subjects);
    let recordings = [first, second];
    let names = paths.map(|path| path.display().to_string());
    let comparison = compare(recordings.each_ref());
    if comparison.parts.is_empty() {
        return Err(format!("{} and {} have no federate in common", names[0], names[1]));
    }
    let mut lines = vec![];
    let (is_complete, doubts) = (comparison.is_complete, &comparison.doubts);
    match &comparison.difference {
        Some(difference) => lines.extend(describe(difference, &names)),
        None if !doubts.is_empty() => lines.push(format!(
            "The runs may differ. They agree in {} events, but not all could be compared.",
            comparison.events
        )),
        None => {
            let extent = if is_complete { "" } else { " as far as both go" };
            lines.push(format!("The runs are the same{extent}, in {} events.", comparison.events));
        }
    }
    if recordings.iter().any(|it| it.parts.len() != comparison.parts.len()) {
        let parts = short_list(comparison.parts.iter().map(|name| format!("`{name}`")), ", ");
        lines.push(format!("Only what both have was compared: {parts}."));
    }
    lines.extend(doubts.iter().take(MOST_DOUBTS).map(|doubt| explain(doubt, &names)));
    if doubts.len() > MOST_DOUBTS {
        lines.push(format!("{} more could not be compared.", doubts.len() - MOST_DOUBTS));
    }
    for (name, recording) in names.iter().zip(&recordings) {
        lines.extend(recording.shortfall().map(|it| format!("{name} is incomplete: {it}.")));
    }
    let succeeded = comparison.difference.is_none() && is_complete && doubts.is_empty();
    Ok((lines, succeeded))
}

fn explain(doubt: &Doubt, names: &[String; 2]) -> String {
    match doubt {
        Doubt::Chosen { side, ports } => {
            format!("{} has only what --record-port chose: {ports}.", names[*side])
        }
        Doubt::Trimmed { side, kept_from } => {
            format!("{} has only what --record-last kept, from {kept_from} on.", names[*side])
        }
        Doubt::Stale { side, subject, live } => {
            let now = match live {
                Some(value) => format!("the live one now differs: {value}"),
                None => "its code or parameters have changed".into(),
            };
            format!("{} replays the recorded input {subject}, but {now}.", names[*side])
        }
        Doubt::Lost { subject } => {
            format!("Of {subject} some values were not compared: they never reached the file.")
        }
        Doubt::NoInnerEvents => {
            "Format 1 has no ports within a federate. To compare those, replay \
                                 each with --record."
                .into()
        }
        Doubt::OnlyIn { side, subject } => format!("Only {} has {subject}.", names[*side]),
        Doubt::Unstored { subject } => {
            format!("Of {subject} only the tags were compared: its type cannot be stored.")
        }
    }
}

fn describe(difference: &Difference, names: &[String; 2]) -> Vec<String> {
    let Difference { tag, subject, values, detail } = difference;
    let width = names.iter().map(|name| name.chars().count() + 1).max().unwrap_or(0);
    let both = |values: &[String; 2]| {
        [0, 1].map(|side| format!("  {:width$} {}", format!("{}:", names[side]), values[side]))
    };
    let mut lines = vec![format!("The runs first differ at {tag}, in {subject}.")];
    lines.extend(both(values));
    if let Some((path, values)) = detail {
        lines.push(format!("The values first differ at {path}."));
        lines.extend(both(values));
    }
    lines
}

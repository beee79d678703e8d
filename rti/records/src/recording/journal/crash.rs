//! The recording of a crash that repeats.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use lfc_program::{FederateId, Plan};
use lfc_protocol::Tag;

use super::mapped::word;
use super::{HEAD, RUN, Record, read_past};
use crate::SharedFile;
use crate::recording::manifest::SNAPSHOT;
use crate::recording::{Choice, Entry, Event, FORMAT, Manifest, PartWriter};

/// Makes a recording of the journal, which the federate can replay alone up to its death.
pub fn write_recording(
    plan: &Plan,
    federate: FederateId,
    folder: &Path,
    to: &Path,
) -> Result<(), String> {
    let explain = |error| format!("cannot read {}: {error}", folder.display());
    let head = std::fs::read(folder.join(HEAD)).map_err(explain)?;
    let past = read_past(folder, &head, Tag::FOREVER).map_err(explain)?;
    let (part, start) = (plan.program.own_partition(federate), word(&head, RUN).unwrap_or(0));
    let manifest =
        Manifest::with_subjects(plan, &[part], start.cast_signed(), None, &Choice::all(plan));
    // Nobody has asked for it, so it is as private as the journal. The next line explains a failure.
    File::options().write(true).create_new(true).mode(0o600).open(to).ok();
    let file = SharedFile::open(to, FORMAT)?;
    // Each such file is of a run of its own, so that it replaces an earlier one.
    let run = (past.records().count() as i64).wrapping_add(manifest.run);
    let needs = Vec::from_iter(past.snapshot().map(|_| SNAPSHOT.into()));
    file.begin(&Manifest { run, needs, has_inner_events: false, ..manifest }.to_chunk())?;

    let alone = |tag, event| Entry { tag, subject: 0, event };
    let readings = past.early_readings().into_iter();
    let readings = readings.map(|reading| alone(Tag::START, Event::Initializer(reading)));
    let snapshot = past.snapshot().map(|it| alone(it.tag, Event::Restored(it.state)));
    let logged = past.records().filter_map(|record| match record {
        Record::Entry(entry) => Some(entry),
        Record::PhysicalTag { .. } | Record::Checked { .. } => None,
    });
    let mut writer = PartWriter::new(0);
    for entry in readings.chain(snapshot).chain(logged) {
        writer.add(&entry);
        if writer.is_full() {
            writer.cut(|chunk| file.append(chunk)).transpose()?;
        }
    }
    writer.cut(|chunk| file.append(chunk)).unwrap_or(Ok(()))
}

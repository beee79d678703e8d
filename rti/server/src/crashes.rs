//! Tells a crash that every restart would repeat, by what the journals on this host say.

use std::collections::BTreeMap;
use std::path::Path;

use lfc_program::{FederateId, Plan, Process};
use lfc_protocol::Tag;
use lfc_records::recording::journal;

/// For each exact federate, the tag in whose reactions its process last crashed.
#[derive(Default)]
pub(crate) struct Crashes(BTreeMap<FederateId, Option<Tag>>);

impl Crashes {
    /// Call it when a process has ended by its own fault. If that has happened twice at one tag, it
    /// leaves a recording in the working folder, and says so.
    pub(crate) fn note(&mut self, plan: &Plan, process: &Process, run_dir: &Path) -> Option<String> {
        let mut findings = vec![];
        for &id in process.group.federates.iter().filter(|&&id| plan.returns(id).is_exact()) {
            let name = &plan.program.federates[id].name;
            let folder = journal::folder(run_dir, name);
            let tag = journal::crash_tag(&folder);
            let Some(tag) = self.0.insert(id, tag).flatten().filter(|&last| Some(last) == tag) else {
                continue;
            };
            let file = format!("{name}-crash.rec");
            let file = std::path::absolute(&file).unwrap_or(file.into());
            let bank = match process.bank_index {
                0 => String::new(),
                index => format!(" --bank-index {index}"),
            };
            findings.push(match journal::write_recording(plan, id, &folder, &file) {
                Ok(()) => format!(
                    "`{name}` has crashed twice at {tag}, and `bin/{}{bank} --replay {}` repeats that",
                    process.executable,
                    file.display()
                ),
                Err(error) => format!("`{name}` has crashed twice at {tag}, and no recording could be left: {error}"),
            });
        }
        (!findings.is_empty()).then(|| findings.join("; "))
    }
}

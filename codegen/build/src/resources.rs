//! Puts the files that imported reactors need at run time into their module's folder.

use std::collections::BTreeMap;

use lfc_backend::{Job, copy_tree};
use lfc_model::{Attachment, Diagnostic};

pub(crate) fn install(job: &Job) -> Result<(), Diagnostic> {
    let attachments = job.view.files.values().flat_map(|file| &file.attachments);
    // An FMU may have binaries for both platforms.
    let attachments =
        attachments.filter(|it| job.machine.platform.fits(&it.content) != Some(false));
    let resources = attachments.filter_map(|Attachment { path, content }| {
        Some((path.strip_prefix(Attachment::RESOURCES).ok()?.into(), content.clone()))
    });
    let folder = job.output_dir.join("lib").join(&job.view.file_name).join(Attachment::RESOURCES);
    copy_tree(&folder, &BTreeMap::from_iter(resources))
}

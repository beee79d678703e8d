//! Imports an FMU for Co-Simulation, of FMI 2.0 or 3.0. `docs/fmi.md` is its manual.
//!
//! `archive` unpacks it, and `description` reads its variables. `reactor` writes a C reactor with
//! those as ports and parameters, and `header` tells `runtime/lf_fmu.h` how to reach them.

#![forbid(unsafe_code)]

mod archive;
mod description;
mod header;
mod reactor;

use std::collections::BTreeSet;
use std::path::Path;

use lfc_backend::{Namespace, Platform, fingerprint};
use lfc_model::{ArchiveFormat, Attachment, Diagnostic, Guest, Imported, SourceId, Sources, Text};

/// The bridge for `.fmu` files.
pub struct Fmi;

impl Guest for Fmi {
    fn extension(&self) -> &'static str {
        "fmu"
    }

    fn archive(&self) -> Option<ArchiveFormat> {
        let (most_bytes, unpack) = (archive::MOST_BYTES, archive::unpack);
        Some(ArchiveFormat { most_bytes, entry: archive::DESCRIPTION, unpack })
    }

    /// An FMU has one model, which takes whatever name the import gives it.
    fn import(
        &self,
        id: SourceId,
        sources: &Sources,
        name: &Text,
        bindings: &[&BTreeSet<String>],
        report: &mut Vec<Diagnostic>,
    ) -> Option<Imported> {
        let source = &sources[id];
        let model = description::read(id, &source.text, report)?;
        let fmu = source.path.parent().unwrap_or(&source.path).display().to_string();
        let binaries = [Platform::HOST, Platform::OTHER].map(|platform| {
            let binary =
                archive::binary(&source.archive, (model.version, platform), &model.identifier);
            (platform, binary.map_err(|cause| format!("`{fmu}` {cause}")))
        });
        if let [(_, Err(message)), (_, Err(_))] = &binaries {
            report.push(
                Diagnostic::error(message).at(name.span).help("export it again for this platform"),
            );
            return None;
        }
        let contents = source.archive.iter().map(|file| &*file.content);
        let namespace = Namespace(format!(
            "fmu_{:.8}",
            fingerprint(contents.chain([source.text.as_bytes(), fmu.as_bytes()]))
        ));
        let folder = Path::new(Attachment::RESOURCES).join(&namespace.0);
        let header = header::write(&model, &namespace, &fmu, &folder, binaries);
        let code = [
            namespace.attach("model.h", header),
            Attachment {
                path: "lf_fmu.h".into(),
                content: include_bytes!("../runtime/lf_fmu.h")[..].into(),
            },
        ];
        let moved =
            |file: &Attachment| Attachment { path: folder.join(&file.path), ..file.clone() };
        Some(Imported {
            wrappers: vec![reactor::write(&model, &namespace, &name.text); bindings.len()],
            attachments: code.into_iter().chain(source.archive.iter().map(moved)).collect(),
        })
    }
}

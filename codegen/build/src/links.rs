//! The last step of a build: comparing the types at the ends of connections.

use std::path::Path;

use lfc_backend::{Built, Languages, Output, links_by_receiver, parallel};
use lfc_compiler::Compiled;
use lfc_model::{Diagnostic, Sources};
use lfc_program::ModuleId;

use crate::build::products;

pub(crate) fn check(
    Compiled { program, modules, .. }: &Compiled,
    languages: &Languages,
    output: &Output,
    sources: &Sources,
    cache_dir: &Path,
) -> Vec<Diagnostic> {
    let built = modules.iter().map(|(view, _)| Built {
        view,
        source_dir: output.source_dir(&view.file_name),
        executable: products(program, ModuleId(view.index), output, false).swap_remove(0).0,
    });
    let built: Vec<_> = built.collect();
    let mut groups = links_by_receiver(&built);
    groups.retain(|links| !links.is_empty());
    let reports = parallel::map(&groups, parallel::cores(), |links| {
        let target = languages.target_of(links[0].to.built.view.language);
        target.check_links(links, sources, cache_dir).unwrap_or_else(|error| vec![error])
    });
    reports.concat()
}

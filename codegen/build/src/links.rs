//! The last step of a build: comparing the types at the ends of connections.

use std::path::Path;

use lfc_backend::{Built, Languages, Output, links_by_receiver, parallel};
use lfc_compiler::Compiled;
use lfc_model::{Diagnostic, Sources};
use lfc_program::ModuleId;

use crate::build::products;
use crate::share::Share;

/// Each module is looked at as the first of `shares` that has it has built it.
pub(crate) fn check(
    compiled: &Compiled,
    languages: &Languages,
    shares: &[&(Share, Output)],
    sources: &Sources,
    cache_dir: &Path,
) -> Vec<Diagnostic> {
    let built = compiled.modules.iter().filter_map(|(view, _)| {
        let (share, output) = shares.iter().find(|(share, _)| share.has(view))?;
        let executable =
            products(&share.program, ModuleId(view.index), output, false).swap_remove(0).0;
        Some(Built { view, source_dir: output.source_dir(&view.file_name), executable })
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

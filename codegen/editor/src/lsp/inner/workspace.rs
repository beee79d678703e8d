//! Has each target write a file's code where a server can read it, in the cache.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use lfc_backend::{
    Analysis, Device, Form, Job, Languages, Machine, cache_dir, fingerprint, write_if_changed,
};
use lfc_model::{Diagnostic, View};

use crate::lsp::documents::Documents;

/// For each module that has code of the file, its folder and what is there.
pub(super) fn prepare(
    path: &Path,
    documents: &Documents,
    languages: &Languages,
    machine: &Machine,
) -> Vec<Result<(PathBuf, Analysis), Diagnostic>> {
    // As one process, a program has one module in each language. Not every program can be one.
    let compile = |is_federated: bool| {
        let mut sources = vec![];
        let mut model = lfc_compiler::load(path, languages, documents, &mut sources, &mut vec![])?;
        lfc_compiler::showcase(&mut model);
        model.federated &= is_federated;
        Some((lfc_compiler::compile_model(model, languages, &sources, &mut vec![])?, sources))
    };
    let Some((compiled, sources)) = compile(false).or_else(|| compile(true)) else { return vec![] };
    let has_own_code = |view: &View| {
        let reactors = view.classes.iter().map(|it| &it.reactor);
        let of_files = view.files.values().flat_map(|it| &it.preambles).map(|it| &it.1);
        let mut code = reactors.flat_map(|it| it.bodies().chain(&it.preambles)).chain(of_files);
        code.any(|it| it.span.source.index() == 0)
    };
    let modules = compiled.modules.iter().filter(|(view, _)| has_own_code(view));
    let analyse = modules.map(|(view, files)| {
        let cache_dir = &cache_dir()?;
        let of_file = cache_dir.join("editor").join(fingerprint([path.as_os_str().as_bytes()]));
        let source_dir = &of_file.join(&view.file_name);
        for file in files {
            write_if_changed(&source_dir.join(&file.path), file.text.as_bytes())?;
        }
        let job = Job {
            view,
            sources: &sources,
            files,
            source_dir,
            output_dir: &of_file,
            product: &of_file.join("bin").join(&view.file_name),
            form: Form::Executable,
            cache_dir,
            machine,
            working_dir: None,
            device: Device::Cpu,
            testing: true,
            secret: None,
            description: None,
        };
        let analysis = languages.target_of(view.language).analyse(&job)?;
        Ok((source_dir.clone(), analysis))
    });
    analyse.collect()
}

//! Brings the files that target properties name into the executable's source folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use lfc_backend::{
    Job, PROTOC, cannot, copy_if_changed, create_folder, files_to_copy, remove_stale_files,
    source_files, write_if_changed,
};
use lfc_model::{Attachment, Diagnostic, Sources, Span, Value, View};

use super::cmake::{PROJECT_FILE, plain_path, upsets_cmake};
use crate::{Compiled, Protobufs, support};

const PROTOBUF_PACKAGES: &str = "install protoc and protobuf-c (`apt install protobuf-compiler \
    protobuf-c-compiler libprotobuf-c-dev` on Debian and Ubuntu)";

/// Paths are relative to the source folder, but for CMake files that stay in place.
#[derive(Default)]
pub(crate) struct Inputs {
    pub sources: Vec<PathBuf>,
    /// The sources among the attachments.
    pub attached: Vec<PathBuf>,
    pub libraries: Vec<&'static str>,
    pub cmake_includes: Vec<PathBuf>,
    pub cmake_init_includes: Vec<PathBuf>,
}

pub(crate) fn gather(language: &dyn Compiled, job: &Job) -> Result<Inputs, Diagnostic> {
    let values = |name| job.view.property(name).flat_map(|property| property.value.items());
    let mut copier = Copier { language, job, copied: BTreeMap::new() };
    for value in values("files") {
        let origin = Origin::find(job.view, job.sources, value)?;
        copier.copy(&origin, origin.name(), value.span)?;
    }
    let mut inputs = Inputs::default();
    for (property, paths) in [
        ("cmake-include", &mut inputs.cmake_includes),
        ("cmake-init-include", &mut inputs.cmake_init_includes),
    ] {
        for value in values(property) {
            let path =
                copier.copy_fragment(&Origin::find(job.view, job.sources, value)?, value.span)?;
            paths.extend((!paths.contains(&path)).then_some(path));
        }
    }
    for file in job.view.files.values() {
        let is_code = |it: &&Attachment| !it.path.starts_with(Attachment::RESOURCES);
        for Attachment { path, content } in file.attachments.iter().filter(is_code) {
            let span = job.sources[file.source].made_from[0];
            copier.store(path.clone(), &language.rewrite_file(path, content.to_vec()), span)?;
            let is_source =
                path.extension().is_some_and(|it| it == language.extension() || it == "ll");
            inputs
                .attached
                .extend((is_source && !inputs.attached.contains(path)).then(|| path.clone()));
        }
    }
    for value in values("protobufs") {
        let source = copier.compile_proto(value).map_err(|error| error.at(value.span))?;
        inputs.sources.extend((!inputs.sources.contains(&source)).then_some(source));
        inputs.libraries = vec![language.protobufs().library];
    }
    remove_stale_files(job, &copier.copied)?;
    Ok(inputs)
}

/// Those that `files` names, and those in the folders that it names. [`gather`] reports any that
/// cannot be found.
pub fn listed_files(view: &View, sources: &Sources) -> Vec<PathBuf> {
    let values = view.property("files").flat_map(|property| property.value.items());
    let found = values.filter_map(|value| match Origin::find(view, sources, value) {
        Ok(Origin::Disk(path)) => source_files(&path, &path, None).ok(),
        _ => None,
    });
    found.flatten().collect()
}

#[derive(Clone, PartialEq)]
enum Origin {
    Disk(PathBuf),
    Utility(String, String),
}

impl Origin {
    fn find(view: &View, sources: &Sources, value: &Value) -> Result<Self, Diagnostic> {
        let written = value.text().unwrap_or_default();
        let folder = sources[value.span.source].folder();
        if let Some(path) = lfc_backend::find_path(view, sources, written, value.span) {
            return Ok(Self::Disk(path));
        }
        let error = Diagnostic::error(format!("cannot find `{written}`")).at(value.span);
        if !written.to_lowercase().starts_with("/lib/c/") {
            return Err(error.note(format!("paths here are relative to {}", folder.display())));
        }
        let utilities = support::utilities();
        let headers: Vec<_> = utilities.iter().filter_map(|it| it.0.strip_suffix(".h")).collect();
        let error = error.note(format!("the utilities are {}", headers.join(", ")));
        let utility = utilities.into_iter().find(|(name, _)| Path::new(written).ends_with(name));
        utility.map(|(name, text)| Self::Utility(name, text)).ok_or(error)
    }

    fn name(&self) -> PathBuf {
        match self {
            Self::Utility(name, _) => name.into(),
            Self::Disk(path) => path.file_name().unwrap_or_default().into(),
        }
    }

    fn read(&self) -> Result<Vec<u8>, Diagnostic> {
        match self {
            Self::Utility(_, text) => Ok(text.as_bytes().into()),
            Self::Disk(path) => fs::read(path).map_err(cannot("read", path)),
        }
    }
}

struct Copier<'a> {
    language: &'a dyn Compiled,
    job: &'a Job<'a>,
    /// Each file, with the place that asked for it.
    copied: BTreeMap<PathBuf, Span>,
}

impl Copier<'_> {
    fn copy(&mut self, origin: &Origin, to: PathBuf, span: Span) -> Result<(), Diagnostic> {
        let Origin::Disk(path) = origin else { return self.store(to, &origin.read()?, span) };
        let at_span = |error: Diagnostic| error.at(span);
        let Job { output_dir, source_dir, secret, .. } = *self.job;
        for (from, to) in files_to_copy(path, &to, output_dir, secret).map_err(at_span)? {
            let content = fs::read(&from).map_err(cannot("read", &from)).map_err(at_span)?;
            let content = self.language.rewrite_file(&to, content);
            self.reserve(&to, &content, span)?;
            copy_if_changed(&from, &source_dir.join(to), &content).map_err(at_span)?;
        }
        Ok(())
    }

    /// Whether `path` is taken by other content than this.
    fn clashes(&self, path: &Path, content: &[u8]) -> bool {
        let is_taken =
            self.copied.contains_key(path) || self.job.files.iter().any(|it| it.path == path);
        is_taken && fs::read(self.job.source_dir.join(path)).is_ok_and(|old| old != content)
    }

    fn store(&mut self, path: PathBuf, content: &[u8], span: Span) -> Result<(), Diagnostic> {
        self.reserve(&path, content, span)?;
        write_if_changed(&self.job.source_dir.join(&path), content).map(drop)
    }

    fn reserve(&mut self, path: &Path, content: &[u8], span: Span) -> Result<(), Diagnostic> {
        if self.clashes(path, content) {
            let message = format!("two different files would both be `{}`", path.display());
            let error = Diagnostic::error(message).at(span).help("rename one of them");
            return Err(match self.copied.get(path) {
                Some(&other) => error.label(other, "the other comes from here"),
                None => error.note("the other is generated"),
            });
        }
        self.copied.insert(path.into(), span);
        Ok(())
    }

    /// No code knows the name of a CMake fragment, so one that is taken can change.
    fn copy_fragment(&mut self, origin: &Origin, span: Span) -> Result<PathBuf, Diagnostic> {
        if let Origin::Disk(path) = origin
            && self.language.reads_in_place()
        {
            let path = path.canonicalize().map_err(cannot("read", path))?;
            return plain_path(self.job, &path);
        }
        let content = origin.read().map_err(|error| error.at(span))?;
        let mut path = PathBuf::from(origin.name().to_string_lossy().replace(upsets_cmake, "_"));
        while self.clashes(&path, &content) || path == Path::new(PROJECT_FILE) {
            path = format!("other_{}", path.display()).into();
        }
        self.store(path.clone(), &content, span)?;
        Ok(path)
    }

    /// Returns the source file that it made.
    fn compile_proto(&mut self, value: &Value) -> Result<PathBuf, Diagnostic> {
        let Origin::Disk(proto) =
            Origin::find(self.job.view, self.job.sources, value).map_err(without_place)?
        else {
            return Err(Diagnostic::error("this is not a `.proto` file"));
        };
        let scratch = self.job.source_dir.join(super::OBJECT_DIR).join("protobufs");
        create_folder(&scratch)?;
        let name = Path::new(proto.file_name().unwrap_or_default());
        let Protobufs { flag, extensions, .. } = self.language.protobufs();
        let mut protoc = PROTOC.command()?;
        protoc.current_dir(proto.parent().unwrap_or(&proto)).arg(flag).arg(&scratch);
        lfc_backend::run(protoc.arg(Path::new(".").join(name))).map_err(|error| {
            let lacks_plugin = error.notes.iter().any(|note| note.contains("protoc-gen-c"));
            if lacks_plugin { error.help(PROTOBUF_PACKAGES) } else { error }
        })?;
        let made = extensions.map(|extension| name.with_extension(extension));
        for path in &made {
            let content = Origin::Disk(scratch.join(path)).read()?;
            self.store(path.clone(), &content, value.span).map_err(without_place)?;
        }
        Ok(made[0].clone())
    }
}

fn without_place(error: Diagnostic) -> Diagnostic {
    Diagnostic { labels: vec![], ..error }
}

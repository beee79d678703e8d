//! The data files that a program names, and where it will look for them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use lfc_backend::property_texts;
use lfc_compiler::Compiled;
use lfc_model::{Attachment, Diagnostic, FileId, Sources};
use lfc_program::Arguments;

/// A file or a folder. An absolute name is none of these, since it speaks of the computer that runs.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Named {
    /// The folder of sources that the name starts from. `None` for the working folder.
    pub base: Option<PathBuf>,
    pub name: PathBuf,
    /// Whether `files` has it, and so the working folder gets it too.
    pub is_listed: bool,
}

pub(crate) struct Data {
    /// The one that the command runs in.
    pub working_dir: PathBuf,
    pub named: BTreeSet<Named>,
    pub warnings: Vec<Diagnostic>,
}

impl Data {
    pub(crate) fn of(
        Compiled { program, modules, .. }: &Compiled,
        sources: &Sources,
        arguments: &Arguments,
        working_dir: &Path,
    ) -> Self {
        let mut data =
            Self { working_dir: working_dir.into(), named: BTreeSet::new(), warnings: vec![] };
        let main_folder = sources[modules[0].0.files[&FileId(0)].source].folder();
        for (view, _) in modules {
            for (name, span) in property_texts(view, "files") {
                let bases = [sources[span.source].folder(), &view.package_root];
                bases.into_iter().any(|base| data.add(Some(base), name, true));
            }
            let attachments = view.files.values().flat_map(|file| &file.attachments);
            for list in attachments.filter(|it| it.path.ends_with(Attachment::DATA_LIST)) {
                for name in String::from_utf8_lossy(&list.content).split('\0') {
                    if !data.add(None, name, false) {
                        data.miss(name, "the code reads it");
                    }
                }
            }
        }
        let listed = Vec::from_iter(data.named.iter().map(|it| data.path(it).canonicalize().ok()));
        for (id, name) in arguments.texts(program) {
            let path = program.parameter_path(id);
            if program.parameters.get(id).is_file
                && !(data.add(None, &name, false) | data.add(Some(main_folder), &name, false))
            {
                data.miss(&name, &format!("`{path}` names it"));
            }
        }
        // Nothing goes in unasked: it might be a key, or what an earlier run has written.
        let carried = BTreeSet::from_iter(data.named.iter().map(|it| it.name.clone()));
        let is_left = |base: &Path, name: &str| {
            let file = base.join(name).canonicalize().ok().filter(|it| it.is_file());
            file.is_some_and(|file| !listed.iter().flatten().any(|it| file.starts_with(it)))
        };
        let mut told = BTreeSet::new();
        for (id, name) in arguments.texts(program) {
            if Path::new(&name).is_relative()
                && !carried.contains(Path::new(&name))
                && (is_left(working_dir, &name) || is_left(main_folder, &name))
                && told.insert(name.clone())
            {
                let message = format!(
                    "the package will lack `{name}`, which `{}` names",
                    program.parameter_path(id)
                );
                let help = "if the program reads it, write `@file` before that parameter";
                data.warnings.push(Diagnostic::warning(message).help(help));
            }
        }
        data
    }

    /// Where it is on this computer.
    pub(crate) fn path(&self, named: &Named) -> PathBuf {
        named.base.as_ref().unwrap_or(&self.working_dir).join(&named.name)
    }

    /// Returns whether it is there.
    fn add(&mut self, base: Option<&Path>, name: &str, is_listed: bool) -> bool {
        let named = Named { base: base.map(PathBuf::from), name: name.into(), is_listed };
        let is_there = !name.is_empty() && named.name.is_relative() && self.path(&named).exists();
        self.named.extend(is_there.then_some(named));
        is_there
    }

    fn miss(&mut self, name: &str, why: &str) {
        if !name.is_empty() {
            let cause = if Path::new(name).is_absolute() {
                "its path is absolute"
            } else {
                "it is not here"
            };
            let warning =
                Diagnostic::warning(format!("the package will lack `{name}`, since {cause}"));
            self.warnings.push(warning.note(why));
        }
    }
}

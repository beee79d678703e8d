//! Where the build of a guest's file puts its results.

use std::fs;
use std::path::{Path, PathBuf};

use lfc_backend::{RUNTIME_LIBRARY, remove};
use lfc_model::Diagnostic;
use lfc_trellis::{LIBRARY_FILE, MODULE_FILE, SOURCE_FILE};

use super::{Goal, Language, Options};
use crate::output;
use crate::ownership::{self, exists, in_the_way, is_generated};

pub enum Products {
    Nothing,
    /// An output folder, as a Lingua Franca program has.
    Program(PathBuf),
    /// The folder with a Python module and its library.
    Module(PathBuf),
    LlvmIr(PathBuf),
}

impl Products {
    /// `language` is `None` for Lingua Franca.
    pub fn of(language: Option<Language>, file: &Path, goal: Goal, options: &Options) -> Self {
        match (language, goal) {
            (_, Goal::Check) | (Some(Language::Trellis), Goal::Run(_)) => Self::Nothing,
            _ if options.emit.is_some() => Self::Nothing,
            (Some(Language::Trellis), Goal::Build(build)) => {
                Self::Module(build.output.clone().unwrap_or(".".into()))
            }
            (Some(Language::Minijava), Goal::Build(build)) => {
                Self::LlvmIr(llvm_file(file, build.output.as_deref()))
            }
            (_, Goal::Build(build) | Goal::Run(build)) => {
                Self::Program(build.output_folder_of(file))
            }
        }
    }

    pub fn place(&self) -> Option<&Path> {
        match self {
            Self::Nothing => None,
            Self::Program(path) | Self::Module(path) | Self::LlvmIr(path) => Some(path),
        }
    }

    /// Fails if one of the user's files is in the way. An output folder checks that itself.
    pub(super) fn claim(&self, source: &Path, options: &Options) -> Result<(), Diagnostic> {
        match self {
            Self::Nothing | Self::Program(_) => Ok(()),
            Self::LlvmIr(file) if file == source => {
                Err(Diagnostic::error(format!("the LLVM IR would overwrite `{}`", file.display())))
            }
            Self::LlvmIr(file) => ownership::claim(file),
            Self::Module(folder) => {
                [SOURCE_FILE, MODULE_FILE]
                    .iter()
                    .try_for_each(|it| ownership::claim(&folder.join(it)))?;
                // These have no room for a mark, so they count as ours beside a module that is.
                let runtime = options.kernels_on_cpu.then(|| folder.join(RUNTIME_LIBRARY));
                let entries = fs::read_dir(folder).into_iter().flatten().flatten();
                let lists = entries.map(|entry| entry.path()).filter(|path| is_list(path));
                let mut binaries = lists.chain([folder.join(LIBRARY_FILE)]).chain(runtime);
                match binaries.find(|path| exists(path)) {
                    Some(path) if !has_module(folder) => Err(in_the_way(&path)),
                    _ => Ok(()),
                }
            }
        }
    }

    /// After an error, what was built from an earlier version must not run.
    pub(super) fn withdraw(&self) -> Result<(), Diagnostic> {
        match self {
            Self::Program(root) => output::withdraw_earlier(root),
            Self::LlvmIr(file) if is_generated(file) => remove(file, fs::remove_file),
            Self::Module(folder) if has_module(folder) => {
                remove(&folder.join(LIBRARY_FILE), fs::remove_file)
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn llvm_file(source: &Path, folder: Option<&Path>) -> PathBuf {
    let beside = source.with_extension("ll");
    folder.map_or_else(|| beside.clone(), |it| it.join(beside.file_name().unwrap_or_default()))
}

fn has_module(folder: &Path) -> bool {
    [SOURCE_FILE, MODULE_FILE].iter().any(|name| is_generated(&folder.join(name)))
}

/// Whether it has the name of a list of predecessors.
fn is_list(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let number = name.strip_prefix("pred").and_then(|rest| rest.strip_suffix(".npy"));
    number.is_some_and(|it| it.parse::<u32>().is_ok())
}

//! The target properties that say how to compile.

use std::path::{Path, PathBuf};

use lfc_backend::Job;
use lfc_model::{Diagnostic, FileId, Property, Span, Text, Value, ValueKind};

use crate::emit::{identifier, quote};

/// Optimised, with assertions. Code that reads one type as another means what it does in `Debug`.
const DEFAULT_FLAGS: &[&str] = &["-g", "-O2", "-fno-strict-aliasing"];

/// Each build type, as CMake spells it, with its flags. All have debug information: it leads
/// debuggers and the linker's errors to the user's lines.
const BUILD_TYPES: [(&str, &[&str]); 6] = [
    ("RelWithAsserts", DEFAULT_FLAGS),
    ("Test", DEFAULT_FLAGS),
    ("Debug", &["-g"]),
    ("Release", &["-g", "-O3", "-DNDEBUG"]),
    ("RelWithDebInfo", &["-g", "-O2", "-DNDEBUG"]),
    ("MinSizeRel", &["-g", "-Os", "-DNDEBUG"]),
];

pub(crate) struct Options {
    pub build_type: &'static str,
    pub build_flags: &'static [&'static str],
    pub compiler: Option<PathBuf>,
    pub definitions: Vec<(String, String)>,
    pub cmake_arguments: Vec<(String, String)>,
    /// The `build` property.
    pub commands: Vec<(String, Span)>,
    pub no_compile: bool,
}

impl Options {
    pub(crate) fn read(job: &Job) -> Result<Self, Diagnostic> {
        let first = |name| job.view.property(name).next().map(|property| &property.value);
        let chosen = first("build-type").and_then(Value::text);
        let named = |name: &str| BUILD_TYPES.into_iter().find(|it| it.0.eq_ignore_ascii_case(name));
        let (build_type, build_flags) =
            chosen.and_then(named).unwrap_or(BUILD_TYPES[usize::from(job.testing)]);
        // How to make this program is for its main file to say.
        let of_main = |name: &str| {
            let mut properties = job.view.files[&FileId(0)].properties.iter();
            properties.find(|it| it.name.text == name).map(|it| &it.value)
        };
        let commands = of_main("build").map_or(&[][..], Value::items).iter();
        Ok(Self {
            build_type,
            build_flags,
            compiler: first("compiler").map(|value| find_compiler(job, value)).transpose()?,
            definitions: table(job, "compile-definitions")?,
            cmake_arguments: table(job, "cmake-args")?,
            commands: commands.filter_map(|it| Some((it.text()?.into(), it.span))).collect(),
            no_compile: of_main("no-compile").is_some_and(|it| it.kind == ValueKind::Bool(true)),
        })
    }

    /// The build type's flags, if it is not one of CMake's own.
    pub(crate) fn flags_unknown_to_cmake(&self) -> &'static [&'static str] {
        if self.build_flags == DEFAULT_FLAGS { DEFAULT_FLAGS } else { &[] }
    }

    /// The macros that every source file sees.
    pub(crate) fn config_header(&self, job: &Job) -> String {
        let mut macros = vec![("LF_FILE_SEPARATOR", quote("/"))];
        let as_text = |folder| quote(&job.folder_at_run_time(folder).to_string_lossy());
        macros.extend(all_directories(job).map(|(name, it)| (name, as_text(it))));
        macros.push(("LF_MODULE_FOLDER", quote(&format!("lib/{}", job.view.file_name))));
        macros.extend(settings(job));
        if job.view.federated {
            // The federates of a bank share their code, so these are not constants.
            macros.push(("FEDERATE_ID", "((int)lfrt_federate_index(LF_FEDERATE))".into()));
            macros.push(("NUMBER_OF_FEDERATES", "((int)lfrt_federate_count(LF_FEDERATE))".into()));
        }
        macros.retain(|(name, _)| self.definitions.iter().all(|(own, _)| own != name));
        for (name, value) in &self.definitions {
            macros.push((name, if value.is_empty() { "1".into() } else { value.clone() }));
        }
        // The blank line keeps a value that ends in a backslash from joining the next definition.
        let define = |(name, value): &(&str, String)| {
            format!("#define {name} {}\n\n", value.replace('\n', " "))
        };
        macros.iter().map(define).collect()
    }
}

/// What code knows of the program as macros, and CMake as variables.
pub(crate) fn settings(job: &Job) -> Vec<(&'static str, String)> {
    let (view, settings) = (job.view, &job.view.settings);
    let conditions = [
        ("FEDERATED", view.federated),
        ("FEDERATED_CENTRALIZED", view.federated && !settings.decentralized),
        ("FEDERATED_DECENTRALIZED", view.federated && settings.decentralized),
        ("MODAL_REACTORS", view.classes.iter().any(|class| !class.reactor.modes.is_empty())),
    ];
    let mut values = vec![
        ("NUMBER_OF_WORKERS", settings.workers.unwrap_or(0).to_string()),
        ("LOG_LEVEL", (settings.logging as u32).to_string()),
    ];
    values.extend(conditions.iter().filter(|it| it.1).map(|&(name, _)| (name, "1".into())));
    values
}

/// The folders that code knows as macros, and CMake as variables.
pub(crate) fn all_directories<'a>(job: &Job<'a>) -> impl Iterator<Item = (&'static str, &'a Path)> {
    let more = [
        ("LF_FED_PACKAGE_DIRECTORY", job.output_dir),
        ("LF_TARGET_FILES_DIRECTORY", job.source_dir),
    ];
    directories(job).into_iter().chain(more)
}

/// Those that `build` commands know too.
pub(crate) fn directories<'a>(job: &Job<'a>) -> [(&'static str, &'a Path); 3] {
    [
        ("LF_SOURCE_DIRECTORY", job.sources[job.view.files[&FileId(0)].source].folder()),
        ("LF_PACKAGE_DIRECTORY", &job.view.package_root),
        ("LF_SOURCE_GEN_DIRECTORY", job.source_dir),
    ]
}

fn find_compiler(job: &Job, value: &Value) -> Result<PathBuf, Diagnostic> {
    let name = value.text().unwrap_or_default();
    which::which_in(name, std::env::var_os("PATH"), job.sources[value.span.source].folder())
        .map_err(|_| {
            Diagnostic::error(format!("cannot find the compiler `{name}`"))
                .at(value.span)
                .help("install it, or remove `compiler` to use the default")
        })
}

/// The entries of a property in all files. Only the main file can overrule another, since it alone
/// is in every executable.
fn table(job: &Job, property: &str) -> Result<Vec<(String, String)>, Diagnostic> {
    let main_file = job.view.files[&FileId(0)].source;
    let mut entries: Vec<(&Text, String)> = vec![];
    for setting in job.view.property(property) {
        let ValueKind::Table(table) = &setting.value.kind else { continue };
        for Property { name, value } in table {
            if identifier(&name.text) != name.text || name.text.starts_with(char::is_numeric) {
                let message = format!("`{name}` cannot be a name in `{property}`");
                return Err(Diagnostic::error(message).label(name.span, "not an identifier"));
            }
            let text = match &value.kind {
                ValueKind::Text(text) => text.clone(),
                ValueKind::Bool(value) => value.to_string(),
                ValueKind::Time(nanos) => nanos.to_string(),
                ValueKind::List(_) | ValueKind::Table(_) => {
                    let message = format!("the value of `{name}` must be a string, word or number");
                    return Err(Diagnostic::error(message).at(value.span));
                }
            };
            match entries.iter().find(|(known, _)| known.text == name.text) {
                None => entries.push((name, text)),
                Some((first, known)) if *known == text || first.span.source == main_file => {}
                Some((first, _)) => {
                    let error = Diagnostic::error(format!("`{name}` is given two values"));
                    let help = "make them agree, or give it a value in the main file";
                    return Err(error.at(name.span).label(first.span, "the other").help(help));
                }
            }
        }
    }
    Ok(entries.into_iter().map(|(name, value)| (name.text.clone(), value)).collect())
}

//! Writes the CMake project, for programs that have instructions for it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use lfc_backend::{Job, cannot, fingerprint, write_if_changed};
use lfc_model::Diagnostic;

use super::direct::reporting_flag;
use super::{
    CONFIG_HEADER, FORM_FLAGS_FILE, INCLUDE_DIRS, LINK_FLAGS_FILE, Plan, RELOCATABLE, UNFUSED,
    library, options,
};
use crate::dialect::SHELL;
use crate::{Toolchain, support};

pub(crate) const PROJECT_FILE: &str = "CMakeLists.txt";

/// Whether CMake, or the makefiles that it writes, may take a character in a path for syntax.
pub(crate) fn upsets_cmake(character: char) -> bool {
    character.is_ascii_control() || "\"#$%&'()*:;<=>?[\\]`|".contains(character)
}

/// A path to a folder that CMake can take: its own, or one through a link in the cache.
pub(crate) fn plain_path(job: &Job, folder: &Path) -> Result<PathBuf, Diagnostic> {
    let upsets = |name: &OsStr| name.to_string_lossy().contains(upsets_cmake);
    let Some(linked) = folder.ancestors().find(|it| it.file_name().is_some_and(upsets)) else {
        return Ok(folder.into());
    };
    let links = job.cache_dir.join("c/links");
    if upsets(links.as_os_str()) {
        let message = format!("CMake cannot take the punctuation in {}", linked.display());
        let help = "rename the folder, or set LFC_MULTI_CACHE to one with a plain path";
        return Err(Diagnostic::error(message).help(help));
    }
    let _lock = lfc_backend::lock(&links)?;
    let link = links.join(fingerprint([linked.as_os_str().as_encoded_bytes()]));
    if !link.is_symlink() {
        std::os::unix::fs::symlink(linked, &link).map_err(cannot("create", &link))?;
    }
    Ok(link.iter().chain(folder.iter().skip(linked.iter().count())).collect())
}

/// What a program's own CMake code can read. A later one replaces an earlier.
fn variables(plan: &Plan) -> Result<Vec<String>, Diagnostic> {
    let mut variables = options::settings(plan.job);
    variables.extend([("LF_FILE_SEPARATOR", "/".into()), ("MATH_LIBRARY", "m".into())]);
    for (name, folder) in options::all_directories(plan.job) {
        variables.push((name, plain_path(plan.job, folder)?.display().to_string()));
    }
    for (name, value) in &plan.options.definitions {
        variables.push((name, if value.is_empty() { "TRUE".into() } else { value.clone() }));
    }
    Ok(variables.iter().map(|(name, value)| format!("set({name} {})", quoted(value))).collect())
}

pub(crate) fn target_name(plan: &Plan) -> String {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "_-.+".contains(it);
    let name = plan.job.view.file_name.replace(|it| !is_allowed(it), "_");
    let is_reserved =
        ["all", "clean", "help", "install", "package", "reactor-c", "test"].contains(&&*name);
    if is_reserved { name + "_" } else { name }
}

pub(crate) fn write_project(plan: &Plan, objects: &[PathBuf]) -> Result<(), Diagnostic> {
    let options = &plan.options;
    let include = |path: &PathBuf| match path.is_absolute() {
        true => format!("include({})", quoted(&path.to_string_lossy())),
        false => format!("include({})", in_source_dir(path)),
    };
    let mut lines = vec![
        // Before 3.20, its makefiles do not have the compiler list the headers that it reads.
        "cmake_minimum_required(VERSION 3.20)\ncmake_policy(VERSION 3.19)".into(),
        format!("set(LF_MAIN_TARGET {})", target_name(plan)),
    ];
    lines.extend(variables(plan)?);
    lines.extend(plan.cmake_init_includes.iter().map(include));

    let languages = if plan.extension == "c" { "C" } else { "C CXX" };
    let (library, own): (Vec<_>, Vec<_>) =
        plan.sources.iter().partition(|it| it.starts_with(support::SOURCE_DIR));
    let (library, sources) = (words(library), words(own.into_iter().chain(objects)));
    let folders = INCLUDE_DIRS.map(in_source_dir).join(" ");
    let c_flag = reporting_flag(&plan.c_compiler).unwrap_or_default();
    let cpp_flag = plan.cpp_compiler.as_deref().and_then(reporting_flag).unwrap_or_default();
    let first_flags =
        [options.flags_unknown_to_cmake(), &[UNFUSED, super::SIGNED_CHAR]].concat().join(" ");
    // The program's own CMake code may enable C++.
    let for_late_cpp = match plan.cpp_compiler {
        Some(_) => String::new(),
        None => format!("set(CMAKE_CXX_FLAGS_INIT \"{first_flags}\")\n"),
    };
    lines.push(format!(
        "project(${{LF_MAIN_TARGET}} LANGUAGES {languages})
set(CMAKE_BUILD_TYPE {build_type})
# First, so that the program's own flags overrule them.
foreach(language {languages})
  string(PREPEND CMAKE_${{language}}_FLAGS \"{first_flags} \")
endforeach()
{for_late_cpp}set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_RULE_MESSAGES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(\"$<$<COMPILE_LANGUAGE:C,CXX>:{relocatable}>\")

# Programs know the API by these names, and may link their own libraries to it.
add_library(reactor-c OBJECT {library})
foreach(part logging low-level-platform platform tag)
  add_library(lf::${{part}}-api ALIAS reactor-c)
endforeach()
target_include_directories(reactor-c PUBLIC {folders})
# Flags such as -fsanitize are for all of the program.
target_compile_options(reactor-c PRIVATE $<TARGET_PROPERTY:${{LF_MAIN_TARGET}},COMPILE_OPTIONS>)
target_compile_options(reactor-c INTERFACE
  $<$<COMPILE_LANGUAGE:C>:{c_flag}> $<$<COMPILE_LANGUAGE:CXX>:{cpp_flag}>
  \"$<$<COMPILE_LANGUAGE:C,CXX>:-g;-include${{CMAKE_CURRENT_SOURCE_DIR}}/{CONFIG_HEADER}>\")
if(NOT TARGET Threads::Threads)
  add_library(Threads::Threads INTERFACE IMPORTED)
endif()

add_executable(${{LF_MAIN_TARGET}} {sources})
target_include_directories(${{LF_MAIN_TARGET}} PUBLIC {folders})
install(TARGETS ${{LF_MAIN_TARGET}})
# Through the property, so that either form of target_link_libraries may follow.
set_property(TARGET ${{LF_MAIN_TARGET}} PROPERTY LINK_LIBRARIES reactor-c {libraries})",
        build_type = options.build_type,
        relocatable = RELOCATABLE.join(";"),
        libraries = plan.libraries.join(" "),
    ));
    let link_flags = [LINK_FLAGS_FILE, FORM_FLAGS_FILE]
        .map(|file| format!("\"@${{CMAKE_CURRENT_SOURCE_DIR}}/{file}\""))
        .join(" ");
    lines.push(format!("target_link_options(${{LF_MAIN_TARGET}} PRIVATE {link_flags})"));
    if !plan.own_include_flags.is_empty() {
        let flags = words(&plan.own_include_flags);
        lines.push(format!("target_compile_options(reactor-c INTERFACE {flags})"));
    }
    lines.extend(toolchain_rules(plan));
    lines.extend(plan.cmake_includes.iter().map(include));
    // As system folders they come after those of the libraries that the program links, too.
    let late: Vec<_> = plan.late_include_dirs.iter().map(in_source_dir).collect();
    lines
        .push(format!("target_include_directories(reactor-c SYSTEM INTERFACE {})", late.join(" ")));
    let escape = |flag: String| format!("\"{}\"\n", flag.replace('\\', r"\\").replace('"', "\\\""));
    let form_flags: String = library::link_flags(plan.job)?.into_iter().map(escape).collect();
    write_if_changed(&plan.job.source_dir.join(FORM_FLAGS_FILE), form_flags.as_bytes())?;
    let path = plan.job.source_dir.join(PROJECT_FILE);
    write_if_changed(&path, (lines.join("\n") + "\n").as_bytes()).map(drop)
}

/// Has CMake take the dialect's files for C++, and add what the toolchain does to its commands.
fn toolchain_rules(plan: &Plan) -> Vec<String> {
    let Toolchain { compile_flags, link_flags, launcher } = plan.toolchain;
    let mut rules = vec![];
    if !compile_flags.is_empty() {
        let sources = words(plan.sources.iter().filter(|path| has_extension(path, plan.extension)));
        let flags = quoted(&compile_flags.join(";"));
        rules.push(format!(
            "set_source_files_properties({sources}\n  PROPERTIES LANGUAGE CXX COMPILE_OPTIONS {flags})"
        ));
    }
    if let Some(launcher) = launcher {
        let script = in_source_dir(launcher.file_name);
        rules.push(format!(
            r#"set(lf_launcher {script})
set_property(TARGET ${{LF_MAIN_TARGET}} reactor-c PROPERTY CXX_COMPILER_LAUNCHER {SHELL} "${{lf_launcher}}")
string(PREPEND CMAKE_CXX_LINK_EXECUTABLE "{SHELL} \"${{lf_launcher}}\" ")"#
        ));
    }
    if !link_flags.is_empty() {
        let for_shell = |word: &OsStr| word.to_string_lossy().replace('\'', r"'\''");
        let flags: String =
            link_flags.iter().map(|flag| format!(" '{}'", for_shell(flag))).collect();
        rules.push(format!("string(APPEND CMAKE_CXX_LINK_EXECUTABLE {})", quoted(&flags)));
    }
    rules
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it == extension)
}

fn words(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let quoted = words.into_iter().map(|word| quoted(&word.as_ref().to_string_lossy()));
    quoted.collect::<Vec<_>>().join(" ")
}

fn in_source_dir(path: impl AsRef<Path>) -> String {
    format!("\"${{CMAKE_CURRENT_SOURCE_DIR}}/{}", &quoted(&path.as_ref().to_string_lossy())[1..])
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$"))
}

//! What compilers and linkers take from the system, besides the files that they are given.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use crate::files::fingerprint;
use crate::record::state_of;
use crate::tool::output;

/// The variables that change what the tools make. `*` is any text.
const VARIABLES: &str = "CPATH *_INCLUDE_PATH LIBRARY_PATH LD_RUN_PATH COMPILER_PATH \
    GCC_EXEC_PREFIX CCC_OVERRIDE_OPTIONS SOURCE_DATE_EPOCH CFLAGS CXXFLAGS CPPFLAGS LDFLAGS \
    NVCC_* CUDAARCHS CUDAFLAGS CUDAHOSTCXX PKG_CONFIG* PROTOC_INCLUDE";

/// The programs that a tool may start by name, as a compiler cache or nvcc does.
const PROGRAMS: &str = "cc c++ gcc g++ clang clang++ as ld nvcc protoc \
    aarch64-linux-gnu-gcc aarch64-linux-gnu-g++ x86_64-linux-gnu-gcc x86_64-linux-gnu-g++";
const PROGRAM_VARIABLES: [&str; 7] =
    ["CC", "CXX", "CROSS_CC", "CROSS_CXX", "CLANG", "NVCC", "PROTOC"];

/// Where the linker looks by itself, and the compiler does not say.
const LINKER_FOLDERS: [&str; 2] = ["/usr/local/lib", "/usr/local/lib64"];
const IMPLIED_LIBRARIES: [&str; 3] = ["c", "gcc", "stdc++"];

/// Changes with the installed tools, and with the variables that they read.
pub static INSTALLED_TOOLS: LazyLock<String> = LazyLock::new(|| {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let chosen = PROGRAM_VARIABLES.map(|name| env::var_os(name).unwrap_or_default());
    let names = PROGRAMS.split(' ').map(Into::into).chain(chosen);
    let mut parts = vec![variables(VARIABLES).into_bytes()];
    for name in names {
        let places = folders.iter().map(|folder| folder.join(&name)).chain([name.clone().into()]);
        for state in places.filter(|path| path.is_file()).map(|path| state_of(&path)) {
            parts.extend((!parts.contains(&state)).then_some(state));
        }
        parts.push(name.as_bytes().into());
    }
    fingerprint(parts)
});

/// The fingerprint of the variables that fit one of the patterns, which have spaces between them.
pub fn variables(patterns: &str) -> String {
    let patterns: Vec<_> = patterns.split(' ').map(|it| (it, it.split_once('*'))).collect();
    let fits = |name: &str| {
        patterns.iter().any(|&(whole, ends)| match ends {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == whole,
        })
    };
    let set: BTreeSet<_> = env::vars_os().filter(|it| it.0.to_str().is_some_and(fits)).collect();
    fingerprint(set.iter().flat_map(|(name, value)| [name.as_bytes(), value.as_bytes()]))
}

/// A command's arguments as text, without the program.
pub fn arguments(command: &Command) -> Vec<String> {
    command.get_args().map(|it| it.to_string_lossy().into()).collect()
}

/// The files that a command names when it runs in `folder`, such as scripts and files of flags.
pub fn named_files(arguments: &[String], folder: &Path) -> Vec<PathBuf> {
    let words = expand(arguments, folder);
    let parts = words.iter().flat_map(|it| {
        let after_flag = it.strip_prefix("-T").or(it.rsplit(['=', '@']).next());
        [it.as_str()].into_iter().chain(after_flag)
    });
    parts.map(|part| folder.join(part)).filter(|path| path.is_file()).collect()
}

/// What the command gives to any of `flags`, joined to it or not.
pub fn flag_values(arguments: &[String], folder: &Path, flags: &[&str]) -> Vec<String> {
    let words = expand(arguments, folder);
    let value = |(index, word): (usize, &String)| match flags
        .iter()
        .find_map(|flag| word.strip_prefix(flag))?
    {
        "" => words.get(index + 1).cloned(),
        joined => Some(joined.into()),
    };
    words.iter().enumerate().filter_map(value).collect()
}

/// The files that `linker` reads with these arguments, or would read if they were there.
pub fn linked_files(linker: &Path, arguments: &[String], folder: &Path) -> Vec<PathBuf> {
    let mut query = Command::new(linker);
    let listed = output(query.arg("-print-search-dirs").env("LC_ALL", "C"));
    let listed = String::from_utf8_lossy(&listed.map_or(vec![], |it| it.stdout)).into_owned();
    let own = listed.lines().find_map(|it| it.strip_prefix("libraries: =")).unwrap_or_default();
    let given = flag_values(arguments, folder, &["-L", "--library-path="]);
    // Only GCC lists these.
    let more = env::var("LIBRARY_PATH").unwrap_or_default();
    let folders = own.split(':').chain(more.split(':')).chain(LINKER_FOLDERS);
    let folders = folders.chain(given.iter().map(String::as_str)).map(|it| folder.join(it));

    let mut libraries = flag_values(arguments, folder, &["-l", "--library="]);
    libraries.extend(IMPLIED_LIBRARIES.map(String::from));
    let names = libraries.iter().flat_map(|library| match library.strip_prefix(':') {
        Some(name) => vec![name.into()],
        None => vec![format!("lib{library}.so"), format!("lib{library}.a")],
    });
    let names: BTreeSet<_> = names.collect();
    let (mut files, mut seen) = (named_files(arguments, folder), BTreeSet::new());
    for folder in folders {
        match folder.canonicalize() {
            Ok(real) if seen.insert(real.clone()) => {
                files.extend(names.iter().map(|name| folder.join(name)));
            }
            Ok(_) => {}
            Err(_) => files.push(folder),
        }
    }
    files
}

/// Adds the words of files of flags, and of lists such as `-Wl,a,b`.
fn expand(arguments: &[String], folder: &Path) -> Vec<String> {
    let split = |word: &String| match word.starts_with("-W") {
        true => word.split(',').map(String::from).collect(),
        false => vec![word.clone()],
    };
    let mut words: Vec<String> = arguments.iter().flat_map(split).collect();
    let files = words.iter().filter_map(|word| Some(folder.join(word.strip_prefix('@')?)));
    let texts = files.filter_map(|file| fs::read_to_string(file).ok());
    let more: Vec<_> = texts.filter_map(|text| shlex::split(&text)).flatten().collect();
    words.extend(more.iter().flat_map(split));
    words
}

//! The CUDA Toolkit that nvcc belongs to. NVIDIA's installers, its wheels, conda and Debian each lay
//! it out in another way, so nvcc is asked.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use lfc_backend::driver::CudaVersion;
use lfc_backend::{CXX, Machine, Tool, run, system};
use lfc_model::Diagnostic;

/// NVIDIA's compiler, which only a build for a GPU needs.
pub const NVCC: Tool = Tool {
    program: "nvcc",
    variable: "NVCC",
    purpose: "compile CUDA reactors for a GPU",
    how_to_install: "build with `--device cpu`, or install NVIDIA's CUDA Toolkit",
    least_version: "12.0",
};

pub(crate) struct Toolkit {
    pub nvcc: PathBuf,
    pub version: CudaVersion,
    /// Those that it compiles for, from the oldest.
    pub architectures: Vec<u16>,
    /// Those of stubs are last.
    pub all_library_dirs: Vec<PathBuf>,
}

impl Toolkit {
    pub(crate) fn find(machine: &Machine) -> Result<Self, Diagnostic> {
        let nvcc = PathBuf::from(NVCC.command()?.get_program());
        let printed = |command: &mut Command| {
            let output = run(command)?;
            Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
        };
        let about: String = printed(Command::new(&nvcc).arg("--version"))?;
        let version = about.split_once("release ").and_then(|(_, rest)| rest.split(',').next());
        let version = version.and_then(|version| version.parse().ok()).ok_or_else(|| {
            Diagnostic::error(format!("{} is not nvcc", nvcc.display())).help(NVCC.help())
        })?;

        let listed = printed(Command::new(&nvcc).arg("--list-gpu-code"))?;
        let numbers = listed.lines().filter_map(|line| line.strip_prefix("sm_")?.parse().ok());
        let mut architectures: Vec<_> = numbers.collect();
        architectures.sort();

        let mut dry_run = Command::new(&nvcc);
        // Even this runs a host compiler, and nvcc's default may not be installed.
        if let Ok(compiler) = machine.compiler(&CXX) {
            dry_run.arg("-ccbin").arg(compiler);
        }
        let profile = printed(dry_run.args(["--dryrun", "-E", "-x", "cu", "/dev/null"]))?;
        let mut all_library_dirs = library_dirs(&profile);
        if machine.is_cross() {
            all_library_dirs.retain(|folder| has_only_code_for(machine, folder));
            let in_sysroot = machine.sysroot.iter().flat_map(|root| {
                ["lib64", "lib64/stubs"].map(|it| root.join("usr/local/cuda").join(it))
            });
            all_library_dirs.extend(in_sysroot.filter(|folder| folder.is_dir()));
        }
        Ok(Self { nvcc, version, architectures, all_library_dirs })
    }

    pub(crate) fn library_dirs(&self) -> impl Iterator<Item = &Path> {
        self.all_library_dirs.iter().map(PathBuf::as_path).filter(|folder| !has_stubs(folder))
    }

    /// The toolkit's file whose name is `name`, or that with a version, as in NVIDIA's wheels.
    pub(crate) fn library(&self, name: &str) -> Option<PathBuf> {
        let in_folder = |folder: &PathBuf| {
            let entries = fs::read_dir(folder).ok()?.flatten();
            let named =
                entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(name));
            named.map(|entry| entry.path()).filter(|path| path.is_file()).min()
        };
        self.all_library_dirs.iter().find_map(in_folder)
    }
}

/// The files that the linker would find by itself for these `-l` flags.
pub(crate) fn on_linker_path(machine: &Machine, mut flags: Vec<String>) -> Vec<PathBuf> {
    let Ok(linker) = machine.compiler(&CXX) else { return vec![] };
    flags.extend(env::var("LDFLAGS").unwrap_or_default().split_whitespace().map(String::from));
    let mut files = system::linked_files(&linker, &flags, Path::new("/"));
    files.retain(|path| path.is_file() && machine.check_file(path).is_ok());
    files
}

fn has_only_code_for(machine: &Machine, folder: &Path) -> bool {
    let mut files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.all(|file| machine.check_file(&file.path()).is_ok())
}

/// A stub serves to link, and must not be found when the program runs.
fn has_stubs(folder: &Path) -> bool {
    folder.ends_with("stubs")
}

fn library_dirs(profile: &str) -> Vec<PathBuf> {
    let value = |name| profile.lines().rev().find_map(|line| line.strip_prefix(name));
    let flags = value("#$ LIBRARIES=").and_then(shlex::split).unwrap_or_default();
    let listed = flags.iter().filter_map(|flag| flag.strip_prefix("-L")).map(PathBuf::from);
    // The nvcc of the wheels lists `lib64`, but they have `lib`.
    let all = listed.chain(value("#$ TOP=").map(|top| Path::new(top).join("lib")));
    let mut folders: Vec<_> = all.filter_map(|folder| folder.canonicalize().ok()).collect();
    folders.sort_by_key(|folder| has_stubs(folder));
    folders.dedup();
    folders
}

//! How to compile for the GPU, and for the CPU.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use lfc_backend::Machine;
use lfc_backend::driver::{self, DRIVER};
use lfc_model::Diagnostic;
use lfc_target_c::{Launcher, Toolchain};

use crate::architectures::{Choice, Flags};
use crate::libraries::{self, LIBRARIES};
use crate::toolkit::{self, Toolkit};

const NVCC_FLAGS: [&str; 5] = [
    "-lineinfo",
    "--extended-lambda",
    "--expt-relaxed-constexpr",
    // A `string` is not const, yet it is mostly given literals.
    "-diag-suppress=2464",
    // Files are compiled side by side too, so more could exhaust the memory.
    "--threads=4",
];

/// `compiler` may name `gcc`, for the C reactors of the same program.
const CPP_LIBRARY: &str = "-lstdc++";
const DRIVER_LIBRARY: &str = "libcuda.so.1";
/// Where WSL has it, which the linker does not know.
const WSL_FOLDER: &str = "/usr/lib/wsl/lib";

#[derive(Default)]
pub(crate) struct Settings {
    pub architectures: Choice,
    /// Whether the program has the property `compiler`.
    pub has_compiler: bool,
    pub is_relocatable: bool,
    pub fast_math: bool,
}

pub(crate) fn for_cpu(architectures: &Choice) -> Toolchain {
    // Kernels are loops here, and unusably slow unless they are optimised. A short loop that straddles
    // two blocks of the instruction fetch is slower.
    let flags = ["-O3", "-falign-loops=32", "-fno-strict-aliasing", "-xc++"];
    let mut flags = flags.map(String::from).to_vec();
    flags.push(format!("-DLF_CPU_ARCHITECTURE={}", architectures.lowest()));
    Toolchain { compile_flags: flags, link_flags: vec![CPP_LIBRARY.into()], launcher: None }
}

pub(crate) fn for_gpu(
    settings: &Settings,
    machine: &Machine,
    report: &mut Vec<Diagnostic>,
) -> Result<Toolchain, Diagnostic> {
    let (toolkit, user) = (Toolkit::find(machine)?, UserFlags::read()?);
    if machine.is_cross() && toolkit.library("libcudart").is_none() {
        let message = format!("the CUDA Toolkit has no libraries for {}", machine.platform);
        let help =
            "install NVIDIA's cross packages, or give a `--sysroot` that has /usr/local/cuda";
        return Err(Diagnostic::error(message).help(help));
    }
    // This computer's say nothing of another's.
    let gpus = || if machine.is_cross() { &[] } else { driver::gpus() };
    let is_unstated = matches!(settings.architectures, Choice::Unstated);
    let has_own = user.value(&["arch", "gpu-architecture", "gencode", "generate-code"]).is_some();
    let Flags { each, mut one_pass } = match is_unstated && has_own {
        true => Flags::default(),
        false => settings.architectures.flags(&toolkit, gpus, report)?,
    };
    // A build that names its GPUs may be for another host.
    if is_unstated && !has_own && !gpus().is_empty() {
        let problem = DRIVER.as_ref().and_then(|driver| driver.too_old_for(toolkit.version));
        report.extend(problem.map(|it| Diagnostic::warning(format!("NVIDIA's driver is {it}"))));
    }

    let mut words = vec![toolkit.nvcc.display().to_string()];
    words.extend(NVCC_FLAGS.map(String::from));
    words.extend(settings.fast_math.then(|| "--use_fast_math".into()));
    let is_relocatable =
        settings.is_relocatable || user.value(&["rdc", "relocatable-device-code"]) == Some("true");
    if is_relocatable {
        words.push("-rdc=true".into());
        words.extend(toolkit.library_dirs().map(|folder| format!("-L{}", folder.display())));
        // What a file needs then no longer shows in its object.
        one_pass = None;
    }
    let script = format!(
        "nvcc() {{\n  {}{} \"$@\" {}\n}}\narchitectures={}\none_pass={}\nis_relocatable={is_relocatable}\n\n{}",
        for_shell(&words),
        host_compiler(settings, machine, &user),
        for_shell(&user.to_pass),
        for_shell(&[each.join(" ")]),
        for_shell(&[one_pass.unwrap_or_default()]),
        include_str!("nvcc.sh"),
    );
    Ok(Toolchain {
        compile_flags: vec!["-Wno-write-strings".into()],
        link_flags: link_flags(&toolkit, machine, &user),
        launcher: Some(Launcher { file_name: "nvcc.sh", script }),
    })
}

/// The shell's words that choose it. Unless the user does, nvcc keeps its default, which some
/// distributions have made one that it can work with.
fn host_compiler(settings: &Settings, machine: &Machine, user: &UserFlags) -> String {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let has_own =
        user.value(&["ccbin", "compiler-bindir"]).is_some() || variable("NVCC_CCBIN").is_some();
    match variable("CUDAHOSTCXX") {
        _ if machine.is_cross() => " -ccbin \"$compiler\"".into(),
        _ if has_own => String::new(),
        Some(chosen) if !settings.has_compiler => format!(" -ccbin {}", for_shell(&[chosen])),
        None if !settings.has_compiler && variable("CXX").is_none() => String::new(),
        _ => " -ccbin \"$compiler\"".into(),
    }
}

/// All of NVIDIA's libraries that are installed, of which the linker keeps those that are used.
fn link_flags(toolkit: &Toolkit, machine: &Machine, user: &UserFlags) -> Vec<OsString> {
    let runtime = match user.value(&["cudart"]) {
        Some("shared") => Some("libcudart.so"),
        Some("none") => None,
        _ => Some("libcudart_static.a"),
    };
    let binaries = LIBRARIES.iter().filter_map(|library| library.binary);
    let mut names: Vec<_> = binaries.map(|binary| format!("lib{}.so", binary.name)).collect();
    names.extend(["libcudadevrt.a"].into_iter().chain(runtime).map(String::from));

    let flags = names.iter().map(String::as_str).chain([DRIVER_LIBRARY]);
    let mut elsewhere =
        toolkit::on_linker_path(machine, flags.map(|name| format!("-l:{name}")).collect());
    elsewhere.extend(
        Some(Path::new(WSL_FOLDER).join(DRIVER_LIBRARY))
            .filter(|path| path.is_file() && !machine.is_cross()),
    );
    let outside = |name: &str| elsewhere.iter().find(|path| path.ends_with(name)).cloned();
    let files: Vec<_> =
        names.iter().filter_map(|name| toolkit.library(name).or_else(|| outside(name))).collect();

    // A toolkit's libraries need not be where the loader looks.
    let shared = files.iter().filter(|path| path.extension().is_none_or(|it| it != "a"));
    let mut folders: Vec<_> = shared.filter_map(|path| path.parent()).collect();
    folders.retain(|&folder| toolkit.library_dirs().any(|own| own == folder));
    folders.dedup();
    let search = |folder: &Path| {
        let below = machine.sysroot.iter().find_map(|root| folder.strip_prefix(root).ok());
        let there = Path::new("/").join(below.unwrap_or(folder));
        ["-Xlinker".into(), "-rpath".into(), "-Xlinker".into(), there]
    };
    let mut flags: Vec<PathBuf> = folders.into_iter().flat_map(search).collect();
    flags.push("-Wl,--push-state,--as-needed".into());
    flags.extend(files);
    flags.extend(toolkit.library("libcuda.so").or_else(|| outside(DRIVER_LIBRARY)));
    flags.extend([CPP_LIBRARY, "-ldl", "-lrt", "-Wl,--pop-state"].map(PathBuf::from));
    flags.into_iter().map(OsString::from).collect()
}

/// Says what to do about the errors of a toolkit that lacks something.
pub(crate) fn add_help(diagnostic: Diagnostic) -> Diagnostic {
    let text = format!("{}\n{}", diagnostic.message, diagnostic.notes.join("\n"));
    let mentions = |phrases: [&str; 2]| phrases.iter().any(|phrase| text.contains(phrase));
    if mentions(["unsupported GNU version", "unsupported clang version"]) {
        diagnostic.help("set CUDAHOSTCXX to a compiler that this nvcc supports, such as `g++-12`")
    } else if mentions(["separate compilation mode", "Unresolved extern function"]) {
        diagnostic.help("set CUDAFLAGS=-rdc=true, to link device code across files")
    } else {
        Diagnostic { help: libraries::help_with(&text).or(diagnostic.help), ..diagnostic }
    }
}

/// The user's own flags for nvcc.
struct UserFlags {
    /// `CUDAFLAGS`
    to_pass: Vec<String>,
    /// With those that nvcc reads by itself.
    all: Vec<String>,
}

impl UserFlags {
    fn read() -> Result<Self, Diagnostic> {
        let [before, to_pass, after] = ["NVCC_PREPEND_FLAGS", "CUDAFLAGS", "NVCC_APPEND_FLAGS"]
            .map(|name| {
                let words = shlex::split(&env::var(name).unwrap_or_default());
                words.ok_or_else(|| {
                    Diagnostic::error(format!("{name} has a quote that is not closed"))
                })
            });
        let to_pass = to_pass?;
        Ok(Self { all: [before?, to_pass.clone(), after?].concat(), to_pass })
    }

    /// The last that an option is given, under any of its names.
    fn value(&self, names: &[&str]) -> Option<&str> {
        self.all.iter().enumerate().rev().find_map(|(index, word)| {
            let option = word.strip_prefix('-')?.trim_start_matches('-');
            let next = || Some((option, self.all.get(index + 1)?.as_str()));
            let (name, value) = option.split_once('=').or_else(next)?;
            names.contains(&name).then_some(value)
        })
    }
}

fn for_shell(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).expect("no path or variable has a zero byte")
}

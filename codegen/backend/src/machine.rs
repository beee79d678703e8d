//! The computer that a build is for, and the compilers that make its code.

use std::fmt;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use lfc_model::Diagnostic;
use lfc_program::Platform;

use crate::{
    CARGO, CC, CLANG, CXX, Device, Runtime, Tool, cache_dir, create_folder, fingerprint, output,
    replace,
};

macro_rules! cross_tool {
    ($program:literal, $variable:literal, $language:literal) => {
        if cfg!(target_arch = "aarch64") {
            cross_tool!("x86_64", "x86-64", $program, $variable, $language)
        } else {
            cross_tool!("aarch64", "aarch64", $program, $variable, $language)
        }
    };
    ($processor:literal, $debian:literal, $program:literal, $variable:literal, $language:literal) => {
        Tool {
            program: concat!($processor, "-linux-gnu-", $program),
            variable: $variable,
            purpose: concat!("compile ", $language, " for ", $processor, "-linux"),
            how_to_install: concat!(
                "install it (`apt install ",
                $program,
                "-",
                $debian,
                "-linux-gnu",
                "` on Debian and Ubuntu)"
            ),
            least_version: "",
        }
    };
}

/// What [`CC`] is for [`Platform::OTHER`].
pub const CROSS_CC: Tool = cross_tool!("gcc", "CROSS_CC", "C, and link Rust,");
/// What [`CXX`] is for it.
pub const CROSS_CXX: Tool = cross_tool!("g++", "CROSS_CXX", "C++ and CUDA");

/// The computer that a build is for.
#[derive(Clone)]
pub struct Machine {
    /// Its kind.
    pub platform: Platform,
    /// A copy of its root folder, with its headers and libraries. It is absolute.
    pub sysroot: Option<PathBuf>,
    /// For that platform.
    pub runtime: &'static Runtime,
}

impl fmt::Debug for Machine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {:?}", self.platform, self.sysroot)
    }
}

impl Machine {
    /// Whether it is of another kind than the one that builds.
    pub fn is_cross(&self) -> bool {
        self.platform != Platform::HOST
    }

    /// What `--device` means for it. This computer's GPU says nothing of another's.
    pub fn device(&self, chosen: Device) -> Device {
        if self.is_cross() && chosen == Device::Auto { Device::Cpu } else { chosen }
    }

    /// Where the sysroot has its libraries.
    pub fn library_dirs(&self) -> Vec<PathBuf> {
        let triple = self.platform.triple();
        let places = ["usr/local/lib", "usr/lib", "lib"]
            .into_iter()
            .flat_map(|it| [format!("{it}/{triple}"), format!("{it}64"), it.into()]);
        let folders = places.flat_map(|it| self.sysroot.iter().map(move |root| root.join(&it)));
        folders.filter(|folder| folder.is_dir()).collect()
    }

    /// The program that does the work of [`CC`], [`CXX`] or [`CLANG`] for it. What flags that takes
    /// are in a script, so that CMake, cargo and nvcc pass them too.
    pub fn compiler(&self, tool: &Tool) -> Result<PathBuf, Diagnostic> {
        let (tool, mut flags) = match tool.variable {
            _ if !self.is_cross() => (tool, vec![]),
            name if name == CC.variable => (&CROSS_CC, vec![]),
            name if name == CXX.variable => (&CROSS_CXX, vec![]),
            _ => (&CLANG, vec![format!("--target={}", self.platform.triple())]),
        };
        let program = PathBuf::from(tool.command()?.get_program());
        flags.extend(self.sysroot.iter().map(|root| format!("--sysroot={}", root.display())));
        // Debian's cross compilers would take their own C library first, which may be the newer.
        for folder in self.library_dirs().iter().map(|it| it.display()) {
            flags.extend([format!("-L{folder}"), format!("-Wl,-rpath-link={folder}")]);
            flags.extend(folder.to_string().ends_with("-gnu").then(|| format!("-B{folder}")));
        }
        if flags.is_empty() {
            return Ok(program);
        }
        flags.extend((tool.variable == CLANG.variable).then(|| "-Qunused-arguments".into()));
        let words = flags.iter().map(String::as_bytes);
        let line =
            shlex::bytes::try_join([program.as_os_str().as_bytes()].into_iter().chain(words));
        let script =
            [b"#!/bin/sh\nexec ", &line.expect("a path has no NUL")[..], b" \"$@\"\n"].concat();
        let folder = cache_dir()?.join("cross").join(fingerprint([&script]));
        let path = folder.join(program.file_name().unwrap_or_default());
        if !path.exists() {
            create_folder(&folder)?;
            replace(&path, &script, 0o777)?;
        }
        Ok(path)
    }

    /// Has the tools that a command starts look for the machine's libraries, and not this one's.
    pub fn steer_searches(&self, command: &mut Command) {
        if !self.is_cross() {
            return;
        }
        let root = self.sysroot.as_deref().unwrap_or(Path::new("/"));
        let mut folders = self.library_dirs();
        folders.extend(
            ["usr/share".into(), format!("usr/lib/{}", self.platform.triple())]
                .map(|it| root.join(it)),
        );
        let list = std::env::join_paths(folders.iter().map(|it| it.join("pkgconfig")));
        command.env("PKG_CONFIG_LIBDIR", list.unwrap_or_default()).env_remove("PKG_CONFIG_PATH");
        command.env("PKG_CONFIG_SYSROOT_DIR", root);
    }

    /// What rustc calls the platform, if that has to be said.
    pub fn rust_target(&self) -> Option<String> {
        self.is_cross().then(other_rust_target)
    }

    /// A command that runs cargo, and builds for the machine.
    pub fn cargo(&self) -> Result<Command, Diagnostic> {
        let mut cargo = CARGO.command()?;
        let Some(target) = self.rust_target() else { return Ok(cargo) };
        check_other_rust_target()?;
        let (cc, name) = (self.compiler(&CC)?, target.replace('-', "_"));
        cargo.env("CARGO_BUILD_TARGET", &target).env(format!("CC_{name}"), &cc);
        cargo.env(format!("CARGO_TARGET_{}_LINKER", name.to_uppercase()), cc);
        // Only a crate with C++ needs it.
        cargo.envs(self.compiler(&CXX).map(|it| (format!("CXX_{name}"), it)));
        self.steer_searches(&mut cargo);
        Ok(cargo)
    }

    /// Fails if the file is machine code for another kind of computer.
    pub fn check_file(&self, file: &Path) -> Result<(), Diagnostic> {
        match is_code_for(self.platform, file) {
            Some(false) => Err(Diagnostic::error(format!(
                "{} is machine code, and not for {}",
                file.display(),
                self.platform
            ))),
            _ => Ok(()),
        }
    }
}

fn other_rust_target() -> String {
    format!("{}-unknown-linux-gnu", Platform::OTHER.processor())
}

/// Fails unless Rust has its standard library for [`Platform::OTHER`].
pub fn check_other_rust_target() -> Result<(), Diagnostic> {
    let (target, cargo) = (other_rust_target(), CARGO.command()?);
    let beside = Path::new(cargo.get_program()).with_file_name("rustc");
    let mut rustc = Command::new(std::env::var_os("RUSTC").map_or(beside, PathBuf::from));
    let printed = output(rustc.args(["--print", "target-libdir", "--target", &target]))?.stdout;
    match Path::new(std::ffi::OsStr::from_bytes(printed.trim_ascii_end())).is_dir() {
        true => Ok(()),
        false => Err(Diagnostic::error(format!("Rust has no library for {}", Platform::OTHER))
            .help(format!("run `rustup target add {target}`"))),
    }
}

/// Whether the file is machine code for the platform. `None` if it is no ELF file at all.
pub fn is_code_for(platform: Platform, file: &Path) -> Option<bool> {
    let mut head = [0; 20];
    std::fs::File::open(file).and_then(|mut it| it.read_exact(&mut head)).ok()?;
    platform.fits(&head)
}

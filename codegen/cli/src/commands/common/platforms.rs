//! The flags that say what kind of computer a program is for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::{Args, ValueHint};
use lfc_backend::{Machine, Platform, cannot};
use lfc_model::Diagnostic;
use lfc_program::{PROGRAM_FILE, Program};

use super::embedded::{HOST, other_runtime};

#[derive(Args, Clone)]
pub(crate) struct PlatformOptions {
    /// Build for `x86_64-linux` or `aarch64-linux` [default: this computer's]
    #[arg(long, value_name = "NAME")]
    pub platform: Option<Platform>,
    /// The root folder of the other kind of computer, with its headers and libraries
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    sysroot: Option<PathBuf>,
}

impl PlatformOptions {
    pub(crate) fn chosen(&self) -> Platform {
        self.platform.unwrap_or(Platform::HOST)
    }

    pub(crate) fn machine(&self, platform: Platform) -> Result<Machine, Diagnostic> {
        if platform == Platform::HOST {
            return Ok(HOST.clone());
        }
        let open = |root: &PathBuf| {
            root.read_dir().and_then(|_| root.canonicalize()).map_err(cannot("open", root))
        };
        let sysroot = self.sysroot.as_ref().map(open).transpose()?;
        let machine = Machine { platform, sysroot, runtime: other_runtime()? };
        let libraries = machine
            .library_dirs()
            .into_iter()
            .map(|it| lfc_backend::is_code_for(platform, &it.join("libc.so.6")));
        let libraries = Vec::from_iter(libraries.flatten());
        let other =
            machine.sysroot.iter().map(|root| root.join("usr/lib").join(Platform::HOST.triple()));
        if !libraries.contains(&true)
            && (!libraries.is_empty() || other.into_iter().any(|it| it.join("libc.so.6").exists()))
        {
            return Err(Diagnostic::error(format!("the sysroot is not that of {platform}")));
        }
        Ok(machine)
    }

    /// Gives the processes their platforms. Returns the machine of the launcher, and that of any
    /// process of another kind. A launcher that `starts_here` is this computer's.
    pub(crate) fn apply(
        &self,
        program: &mut Program,
        starts_here: bool,
    ) -> Result<(Machine, Option<Machine>), Diagnostic> {
        let main = if starts_here && program.has_rti { Platform::HOST } else { self.chosen() };
        program.fill_in_platforms(self.platform.filter(|&it| it != main));
        let other =
            program.processes.iter().filter_map(|it| it.group.platform).find(|&it| it != main);
        if self.sysroot.is_some() && main == Platform::HOST && other.is_none() {
            let error = Diagnostic::error(
                "`--sysroot` is for another kind of computer, and nothing is built for one",
            );
            return Err(error.help(format!("add `--platform {}`", Platform::OTHER)));
        }
        Ok((self.machine(main)?, other.map(|it| self.machine(it)).transpose()?))
    }

    /// Starts what was built with these flags, to start here.
    pub(crate) fn command(&self, executable: &Path) -> Result<Command, String> {
        let description = executable.ancestors().nth(2).unwrap_or(executable).join(PROGRAM_FILE);
        let has_launcher = || lfc_records::read_program(&description).is_ok_and(|it| it.has_rti);
        let platform = Some(self.chosen()).filter(|&it| it != Platform::HOST && !has_launcher());
        // The emulator finds the libraries there, if it has the loader.
        let root = self
            .sysroot
            .iter()
            .filter(|it| it.join("lib").is_dir())
            .flat_map(|it| it.canonicalize());
        let variables =
            Vec::from_iter(root.map(|it| ("QEMU_LD_PREFIX".into(), it.to_string_lossy().into())));
        let command =
            lfc_records::start_command(platform.unwrap_or(Platform::HOST), executable, &variables);
        command.map_err(|cause| format!("cannot run {}: {cause}", executable.display()))
    }

    /// As they were given, for another run of the command.
    pub(crate) fn flags(&self) -> Vec<OsString> {
        let sysroot = self
            .sysroot
            .iter()
            .map(|it| ["--sysroot=".as_ref(), it.as_os_str()].into_iter().collect());
        sysroot.chain(self.platform.map(|it| format!("--platform={it}").into())).collect()
    }
}

//! Compiles one file of CUDA or C that is no reactor: the code of a guest, on its own.

use std::path::Path;
use std::process::Command;

use lfc_backend::CXX;
use lfc_backend::{CC, RUNTIME_SEARCH_FLAG, write_if_changed};
use lfc_model::Diagnostic;
use lfc_target_c::{HEADER_DIR, NUMERIC_FLAGS, SOURCE_DIR, Toolchain, tool_name};

use crate::checks::Origin;
use crate::dialect::Processor;
use crate::toolchain::{self, Settings};
use crate::{architectures, rewrite};

/// Such a file has a form for the CPU, and has kernels under `__CUDACC__` or this macro.
const KERNELS_MACRO: &str = "-DLF_KERNELS_ON_CPU";

/// What a guest's code is compiled into.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Plain loops, with no kernels.
    Cpu,
    /// Kernels, compiled by nvcc.
    Gpu,
    /// The form for a GPU, run as [CUDA reactors are on the CPU](crate). It needs the runtime.
    KernelsOnCpu,
}

/// One source file to make an executable or a library of.
#[derive(Clone, Copy)]
pub struct NativeBuild<'a> {
    /// C if its extension is `c`, and otherwise CUDA.
    pub source: &'a Path,
    /// Which of the file's forms to compile.
    pub form: Form,
    /// The file to make.
    pub product: &'a Path,
    /// Whether that is a shared library.
    pub is_library: bool,
    /// The folder with the runtime, which the product then finds beside itself or in `../lib`.
    pub runtime_dir: Option<&'a Path>,
    /// What it is for.
    pub machine: &'a lfc_backend::Machine,
    /// Passes `--use_fast_math` to nvcc.
    pub fast_math: bool,
}

impl NativeBuild<'_> {
    /// Writes what else it needs below `scratch`.
    pub fn build(&self, scratch: &Path) -> Result<(), Diagnostic> {
        let is_c = self.form != Form::Gpu && self.source.extension().is_some_and(|it| it == "c");
        let (compiler, standard) = if is_c { (CC, "-std=gnu11") } else { (CXX, "-std=gnu++17") };
        let compiler = self.machine.compiler(&compiler)?;
        let toolchain = if is_c { Toolchain::default() } else { self.toolchain()? };
        toolchain.prepare(scratch)?;
        let new_command = || {
            let mut command = toolchain.command(&compiler);
            command.args([standard, "-O3", "-pthread"]).args(NUMERIC_FLAGS).current_dir(scratch);
            command.args(["-fPIC", "-fvisibility=hidden"].iter().filter(|_| self.is_library));
            command
        };

        let (mut compile, mut link) = (new_command(), new_command());
        if self.form == Form::KernelsOnCpu {
            self.add_emulation(link.args(&toolchain.compile_flags), scratch)?;
        } else {
            compile.args(&toolchain.compile_flags).arg("-c").arg(self.source);
            run(compile.args(["-o", "code.o"]))?;
            link.arg("code.o");
        }
        link.args(self.is_library.then_some("-shared"));
        if let Some(folder) = self.runtime_dir {
            link.arg("-L").arg(folder).arg("-llfrt").arg(format!("{RUNTIME_SEARCH_FLAG}:$ORIGIN"));
        }
        run(link.args(&toolchain.link_flags).arg("-o").arg(self.product))
    }

    fn toolchain(&self) -> Result<Toolchain, Diagnostic> {
        let architectures = architectures::chosen(None)?;
        if self.form != Form::Gpu {
            return Ok(toolchain::for_cpu(&architectures));
        }
        let settings = Settings { architectures, fast_math: self.fast_math, ..Settings::default() };
        // Of what it reports, a program says again at its start what would keep it from running.
        toolchain::for_gpu(&settings, self.machine, &mut vec![])
    }

    fn add_emulation(&self, command: &mut Command, scratch: &Path) -> Result<(), Diagnostic> {
        let code = std::fs::read_to_string(self.source);
        let code = code.map_err(lfc_backend::cannot("read", self.source))?;
        write_if_changed(
            &scratch.join("kernels.cu"),
            rewrite::for_cpu(&code, Origin::Program).as_bytes(),
        )?;
        let runtime_header = scratch.join(HEADER_DIR).join("lf_runtime.h");
        write_if_changed(&runtime_header, lfc_abi::HEADER.as_bytes())?;
        command.args([KERNELS_MACRO, "-O1", "-I", HEADER_DIR, "kernels.cu"]);
        for file in Processor::Cpu.files() {
            write_if_changed(&scratch.join(&file.path), file.text.as_bytes())?;
            let name = file.path.strip_prefix(SOURCE_DIR).unwrap_or(Path::new(""));
            command.args(name.to_string_lossy().starts_with("lf_cpu_").then_some(&file.path));
        }
        Ok(())
    }
}

fn run(command: &mut Command) -> Result<(), Diagnostic> {
    let output = lfc_backend::output(command)?;
    if output.status.success() {
        return Ok(());
    }
    let printed = [output.stdout, output.stderr].concat();
    let error = Diagnostic::error("Compilation of generated CUDA code failed").note(format!(
        "`{}` failed ({})",
        tool_name(command),
        output.status
    ));
    Err(toolchain::add_help(error.note(String::from_utf8_lossy(&printed).trim())))
}

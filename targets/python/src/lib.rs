//! The target [`Python`].
//!
//! A view becomes a description in JSON, with each piece of the user's code and its place. The
//! package in `support/` compiles those pieces as the lines of their `.lf` files, and makes classes
//! of them, so errors, tracebacks and debuggers need no map.

#![forbid(unsafe_code)]

mod build;
mod check;
mod dependencies;
mod description;
mod device;
mod handles;
mod language;
mod requirements;
mod shadow;
mod values;

use std::path::Path;

use lfc_backend::{
    Analysis, Device, GeneratedFile, Interpreter, Job, Link, Machine, Needs, PROTOC, Starter,
    Target, Tool, Toolset, run, starter, used_gpu,
};
use lfc_model::{Diagnostic, Sources, View};

/// `target Python`
pub struct Python;

const PYTHON: Tool = Tool {
    program: "python3",
    variable: "PYTHON",
    purpose: "check and run Python reactors",
    how_to_install: "install Python 3.10 or later (`apt install python3` on Debian and Ubuntu)",
    least_version: "3.10",
};

macro_rules! support {
    ($($name:literal)*) => {
        &[$((concat!("lingua_franca/", $name), include_str!(concat!("../support/lingua_franca/", $name)))),*]
    };
}

const SUPPORT: &[(&str, &str)] = support! {
    "__init__.py" "_native.py" "_native.pyi" "api.py" "arrays.py" "description.py" "failures.py"
    "awaiting.py" "device.py" "device_ports.py" "flags.py"
    "handles.py" "namespace.py" "portable.py" "process.py" "program.py" "py.typed" "reactors.py"
    "saving.py" "scope.py" "sketch.py" "snippets.py" "times.py" "types.py" "untyped.py" "wire.py"
    "tools/check.py" "tools/locate.py" "tools/missing.py" "tools/start.py"
};

impl Target for Python {
    fn emit(
        &self,
        view: &View,
        sources: &Sources,
        report: &mut Vec<Diagnostic>,
    ) -> Vec<GeneratedFile> {
        device::check(view, report);
        let description = format!("{:#}\n", description::of(view, sources, report));
        let support = SUPPORT.iter().map(|&(path, text)| GeneratedFile::plain(path, text));
        support.chain([GeneratedFile::plain("module.json", description)]).collect()
    }

    fn build(&self, job: &Job, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        build::build(job, report)
    }

    /// A port with no type takes any object.
    fn check_links(
        &self,
        _: &[Link],
        _: &Sources,
        _: &Path,
    ) -> Result<Vec<Diagnostic>, Diagnostic> {
        Ok(vec![])
    }

    /// The version of the build's Python, since packages with native code fit only that.
    fn needs(&self, view: &View, device: Device, machine: &Machine) -> Result<Needs, Diagnostic> {
        let version = dependencies::python_version(machine)?;
        let image = format!("python:{version}-slim-RELEASE");
        let interpreter = Some(Interpreter { command: "python3", version, image, only_file: None });
        Ok(Needs { interpreter, gpu: device::is_used(view) && used_gpu(device, None) })
    }

    fn check_image(&self, folder: &Path) -> Result<Vec<Diagnostic>, Diagnostic> {
        let script = folder.join("lingua_franca/tools/missing.py");
        let names = run(PYTHON.command()?.args(["-I", "-S", "-B"]).arg(script).arg(folder))?.stdout;
        let warn = |name| {
            Diagnostic::warning(format!("the package will lack the Python module `{name}`"))
                .note("it gets no package from this computer's environment")
                .help("add the package that has it to `python-dependencies`")
        };
        Ok(String::from_utf8_lossy(&names).lines().map(warn).collect())
    }

    fn analyse(&self, job: &Job) -> Result<Analysis, Diagnostic> {
        shadow::analyse(job)
    }

    fn tools(&self) -> Toolset {
        Toolset { required: &[&PYTHON], optional: &[&PROTOC] }
    }

    fn starter(&self) -> Option<Starter> {
        Some(starter!())
    }
}

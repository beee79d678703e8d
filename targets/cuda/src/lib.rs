//! The target [`Cuda`]: C++ with the C reaction API, plus kernels.
//!
//! It is a dialect of the C target. For a GPU it compiles with nvcc. Without one it rewrites kernel
//! launches, and links the emulation in `cpu/`, so the same program runs on any machine. [`guests`]
//! compiles the C or CUDA that a guest language writes.

#![forbid(unsafe_code)]

mod architectures;
mod checks;
mod dialect;
pub mod guests;
mod indices;
mod libraries;
mod linkage;
mod rewrite;
mod source_file;
mod standalone;
mod tokens;
mod toolchain;
mod toolkit;

use std::path::Path;
use std::sync::LazyLock;

use lfc_backend::{
    Analysis, Device, GeneratedFile, Job, Link, Needs, Starter, Target, Toolset, starter,
    write_if_changed,
};
use lfc_model::{Diagnostic, Language, NativeType, Shape, Sources, Traits, Type, View};
use lfc_program::{Encoding, Portable};
use lfc_target_c::{CCPP_TRAITS, Toolchain};

use crate::dialect::{CudaDialect, Processor};
use crate::linkage::Linkage;
use crate::toolchain::Settings;
pub use crate::toolkit::NVCC;

/// `target CUDA`
pub struct Cuda;

const CPU_FOLDER: &str = "cpu";

const TRAITS: Traits = Traits {
    name: "CUDA",
    includes: &["C", "CCpp"],
    device_ports: true,
    colour: "#447a10",
    ..CCPP_TRAITS
};

impl Language for Cuda {
    fn traits(&self) -> &'static Traits {
        &TRAITS
    }

    fn portable(
        &self,
        native: &NativeType,
        named: &dyn Fn(&str) -> Option<Portable>,
    ) -> Option<Portable> {
        lfc_target_c::portable(native, named)
    }

    fn keeps_alike(&self, one: &Type, other: &Type) -> bool {
        lfc_target_c::C.keeps_alike(one, other)
    }

    fn is_plain(&self, ty: &Portable) -> bool {
        lfc_target_c::is_plain(ty)
    }

    fn stored_as(&self, ty: Option<&Type>) -> &'static [Encoding] {
        lfc_target_c::C.stored_as(ty)
    }

    fn saves(&self, ty: Option<&Type>, has_hook: bool) -> bool {
        lfc_target_c::C.saves(ty, has_hook)
    }

    fn defines_type(&self, preamble: &str, name: &str) -> bool {
        lfc_target_c::defines_type(preamble, name)
    }

    fn properties(&self) -> &'static [(&'static str, Shape)] {
        static ALL: LazyLock<Vec<(&str, Shape)>> = LazyLock::new(|| {
            [lfc_target_c::PROPERTIES, &[("cuda-architectures", Shape::Texts)]].concat()
        });
        &ALL
    }
}

impl Target for Cuda {
    fn emit(
        &self,
        view: &View,
        sources: &Sources,
        report: &mut Vec<Diagnostic>,
    ) -> Vec<GeneratedFile> {
        let dialect =
            CudaDialect { processor: Processor::Gpu, linkage: &Linkage::of(view, sources) };
        lfc_target_c::check_names(&dialect, view, sources, report);
        lfc_target_c::emit(&dialect, view, sources)
    }

    fn check(&self, view: &View, sources: &Sources, report: &mut Vec<Diagnostic>) {
        let dialect = CudaDialect { processor: Processor::Gpu, linkage: &Linkage::default() };
        lfc_target_c::check_names(&dialect, view, sources, report);
    }

    fn build(&self, job: &Job, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        let linkage = Linkage::of(job.view, job.sources);
        match lfc_backend::uses_gpu(job.device, &job.view.file_name, Some(&NVCC), report) {
            true => build_for_gpu(job, &linkage, report),
            false => build_for_cpu(job, &linkage, report),
        }
    }

    fn check_links(
        &self,
        links: &[Link],
        _: &Sources,
        _: &Path,
    ) -> Result<Vec<Diagnostic>, Diagnostic> {
        lfc_target_c::check_links(links)
    }

    fn needs(
        &self,
        _: &View,
        device: Device,
        _: &lfc_backend::Machine,
    ) -> Result<Needs, Diagnostic> {
        Ok(Needs { gpu: lfc_backend::used_gpu(device, Some(&NVCC)), ..Needs::default() })
    }

    fn analyse(&self, job: &Job) -> Result<Analysis, Diagnostic> {
        for_cpu(job, &Linkage::of(job.view, job.sources), |dialect, toolchain, job| {
            let mut analysis = lfc_target_c::analyse(dialect, toolchain, job)?;
            analysis
                .shadows
                .iter_mut()
                .for_each(|it| it.path = Path::new(CPU_FOLDER).join(&it.path));
            Ok(analysis)
        })
    }

    fn tools(&self) -> Toolset {
        Toolset { optional: &[&NVCC], ..lfc_target_c::CCpp.tools() }
    }

    fn starter(&self) -> Option<Starter> {
        Some(starter!())
    }
}

fn build_for_gpu(
    job: &Job,
    linkage: &Linkage,
    report: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let settings = Settings {
        architectures: architectures::chosen(Some(job.view))?,
        has_compiler: job.view.property("compiler").next().is_some(),
        is_relocatable: linkage.is_relocatable,
        fast_math: false,
    };
    let toolchain = toolchain::for_gpu(&settings, job.machine, report)?;
    let (dialect, mut found) = (CudaDialect { processor: Processor::Gpu, linkage }, vec![]);
    let built = lfc_target_c::build(&dialect, &toolchain, job, &mut found);
    report.extend(found.into_iter().map(toolchain::add_help));
    built.map_err(toolchain::add_help)
}

fn build_for_cpu(
    job: &Job,
    linkage: &Linkage,
    report: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let note =
        "this build is for the CPU, which has the common part of CUDA; `--device gpu` has all";
    for_cpu(job, linkage, |dialect, toolchain, job| {
        lfc_target_c::build(dialect, toolchain, job, report).map_err(|error| error.note(note))
    })
}

/// Its sources have a folder of their own, so that changing the device recompiles nothing.
fn for_cpu<T>(
    job: &Job,
    linkage: &Linkage,
    work: impl FnOnce(&CudaDialect, &Toolchain, &Job) -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    let toolchain = toolchain::for_cpu(&architectures::chosen(Some(job.view))?);
    let dialect = CudaDialect { processor: Processor::Cpu, linkage };
    let source_dir = job.source_dir.join(CPU_FOLDER);
    let files = lfc_target_c::emit(&dialect, job.view, job.sources);
    for file in &files {
        write_if_changed(&source_dir.join(&file.path), file.text.as_bytes())?;
    }
    work(&dialect, &toolchain, &Job { files: &files, source_dir: &source_dir, ..*job })
}

//! From a Trellis model to a Python module.

use std::fs;
use std::path::Path;

use clap::Args;
use lfc_backend::{cannot, write_if_changed};
use lfc_model::Diagnostic;
use lfc_target_cuda::standalone::{Form, Standalone};
use lfc_trellis::{Compiled, LIBRARY_FILE, MODULE_FILE, OnFailedAnalysis, SOURCE_FILE, Windows};

use super::{Goal, Job, native};
use crate::arguments::BuildOptions;
use crate::console::{Console, deliver};

#[derive(Args, Clone, Copy, Default)]
#[command(next_help_heading = "For Trellis")]
pub struct Flags {
    /// Make Viterbi approximate, in windows of this many steps
    #[arg(long, value_name = "N")]
    batch_size: Option<u32>,
    /// The steps at a window's end that the next decodes again [default: 128]
    #[arg(long, value_name = "N")]
    batch_overlap: Option<u32>,
    /// Accepted as by the original compiler: floats always have 64 bits
    #[arg(long)]
    use_double_precision: bool,
    /// Explain why predecessors have to be precomputed
    #[arg(long)]
    warn_predecessor_analysis: bool,
    /// Explain it, and fail
    #[arg(long)]
    error_predecessor_analysis: bool,
    /// Precompute predecessors even where they can be derived
    #[arg(long)]
    force_precompute_predecessors: bool,
    /// Never merge cases
    #[arg(long)]
    skip_dependency_analysis: bool,
    /// Print the program as it was parsed
    #[arg(long)]
    print_parse: bool,
    /// Print the model, resolved and folded
    #[arg(long)]
    print_model: bool,
}

impl Flags {
    fn options(self) -> Result<lfc_trellis::Options, Diagnostic> {
        let size = self.batch_size.unwrap_or(Windows::USUAL.size);
        let overlap = self.batch_overlap.unwrap_or(Windows::USUAL.overlap);
        if overlap >= size {
            return Err(Diagnostic::error(format!(
                "`--batch-overlap` ({overlap}) must be less than `--batch-size` ({size})"
            )));
        }
        Ok(lfc_trellis::Options {
            windows: self.batch_size.or(self.batch_overlap).map(|_| Windows { size, overlap }),
            on_failed_analysis: match self {
                Self { error_predecessor_analysis: true, .. } => OnFailedAnalysis::Fail,
                Self { warn_predecessor_analysis: true, .. } => OnFailedAnalysis::Warn,
                _ => OnFailedAnalysis::FallBack,
            },
            force_lists: self.force_precompute_predecessors,
            merge_cases: !self.skip_dependency_analysis,
        })
    }
}

pub(super) fn compile(job: &Job, console: &mut Console) -> Result<(), Diagnostic> {
    if let Goal::Run(_) = job.goal {
        let help = "build it for Python, or import it into a Lingua Franca program";
        return Err(Diagnostic::error("a Trellis model is not a program").help(help));
    }
    let flags = job.options.trellis.unwrap_or_default();
    let (options, mut report) = (flags.options()?, vec![]);
    if flags.print_parse {
        deliver(lfc_trellis::print_parse(job.source, &console.sources)?.as_bytes())?;
    }
    let compiled = lfc_trellis::compile(job.source, &console.sources, options, &mut report);
    console.show(report);
    let Some(compiled) = compiled else { return Ok(()) };
    if flags.print_model {
        deliver(compiled.print_model().as_bytes())?;
    }
    match job.goal {
        Goal::Build(build) => write(&compiled, build, job, console),
        _ => Ok(()),
    }
}

fn write(
    compiled: &Compiled,
    build: &BuildOptions,
    job: &Job,
    console: &mut Console,
) -> Result<(), Diagnostic> {
    let shown = build.output.as_deref().unwrap_or(Path::new("."));
    lfc_backend::create_folder(shown)?;
    let folder = shown.canonicalize().map_err(cannot("open", shown))?;
    // If this build fails, the new module must not find the library of another model.
    let product = folder.join(LIBRARY_FILE);
    lfc_backend::remove(&product, fs::remove_file)?;
    for (name, content) in compiled.files() {
        write_if_changed(&folder.join(name), &content)?;
    }
    let form = native::form(build, job.options, console);
    native::compile(Standalone {
        source: &folder.join(SOURCE_FILE),
        form,
        product: &product,
        is_library: true,
        runtime_dir: (form == Form::KernelsOnCpu).then_some(&folder),
        fast_math: job.options.use_fast_math,
    })?;
    console.built(&shown.join(MODULE_FILE));
    Ok(())
}

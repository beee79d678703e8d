//! From a Trellis model to a Python module.

use std::fs;
use std::path::{Path, PathBuf};

use lfc_backend::standalone::{Console, Flag, Given, Goal, Job, Request, Standalone, Takes};
use lfc_backend::{cannot, write_if_changed};
use lfc_model::Diagnostic;
use lfc_target_cuda::guests::{self, FAST_MATH, Form, KERNELS_ON_CPU, NativeBuild};

use crate::emit::{LIBRARY_FILE, MODULE_FILE, SOURCE_FILE};
use crate::reactor::Trellis;
use crate::{Compiled, OnFailedAnalysis, Options, Windows, products};

const fn switch(name: &'static str, help: &'static str) -> Flag {
    Flag { section: Some("Trellis"), ..Flag::switch(name, help) }
}

const fn number(name: &'static str, help: &'static str) -> Flag {
    Flag { takes: Takes::Number, ..switch(name, help) }
}

const BATCH_SIZE: Flag =
    number("batch-size", "Make Viterbi approximate, in windows of this many steps");
const BATCH_OVERLAP: Flag = number(
    "batch-overlap",
    "The steps at a window's end that the next decodes again [default: 128]",
);
const DOUBLE_PRECISION: Flag = switch(
    "use-double-precision",
    "Accepted as by the original compiler: floats always have 64 bits",
);
const WARN_ANALYSIS: Flag =
    switch("warn-predecessor-analysis", "Explain why predecessors have to be precomputed");
const FAIL_ANALYSIS: Flag = switch("error-predecessor-analysis", "Explain it, and fail");
const FORCE_LISTS: Flag = switch(
    "force-precompute-predecessors",
    "Precompute predecessors even where they can be derived",
);
const SKIP_MERGING: Flag = switch("skip-dependency-analysis", "Never merge cases");
const PRINT_PARSE: Flag = switch("print-parse", "Print the program as it was parsed");
const PRINT_MODEL: Flag = switch("print-model", "Print the model, resolved and folded");

impl Standalone for Trellis {
    fn name(&self) -> &'static str {
        "trellis"
    }

    fn flags(&self) -> &'static [Flag] {
        &[
            FAST_MATH,
            KERNELS_ON_CPU,
            BATCH_SIZE,
            BATCH_OVERLAP,
            DOUBLE_PRECISION,
            WARN_ANALYSIS,
            FAIL_ANALYSIS,
            FORCE_LISTS,
            SKIP_MERGING,
            PRINT_PARSE,
            PRINT_MODEL,
        ]
    }

    fn place(&self, request: &Request) -> Option<PathBuf> {
        (request.goal == Goal::Build).then(|| request.output.unwrap_or(Path::new(".")).into())
    }

    fn claim(&self, request: &Request) -> Result<(), Diagnostic> {
        let needs_runtime = request.flags.has(&KERNELS_ON_CPU);
        self.place(request).map_or(Ok(()), |folder| products::claim(&folder, needs_runtime))
    }

    fn compile(&self, job: &Job, console: &mut dyn Console) -> Result<Option<PathBuf>, Diagnostic> {
        if job.request.goal == Goal::Run {
            let help = "build it for Python, or import it into a Lingua Franca program";
            return Err(Diagnostic::error("a Trellis model is not a program").help(help));
        }
        let flags = job.request.flags;
        let (options, mut report) = (options(flags)?, vec![]);
        if flags.has(&PRINT_PARSE) {
            console.deliver(crate::print_parse(job.source, job.sources)?.as_bytes())?;
        }
        let compiled = crate::compile(job.source, job.sources, options, &mut report);
        console.report(report);
        let Some(compiled) = compiled else { return Ok(None) };
        if flags.has(&PRINT_MODEL) {
            console.deliver(compiled.print_model().as_bytes())?;
        }
        if let Some(folder) = self.place(&job.request) {
            write(&compiled, &folder, job, console)?;
        }
        Ok(None)
    }

    fn withdraw(&self, request: &Request) -> Result<(), Diagnostic> {
        self.place(request).map_or(Ok(()), |folder| products::withdraw(&folder))
    }
}

fn options(flags: &Given) -> Result<Options, Diagnostic> {
    let (given_size, given_overlap) = (flags.number(&BATCH_SIZE), flags.number(&BATCH_OVERLAP));
    let size = given_size.unwrap_or(Windows::USUAL.size);
    let overlap = given_overlap.unwrap_or(Windows::USUAL.overlap);
    if overlap >= size {
        return Err(Diagnostic::error(format!(
            "`--batch-overlap` ({overlap}) must be less than `--batch-size` ({size})"
        )));
    }
    Ok(Options {
        windows: given_size.or(given_overlap).map(|_| Windows { size, overlap }),
        on_failed_analysis: match (flags.has(&FAIL_ANALYSIS), flags.has(&WARN_ANALYSIS)) {
            (true, _) => OnFailedAnalysis::Fail,
            (_, true) => OnFailedAnalysis::Warn,
            _ => OnFailedAnalysis::FallBack,
        },
        force_lists: flags.has(&FORCE_LISTS),
        merge_cases: !flags.has(&SKIP_MERGING),
    })
}

fn write(
    compiled: &Compiled,
    shown: &Path,
    job: &Job,
    console: &mut dyn Console,
) -> Result<(), Diagnostic> {
    lfc_backend::create_folder(shown)?;
    let folder = shown.canonicalize().map_err(cannot("open", shown))?;
    // If this build fails, the new module must not find the library of another model.
    let product = folder.join(LIBRARY_FILE);
    lfc_backend::remove(&product, fs::remove_file)?;
    for (name, content) in compiled.files() {
        write_if_changed(&folder.join(name), &content)?;
    }
    let form = guests::form(&job.request, console);
    let native = NativeBuild {
        source: &folder.join(SOURCE_FILE),
        form,
        product: &product,
        is_library: true,
        runtime_dir: (form == Form::KernelsOnCpu).then_some(&folder),
        machine: job.machine,
        fast_math: job.request.flags.has(&FAST_MATH),
    };
    guests::compile(native)?;
    console.built(&shown.join(MODULE_FILE));
    Ok(())
}

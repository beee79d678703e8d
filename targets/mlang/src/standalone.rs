//! From an MLang file to an executable, or to what a step of its compiler makes.

use std::path::PathBuf;

use lfc_backend::standalone::{Console, Flag, Goal, Job, Renderer, Request, Standalone};
use lfc_backend::{Output, driver, withdraw_earlier, write_if_changed};
use lfc_model::Diagnostic;
use lfc_target_cuda::guests::{self, FAST_MATH, Form, KERNELS_ON_CPU, NativeBuild};

use crate::reactor::MLang;
use crate::{Compiled, Dialect, Optimisation};

const EMIT: Flag = Flag::emit(&["tokens", "ast", "python", "c", "cuda"]);
const NO_OPTIMIZE: Flag = Flag::switch("no-optimize", "Fold, remove and fuse nothing");

impl Standalone for MLang {
    fn name(&self) -> &'static str {
        "mlang"
    }

    fn other_extensions(&self) -> &'static [&'static str] {
        &["txt"]
    }

    fn flags(&self) -> &'static [Flag] {
        &[EMIT, NO_OPTIMIZE, FAST_MATH, KERNELS_ON_CPU]
    }

    fn renderer(&self) -> Option<Renderer> {
        Some(crate::render)
    }

    fn place(&self, request: &Request) -> Option<PathBuf> {
        (request.goal != Goal::Check && !request.flags.has(&EMIT)).then(|| request.output_folder())
    }

    fn compile(&self, job: &Job, console: &mut dyn Console) -> Result<Option<PathBuf>, Diagnostic> {
        compile(job, console)
    }

    fn withdraw(&self, request: &Request) -> Result<(), Diagnostic> {
        self.place(request).map_or(Ok(()), |root| withdraw_earlier(&root))
    }
}

fn compile(job: &Job, console: &mut dyn Console) -> Result<Option<PathBuf>, Diagnostic> {
    let (sources, mut report) = (job.sources, vec![]);
    let optimisation = match job.request.flags {
        flags if flags.has(&NO_OPTIMIZE) => Optimisation::None,
        flags if flags.has(&FAST_MATH) => Optimisation::FastMath,
        _ => Optimisation::Exact,
    };
    let source = &sources[job.source];
    let mut compiled = || crate::compile(job.source, sources, optimisation, &mut report);
    let text = match job.request.flags.choice(&EMIT) {
        Some("tokens") => Some(crate::dump_tokens(job.source, sources, &mut report)),
        Some("ast") => crate::dump_tree(job.source, sources).map_err(|it| report = it).ok(),
        Some("python") => compiled().map(|it| it.python(source)),
        Some("c") => compiled().map(|it| it.native(source, Dialect::C)),
        Some("cuda") => compiled().map(|it| it.native(source, Dialect::Cuda)),
        Some(other) => unreachable!("`{other}` is not among the flag's choices"),
        None => {
            let compiled = compiled().filter(|_| job.request.goal != Goal::Check);
            console.report(report);
            return compiled.map(|it| build(&it, job, console)).transpose();
        }
    };
    console.report(report);
    console.deliver(text.unwrap_or_default().as_bytes()).map(|()| None)
}

fn build(compiled: &Compiled, job: &Job, console: &mut dyn Console) -> Result<PathBuf, Diagnostic> {
    let request = &job.request;
    if !compiled.has_main() {
        let error =
            Diagnostic::error(format!("`{}` has no function `main`", request.file.display()));
        return Err(error
            .help("import a function into a Lingua Franca program, or use `check` or `--emit`"));
    }
    let (folder, name) =
        (request.output_folder(), request.file.file_stem().unwrap_or_default().to_string_lossy());
    let output = Output::claim(&folder, &[&name])?;
    let form = guests::form(request, console);
    let (dialect, file) =
        if form == Form::Cpu { (Dialect::C, "main.c") } else { (Dialect::Cuda, "main.cu") };
    let code = compiled.native(&job.sources[job.source], dialect);
    let native = NativeBuild {
        source: &output.source_dir(&*name).join(file),
        form,
        product: &output.executable(&*name),
        is_library: false,
        runtime_dir: Some(&output.root.join("lib")),
        machine: job.machine,
        fast_math: request.flags.has(&FAST_MATH),
    };
    let architectures = (form == Form::Gpu).then(driver::architectures);
    let settings = format!("{form:?} {architectures:?} {} {:?}", native.fast_math, job.machine);
    output.unless_current(&name, &[&code, &settings], |_| {
        write_if_changed(native.source, code.as_bytes())?;
        guests::compile(native)
    })?;
    job.machine.runtime.install_library(&output.root.join("lib"))?;
    Ok(folder.join("bin").join(&*name))
}

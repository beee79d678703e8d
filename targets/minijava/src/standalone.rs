//! From a MiniJava file to LLVM IR, and from that to an executable.

use std::fs;
use std::path::PathBuf;

use lfc_backend::standalone::{Console, Flag, Goal, Job, Renderer, Request, Standalone};
use lfc_backend::{Output, ownership, remove, withdraw_earlier, write_if_changed};
use lfc_model::Diagnostic;
use lfc_target_c::llvm_compiler;

use crate::reactor::MiniJava;

const EMIT: Flag = Flag::emit(&["offsets"]);

impl Standalone for MiniJava {
    fn name(&self) -> &'static str {
        "minijava"
    }

    fn flags(&self) -> &'static [Flag] {
        &[EMIT]
    }

    fn renderer(&self) -> Option<Renderer> {
        Some(crate::render)
    }

    fn place(&self, request: &Request) -> Option<PathBuf> {
        match request.goal {
            _ if request.flags.has(&EMIT) => None,
            Goal::Check => None,
            Goal::Build => Some(llvm_file(request)),
            Goal::Run => Some(request.output_folder()),
        }
    }

    fn claim(&self, request: &Request) -> Result<(), Diagnostic> {
        match (request.goal, self.place(request)) {
            (Goal::Build, Some(file)) if file == request.file => {
                Err(Diagnostic::error(format!("the LLVM IR would overwrite `{}`", file.display())))
            }
            (Goal::Build, Some(file)) => ownership::claim(&file),
            _ => Ok(()),
        }
    }

    fn compile(&self, job: &Job, console: &mut dyn Console) -> Result<Option<PathBuf>, Diagnostic> {
        compile(job, console)
    }

    fn withdraw(&self, request: &Request) -> Result<(), Diagnostic> {
        match (request.goal, self.place(request)) {
            (Goal::Run, Some(root)) => withdraw_earlier(&root),
            (_, Some(file)) if ownership::is_generated(&file) => remove(&file, fs::remove_file),
            _ => Ok(()),
        }
    }
}

fn compile(job: &Job, console: &mut dyn Console) -> Result<Option<PathBuf>, Diagnostic> {
    let request = &job.request;
    let (file, is_emitting) = (&job.sources[job.source].path, request.flags.has(&EMIT));
    // The wording is that of the language's first compiler, whose users' scripts may read it.
    let tells_steps = request.goal == Goal::Build && !is_emitting && console.is_for_people();
    if tells_steps {
        console.say(&format!("\nFile: {}\n{}", file.display(), "-".repeat(35)));
    }
    let compiled = crate::compile(job.source, job.sources, || {
        if tells_steps {
            console.remark("Program parsed successfully.");
        }
    })?;
    console.report(compiled.warnings.clone());
    let program = || {
        compiled.llvm().ok_or_else(|| {
            Diagnostic::error(format!("`{}` does not begin with a main class", file.display()))
                .help("add one, or import a class into a Lingua Franca program")
        })
    };
    match request.goal {
        _ if is_emitting => console.deliver(compiled.offsets().as_bytes())?,
        Goal::Check => {}
        Goal::Run => return link(&program()?, job).map(Some),
        Goal::Build => {
            let product = llvm_file(request);
            write_if_changed(&product, program()?.as_bytes())?;
            if tells_steps {
                console.say(&format!("LLVM IR file: '{}' has been produced.", product.display()));
            } else {
                console.built(&product);
            }
        }
    }
    Ok(None)
}

fn llvm_file(request: &Request) -> PathBuf {
    let beside = request.file.with_extension("ll");
    let name = beside.file_name().unwrap_or_default();
    request.output.map_or_else(|| beside.clone(), |folder| folder.join(name))
}

fn link(code: &str, Job { request, machine, .. }: &Job) -> Result<PathBuf, Diagnostic> {
    let name = &*request.file.file_stem().unwrap_or_default().to_string_lossy();
    let output = Output::claim(&request.output_folder(), &[name])?;
    output.unless_current(name, &[code, &format!("{machine:?}")], |executable| {
        let source = output.source_dir(name).join("main.ll");
        write_if_changed(&source, code.as_bytes())?;
        let mut clang = llvm_compiler(machine)?;
        clang.arg("-pthread").arg(source).arg("-o").arg(executable);
        lfc_backend::run(&mut clang).map(drop)
    })?;
    Ok(output.executable(name))
}

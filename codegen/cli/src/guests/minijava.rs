//! From a MiniJava file to LLVM IR, and from that to an executable.

use std::path::{Path, PathBuf};
use std::{fs, io};

use lfc_backend::write_if_changed;
use lfc_model::Diagnostic;
use lfc_target_c::{CLANG, LLVM_FLAGS};

use super::{Goal, Job};
use crate::arguments::BuildOptions;
use crate::console::{Console, deliver, say};
use crate::output::Output;

pub(super) fn compile(job: &Job, console: &mut Console) -> Result<Option<PathBuf>, Diagnostic> {
    console.render_with(lfc_minijava::render);
    let (file, is_emitting) = (&console.sources[job.source].path, job.options.emit.is_some());
    // The wording is that of the language's first compiler, whose users' scripts may read it.
    let tells_steps = matches!(job.goal, Goal::Build(_)) && !is_emitting && console.is_for_people();
    if tells_steps {
        say(io::stdout(), &format!("\nFile: {}\n{}", file.display(), "-".repeat(35)));
    }
    let compiled = lfc_minijava::compile(job.source, &console.sources, || {
        if tells_steps {
            say(io::stderr(), "Program parsed successfully.");
        }
    })?;
    let file = file.clone();
    console.show(compiled.warnings.clone());
    let program = || {
        compiled.llvm().ok_or_else(|| {
            Diagnostic::error(format!("`{}` does not begin with a main class", file.display()))
                .help("add one, or import a class into a Lingua Franca program")
        })
    };
    match job.goal {
        _ if is_emitting => deliver(compiled.offsets().as_bytes())?,
        Goal::Check => {}
        Goal::Run(options) => return link(&program()?, options).map(Some),
        Goal::Build(options) => {
            let product = product_of(options)?;
            write_if_changed(&product, program()?.as_bytes())?;
            if tells_steps {
                say(
                    io::stdout(),
                    &format!("LLVM IR file: '{}' has been produced.", product.display()),
                );
            } else {
                console.built(&product);
            }
        }
    }
    Ok(None)
}

fn product_of(BuildOptions { file, output, .. }: &BuildOptions) -> Result<PathBuf, Diagnostic> {
    let beside = file.with_extension("ll");
    if beside == *file {
        return Err(Diagnostic::error(format!("the LLVM IR would overwrite `{}`", file.display())));
    }
    let in_folder = |folder: &Path| folder.join(beside.file_name().unwrap_or_default());
    Ok(output.as_deref().map_or_else(|| beside.clone(), in_folder))
}

fn link(code: &str, options: &BuildOptions) -> Result<PathBuf, Diagnostic> {
    let name = options.file.file_stem().unwrap_or_default().to_string_lossy();
    let output = Output::open(&options.output_folder())?;
    output.reserve(&[&name])?;
    let (source, executable) = (output.source_dir(&name).join("main.ll"), output.executable(&name));
    if fs::read(&source).ok().as_deref() != Some(code.as_bytes()) || !executable.exists() {
        lfc_backend::remove(&executable, fs::remove_file)?;
        write_if_changed(&source, code.as_bytes())?;
        lfc_backend::run(
            CLANG
                .command()?
                .args(LLVM_FLAGS)
                .arg("-pthread")
                .arg(&source)
                .arg("-o")
                .arg(&executable),
        )?;
    }
    Ok(executable)
}

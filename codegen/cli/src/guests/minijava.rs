//! From a MiniJava file to LLVM IR, and from that to an executable.

use std::io;
use std::path::PathBuf;

use lfc_backend::write_if_changed;
use lfc_model::Diagnostic;
use lfc_target_c::{CLANG, LLVM_FLAGS};

use super::{Goal, Job, native, products};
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
            let product = products::llvm_file(&options.file, options.output.as_deref());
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

fn link(code: &str, options: &BuildOptions) -> Result<PathBuf, Diagnostic> {
    let name = &*options.file.file_stem().unwrap_or_default().to_string_lossy();
    let output = Output::claim(&options.output_folder(), &[name])?;
    native::unless_current(&output, name, &[code], |executable| {
        let source = output.source_dir(name).join("main.ll");
        write_if_changed(&source, code.as_bytes())?;
        let mut clang = CLANG.command()?;
        clang.args(LLVM_FLAGS).arg("-pthread").arg(source).arg("-o").arg(executable);
        lfc_backend::run(&mut clang).map(drop)
    })?;
    Ok(output.executable(name))
}

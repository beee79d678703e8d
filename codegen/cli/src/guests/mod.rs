//! Files of the guest languages on their own, outside any Lingua Franca program.

mod minijava;
mod mlang;
mod native;
mod products;
mod trellis;

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use lfc_frontend::Disk;
use lfc_model::{Diagnostic, SourceId};

pub use self::products::Products;
use crate::arguments::BuildOptions;
use crate::console::Console;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Language {
    Trellis,
    Mlang,
    Minijava,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emit {
    Tokens,
    Ast,
    Python,
    C,
    Cuda,
    Offsets,
}

#[derive(Args, Default)]
#[command(next_help_heading = "For files of other languages")]
#[group(id = "guest")]
pub struct Options {
    /// The file's language, if its extension does not say
    #[arg(long)]
    language: Option<Language>,
    /// Print this, and build nothing
    #[arg(long, value_name = "WHAT")]
    emit: Option<Emit>,
    /// Fold, remove and fuse nothing
    #[arg(long)]
    no_optimize: bool,
    /// Let the compilers trade accuracy for speed
    #[arg(long)]
    use_fast_math: bool,
    /// Build the CUDA form, and run its kernels on the CPU, which is slow
    #[arg(long, conflicts_with = "device")]
    kernels_on_cpu: bool,
    #[command(flatten)]
    trellis: Option<trellis::Flags>,
}

/// What to do with a file.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Check,
    Build(&'a BuildOptions),
    Run(&'a BuildOptions),
}

struct Job<'a> {
    source: SourceId,
    goal: Goal<'a>,
    options: &'a Options,
}

impl Options {
    pub fn of(language: Option<Language>) -> Self {
        Self { language, ..Self::default() }
    }

    /// `None` for Lingua Franca. It is an error if a flag is for another language.
    pub fn language_of(&self, file: &Path) -> Result<Option<Language>, Diagnostic> {
        let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
        let language = self.language.or(match extension.to_str() {
            Some("trellis") => Some(Language::Trellis),
            Some("mlang" | "txt") => Some(Language::Mlang),
            Some("java") => Some(Language::Minijava),
            _ => None,
        });
        let numeric = &[Language::Trellis, Language::Mlang][..];
        let emitter =
            if self.emit == Some(Emit::Offsets) { Language::Minijava } else { Language::Mlang };
        let flags = [
            (self.trellis.is_some(), "the flags for Trellis do", &[Language::Trellis][..]),
            (self.emit.is_some(), "this `--emit` does", &[emitter]),
            (self.no_optimize, "`--no-optimize` does", &[Language::Mlang]),
            (self.use_fast_math, "`--use-fast-math` does", numeric),
            (self.kernels_on_cpu, "`--kernels-on-cpu` does", numeric),
        ];
        for (is_given, subject, languages) in flags {
            if is_given && !language.is_some_and(|it| languages.contains(&it)) {
                return Err(Diagnostic::error(format!(
                    "{subject} not apply to `{}`",
                    file.display()
                )));
            }
        }
        Ok(language)
    }
}

/// Returns the executable, if one was made.
pub fn compile(
    language: Language,
    file: &Path,
    goal: Goal,
    options: &Options,
    console: &mut Console,
) -> Option<PathBuf> {
    let products = Products::of(Some(language), file, goal, options);
    products.claim(file, options).map_err(|error| console.show([error])).ok()?;
    let outcome = lfc_frontend::read(file, &Disk, &mut console.sources).and_then(|source| {
        let job = Job { source, goal, options };
        match language {
            Language::Trellis => trellis::compile(&job, console).map(|()| None),
            Language::Mlang => mlang::compile(&job, console),
            Language::Minijava => minijava::compile(&job, console),
        }
    });
    let executable = outcome.map_err(|error| console.show([error])).ok().flatten();
    if console.errors() > 0 && file.is_file() {
        console.show(products.withdraw().err());
    }
    executable
}

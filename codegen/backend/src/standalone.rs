//! Files of a guest language on their own, outside any Lingua Franca program.

use std::path::{Path, PathBuf};

use lfc_model::{Diagnostic, Guest, SourceId, Sources};

use crate::machine::Machine;
use crate::output::output_folder;
use crate::target::Device;

/// What `check`, `build` and `run` do with a file of a guest language.
pub trait Standalone: Guest {
    /// The value of `--language`.
    fn name(&self) -> &'static str;

    /// Extensions of its files besides [`Guest::extension`], which an import does not accept.
    fn other_extensions(&self) -> &'static [&'static str] {
        &[]
    }

    /// What it adds to `build` and `run`. Languages may share a flag, and each gives its own choices.
    fn flags(&self) -> &'static [Flag];

    /// Its own wording of diagnostics, if it has one.
    fn renderer(&self) -> Option<Renderer> {
        None
    }

    /// The file or folder that the request would write.
    fn place(&self, request: &Request) -> Option<PathBuf>;

    /// Fails if one of the user's files is in the way. An [`Output`](crate::Output) checks that
    /// itself.
    fn claim(&self, _request: &Request) -> Result<(), Diagnostic> {
        Ok(())
    }

    /// Returns the executable, if one was made. It has failed also if it has shown an error.
    fn compile(&self, job: &Job, console: &mut dyn Console) -> Result<Option<PathBuf>, Diagnostic>;

    /// After an error, sees to it that what was built from an earlier version does not run.
    fn withdraw(&self, request: &Request) -> Result<(), Diagnostic>;
}

/// Words a diagnostic. `None` leaves it to the usual wording.
pub type Renderer = fn(&Diagnostic, &Sources) -> Option<String>;

/// A flag of the command line.
#[derive(Clone, Copy)]
pub struct Flag {
    /// Without the dashes.
    pub name: &'static str,
    /// Its line in `--help`.
    pub help: &'static str,
    /// What follows it.
    pub takes: Takes,
    /// The language under whose own heading `--help` lists it.
    pub section: Option<&'static str>,
    /// A flag of the command that cannot be given with it.
    pub excludes: Option<&'static str>,
}

/// The value of a flag.
#[derive(Clone, Copy)]
pub enum Takes {
    /// It is a switch.
    Nothing,
    /// A `u32`.
    Number,
    /// One of these words.
    Choice(&'static [&'static str]),
}

impl Flag {
    /// A flag that takes no value.
    pub const fn switch(name: &'static str, help: &'static str) -> Self {
        Self { name, help, takes: Takes::Nothing, section: None, excludes: None }
    }

    /// `--emit`, with the things that a language can print.
    pub const fn emit(choices: &'static [&'static str]) -> Self {
        Self {
            takes: Takes::Choice(choices),
            ..Self::switch("emit", "Print this, and build nothing")
        }
    }
}

/// The flags that the user gave, by name. Each value is of the kind that its flag takes.
#[derive(Default)]
pub struct Given(pub Vec<(&'static str, Value)>);

/// What the user gave after a flag.
pub enum Value {
    /// For a switch.
    Nothing,
    /// For [`Takes::Number`].
    Number(u32),
    /// For [`Takes::Choice`].
    Choice(String),
}

impl Given {
    /// `None` if the flag was not given.
    pub fn value(&self, flag: &Flag) -> Option<&Value> {
        self.0.iter().find(|(name, _)| *name == flag.name).map(|(_, value)| value)
    }

    /// Whether the flag was given.
    pub fn has(&self, flag: &Flag) -> bool {
        self.value(flag).is_some()
    }

    /// The number after the flag.
    pub fn number(&self, flag: &Flag) -> Option<u32> {
        match self.value(flag)? {
            Value::Number(number) => Some(*number),
            _ => None,
        }
    }

    /// The word after the flag.
    pub fn choice(&self, flag: &Flag) -> Option<&str> {
        match self.value(flag)? {
            Value::Choice(word) => Some(word),
            _ => None,
        }
    }
}

/// The command that was given.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// Report errors, and write nothing.
    Check,
    /// Make what the language makes of a file.
    Build,
    /// Make an executable.
    Run,
}

/// What the user has asked for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// As the user wrote it.
    pub file: &'a Path,
    /// What to do with it.
    pub goal: Goal,
    /// The value of `--output`.
    pub output: Option<&'a Path>,
    /// Where kernels run.
    pub device: Device,
    /// Of the language's flags.
    pub flags: &'a Given,
}

impl Request<'_> {
    /// Where a program goes.
    pub fn output_folder(&self) -> PathBuf {
        output_folder(self.file, self.output)
    }
}

/// A request whose file has been read.
pub struct Job<'a> {
    /// What to do.
    pub request: Request<'a>,
    /// The file, in `sources`.
    pub source: SourceId,
    /// What diagnostics point into.
    pub sources: &'a Sources,
    /// What it is for.
    pub machine: &'a Machine,
}

/// Where a guest's compiler speaks to the user.
pub trait Console {
    /// Prints diagnostics. An error among them fails the command.
    fn report(&mut self, diagnostics: Vec<Diagnostic>);

    /// Prints a result on standard output, and fails if some of it is lost.
    fn deliver(&self, bytes: &[u8]) -> Result<(), Diagnostic>;

    /// Says that a file was made.
    fn built(&self, product: &Path);

    /// `false` if the messages are JSON, which no other line may be mixed with.
    fn is_for_people(&self) -> bool;

    /// Prints a line on standard output.
    fn say(&self, line: &str);

    /// Prints a line on standard error.
    fn remark(&self, line: &str);
}

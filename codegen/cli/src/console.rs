//! Prints what the compiler has to say.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use clap::ValueEnum;
use lfc_backend::standalone::{self, Renderer};
use lfc_model::{Diagnostic, Sources, render, render_json};
use serde_json::json;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// With source lines, on standard error
    Human,
    /// One object per line, on standard output
    Json,
}

pub(crate) struct Console {
    /// What the diagnostics point into.
    pub sources: Sources,
    format: Format,
    shown: Vec<Diagnostic>,
    errors_elsewhere: usize,
    renderer: Option<Renderer>,
}

impl Console {
    pub(crate) fn new(format: Format) -> Self {
        Self { sources: vec![], format, shown: vec![], errors_elsewhere: 0, renderer: None }
    }

    /// The errors are then not summed up.
    pub(crate) fn render_with(&mut self, renderer: Renderer) {
        self.renderer = Some(renderer);
    }

    /// Prints those that are new: federates that share a file also share its mistakes.
    pub(crate) fn show(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        for diagnostic in diagnostics {
            if !self.shown.contains(&diagnostic) {
                self.print(&diagnostic);
                self.shown.push(diagnostic);
            }
        }
    }

    /// Prints a note that does not count, and need not be compared with the others.
    pub(crate) fn print(&self, diagnostic: &Diagnostic) {
        match self.format {
            Format::Human => {
                let gap = if diagnostic.labels.is_empty() { "" } else { "\n" };
                let own = self.renderer.and_then(|render| render(diagnostic, &self.sources));
                let usual = || render(diagnostic, &self.sources, colour()) + gap;
                say(io::stderr(), &own.unwrap_or_else(usual));
            }
            Format::Json => say(io::stdout(), &render_json(diagnostic, &self.sources)),
        }
    }

    pub(crate) fn format(&self) -> Format {
        self.format
    }

    pub(crate) fn is_for_people(&self) -> bool {
        self.format == Format::Human
    }

    /// For another console, which has shown messages about other sources.
    pub(crate) fn count_errors_of(&mut self, other: &Self) {
        self.errors_elsewhere += other.errors();
    }

    pub(crate) fn errors(&self) -> usize {
        self.errors_elsewhere + self.shown.iter().filter(|it| it.is_error()).count()
    }

    /// Says what was made: `Built PATH`, or `{"built": PATH}`.
    pub(crate) fn announce(&self, done: &str, path: &Path) {
        match self.format {
            Format::Human => say(io::stderr(), &format!("{done} {}", path.display())),
            Format::Json => {
                let object = json!({ done.to_lowercase(): path.to_string_lossy() });
                say(io::stdout(), &object.to_string());
            }
        }
    }

    /// Sums up the errors, and returns whether there were none.
    pub(crate) fn conclude(&self, verb: &str, file: &Path) -> bool {
        let errors = self.errors();
        if errors > 0 && self.format == Format::Human && self.renderer.is_none() {
            let (file, plural) = (file.display(), if errors == 1 { "" } else { "s" });
            let summary = format!("could not {verb} `{file}` because of {errors} error{plural}");
            say(io::stderr(), &render(&Diagnostic::error(summary), &self.sources, colour()));
        }
        errors == 0
    }
}

impl standalone::Console for Console {
    fn report(&mut self, diagnostics: Vec<Diagnostic>) {
        self.show(diagnostics);
    }

    fn deliver(&self, bytes: &[u8]) -> Result<(), Diagnostic> {
        deliver(bytes)
    }

    fn built(&self, product: &Path) {
        self.announce("Built", product);
    }

    fn is_for_people(&self) -> bool {
        self.is_for_people()
    }

    fn say(&self, line: &str) {
        say(io::stdout(), line);
    }

    fn remark(&self, line: &str) {
        say(io::stderr(), line);
    }
}

/// Prints a line. A reader that has gone, as `head` does, changes nothing about the outcome.
pub(crate) fn say(mut stream: impl Write, line: &str) {
    let _ = stream.write_all(format!("{line}\n").as_bytes());
}

/// Prints a command's result on standard output, where it matters if some of it is lost.
pub(crate) fn deliver(bytes: &[u8]) -> Result<(), Diagnostic> {
    let mut stdout = io::stdout();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

fn colour() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

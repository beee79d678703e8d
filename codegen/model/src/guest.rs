//! Languages that have no reactors of their own, but whose files can be imported as reactors.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Diagnostic, SourceId, Sources, Span, Text};

pub type GuestRef = &'static dyn Guest;

pub trait Guest: Sync {
    /// Of its files, without the dot.
    fn extension(&self) -> &'static str;

    /// Compiles a file, and wraps what it calls `name` in a reactor of that name. `bindings` has
    /// the names of the arguments at each instantiation. Gives `None` after reporting an error.
    fn import(
        &self,
        source: SourceId,
        sources: &Sources,
        name: &Text,
        bindings: &[&BTreeSet<String>],
        report: &mut Vec<Diagnostic>,
    ) -> Option<Imported>;
}

pub struct Imported {
    /// One for each of the bindings.
    pub wrappers: Vec<Wrapper>,
    pub attachments: Vec<Attachment>,
}

/// A Lingua Franca file with one reactor.
#[derive(Clone, Default)]
pub struct Wrapper {
    pub text: String,
    /// For each line, the part of the guest's file that it stands for.
    pub made_from: Vec<Span>,
}

/// A file that goes beside the generated code. LLVM IR, and code in the reactor's language, is
/// compiled and linked.
#[derive(Clone, Debug)]
pub struct Attachment {
    pub path: PathBuf,
    pub content: Arc<[u8]>,
}

impl Wrapper {
    /// Adds one or more lines.
    pub fn write(&mut self, made_from: Span, lines: impl AsRef<str>) {
        for line in lines.as_ref().split('\n') {
            self.text.extend([line, "\n"]);
            self.made_from.push(made_from);
        }
    }
}

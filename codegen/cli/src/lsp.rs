//! `lfc-multi lsp`.

use lfc_lsp::Compiler;
use lfc_model::Diagnostic;

use crate::console::Console;
use crate::{compile, targets};

/// Returns whether the session ended as the protocol says.
pub fn run(console: &mut Console) -> bool {
    let compiler = Compiler {
        languages: targets::languages(),
        guests: targets::GUESTS,
        check: |file, files, sources, report| drop(compile::generate(file, files, sources, report)),
    };
    console.show(lfc_lsp::serve(&compiler).err().map(|error| Diagnostic::error(error.to_string())));
    console.errors() == 0
}

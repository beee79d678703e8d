//! `lfc-multi lsp`

use clap::Args;
use lfc_model::Diagnostic;

use crate::console::Console;
use crate::languages::LANGUAGES;

#[derive(Args)]
pub(crate) struct Options {
    /// Changes nothing; some editors pass it
    #[arg(long, hide = true)]
    stdio: bool,
}

/// Returns whether the session ended as the protocol says.
pub(crate) fn run(console: &mut Console) -> bool {
    let outcome = lfc_editor::lsp::serve(&LANGUAGES, &super::common::embedded::HOST);
    console.show(outcome.err().map(|error| Diagnostic::error(error.to_string())));
    console.errors() == 0
}

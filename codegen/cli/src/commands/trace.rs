//! `lfc-multi trace`

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

use clap::Args;
use lfc_model::Diagnostic;
use lfc_records::trace::Summary;

use crate::console::{Console, deliver};

#[derive(Args)]
pub(crate) struct Options {
    /// What a program's `--trace` wrote
    file: PathBuf,
}

pub(crate) fn run(Options { file }: &Options, console: &mut Console) -> bool {
    let opened = File::open(file).map_err(|error| error.to_string());
    match opened.and_then(|opened| Summary::read(BufReader::new(opened))) {
        Ok(summary) => console.show(deliver(summary.to_string().as_bytes()).err()),
        Err(cause) => {
            console.show([Diagnostic::error(format!("cannot read {}: {cause}", file.display()))]);
        }
    }
    console.errors() == 0
}

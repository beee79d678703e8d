//! `lfc-multi fetch`

use std::path::Path;

use clap::Args;
use lfc_compiler::frontend::manifest::MANIFEST;
use lfc_packages::Mode;

use super::common::packages;
use crate::console::Console;

#[derive(Args)]
pub(crate) struct Options {
    /// Take what each branch, tag and tarball has now, and pin that
    #[arg(long)]
    update: bool,
    /// Fail if the lock file would have to change
    #[arg(long, conflicts_with = "update")]
    locked: bool,
}

pub(crate) fn run(&Options { update, locked }: &Options, console: &mut Console) -> bool {
    let mode = match (update, locked) {
        (true, _) => Mode::Update,
        (_, true) => Mode::Locked,
        _ => Mode::Usual,
    };
    match packages::nearest_manifest() {
        Ok(manifest) => drop(packages::fetch(&manifest, mode, console)),
        Err(error) => console.show([error]),
    }
    console.conclude("fetch the packages of", Path::new(MANIFEST))
}

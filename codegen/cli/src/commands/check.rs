//! `lfc-multi check`

use std::path::PathBuf;

use clap::{Args, ValueHint};
use lfc_backend::Device;
use lfc_backend::standalone::{Goal, Request};

use super::common::building;
use super::common::guests::{self, GuestOptions, LANGUAGE_HELP, Language, language_parser};
use crate::console::Console;

#[derive(Args)]
pub(crate) struct Options {
    /// A program or a library
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    #[arg(long, help = LANGUAGE_HELP, value_parser = language_parser())]
    language: Option<Language>,
}

pub(crate) fn run(Options { file, language }: &Options, console: &mut Console) -> bool {
    let guest = GuestOptions { language: *language, ..GuestOptions::default() };
    let request = Request {
        file,
        goal: Goal::Check,
        output: None,
        device: Device::Auto,
        flags: &guest.flags,
    };
    match guest.language_of(file) {
        Ok(Some(language)) => {
            drop(guests::compile(language, request, &super::common::embedded::HOST, console))
        }
        Ok(None) => drop(building::compile(file, |_| Ok(()), console)),
        Err(error) => console.show([error]),
    }
    console.conclude("check", file)
}

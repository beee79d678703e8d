//! The flags of `lfc-multi test`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueHint, value_parser};

use crate::commands::common::building::Device;
use crate::commands::common::placing::PlacementOptions;
use crate::commands::common::platforms::PlatformOptions;

#[derive(Args)]
pub(crate) struct Options {
    /// Programs, their `.test.csv` and `.test.toml` files, folders to search for them, or apps of Lingo.toml
    #[arg(default_value = lfc_compiler::frontend::manifest::MANIFEST, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub(super) paths: Vec<PathBuf>,
    /// How many programs to test at once [default: one per core]
    #[arg(short, long, value_name = "N")]
    pub(super) jobs: Option<NonZeroUsize>,
    /// How long each program may run
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub(super) time_limit: u32,
    /// How long each program may take to build
    #[arg(long, value_name = "SECONDS", default_value_t = 900)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub(super) build_time_limit: u32,
    /// Keep the builds below this folder [default: build in a temporary one]
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub(super) output: Option<PathBuf>,
    /// Write what each reactor sends into its tables, as their expectations
    #[arg(long)]
    pub(super) update: bool,
    /// Where CUDA kernels run
    #[arg(long, default_value = "auto")]
    pub(super) device: Device,
    #[command(flatten)]
    pub(super) placement: PlacementOptions,
    #[command(flatten)]
    pub(super) platform: PlatformOptions,
    /// For every program, such as `--workers 1`
    #[arg(last = true, value_name = "ARGS")]
    pub(super) arguments: Vec<OsString>,
}

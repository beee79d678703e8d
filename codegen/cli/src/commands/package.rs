//! `lfc-multi package`

use clap::Args;
use lfc_build::package::parse_image_name;

use super::common::building::{BuildOptions, Packaging, build_program};
use crate::console::Console;

#[derive(Args)]
pub(crate) struct Options {
    #[command(flatten)]
    build: BuildOptions,
    /// What the image is called, such as registry.example.com/robot; with no tag it gets one
    /// from its content [default: <name>:local]
    #[arg(long, value_name = "NAME", value_parser = parse_image_name)]
    image: Option<String>,
    /// Write one archive that runs with no toolchain, and no files for containers
    #[arg(long, conflicts_with_all = ["image", "embeddable"])]
    bundle: bool,
    /// For every process, such as `--timeout 5 sec`
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
}

pub(crate) fn run(
    Options { build, image, bundle, arguments }: &Options,
    console: &mut Console,
) -> bool {
    let Some(build) = &build.resolved(console) else { return false };
    let packaging = match bundle {
        true => Packaging::Bundle { arguments },
        false => Packaging::Always { image: image.as_deref(), arguments },
    };
    build_program(build, packaging, console);
    console.conclude("package", &build.file)
}

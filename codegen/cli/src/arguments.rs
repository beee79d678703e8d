//! The command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint, value_parser};

use crate::guests;

#[derive(Parser)]
#[command(name = "lfc-multi", version, about)]
pub struct Arguments {
    #[command(subcommand)]
    pub action: Action,
    /// How to print diagnostics
    #[arg(long, global = true, value_name = "FORMAT", default_value = "human")]
    pub message_format: Format,
}

#[derive(Subcommand)]
pub enum Action {
    /// Build a program, which DIR/bin/<Name> then runs
    Build {
        #[command(flatten)]
        options: BuildOptions,
        /// Are built in turn, whether or not one fails
        #[arg(value_name = "MORE_FILES", value_hint = ValueHint::FilePath, conflicts_with = "output")]
        more_files: Vec<PathBuf>,
        #[command(flatten)]
        guest: guests::Options,
    },
    /// Build what changed, and run the program
    Run {
        #[command(flatten)]
        options: BuildOptions,
        /// For the program, such as `--timeout 5 sec`
        #[arg(last = true, value_name = "ARGS")]
        arguments: Vec<OsString>,
        #[command(flatten)]
        guest: guests::Options,
    },
    /// Build a program, and write a Dockerfile, a Compose file and Kubernetes manifests for it
    Package {
        #[command(flatten)]
        options: BuildOptions,
        #[command(flatten)]
        package: PackageOptions,
    },
    /// Report a file's errors without building it
    Check {
        /// A program or a library
        #[arg(value_hint = ValueHint::FilePath)]
        file: PathBuf,
        /// The file's language, if its extension does not say
        #[arg(long)]
        language: Option<guests::Language>,
    },
    /// Build and run every program under the paths; each passes if it exits with status 0
    Test(TestOptions),
    /// Print a trace's lag, deadline misses and slowest path
    Trace {
        /// What a program's `--trace` wrote
        file: PathBuf,
    },
    /// Name the first tag and port at which two recordings differ
    Diff {
        /// What a program's `--record` wrote
        first: PathBuf,
        second: PathBuf,
    },
    /// Lay out source files in the standard way
    Fmt(crate::format::FormatOptions),
    /// Serve an editor with the Language Server Protocol, on standard input and output
    Lsp {
        /// Changes nothing; some editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Draw a program's federates and connections as SVG
    Diagram(crate::diagram::Options),
    /// List the tools that are found, and say how to get the others
    Doctor,
    /// Start a project that runs, with a federate for each language
    New(crate::new::Options),
    /// Print the script that makes a shell complete this command
    Completions(crate::completions::Options),
}

#[derive(Args)]
pub struct BuildOptions {
    /// The file with the main or federated reactor, or one of another language
    #[arg(value_hint = ValueHint::FilePath)]
    pub file: PathBuf,
    /// The output folder [default: build/<Name>]
    #[arg(short, long, alias = "output-dir", value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub output: Option<PathBuf>,
    /// Where CUDA kernels run
    #[arg(long, default_value = "auto")]
    pub device: Device,
    /// Build as `lfc-multi test` does, with `build-type: Test` as the default
    #[arg(long)]
    pub testing: bool,
    /// Show the path that each connection's values take
    #[arg(short, long)]
    pub verbose: bool,
}

impl BuildOptions {
    pub fn output_folder(&self) -> PathBuf {
        self.output_folder_of(&self.file)
    }

    pub fn output_folder_of(&self, file: &Path) -> PathBuf {
        let default = || Path::new("build").join(file.file_stem().unwrap_or_default());
        self.output.clone().unwrap_or_else(default)
    }
}

#[derive(Args, Default)]
pub struct PackageOptions {
    /// What the image is called, such as registry.example.com/robot; with no tag it gets one
    /// from its content [default: <name>:local]
    #[arg(long, value_name = "NAME", value_parser = crate::package::parse_image_name)]
    pub image: Option<String>,
    /// For every process, such as `--timeout 5 sec`
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<String>,
}

#[derive(Args)]
pub struct TestOptions {
    /// Programs, or folders to search for them
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// How many programs to test at once [default: one per core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// How long each program may run
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub time_limit: u32,
    /// How long each program may take to build
    #[arg(long, value_name = "SECONDS", default_value_t = 900)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub build_time_limit: u32,
    /// Keep the builds below this folder [default: build in a temporary one]
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub output: Option<PathBuf>,
    /// Where CUDA kernels run
    #[arg(long, default_value = "auto")]
    pub device: Device,
    /// For every program, such as `--workers 1`
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// With source lines, on standard error
    Human,
    /// One object per line, on standard output
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Device {
    /// On a GPU if this machine has one, or else on the CPU
    Auto,
    Gpu,
    Cpu,
}

impl From<Device> for lfc_backend::Device {
    fn from(device: Device) -> Self {
        match device {
            Device::Auto => Self::Auto,
            Device::Gpu => Self::Gpu,
            Device::Cpu => Self::Cpu,
        }
    }
}

//! `lfc-multi build`

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args, ValueHint};
use lfc_backend::fmi::Version;
use lfc_backend::standalone::Goal;
use lfc_build::embed::Product;
use lfc_model::Diagnostic;

use super::common::building::{BuildOptions, Subject, build_file};
use super::common::guests::GuestOptions;
use super::common::packages;
use crate::console::Console;

#[derive(Args)]
pub(crate) struct Options {
    #[command(flatten)]
    build: BuildOptions,
    /// Are built in turn, whether or not one fails
    #[arg(value_name = "MORE_FILES", value_hint = ValueHint::FilePath, conflicts_with = "output")]
    more_files: Vec<PathBuf>,
    #[command(flatten)]
    reactor: ReactorOptions,
    #[command(flatten)]
    guest: GuestOptions,
}

#[derive(Args)]
#[command(next_help_heading = "For one reactor")]
#[command(group = ArgGroup::new("reactor").conflicts_with_all(["more_files", "deploy", "embeddable", "checkpoints"]))]
struct ReactorOptions {
    /// Make it a shared library, with a C header, a Rust crate and a Python module
    #[arg(long, value_name = "REACTOR", group = "reactor")]
    library: Option<String>,
    /// Make it an FMU for Co-Simulation
    #[arg(long, value_name = "REACTOR", group = "reactor")]
    fmu: Option<String>,
    /// The version of FMI, 2 or 3 [default: 3]
    #[arg(long, value_name = "N", requires = "fmu", value_parser = parse_version)]
    fmi_version: Option<Version>,
    /// `lfc-multi test` gives this for a table
    #[arg(long, hide = true, group = "reactor")]
    under_test: Option<String>,
}

fn parse_version(text: &str) -> Result<Version, &'static str> {
    match text.trim_end_matches(".0") {
        "2" => Ok(Version::Two),
        "3" => Ok(Version::Three),
        _ => Err("write 2 or 3"),
    }
}

impl ReactorOptions {
    fn subject(&self) -> Option<Subject> {
        let fmu = Product::Fmu(self.fmi_version.unwrap_or(Version::Three));
        let all = [
            (&self.library, Some(Product::Library)),
            (&self.fmu, Some(fmu)),
            (&self.under_test, None),
        ];
        all.into_iter()
            .find_map(|(name, product)| Some(Subject { reactor: name.clone()?, product }))
    }
}

pub(crate) fn run(options: &Options, console: &mut Console) -> bool {
    let Options { build, more_files, reactor, guest } = options;
    let given = [&build.file].into_iter().chain(more_files);
    let Some(files) = given.map(|it| packages::programs(it, console)).collect::<Option<Vec<_>>>()
    else {
        return false;
    };
    let builds: Vec<_> = files
        .iter()
        .flatten()
        .map(|file| BuildOptions {
            file: file.clone(),
            subject: reactor.subject(),
            ..build.clone()
        })
        .collect();
    if let Err(error) = check_separate(&builds, guest) {
        console.show([error]);
        return false;
    }
    let mut succeeded = true;
    for build in &builds {
        let console = &mut Console::new(console.format());
        if let Some(product) = build_file(build, Goal::Build, guest, console) {
            console.announce("Built", &product);
        }
        succeeded &= console.conclude("build", &build.file);
    }
    succeeded
}

/// Fails if the build of one file would replace that of another.
fn check_separate(builds: &[BuildOptions], guest: &GuestOptions) -> Result<(), Diagnostic> {
    let mut taken = HashMap::new();
    for build in builds {
        let (file, request) = (&build.file, build.request(Goal::Build, &guest.flags));
        // Its own build reports these errors.
        let (Ok(language), Ok(real)) = (guest.language_of(file), file.canonicalize()) else {
            continue;
        };
        let place = match language {
            Some(language) => language.place(&request),
            None => Some(request.output_folder()),
        };
        let Some(place) = place else { continue };
        if let Some((other, other_real)) = taken.insert(place.clone(), (file, real.clone()))
            && other_real != real
        {
            let [other, file, place] = [other, file, &place].map(|path| Path::display(path));
            let message = format!("`{other}` and `{file}` would both be built into `{place}`");
            return Err(
                Diagnostic::error(message).help("build them one at a time, each with its own `-o`")
            );
        }
    }
    Ok(())
}

//! The flags and the steps that `build`, `run`, `sweep` and `package` share.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum, ValueHint};
use lfc_backend::standalone::{Given, Goal, Request};
use lfc_backend::{Disk, cannot, output_folder, withdraw_earlier};
use lfc_build::embed::{self, Product};
use lfc_build::package;
use lfc_compiler::Compiled;
use lfc_compiler::frontend::manifest::MANIFEST;
use lfc_model::{Diagnostic, Model};

use super::embedded::HOST;
use super::guests::{self, GuestOptions};
use super::packages;
use super::placing::PlacementOptions;
use super::platforms::PlatformOptions;
use crate::console::Console;
use crate::languages::LANGUAGES;

#[derive(Args, Clone)]
pub(crate) struct BuildOptions {
    /// The file with the main or federated reactor, one of another language, or an app of Lingo.toml
    #[arg(value_hint = ValueHint::FilePath, default_value = MANIFEST)]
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
    /// Build for a debugger, with `build-type: Debug` whatever the files say
    #[arg(long, conflicts_with = "testing")]
    pub debug: bool,
    #[command(flatten)]
    pub placement: PlacementOptions,
    #[command(flatten)]
    pub platform: PlatformOptions,
    /// Build for one process, and also so that another program can run it through `lib/lf_host.h`
    #[arg(long, conflicts_with = "deploy")]
    pub embeddable: bool,
    /// Build so that it can take --checkpoint and --resume, as `checkpoints: true` does
    #[arg(long)]
    pub checkpoints: bool,
    /// Show the path that each connection's values take
    #[arg(short, long)]
    pub verbose: bool,
    #[arg(skip)]
    pub subject: Option<Subject>,
}

/// A reactor that is built in place of the file's program.
#[derive(Clone)]
pub(crate) struct Subject {
    pub reactor: String,
    /// With none, it is an executable that takes its inputs from a test.
    pub product: Option<Product>,
}

impl BuildOptions {
    /// With the file of the one program that the argument stands for.
    pub(crate) fn resolved(&self, console: &mut Console) -> Option<Self> {
        Some(Self { file: packages::program(&self.file, console)?, ..self.clone() })
    }

    pub(crate) fn request<'a>(&'a self, goal: Goal, flags: &'a Given) -> Request<'a> {
        let (output, device) = (self.output.as_deref(), self.device.into());
        Request { file: &self.file, goal, output, device, flags }
    }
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

/// Whether a build also writes the files for containers, or a bundle.
#[derive(Clone, Copy)]
pub(crate) enum Packaging<'a> {
    /// It is built to be started here.
    Never,
    IfTheProgramAsks,
    Always {
        image: Option<&'a str>,
        arguments: &'a [String],
    },
    Bundle {
        arguments: &'a [String],
    },
}

/// Returns `None` for a library, and after showing an error. `adjust` changes what was loaded.
pub(crate) fn compile(
    file: &Path,
    adjust: impl FnOnce(&mut Model) -> Result<(), Vec<Diagnostic>>,
    console: &mut Console,
) -> Option<Compiled> {
    packages::fetch_for(file, console)?;
    let (sources, mut report) = (&mut console.sources, vec![]);
    let model = lfc_compiler::load(file, &LANGUAGES, &Disk, sources, &mut report);
    let compiled = model.and_then(|mut model| {
        adjust(&mut model).map_err(|errors| report.extend(errors)).ok()?;
        lfc_compiler::compile_model(model, &LANGUAGES, sources, &mut report)
    });
    console.show(report);
    compiled
}

/// Builds a file of any language. Returns the executable, if one was made.
pub(crate) fn build_file(
    options: &BuildOptions,
    goal: Goal,
    guest: &GuestOptions,
    console: &mut Console,
) -> Option<PathBuf> {
    match guest.language_of(&options.file).map_err(|error| console.show([error])).ok()? {
        Some(_) if options.subject.is_some() => {
            let message = format!("`{}` has no reactors", options.file.display());
            console.show([
                Diagnostic::error(message).help("import it in a `.lf` file, and name that")
            ]);
            None
        }
        Some(language) => {
            let machine = options.platform.machine(options.platform.chosen());
            let machine = machine.map_err(|error| console.show([error])).ok()?;
            let request = options.request(goal, &guest.flags);
            guests::compile(
                language,
                Request { device: machine.device(request.device), ..request },
                &machine,
                console,
            )
        }
        None if goal == Goal::Run => build_program(options, Packaging::Never, console),
        None => build_program(options, Packaging::IfTheProgramAsks, console),
    }
}

/// Builds a Lingua Franca program. Returns its executable or its subject's product, or `None` after showing an error.
pub(crate) fn build_program(
    options: &BuildOptions,
    packaging: Packaging,
    console: &mut Console,
) -> Option<PathBuf> {
    let file = &options.file;
    let place = output_folder(file, options.output.as_deref());
    let product = options.subject.as_ref().and_then(|it| it.product);
    let is_bundle = matches!(packaging, Packaging::Bundle { .. });
    // So the products of several reactors can lie beside the file's own program.
    let root = match &options.subject {
        Some(Subject { reactor, product: Some(_) }) => place.join("obj").join(reactor),
        _ if is_bundle => place.join("obj/.bundle"),
        _ => place.clone(),
    };
    let adjust = |model: &mut Model| {
        model.settings.checkpoints |= options.checkpoints;
        if options.debug {
            model.override_property("build-type", "Debug");
        }
        options.subject.as_ref().map_or(Ok(()), |it| lfc_compiler::expose(model, &it.reactor))
    };
    let Some(mut compiled) = compile(file, adjust, console) else {
        if console.errors() == 0 {
            let message = format!("`{}` has no main or federated reactor", file.display());
            console.show([Diagnostic::error(message).help("build the program that imports it")]);
        } else if file.is_file() {
            console.show(withdraw_earlier(&root).err());
        }
        return None;
    };
    let one_process = options.placement.one_process || options.embeddable;
    let placement = PlacementOptions { one_process, ..options.placement.clone() };
    if placement.apply(&mut compiled.program, console).is_none() {
        console.show(withdraw_earlier(&root).err());
        return None;
    }
    let starts_here = options.testing || matches!(packaging, Packaging::Never);
    let machines = options.platform.apply(&mut compiled.program, starts_here);
    let (machine, other) = &machines.map_err(|error| console.show([error])).ok()?;
    let here = std::env::current_dir().map_err(cannot("find", Path::new(".")));
    let (other, working_dir) =
        (other.as_ref(), &*here.map_err(|error| console.show([error])).ok()?);
    if options.verbose {
        lfc_build::describe_paths(&compiled.program).iter().for_each(|note| console.print(note));
    }
    let (languages, device, mut report) = (&LANGUAGES, options.device.into(), vec![]);
    let how = lfc_build::Options {
        languages,
        machine,
        other,
        working_dir: is_bundle.then_some(working_dir),
        root: &root,
        device,
        testing: options.testing,
        embeddable: options.embeddable || product.is_some(),
        shows_progress: console.is_for_people(),
    };
    if let Some(product) = product {
        embed::check(&compiled, product, &how).map_err(|error| console.show([error])).ok()?;
    }
    let output = lfc_build::build(&mut compiled, &console.sources, &how, &mut report);
    console.show(report);
    let output = output?;
    if let Some(product) = product {
        let written = embed::write(&compiled, product, (&output.root, &place), &how);
        return written.map_err(|error| console.show([error])).ok();
    }

    let wanted = match packaging {
        Packaging::Always { image, arguments } => Some((image, arguments)),
        Packaging::Bundle { arguments } => Some((None, arguments)),
        Packaging::IfTheProgramAsks if compiled.container.is_some() && other.is_none() => {
            Some((None, &[][..]))
        }
        _ => None,
    };
    if let Some((image, arguments)) = wanted {
        let own_runtime = HOST.runtime;
        let how = package::Options {
            languages,
            device,
            machine,
            other,
            own_runtime,
            working_dir,
            image,
            arguments,
        };
        if is_bundle {
            let written =
                package::bundle::write(&compiled, &console.sources, (&output.root, &place), &how);
            let (archive, warnings) = written.map_err(|error| console.show([error])).ok()?;
            console.show(warnings);
            console.announce("Packaged", &archive);
            return Some(archive);
        }
        let written = package::write(&compiled, &console.sources, &output.root, &how);
        let warnings = written.map_err(|error| console.show([error])).ok()?;
        console.show(warnings);
        console.announce("Packaged", &root);
    }
    Some(root.join("bin").join(&compiled.program.name))
}

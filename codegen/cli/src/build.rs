//! From a source file to an output folder that runs.

use std::path::{Path, PathBuf};
use std::{env, fs};

use lfc_backend::{GeneratedFile, Job, RUNTIME_LIBRARY, cannot, parallel, write_if_changed};
use lfc_model::{Diagnostic, Sources, View};
use lfc_program::{PROGRAM_FILE, Program};

use crate::arguments::{BuildOptions, PackageOptions};
use crate::compile::{Compiled, compile};
use crate::console::Console;
use crate::output::{self, Output};
use crate::progress::Progress;
use crate::targets::target_of;
use crate::{embedded, package, paths};

pub const RTI: &str = "RTI";

/// Whether a build also writes the files for containers.
pub enum Packaging<'a> {
    Never,
    IfTheProgramAsks,
    Always(&'a PackageOptions),
}

/// Returns the executable that runs the program, or `None` after showing an error.
pub fn build(
    options: &BuildOptions,
    packaging: Packaging,
    console: &mut Console,
) -> Option<PathBuf> {
    let file = &options.file;
    let root = options.output_folder();

    let Some(mut compiled) = compile(file, console) else {
        if console.errors() == 0 {
            let message = format!("`{}` has no main or federated reactor", file.display());
            console.show([Diagnostic::error(message).help("build the program that imports it")]);
        } else if file.is_file() {
            console.show(output::withdraw_earlier(&root).err());
        }
        return None;
    };
    let views = compiled.executables.iter().map(|(view, _)| view);
    lfc_backend::mark_stops(&mut compiled.program, views, &console.sources);
    if options.verbose {
        paths::describe(&compiled.program).iter().for_each(|note| console.print(note));
    }
    let claimed = executable_names(&compiled).and_then(|names| Output::claim(&root, &names));
    let output = claimed.map_err(|error| console.show([error])).ok()?;
    let outcome = assemble(&compiled, &output, options, console);
    console.show(outcome.err());
    if console.errors() > 0 {
        console.show(output.withdraw().err());
        return None;
    }
    let package = match packaging {
        Packaging::Always(package) => Some(package),
        Packaging::IfTheProgramAsks if compiled.container.is_some() => Some(&Default::default()),
        _ => None,
    };
    if let Some(package) = package {
        let device = options.device.into();
        let written = package::write(&compiled, &console.sources, &output.root, device, package);
        written.map_err(|error| console.show([error])).ok()?;
        console.packaged(&root);
    }
    Some(root.join("bin").join(&compiled.program.name))
}

/// Under any name but its own, the RTI is the launcher.
fn rti_names(program: &Program) -> Vec<&str> {
    if program.federated { vec![RTI, &program.name] } else { vec![] }
}

fn executable_names(
    Compiled { program, executables, .. }: &Compiled,
) -> Result<Vec<&str>, Diagnostic> {
    let compiled_names = executables.iter().map(|(view, _)| view.file_name.as_str());
    let names: Vec<_> = compiled_names.chain(rti_names(program)).collect();
    let uses = names.iter().filter(|&&name| name == program.name).count();
    if uses > 1 || !output::is_file_name(&program.name) {
        let message = format!("`bin/{}` cannot be this program's executable", program.name);
        return Err(Diagnostic::error(message).help("give the file another name"));
    }
    Ok(names)
}

fn assemble(
    compiled: &Compiled,
    output: &Output,
    options: &BuildOptions,
    console: &mut Console,
) -> Result<(), Diagnostic> {
    let Compiled { program, executables, .. } = compiled;
    embedded::RUNTIME.install(&output.root.join("lib").join(RUNTIME_LIBRARY))?;

    let (description_file, description) = (output.root.join(PROGRAM_FILE), program.to_bytes());
    let complete = || {
        rti_names(program)
            .iter()
            .try_for_each(|name| embedded::RTI.install(&output.executable(name)))?;
        write_if_changed(&description_file, &description).map(drop)
    };
    // A build which is cut short must leave no mixture that runs. So a new description comes last,
    // or else the old executables go first, where the program's own commands may run what they build.
    let has_commands = executables.iter().any(|(view, _)| view.property("build").next().is_some());
    if has_commands {
        output.withdraw()?;
        complete()?;
    } else if !fs::read(&description_file).is_ok_and(|old| old == description) {
        lfc_backend::remove(&description_file, fs::remove_file)?;
    }

    let builder = Builder {
        output,
        options,
        sources: &console.sources,
        cache_dir: cache_dir()?,
        secret: package::secret_file(compiled, &console.sources),
        description: (!has_commands).then_some(&description_file),
    };
    let progress = Progress::start(executables.len(), console.is_for_people());
    let reports = parallel::map(executables, parallel::cores(), |(view, files)| {
        let mut report = vec![];
        let build = || builder.executable(view, files, &mut report);
        let outcome = progress.track(&view.file_name, build);
        report.into_iter().chain(outcome.err())
    });
    drop(progress);
    console.show(reports.into_iter().flatten());
    if console.errors() == 0 {
        console.show(crate::links::check(executables, output, &console.sources, &cache_dir()?));
    }
    if console.errors() == 0 { complete() } else { Ok(()) }
}

struct Builder<'a> {
    output: &'a Output,
    options: &'a BuildOptions,
    sources: &'a Sources,
    cache_dir: PathBuf,
    secret: Option<PathBuf>,
    description: Option<&'a Path>,
}

impl Builder<'_> {
    fn executable(
        &self,
        view: &View,
        files: &[GeneratedFile],
        report: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let source_dir = self.output.source_dir(&view.file_name);
        lfc_backend::create_folder(&source_dir)?;
        let job = Job {
            view,
            sources: self.sources,
            files,
            source_dir: &source_dir,
            output_dir: &self.output.root,
            executable: &self.output.executable(&view.file_name),
            cache_dir: &self.cache_dir,
            device: self.options.device.into(),
            testing: self.options.testing,
            secret: self.secret.as_deref(),
            description: self.description,
        };
        for file in files {
            if write_if_changed(&source_dir.join(&file.path), file.text.as_bytes())? {
                job.begin_change()?;
            }
        }
        self.output.track_library(&view.file_name, || target_of(view.language).build(&job, report))
    }
}

fn cache_dir() -> Result<PathBuf, Diagnostic> {
    let variable = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let shared = || {
        let xdg = variable("XDG_CACHE_HOME").filter(|path| path.is_absolute());
        Some(xdg.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("lfc-multi"))
    };
    let help = "set LFC_MULTI_CACHE to a folder that you can write to";
    let folder = variable("LFC_MULTI_CACHE").or_else(shared);
    let folder = folder.ok_or_else(|| Diagnostic::error("no folder for the cache").help(help))?;
    lfc_backend::create_folder(&folder).map_err(|error| error.help(help))?;
    folder.canonicalize().map_err(cannot("open", &folder))
}

//! From a compiled program to an output folder that runs.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use lfc_backend::{
    Device, Form, GeneratedFile, Job, Languages, Machine, Output, Platform, RTI, cache_dir,
    is_file_name, parallel, write_if_changed,
};
use lfc_compiler::Compiled;
use lfc_model::{Diagnostic, Severity, Sources, View};
use lfc_program::{ModuleId, PROGRAM_FILE, Program, library_file};

use crate::progress::Progress;
use crate::share::Share;
use crate::{dds, links, package, resources, upstream_folder};

/// How to build.
pub struct Options<'a> {
    /// Those that the program was compiled with.
    pub languages: &'a Languages,
    /// That of the launcher, and of the processes that name no platform.
    pub machine: &'a Machine,
    /// That of the processes of the other platform. They go in an output folder of its name.
    pub other: Option<&'a Machine>,
    /// For a bundle, the folder in whose copy the program will run.
    pub working_dir: Option<&'a Path>,
    /// The output folder.
    pub root: &'a Path,
    /// Where kernels run.
    pub device: Device,
    /// Whether `build-type: Test` is the default.
    pub testing: bool,
    /// Whether every module is also built as a library, for another program to load.
    pub embeddable: bool,
    /// Whether a terminal shows the progress of a slow build.
    pub shows_progress: bool,
}

/// Returns the output folder, which no other build can use until it is dropped. Gives `None` after
/// adding an error to `report`.
pub fn build<'a>(
    compiled: &mut Compiled,
    sources: &Sources,
    options: &Options<'a>,
    report: &mut Vec<Diagnostic>,
) -> Option<Output> {
    let views = compiled.modules.iter().map(|(view, _)| view);
    lfc_backend::mark_stops(&mut compiled.program, views.clone(), sources);
    lfc_backend::forbid_sharing(&mut compiled.program, views, sources);
    let claim = |share: Share<'a>| {
        let names = product_names(compiled, &share)?;
        Output::claim(&options.root.join(&share.folder), &names).map(|output| (share, output))
    };
    let shares = Share::all(&compiled.program, options.machine, options.other).into_iter();
    let shares = shares.map(claim).collect::<Result<Vec<_>, _>>();
    let shares = shares.map_err(|error| report.push(error)).ok()?;
    let outcome = assemble(compiled, sources, &shares, options, report);
    report.extend(outcome.err());
    if has_errors(report) {
        report.extend(shares.iter().filter_map(|(_, output)| output.withdraw().err()));
        return None;
    }
    let (_, output) = shares.into_iter().next()?;
    if options.working_dir.is_none() {
        report.extend(upstream_folder::link(compiled, sources, &output.root));
    }
    Some(output)
}

fn has_errors(report: &[Diagnostic]) -> bool {
    report.iter().any(Diagnostic::is_error)
}

/// Under any name but its own, the RTI is the launcher.
fn rti_names(program: &Program) -> Vec<&str> {
    if program.has_rti { vec![RTI, &program.name] } else { vec![] }
}

/// Those of the output folder's executables and modules.
fn product_names<'a>(compiled: &'a Compiled, share: &'a Share) -> Result<Vec<&'a str>, Diagnostic> {
    let program = &share.program;
    let modules = share.modules(compiled).into_iter().map(|(view, _)| view.file_name.as_str());
    let executables = program.processes.iter().map(|process| process.executable.as_str());
    let own: BTreeSet<_> = modules.chain(executables).collect();
    let names: Vec<_> = own.into_iter().chain(rti_names(program)).collect();
    let uses = names.iter().filter(|&&name| name == program.name).count();
    if uses > 1 || !is_file_name(&program.name) {
        let message = format!("`bin/{}` cannot be this program's executable", program.name);
        return Err(Diagnostic::error(message).help("give the file another name"));
    }
    Ok(names)
}

fn assemble(
    compiled: &Compiled,
    sources: &Sources,
    shares: &[(Share, Output)],
    options: &Options,
    report: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let Compiled { program, modules, .. } = compiled;
    let main = &shares[0].1;
    for platform in Platform::ALL
        .into_iter()
        .filter(|&it| options.other.is_none_or(|other| other.platform != it))
    {
        lfc_backend::withdraw_earlier(&main.root.join(platform.to_string()))?;
    }
    if options.embeddable {
        let mut languages = modules.iter().map(|(view, _)| view.language);
        if let Some(language) = languages.find(|language| !language.traits().threads) {
            let message = format!("a program with {} reactors cannot be embedded", language.name());
            return Err(Diagnostic::error(message).note("their interpreter must own its process"));
        }
        let header = options.machine.runtime.host_header;
        write_if_changed(&main.root.join("lib/lf_host.h"), header.as_bytes())?;
    }

    let (description_file, description) = (main.root.join(PROGRAM_FILE), program.to_bytes());
    let complete = || {
        shares.iter().rev().try_for_each(|(share, output)| {
            let rti = &share.machine.runtime.rti;
            rti_names(program).iter().try_for_each(|name| rti.install(&output.executable(name)))?;
            write_if_changed(&output.root.join(PROGRAM_FILE), &description).map(drop)
        })
    };
    // A build which is cut short must leave no mixture that runs. So a new description comes last,
    // or else the old executables go first, where the program's own commands may run what they build.
    let has_commands = modules.iter().any(|(view, _)| view.property("build").next().is_some());
    let has_other_platform = lfc_backend::is_code_for(
        options.machine.platform,
        &main.root.join("lib").join(lfc_backend::RUNTIME_LIBRARY),
    ) == Some(false);
    if has_commands {
        shares.iter().try_for_each(|(_, output)| output.withdraw())?;
        complete()?;
    } else if has_other_platform || !fs::read(&description_file).is_ok_and(|old| old == description)
    {
        lfc_backend::remove(&description_file, fs::remove_file)?;
    }

    let cache_dir = cache_dir()?;
    for (share, output) in shares {
        let builder = Builder {
            program: &share.program,
            machine: share.machine,
            output,
            options,
            sources,
            cache_dir: &cache_dir,
            secret: package::secret_file(compiled, sources),
            description: (!has_commands).then_some(&description_file),
        };
        builder.modules(&share.modules(compiled), report)?;
        if has_errors(report) {
            return Ok(());
        }
    }
    // A module may be built for both platforms, with other types on each.
    let mut order = Vec::from_iter(shares);
    for _ in shares {
        if !has_errors(report) {
            report.extend(links::check(compiled, options.languages, &order, sources, &cache_dir));
        }
        order.reverse();
    }
    if has_errors(report) { Ok(()) } else { complete() }
}

struct Builder<'a> {
    program: &'a Program,
    machine: &'a Machine,
    output: &'a Output,
    options: &'a Options<'a>,
    sources: &'a Sources,
    cache_dir: &'a Path,
    secret: Option<PathBuf>,
    description: Option<&'a Path>,
}

impl Builder<'_> {
    fn modules(
        &self,
        modules: &[&(View, Vec<GeneratedFile>)],
        report: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let (runtime, root) = (self.machine.runtime, &self.output.root);
        runtime.install_library(&root.join("lib"))?;
        for (name, binding) in runtime.bindings {
            let file = root.join("lib").join(name);
            let mut used =
                modules.iter().map(|(view, _)| &self.program.modules[ModuleId(view.index)]);
            match used.any(|module| module.binding.as_deref() == Some(name)) {
                true => binding.install(&file)?,
                false => lfc_backend::remove(&file, fs::remove_file)?,
            }
        }
        let needs_dds = modules.iter().any(|(view, _)| dds::is_needed(view, self.sources));
        let progress =
            Progress::start(modules.len() + usize::from(needs_dds), self.options.shows_progress);
        match needs_dds {
            true => progress.track("DDS, which takes a minute or two the first time", || {
                dds::install(root, self.cache_dir, self.machine)
            })?,
            false => dds::withdraw(root)?,
        }
        let reports = parallel::map(modules, parallel::cores(), |(view, files)| {
            let mut report = vec![];
            let outcome = progress.track(&view.file_name, || self.module(view, files, &mut report));
            report.into_iter().chain(outcome.err())
        });
        report.extend(reports.into_iter().flatten());
        Ok(())
    }

    /// Those of an earlier placement would no longer be kept up to date.
    fn remove_other_products(
        &self,
        module: &str,
        products: &[(PathBuf, Form)],
    ) -> Result<(), Diagnostic> {
        let is_executable = self.program.processes.iter().any(|it| it.executable == module);
        let executable = (!is_executable).then(|| self.output.executable(module));
        let mut files = executable.into_iter().chain([self.output.root.join(library_file(module))]);
        files.try_for_each(|file| match products.iter().any(|(product, _)| *product == file) {
            true => Ok(()),
            false => lfc_backend::remove(&file, fs::remove_file),
        })
    }

    fn module(
        &self,
        view: &View,
        files: &[GeneratedFile],
        report: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let source_dir = self.output.source_dir(&view.file_name);
        lfc_backend::create_folder(&source_dir)?;
        let products =
            products(self.program, ModuleId(view.index), self.output, self.options.embeddable);
        self.remove_other_products(&view.file_name, &products)?;
        let mut job = Job {
            view,
            sources: self.sources,
            files,
            source_dir: &source_dir,
            output_dir: &self.output.root,
            product: &products[0].0,
            form: products[0].1,
            cache_dir: self.cache_dir,
            machine: self.machine,
            working_dir: self.options.working_dir,
            device: self.machine.device(self.options.device),
            testing: self.options.testing,
            secret: self.secret.as_deref(),
            description: self.description,
        };
        for file in files {
            if write_if_changed(&source_dir.join(&file.path), file.text.as_bytes())? {
                job.begin_change()?;
            }
        }
        let target = self.options.languages.target_of(view.language);
        if job.device != self.options.device && target.needs(view, Device::Gpu, self.machine)?.gpu {
            let message = format!(
                "the kernels of `{}` will run on the CPU of {}",
                view.file_name, self.machine.platform
            );
            report.push(
                Diagnostic::new(Severity::Note, message).help("for its GPU, add `--device gpu`"),
            );
        }
        self.output.track_library(&view.file_name, || {
            resources::install(&job)?;
            products.iter().try_for_each(|(product, form)| {
                (job.product, job.form) = (product, *form);
                target.build(&job, report)?;
                match has_errors(report) {
                    true => Ok(()),
                    false => self.machine.check_file(product),
                }
            })
        })
    }
}

/// The files that the placement needs of a module. There is at least one.
pub(crate) fn products(
    program: &Program,
    id: ModuleId,
    output: &Output,
    embeddable: bool,
) -> Vec<(PathBuf, Form)> {
    let started = program.processes.iter().filter(|process| process.module == id);
    let names: BTreeSet<_> = started.map(|process| &process.executable).collect();
    let executables = names.into_iter().map(|name| (output.executable(name), Form::Executable));
    let is_loaded = embeddable
        || program.processes.iter().any(|it| program.loaded_modules(it).any(|it| it == id));
    let library = is_loaded.then(|| output.root.join(library_file(&program.modules[id].name)));
    executables.chain(library.map(|file| (file, Form::Library))).collect()
}

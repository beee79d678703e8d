//! From a compiled program to an output folder that runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use lfc_backend::{
    Device, Form, GeneratedFile, Job, Languages, Output, RTI, Runtime, cannot, is_file_name,
    parallel, write_if_changed,
};
use lfc_compiler::Compiled;
use lfc_model::{Diagnostic, Sources, View};
use lfc_program::{ModuleId, PROGRAM_FILE, Program, library_file};

use crate::progress::Progress;
use crate::{dds, links, package, resources, upstream_folder};

/// How to build.
pub struct Options<'a> {
    /// Those that the program was compiled with.
    pub languages: &'a Languages,
    /// What every output folder gets.
    pub runtime: &'a Runtime,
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
pub fn build(
    compiled: &mut Compiled,
    sources: &Sources,
    options: &Options,
    report: &mut Vec<Diagnostic>,
) -> Option<Output> {
    let views = compiled.modules.iter().map(|(view, _)| view);
    lfc_backend::mark_stops(&mut compiled.program, views.clone(), sources);
    lfc_backend::forbid_sharing(&mut compiled.program, views, sources);
    let claimed = product_names(compiled).and_then(|names| Output::claim(options.root, &names));
    let output = claimed.map_err(|error| report.push(error)).ok()?;
    let outcome = assemble(compiled, sources, &output, options, report);
    report.extend(outcome.err());
    if has_errors(report) {
        report.extend(output.withdraw().err());
        return None;
    }
    report.extend(upstream_folder::link(compiled, sources, &output.root));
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
fn product_names(Compiled { program, .. }: &Compiled) -> Result<Vec<&str>, Diagnostic> {
    let modules = program.modules.iter().map(|module| module.name.as_str());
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
    output: &Output,
    options: &Options,
    report: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let Compiled { program, modules, .. } = compiled;
    options.runtime.install_library(&output.root.join("lib"))?;
    for (name, binding) in options.runtime.bindings {
        let file = output.root.join("lib").join(name);
        match program.modules.iter().any(|module| module.binding.as_deref() == Some(name)) {
            true => binding.install(&file)?,
            false => lfc_backend::remove(&file, fs::remove_file)?,
        }
    }
    if options.embeddable {
        let mut languages = modules.iter().map(|(view, _)| view.language);
        if let Some(language) = languages.find(|language| !language.traits().threads) {
            let message = format!("a program with {} reactors cannot be embedded", language.name());
            return Err(Diagnostic::error(message).note("their interpreter must own its process"));
        }
        let header = options.runtime.host_header;
        write_if_changed(&output.root.join("lib/lf_host.h"), header.as_bytes())?;
    }

    let (description_file, description) = (output.root.join(PROGRAM_FILE), program.to_bytes());
    let complete = || {
        rti_names(program)
            .iter()
            .try_for_each(|name| options.runtime.rti.install(&output.executable(name)))?;
        write_if_changed(&description_file, &description).map(drop)
    };
    // A build which is cut short must leave no mixture that runs. So a new description comes last,
    // or else the old executables go first, where the program's own commands may run what they build.
    let has_commands = modules.iter().any(|(view, _)| view.property("build").next().is_some());
    if has_commands {
        output.withdraw()?;
        complete()?;
    } else if !fs::read(&description_file).is_ok_and(|old| old == description) {
        lfc_backend::remove(&description_file, fs::remove_file)?;
    }

    let builder = Builder {
        program,
        output,
        options,
        sources,
        cache_dir: cache_dir()?,
        secret: package::secret_file(compiled, sources),
        description: (!has_commands).then_some(&description_file),
    };
    let needs_dds = modules.iter().any(|(view, _)| dds::is_needed(view, sources));
    let progress = Progress::start(modules.len() + usize::from(needs_dds), options.shows_progress);
    match needs_dds {
        true => progress.track("DDS, which takes a minute or two the first time", || {
            dds::install(&output.root, &builder.cache_dir)
        })?,
        false => dds::withdraw(&output.root)?,
    }
    let reports = parallel::map(modules, parallel::cores(), |(view, files)| {
        let mut report = vec![];
        let build = || builder.module(view, files, &mut report);
        let outcome = progress.track(&view.file_name, build);
        report.into_iter().chain(outcome.err())
    });
    drop(progress);
    report.extend(reports.into_iter().flatten());
    if !has_errors(report) {
        let cache_dir = &builder.cache_dir;
        report.extend(links::check(compiled, options.languages, output, sources, cache_dir));
    }
    if has_errors(report) { Ok(()) } else { complete() }
}

struct Builder<'a> {
    program: &'a Program,
    output: &'a Output,
    options: &'a Options<'a>,
    sources: &'a Sources,
    cache_dir: PathBuf,
    secret: Option<PathBuf>,
    description: Option<&'a Path>,
}

impl Builder<'_> {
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
            cache_dir: &self.cache_dir,
            device: self.options.device,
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
        self.output.track_library(&view.file_name, || {
            resources::install(&job)?;
            products.iter().try_for_each(|(product, form)| {
                (job.product, job.form) = (product, *form);
                target.build(&job, report)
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

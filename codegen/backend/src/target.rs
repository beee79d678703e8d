//! The two steps from a view to an executable.

use std::path::{Path, PathBuf};

use lfc_model::{Diagnostic, Language, Shape, Sources, View};

use crate::{Analysis, GeneratedFile, Machine, Toolset, remove};

/// The property `build-type`, of every language that is compiled.
pub const BUILD_TYPE: Shape =
    Shape::Choice(&["RelWithAsserts", "Debug", "Test", "Release", "RelWithDebInfo", "MinSizeRel"]);

/// The runtime's file in the output's `lib/`.
pub const RUNTIME_LIBRARY: &str = "liblfrt.so";
/// Beside it, in a program with Python reactors.
pub const PYTHON_BINDING: &str = "liblfpython.so";

/// The link flag by which an executable finds the runtime. With the older ELF tag, LD_LIBRARY_PATH
/// cannot put another build's runtime in its place.
pub const RUNTIME_SEARCH_FLAG: &str = "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../lib";

/// A language that can be generated and built.
pub trait Target: Language {
    /// Generates the source of one executable. It writes nothing, since `check` calls it too.
    fn emit(
        &self,
        view: &View,
        sources: &Sources,
        report: &mut Vec<Diagnostic>,
    ) -> Vec<GeneratedFile>;

    /// Reports what [`Self::emit`] would. An editor asks at each key, so a target may skip the code.
    fn check(&self, view: &View, sources: &Sources, report: &mut Vec<Diagnostic>) {
        self.emit(view, sources, report);
    }

    /// Compiles what [`Self::emit`] returned. It runs on every build, so it skips what is up to
    /// date. Several jobs may run at once, also in other processes that share the cache.
    fn build(&self, job: &Job, report: &mut Vec<Diagnostic>) -> Result<(), Diagnostic>;

    /// Once every executable is built, returns an error for each of the links into one of them whose
    /// values would not arrive as they were sent.
    fn check_links(
        &self,
        links: &[crate::Link],
        sources: &Sources,
        cache_dir: &Path,
    ) -> Result<Vec<Diagnostic>, Diagnostic>;

    /// For an editor: adds to the job's files what its language's own server needs to read them. It
    /// compiles nothing. It fails if that server is missing.
    fn analyse(&self, job: &Job) -> Result<Analysis, Diagnostic>;

    /// What `lfc-multi doctor` looks for.
    fn tools(&self) -> Toolset;

    /// What a container must have to run the executable, besides the libraries that it links.
    fn needs(
        &self,
        _view: &View,
        _device: Device,
        _machine: &Machine,
    ) -> Result<Needs, Diagnostic> {
        Ok(Needs::default())
    }

    /// Warns of what a built module needs from this computer, and would not find in the default
    /// image. `folder` is its own in `lib`.
    fn check_image(&self, _folder: &Path) -> Result<Vec<Diagnostic>, Diagnostic> {
        Ok(vec![])
    }

    /// `None` if `lfc-multi new` cannot write in this language.
    fn starter(&self) -> Option<Starter> {
        None
    }
}

/// The reactors of a new project, each as the text between its braces. Those of any languages make
/// a chain, along which lists of `i32` travel. Their ports are called `numbers`, but for the
/// doubler's output, `doubled`.
pub struct Starter {
    /// Every 100 ms, sends four numbers in a row: from 1, then from 2, and so on.
    pub counter: &'static str,
    /// Passes each list on with its numbers doubled.
    pub doubler: &'static str,
    /// Prints a line such as `100 ms: the sum is 14` for each list.
    pub printer: &'static str,
}

/// The [`Starter`] in the calling crate's `starter` folder.
#[macro_export]
macro_rules! starter {
    () => {
        $crate::Starter {
            counter: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/starter/counter.lf.in")),
            doubler: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/starter/doubler.lf.in")),
            printer: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/starter/printer.lf.in")),
        }
    };
}

/// What a container must have for an executable.
#[derive(Default)]
pub struct Needs {
    /// Whether it was built for a GPU.
    pub gpu: bool,
    /// Set if it is not machine code.
    pub interpreter: Option<Interpreter>,
}

/// The program that runs a script.
pub struct Interpreter {
    /// Its name on the `PATH`.
    pub command: &'static str,
    /// The one that the program's packages fit.
    pub version: String,
    /// An image that has it, with `RELEASE` in place of the name of a Debian release.
    pub image: String,
    /// Its path there, if that file is all that another image needs to run it.
    pub only_file: Option<&'static str>,
}

/// One executable to build. All paths are absolute, and all folders exist.
pub struct Job<'a> {
    /// What the files were generated from.
    pub view: &'a View,
    /// What the view's places point into.
    pub sources: &'a Sources,
    /// Already written below `source_dir`; one that has not changed keeps its time stamp.
    pub files: &'a [GeneratedFile],
    /// This executable's own folder, for generated and intermediate files. It lasts between builds,
    /// but the program must run without it.
    pub source_dir: &'a Path,
    /// The folder that holds `bin/` and `lib/`, which may be moved. The runtime is already in
    /// `lib/`; whatever else the executable needs goes in `lib/<file name>/`.
    pub output_dir: &'a Path,
    /// The file to make: an executable in `bin/`, or the module's [`lfc_program::library_file`].
    pub product: &'a Path,
    /// One module may be built in both forms, in turn. Neither makes the other stale, and a change
    /// of form or of `product` compiles no reaction again.
    pub form: Form,
    /// For what is worth keeping between programs, in a folder named after the target.
    pub cache_dir: &'a Path,
    /// What it is for.
    pub machine: &'a Machine,
    /// For a bundle, the folder in whose copy the program will run.
    pub working_dir: Option<&'a Path>,
    /// What the user chose with `--device`.
    pub device: Device,
    /// Set by `lfc-multi test`, which builds as with `build-type: Test`.
    pub testing: bool,
    /// The file of `env-file`, as a canonical path. It must not be copied.
    pub secret: Option<&'a Path>,
    /// The file without which the program does not run, and which comes back when all is built.
    pub description: Option<&'a Path>,
}

impl Job<'_> {
    /// The path by which the running program finds one of the build's folders. A bundle has what
    /// `files` names in its working folder, and the user's folders where they were from there.
    pub fn folder_at_run_time(&self, folder: &Path) -> PathBuf {
        let Some(working) = self.working_dir else { return folder.into() };
        let folder = if folder.starts_with(self.output_dir) { working } else { folder };
        let shared = working.iter().zip(folder).take_while(|(one, other)| one == other).count();
        let up = working.iter().skip(shared).map(|_| "..".as_ref());
        [".".as_ref()].into_iter().chain(up).chain(folder.iter().skip(shared)).collect()
    }

    /// Comes before a change to what runs, so that a build which is cut short leaves no mixture of
    /// old and new code.
    pub fn begin_change(&self) -> Result<(), Diagnostic> {
        self.description.map_or(Ok(()), |file| remove(file, std::fs::remove_file))
    }
}

/// What a module is built as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// It starts a process, and loads that process's other modules.
    Executable,
    /// A process loads it. For an interpreted module, `product` is not made.
    Library,
}

/// Where kernels run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    /// On a GPU if this machine has one and the tools for it, or else on the CPU.
    Auto,
    /// On a GPU, whether or not this machine has one.
    Gpu,
    /// On the CPU, by emulation.
    Cpu,
}

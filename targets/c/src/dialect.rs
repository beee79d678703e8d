//! What a language built on the C target, such as CUDA, can change.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use lfc_backend::{GeneratedFile, write_if_changed};
use lfc_model::{Class, Diagnostic, Text};

pub(crate) const SHELL: &str = "/bin/sh";

/// What [`build`](crate::build) needs to know of a language.
pub trait Compiled {
    /// Of the files that hold the reactors' code: `c` for C, and anything else for a kind of C++.
    fn extension(&self) -> &'static str;

    /// Rewrites a file that `files` names, or a guest's attachment.
    fn rewrite_file(&self, _path: &Path, content: Vec<u8>) -> Vec<u8> {
        content
    }

    /// Whether the program's files are read where they lie, and not in copies beside the generated
    /// ones: a `cmake-include`, and headers beside an `.lf` file or below the package's `src`.
    fn reads_in_place(&self) -> bool {
        false
    }

    /// How it uses a `.proto` file.
    fn protobufs(&self) -> Protobufs {
        Protobufs { flag: "--c_out", extensions: ["pb-c.c", "pb-c.h"], library: "protobuf-c" }
    }
}

/// A language's part in Protocol Buffers.
pub struct Protobufs {
    /// By which protoc is told where to write.
    pub flag: &'static str,
    /// Of the source and the header that it writes.
    pub extensions: [&'static str; 2],
    /// What they are linked with.
    pub library: &'static str,
}

/// Hooks into [`emit`](crate::emit). In the statements that they return, `self` points to the
/// reactor's struct, `LF_BASE(self)->instance` is its `const lfrt_instance*`, and `LF_BASE(self)->dialect`
/// is a `void*` for the dialect's own use.
pub trait Dialect: Compiled {
    /// More files to write. Those with the dialect's extension, or `.c`, are compiled and linked.
    fn files(&self) -> Vec<GeneratedFile> {
        vec![]
    }

    /// Headers that every reactor sees, after `lf_api.h` and before any preamble.
    fn includes(&self) -> &'static [&'static str] {
        &[]
    }

    /// The types, functions and variables that those headers declare, with spaces between them.
    fn library_names(&self) -> &'static str {
        ""
    }

    /// Rewrites a preamble, or the body of a reaction, handler or method, keeping its lines.
    fn rewrite(&self, code: &Text) -> Text {
        code.clone()
    }

    /// What serves its `@device` members.
    fn device(&self) -> Option<DeviceSupport> {
        None
    }

    /// Statements that run when a reactor has its parameters, before its state is initialised.
    fn on_create(&self, _class: &Class) -> String {
        String::new()
    }

    /// Statements that run when the program has ended.
    fn on_finish(&self) -> String {
        String::new()
    }

    /// Statements that run before and after a reaction's body or handler, even one that returns
    /// early. The reaction's ports are not in scope; `lfrt_slots` gives them.
    fn around_reaction(&self, _class: &Class, _reaction: usize) -> (String, String) {
        Default::default()
    }

    /// Statements that run before and after a `@save` hook, or the restoring of state and its hook.
    fn around_saving(&self, _class: &Class) -> (String, String) {
        Default::default()
    }
}

/// Names that a dialect's headers declare. The slot of a `@device` array holds a pointer, and its
/// `lfrt_type::data` points to an `lf_type_info_t` as any other's does.
#[derive(Clone, Copy)]
pub struct DeviceSupport {
    /// The function for `lfrt_type::encode`.
    pub encode: &'static str,
    /// The one for `lfrt_type::decode`.
    pub decode: &'static str,
    /// An `lf_device_t`.
    pub memory: &'static str,
}

/// What [`build`](crate::build) adds to the commands of the host's C++ compiler, which compiles the
/// files with the dialect's extension, and links.
#[derive(Clone, Debug, Default)]
pub struct Toolchain {
    /// For each source file.
    pub compile_flags: Vec<String>,
    /// These follow all other libraries.
    pub link_flags: Vec<OsString>,
    /// `None` if the commands run as they are.
    pub launcher: Option<Launcher>,
}

/// A shell script that is given each of those commands to run, and may have another tool do it.
#[derive(Clone, Debug)]
pub struct Launcher {
    /// That tool's name, with `.sh`.
    pub file_name: &'static str,
    /// Its text.
    pub script: String,
}

impl Toolchain {
    /// Writes the launcher in the folder where the commands will run.
    pub fn prepare(&self, folder: &Path) -> Result<(), Diagnostic> {
        let Some(Launcher { file_name, script }) = &self.launcher else { return Ok(()) };
        write_if_changed(&folder.join(file_name), script.as_bytes()).map(drop)
    }

    /// Runs the compiler, through the launcher if there is one.
    pub fn command(&self, compiler: &Path) -> Command {
        let Some(launcher) = &self.launcher else { return Command::new(compiler) };
        let mut command = Command::new(SHELL);
        command.arg(launcher.file_name).arg(compiler);
        command
    }
}

/// Of the tool that does a command's work.
pub fn tool_name(command: &Command) -> String {
    let name = match command.get_args().next() {
        Some(launcher) if command.get_program() == SHELL => Path::new(launcher).file_stem(),
        _ => Path::new(command.get_program()).file_name(),
    };
    name.unwrap_or_default().display().to_string()
}

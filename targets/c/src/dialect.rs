//! What a language built on the C target, such as CUDA, can change.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use lfc_backend::GeneratedFile;
use lfc_model::{Class, Text};

/// Hooks into [`emit`](crate::emit). In the statements that they return, `self` points to the
/// reactor's struct, `LF_BASE(self)->instance` is its `const lfrt_instance*`, and `LF_BASE(self)->dialect`
/// is a `void*` for the dialect's own use.
pub trait Dialect {
    /// Of the files that hold the reactors' code: `c` for C, and anything else for a kind of C++.
    fn extension(&self) -> &'static str;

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

    /// Rewrites a file that `files` names.
    fn rewrite_file(&self, _path: &Path, content: Vec<u8>) -> Vec<u8> {
        content
    }

    /// The names of the `encode` and `decode` functions of a `@device` member, whose slot holds a
    /// pointer. Its `lfrt_type::data` points to an `lf_type_info_t`.
    fn device_codec(&self) -> Option<(&'static str, &'static str)> {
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
}

/// The commands that [`build`](crate::build) runs on files with the dialect's extension. Files
/// that end in `.c` go to the C compiler.
#[derive(Clone, Debug)]
pub struct Toolchain {
    /// Compiles and links. It must take `-c`, `-o`, `-I`, `-D`, `-O`, `-g`, `-include`, `-l`,
    /// `-MMD` and `-MF`.
    pub program: PathBuf,
    pub compile_flags: Vec<OsString>,
    /// These follow the objects.
    pub link_flags: Vec<OsString>,
    /// Precedes each flag that only the host's compiler knows: `-Xcompiler` for nvcc.
    pub host_flag_prefix: Option<&'static str>,
}

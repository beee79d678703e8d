//! Languages that have no reactors of their own, but whose files can be imported as reactors.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Diagnostic, SourceId, Sources, Span, Text};

/// A guest language, which lasts as long as the process.
pub type GuestRef = &'static dyn Guest;

/// A language whose files a program can import.
pub trait Guest: Sync {
    /// Of its files, in lower case and without the dot.
    fn extension(&self) -> &'static str;

    /// Set if its files are archives, and not text.
    fn archive(&self) -> Option<ArchiveFormat> {
        None
    }

    /// Compiles a file, and wraps what it calls `name` in a reactor of that name. `bindings` has
    /// the names of the arguments at each instantiation. Gives `None` after reporting an error.
    fn import(
        &self,
        source: SourceId,
        sources: &Sources,
        name: &Text,
        bindings: &[&BTreeSet<String>],
        report: &mut Vec<Diagnostic>,
    ) -> Option<Imported>;
}

/// How to open the files of a guest that are archives.
#[derive(Clone, Copy)]
pub struct ArchiveFormat {
    /// The size of the largest.
    pub most_bytes: u64,
    /// The file in it that is the guest's source. The others become that one's [`Source::archive`](crate::Source::archive).
    pub entry: &'static str,
    /// Gives the files that are needed, or the reason why it cannot.
    pub unpack: fn(&[u8]) -> Result<Vec<Attachment>, String>,
}

/// What a guest makes of one import.
pub struct Imported {
    /// One for each of the bindings. The last reactor in each is the one that is imported.
    pub wrappers: Vec<Wrapper>,
    /// The compiled file, which all the wrappers call.
    pub attachments: Vec<Attachment>,
}

/// A Lingua Franca file with one reactor.
#[derive(Clone, Default)]
pub struct Wrapper {
    /// Its source, which the front end parses like any other.
    pub text: String,
    /// For each line, the part of the guest's file that it stands for.
    pub made_from: Vec<Span>,
}

/// A file that goes beside the generated code. LLVM IR, and code in the reactor's language, is
/// compiled and linked.
#[derive(Clone, Debug)]
pub struct Attachment {
    /// Relative to the executable's folder of generated code.
    pub path: PathBuf,
    /// Shared, since every view that has the reactor gets the file.
    pub content: Arc<[u8]>,
}

impl Attachment {
    /// A file in this folder is for the running program, and goes below its module's folder in `lib/`.
    pub const RESOURCES: &str = "lf_resources";
    /// A file of this name lists those that the code reads from the working folder, with NULs between.
    pub const DATA_LIST: &str = "data_files.txt";
}

/// Gives each port and parameter of a wrapper a name of its own.
pub struct MemberNames(HashSet<String>);

impl MemberNames {
    /// The macros of the C API, and the macros and types that it needs.
    const OF_API: &str = "BILLION FOREVER_MICROSTEP FOREVER_TAG FOREVER_TAG_INITIALIZER \
        GLOBAL_ENVIRONMENT LOG_LEVEL LOG_LEVEL_ALL LOG_LEVEL_DEBUG LOG_LEVEL_ERROR LOG_LEVEL_INFO \
        LOG_LEVEL_LOG LOG_LEVEL_WARNING NEVER_MICROSTEP NEVER_TAG NEVER_TAG_INITIALIZER \
        PRINTF_MICROSTEP PRINTF_TAG PRINTF_TIME ZERO_TAG INT64_MAX INT64_MIN UINT32_MAX PRId64 PRIu32 \
        int32_t int64_t interval_t self_base_t size_t tag_t watchdog_t";
    /// No name that starts with one of these is free, whatever its end.
    const OUR_STEMS: &str = "_lf_ lf_print lf_vprint";
    const OUR_PREFIXES: &str = "lf_ LF_ lfrt_ LFRT_ lfgpu_ minijava_";

    /// `own` has the wrapper's other members, and the names that its reactions use.
    pub fn new(own: &[&str]) -> Self {
        Self(Self::OF_API.split(' ').chain(own.iter().copied()).map(String::from).collect())
    }

    /// Adds `_` to a name until it is free.
    pub fn claim(&mut self, mut name: String) -> String {
        let starts_with_any = |starts: &str| starts.split(' ').any(|it| name.starts_with(it));
        if starts_with_any(Self::OUR_STEMS) {
            name.insert(0, 'x');
        } else if starts_with_any(Self::OUR_PREFIXES) {
            name += "_";
        }
        while !self.0.insert(name.clone()) {
            // Names that begin with `__` are kept for generated code.
            name = if name == "_" { "x__".into() } else { name + "_" };
        }
        name
    }
}

impl Wrapper {
    /// Adds one or more lines.
    pub fn write(&mut self, made_from: Span, lines: impl AsRef<str>) {
        for line in lines.as_ref().split('\n') {
            self.text.extend([line, "\n"]);
            self.made_from.push(made_from);
        }
    }
}

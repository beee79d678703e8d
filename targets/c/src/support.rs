//! The C files that come with the target.

use lfc_backend::GeneratedFile;

/// Where the support library's files go, below an executable's source folder. They are compiled once
/// for all programs, so they must depend on nothing else.
pub const HEADER_DIR: &str = "include/lf";
pub const SOURCE_DIR: &str = "support";

/// A name and its text.
pub type Embedded = (&'static str, &'static str);

macro_rules! embed {
    ($folder:literal: $($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../support/", $folder, "/", $name)))),+]
    };
}

const HEADERS: &[Embedded] = embed!("include":
    "lf_api.h", "lf_platform.h", "lf_ports.h", "lf_print.h", "lf_proto.h", "lf_reactor.h",
    "lf_time.h", "lf_type_info.h", "lf_values.h",
);

const SOURCES: &[Embedded] = embed!("src":
    "lf_codec.c", "lf_internal.h", "lf_platform.c", "lf_ports.c", "lf_print.c", "lf_reactor.c",
    "lf_time.c",
);

/// What `files` and `cmake-include` can name by a path in `/lib/c/`.
pub const UTILITIES: &[Embedded] = embed!("util":
    "deque.c", "deque.cmake", "deque.h",
    "initialize_from_file.c", "initialize_from_file.cmake", "initialize_from_file.h",
    "sensor_simulator.c", "sensor_simulator.cmake", "sensor_simulator.h",
);

/// The names by which existing programs include parts of the API.
const API_ALIASES: &[&str] = &[
    "../api/reaction_macros.h",
    "../api/schedule.h",
    "../core/reactor.h",
    "clock.h",
    "lf_token.h",
    "lf_types.h",
    "logging.h",
    "logging_macros.h",
    "low_level_platform.h",
    "platform.h",
    "port.h",
    "reaction_macros.h",
    "reactor.h",
    "schedule.h",
    "tag.h",
    "tracepoint.h",
    "util.h",
    "watchdog.h",
];

pub fn files() -> Vec<GeneratedFile> {
    let in_folder = |folder: &str, (name, text): Embedded| {
        let path = match name.strip_prefix("../") {
            Some(beside) => format!("include/{beside}"),
            None => format!("{folder}/{name}"),
        };
        GeneratedFile::plain(path, text)
    };
    let aliases = API_ALIASES.iter().map(|&name| (name, "#include \"lf_api.h\"\n"));
    let headers = HEADERS.iter().copied().chain([("lf_runtime.h", lfc_abi::HEADER)]).chain(aliases);
    let sources = SOURCES.iter().map(|&file| in_folder(SOURCE_DIR, file));
    headers.map(|file| in_folder(HEADER_DIR, file)).chain(sources).collect()
}

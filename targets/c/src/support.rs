//! The C files that come with the target.

use std::path::Path;

use lfc_backend::GeneratedFile;

/// Where the support library's files go, below an executable's source folder. They are compiled once
/// for all programs, so they must depend on nothing else.
pub const HEADER_DIR: &str = "include/lf";
/// The same, for those that are not headers.
pub const SOURCE_DIR: &str = "support";

/// A name and its text.
pub(crate) type Embedded = (&'static str, &'static str);

macro_rules! embed {
    ($folder:literal: $($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../support/", $folder, "/", $name)))),+]
    };
}

const HEADERS: &[Embedded] = embed!("include":
    "lf_api.h", "lf_half.h", "lf_layouts.h", "lf_loans.h", "lf_platform.h", "lf_ports.h",
    "lf_print.h", "lf_proto.h", "lf_reactor.h", "lf_time.h", "lf_type_info.h", "lf_values.h",
);

/// Only code that includes these sees them.
const OPTIONAL_HEADERS: &[Embedded] = embed!("include": "lf_dlpack.h", "lf_passing.h", "lf_playing.h", "lf_ros_reactors.h", "lf_state.h");

const SOURCES: &[Embedded] = embed!("src":
    "lf_builder.c", "lf_copies.c", "lf_decode.c", "lf_encode.c", "lf_internal.h", "lf_layouts.c",
    "lf_library.c", "lf_loans.c", "lf_platform.c", "lf_ports.c", "lf_print.c", "lf_reactor.c",
    "lf_time.c",
);

/// What `files` and `cmake-include` can name by a path in `/lib/c/`, and a program then compiles.
const UTILITIES: &[Embedded] = embed!("util":
    "deque.c", "deque.cmake", "deque.h", "generics.h",
    "initialize_from_file.c", "initialize_from_file.cmake", "initialize_from_file.h",
    "sensor_simulator.c", "sensor_simulator.cmake", "sensor_simulator.h", "type_converter.h",
    "wave_file_reader.c", "wave_file_reader.cmake", "wave_file_reader.h",
);

const AUDIO: &[Embedded] =
    embed!("util/audio": "audio_loop.cmake", "audio_loop.h", "audio_loop_linux.c");

/// Headers with their code in them, so that only a program that includes one compiles it. Each list
/// has its folder below `include/core/utils`.
const COLLECTIONS: [(&str, &[Embedded]); 4] = [
    ("", embed!("collections": "lf_semaphore.h", "pqueue_base.h", "pqueue_tag.h", "vector.h")),
    ("", &[("pqueue.h", "#include \"pqueue_base.h\"\n")]),
    ("hashset", embed!("collections": "hashset.h", "hashset_itr.h")),
    ("impl", embed!("collections": "hashmap.h", "pointer_hashmap.h")),
];

/// The folders of the headers that have upstream's names. They are searched last, since a program
/// may have a `vector.h` or a `util.h` of its own.
pub(crate) const UPSTREAM_DIRS: [&str; 3] = ["include/api", "include/core", "include/core/utils"];

/// The paths below `include` by which existing programs include parts of the API. Each file is also
/// found by its name alone.
const API_ALIASES: &[&str] = &[
    "api/reaction_macros.h",
    "api/reaction_macros_undef.h",
    "api/schedule.h",
    "core/clock.h",
    "core/environment.h",
    "core/federated/federate.h",
    "core/lf_token.h",
    "core/lf_types.h",
    "core/modal_models/modes.h",
    "core/platform/lf_atomic.h",
    "core/port.h",
    "core/reactor.h",
    "core/reactor_common.h",
    "core/threaded/reactor_threaded.h",
    "core/threaded/watchdog.h",
    "core/tracepoint.h",
    "core/utils/util.h",
    "logging/api/logging.h",
    "logging/api/logging_macros.h",
    "low_level_platform/api/low_level_platform.h",
    "platform/api/platform.h",
    "tag/api/tag.h",
];

/// The text of the headers that every reactor sees.
pub(crate) fn api_headers() -> impl Iterator<Item = &'static str> {
    HEADERS.iter().map(|&(_, text)| text).chain([lfc_abi::HEADER])
}

pub(crate) fn files() -> Vec<GeneratedFile> {
    let mut files = vec![];
    let mut add = |folder: &Path, embedded: &[Embedded]| {
        let file = |&(name, text): &Embedded| GeneratedFile::plain(folder.join(name), text);
        files.extend(embedded.iter().map(file));
    };
    add(HEADER_DIR.as_ref(), HEADERS);
    add(HEADER_DIR.as_ref(), OPTIONAL_HEADERS);
    add(
        HEADER_DIR.as_ref(),
        &[
            ("lf_runtime.h", lfc_abi::HEADER),
            ("lf_ros.h", lfc_abi::ROS_HEADER),
            ("lf_sources.h", lfc_abi::SOURCES_HEADER),
        ],
    );
    add(SOURCE_DIR.as_ref(), SOURCES);
    let [_, core, utils] = UPSTREAM_DIRS.map(Path::new);
    COLLECTIONS.iter().for_each(|(folder, headers)| add(&utils.join(folder), headers));
    for alias in API_ALIASES {
        let (folder, name) = alias.rsplit_once('/').expect("each is in a folder");
        let (folder, header) = (format!("include/{folder}"), [(name, "#include \"lf_api.h\"\n")]);
        add(folder.as_ref(), &header);
        if !UPSTREAM_DIRS.contains(&folder.as_str()) {
            add(core, &header);
        }
    }
    files
}

/// What a module needs whichever language of this build it is in.
pub fn common_files() -> Vec<GeneratedFile> {
    let is_common = |it: &GeneratedFile| {
        ["lf_runtime.h", "lf_half.h", "lf_library.c"].iter().any(|name| it.path.ends_with(name))
    };
    files().into_iter().filter(is_common).collect()
}

/// The part of the library that only a module which saves state has.
pub(crate) fn saving_source() -> GeneratedFile {
    let text = include_str!("../support/src/lf_state.c");
    GeneratedFile::plain(Path::new(SOURCE_DIR).join("lf_state.c"), text)
}

/// The paths below `include`, less `.h`, that the header of a class must not take.
pub(crate) fn header_stems() -> impl Iterator<Item = String> {
    let of_system =
        ["bits/time", "bits/types", "linux/limits", "sys/select", "sys/time", "sys/types"];
    let stem = |it: GeneratedFile| {
        Some(it.path.strip_prefix("include").ok()?.to_str()?.strip_suffix(".h")?.to_string())
    };
    files().into_iter().filter_map(stem).chain(of_system.map(String::from))
}

/// Every file that a path in `/lib/c/` can name, with its text.
pub(crate) fn utilities() -> Vec<(String, String)> {
    let own = UTILITIES.iter().chain(AUDIO).map(|&(name, text)| (name.into(), text.into()));
    let mut files: Vec<(String, String)> = own.collect();
    files.push(("audio_loop_mac.c".into(), "/* Linux has no use for this file. */\n".into()));
    for (folder, headers) in COLLECTIONS {
        for (name, _) in headers {
            let (stem, path) = (name.trim_end_matches(".h"), Path::new(folder).join(name));
            let include = format!("#include \"core/utils/{}\"\n", path.display());
            files.push((format!("{stem}.c"), format!("/* The code is in {name}. */\n")));
            files.push((format!("{stem}.cmake"), format!("# The code is in {name}.\n")));
            files.push((name.to_string(), include));
        }
    }
    files
}

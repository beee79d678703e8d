//! What a language implements, and the helpers that languages share.
//!
//! A language with reactors implements [`Target`], and a guest language
//! [`Standalone`](standalone::Standalone). The compiler and the build see them only through these,
//! as [`Languages`]. The rest is for writing code ([`Writer`]), running compilers ([`Tool`]),
//! skipping what is up to date ([`Record`]), and sharing a folder with the user ([`Output`]).

#![deny(unsafe_code)]

mod analysis;
mod destructors;
mod device;
mod disk;
#[expect(unsafe_code, reason = "it calls NVIDIA's driver")]
pub mod driver;
mod embedded;
mod files;
pub mod fmi;
mod languages;
mod links;
mod machine;
mod mentions;
mod output;
pub mod ownership;
pub mod parallel;
mod properties;
mod record;
pub mod standalone;
mod stops;
pub mod system;
mod target;
mod tool;
mod wrapper;
mod writer;
pub mod written;

pub use analysis::{Analysis, Mark, Shadow};
pub use destructors::forbid_sharing;
pub use device::{DEVICE_PARAMETER, used_gpu, uses_gpu};
pub use disk::Disk;
pub use embedded::{Embedded, RTI, Runtime};
pub use files::{
    cache_dir, cannot, copy_if_changed, copy_tree, create_folder, file_url, files_to_copy,
    fingerprint, install, is_searched, lock, read_text, remove, remove_all, remove_stale_files,
    replace, source_files, unless_stamped, write_if_changed,
};
pub use languages::Languages;
pub use lfc_program::Platform;
pub use links::{Built, End, Link, links_by_receiver};
pub use machine::{CROSS_CC, CROSS_CXX, Machine, check_other_rust_target, is_code_for};
pub use output::{Output, is_file_name, output_folder, withdraw_earlier};
pub use properties::{copy_files, find_path, property_paths, property_texts};
pub use record::{Moment, Record, prerequisites, state_of};
pub use stops::mark_stops;
pub use target::{
    BUILD_TYPE, Device, Form, Interpreter, Job, Needs, PYTHON_BINDING, RUNTIME_LIBRARY,
    RUNTIME_SEARCH_FLAG, Starter, Target,
};
pub use tool::{CARGO, CC, CLANG, CXX, PROTOC, Tool, Toolset, output, run};
pub use wrapper::{Namespace, member_name};
pub use writer::{GeneratedFile, Origin, Writer};

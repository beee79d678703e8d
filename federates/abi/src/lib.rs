//! The C interface between the runtime and generated code. `include/lf_runtime.h` states every
//! contract; [`raw`] is the same interface for Rust.

#[allow(missing_docs, reason = "the header documents them")]
pub mod raw;
mod text;

pub use text::{c_string, lend};

/// The header, for targets to write beside the code that they generate.
pub const HEADER: &str = include_str!("../include/lf_runtime.h");
/// The source of [`raw`], likewise.
pub const RUST_SOURCE: &str = include_str!("raw.rs");
/// Declares what `lfc-numeric` exports, for the code of Trellis and MLang.
pub const NUMERIC_HEADER: &str = include_str!("../include/lf_numeric.h");
/// Declares what `lfc-sources` exports, for the reactors of `<std/Sources.lf>`.
pub const SOURCES_HEADER: &str = include_str!("../include/lf_sources.h");
/// Declares what `lfc-gpu` exports, for the code of CUDA reactors.
pub const GPU_HEADER: &str = include_str!("../include/lf_gpu.h");
/// The header for a program that embeds another.
pub const HOST_HEADER: &str = include_str!("../include/lf_host.h");
/// Declares what the library of a reactor, or an FMU, calls in its runtime.
pub const STEPPING_HEADER: &str = include_str!("../include/lf_stepping.h");
/// Declares what `lfc-ros` exports, for the reactors of `<ros2/...>`.
pub const ROS_HEADER: &str = include_str!("../include/lf_ros.h");

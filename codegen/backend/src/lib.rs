//! What a target implements, and the helpers that targets share.

mod device;
mod files;
pub mod parallel;
mod stops;
mod target;
mod tool;
mod wrapper;
mod writer;

pub use device::*;
pub use files::*;
pub use stops::mark_stops;
pub use target::*;
pub use tool::*;
pub use wrapper::*;
pub use writer::*;

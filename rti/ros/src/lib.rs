//! What the compiler, the runtime and exports know of ROS 2, with no IO. `docs/ros.md` is its manual.

#![forbid(unsafe_code)]

pub mod bundled;
mod cdr;
mod definition;
mod describing;
mod layout;
pub mod names;

pub use definition::{Constant, Definition, Field, Kind, Mistake, Primitive, Shape};
pub use layout::Layout;

//! The flat description of a program that the compiler hands to the runtime: every reactor, port
//! and reaction after banks are unrolled, with no target code. [`Wiring`] derives from it the order
//! of reactions and the channels between partitions.

mod ids;
mod portable;
mod program;
mod settings;
pub mod units;
mod wiring;

pub use ids::*;
pub use portable::{Field, Number, Portable, Struct};
pub use program::*;
pub use settings::*;

//! The flat description of a program that the compiler hands to the runtime: every reactor, port
//! and reaction after banks are unrolled, with no target code. [`Wiring`] derives from it the order
//! of reactions and the channels between partitions.

mod causality;
mod host;
mod ids;
mod lists;
mod lookahead;
mod options;
mod plan;
mod portable;
mod program;
mod recordable;
mod settings;
mod shared_file;
mod streams;
pub mod units;
mod wiring;

pub use causality::{CausalityLoop, Step, check_causality};
pub use host::Host;
pub use ids::*;
pub use lists::short_list;
pub use lookahead::{Lookahead, Reach};
pub use options::{Argument, Options, Transport};
pub use plan::Plan;
pub use portable::{Field, Number, Portable, Struct};
pub use program::*;
pub use recordable::{Producer, Recordable, RecordableClass, Signature};
pub use settings::*;
pub use shared_file::{FileFormat, SharedFile};
pub use streams::streams_are_one;
pub use wiring::*;

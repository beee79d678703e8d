//! Finds this user's runs, and looks into one through the sockets of its processes.

mod link;
mod listing;
mod monitor;
mod run;
mod snapshot;
mod tap;

pub use listing::{Listed, list};
pub use monitor::Monitor;
pub use run::Run;
pub use snapshot::{ConnectionRow, FederateRow, Snapshot, State};
pub use tap::{Tap, Tapped};

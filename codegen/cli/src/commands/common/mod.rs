//! What several subcommands share.

pub(crate) mod building;
pub(crate) mod choosing;
pub(crate) mod embedded;
pub(crate) mod guests;
pub(crate) mod packages;
pub(crate) mod placing;
pub(crate) mod platforms;
pub(crate) mod reading;
pub(crate) mod saving;
pub(crate) mod search;
pub(crate) mod span;
pub(crate) mod supervise;

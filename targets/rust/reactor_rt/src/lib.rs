//! What Lingua Franca reactions in Rust call: a safe face on the runtime's C interface.
//!
//! A reaction gets a [`ReactionCtx`] named `ctx`, and a handle for each port, action, timer,
//! watchdog and mode that it declares. [`glue`] is for generated code.

#![warn(missing_docs)]

mod actions;
mod arguments;
mod codec;
mod context;
mod device;
mod handles;
mod log;
mod ports;
mod reactor;
#[cfg(feature = "gpu")]
mod slices;
mod slot;
mod threads;
mod time;
mod wire;

pub use std::time::{Duration, Instant};

pub use actions::{LogicalAction, PhysicalActionRef, SchedulableAsAction};
pub use context::{ReactionCtx, ReactionTrigger};
pub use device::{DeviceArray, Element};
pub use handles::{Mode, Timer, Watchdog};
pub use ports::{Multiport, Port};
pub use slot::Value;
pub use threads::{AsyncCtx, SendError};
pub use time::{EventTag, FOREVER, MicroStep, Offset, units};

/// What every reactor's code can name without importing it.
pub mod prelude {
    #[cfg(feature = "gpu")]
    pub use cudarc;

    pub use crate::Offset::{After, Asap};
    pub use crate::{
        AsyncCtx, DeviceArray, Duration, EventTag, Instant, LogicalAction, Multiport,
        PhysicalActionRef, Port, ReactionCtx, Timer, after, assert_tag_is, debug, delay, error,
        info, tag, trace, warn,
    };

    /// `()`, in a spelling that Lingua Franca's types allow.
    #[allow(non_camel_case_types)]
    pub type unit = ();
}

/// What generated code needs besides.
pub mod glue {
    pub use crate::arguments::{Argument, Parser, Unparsable};
    #[cfg(feature = "proto")]
    pub use crate::codec::Proto;
    pub use crate::codec::{Codec, Portable, Signal};
    #[cfg(feature = "serde")]
    pub use crate::codec::{Serde, Serializable};
    pub use crate::log::{Level, enabled};
    pub use crate::ports::MutableInput;
    pub use crate::reactor::{Body, Class, ConnectsTo, Parameter, Reactor, Setup, run};
    pub use crate::wire::{Failure, Sink, Wire};
}

//! What Lingua Franca reactions in Rust call: a safe face on the runtime's C interface.
//!
//! A reaction gets a [`ReactionCtx`] named `ctx`, and a handle for each port, action, timer,
//! watchdog and mode that it declares. [`glue`] is for generated code.

mod actions;
mod arguments;
mod block;
mod codec;
mod context;
mod device;
mod device_messages;
pub mod dlpack;
mod element;
#[cfg(feature = "gpu")]
mod foreign;
mod handles;
mod keeping;
mod logging;
mod memory;
mod message;
mod module;
mod ports;
mod reactor;
mod shapes;
#[cfg(feature = "gpu")]
mod slices;
mod slot;
mod state;
mod tensor;
mod threads;
mod time;
mod units;
mod wire;

pub use std::time::{Duration, Instant};

pub use actions::{LogicalAction, PhysicalAction, PhysicalActionRef, SchedulableAsAction};
pub use context::{BorrowableTrigger, ReactionCtx, ReactionTrigger};
pub use device::DeviceArray;
pub use element::Element;
#[cfg(feature = "f16")]
pub use half::f16;
pub use handles::{Mode, Timer, Watchdog};
pub use keeping::KeptTrigger;
#[cfg(feature = "log")]
pub use log::{debug, error, info, log, log_enabled, trace, warn};
pub use ports::{Multiport, Port};
#[cfg(feature = "gpu")]
pub use slices::{DeviceView, DeviceViewMut};
pub use slot::Value;
pub use tensor::Tensor;
pub use threads::{AsyncCtx, SendError};
pub use time::{EventTag, FOREVER, MicroStep, Offset};
pub use units::{TimeUnit, try_parse_duration};

/// What every reactor's code can name without importing it.
pub mod prelude {
    pub use crate::glue::in_reactors::*;
    pub use crate::{after, assert_tag_is, debug, delay, error, info, tag, trace, warn};
}

/// What generated code needs besides.
pub mod glue {
    pub use crate::arguments::{Argument, Parser, Unparsable};
    pub use crate::block::Block;
    #[cfg(feature = "proto")]
    pub use crate::codec::Proto;
    pub use crate::codec::{Codec, Portable, Signal};
    #[cfg(feature = "bincode")]
    pub use crate::codec::{Serde, Serializable};
    pub use crate::device_messages::{Arrived, Outgoing};
    pub use crate::handles::Held;
    pub use crate::logging::{Level, enabled, print};
    pub use crate::message::{Failure, Sink, Source};
    pub use crate::module::Module;
    pub use crate::ports::MutableInput;
    pub use crate::reactor::{Body, Class, ConnectsTo, Reactor, Setup};
    pub use crate::shapes::{Declared, Dimensions};
    pub use crate::state::{StateReader, StateWriter};
    pub use crate::units::nanos_in;
    pub use crate::wire::{Wire, conform_field, decode_variant};

    /// The prelude without its macros. They come by `#[macro_use]`, so a preamble's can hide them.
    pub mod in_reactors {
        #[cfg(feature = "gpu")]
        pub use cudarc;

        pub use crate::Offset::{After, Asap};
        #[cfg(feature = "f16")]
        pub use crate::f16;
        pub use crate::{
            AsyncCtx, DeviceArray, Duration, EventTag, Instant, LogicalAction, Multiport,
            PhysicalAction, PhysicalActionRef, Port, ReactionCtx, Timer,
        };
        #[cfg(feature = "gpu")]
        pub use crate::{DeviceView, DeviceViewMut};

        /// `()`, in a spelling that Lingua Franca's types allow.
        #[allow(non_camel_case_types)]
        pub type unit = ();
    }

    /// More of the prelude, unless a program has its own.
    pub mod tensors {
        pub use crate::Tensor;
    }

    /// What a program's code finds at `crate::`.
    pub mod in_root {
        #[cfg(feature = "log")]
        pub use log::LevelFilter;

        pub use crate::{
            AsyncCtx, Duration, EventTag, Instant, LogicalAction, MicroStep, Multiport, Offset,
            PhysicalAction, PhysicalActionRef, Port, ReactionCtx, ReactionTrigger,
            SchedulableAsAction, TimeUnit, Timer, after, assert_tag_is, delay, prelude, tag,
            try_parse_duration,
        };
    }
}

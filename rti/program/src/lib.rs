//! The flat description of a program that the compiler hands to the runtime: every reactor, port
//! and reaction after banks are unrolled, with no target code. [`Wiring`] derives from it the order
//! of reactions and the channels between partitions.

#![forbid(unsafe_code)]

mod boundary;
mod causality;
mod formula;
mod host;
mod ids;
pub mod inspection;
mod interface;
mod lags;
mod lists;
mod lookahead;
mod loops;
mod names;
mod options;
mod parameters;
mod placement;
mod plan;
mod platform;
mod portable;
mod program;
mod realtime;
mod recordable;
mod returns;
mod settings;
pub mod spreadsheet;
mod tables;
pub mod units;
mod wire;
mod wiring;

pub use boundary::Boundary;
pub use causality::{CausalityLoop, Step, check_causality};
pub use formula::{Formula, Operand, Operator, Uncomputed};
pub use host::Host;
pub use ids::{
    ActionId, ConnectionId, FederateId, ModeId, ModuleId, PartitionId, PortId, ProcessId,
    ReactionId, ReactorId, TimerId, WatchdogId,
};
pub use lags::LagNotes;
pub use lists::short_list;
pub use lookahead::{Lookahead, Reach};
pub use names::{matches, nearest};
pub use options::arguments::{Argument, Arguments, flag_of};
pub use options::paths::ParameterPaths;
pub use options::values::{outline, parse_exported, parse_time, parse_value};
pub use options::{Options, RecordedRun, Transport, UsageError};
pub use parameters::{Evaluation, Parameter, ParameterClass, ParameterId, Parameters};
pub use placement::{Group, Placement, Process};
pub use plan::Plan;
pub use platform::Platform;
pub use portable::{Enum, Field, Number, Portable, Struct, Tensor};
pub use program::{
    Action, BUNDLE_DATA, BUNDLE_START, Connection, Creation, DDS_LIBRARY, Effect, Encoding,
    Federate, Member, Mode, Module, PROGRAM_FILE, Parent, Part, Partition, Policy, Port, Program,
    Reaction, Reactor, STARTED_IN, Stored, Tardy, Time, Timer, Trigger, Watchdog, Wire,
    library_file, unstorable_file,
};
pub use realtime::Realtime;
pub use recordable::{Producer, Recordable, RecordableClass, Signature};
pub use returns::{Restart, Returns};
pub use settings::{ClockSync, ClockSyncMode, LogLevel, OnLoss, Settings};
pub use tables::{printable, table};
pub use wire::{Scalar, take_presence, take_text};
pub use wiring::{
    Kind, Node, NodeId, Route, Scope, Signal, SignalId, Source, SourceId, Wiring,
    shared_connections,
};

//! The data that every step of the compiler shares. It does no IO.
//!
//! [`Sources`] hold the text, and a [`Diagnostic`] points into it. The front end makes a [`Model`],
//! which has each reactor class as it was written. The split makes a [`View`] of it for each
//! executable, which is all that a target sees. What the checks need to know of a language comes
//! through [`Language`] and [`Guest`], and files come through [`Files`].

#![forbid(unsafe_code)]

mod diagnostic;
mod files;
mod guest;
mod language;
mod model;
mod reactor;
mod render;
mod source;
pub mod syntax;
mod types;
mod view;

pub use diagnostic::{Diagnostic, Fix, Label, Severity};
pub use files::{Files, normalize};
pub use guest::{ArchiveFormat, Attachment, Guest, GuestRef, Imported, MemberNames, Wrapper};
pub use language::{Arithmetic, FlagReading, Language, LanguageRef, Shape, Traits};
pub use model::{Container, DefinitionId, File, FileId, Model, Property, Value, ValueKind};
pub use reactor::{
    Action, At, Child, Computed, Connection, Deadline, Direction, Enclave, Hook, Item, Method,
    Mode, Parameter, Port, PortRef, Reaction, Reactor, Reference, State, Tardy, Timer,
    TypeParameter, Watchdog, Width, WidthTerm,
};
pub use render::{did_you_mean, render, render_json};
pub use source::{Position, Source, SourceId, Sources, Span, Text};
pub use types::{
    ArraySuffix, Brackets, Constant, Expression, ExpressionKind, NativeType, Suffix, Type, TypeKind,
};
pub use view::{
    BANK_INDEX, ChildClass, Class, ClassId, DEVICE_PARAMETER, LinkEnd, Member, Saving,
    TypeArgument, View,
};

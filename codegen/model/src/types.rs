//! Types and values as a program writes them.

use lfc_program::Portable;

use crate::{Span, Text};

#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub kind: TypeKind,
    /// What it is in other languages, if anything. Always set for [`TypeKind::Portable`].
    pub portable: Option<Portable>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    /// In the portable spelling, `time` included: a target writes its own name for it. Every type
    /// of a structural reactor is of this kind.
    Portable,
    /// In the language's own spelling. It may mention structs and type parameters.
    Native(NativeType),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NativeType {
    /// All but the array suffix: `int`, `char*`, `Vec<f32>`, or the trimmed text of `{= =}`.
    pub base: String,
    pub array: Option<ArraySuffix>,
    /// Whether it was written in `{= =}`.
    pub is_code: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArraySuffix {
    Fixed(u32),
    Variable,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    pub kind: ExpressionKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExpressionKind {
    /// Digits as written, perhaps after a minus. A `0` given for a time is a [`Self::Time`].
    Integer(String),
    Float(String),
    Bool(bool),
    /// With escapes resolved, so a target has to write its own.
    String(String),
    Char(char),
    /// Nanoseconds, `units::FOREVER` or `units::NEVER`.
    Time(i64),
    /// A parameter of the reactor in which the expression is written.
    Parameter(usize),
    Code(Text),
    List(Brackets, Vec<Expression>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Brackets {
    Curly,
    Square,
    Round,
}

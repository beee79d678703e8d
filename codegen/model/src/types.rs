//! Types and values as a program writes them.

use std::fmt;
use std::sync::Arc;

use lfc_program::{Enum, Formula, Operand, Portable};

use crate::{Span, Text};

/// The type of a port, an action, a parameter or a state variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    /// How it is spelled.
    pub kind: TypeKind,
    /// What it is in other languages, if anything. Always set for [`TypeKind::Portable`].
    pub portable: Option<Portable>,
    /// Where it is written.
    pub span: Span,
    /// What follows a type parameter in `T?` or `T[_, 3]`, which no language could spell. It is
    /// empty in a view, where the argument is in place.
    pub pending: Vec<Suffix>,
}

impl Type {
    /// One in the portable spelling.
    pub fn portable(ty: Portable, span: Span) -> Self {
        Self { kind: TypeKind::Portable, portable: Some(ty), span, pending: vec![] }
    }

    /// All that follows the name in a language's own spelling.
    pub fn suffixes(&self) -> Vec<Suffix> {
        match &self.kind {
            TypeKind::Native(NativeType { array: Some(ArraySuffix::Fixed(length)), .. }) => {
                vec![Suffix::Array(*length)]
            }
            TypeKind::Native(NativeType { array: Some(ArraySuffix::Variable), .. }) => {
                vec![Suffix::List]
            }
            _ => self.pending.clone(),
        }
    }
}

/// Whose spelling a type is in.
#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    /// In the portable spelling, `time` included: a target writes its own name for it. Every type
    /// of a structural reactor is of this kind.
    Portable,
    /// In the language's own spelling. It may mention structs and type parameters.
    Native(NativeType),
}

/// A type as its target language spells it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NativeType {
    /// All but the array suffix: `int`, `char*`, `Vec<f32>`, or the trimmed text of `{= =}`.
    pub base: String,
    /// The brackets after it.
    pub array: Option<ArraySuffix>,
    /// Whether it was written in `{= =}`.
    pub is_code: bool,
    /// Whether it names one of the [`library_types`](crate::Language::library_types) that the
    /// program has given a meaning of its own.
    pub is_redefined: bool,
}

impl NativeType {
    /// The portable type of the whole, given that of its `base`.
    pub fn around(&self, item: Portable) -> Portable {
        match self.array {
            None => item,
            Some(ArraySuffix::Fixed(length)) => Portable::Array(item.into(), length),
            Some(ArraySuffix::Variable) => Portable::List(item.into()),
        }
    }
}

/// The brackets that make a type an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArraySuffix {
    /// `[4]`
    Fixed(u32),
    /// `[]`
    Variable,
}

impl fmt::Display for ArraySuffix {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Fixed(length) => write!(f, "[{length}]"),
            Self::Variable => f.write_str("[]"),
        }
    }
}

/// What makes one portable type from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Suffix {
    /// `[4]`
    Array(u32),
    /// `[]`
    List,
    /// `?`
    Optional,
    /// `[_, 3]`
    Tensor(Vec<Option<u32>>),
}

/// A `const` of an LF file. Where an expression names one, its value has been put in its place.
#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    /// As declared.
    pub name: Text,
    /// Always of [`TypeKind::Portable`].
    pub ty: Type,
    /// It fits the type, and has no parameter or code in it.
    pub value: Expression,
}

/// A value in Lingua Franca's own syntax.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    /// What was written.
    pub kind: ExpressionKind,
    /// Where it was written.
    pub span: Span,
}

impl Expression {
    /// The same value, as if all of it were written at `span`.
    pub fn moved_to(&self, span: Span) -> Self {
        let kind = match &self.kind {
            ExpressionKind::List(brackets, items) => {
                ExpressionKind::List(*brackets, items.iter().map(|it| it.moved_to(span)).collect())
            }
            other => other.clone(),
        };
        Self { kind, span }
    }

    /// Where the first part of it is that passes the test.
    pub fn find(&self, test: &dyn Fn(&ExpressionKind) -> bool) -> Option<Span> {
        match &self.kind {
            kind if test(kind) => Some(self.span),
            ExpressionKind::List(_, items) => items.iter().find_map(|item| item.find(test)),
            _ => None,
        }
    }

    /// The same value, as the runtime computes with it.
    pub fn formula(&self) -> Formula {
        let operand = match &self.kind {
            ExpressionKind::Integer(digits) | ExpressionKind::Float(digits) => {
                Operand::number(digits)
            }
            ExpressionKind::Bool(value) => Some(Operand::Word(value.to_string())),
            ExpressionKind::String(text) => Some(Operand::string(text)),
            ExpressionKind::Char(_) => None,
            ExpressionKind::Time(nanos) => Some(Operand::Time(*nanos)),
            ExpressionKind::Variant(it, index) => {
                Some(Operand::Word(format!("{}.{}", it.name, it.variants[*index])))
            }
            ExpressionKind::None => Some(Operand::Word("none".into())),
            ExpressionKind::Parameter(index) => return Formula::Parameter(*index as u32),
            // It means the same in every language.
            ExpressionKind::Code(code) => (code.text.trim() == "0").then_some(Operand::Integer(0)),
            ExpressionKind::List(Brackets::Arguments | Brackets::Braced, _) => None,
            ExpressionKind::List(_, items) => {
                return Formula::list(items.iter().map(Self::formula).collect());
            }
        };
        operand.map_or(Formula::Code, Formula::Fixed)
    }

    /// How many values and lists it is made of. Long text counts as several.
    pub fn size(&self) -> usize {
        match &self.kind {
            ExpressionKind::List(_, items) => 1 + items.iter().map(Self::size).sum::<usize>(),
            ExpressionKind::String(text) | ExpressionKind::Float(text) => 1 + text.len() / 64,
            _ => 1,
        }
    }
}

/// The forms of a value.
#[derive(Clone, Debug, PartialEq)]
pub enum ExpressionKind {
    /// Digits as written, perhaps after a minus. A `0` given for a time is a [`Self::Time`].
    Integer(String),
    /// As written, so that no digit is lost.
    Float(String),
    /// `true` or `false`.
    Bool(bool),
    /// With escapes resolved, so a target has to write its own.
    String(String),
    /// With its escape resolved.
    Char(char),
    /// Nanoseconds, `units::FOREVER` or `units::NEVER`.
    Time(i64),
    /// One of an enum's variants, by position.
    Variant(Arc<Enum>, usize),
    /// `none`, for an optional. One that has a value is written as that value.
    None,
    /// A parameter of the reactor in which the expression is written.
    Parameter(usize),
    /// Target code, in `{= =}`.
    Code(Text),
    /// Values between commas.
    List(Brackets, Vec<Expression>),
}

impl ExpressionKind {
    /// Whether only the compiler of its language can tell its value.
    pub fn is_code(&self) -> bool {
        matches!(self, Self::Code(_) | Self::List(Brackets::Arguments | Brackets::Braced, _))
    }
}

/// What a list is written in, which some languages give a meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Brackets {
    /// `{1, 2}`
    Curly,
    /// `[1, 2]`
    Square,
    /// `(1, 2)`
    Round,
    /// `T(1, 2)`, with no `=`: the arguments of a constructor in C++.
    Arguments,
    /// `T{1, 2}`, likewise.
    Braced,
}

//! Reads the values that the command line gives to the main reactor's parameters.

use std::any::type_name;
use std::fmt::Display;
use std::marker::PhantomData;
use std::str::FromStr;

use lfc_abi::raw;

use crate::message::Source;
use crate::reactor::fail;
use crate::wire::Wire;

/// A parameter of the main reactor that the command line sets.
pub struct Argument {
    name: &'static str,
    given: &'static raw::Argument,
}

impl Argument {
    /// `None` if the command line leaves it alone.
    pub fn of(parameter: u32, name: &'static str) -> Option<Self> {
        // SAFETY: it is null, or kept as long as the process.
        unsafe { raw::lfrt_main_argument(crate::module::federate(), parameter).as_ref() }
            .map(|given| Self { name, given })
    }

    /// Its value, if its type is portable.
    pub fn value<T: Wire>(self) -> T {
        // SAFETY: the runtime keeps these bytes as long as the process.
        let bytes = unsafe { std::slice::from_raw_parts(self.given.bytes, self.given.size) };
        T::decode(&mut Source::new(bytes)).unwrap_or_else(|reason| self.refuse(reason))
    }

    /// For any other type. `.parse()` on the result compiles whether or not `T` is `FromStr`.
    pub fn parser<T>(self) -> Parser<T> {
        Parser(self, PhantomData)
    }

    /// As it was given.
    pub fn text(&self) -> &'static str {
        // SAFETY: it is always set, and kept as long as the process.
        unsafe { crate::context::text(self.given.text) }
    }

    fn refuse(&self, reason: impl Display) -> ! {
        fail(&format!("invalid value '{}' for '--{}': {reason}", self.text(), self.name))
    }
}

/// Turns an [`Argument`] into a `T`.
pub struct Parser<T>(Argument, PhantomData<T>);

impl<T: FromStr> Parser<T> {
    /// A method of the type's own, which Rust prefers to [`Unparsable::parse`] where it applies.
    pub fn parse(self) -> T {
        let refuse = |_| self.0.refuse(format_args!("it is not a `{}`", type_name::<T>()));
        self.0.text().parse().unwrap_or_else(refuse)
    }
}

/// What a [`Parser`] does for a type that has no way to be read from text.
pub trait Unparsable<T> {
    /// Ends the program with the reason.
    fn parse(self) -> T;
}

impl<T> Unparsable<T> for Parser<T> {
    fn parse(self) -> T {
        self.0.refuse(format_args!("`{}` does not implement `FromStr`", type_name::<T>()))
    }
}

//! Reads the values that the command line gives to parameters, and those that the runtime computes.

use std::any::type_name;
use std::fmt::Display;
use std::marker::PhantomData;
use std::str::FromStr;

use lfc_abi::raw;

use crate::message::Source;
use crate::reactor::fail;
use crate::wire::Wire;

/// A parameter's value that comes from the runtime.
pub struct Argument {
    given: &'static raw::Argument,
}

impl Argument {
    /// `None` if the parameter is left to the class.
    ///
    /// # Safety
    /// The instance is being created.
    pub(crate) unsafe fn of(instance: *const raw::Instance, parameter: u32) -> Option<Self> {
        // SAFETY: it is null, or kept as long as the process.
        unsafe { raw::lfrt_argument_of(instance, parameter).as_ref() }.map(|given| Self { given })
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
        // SAFETY: it is always set, and kept as long as the text.
        let flag = unsafe { crate::context::text(self.given.flag) };
        fail(&format!("invalid value '{}' for '{flag}': {reason}", self.text()))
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

//! What the compiler's checks need to know of a target language.

use lfc_program::{Encoding, Number, Policy, Portable};

use crate::{NativeType, Type};

/// A language, which lasts as long as the process. Two are equal if their names are.
pub type LanguageRef = &'static dyn Language;

/// A language that reactors are written in.
pub trait Language: Sync {
    /// Its fixed facts.
    fn traits(&self) -> &'static Traits;

    /// The portable type that one of the language's own stands for. `named` resolves the structs
    /// in scope, and the portable names that the user has not redefined.
    fn portable(
        &self,
        native: &NativeType,
        named: &dyn Fn(&str) -> Option<Portable>,
    ) -> Option<Portable>;

    /// The names that [`Self::portable`] takes for those of the language's library.
    fn library_types(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether this preamble may give one of those names another meaning.
    fn hides_library_type(&self, preamble: &str, name: &str) -> bool {
        self.defines_type(preamble, name)
    }

    /// Whether two spellings of one portable type are the same in memory, so that ports of one
    /// process can share a value. If not, it passes between them in the wire format.
    fn keeps_alike(&self, one: &Type, other: &Type) -> bool {
        one.kind == other.kind
    }

    /// Words without which code cannot give a portable type a destructor.
    fn destructor_words(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether a port keeps this type just as C does, with no token and no length, so that it can
    /// share its slot with a port of another language that does too.
    fn is_plain(&self, _: &Portable) -> bool {
        false
    }

    /// The encodings in which a recording can keep values of this type, the best first.
    fn stored_as(&self, ty: Option<&Type>) -> &'static [Encoding] {
        if ty.is_some_and(|ty| ty.portable.is_some()) { &[Encoding::Portable] } else { &[] }
    }

    /// Whether it saves a state variable of this type. `has_hook` tells whether the reactor has a
    /// `@save` or a `@restore` method, and so answers for what the type does not say.
    fn saves(&self, ty: Option<&Type>, _has_hook: bool) -> bool {
        ty.is_some_and(|ty| ty.portable.is_some())
    }

    /// Whether its programs tell the runtime of all that can still schedule a physical action, so
    /// that `keepalive` could only make them wait for nothing.
    fn counts_event_sources(&self) -> bool {
        false
    }

    /// What it makes of a flag for a parameter whose type is not portable.
    fn reads_flag(&self, _: Option<&Type>) -> FlagReading {
        FlagReading::Never
    }

    /// Whether this body goes on after it has returned to the event loop of an interpreter.
    fn awaits(&self, _body: &str) -> bool {
        false
    }

    /// Whether a port with no portable type takes that of the other end of each connection.
    fn adopts_types(&self) -> bool {
        false
    }

    /// Whether it keeps names of this form for itself, as it does its `reserved_words`.
    fn reserves(&self, _name: &str) -> bool {
        false
    }

    /// The file in `lib/` through which the runtime opens its modules, if they are not libraries.
    fn binding(&self) -> Option<&'static str> {
        None
    }

    /// Whether this preamble defines a type called `name`.
    fn defines_type(&self, preamble: &str, name: &str) -> bool;

    /// The target properties that concern building, which the target reads from its views.
    fn properties(&self) -> &'static [(&'static str, Shape)];
}

/// The facts about a language that are plain data.
pub struct Traits {
    /// As in `target` and `@language`.
    pub name: &'static str,
    /// The other languages whose reactors it can compile into one module with its own.
    pub includes: &'static [&'static str],
    /// Words that cannot name anything that the language's code can see.
    pub reserved_words: &'static [&'static str],
    /// Whether ports, parameters and state variables must have types.
    pub requires_types: bool,
    /// How its code in a width is computed.
    pub arithmetic: Arithmetic,
    /// What becomes of a second event on the tag of an action's first.
    pub same_tag: Policy,
    /// The names of the calls that request a stop, or parts of those.
    pub stop_calls: &'static [&'static str],
    /// Likewise, of the calls by which a federate leaves the run.
    pub leave_calls: &'static [&'static str],
    /// Whether a physical action implies `keepalive`.
    pub physical_actions_keep_alive: bool,
    /// Whether a program that runs out of events still ends at its timeout, and not before.
    pub runs_to_timeout: bool,
    /// Whether reactions can run on several threads, as enclaves need.
    pub threads: bool,
    /// Whether its ports can be `@device`.
    pub device_ports: bool,
    /// Whether it has what upstream keeps for C++: `public` and `private` preambles, of which a file
    /// sees those of all that it imports, and values given as `T(a, b)` or `T{a, b}`.
    pub cpp_forms: bool,
    /// Its colour in diagrams, as `#rrggbb`: dark enough for white text, and not red, which marks
    /// errors.
    pub colour: &'static str,
}

/// Whether a program can take a parameter's value from a flag.
#[derive(Clone, Copy, PartialEq)]
pub enum FlagReading {
    /// It can, so `--help` lists the flag.
    Always,
    /// That depends on code which the compiler cannot see.
    Perhaps,
    /// The parameter keeps its default.
    Never,
}

/// The values that a property accepts.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// `true` or `false`.
    Bool,
    /// A string, or a bare word or path.
    Text,
    /// One text, or a list of them.
    Texts,
    /// One of these words, in any letter case.
    Choice(&'static [&'static str]),
    /// A table, whose entries the target checks.
    Table,
}

/// How a language computes with numbers, which the compiler follows to find a width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    /// As in C: a literal is an `int`, and operands are converted to the wider type.
    Promoting,
    /// As in Rust: a literal takes the type of its use.
    Inferring,
    /// As in TypeScript: a number is an `f64`, unless it is a `bigint`.
    Floating,
    /// As in Python: integers have no bounds, `/` gives a float, and `//` and `%` round down.
    Flooring,
}

impl dyn Language + '_ {
    /// The type of number that code in this language calls `name`.
    pub fn number_type(&self, name: &str) -> Option<Number> {
        let native =
            NativeType { base: name.into(), array: None, is_code: true, is_redefined: false };
        match self.portable(&native, &Portable::named)? {
            Portable::Number(number) => Some(number),
            _ => None,
        }
    }

    /// As in `target` and `@language`.
    pub fn name(&self) -> &'static str {
        self.traits().name
    }

    /// Whether a module in this language can hold reactors of the other.
    pub fn includes(&self, other: &dyn Language) -> bool {
        self.name() == other.name() || self.traits().includes.contains(&other.name())
    }
}

impl PartialEq for dyn Language {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl std::fmt::Debug for dyn Language {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

//! A checked reactor class. Inheritance is flattened, with inherited items first, and names are
//! resolved: a `usize` is a position in the matching list of the same reactor, unless it says
//! otherwise. Items written in a mode are in the reactor's lists, and name that mode.

use lfc_program::Policy;

use crate::{DefinitionId, Expression, FileId, LanguageRef, Span, Text, Type};

#[derive(Clone, Debug)]
pub struct Reactor {
    /// An unnamed main reactor has the name of its file, which need not be an identifier.
    pub name: Text,
    /// The file that defines it, then those that define its ancestors.
    pub files: Vec<FileId>,
    /// `None` for a structural reactor, which has no target code.
    pub language: Option<LanguageRef>,
    /// Of a federated reactor.
    pub host: Option<At>,
    pub type_parameters: Vec<TypeParameter>,
    pub preambles: Vec<Text>,
    pub parameters: Vec<Parameter>,
    pub states: Vec<State>,
    pub methods: Vec<Method>,
    pub ports: Vec<Port>,
    pub timers: Vec<Timer>,
    pub actions: Vec<Action>,
    pub watchdogs: Vec<Watchdog>,
    pub modes: Vec<Mode>,
    pub children: Vec<Child>,
    pub connections: Vec<Connection>,
    pub reactions: Vec<Reaction>,
}

#[derive(Clone, Debug)]
pub struct TypeParameter {
    pub name: Text,
    /// All of it as written, where there is more than the name: `T: Sync`.
    pub declaration: Option<Text>,
}

/// One named `bank_index` gets the reactor's position in its bank, unless it is given an argument.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Text,
    /// An untyped parameter whose default is a time has the type `time`.
    pub ty: Option<Type>,
    pub default: Option<Expression>,
}

#[derive(Clone, Debug)]
pub struct State {
    pub name: Text,
    /// If none is written: that of the parameter or the time that initialises it.
    pub ty: Option<Type>,
    pub initial: Option<Expression>,
    pub reset: bool,
    pub mode: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Method {
    pub name: Text,
    pub is_const: bool,
    pub arguments: Vec<(Text, Option<Type>)>,
    pub result: Option<Type>,
    pub body: Text,
}

#[derive(Clone, Debug)]
pub struct Port {
    pub name: Text,
    pub direction: Direction,
    pub ty: Option<Type>,
    /// Set for a multiport.
    pub width: Option<Width>,
    pub mutable: bool,
    /// `@device`
    pub device: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Input,
    Output,
}

#[derive(Clone, Debug)]
pub struct Width {
    /// Their sum. Empty for `[]`, which the connections decide.
    pub terms: Vec<WidthTerm>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum WidthTerm {
    Literal(u32),
    Parameter(usize),
    WidthOf(PortRef),
    /// The compiler computes it, so no target sees it run.
    Code(Text),
}

#[derive(Clone, Debug)]
pub struct Timer {
    pub name: Text,
    pub offset: Option<Expression>,
    pub period: Option<Expression>,
    pub mode: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Action {
    pub name: Text,
    pub physical: bool,
    pub ty: Option<Type>,
    pub min_delay: Option<Expression>,
    pub min_spacing: Option<Expression>,
    pub policy: Option<Policy>,
    pub mode: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Watchdog {
    pub name: Text,
    pub timeout: Expression,
    pub effects: Vec<Reference>,
    pub handler: Text,
    pub mode: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Mode {
    pub name: Text,
    pub initial: bool,
}

/// An instantiation.
#[derive(Clone, Debug)]
pub struct Child {
    pub name: Text,
    pub definition: DefinitionId,
    pub type_arguments: Vec<Type>,
    /// A parameter of the child's class, and its value in terms of this reactor. Code there can
    /// also use `bank_index`, the child's position.
    pub arguments: Vec<(usize, Expression)>,
    /// Set for a bank.
    pub width: Option<Width>,
    pub host: Option<At>,
    pub enclave: Option<Enclave>,
    /// `@maxwait`
    pub maxwait: Option<Expression>,
    pub mode: Option<usize>,
}

/// What follows `at`.
#[derive(Clone, Debug)]
pub struct At {
    pub host: lfc_program::Host,
    /// Set if the host's name is that of a parameter, whose value then takes its place.
    pub parameter: Option<usize>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Enclave {
    /// Whether each reactor of a bank is an enclave of its own.
    pub each: bool,
    pub workers: Option<u32>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct PortRef {
    pub child: Option<usize>,
    /// A position among the child's ports, if there is a child.
    pub port: usize,
    pub interleaved: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Connection {
    pub from: Vec<PortRef>,
    pub to: Vec<PortRef>,
    /// `(a)+`
    pub broadcast: bool,
    pub physical: bool,
    pub delay: Option<Expression>,
    /// Where it says `serializer "proto"`.
    pub proto: Option<Span>,
    /// `@absent_after`
    pub absent_after: Option<Expression>,
    pub mode: Option<usize>,
    /// The reactor itself, or the ancestor that it inherits the connection from.
    pub written_in: DefinitionId,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Reaction {
    pub name: Option<Text>,
    pub triggers: Vec<Reference>,
    pub sources: Vec<Reference>,
    pub effects: Vec<Reference>,
    /// `None` if a function of the reaction's name is defined elsewhere.
    pub body: Option<Text>,
    pub deadline: Option<Deadline>,
    pub tardy: Option<Tardy>,
    /// `@stops`
    pub stops: bool,
    pub mode: Option<usize>,
    /// From the keyword to the last effect.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Deadline {
    pub time: Expression,
    /// Empty if none is written.
    pub handler: Text,
    /// Without one, the reaction's body runs even when it is late.
    pub has_handler: bool,
}

/// `tardy`, `STP` or `STAA`.
#[derive(Clone, Debug)]
pub struct Tardy {
    /// The time given to `STP` or `STAA`.
    pub absent_after: Option<Expression>,
    pub handler: Option<Text>,
}

/// Something that a reaction names.
#[derive(Clone, Debug)]
pub struct Reference {
    pub item: Item,
    /// `port as alias`
    pub alias: Option<Text>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Startup,
    Shutdown,
    Reset,
    Port(usize),
    ChildPort { child: usize, port: usize },
    Timer(usize),
    Action(usize),
    Watchdog(usize),
    Mode { mode: usize, history: bool },
}

impl Reactor {
    /// All of its code that has a `self`.
    pub fn bodies(&self) -> impl Iterator<Item = &Text> {
        let of_reactions = self.reactions.iter().flat_map(|reaction| {
            let deadline = reaction.deadline.as_ref().map(|deadline| &deadline.handler);
            let tardy = reaction.tardy.as_ref().and_then(|tardy| tardy.handler.as_ref());
            [reaction.body.as_ref(), deadline, tardy].into_iter().flatten()
        });
        (of_reactions.chain(self.methods.iter().map(|method| &method.body)))
            .chain(self.watchdogs.iter().map(|watchdog| &watchdog.handler))
    }
}

impl Reaction {
    /// Triggers, sources and effects. One item may be among several of them.
    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.triggers.iter().chain(&self.sources).chain(&self.effects)
    }
}

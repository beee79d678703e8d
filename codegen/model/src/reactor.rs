//! A checked reactor class. Inheritance is flattened, with inherited items first, and names are
//! resolved: a `usize` is a position in the matching list of the same reactor, unless it says
//! otherwise. Items written in a mode are in the reactor's lists, and name that mode.

use std::fmt;

use lfc_program::{Formula, OnLoss, Policy, Restart};

use crate::{DefinitionId, Expression, FileId, LanguageRef, Span, Text, Type};

/// A reactor class. Each list is in the order of the source.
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
    /// `reactor Delay<T>`
    pub type_parameters: Vec<TypeParameter>,
    /// Those within its braces.
    pub preambles: Vec<Text>,
    /// What an instantiation can give arguments for.
    pub parameters: Vec<Parameter>,
    /// Its state variables.
    pub states: Vec<State>,
    /// Functions that its code can call, and that see its state.
    pub methods: Vec<Method>,
    /// Inputs and outputs together.
    pub ports: Vec<Port>,
    /// Those of all its modes too.
    pub timers: Vec<Timer>,
    /// Logical and physical ones together.
    pub actions: Vec<Action>,
    /// Limits in physical time, which reactions start and stop.
    pub watchdogs: Vec<Watchdog>,
    /// Empty unless it is a modal reactor.
    pub modes: Vec<Mode>,
    /// The reactors that it contains.
    pub children: Vec<Child>,
    /// Between its own ports and its children's.
    pub connections: Vec<Connection>,
    /// At one tag they run in this order.
    pub reactions: Vec<Reaction>,
}

/// A name that stands for a type, which each instantiation supplies.
#[derive(Clone, Debug)]
pub struct TypeParameter {
    /// As types and code use it.
    pub name: Text,
    /// All of it as written, where there is more than the name: `T: Sync`.
    pub declaration: Option<Text>,
}

/// One named `bank_index` gets the reactor's position in its bank, unless it is given an argument.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// As arguments and code use it.
    pub name: Text,
    /// An untyped parameter whose default is a time has the type `time`.
    pub ty: Option<Type>,
    /// Its value where an instantiation gives none.
    pub default: Option<Expression>,
    /// `@unit`
    pub unit: Option<Text>,
    /// `@file`
    pub is_file: bool,
    /// Set for a hidden one, which stands for arithmetic in the reactor. The runtime computes its
    /// value, and its name has the span of that arithmetic.
    pub formula: Option<Formula>,
}

/// A value that the runtime computes.
#[derive(Clone, Debug)]
pub struct Computed {
    /// In terms of the reactor in which it is written.
    pub formula: Formula,
    /// Where it is written.
    pub span: Span,
}

/// A state variable.
#[derive(Clone, Debug)]
pub struct State {
    /// As code uses it.
    pub name: Text,
    /// If none is written: that of the parameter or the time that initialises it.
    pub ty: Option<Type>,
    /// Its value at the start.
    pub initial: Option<Expression>,
    /// `reset state`: it gets its initial value again when its mode is reset.
    pub reset: bool,
    /// The mode that it is declared in.
    pub mode: Option<usize>,
}

/// A function of a reactor.
#[derive(Clone, Debug)]
pub struct Method {
    /// As code calls it.
    pub name: Text,
    /// `const method`: it promises not to change the state.
    pub is_const: bool,
    /// The name and the type of each.
    pub arguments: Vec<(Text, Option<Type>)>,
    /// The type that it returns.
    pub result: Option<Type>,
    /// Its target code.
    pub body: Text,
    /// `@save` or `@restore`, and where it is written.
    pub hook: Option<(Hook, Span)>,
}

/// When a method is called for a checkpoint. It has no arguments and no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    /// Just before the reactor's state is saved.
    Save,
    /// Just after it is restored.
    Restore,
}

impl fmt::Display for Hook {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if *self == Self::Save { "@save" } else { "@restore" })
    }
}

/// An input or an output.
#[derive(Clone, Debug)]
pub struct Port {
    /// As connections and reactions use it.
    pub name: Text,
    /// Which way its values go.
    pub direction: Direction,
    /// `None` if none is written.
    pub ty: Option<Type>,
    /// Set for a multiport.
    pub width: Option<Width>,
    /// `mutable input`: a reaction may change the value that it gets.
    pub mutable: bool,
    /// `@device`
    pub device: bool,
    /// Where `@tunable` is written.
    pub tunable: Option<Span>,
    /// `@hold`, with its first value.
    pub hold: Option<Computed>,
    /// `@unit`
    pub unit: Option<Text>,
}

/// Which way a port's values go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Into the reactor.
    Input,
    /// Out of the reactor.
    Output,
}

/// The number of channels in a multiport, or of reactors in a bank.
#[derive(Clone, Debug)]
pub struct Width {
    /// Their sum. Empty for `[]`, which the connections decide.
    pub terms: Vec<WidthTerm>,
    /// Where it is written.
    pub span: Span,
}

/// One of the numbers that a width adds up.
#[derive(Clone, Debug)]
pub enum WidthTerm {
    /// `[4]`
    Literal(u32),
    /// `[count]`
    Parameter(usize),
    /// `[widthof(port)]`
    WidthOf(PortRef),
    /// The compiler computes it, so no target sees it run.
    Code(Text),
}

/// A source of events at fixed logical times.
#[derive(Clone, Debug)]
pub struct Timer {
    /// As reactions use it.
    pub name: Text,
    /// The time until its first event. `None` is zero.
    pub offset: Option<Expression>,
    /// The time between its events. With `None` there is only one.
    pub period: Option<Expression>,
    /// The mode that it is declared in.
    pub mode: Option<usize>,
}

/// A source of events that code schedules.
#[derive(Clone, Debug)]
pub struct Action {
    /// As reactions use it.
    pub name: Text,
    /// Whether its events get their tags from the physical clock.
    pub physical: bool,
    /// Of the value that its events carry.
    pub ty: Option<Type>,
    /// Added to the delay of each event.
    pub min_delay: Option<Expression>,
    /// The least time between two of its events.
    pub min_spacing: Option<Expression>,
    /// What becomes of an event that would come sooner than that.
    pub policy: Option<Policy>,
    /// `@keep`
    pub keep: Option<u32>,
    /// Where `@tunable` is written.
    pub tunable: Option<Span>,
    /// The mode that it is declared in.
    pub mode: Option<usize>,
}

/// Runs a handler unless it is stopped or restarted in time.
#[derive(Clone, Debug)]
pub struct Watchdog {
    /// As reactions use it.
    pub name: Text,
    /// The least time from its start until it expires.
    pub timeout: Expression,
    /// What the handler may act on.
    pub effects: Vec<Reference>,
    /// The code that runs when it expires.
    pub handler: Text,
    /// The mode that it is declared in.
    pub mode: Option<usize>,
}

impl Watchdog {
    /// What its handler can name: its effects, and itself. `index` is its position in its reactor.
    pub fn references(&self, index: usize) -> Vec<Reference> {
        let own = Reference { item: Item::Watchdog(index), alias: None, span: self.name.span };
        let others = self.effects.iter().filter(|it| it.item != own.item || it.alias.is_some());
        others.cloned().chain([own.clone()]).collect()
    }
}

/// One of a modal reactor's modes, of which one is active at a time.
#[derive(Clone, Debug)]
pub struct Mode {
    /// As transitions use it.
    pub name: Text,
    /// Whether it is the one that is active at the start.
    pub initial: bool,
}

/// An instantiation.
#[derive(Clone, Debug)]
pub struct Child {
    /// Before the `=`.
    pub name: Text,
    /// Its class.
    pub definition: DefinitionId,
    /// One for each of the class's type parameters.
    pub type_arguments: Vec<Type>,
    /// A parameter of the child's class, and its value in terms of this reactor. Code there can
    /// also use `bank_index`, the child's position.
    pub arguments: Vec<(usize, Expression)>,
    /// Likewise, the arguments that are arithmetic. No target has a part in those.
    pub computed: Vec<(usize, Computed)>,
    /// Set for a bank.
    pub width: Option<Width>,
    /// Where a federate runs.
    pub host: Option<At>,
    /// Set if it has a scheduler of its own.
    pub enclave: Option<Enclave>,
    /// `@realtime`, and where it is written.
    pub realtime: Option<(lfc_program::Realtime, Span)>,
    /// `@maxwait`
    pub maxwait: Option<Expression>,
    /// `@hang_limit`
    pub hang_limit: Option<Expression>,
    /// `@on_loss`, and where its argument is written.
    pub on_loss: Option<(OnLoss, Span)>,
    /// Where `@transient` is written.
    pub transient: Option<Span>,
    /// `@restart`, and where it is written.
    pub restart: Option<(Restart, Span)>,
    /// The mode that it is declared in.
    pub mode: Option<usize>,
}

/// What follows `at`.
#[derive(Clone, Debug)]
pub struct At {
    /// As written, with any user and port.
    pub host: lfc_program::Host,
    /// Set if the host's name is that of a parameter, whose value then takes its place.
    pub parameter: Option<usize>,
    /// Where it is written.
    pub span: Span,
}

/// The options of `@enclave`.
#[derive(Clone, Debug)]
pub struct Enclave {
    /// Whether each reactor of a bank is an enclave of its own.
    pub each: bool,
    /// How many threads run its reactions.
    pub workers: Option<u32>,
    /// Where the attribute is written.
    pub span: Span,
}

/// A port of the reactor, or of one of its children.
#[derive(Clone, Copy, Debug)]
pub struct PortRef {
    /// `None` for the reactor's own port.
    pub child: Option<usize>,
    /// A position among the child's ports, if there is a child.
    pub port: usize,
    /// `interleaved(bank.port)`: the first channel of every reactor comes before any second one.
    pub interleaved: bool,
    /// Where it is written.
    pub span: Span,
}

/// A connection statement, which may join many channels.
#[derive(Clone, Debug)]
pub struct Connection {
    /// The left side. Its channels are paired in order with those of the right.
    pub from: Vec<PortRef>,
    /// The right side.
    pub to: Vec<PortRef>,
    /// `(a)+`
    pub broadcast: bool,
    /// `~>`: a value gets a new tag from the physical clock as it arrives.
    pub physical: bool,
    /// `after`
    pub delay: Option<Expression>,
    /// Where it says `serializer "proto"`.
    pub proto: Option<Span>,
    /// `@keep`
    pub keep: Option<u32>,
    /// `@absent_after`
    pub absent_after: Option<Expression>,
    /// The mode that it is declared in.
    pub mode: Option<usize>,
    /// The reactor itself, or the ancestor that it inherits the connection from.
    pub written_in: DefinitionId,
    /// The whole statement.
    pub span: Span,
}

/// Code that runs at each tag at which one of its triggers is present.
#[derive(Clone, Debug)]
pub struct Reaction {
    /// `reaction name(...)`
    pub name: Option<Text>,
    /// What makes it run.
    pub triggers: Vec<Reference>,
    /// What it may read besides.
    pub sources: Vec<Reference>,
    /// What it may set, schedule or switch to.
    pub effects: Vec<Reference>,
    /// `None` if a function of the reaction's name is defined elsewhere.
    pub body: Option<Text>,
    /// How late it may start.
    pub deadline: Option<Deadline>,
    /// What it does with an input that came after its tag had passed.
    pub tardy: Option<Tardy>,
    /// `@stops`
    pub stops: bool,
    /// `@side_effect`
    pub is_side_effect: bool,
    /// `@settled`
    pub is_settled: bool,
    /// The mode that it is declared in.
    pub mode: Option<usize>,
    /// From the keyword to the last effect.
    pub span: Span,
}

/// A limit on how late a reaction may start.
#[derive(Clone, Debug)]
pub struct Deadline {
    /// How far physical time may be ahead of the tag.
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
    /// Runs in place of the body. Without one, the body runs.
    pub handler: Option<Text>,
}

/// Something that a reaction names.
#[derive(Clone, Debug)]
pub struct Reference {
    /// What the name stands for.
    pub item: Item,
    /// `port as alias`
    pub alias: Option<Text>,
    /// Where it is written.
    pub span: Span,
}

/// What a reaction can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    /// The trigger at the first tag.
    Startup,
    /// The trigger at the last tag.
    Shutdown,
    /// The trigger when the reaction's mode is entered by a reset.
    Reset,
    /// One of the reactor's own.
    Port(usize),
    /// `child.port`
    ChildPort {
        /// A position among the reactor's children.
        child: usize,
        /// A position among that child's ports.
        port: usize,
    },
    /// A trigger only.
    Timer(usize),
    /// A trigger, or an effect if the reaction schedules it.
    Action(usize),
    /// A trigger, or an effect if the reaction starts or stops it.
    Watchdog(usize),
    /// An effect: the reaction may switch to this mode.
    Mode {
        /// The mode that is entered.
        mode: usize,
        /// `history(mode)`: it goes on where it was left, and is not reset.
        history: bool,
    },
}

impl Child {
    /// With no argument or attribute.
    pub fn plain(name: Text, definition: DefinitionId) -> Self {
        let (type_arguments, arguments, computed, width, host, enclave, realtime) =
            Default::default();
        let (maxwait, hang_limit, on_loss, transient, restart, mode) = Default::default();
        Self {
            name,
            definition,
            type_arguments,
            arguments,
            computed,
            width,
            host,
            enclave,
            realtime,
            maxwait,
            hang_limit,
            on_loss,
            transient,
            restart,
            mode,
        }
    }
}

impl Reactor {
    /// A structural one with nothing in it.
    pub fn empty(name: Text, file: FileId) -> Self {
        let (language, host, type_parameters, preambles, parameters, states, methods) =
            Default::default();
        let (ports, timers, actions, watchdogs, modes, children, connections, reactions) =
            Default::default();
        Self {
            name,
            files: vec![file],
            language,
            host,
            type_parameters,
            preambles,
            parameters,
            states,
            methods,
            ports,
            timers,
            actions,
            watchdogs,
            modes,
            children,
            connections,
            reactions,
        }
    }

    /// All of its code that has a `self`.
    pub fn bodies(&self) -> impl Iterator<Item = &Text> {
        let of_reactions = self.reactions.iter().flat_map(Reaction::bodies);
        (of_reactions.chain(self.methods.iter().map(|method| &method.body)))
            .chain(self.watchdogs.iter().map(|watchdog| &watchdog.handler))
    }
}

impl Reaction {
    /// Its own code, and that of its handlers.
    pub fn bodies(&self) -> impl Iterator<Item = &Text> {
        let deadline = self.deadline.as_ref().map(|deadline| &deadline.handler);
        let tardy = self.tardy.as_ref().and_then(|tardy| tardy.handler.as_ref());
        [self.body.as_ref(), deadline, tardy].into_iter().flatten()
    }

    /// Triggers, sources and effects. One item may be among several of them.
    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        self.triggers.iter().chain(&self.sources).chain(&self.effects)
    }
}

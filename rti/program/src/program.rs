//! The lists that make up a program.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use lfc_protocol::{Delay, codec};
use serde::{Deserialize, Serialize};

use crate::{
    ActionId, ConnectionId, FederateId, Host, ModeId, ModuleId, OnLoss, ParameterId, Parameters,
    PartitionId, PortId, Portable, Process, ReactionId, ReactorId, Realtime, Recordable, Restart,
    Settings, TimerId, WatchdogId, units,
};

/// Where a built program keeps its description, below the output folder.
pub const PROGRAM_FILE: &str = "lib/program.bin";
/// In a bundle, the script that starts the program.
pub const BUNDLE_START: &str = "start";
/// In a bundle, the folder of data files. The program works somewhere in it.
pub const BUNDLE_DATA: &str = "data";
/// The variable in which that script leaves the folder that the user was in.
pub const STARTED_IN: &str = "LF_STARTED_IN";

/// Where one that speaks ROS 2 has DDS.
pub const DDS_LIBRARY: &str = "lib/liblfdds.so";

/// Where a module's build lists the members whose bytes mean nothing to a later run, below the
/// output folder. Each line is the positions of a class and of a member.
pub fn unstorable_file(module: &str) -> PathBuf {
    Path::new("lib").join(module).join("unstorable.txt")
}

/// Where a module that is not interpreted is, below the output folder, if a process is to load it.
pub fn library_file(module: &str) -> PathBuf {
    Path::new("lib").join(module).join("module.so")
}

/// What [`PROGRAM_FILE`] holds. Each kind of id is a position in one of its lists.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Program {
    /// The main reactor's.
    pub name: String,
    /// Whether its source has a `federated reactor`. If not, it is one federate.
    pub federated: bool,
    /// What follows the `at` of the main reactor.
    pub host: Option<Host>,
    /// Before the command line changes them.
    pub settings: Settings,
    /// Of every reactor.
    pub parameters: Parameters,
    /// By [`ModuleId`].
    pub modules: Vec<Module>,
    /// By [`FederateId`]. There is at least one.
    pub federates: Vec<Federate>,
    /// This and the next are the placement, which [`Self::place`] sets. No result depends on them.
    pub processes: Vec<Process>,
    /// Whether a launcher starts the processes, which meet through an RTI. If not, there is one.
    pub has_rti: bool,
    /// By [`PartitionId`].
    pub partitions: Vec<Partition>,
    /// What partitions ask for themselves. [`Self::realtime_of`] tells what each gets.
    pub realtime: BTreeMap<PartitionId, Realtime>,
    /// The main reactor first, and parents before their children.
    pub reactors: Vec<Reactor>,
    /// By [`PortId`]. A multiport has one for each channel.
    pub ports: Vec<Port>,
    /// By [`ConnectionId`]. Each joins two single channels.
    pub connections: Vec<Connection>,
    /// By [`TimerId`].
    pub timers: Vec<Timer>,
    /// By [`ActionId`].
    pub actions: Vec<Action>,
    /// By [`WatchdogId`].
    pub watchdogs: Vec<Watchdog>,
    /// By [`ModeId`].
    pub modes: Vec<Mode>,
    /// Those of one reactor stand in the order in which they run.
    pub reactions: Vec<Reaction>,
    /// The reactions that have a deadline and no handler for it, so that they run even when late.
    pub unhandled_deadlines: BTreeSet<ReactionId>,
    /// The file has it after the rest, on which alone the processes of a run must agree.
    #[serde(skip)]
    pub recordable: Recordable,
}

/// A time that may not be known until the program starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Time {
    /// In nanoseconds.
    Fixed(i64),
    /// The value of a parameter, which the command line may change.
    Parameter {
        /// That parameter.
        id: ParameterId,
        /// In nanoseconds.
        default: i64,
    },
    /// One of the `computed_times` of a reactor's class. Never between two partitions.
    Computed {
        /// The one whose creation computes it.
        reactor: ReactorId,
        /// Its position among those times.
        index: u32,
    },
}

/// The compiled classes of one language, for a federate or a bank of them. It is built from a view,
/// and has that view's position.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    /// Of its folders in `lib/` and `src-gen/`.
    pub name: String,
    /// Whether it runs on a thread of an interpreter, which must then start its process.
    pub is_interpreted: bool,
    /// The library in `lib/` that makes it from its folder, if it is not itself a library.
    pub binding: Option<String>,
}

/// A federate, or the whole of a program that is not federated.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Federate {
    /// `a`, or `a[2]` in a bank.
    pub name: String,
    /// The file in `bin/` that runs it, where it has a process to itself.
    pub executable: String,
    /// Its position among the federates with that executable.
    pub bank_index: u32,
    /// What its `at` names. `None` for the launcher's host.
    pub host: Option<Host>,
    /// One for each of its languages. Only the first may be interpreted.
    pub parts: Vec<Part>,
    /// Its `@on_loss`, which beats the program's setting.
    pub on_loss: Option<OnLoss>,
    /// `@transient`. [`Plan::returns`](crate::Plan::returns) tells what a run makes of this and the next.
    pub is_transient: bool,
    /// `@restart`
    pub restart: Option<Restart>,
    /// Why it cannot save its state. `None` if it is built so that it can.
    pub obstacle_to_saving: Option<String>,
    /// Set by [`Program::cut`]: a replay does not run it.
    pub is_cut: bool,
}

/// What one module does for a federate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    /// Modules can serve several federates of a bank.
    pub module: ModuleId,
    /// The reactors that it creates, parents first: those that it runs, and the reactors around
    /// them, which pass parameters down.
    pub reactors: Vec<Creation>,
}

/// How a module creates one reactor.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Creation {
    /// Several modules may create the same one, but only one runs it.
    pub reactor: ReactorId,
    /// Its position among the module's classes.
    pub class: u32,
    /// Its position among the children of its parent's class, in that module.
    pub child: u32,
}

/// Reactors that share a scheduler and so a current tag: a federate, or an enclave. A federate's own
/// comes before those of its enclaves.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Partition {
    /// For messages.
    pub name: String,
    /// The one that it is, or is an enclave of.
    pub federate: FederateId,
    /// Overrides the program's setting.
    pub workers: Option<u32>,
    /// How long past a tag's time it waits for its inputs. Under decentralized coordination every
    /// federate has one, and otherwise only what has a `@maxwait`.
    pub maxwait: Option<Time>,
}

/// An instance. Each member of a bank is one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reactor {
    /// `b`, or `b[2]` in a bank.
    pub name: String,
    /// `None` for the main reactor.
    pub parent: Option<Parent>,
    /// `None` if it only passes parameters down. It then has no members, reactions or modes.
    pub partition: Option<PartitionId>,
    /// The one that runs it, if it has a partition.
    pub module: Option<ModuleId>,
    /// The innermost mode around it, of any ancestor. That mode is in the same partition.
    pub mode: Option<ModeId>,
    /// These four follow the lists of its class.
    pub members: Vec<Member>,
    /// For each instantiation, how many children it makes.
    pub bank_widths: Vec<u32>,
    /// Its own, as opposed to those around it.
    pub modes: Vec<ModeId>,
    /// In the order of their declaration.
    pub watchdogs: Vec<WatchdogId>,
    /// The innermost `@hang_limit` around it: how long each of its reactions may run.
    pub hang_limit: Option<Time>,
}

/// Where a reactor was instantiated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Parent {
    /// It comes before its children in [`Program::reactors`].
    pub reactor: ReactorId,
    /// The position of the instantiation in the parent's class.
    pub child: u32,
    /// 0 outside a bank.
    pub bank_index: u32,
}

/// Something of a reactor's that holds values for its reactions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Member {
    /// Ports in the reactor's own partition and module. Where reactions use a port of a child in
    /// another, the reactor has a port that stands in for it, and a connection joins the two.
    Ports(Vec<PortId>),
    /// Logical or physical.
    Action(ActionId),
}

/// One channel of a port.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Port {
    /// Its reactor has a partition: connections bypass the ports of those that have none.
    pub reactor: ReactorId,
    /// The member of that reactor which gives the port's type.
    pub member: u32,
    /// `out`, or `out[2]` in a multiport.
    pub name: String,
    /// `@device`
    pub device: bool,
    /// With `@hold`, the hidden parameter of its reactor that has its first value.
    pub hold: Option<u32>,
}

/// From one channel of a port to one of another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Connection {
    /// Its origin.
    pub from: PortId,
    /// Its destination.
    pub to: PortId,
    /// Its `after`; several where it bypasses ports.
    pub delays: Vec<Time>,
    /// `~>`: values take their tags from the clock when they arrive.
    pub physical: bool,
    /// The mode that it is written in, or else the one around the reactor that it is written in.
    pub mode: Option<ModeId>,
    /// Set where values travel as bytes: between federates, and between ports of one federate that
    /// keep their values differently.
    pub wire: Option<Wire>,
    /// Set if it is physical, leads to another partition, has a wire between `@device` ports, or
    /// has a delay in a federate that saves its state.
    pub stored: Stored,
    /// How long past a tag's time, and past any `maxwait`, its receiver waits for it. The longest
    /// counts, and with none there is no bound.
    pub absent_after: Vec<Time>,
    /// `@keep`: how many of its values may be overdue at once. The source gives it only with `~>`.
    pub keep: Option<u32>,
    /// `file.lf:line`, if it leads from one partition to another.
    pub location: String,
}

/// How a connection's values become bytes, and values again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wire {
    /// Both ends use it.
    pub encoding: Encoding,
    /// The types of the two ends, where they differ. The runtime converts the bytes.
    pub widening: Option<(Portable, Portable)>,
    /// Whether both ends keep values alike behind a token, which they can share in one process.
    pub can_share: bool,
    /// Where one end has no type: the spelling of the other's, which it takes.
    pub adopted: Option<String>,
    /// The type as its receiver writes it, or else its sender. It is set only at a transient
    /// federate, where a rebuild must keep it.
    pub spelling: String,
}

impl Wire {
    /// One that converts and shares nothing.
    pub fn new(encoding: Encoding) -> Self {
        Self { encoding, widening: None, can_share: false, adopted: None, spelling: String::new() }
    }
}

/// How a recording keeps the values of an action or a connection.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stored {
    /// `None` unless the type is portable. With it, a value can be shown.
    pub ty: Option<Portable>,
    /// To be tried in order. Values that travel as bytes are kept as those.
    pub encodings: Vec<Encoding>,
}

/// Recordings hold these, so new ones go at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Encoding {
    /// The wire format of the port's portable type.
    Portable = 0,
    /// Whatever the language, the same at both ends, makes of its own type.
    Native = 1,
    /// A Protocol Buffers message.
    Proto = 2,
    /// Between `@device` ports of two processes, which share the memory where they can.
    Device = 3,
    /// JSON that shows a viewer an interpreter's own value, or the start of a large one.
    Sketch = 4,
}

// In what follows, `mode` is the innermost mode around the item, of its reactor or an ancestor.

/// A `timer` of one reactor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Timer {
    /// The one that declares it.
    pub reactor: ReactorId,
    /// It fires only while this is active.
    pub mode: Option<ModeId>,
    /// From the start, or from the entry into its mode.
    pub offset: Time,
    /// 0 for a timer that fires once.
    pub period: Time,
}

/// An `action` of one reactor, or the physical one that the compiler puts behind a tunable input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Action {
    /// The one that declares it.
    pub reactor: ReactorId,
    /// Its position in [`Reactor::members`].
    pub member: u32,
    /// Without its reactor's.
    pub name: String,
    /// It can be scheduled only while this is active.
    pub mode: Option<ModeId>,
    /// Whether its events take their tags from the clock.
    pub physical: bool,
    /// Added to the delay of each event.
    pub min_delay: Time,
    /// The least time between two events.
    pub min_spacing: Option<Time>,
    /// What becomes of an event that comes too soon after the last or, with no spacing, on the tag
    /// of another.
    pub policy: Policy,
    /// `@keep`, on a physical one: how many of its events may be overdue at once.
    pub keep: Option<u32>,
    /// For events that come from outside.
    pub stored: Stored,
    /// `@tunable`: the run's owner may give it values.
    pub is_tunable: bool,
    /// Behind a tunable input: the port that its events make present. It has no slot of its own then.
    pub input: Option<PortId>,
}

/// What becomes of an action's event that clashes with an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Policy {
    /// It moves to the first tag that is allowed.
    Defer,
    /// It is not scheduled.
    Drop,
    /// The earlier one takes its value. If that has happened already, it is deferred.
    Replace,
    /// It keeps its tag, and the earlier one is withdrawn.
    Update,
}

/// A `watchdog` of one reactor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Watchdog {
    /// The one that declares it.
    pub reactor: ReactorId,
    /// Without its reactor's.
    pub name: String,
    /// The innermost one around it.
    pub mode: Option<ModeId>,
    /// What each start adds its own extra to.
    pub timeout: Time,
    /// Of its handler.
    pub effects: Vec<Effect>,
}

/// A `mode` of one reactor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mode {
    /// The one that declares it.
    pub reactor: ReactorId,
    /// True for one mode of each reactor that has modes.
    pub initial: bool,
}

/// A `reaction` of one reactor.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reaction {
    /// The one that declares it.
    pub reactor: ReactorId,
    /// Its position in the class.
    pub index: u32,
    /// `file.lf:line`, for messages at run time.
    pub location: String,
    /// It runs only while this is active.
    pub mode: Option<ModeId>,
    /// It runs once at each tag at which any of them is present.
    pub triggers: Vec<Trigger>,
    /// Ports and actions that it reads without being triggered.
    pub sources: Vec<Trigger>,
    /// All that it may set, schedule, start or change to.
    pub effects: Vec<Effect>,
    /// How far the clock may be past the tag when it starts.
    pub deadline: Option<Time>,
    /// It matters only where a wait for an input is bounded.
    pub tardy: Tardy,
    /// Whether it might request a stop. Only a program of several partitions says.
    pub may_stop: bool,
    /// Likewise, whether it might make its federate leave the run.
    pub may_leave: bool,
    /// `@side_effect`: a recovery does not run it again. It has no effects.
    pub is_side_effect: bool,
    /// `@settled`: it runs only when its time has settled.
    pub is_settled: bool,
    /// Whether its body may go on after it has returned to an interpreter's event loop.
    pub awaits: bool,
}

/// What a reaction names in its parentheses, or among its sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "they are LF's words")]
pub enum Trigger {
    Startup,
    Shutdown,
    Reset,
    Port(PortId),
    Timer(TimerId),
    Action(ActionId),
    Watchdog(WatchdogId),
}

/// What follows the `->` of a reaction or a watchdog.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "they are LF's words")]
pub enum Effect {
    Port(PortId),
    Action(ActionId),
    Watchdog(WatchdogId),
    Mode(ModeId),
}

/// What a reaction does when an input comes after its tag has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tardy {
    /// Runs its body, after a warning.
    Report,
    /// Runs its body.
    Accept,
    /// Runs its handler.
    Handle,
}

impl Connection {
    /// Whether a value arrives at the tag at which it is sent.
    pub fn is_instant(&self) -> bool {
        !self.physical && self.delays.iter().all(|&time| time == Time::Fixed(units::NEVER))
    }

    /// All its `delays` in a row. `value_of` gives each in nanoseconds.
    pub fn delay(&self, value_of: impl Fn(Time) -> i64) -> Delay {
        let delays = self.delays.iter().filter(|&&time| time != Time::Fixed(units::NEVER));
        delays.fold(Delay::NONE, |path, &time| path.then(Delay::of(value_of(time))))
    }
}

impl Program {
    /// The contents of [`PROGRAM_FILE`].
    pub fn to_bytes(&self) -> Vec<u8> {
        codec::encode(&(self, &self.recordable))
    }

    /// The reverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, codec::DecodeError> {
        let (program, recordable) = codec::decode(bytes)?;
        Ok(Self { recordable, ..program })
    }

    /// `Main.a.b[2]`
    pub fn reactor_name(&self, id: ReactorId) -> String {
        let reactor = &self.reactors[id];
        match reactor.parent {
            Some(parent) => format!("{}.{}", self.reactor_name(parent.reactor), reactor.name),
            None => reactor.name.clone(),
        }
    }

    /// `Main.a.out[2]`
    pub fn port_name(&self, id: PortId) -> String {
        format!("{}.{}", self.reactor_name(self.ports[id].reactor), self.ports[id].name)
    }

    /// `a.b[2]`, or `a.b[2].member`. It has the main reactor's name only where it would be empty.
    pub fn path(&self, id: ReactorId, member: Option<&str>) -> String {
        let reactor = &self.reactors[id];
        match (reactor.parent, member) {
            (None, member) => member.unwrap_or(&reactor.name).into(),
            (Some(parent), None) => self.path(parent.reactor, Some(&reactor.name)),
            (Some(_), Some(member)) => format!("{}.{member}", self.path(id, None)),
        }
    }

    /// `a.out[2]`, as [`Self::path`] has it.
    pub fn port_path(&self, id: PortId) -> String {
        self.path(self.ports[id].reactor, Some(&self.ports[id].name))
    }

    /// `a.b.request`, likewise.
    pub fn action_path(&self, id: ActionId) -> String {
        self.path(self.actions[id].reactor, Some(&self.actions[id].name))
    }

    /// `` `a.out -> b.in` ``, for messages.
    pub fn connection_name(&self, id: ConnectionId) -> String {
        let Connection { from, to, physical, .. } = self.connections[id];
        let arrow = if physical { "~>" } else { "->" };
        format!("`{} {arrow} {}`", self.port_path(from), self.port_path(to))
    }

    /// ``reaction 2 of `Main.a` (a.lf:9)``, for messages.
    pub fn describe_reaction(&self, id: ReactionId) -> String {
        let Reaction { reactor, index, location, .. } = &self.reactions[id];
        format!("reaction {} of `{}` ({location})", index + 1, self.reactor_name(*reactor))
    }

    /// The warning for what the coordinator has counted. `None` if there is no such connection.
    pub fn describe_undelivered(&self, (connection, count): (u32, i64)) -> Option<String> {
        self.connections.get(connection as usize)?;
        let messages = if count == 1 { "message" } else { "messages" };
        let name = self.connection_name(ConnectionId(connection));
        Some(format!("the run ended before {count} {messages} on {name} could arrive"))
    }

    /// The partition of a reactor that has ports, reactions or other contents.
    pub fn partition_of(&self, id: ReactorId) -> PartitionId {
        self.reactors[id].partition.expect("only reactors with a partition have contents")
    }

    /// The federate of a reactor that has a partition.
    pub fn federate_of(&self, id: ReactorId) -> FederateId {
        self.partitions[self.partition_of(id)].federate
    }

    /// A federate's own partition, and then those of its enclaves.
    pub fn partitions_of(&self, id: FederateId) -> impl Iterator<Item = PartitionId> {
        let all = PartitionId::all(&self.partitions);
        all.filter(move |(_, it)| it.federate == id).map(|(id, _)| id)
    }

    /// Whether its ends may be at different tags.
    pub fn crosses_partitions(&self, connection: &Connection) -> bool {
        let partition = |port: PortId| self.partition_of(self.ports[port].reactor);
        partition(connection.from) != partition(connection.to)
    }
}

//! The partition's part of the wiring, with all that each piece of work needs in one place. Entries
//! for other partitions are never used.

use lfc_program::{
    ActionId, ConnectionId, Kind, ModeId, Node, NodeId, PartitionId, Plan, Policy, Route, SignalId,
    SourceId, Step, Time,
};
use lfc_protocol::Delay;

use crate::ready::Group;
use crate::{Host, Job};

/// For a node: what a plain step needs, in one cache line.
#[repr(align(64))]
pub(crate) struct Task<H: Host> {
    /// Set for a reaction with no deadline.
    pub plain: Option<H::Call>,
    /// Bits of its [`Group`]'s word: the later nodes of its stage, or its own if that goes on into the
    /// next word.
    pub company: u64,
    /// Those of the ports that it may set which are not [listed](Host::is_listed). The first is in
    /// place, which spares each link of a chain a load.
    pub first_output: Option<Output<H::Slot>>,
    pub other_outputs: Box<[Output<H::Slot>]>,
    /// One of the others, which stands for their list.
    pub listed: Option<H::Slot>,
}

#[derive(Clone, Copy)]
pub(crate) enum Work {
    Reaction(Job),
    /// A reaction that runs beside no other, since it awaits, or is `@settled` and has this source.
    Single(Job, Option<SourceId>),
    Transfer(Transfer),
}

#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub connection: ConnectionId,
    pub route: Route,
    pub delay: Delay,
    /// Whether [`Host::encode`] is left to the driver.
    pub may_wait: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Output<Slot> {
    pub slot: Slot,
    pub signal: SignalId,
    /// The two fields of its group in [`Tables::only`], which has padding.
    base: u32,
    bits: u64,
}

impl<Slot> Output<Slot> {
    #[inline(always)]
    pub(crate) fn only(&self) -> Group {
        Group { base: self.base, bits: self.bits }
    }
}

/// For a signal.
pub(crate) struct Line<Slot> {
    pub slot: Option<Slot>,
    /// What it triggers outside modes, and whether it also triggers something in one.
    pub triggers: Box<[Group]>,
    pub has_modal_triggers: bool,
    pub action: Option<Action>,
    /// The source and delay of one that is logical, in no mode, and has no spacing.
    pub plain_action: Option<(SourceId, i64)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Action {
    pub source: SourceId,
    pub mode: Option<ModeId>,
    pub min_delay: i64,
    /// Negative for none.
    pub min_spacing: i64,
    pub policy: Policy,
    pub is_physical: bool,
    pub is_kept: bool,
}

impl Action {
    /// Of one of the host's own partition.
    pub(crate) fn new(plan: &Plan, host: &impl Host, id: ActionId) -> Self {
        let action = &plan.program.actions[id];
        Self {
            source: plan.wiring.action(id),
            mode: action.mode,
            min_delay: time(plan, host, action.min_delay),
            min_spacing: action.min_spacing.map_or(-1, |it| time(plan, host, it)),
            policy: action.policy,
            is_physical: action.physical,
            is_kept: action.keep.is_some(),
        }
    }
}

/// For a source.
#[derive(Clone, Copy)]
pub(crate) struct Feed<Slot> {
    pub signal: SignalId,
    /// These two are copies, as in [`Output`].
    pub slot: Option<Slot>,
    pub only: Group,
    pub cause: Cause,
}

#[derive(Clone, Copy)]
pub(crate) enum Cause {
    Action,
    Connection(ConnectionId),
    Period(i64),
    ModeStart(ModeId),
    Other,
    /// It has `@keep`.
    Kept,
    /// Its events may hold bytes, from [`Scheduler::tune`](crate::Scheduler::tune).
    Tunable,
    /// It comes from outside, and the host is to hear of it.
    Observed,
    /// The recording's events take the place of its own.
    Muted,
    /// Stands for all that the recording has at a tag.
    Recording,
}

pub(crate) struct Tables<H: Host> {
    pub tasks: Vec<Task<H>>,
    /// These two are for each node too.
    pub work: Vec<Work>,
    pub stages: Vec<u32>,
    pub lines: Vec<Line<H::Slot>>,
    /// For each signal too: all that it triggers, or [`Group::NONE`] if that takes several groups or
    /// some is in a mode. A wide multiport's part of it fits the cache, as its lines would not.
    pub only: Vec<Group>,
    /// The last is that of a recording.
    pub feeds: Vec<Feed<H::Slot>>,
}

pub(crate) fn time(plan: &Plan, host: &impl Host, time: Time) -> i64 {
    match time {
        Time::Computed { reactor, index } => host.computed_time(reactor, index),
        _ => plan.options.least(time),
    }
}

impl<H: Host> Tables<H> {
    pub(crate) fn new(plan: &Plan, partition: PartitionId, host: &H) -> Self {
        let (program, wiring) = (&plan.program, &plan.wiring);
        // The host can compute only its own times.
        let time = |owner, it| if owner == partition { time(plan, host, it) } else { 0 };
        let work = |node: &Node| match node.step {
            Step::Reaction(id) => {
                let deadline = program.reactions[id]
                    .deadline
                    .filter(|_| !plan.options.settings.ignores_deadlines);
                let deadline = deadline.map_or(-1, |it| time(node.partition, it));
                let job = Job::new(id, deadline, program.unhandled_deadlines.contains(&id));
                match &program.reactions[id] {
                    it if it.is_settled => {
                        Work::Single(job, Some(wiring.source(Kind::Settled(id))))
                    }
                    it if it.awaits => Work::Single(job, None),
                    _ => Work::Reaction(job),
                }
            }
            Step::Connection(connection) => {
                let delay = program.connections[connection].delay(|it| time(node.partition, it));
                let may_wait = host.may_wait_to_encode(connection);
                Work::Transfer(Transfer {
                    connection,
                    route: wiring.route(connection),
                    delay,
                    may_wait,
                })
            }
        };

        let lines = SignalId::all(&wiring.signals).map(|(id, signal)| {
            let is_own = signal.partition == partition;
            let triggers = signal.triggers.iter().copied().filter(|_| is_own);
            let is_modal = |node: NodeId| wiring.nodes[node].mode.is_some();
            let action = match signal.kind {
                Kind::Action(id) if is_own => Some(Action::new(plan, host, id)),
                _ => None,
            };
            let has_slot = is_own && matches!(signal.kind, Kind::Port(_) | Kind::Action(_));
            let is_plain = |it: &Action| !it.is_physical && it.mode.is_none() && it.min_spacing < 0;
            Line {
                slot: has_slot.then(|| host.slot(id)),
                triggers: Group::all(triggers.clone().filter(|&node| !is_modal(node))),
                has_modal_triggers: triggers.into_iter().any(is_modal),
                plain_action: action.filter(is_plain).map(|it| (it.source, it.min_delay)),
                action,
            }
        });
        let lines: Vec<_> = lines.collect();
        let only = lines.iter().map(|line| match *line.triggers {
            [] if !line.has_modal_triggers => Group::default(),
            [only] if !line.has_modal_triggers => only,
            _ => Group::NONE,
        });
        let only: Vec<_> = only.collect();

        let work: Vec<_> = wiring.nodes.iter().map(work).collect();
        let tasks = NodeId::all(&wiring.nodes).map(|(id, node)| {
            let own = Group::of(id);
            let plain = match work[id.index()] {
                Work::Reaction(Job { reaction, deadline: ..0, .. }) => Some(host.call(reaction)),
                _ => None,
            };
            let end = wiring.nodes.partition_point(|other| other.stage <= node.stage);
            let later = !(own.bits | (own.bits - 1));
            let company = match Group::of(NodeId::new(end - 1)) {
                last if last.base == own.base => later & (last.bits | (last.bits - 1)),
                _ => own.bits,
            };
            let outputs = node.outputs.iter().filter_map(|&signal| {
                let (slot, only) = (lines[signal.index()].slot, only[signal.index()]);
                Some(Output { slot: slot?, signal, base: only.base, bits: only.bits })
            });
            let (listed, outputs): (Vec<_>, Vec<_>) =
                outputs.partition(|it| host.is_listed(it.slot));
            let (mut outputs, listed) = (outputs.into_iter(), listed.first().map(|it| it.slot));
            let (first_output, other_outputs) = (outputs.next(), outputs.collect());
            Task { plain, company, first_output, other_outputs, listed }
        });

        let feed = |signal: SignalId, cause| {
            let (slot, only) = (lines[signal.index()].slot, only[signal.index()]);
            Feed { signal, slot, only, cause }
        };
        let feeds = wiring.sources.iter().map(|source| {
            let signal = &wiring.signals[source.signal];
            let cause = match (source.connection, signal.kind) {
                (Some(connection), _) => Cause::Connection(connection),
                _ if source.action.is_some_and(|id| program.actions[id].is_tunable) => {
                    Cause::Tunable
                }
                (_, Kind::Action(_)) => Cause::Action,
                (_, Kind::Timer(id)) => match time(signal.partition, program.timers[id].period) {
                    period @ 1.. => Cause::Period(period),
                    _ => Cause::Other,
                },
                (_, Kind::Startup((_, Some(mode)))) => Cause::ModeStart(mode),
                _ => Cause::Other,
            };
            feed(source.signal, cause)
        });
        let feeds = feeds.chain([feed(SignalId(0), Cause::Recording)]);
        let stages = wiring.nodes.iter().map(|node| node.stage).collect();
        Self { tasks: tasks.collect(), feeds: feeds.collect(), work, stages, lines, only }
    }
}

//! Random programs. Times are a few nanoseconds, so that tags often meet.

use std::fmt;

use fastrand::Rng;
use lfc_program::*;

pub(crate) struct Scenario {
    pub plan: Plan,
    /// For flow control. The least holds four messages.
    pub window: u64,
    /// Without promises, grants alone must be enough.
    pub promises: bool,
    /// Of the reactions that may request a stop, one run in this many does; 0 for none.
    pub stop_odds: u64,
    /// How often a reactor can have effects. Without a limit, microsteps could go on for ever.
    pub fuel: u32,
    /// The times at which threads schedule or set each physical action, the latest first.
    pub interrupts: Vec<(i64, ActionId)>,
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (program, Settings { timeout, fast, decentralized, .. }) =
            (&self.plan.program, &self.plan.options.settings);
        let Self { window, promises, .. } = self;
        writeln!(f, "timeout {timeout:?}, fast {fast}, decentralized {decentralized}")?;
        let stop_delay = self.plan.options.settings.stop_delay;
        let ready = self.plan.options.settings.starts_ready;
        writeln!(
            f,
            "window {window}, promises {promises}, stop delay {stop_delay}, ready {ready}"
        )?;
        for (id, reactor) in ReactorId::all(&program.reactors) {
            writeln!(f, "{} in f{}", reactor.name, program.partition_of(id).index())?;
        }
        program.partitions.iter().try_for_each(|it| writeln!(f, "{it:?}"))?;
        program.connections.iter().try_for_each(|it| writeln!(f, "{it:?}"))?;
        program.actions.iter().try_for_each(|it| writeln!(f, "{it:?}"))?;
        program.reactions.iter().try_for_each(|it| writeln!(f, "{it:?}"))
    }
}

/// So far off that a cycle which crept to it, one delay a lap, would never arrive.
const DISTANT: i64 = 1 << 40;

struct Builder<'a> {
    rng: &'a mut Rng,
    program: Program,
    is_physical: bool,
    /// Whether some waits are bounded, though coordination is centralized.
    has_bounds: bool,
    can_stop: bool,
    /// For each reactor.
    outputs: Vec<Vec<PortId>>,
    inputs: Vec<Vec<PortId>>,
}

pub(crate) fn generate(rng: &mut Rng) -> Scenario {
    let decentralized = one_in(rng, 4);
    let settings = Settings {
        timeout: pick(rng, &[None, None, Some(0), Some(10), Some(30), Some(60), Some(DISTANT)]),
        // No message is tardy in a fast run.
        fast: one_in(rng, if decentralized { 8 } else { 2 }),
        decentralized,
        starts_ready: one_in(rng, 5),
        stop_delay: pick(rng, &[0, 0, 0, 1, 4]),
        ..Settings::default()
    };
    let program = Program { federated: true, settings: settings.clone(), ..Program::default() };
    let is_physical = one_in(rng, if settings.fast { 3 } else { 2 });
    let has_bounds = !decentralized && one_in(rng, 3);
    let stop_odds = pick(rng, &[0, 0, 4, 30]);
    let mut builder = Builder {
        rng,
        program,
        is_physical,
        has_bounds,
        can_stop: stop_odds > 0,
        outputs: vec![],
        inputs: vec![],
    };
    builder.add_reactors();
    builder.add_connections();
    for reactor in 0..builder.program.reactors.len() {
        builder.add_contents(ReactorId::new(reactor));
    }
    let mut program = builder.program;
    break_loops(&mut program, rng);
    make_tunables(&mut program);

    let physical = ActionId::all(&program.actions).filter(|(_, action)| action.physical);
    let mut interrupts = vec![];
    for (id, _) in physical {
        interrupts.extend((0..rng.usize(0..8)).map(|_| (rng.i64(0..50), id)));
    }
    interrupts.sort_by(|a, b| b.cmp(a));
    let options = Options { settings, ..Options::default() };
    let mut plan = Plan::new(program, options).expect("its loops are broken");
    // These programs are too small to need junctions.
    let widest = pick(rng, &[1, 2, usize::MAX]);
    plan.lookahead =
        Lookahead::with_widest_reach(&plan.program, &plan.wiring, &plan.options, widest);
    Scenario {
        plan,
        window: pick(rng, &[4, 4, 4, lfc_protocol::WINDOW]),
        promises: !one_in(rng, 5),
        stop_odds,
        // It takes several messages to fill a physical connection.
        fuel: pick(rng, if is_physical { &[10, 25, 40] } else { &[3, 10, 25] }),
        interrupts,
    }
}

/// Of every four physical actions, one becomes tunable, and one a tunable input.
fn make_tunables(program: &mut Program) {
    for id in (0..program.actions.len()).map(ActionId::new) {
        let action = &mut program.actions[id];
        action.is_tunable = action.physical && id.0 % 4 < 2;
        if !action.is_tunable || id.0 % 4 == 0 {
            continue;
        }
        let port = Port {
            reactor: action.reactor,
            member: 0,
            name: String::new(),
            device: false,
            hold: None,
        };
        let port = PortId::push(&mut program.ports, port);
        (action.input, action.min_delay) = (Some(port), Time::Fixed(0));
        (action.min_spacing, action.policy, action.keep) = (None, Policy::Defer, None);
        for reaction in &mut program.reactions {
            reaction.effects.retain(|&it| it != Effect::Action(id));
            let triggers = reaction.triggers.iter_mut().filter(|it| **it == Trigger::Action(id));
            triggers.for_each(|it| *it = Trigger::Port(port));
        }
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn one_in(rng: &mut Rng, odds: u32) -> bool {
    rng.u32(..odds) == 0
}

/// Delays one connection of each causality loop. Loops of federates that are not loops of reactions
/// stay, with no delay.
fn break_loops(program: &mut Program, rng: &mut Rng) {
    while let Err(CausalityLoop { steps }) = check_causality(program) {
        let connections = steps.into_iter().filter_map(|step| match step {
            Step::Connection(id) => Some(id),
            Step::Reaction(_) => None,
        });
        let id = pick(rng, &connections.collect::<Vec<_>>());
        program.connections[id].delays = vec![Time::Fixed(pick(rng, &[0, 0, 1, 4]))];
    }
}

impl Builder<'_> {
    fn time(&mut self, choices: &[i64]) -> Time {
        Time::Fixed(pick(self.rng, choices))
    }

    fn bound(&mut self, choices: &[i64]) -> Option<Time> {
        let is_given =
            self.program.settings.decentralized || (self.has_bounds && one_in(self.rng, 3));
        is_given.then(|| self.time(choices))
    }

    fn keep(&mut self, is_physical: bool) -> Option<u32> {
        pick(self.rng, &[None, None, None, Some(1), Some(1), Some(3)]).filter(|_| is_physical)
    }

    fn add_reactors(&mut self) {
        for index in 0..self.rng.usize(2..=5) {
            let maxwait = self.bound(&[0, 3, 20, units::FOREVER]);
            let (name, federate) = (format!("f{index}"), FederateId::new(index));
            self.program.federates.push(Federate { name: name.clone(), ..Federate::default() });
            let partition = Partition { name, federate, workers: None, maxwait };
            let partition = PartitionId::push(&mut self.program.partitions, partition);
            for _ in 0..pick(self.rng, &[1, 1, 2]) {
                let reactor = Reactor {
                    name: format!("r{}", self.program.reactors.len()),
                    parent: None,
                    partition: Some(partition),
                    module: None,
                    mode: None,
                    members: vec![],
                    bank_widths: vec![],
                    modes: vec![],
                    watchdogs: vec![],
                    hang_limit: None,
                };
                let id = ReactorId::push(&mut self.program.reactors, reactor);
                let outputs = (0..self.rng.usize(1..=2)).map(|_| self.add_port(id)).collect();
                self.outputs.push(outputs);
                self.inputs.push(vec![]);
            }
        }
    }

    fn add_port(&mut self, reactor: ReactorId) -> PortId {
        let name = format!("p{}", self.program.ports.len());
        PortId::push(
            &mut self.program.ports,
            Port { reactor, member: 0, name, device: false, hold: None },
        )
    }

    /// Some start at an input, as those do that pass through a level of hierarchy.
    fn add_connections(&mut self) {
        let reactors = self.program.reactors.len();
        let physical_odds = pick(self.rng, &[6, 2, 2]);
        for _ in 0..self.rng.usize(1..=2 * reactors) {
            let from = PortId::new(self.rng.usize(..self.program.ports.len()));
            let receiver = self.rng.usize(..reactors);
            let to = self.add_port(ReactorId::new(receiver));
            self.inputs[receiver].push(to);
            let delays =
                (0..pick(self.rng, &[0, 0, 0, 1, 1, 2])).map(|_| self.time(&[0, 1, 3, 25]));
            let delays = delays.collect();
            let partition =
                |port: PortId| self.program.partition_of(self.program.ports[port].reactor);
            // Within a federate, only a change of language or of type takes a wire.
            let has_wire = partition(from) != partition(to) || one_in(self.rng, 3);
            let physical = self.is_physical && one_in(self.rng, physical_odds);
            let mut connection = Connection {
                from,
                to,
                delays,
                physical,
                keep: self.keep(physical),
                mode: None,
                wire: has_wire.then(|| self.wire()),
                stored: Default::default(),
                absent_after: Vec::from_iter(self.bound(&[0, 0, 5, units::FOREVER])),
                location: String::new(),
            };
            // A value that is skipped is never decoded, so it cannot be a loan of a device's memory.
            if let Some(wire) = connection.wire.as_mut().filter(|_| connection.keep.is_some()) {
                wire.encoding = Encoding::Portable;
            }
            self.program.connections.push(connection);
        }
    }

    fn wire(&mut self) -> Wire {
        let is_device = one_in(self.rng, 3);
        let encoding = if is_device { Encoding::Device } else { Encoding::Portable };
        Wire { can_share: !is_device && !one_in(self.rng, 4), ..Wire::new(encoding) }
    }

    fn add_contents(&mut self, reactor: ReactorId) {
        if one_in(self.rng, 5) {
            let modes = [true, false].map(|initial| Mode { reactor, initial });
            let modes = modes.map(|mode| ModeId::push(&mut self.program.modes, mode));
            self.program.reactors[reactor].modes = modes.into();
        }
        let modes = self.program.reactors[reactor].modes.clone();
        let scopes: Vec<_> = modes.iter().map(|&mode| Some(mode)).chain([None]).collect();

        let mut triggers = vec![(Trigger::Startup, None), (Trigger::Shutdown, None)];
        let mut effects: Vec<_> = modes.iter().map(|&mode| Effect::Mode(mode)).collect();
        triggers.extend(modes.iter().map(|&mode| (Trigger::Reset, Some(mode))));
        for _ in 0..self.rng.usize(0..=1) {
            let mode = pick(self.rng, &scopes);
            triggers.push((Trigger::Timer(self.add_timer(reactor, mode)), mode));
        }
        for _ in 0..self.rng.usize(0..=2) {
            let physical = self.is_physical && one_in(self.rng, 3);
            let mode = pick(self.rng, &scopes).filter(|_| !physical);
            let action = self.add_action(reactor, mode, physical);
            triggers.push((Trigger::Action(action), mode));
            effects.push(Effect::Action(action));
        }
        if self.is_physical && one_in(self.rng, 8) {
            let timeout = self.time(&[1, 8]);
            let watchdog =
                Watchdog { reactor, name: String::new(), mode: None, timeout, effects: vec![] };
            let id = WatchdogId::push(&mut self.program.watchdogs, watchdog);
            triggers.push((Trigger::Watchdog(id), None));
            effects.push(Effect::Watchdog(id));
        }
        triggers.extend(self.inputs[reactor.index()].iter().map(|&it| (Trigger::Port(it), None)));
        effects.extend(self.outputs[reactor.index()].iter().map(|&port| Effect::Port(port)));

        for index in 0..self.rng.u32(1..=4) {
            let mode = pick(self.rng, &scopes);
            let visible = triggers.iter().filter(|(_, scope)| scope.is_none() || *scope == mode);
            let mut reaction = Reaction {
                reactor,
                index,
                location: String::new(),
                mode,
                triggers: vec![],
                sources: vec![],
                effects: effects.iter().copied().filter(|_| self.rng.bool()).collect(),
                deadline: one_in(self.rng, 8).then(|| self.time(&[0, units::FOREVER - 9])),
                tardy: pick(self.rng, &[Tardy::Report, Tardy::Accept, Tardy::Handle]),
                may_stop: self.can_stop && one_in(self.rng, 3),
                may_leave: false,
                is_side_effect: false,
                is_settled: false,
                awaits: false,
            };
            for &(trigger, _) in visible {
                match (self.rng.u32(..10), trigger) {
                    (0..=3, _) => reaction.triggers.push(trigger),
                    (4, Trigger::Port(_)) => reaction.sources.push(trigger),
                    _ => {}
                }
            }
            self.program.reactions.push(reaction);
        }
    }

    fn add_timer(&mut self, reactor: ReactorId, mode: Option<ModeId>) -> TimerId {
        let periods: &[i64] = match self.program.settings.timeout {
            None => &[0],
            Some(DISTANT) => &[0, DISTANT / 4],
            Some(_) => &[0, 1, 3, 10],
        };
        let timer =
            Timer { reactor, mode, offset: self.time(&[0, 1, 7]), period: self.time(periods) };
        TimerId::push(&mut self.program.timers, timer)
    }

    fn add_action(&mut self, reactor: ReactorId, mode: Option<ModeId>, physical: bool) -> ActionId {
        let action = Action {
            reactor,
            member: 0,
            name: String::new(),
            mode,
            physical,
            min_delay: self.time(&[0, 0, 2]),
            min_spacing: one_in(self.rng, 4).then(|| self.time(&[0, 3])),
            policy: pick(self.rng, &[Policy::Defer, Policy::Drop, Policy::Replace, Policy::Update]),
            keep: self.keep(physical),
            stored: Default::default(),
            is_tunable: false,
            input: None,
        };
        ActionId::push(&mut self.program.actions, action)
    }
}

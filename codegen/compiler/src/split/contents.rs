//! Makes the modes, timers, actions, watchdogs and reactions of every reactor.

use lfc_model::{Item, Reference, Sources, Span};
use lfc_program::{
    Action, Effect, Member, Mode, ModeId, Policy, Program, Reaction, ReactionId, ReactorId, Stored,
    Tardy, Timer, TimerId, Trigger, Watchdog, WatchdogId,
};

use crate::split::classes::Specialized;
use crate::split::instances::Tree;
use crate::split::values::Times;

/// Returns where each reaction is written.
pub(crate) fn create(
    tree: &Tree,
    sources: &Sources,
    times: &mut Times,
    program: &mut Program,
) -> Vec<Span> {
    let mut spans = vec![];
    for reactor in tree.ids() {
        if let Some((parent, child)) = tree.instantiation(reactor) {
            program.reactors[reactor].mode = mode_of(&program.reactors[parent], child.mode);
        }
        if program.reactors[reactor].partition.is_none() {
            continue;
        }
        let class = tree.class(reactor);
        let declared = &class.reactor;

        add_modes(tree, reactor, program);
        let first_timer = program.timers.len();
        add_timers_and_actions(reactor, declared, times, program);
        let first_watchdog = program.watchdogs.len();
        program.reactors[reactor].watchdogs =
            (first_watchdog..).map(WatchdogId::new).take(declared.watchdogs.len()).collect();

        let scope = Scope { class, reactor: &program.reactors[reactor], first_timer };
        for watchdog in &declared.watchdogs {
            program.watchdogs.push(Watchdog {
                reactor,
                name: watchdog.name.text.clone(),
                mode: mode_of(scope.reactor, watchdog.mode),
                timeout: times.of(reactor, &watchdog.timeout),
                effects: scope.effects(&watchdog.effects),
            });
        }
        for (index, written) in declared.reactions.iter().enumerate() {
            let reaction = Reaction {
                reactor,
                index: index as u32,
                location: location(sources, written.span),
                mode: mode_of(scope.reactor, written.mode),
                triggers: scope.triggers(&written.triggers),
                sources: scope.triggers(&written.sources),
                effects: scope.effects(&written.effects),
                deadline: written.deadline.as_ref().map(|it| times.of(reactor, &it.time)),
                tardy: match &written.tardy {
                    None => Tardy::Report,
                    Some(tardy) if tardy.handler.is_none() => Tardy::Accept,
                    Some(_) => Tardy::Handle,
                },
                may_stop: false,
                may_leave: false,
                is_side_effect: written.is_side_effect,
                is_settled: written.is_settled,
                awaits: (declared.language.zip(written.body.as_ref()))
                    .is_some_and(|(language, body)| language.awaits(&body.text)),
            };
            let id = ReactionId::push(&mut program.reactions, reaction);
            if written.deadline.as_ref().is_some_and(|deadline| !deadline.has_handler) {
                program.unhandled_deadlines.insert(id);
            }
            spans.push(written.span);
        }
    }
    spans
}

/// For messages at run time.
pub(crate) fn location(sources: &Sources, span: Span) -> String {
    let span = span.original(sources);
    let source = &sources[span.source];
    let file = source.path.file_name().unwrap_or_default().display();
    format!("{file}:{}", source.position(span.start).line)
}

/// The innermost mode around something that `reactor` declares in the mode `written_in`.
pub(crate) fn mode_of(reactor: &lfc_program::Reactor, written_in: Option<usize>) -> Option<ModeId> {
    written_in.and_then(|mode| reactor.modes.get(mode).copied()).or(reactor.mode)
}

fn add_modes(tree: &Tree, reactor: ReactorId, program: &mut Program) {
    for mode in &tree.class(reactor).reactor.modes {
        let mode = ModeId::push(&mut program.modes, Mode { reactor, initial: mode.initial });
        program.reactors[reactor].modes.push(mode);
    }
}

fn add_timers_and_actions(
    reactor: ReactorId,
    declared: &lfc_model::Reactor,
    times: &mut Times,
    program: &mut Program,
) {
    for timer in &declared.timers {
        program.timers.push(Timer {
            reactor,
            mode: mode_of(&program.reactors[reactor], timer.mode),
            offset: times.or_zero(reactor, &timer.offset),
            period: times.or_zero(reactor, &timer.period),
        });
    }
    for (index, action) in declared.actions.iter().enumerate() {
        let language = declared.language.filter(|_| action.min_spacing.is_none());
        let implied = language.map_or(Policy::Defer, |language| language.traits().same_tag);
        program.actions.push(Action {
            reactor,
            member: (declared.ports.len() + index) as u32,
            name: action.name.text.clone(),
            mode: mode_of(&program.reactors[reactor], action.mode),
            physical: action.physical,
            min_delay: times.or_zero(reactor, &action.min_delay),
            min_spacing: action.min_spacing.as_ref().map(|spacing| times.of(reactor, spacing)),
            policy: action.policy.unwrap_or(implied),
            keep: action.keep,
            stored: Stored {
                ty: action.ty.as_ref().and_then(|ty| ty.portable.clone()),
                encodings: declared
                    .language
                    .map_or(vec![], |it| it.stored_as(action.ty.as_ref()).into()),
            },
            is_tunable: action.tunable.is_some(),
            input: None,
        });
    }
}

/// Resolves what the reactions of one reactor name.
struct Scope<'a> {
    class: &'a Specialized,
    reactor: &'a lfc_program::Reactor,
    first_timer: usize,
}

impl Scope<'_> {
    fn member(&self, item: Item) -> Option<&Member> {
        let index = match item {
            Item::Port(port) => port,
            Item::Action(action) => self.class.reactor.ports.len() + action,
            Item::ChildPort { child, port } => {
                let position = self.class.child_ports.binary_search(&(child, port)).ok()?;
                self.class.first_child_port() + position
            }
            _ => return None,
        };
        Some(&self.reactor.members[index])
    }

    fn triggers(&self, references: &[Reference]) -> Vec<Trigger> {
        let mut triggers = vec![];
        for &Reference { item, .. } in references {
            match (item, self.member(item)) {
                (_, Some(Member::Ports(it))) => {
                    triggers.extend(it.iter().copied().map(Trigger::Port));
                }
                (_, Some(Member::Action(action))) => triggers.push(Trigger::Action(*action)),
                (Item::Startup, _) => triggers.push(Trigger::Startup),
                (Item::Shutdown, _) => triggers.push(Trigger::Shutdown),
                (Item::Reset, _) => triggers.push(Trigger::Reset),
                (Item::Timer(timer), _) => {
                    triggers.push(Trigger::Timer(TimerId::new(self.first_timer + timer)));
                }
                (Item::Watchdog(watchdog), _) => {
                    triggers.push(Trigger::Watchdog(self.reactor.watchdogs[watchdog]));
                }
                _ => {}
            }
        }
        triggers
    }

    fn effects(&self, references: &[Reference]) -> Vec<Effect> {
        let mut effects = vec![];
        for &Reference { item, .. } in references {
            match (item, self.member(item)) {
                (_, Some(Member::Ports(it))) => {
                    effects.extend(it.iter().copied().map(Effect::Port))
                }
                (_, Some(Member::Action(action))) => effects.push(Effect::Action(*action)),
                (Item::Mode { mode, .. }, _) => {
                    effects.push(Effect::Mode(self.reactor.modes[mode]))
                }
                (Item::Watchdog(watchdog), _) => {
                    effects.push(Effect::Watchdog(self.reactor.watchdogs[watchdog]));
                }
                _ => {}
            }
        }
        effects
    }
}

//! How long federates wait for their inputs under decentralized coordination.

use std::collections::{HashMap, HashSet};

use lfc_model::{Diagnostic, Expression, ExpressionKind};
use lfc_program::{PortId, Portable, Program, ReactorId, Time, Trigger};

use crate::split::connections::Route;
use crate::split::instances::Tree;
use crate::split::placement::Placement;
use crate::split::reporter::Reporter;
use crate::split::values::Times;

/// The parameters of a federate that stand for `@maxwait`, in any letter case.
const MAXWAIT_PARAMETERS: [&str; 3] = ["STA", "STP_offset", "maxwait"];

pub(crate) fn set(
    tree: &Tree,
    placement: &Placement,
    routes: &[Route],
    times: &mut Times,
    program: &mut Program,
    reporter: &mut Reporter,
) {
    if !(program.federated && program.settings.decentralized) {
        return;
    }
    for (partition, &root) in program.partitions.iter_mut().zip(&placement.roots) {
        match maxwait(tree, root, times) {
            Some(Ok(time)) => partition.maxwait = Some(time),
            Some(Err(error)) => reporter.add(error),
            None => partition.maxwait = Some(Time::Fixed(lfc_program::units::FOREVER)),
        }
    }

    let readers = Readers::new(tree, program);
    for (index, route) in routes.iter().enumerate() {
        let connection = &program.connections[index];
        if !program.crosses_partitions(connection) {
            continue;
        }
        let mut wishes: Vec<_> = (route.iter())
            .filter_map(|hop| Some((hop.written_in, hop.statement?.absent_after.as_ref()?)))
            .collect();
        if wishes.is_empty() {
            wishes = readers.wishes(connection.to);
        }
        let wishes = wishes.into_iter().map(|(reactor, time)| times.shared(reactor, time));
        match wishes.collect::<Result<Vec<_>, _>>().map(longest) {
            Ok(time) => program.connections[index].absent_after = Some(time),
            Err(error) => reporter.add(error),
        }
    }
}

fn longest(times: Vec<Time>) -> Time {
    let nanos = |time: &Time| match *time {
        Time::Fixed(nanos) | Time::Parameter { default: nanos, .. } => Some(nanos),
        Time::Computed { .. } => None,
    };
    times.into_iter().max_by_key(nanos).unwrap_or(Time::Fixed(0))
}

fn maxwait(tree: &Tree, root: ReactorId, times: &mut Times) -> Option<Result<Time, Diagnostic>> {
    // The attribute of a reactor that dissolves holds for each of its federates.
    let mut around = std::iter::successors(tree.instantiation(root), |it| tree.instantiation(it.0));
    if let Some((parent, time)) = around.find_map(|(it, child)| Some((it, child.maxwait.as_ref()?)))
    {
        return Some(times.shared(parent, time));
    }
    let parameters = &tree.class(root).reactor.parameters;
    let index = parameters.iter().position(|parameter| {
        MAXWAIT_PARAMETERS.iter().any(|name| name.eq_ignore_ascii_case(&parameter.name.text))
            && parameter.ty.as_ref().is_none_or(|ty| ty.portable == Some(Portable::Time))
    })?;
    let span = parameters[index].name.span;
    Some(Ok(times.of(root, &Expression { kind: ExpressionKind::Parameter(index), span })))
}

/// The times that reactions give with `STP` or `STAA`, by the ports that they read.
struct Readers<'a> {
    wishes: HashMap<PortId, Vec<(ReactorId, &'a Expression)>>,
    /// The ports of the same federate that each port feeds at once.
    feeds: HashMap<PortId, Vec<PortId>>,
}

impl<'a> Readers<'a> {
    fn new(tree: &Tree<'a>, program: &Program) -> Self {
        let mut readers = Self { wishes: HashMap::new(), feeds: HashMap::new() };
        for reaction in &program.reactions {
            let written = &tree.class(reaction.reactor).reactor.reactions[reaction.index as usize];
            let Some(time) = written.tardy.as_ref().and_then(|it| it.absent_after.as_ref()) else {
                continue;
            };
            for trigger in reaction.triggers.iter().chain(&reaction.sources) {
                if let Trigger::Port(port) = trigger {
                    readers.wishes.entry(*port).or_default().push((reaction.reactor, time));
                }
            }
        }
        for connection in &program.connections {
            let is_direct = connection.delays.is_empty() && !connection.physical;
            if is_direct && !program.crosses_partitions(connection) {
                readers.feeds.entry(connection.from).or_default().push(connection.to);
            }
        }
        readers
    }

    fn wishes(&self, input: PortId) -> Vec<(ReactorId, &'a Expression)> {
        let (mut found, mut seen, mut pending) = (vec![], HashSet::from([input]), vec![input]);
        while let Some(port) = pending.pop() {
            found.extend(self.wishes.get(&port).into_iter().flatten());
            let fed = self.feeds.get(&port).into_iter().flatten();
            pending.extend(fed.filter(|&&next| seen.insert(next)));
        }
        found
    }
}

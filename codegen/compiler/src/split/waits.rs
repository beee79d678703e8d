//! How long federates and enclaves wait for their inputs.

use std::collections::{HashMap, HashSet};

use lfc_model::{Child, Expression, ExpressionKind};
use lfc_program::units::FOREVER;
use lfc_program::{FederateId, PortId, Portable, Program, ReactorId, Time, Trigger};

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
    let is_decentralized = program.federated && program.settings.decentralized;
    let mut of_federates = vec![];
    for &root in &placement.roots {
        // The attribute of a reactor that dissolves holds for each of its federates.
        let written = tree.instantiations(root).find_map(|it| attribute(it, times, reporter));
        let implied = || parameter(tree, root, times).unwrap_or(Time::Fixed(FOREVER));
        of_federates.push(written.or_else(|| is_decentralized.then(implied)));
    }
    let mut last: Option<FederateId> = None;
    for partition in &mut program.partitions {
        let is_federates_own = last.replace(partition.federate) != Some(partition.federate);
        partition.maxwait = of_federates[partition.federate.index()]
            .filter(|_| is_federates_own || is_decentralized);
    }
    for &(id, root) in &placement.enclaves {
        let written = tree.instantiation(root).and_then(|it| attribute(it, times, reporter));
        program.partitions[id].maxwait = written.or(program.partitions[id].maxwait);
    }

    let readers = is_decentralized.then(|| Readers::new(tree, program));
    for (index, route) in routes.iter().enumerate() {
        let connection = &program.connections[index];
        if !program.crosses_partitions(connection) {
            continue;
        }
        let mut wishes: Vec<_> = (route.iter())
            .filter_map(|hop| Some((hop.written_in, hop.statement?.absent_after.as_ref()?)))
            .collect();
        if wishes.is_empty() {
            let Some(readers) = &readers else { continue };
            wishes = readers.wishes(connection.to);
        }
        let wishes = wishes.into_iter().map(|(reactor, time)| times.shared(reactor, time));
        match wishes.collect::<Result<Vec<_>, _>>() {
            Ok(mut times) => {
                times.extend(times.is_empty().then_some(Time::Fixed(0)));
                program.connections[index].absent_after = times;
            }
            Err(error) => reporter.add(error),
        }
    }
}

/// The `@maxwait` of an instantiation.
fn attribute(
    (parent, child): (ReactorId, &Child),
    times: &Times,
    reporter: &mut Reporter,
) -> Option<Time> {
    times.shared(parent, child.maxwait.as_ref()?).map_or_else(|error| reporter.fail(error), Some)
}

fn parameter(tree: &Tree, root: ReactorId, times: &mut Times) -> Option<Time> {
    let parameters = &tree.class(root).reactor.parameters;
    let index = parameters.iter().position(|parameter| {
        MAXWAIT_PARAMETERS.iter().any(|name| name.eq_ignore_ascii_case(&parameter.name.text))
            && parameter.ty.as_ref().is_none_or(|ty| ty.portable == Some(Portable::Time))
    })?;
    let span = parameters[index].name.span;
    Some(times.of(root, &Expression { kind: ExpressionKind::Parameter(index), span }))
}

/// The times that reactions give with `STP` or `STAA`, by the ports that they read.
struct Readers<'a> {
    wishes: HashMap<PortId, Vec<(ReactorId, &'a Expression)>>,
    /// The ports of the same partition that each port feeds at once.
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

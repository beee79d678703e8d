//! Leads values straight to and from the enclaves of a federate. One that passed through the ports
//! around an enclave would wait for every slow reaction of their partition.

use lfc_program::{
    Connection, Effect, PartitionId, PortId, Portable, Program, Stored, Time, Trigger,
};

use crate::split::connections::{Route, span_of};
use crate::split::instances::Tree;
use crate::split::placement::Placement;
use crate::split::ports::{ChannelId, Channels};
use crate::split::reporter::Reporter;

/// Returns whether the connections may have changed, and so need their wires chosen again.
pub(crate) fn take(
    tree: &Tree,
    placement: &Placement,
    channels: &Channels,
    routes: &mut Vec<Route>,
    program: &mut Program,
    reporter: &mut Reporter,
) -> Option<bool> {
    if !program.federated || placement.enclaves.is_empty() {
        return Some(false);
    }
    let mut is_enclave = vec![false; program.partitions.len()];
    placement.enclaves.iter().for_each(|(id, _)| is_enclave[id.index()] = true);
    let finder = Finder { tree, channels, routes, program, uses: uses(program), is_enclave };

    let mut is_optional = vec![false; routes.len()];
    let mut joined = vec![];
    for last in 0..routes.len() {
        let chain = finder.chain(last, reporter)?;
        chain[..chain.len() - 1].iter().for_each(|&earlier| is_optional[earlier] = true);
        let connection = join(program, &chain);
        let [from, to] = [connection.from, connection.to].map(|port| finder.partition(port));
        is_optional[last] |= finder.is_enclave_beside(from, to);
        joined.push((connection, chain.iter().flat_map(|&it| &routes[it]).copied().collect()));
    }
    let is_needed = leads_to_a_reader(&finder.uses, &joined);
    let kept = (joined.into_iter().zip(is_optional))
        .filter(|((connection, _), is_optional)| !is_optional || is_needed[connection.to.index()]);
    (program.connections, *routes) = kept.map(|(it, _)| it).unzip();
    Some(true)
}

/// What is done with a port.
#[derive(Clone, Default)]
struct Use {
    is_read: bool,
    /// How many connections start at it.
    branches: u32,
    /// How many reactions and connections set it.
    writers: u32,
    /// A connection that ends at it.
    feeder: Option<usize>,
}

fn uses(program: &Program) -> Vec<Use> {
    let mut uses = vec![Use::default(); program.ports.len()];
    for (index, connection) in program.connections.iter().enumerate() {
        uses[connection.from.index()].branches += 1;
        uses[connection.to.index()].writers += 1;
        uses[connection.to.index()].feeder = Some(index);
    }
    for reaction in &program.reactions {
        for trigger in reaction.triggers.iter().chain(&reaction.sources) {
            if let Trigger::Port(port) = trigger {
                uses[port.index()].is_read = true;
            }
        }
        for effect in &reaction.effects {
            if let Effect::Port(port) = effect {
                uses[port.index()].writers += 1;
            }
        }
    }
    uses
}

struct Finder<'a> {
    tree: &'a Tree<'a>,
    channels: &'a Channels,
    routes: &'a [Route<'a>],
    program: &'a Program,
    uses: Vec<Use>,
    is_enclave: Vec<bool>,
}

impl Finder<'_> {
    fn partition(&self, port: PortId) -> PartitionId {
        self.program.partition_of(self.program.ports[port].reactor)
    }

    /// Whether `one` is an enclave of the federate that the partition `other` belongs to.
    fn is_enclave_beside(&self, one: PartitionId, other: PartitionId) -> bool {
        let federate = |id: PartitionId| self.program.partitions[id].federate;
        one != other && self.is_enclave[one.index()] && federate(one) == federate(other)
    }

    /// The connections that become one with `last`, from their source on, and then `last` itself.
    fn chain(&self, last: usize, reporter: &mut Reporter) -> Option<Vec<usize>> {
        let connections = &self.program.connections;
        let (mut chain, mut length) = (vec![last], 1);
        if !self.program.crosses_partitions(&connections[last]) {
            return Some(chain);
        }
        let (goal, mut port) = (self.partition(connections[last].to), connections[last].from);
        let mut fans_out = false;
        while let Use { is_read, branches, writers: 1, feeder: Some(feeder) } =
            self.uses[port.index()]
        {
            reporter.spend(self.routes[feeder].len(), span_of(&self.routes[last]))?;
            if chain.len() == connections.len() {
                // It goes round a ring that nothing feeds.
                return Some(vec![last]);
            }
            let earlier = &connections[feeder];
            fans_out |= is_read || branches > 1;
            // All that a physical connection feeds must see one tag.
            if (earlier.physical && fans_out) || !self.can_join(feeder, last) {
                break;
            }
            chain.push(feeder);
            let (source, passed) = (self.partition(earlier.from), self.partition(port));
            if source != passed {
                if !self.is_enclave_beside(source, passed) && !self.is_enclave_beside(goal, passed)
                {
                    break;
                }
                length = chain.len();
            }
            port = earlier.from;
        }
        Some(chain[..length].iter().rev().copied().collect())
    }

    /// Whether a connection needs no scheduler at its end, and converts no value that `last` and
    /// those between would convert again.
    fn can_join(&self, earlier: usize, last: usize) -> bool {
        let connection = &self.program.connections[earlier];
        let is_computed = |time: &Time| matches!(time, Time::Computed { .. });
        let (route, last) = (&self.routes[earlier], &self.routes[last]);
        let [from, through, to] =
            [route[0].from, route[route.len() - 1].to, last[last.len() - 1].to]
                .map(|channel| self.portable(channel));
        let fits = |a: Option<&Portable>, b| a.zip(b).is_none_or(|(a, b)| a.connects_to(b));
        connection.mode.is_none()
            && !connection.delays.iter().any(is_computed)
            && (through == from || through == to)
            && fits(from, through)
            && fits(through, to)
    }

    fn portable(&self, channel: ChannelId) -> Option<&Portable> {
        let (reactor, port) = self.channels.all[channel].declared_by;
        self.tree.class(reactor).reactor.ports[port].ty.as_ref()?.portable.as_ref()
    }
}

fn join(program: &Program, chain: &[usize]) -> Connection {
    let parts = || chain.iter().map(|&it| &program.connections[it]);
    Connection {
        from: program.connections[chain[0]].from,
        delays: parts().flat_map(|it| &it.delays).copied().collect(),
        physical: parts().any(|it| it.physical),
        keep: parts().filter_map(|it| it.keep).min(),
        stored: Stored::default(),
        ..program.connections[chain[chain.len() - 1]].clone()
    }
}

/// For each port, whether a reaction reads it or a port that it feeds.
fn leads_to_a_reader(uses: &[Use], connections: &[(Connection, Route)]) -> Vec<bool> {
    let mut feeders = vec![vec![]; uses.len()];
    connections.iter().for_each(|(it, _)| feeders[it.to.index()].push(it.from.index()));
    let mut leads: Vec<_> = uses.iter().map(|it| it.is_read).collect();
    let mut pending: Vec<_> = (0..uses.len()).filter(|&port| leads[port]).collect();
    while let Some(port) = pending.pop() {
        let earlier = feeders[port].iter();
        pending.extend(earlier.filter(|&&it| !std::mem::replace(&mut leads[it], true)));
    }
    leads
}

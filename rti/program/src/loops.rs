//! The loops that can go round while time stands still.

use std::collections::HashMap;
use std::sync::Arc;

use petgraph::algo::kosaraju_scc;
use petgraph::visit::EdgeFiltered;

use crate::lookahead::causes::Causes;
use crate::{Kind, NodeId, Plan, Route, SourceId, Step, short_list};

impl Plan {
    /// For each source whose events can lead to more of them at the same time, its loop in words.
    pub fn microstep_loops(&self) -> HashMap<SourceId, Arc<str>> {
        let Self { program, wiring, options, .. } = self;
        let mut causes = Causes::new(program, wiring, options);
        for (node, it) in NodeId::all(&wiring.nodes) {
            let Step::Connection(id) = it.step else { continue };
            let connection = &program.connections[id];
            // Promises need no edges for these.
            if connection.physical || matches!(wiring.route(id), Route::Sent(..)) {
                let (from, to) = (causes.node(node), causes.signal(wiring.port(connection.to)));
                causes.graph.add_edge(from, to, connection.delay(|time| options.least(time)));
            }
        }
        let at_one_time = EdgeFiltered::from_fn(&causes.graph, |edge| edge.weight().nanos() == 0);
        let cycles = kosaraju_scc(&at_one_time).into_iter().filter(|cycle| cycle.len() > 1);
        let cycle_of: HashMap<_, _> = (cycles.enumerate())
            .flat_map(|(number, cycle)| cycle.into_iter().map(move |vertex| (vertex, number)))
            .collect();

        let mut members = HashMap::<_, Vec<_>>::new();
        for (id, source) in SourceId::all(&wiring.sources) {
            let cycle = cycle_of.get(&causes.signal(source.signal));
            cycle.inspect(|&&cycle| members.entry(cycle).or_default().push(id));
        }
        let name = |&id: &SourceId| {
            let source = &wiring.sources[id];
            Some(match (source.connection, wiring.signals[source.signal].kind) {
                (Some(connection), _) => program.connection_name(connection),
                (_, Kind::Action(action)) => format!("`{}`", program.action_path(action)),
                (_, Kind::Reset(mode)) => {
                    format!("a mode of `{}`", program.path(program.modes[mode].reactor, None))
                }
                _ => return None,
            })
        };
        let described = members.into_values().flat_map(|sources| {
            let words: Arc<str> = short_list(sources.iter().filter_map(name), ", ").into();
            sources.into_iter().map(move |id| (id, words.clone()))
        });
        described.collect()
    }
}

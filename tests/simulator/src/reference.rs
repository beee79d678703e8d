//! The same program in one process, given the federation's physical events.

use lfc_program::{Kind, PartitionId, Plan, Port, PortId, SignalId, SourceId};
use lfc_protocol::{Coordinator, Order, Tag};
use lfc_scheduler::Progress;

use crate::generator::Scenario;
use crate::reactors::{self, Run};

/// Returns the runs of reactions and the last tag. With no `stop`, it finds its own end.
pub fn run(
    scenario: &Scenario,
    deliveries: &[(SignalId, Tag, Option<u64>)],
    stop: Option<Tag>,
) -> (Vec<Run>, Tag) {
    let plan = merge(&scenario.plan);
    let mut scheduler = reactors::scheduler(scenario, &plan, 0);
    scheduler.host.is_replay = true;
    for (id, source) in SourceId::all(&plan.wiring.sources).filter(|(_, source)| source.physical) {
        let signal = match plan.wiring.signals[source.signal].kind {
            Kind::Port(port) => scenario.plan.wiring.port(port),
            kind => scenario.plan.wiring.signal(kind),
        };
        for &(_, tag, value) in deliveries.iter().filter(|delivery| delivery.0 == signal) {
            scheduler.replay(id, tag, value);
        }
    }
    if let Some(tag) = stop {
        scheduler.handle_order(Order::Stop(tag)).expect("a stop is always in order");
    }

    let mut coordinator = Coordinator::new(plan.lookahead.graph.clone(), plan.options.timeout());
    loop {
        match scheduler.step().expect("one process has no faults") {
            Progress::Run(job) => reactors::run(&mut scheduler, &plan, 0, job),
            Progress::Again => {}
            Progress::Wait(_) => {
                scheduler.report();
                let notice = scheduler.poll_notice().expect("only its own notices keep it waiting");
                coordinator.handle(0, notice).expect("its notices are in order");
                while let Some((_, order)) = coordinator.poll_order() {
                    scheduler.handle_order(order).expect("its orders are in order");
                }
            }
            Progress::Finished => {
                return (std::mem::take(&mut scheduler.host.record.runs), scheduler.tag());
            }
        }
    }
}

fn merge(federated: &Plan) -> Plan {
    let (mut program, mut options) = (federated.program.clone(), federated.options.clone());
    program.federated = false;
    program.partitions.truncate(1);
    program.reactors.iter_mut().for_each(|reactor| reactor.partition = Some(PartitionId(0)));
    // What arrived over physical connections is replayed, so nothing is sent on them.
    let silent = Port { name: "silent".into(), ..program.ports[0].clone() };
    let silent = PortId::push(&mut program.ports, silent);
    program.connections.iter_mut().filter(|it| it.physical).for_each(|it| it.from = silent);
    (options.settings.fast, options.settings.runs_to_timeout) = (true, true);
    Plan::new(program, options).expect("merging adds no loop")
}

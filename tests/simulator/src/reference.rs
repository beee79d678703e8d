//! The same program on one scheduler and with no wires, given the federation's physical events.

use lfc_program::{Kind, PartitionId, Plan, Source, SourceId};
use lfc_protocol::{Coordinator, Order, Tag};
use lfc_scheduler::{Job, Progress};

use crate::generator::Scenario;
use crate::reactors::{self, Input, Run};

/// Returns the runs of reactions and the last tag. With no `stop`, it finds its own end.
pub(crate) fn run(scenario: &Scenario, inputs: &[Input], stop: Option<Tag>) -> (Vec<Run>, Tag) {
    let plan = merge(&scenario.plan);
    let mut scheduler = reactors::scheduler(scenario, &plan, 0);
    let meaning = |plan: &Plan, source: &Source| {
        let kind = plan.wiring.signals[source.signal].kind;
        (source.connection, source.action, Some(kind).filter(|kind| !matches!(kind, Kind::Port(_))))
    };
    let physical = inputs.iter().filter_map(|&input| {
        let wanted = meaning(&scenario.plan, &scenario.plan.wiring.sources[input.source]);
        let mut sources = SourceId::all(&plan.wiring.sources);
        let (source, _) = sources.find(|(_, it)| it.physical && meaning(&plan, it) == wanted)?;
        Some(Input { source, ..input })
    });
    scheduler.host.script = physical.collect();
    scheduler.host.script.make_contiguous().sort_by_key(|input| input.tag);
    scheduler.replay(|_| true);
    if let Some(tag) = stop {
        scheduler.handle_order(Order::Stop(tag)).expect("a stop is always in order");
    }

    let mut coordinator = Coordinator::new(plan.lookahead.graph.clone(), plan.options.timeout());
    loop {
        match scheduler.step().expect("one process has no faults") {
            Progress::Run(job) => {
                let is_plain = scheduler.can_step_plainly();
                reactors::run(&mut scheduler, &plan, 0, job);
                while is_plain && let Some(reaction) = scheduler.step_plainly(|it| it % 3 == 1) {
                    reactors::run(&mut scheduler, &plan, 0, Job::plain(reaction));
                }
            }
            progress @ (Progress::Encode(_) | Progress::Decode) => {
                reactors::convert(&mut scheduler, progress).expect("nothing is sent")
            }
            Progress::Again | Progress::Look => {}
            Progress::Checkpoint | Progress::Restore => unreachable!("it saves nothing"),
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
    let (mut program, options) = (federated.program.clone(), federated.options.clone());
    program.federated = false;
    program.partitions.truncate(1);
    program.reactors.iter_mut().for_each(|reactor| reactor.partition = Some(PartitionId(0)));
    program.connections.iter_mut().for_each(|connection| connection.wire = None);
    let mut plan = Plan::new(program, options).expect("merging adds no loop");
    plan.options.flags.checkpoint = None;
    let settings = &mut plan.options.settings;
    (settings.fast, settings.runs_to_timeout, settings.starts_ready) = (true, true, false);
    plan
}

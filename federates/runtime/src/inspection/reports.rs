//! Tells a viewer how the process stands. It needs nothing of the drivers, which may be stuck.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use lfc_program::inspection::{ConnectionReport, PartitionReport, Report};
use lfc_program::{ConnectionId, Encoding, Plan, Portable};
use lfc_transport::system::{CpuClock, resident_bytes};

use super::watch::Traffic;
use crate::partition::Partition;
use crate::process::Process;

/// How long it waits for a scheduler, whose lock a codec that hangs may have.
const PATIENCE: Duration = Duration::from_millis(200);

/// The process counts what passes over its connections for as long as one exists.
pub(super) struct Reporter {
    process: &'static Process,
    /// With the connections that lead into each.
    partitions: Vec<(&'static Partition, Vec<Reading>)>,
}

/// The latest of one connection.
struct Reading {
    id: ConnectionId,
    traffic: Traffic,
    backlog: usize,
}

impl Reporter {
    pub(super) fn new(process: &'static Process) -> Self {
        let program = &process.plan.program;
        let mut inputs = Vec::from_iter(program.partitions.iter().map(|_| vec![]));
        for (id, connection) in ConnectionId::all(&program.connections) {
            let partition = program.partition_of(program.ports[connection.to].reactor);
            inputs[partition.index()].push(Reading { id, traffic: Traffic::default(), backlog: 0 });
        }
        let partitions = process.partitions().map(|partition| {
            partition.probe.change_wishes(|wishes| wishes.reporters += 1);
            partition.knock();
            (partition, std::mem::take(&mut inputs[partition.id.index()]))
        });
        Self { process, partitions: partitions.collect() }
    }

    pub(super) fn report(&mut self) -> Report {
        let process = self.process;
        let start = process.inspection.start_time.get().copied().unwrap_or_default();
        let partitions = self.partitions.iter_mut().map(|(it, readings)| read(it, readings));
        let partitions = partitions.collect();
        let readings = self.partitions.iter().flat_map(|(_, readings)| readings);
        Report {
            time: process.federates()[0].clock.now().saturating_sub(start),
            cpu_time: CpuClock::PROCESS.read(),
            memory: resident_bytes().unwrap_or_default(),
            partitions,
            connections: readings.map(|it| it.report(process.plan)).collect(),
        }
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        for (partition, _) in &self.partitions {
            partition.probe.change_wishes(|wishes| wishes.reporters -= 1);
            partition.knock();
        }
    }
}

/// Also brings the readings up to date.
fn read(partition: &Partition, readings: &mut [Reading]) -> PartitionReport {
    let (federate, probe) = (partition.federate, &partition.probe);
    let (mut tag, mut status, mut lag) = (partition.current.get(), None, 0);
    let has_failed = federate.has_failed();
    if let Some(state) = (!has_failed).then(|| partition.try_lock_for(PATIENCE)).flatten() {
        let (scheduler, watch) = (&state.scheduler, &state.scheduler.host.watch);
        (tag, status, lag) = (scheduler.tag(), Some(scheduler.status()), watch.lag);
        for Reading { id, traffic, backlog } in readings {
            (*traffic, *backlog) = (watch.traffic(*id), scheduler.waiting_on(*id));
        }
    } else if !has_failed {
        lag = partition.current.lag(&federate.clock);
    }
    let lag = (lag as f64 / federate.clock.speed()) as i64;
    let overdue = status.and_then(|it| it.lag).unwrap_or(0);
    PartitionReport {
        id: partition.id,
        tag,
        status,
        lag: (!federate.plan.options.settings.fast).then_some(lag.max(overdue).max(0)),
        cpu_time: probe.cpu.total(),
        restarts: probe.restarts.load(Relaxed),
        missed_deadlines: probe.missed_deadlines.load(Relaxed),
        has_failed,
    }
}

impl Reading {
    fn report(&self, plan: &Plan) -> ConnectionReport {
        let (Traffic { count, bytes }, connection) =
            (self.traffic, &plan.program.connections[self.id]);
        // Such a message only names the memory.
        let is_handle = connection.wire.as_ref().is_some_and(|it| it.encoding == Encoding::Device);
        let each = plan.program.stored(connection.to).ty.as_ref().and_then(Portable::wire_size);
        let measured = Some(bytes).filter(|&bytes| count == 0 || (bytes > 0 && !is_handle));
        let bytes = each.map(|size| count.saturating_mul(size as u64)).or(measured);
        ConnectionReport { id: self.id, count, bytes, backlog: self.backlog as u64 }
    }
}

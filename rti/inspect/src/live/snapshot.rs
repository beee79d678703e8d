//! How a whole run stands, from the reports of its processes.

use std::collections::HashMap;

use lfc_program::inspection::{ConnectionReport, Greeting, PartitionReport, Report};
use lfc_program::{ConnectionId, PartitionId, Plan};
use lfc_protocol::{Activity, ChannelId};
use serde::Serialize;

use super::run::Run;

const SECOND: f64 = 1e9;

/// As JSON, it is what `top --once --json` prints.
#[derive(Clone, Debug, Serialize)]
pub struct Snapshot {
    /// The digits that `ps` shows.
    pub run: String,
    /// The main reactor's name.
    pub program: String,
    /// Whether no process of it is left. The rows then have what was last heard.
    pub has_ended: bool,
    /// Enclaves too, by [`PartitionId`].
    pub federates: Vec<FederateRow>,
    /// By [`ConnectionId`].
    pub connections: Vec<ConnectionRow>,
}

/// Whether a federate's figures are current.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// They are.
    Running,
    /// Its process is there, but does not answer.
    Silent,
    /// It has ended, is lost, or has not joined.
    #[default]
    Absent,
    /// It has failed, in a process that goes on.
    Failed,
}

/// A federate or an enclave. What has never been heard is `None`.
#[derive(Clone, Debug, Serialize)]
pub struct FederateRow {
    /// As in messages.
    pub name: String,
    /// Unless it is running, the rest is what was last heard, with no rates.
    pub state: State,
    /// The name of its process, which others may share.
    pub process: String,
    /// On its host.
    pub pid: Option<u32>,
    /// That host's own name for itself.
    pub host: Option<String>,
    /// Of its latest tag.
    pub time_ns: Option<i64>,
    /// Likewise.
    pub microstep: Option<u32>,
    /// In real time. A fast run has none.
    pub lag_ns: Option<i64>,
    /// In cores. For one that is alone in its process, that of the whole process.
    pub cpu: Option<f64>,
    /// Resident, of its whole process.
    pub memory_bytes: Option<u64>,
    /// How often it has been started again.
    pub restarts: u32,
    /// In this life.
    pub missed_deadlines: u64,
    /// What it does or waits for, as a phrase that can follow its name.
    pub activity: String,
}

/// What has been delivered over a connection since the first snapshot.
#[derive(Clone, Debug, Serialize)]
pub struct ConnectionRow {
    /// A port's name.
    pub from: String,
    /// Likewise.
    pub to: String,
    /// Whether it is written with `~>`.
    pub is_physical: bool,
    /// Whether it leads from one federate or enclave to another.
    pub is_between_federates: bool,
    /// Values in a second.
    pub rate: Option<f64>,
    /// `None` also where only encoding the values would tell.
    pub bytes_per_second: Option<f64>,
    /// How many values wait at the receiver.
    pub backlog: Option<u64>,
}

/// What one process has said.
#[derive(Default)]
pub(super) struct Heard {
    pub state: State,
    latest: Option<(Greeting, Report)>,
    /// From the same life.
    earlier: Option<Report>,
}

impl Heard {
    pub(super) fn add(&mut self, greeting: Greeting, report: Report) {
        let earlier = self.latest.take().filter(|(earlier, _)| earlier.pid == greeting.pid);
        self.earlier = earlier.map(|(_, earlier)| earlier).filter(|it| it.time < report.time);
        (self.latest, self.state) = (Some((greeting, report)), State::Running);
    }

    /// The earlier and the latest report, and the seconds between them.
    fn span(&self) -> Option<(&Report, &Report, f64)> {
        let (earlier, (_, latest)) = (self.earlier.as_ref()?, self.latest.as_ref()?);
        let seconds = (latest.time - earlier.time) as f64 / SECOND;
        (self.state == State::Running).then_some((earlier, latest, seconds))
    }

    fn cpu(&self, id: PartitionId) -> Option<f64> {
        let (earlier, latest, seconds) = self.span()?;
        let used = |report: &Report| match report.partitions.len() {
            1 => Some(report.cpu_time),
            _ => Some(partition(report, id)?.cpu_time),
        };
        Some((used(latest)? - used(earlier)?).max(0) as f64 / SECOND / seconds)
    }
}

fn partition(report: &Report, id: PartitionId) -> Option<&PartitionReport> {
    report.partitions.iter().find(|partition| partition.id == id)
}

impl Snapshot {
    /// `heard` is for each process.
    pub(super) fn new(run: &Run, heard: &[Heard], has_ended: bool) -> Self {
        let (plan, program) = (&*run.plan, &run.plan.program);
        let processes = program.processes_by_federate();
        let federates = PartitionId::all(&program.partitions).map(|(id, it)| {
            let process = processes[it.federate.index()];
            let name = program.processes[process].group.name.clone();
            federate_row(plan, id, name, &heard[process.index()])
        });
        let connections = ConnectionId::all(&program.connections).map(|(_, it)| {
            let [from, to] =
                [it.from, it.to].map(|port| program.partition_of(program.ports[port].reactor));
            ConnectionRow {
                from: program.port_path(it.from),
                to: program.port_path(it.to),
                is_physical: it.physical,
                is_between_federates: from != to,
                rate: None,
                bytes_per_second: None,
                backlog: None,
            }
        });
        let mut connections = Vec::from_iter(connections);
        heard.iter().for_each(|heard| _ = add_counts(heard, &mut connections));
        let (run, federates) = (run.listed.run.clone(), federates.collect());
        Self { run, program: program.name.clone(), has_ended, federates, connections }
    }
}

fn add_counts(heard: &Heard, rows: &mut [ConnectionRow]) -> Option<()> {
    let (_, latest) = heard.latest.as_ref().filter(|_| heard.state == State::Running)?;
    let earlier = heard.earlier.iter().flat_map(|report| &report.connections);
    let earlier: HashMap<_, _> = earlier.map(|it| (it.id, it)).collect();
    for &ConnectionReport { id, count, bytes, backlog } in &latest.connections {
        let row = rows.get_mut(id.index())?;
        row.backlog = Some(backlog);
        if let (Some(earlier), Some((.., seconds))) = (earlier.get(&id), heard.span()) {
            let rate = |(now, then): (u64, u64)| now.saturating_sub(then) as f64 / seconds;
            row.rate = Some(rate((count, earlier.count)));
            row.bytes_per_second = bytes.zip(earlier.bytes).map(rate);
        }
    }
    Some(())
}

fn federate_row(plan: &Plan, id: PartitionId, process: String, heard: &Heard) -> FederateRow {
    let (greeting, report) = heard.latest.as_ref().map(|(one, other)| (one, other)).unzip();
    let own = report.and_then(|report| partition(report, id));
    let state = match (heard.state, own) {
        (State::Running, Some(own)) if own.has_failed => State::Failed,
        (State::Running, None) => State::Absent,
        (state, _) => state,
    };
    let activity = match state {
        State::Running => own
            .and_then(|own| describe(plan, own.status?.activity))
            .unwrap_or_else(|| "is busy".into()),
        State::Silent => "does not answer".into(),
        State::Absent => "is not running".into(),
        State::Failed => "has failed".into(),
    };
    let is_running = state == State::Running;
    FederateRow {
        name: plan.program.partitions[id].name.clone(),
        state,
        process,
        pid: greeting.map(|it| it.pid),
        host: greeting.map(|it| it.host.clone()),
        time_ns: own.map(|it| it.tag.time),
        microstep: own.map(|it| it.tag.microstep),
        lag_ns: own.and_then(|it| it.lag).filter(|_| is_running),
        cpu: heard.cpu(id),
        memory_bytes: report.map(|it| it.memory),
        restarts: own.map_or(0, |it| it.restarts),
        missed_deadlines: own.map_or(0, |it| it.missed_deadlines),
        activity,
    }
}

/// `None` if it names what the program does not have.
fn describe(plan: &Plan, activity: Activity) -> Option<String> {
    let program = &plan.program;
    let connection = |channel: ChannelId| {
        Some(program.connection_name(*plan.wiring.channels.get(channel)?).replace('`', ""))
    };
    Some(match activity {
        Activity::Runs { reaction, .. } => {
            let reaction = program.reactions.get(reaction as usize)?;
            let (reactor, number) = (program.path(reaction.reactor, None), reaction.index + 1);
            format!("runs {reactor} reaction {number} ({})", reaction.location)
        }
        Activity::AwaitsInput { channel, .. } => format!("waits for {}", connection(channel)?),
        Activity::AwaitsRoom { channel, .. } => {
            format!("waits for room on {}", connection(channel)?)
        }
        Activity::AwaitsNoStop { channel, .. } => {
            let from = &program.partitions[plan.lookahead.graph.channels.get(channel)?.from];
            format!("waits to hear that {} does not stop the run", from.name)
        }
        Activity::AwaitsBegin => "waits for the others to be ready".into(),
        Activity::AwaitsStop => "waits for the stop tag".into(),
        Activity::AwaitsTime(_) => "waits for the clock".into(),
        Activity::Rests => "waits for an event".into(),
    })
}

//! What a recording says of the run as a whole. It names everything as the source does, so that it
//! still fits a program that has been edited.
//!
//! It is stored as JSON, and a reader skips the fields that it does not know. So a later release may
//! add fields that have a default. A file with anything that cannot be skipped, such as a new kind of
//! entry or type, names that in `needs`.

use lfc_program::{
    ConnectionId, PartitionId, Plan, Portable, Program, ReactorId, Signature, Time, short_list,
    units,
};
use lfc_protocol::Continuity;
use serde::{Deserialize, Serialize};

use crate::recording::subjects::is_recorded;
use crate::recording::{Choice, Compression, Replay, SubjectId};

/// The start of a recording: which run it is of, and what the numbers in its entries stand for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// Tells the chunks of this run from those of another. A sealed recording has 0.
    pub run: i64,
    /// The time of the first tag, as reactions saw it.
    pub start: i64,
    /// The run's `--id`.
    pub id: Option<String>,
    /// The parameters that were set, by their paths.
    pub arguments: Vec<(String, String)>,
    /// That of the live run, which may have stopped sooner.
    pub timeout: Option<i64>,
    /// Whether the live run was `fast`.
    #[serde(default)]
    pub is_simulated: bool,
    /// Whether its deadlines were off.
    #[serde(default)]
    pub ignores_deadlines: bool,
    /// The federates or enclaves that took part, in whatever processes.
    pub parts: Vec<String>,
    /// Whether one federate replayed without the others.
    pub is_solo: bool,
    /// The federates that a replay did not run, since what they sent came from its recording.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cut: Vec<String>,
    /// Whether it has what happens within a part: the runs of reactions, their requests to stop, and
    /// the values of inner ports and logical actions.
    pub has_inner_events: bool,
    /// The logical connections within parts, as `a.out -> b.in after 1 ms`.
    pub inner_connections: Vec<String>,
    /// In an order in which, at one tag, causes come before their effects.
    pub subjects: Vec<Subject>,
    /// The parts that may be absent, or start afresh any number of times.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub afresh: Vec<String>,
    /// What `--record-port` chose, if the other subjects are left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<String>,
    /// Whether inner ports and logical actions have their values whole, however large.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_whole_values: bool,
    /// With `--record-last`, the nanoseconds that each part keeps before its latest tag.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last: Option<i64>,
    /// What a reader must know of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
}

/// In [`Manifest::needs`]: a part may have been written by several processes, one after another.
pub(crate) const LIVES: &str = "lives";
/// Likewise, a part may start with a snapshot.
pub(crate) const SNAPSHOT: &str = "snapshot";
/// It has only the subjects that were chosen.
const PORTS: &str = "ports";
/// Chunks and pieces may be compressed.
pub(crate) const LZ4: &str = "lz4";
/// A part may have lost its start.
pub(crate) const LAST: &str = "last";

/// What entries are about, described so that an edited program can find it again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Subject {
    /// Of an action, a watchdog or a port, as `a.b.in`, or of a reaction, as `a.b.2`.
    pub name: String,
    /// The port at which a connection starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// Of its values, if that is portable.
    #[serde(
        rename = "type",
        with = "crate::recording::types",
        skip_serializing_if = "Option::is_none"
    )]
    pub ty: Option<Portable>,
    /// Of its values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// Of a reaction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
    /// Of an action, a digest of the code and the parameters that made its values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub producer: Option<u64>,
}

impl Subject {
    /// Of a reaction, its reactor, which is empty for the main one, and its position there.
    pub(crate) fn as_reaction(&self) -> Option<(&str, u32)> {
        let (reactor, number) = self.split_name();
        Some((reactor, number.parse::<u32>().ok()?.checked_sub(1)?))
    }

    pub(crate) fn split_name(&self) -> (&str, &str) {
        self.name.rsplit_once('.').unwrap_or(("", &self.name))
    }

    /// For messages.
    pub fn describe(&self) -> String {
        match (self.as_reaction(), &self.origin) {
            (Some(("", index)), _) => format!("reaction {} of `main`", index + 1),
            (Some((reactor, index)), _) => format!("reaction {} of `{reactor}`", index + 1),
            (None, Some(origin)) => format!("`{origin}` -> `{}`", self.name),
            (None, None) => format!("`{}`", self.name),
        }
    }
}

impl Manifest {
    /// That of `--record`, with the flags that go with it. `run` is when the run really starts.
    pub fn new(plan: &Plan, parts: &[PartitionId], run: i64, replay: Option<&Replay>) -> Self {
        let (flags, choice) = (&plan.options.flags, Choice::new(plan));
        let mut manifest = Self::with_subjects(plan, parts, run, replay, &choice);
        if choice.is_partial() {
            manifest.ports.clone_from(&flags.record_port);
            manifest.ports.sort_unstable();
            manifest.ports.dedup();
        }
        manifest.has_whole_values = plan.options.records_whole_values();
        manifest.last = plan.options.record_last;
        let needs = [
            choice.is_partial().then_some(PORTS),
            flags.record_compress.then_some(LZ4),
            manifest.last.map(|_| LAST),
        ];
        manifest.needs.extend(needs.into_iter().flatten().map(String::from));
        manifest
    }

    /// One that no flag changes.
    pub(crate) fn with_subjects(
        plan: &Plan,
        parts: &[PartitionId],
        run: i64,
        replay: Option<&Replay>,
        choice: &Choice,
    ) -> Self {
        let (program, recorded) = (&plan.program, replay.map(|it| &it.recording.manifest));
        let subject = |subject_id: SubjectId| {
            let own = subject_id.subject(plan);
            // The inputs of a replay were made by the code that was recorded.
            let old = replay.and_then(|replay| replay.subject(subject_id));
            Subject { producer: old.and_then(|it| it.producer).or(own.producer), ..own }
        };
        let name = |&id: &PartitionId| {
            let recorded =
                replay.and_then(|it| it.recording.manifest.parts.get(it.part(program, id)?));
            recorded.cloned().unwrap_or_else(|| part_name(program, id))
        };
        let with = |continuity| {
            let has_it = move |&&id: &&PartitionId| {
                plan.returns(program.partitions[id].federate).continuity() == continuity
            };
            parts.iter().filter(has_it)
        };
        let has_lives = with(Continuity::Unbroken).count() < parts.len();
        Self {
            run,
            start: recorded.map_or(run, |it| it.start),
            id: plan.options.flags.id.clone(),
            arguments: plan.options.arguments.list(program).collect(),
            timeout: (recorded.filter(|_| !plan.options.has_live_inputs()))
                .map_or(plan.options.settings.timeout, |it| it.timeout),
            is_simulated: plan.options.is_simulated(),
            ignores_deadlines: plan.options.settings.ignores_deadlines,
            parts: parts.iter().map(name).collect(),
            is_solo: parts.len() < program.partitions.len(),
            cut: program
                .federates
                .iter()
                .filter(|it| it.is_cut)
                .map(|it| it.name.clone())
                .collect(),
            has_inner_events: true,
            inner_connections: inner_connections(plan, choice),
            subjects: choice.subject_ids.iter().copied().map(subject).collect(),
            afresh: recorded.map_or_else(
                || with(Continuity::Relinked).map(name).collect(),
                |it| it.afresh.clone(),
            ),
            needs: recorded.map_or_else(
                || Vec::from_iter(has_lives.then(|| LIVES.into())),
                |it| {
                    it.needs.iter().filter(|it| *it == LIVES || *it == SNAPSHOT).cloned().collect()
                },
            ),
            ..Self::default()
        }
    }

    /// Whether this part or port is in a federate that a replay did not run, as it was asked.
    pub fn has_left_out(&self, name: &str) -> bool {
        let is_in = |part: &String| {
            name.strip_prefix(part).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        self.cut.iter().any(is_in) || (self.is_solo && !self.parts.iter().any(is_in))
    }

    /// [`Self::ports`], for messages.
    pub fn describe_ports(&self) -> String {
        short_list(self.ports.iter().map(|it| format!("`{}`", it.escape_debug())), ", ")
    }

    /// How its chunks are written.
    pub fn compression(&self) -> Compression {
        if self.needs.iter().any(|it| it == LZ4) { Compression::Lz4 } else { Compression::None }
    }

    pub(crate) fn from_json(json: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Needs {
            #[serde(default)]
            needs: Vec<String>,
        }
        let explain = |error| format!("its manifest is malformed: {error}");
        let Needs { needs } = serde_json::from_slice(json).map_err(explain)?;
        match needs.iter().find(|it| ![LIVES, SNAPSHOT, PORTS, LZ4, LAST].contains(&it.as_str())) {
            Some(feature) => Err(format!("it uses `{feature}`, which needs a later lfc-multi")),
            None => serde_json::from_slice(json).map_err(explain),
        }
    }
}

/// Names leave the main reactor's out, since that changes with the name of the file.
pub fn part_name(program: &Program, id: PartitionId) -> String {
    let root = program.reactors.iter().position(|reactor| reactor.partition == Some(id));
    match root.map(ReactorId::new).filter(|&root| program.reactors[root].parent.is_some()) {
        Some(root) => program.path(root, None),
        None => "main".into(),
    }
}

fn inner_connections(plan: &Plan, choice: &Choice) -> Vec<String> {
    let program = &plan.program;
    let inner = ConnectionId::all(&program.connections)
        .filter(|it| !is_recorded(plan, it.0) && choice.covers(plan, it.1.to));
    let describe = |(_, connection): (_, &lfc_program::Connection)| {
        let delays = connection.delays.iter().filter_map(|&time| match time {
            Time::Fixed(units::NEVER) => None,
            Time::Computed { .. } => Some(" after a computed time".into()),
            time => Some(format!(" after {}", units::format(plan.options.least(time)))),
        });
        let [from, to] = [connection.from, connection.to].map(|port| program.port_path(port));
        format!("{from} -> {to}{}", delays.collect::<String>())
    };
    inner.map(describe).collect()
}

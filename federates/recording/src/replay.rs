//! Fits a recording to the program that is to repeat it.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use lfc_program::{ConnectionId, Encoding, Options, PartitionId, Plan, Program};
use lfc_protocol::Tag;

use crate::{Entry, Event, Recording, Subject, Thing, Value, part_name, subjects};

pub struct Replay {
    pub recording: Recording,
    /// For each of its subjects, what that is in this program.
    pub things: Vec<Option<Thing>>,
}

/// For the program that was built into `directory`, with what its `--replay` names. Ends the process
/// if the arguments are wrong or ask for help.
pub fn load_plan(
    directory: &Path,
    arguments: impl IntoIterator<Item = OsString>,
) -> Result<(Plan, Option<Replay>), String> {
    let mut program = Program::load(directory)?;
    let mut options = Options::parse(&program, arguments).unwrap_or_else(|error| error.exit());
    refuse_to_share_files(&options)?;
    let recording = options.flags.replay.as_deref().map(Recording::open).transpose()?;
    if let Some(recording) = &recording {
        let manifest = &recording.manifest;
        options.repeat(&program, &manifest.arguments, &manifest.id, last_tag(recording))?;
    }
    if recording.is_some() || options.flags.record.is_some() {
        copy_device_arrays(&mut program);
    }
    let plan = Plan::new(program, options).map_err(|_| "the program has a causality loop")?;
    let replay = recording.map(|recording| Replay::new(recording, &plan));
    Ok((plan, replay))
}

fn refuse_to_share_files(options: &Options) -> Result<(), String> {
    let flags = &options.flags;
    let files = [("replay", &flags.replay), ("record", &flags.record), ("trace", &flags.trace)];
    let files: Vec<_> = files.iter().filter_map(|(flag, it)| Some((flag, it.as_ref()?))).collect();
    let identity = |path: &Path| path.metadata().ok().map(|it| (it.dev(), it.ino()));
    for (index, (flag, path)) in files.iter().enumerate() {
        for (other_flag, other) in &files[..index] {
            if path == other || identity(path).is_some_and(|it| Some(it) == identity(other)) {
                return Err(format!("--{flag} would overwrite the file of --{other_flag}"));
            }
        }
    }
    Ok(())
}

/// Where no part has an end, the last tag that began must not become the one that shuts down.
fn last_tag(recording: &Recording) -> Tag {
    let ends = recording.parts.iter().filter(|part| part.is_complete).map(|part| part.reached);
    let reached = || recording.parts.iter().filter_map(|part| part.reached).max().map(Tag::next);
    ends.max().flatten().or_else(reached).unwrap_or(Tag::START)
}

/// Between `@device` ports a message is only a handle, which says nothing once the run is over.
fn copy_device_arrays(program: &mut Program) {
    for connection in &mut program.connections {
        if let Some(wire) = connection.wire.as_mut().filter(|it| it.encoding == Encoding::Device) {
            let is_portable = connection.stored.ty.is_some();
            wire.encoding = if is_portable { Encoding::Portable } else { Encoding::Native };
        }
    }
}

impl Replay {
    fn new(recording: Recording, plan: &Plan) -> Self {
        let subjects = subjects(plan);
        let things: HashMap<_, _> = subjects.iter().map(|(thing, it)| (it.key(), *thing)).collect();
        let recorded = recording.manifest.subjects.iter();
        Self { things: recorded.map(|it| things.get(&it.key()).copied()).collect(), recording }
    }

    /// The position of a partition's part.
    pub fn part(&self, program: &Program, partition: PartitionId) -> Result<usize, String> {
        let name = part_name(program, partition);
        self.recording.part_named(&name).ok_or_else(|| {
            let parts = self.recording.manifest.parts.iter().map(|name| format!("`{name}`"));
            let parts = lfc_program::short_list(parts, ", ");
            format!("the recording has nothing of `{name}`, only of {parts}")
        })
    }

    /// The channels into a partition that must be taken from the recording although their senders
    /// run too: those on which a message came late or was lost, and those whose sender ended apart.
    pub fn irregular_channels(&self, plan: &Plan, own: PartitionId) -> HashSet<ConnectionId> {
        let (program, graph) = (&plan.program, &plan.lookahead.graph);
        let Ok(part) = self.part(program, own) else { return HashSet::new() };
        let mut irregular = HashSet::new();
        let mut senders = HashSet::new();
        for &channel in &graph.inputs[own.index()] {
            let sender = PartitionId::new(graph.channels[channel].from);
            let Ok(sender) = self.part(program, sender) else { continue };
            let [from, to] = [sender, part].map(|it| &self.recording.parts[it]);
            if !from.is_complete || (to.is_complete && from.reached != to.reached) {
                irregular.insert(plan.wiring.channels[channel]);
            }
            senders.insert(sender);
        }
        if plan.options.settings.decentralized {
            irregular.extend(self.channels_out_of_step(part, senders));
        }
        irregular
    }

    /// Those on which the receiver did not get every message of these senders on time.
    fn channels_out_of_step(&self, receiver: usize, senders: HashSet<usize>) -> Vec<ConnectionId> {
        let mut missing = HashMap::<_, i64>::new();
        for part in senders.into_iter().chain([receiver]) {
            for entry in self.recording.entries(part) {
                let Some(Thing::Connection(id)) = self.thing(&entry) else { continue };
                *missing.entry(id).or_default() += match entry.event {
                    Event::Output(_) if part != receiver => 1,
                    Event::Input { late: None, .. } if part == receiver => -1,
                    _ => 0,
                };
            }
        }
        missing.into_iter().filter(|&(_, count)| count != 0).map(|(id, _)| id).collect()
    }

    /// A warning, if the recording is incomplete.
    pub fn caveat(&self) -> Option<String> {
        let shortfall = self.recording.shortfall()?;
        Some(format!("the recording is incomplete, so the replay may differ: {shortfall}"))
    }

    pub fn thing(&self, entry: &Entry) -> Option<Thing> {
        *self.things.get(entry.subject as usize)?
    }

    /// Fails if an input that is needed cannot be given to this program. `is_live` tells the
    /// connections whose recorded messages are not.
    pub fn check_inputs(
        &self,
        program: &Program,
        part: usize,
        is_live: impl Fn(ConnectionId) -> bool,
    ) -> Result<(), String> {
        for entry in self.recording.entries(part) {
            let Event::Input { value, .. } = entry.event else { continue };
            let Subject { name, ty, .. } =
                &self.recording.manifest.subjects[entry.subject as usize];
            let (stored, wire) = match self.thing(&entry) {
                Some(Thing::Connection(id)) if is_live(id) => continue,
                Some(Thing::Connection(id)) => {
                    (&program.connections[id].stored, program.connections[id].wire.as_ref())
                }
                Some(Thing::Action(id)) => (&program.actions[id].stored, None),
                Some(Thing::Watchdog(_)) if value == Value::None => continue,
                _ => return Err(format!("it has inputs for `{name}`, which this program lacks")),
            };
            let reads = |encoding| match wire {
                Some(wire) => wire.encoding == encoding,
                None => stored.encodings.contains(&encoding),
            };
            match value {
                Value::Unstored => {
                    return Err(format!("the value of `{name}` at {} was not stored", entry.tag));
                }
                Value::Bytes(encoding, _) if stored.ty != *ty || !reads(encoding) => {
                    let old = ty.as_ref().map_or("another".into(), |ty| format!("`{ty}`"));
                    return Err(format!("the type of `{name}` has changed, from {old}"));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

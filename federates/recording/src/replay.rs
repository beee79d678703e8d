//! A recording, with the program that is to repeat it.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use lfc_program::{ConnectionId, Encoding, Options, PartitionId, Plan, Program, units};
use lfc_protocol::Tag;

use crate::matching::Matching;
use crate::{Entry, Event, Recording, Subject, Thing, part_name, things};

pub struct Replay {
    pub recording: Recording,
    /// For each of its subjects, what that is in this program.
    things: Vec<Option<Thing>>,
    /// The reverse.
    subjects: HashMap<Thing, usize>,
    matching: Matching,
    /// What the program has and the recording does not know.
    pub(crate) new_things: Vec<Thing>,
    /// The parts for which the program has no partition.
    pub(crate) removed_parts: Vec<usize>,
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
        let (program, own) = (&plan.program, things(plan));
        let described: Vec<_> = own.iter().map(|thing| thing.subject(plan)).collect();
        let matching = Matching::new(&recording.manifest.subjects, &described);
        let things: Vec<_> = matching.partners.iter().map(|at| Some(own[(*at)?])).collect();
        let subjects: HashMap<_, _> =
            things.iter().enumerate().filter_map(|(at, thing)| Some(((*thing)?, at))).collect();
        let new_things = own.into_iter().filter(|thing| !subjects.contains_key(thing)).collect();
        let names: HashSet<_> =
            PartitionId::all(&program.partitions).map(|(id, _)| part_name(program, id)).collect();
        let parts = &recording.manifest.parts;
        let removed_parts = (0..parts.len()).filter(|&at| !names.contains(&parts[at])).collect();
        Self { recording, things, subjects, matching, new_things, removed_parts }
    }

    /// The position of a partition's part, unless the partition is new.
    pub fn part(&self, program: &Program, partition: PartitionId) -> Option<usize> {
        self.recording.part_named(&part_name(program, partition))
    }

    /// The channels into a partition that must be taken from the recording although their senders
    /// run too: those on which a message came late or was lost, and those whose sender ended apart.
    pub(crate) fn irregular_channels(
        &self,
        plan: &Plan,
        own: PartitionId,
    ) -> HashSet<ConnectionId> {
        let (program, graph) = (&plan.program, &plan.lookahead.graph);
        let Some(part) = self.part(program, own) else { return HashSet::new() };
        let mut irregular = HashSet::new();
        let mut senders = HashSet::new();
        for &channel in &graph.inputs[own.index()] {
            let sender = PartitionId::new(graph.channels[channel].from);
            let Some(sender) = self.part(program, sender) else { continue };
            let [from, to] = [sender, part].map(|it| &self.recording.parts[it]);
            if !from.is_complete || (to.is_complete && from.reached != to.reached) {
                irregular.insert(plan.wiring.channels[channel]);
            }
            senders.insert(sender);
        }
        if plan.options.settings.decentralized {
            irregular.extend(self.channels_out_of_step(part, senders));
        }
        irregular.retain(|&id| {
            let thing = Thing::Connection(id);
            self.subject(thing).is_some() && thing.partition(program) == own
        });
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

    /// Why the replay of a partition cannot be exact up to the end that is asked of it.
    pub fn shortfall(&self, plan: &Plan, partition: PartitionId) -> Option<String> {
        let at = self.part(&plan.program, partition)?;
        let (part, asked) = (&self.recording.parts[at], plan.options.asked_timeout());
        let is_reached = |time| part.reached.is_some_and(|tag| Tag::at(time) < tag);
        if let Some(shortfall) = self.recording.shortfall_of(at) {
            let shortfall = format!("the recording is incomplete: {shortfall}");
            return Some(shortfall).filter(|_| !asked.is_some_and(is_reached));
        }
        // A run that stopped before this very timeout is repeated as it was.
        let (end, asked) =
            (part.reached?, asked.filter(|&it| Some(it) != self.recording.manifest.timeout)?);
        (end < Tag::at(asked)).then(|| {
            format!("the recording ends at {end}, before the --timeout of {}", units::format(asked))
        })
    }

    pub fn thing(&self, entry: &Entry) -> Option<Thing> {
        *self.things.get(entry.subject as usize)?
    }

    /// The subject of an entry that has one.
    pub(crate) fn recorded(&self, entry: &Entry) -> &Subject {
        &self.recording.manifest.subjects[entry.subject as usize]
    }

    /// How the recording knows it, if it does.
    pub fn subject(&self, thing: Thing) -> Option<&Subject> {
        Some(&self.recording.manifest.subjects[*self.subjects.get(&thing)?])
    }

    /// What [`Event::Expired`] has in this entry, for the reactions of this program.
    pub fn expiry(&self, entry: &Entry, next: u32) -> u32 {
        self.matching.expiry(self.recorded(entry), next)
    }
}

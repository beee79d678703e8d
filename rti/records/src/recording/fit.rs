//! Fits a recording to one partition of a program that may have been edited since, or says why the
//! replay could not be exact.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use lfc_program::{
    ActionId, ConnectionId, Encoding, PartitionId, Plan, PortId, Portable, Program, ReactionId,
};
use lfc_protocol::Tag;

use crate::recording::{Entry, Event, Replay, Subject, SubjectId, Value, lives, part_name};

/// What a replay takes from the recording for one partition, whose code may have been edited.
#[derive(Default)]
pub struct Fit<'a> {
    /// `None` for a partition that is new.
    pub part: Option<usize>,
    /// The channels whose senders run too.
    pub live: HashSet<ConnectionId>,
    /// The reactions that read the clock in the recorded run, or may have.
    pub clock_readers: HashSet<ReactionId>,
    /// The other times, in their order: what each watchdog's handler read, when each connection's
    /// messages arrived, and under `None`, what initializers read.
    pub readings: HashMap<Option<SubjectId>, VecDeque<i64>>,
    /// Where the recording stands in for something that an edit may have changed, what that did then:
    /// the events of an action, or what was sent on a connection.
    pub expected: BTreeMap<SubjectId, VecDeque<(Tag, Value<'a>)>>,
    /// Of a life that was killed, the tag from which on nothing is expected of it.
    pub killed_at: Option<Tag>,
}

/// What the recording has of a subject that the program lacks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Loss {
    Inputs,
    Misses,
    Readings,
}

impl<'a> Fit<'a> {
    /// `is_alone` if no other partition runs. The error says why the recording does not fit.
    pub fn new(
        plan: &Plan,
        replay: &'a Replay,
        own: PartitionId,
        is_alone: bool,
    ) -> Result<Self, String> {
        let (program, recording) = (&plan.program, &replay.recording);
        let mut fit = Self { part: replay.part(program, own), ..Self::default() };
        if fit.part.is_none() && (is_alone || recording.manifest.is_solo) {
            let parts = recording.manifest.parts.iter().map(|name| format!("`{name}`"));
            let (name, parts) = (part_name(program, own), lfc_program::short_list(parts, ", "));
            return Err(format!("the recording has nothing of `{name}`, only of {parts}"));
        }
        let part = fit.part.map(|at| &recording.parts[at]);
        fit.killed_at =
            part.filter(|it| it.is_followed && it.is_broken_off()).and_then(|it| it.reached);
        let mut cut = PartitionId::all(&program.partitions).filter(|it| program.is_cut(it.0));
        if let Some((id, _)) =
            cut.find(|it| replay.part(program, it.0).is_none() && !recording.manifest.is_solo)
        {
            return Err(format!(
                "the recording has nothing of `{}`, which is cut",
                part_name(program, id)
            ));
        }
        let lives = recording.manifest.parts.iter().map(|name| lives::split(name).1);
        if let Some(most) = lives.max().filter(|&most| most < replay.life) {
            return Err(format!(
                "--life is {}, and no federate has had more than {most}",
                replay.life
            ));
        }
        if !is_alone {
            fit.choose_channels(plan, replay, own);
        }
        for (id, _) in ActionId::all(&program.actions) {
            let subject_id = SubjectId::Action(id);
            // Format 1 cannot tell whether the code has changed.
            let is_edited = |old: &Subject| {
                old.producer.is_some_and(|it| Some(it) != subject_id.subject(plan).producer)
            };
            if subject_id.partition(program) == own
                && replay.subject(subject_id).is_none_or(is_edited)
            {
                fit.expected.insert(subject_id, VecDeque::new());
            }
        }
        // What belonged to a part that is gone may belong to this one now.
        let mut losses = BTreeMap::new();
        for part in fit.part.into_iter().chain(replay.removed_parts.iter().copied()) {
            for entry in recording.entries(part) {
                if let Some(loss) = fit.take(program, replay, (own, part), &entry)? {
                    losses.insert((entry.subject, loss), replay.recorded(&entry));
                }
            }
        }
        let new = replay.new_subjects.iter().filter(|it| it.partition(program) == own);
        for &subject_id in new {
            fit.admit(plan, subject_id, losses.iter().map(|(key, subject)| (key.1, *subject)))?;
        }
        Ok(fit)
    }

    fn choose_channels(&mut self, plan: &Plan, replay: &Replay, own: PartitionId) {
        let program = &plan.program;
        let is_own = |port: PortId| program.partition_of(program.ports[port].reactor) == own;
        let sent = ConnectionId::all(&program.connections).filter(|(_, it)| is_own(it.from));
        let sent: Vec<_> = sent.map(|(id, _)| id).collect();
        let receivers: HashSet<_> = sent
            .iter()
            .map(|&id| SubjectId::Connection(id).partition(program))
            .chain([own])
            .collect();
        let irregular: HashSet<_> =
            receivers.into_iter().flat_map(|it| replay.irregular_channels(plan, it)).collect();
        let is_cut =
            |port: PortId| program.is_cut(program.partition_of(program.ports[port].reactor));
        let is_live = |id: &ConnectionId| {
            let connection = &program.connections[*id];
            // Nobody is given the recorded messages to a federate that is cut.
            is_cut(connection.to)
                || !(connection.physical || irregular.contains(id) || is_cut(connection.from))
        };
        self.live = plan.wiring.channels.iter().copied().filter(is_live).collect();
        let replaced = sent.into_iter().filter(|id| !is_live(id));
        self.expected.extend(replaced.map(|id| (SubjectId::Connection(id), VecDeque::new())));
    }

    /// Takes in an entry of `part`. Returns what it is, if the program has no place for it.
    fn take(
        &mut self,
        program: &Program,
        replay: &'a Replay,
        (own, part): (PartitionId, usize),
        entry: &Entry<'a>,
    ) -> Result<Option<Loss>, String> {
        let loss = match entry.event {
            Event::Input { .. } | Event::Expired(_) => Loss::Inputs,
            Event::Missed(_) => Loss::Misses,
            Event::Clock(_) => Loss::Readings,
            Event::Initializer(reading) if self.part == Some(part) => {
                self.readings.entry(None).or_default().push_back(reading);
                return Ok(None);
            }
            Event::Output(value) if self.killed_at.is_none_or(|tag| entry.tag < tag) => {
                self.expect(replay.subject_id(entry), entry.tag, value);
                return Ok(None);
            }
            _ => return Ok(None),
        };
        let subject = replay.recorded(entry);
        let subject_id = match replay.subject_id(entry) {
            None => return Ok(Some(loss)),
            Some(SubjectId::Connection(id)) if loss == Loss::Inputs && self.live.contains(&id) => {
                return Ok(None);
            }
            Some(subject_id) => subject_id,
        };
        match (subject_id.partition(program) == own, self.part == Some(part)) {
            (true, true) => {}
            (false, false) => return Ok(None),
            _ => {
                let subject = subject.describe();
                return Err(format!("{subject} has moved to another federate or enclave"));
            }
        }
        match (subject_id, &entry.event) {
            (SubjectId::Reaction(id), Event::Clock(_)) => drop(self.clock_readers.insert(id)),
            (_, Event::Clock(readings)) => {
                self.readings.entry(Some(subject_id)).or_default().extend(readings)
            }
            (SubjectId::Reaction(id), Event::Missed(_))
                if subject.signature.is_none() && !program.signature(id).has_deadline =>
            {
                let subject = subject.describe();
                return Err(format!(
                    "{subject} missed its deadline, and now has none; format 1 knows reactions only by their numbers"
                ));
            }
            (_, &Event::Input { value, .. }) => {
                check_input(program, subject_id, subject, entry.tag, value)?;
                self.expect(
                    Some(subject_id).filter(|it| matches!(it, SubjectId::Action(_))),
                    entry.tag,
                    value,
                );
            }
            _ => {}
        }
        Ok(None)
    }

    fn expect(&mut self, subject_id: Option<SubjectId>, tag: Tag, value: Value<'a>) {
        if let Some(expected) = subject_id.and_then(|subject_id| self.expected.get_mut(&subject_id))
        {
            expected.push_back((tag, value));
        }
    }

    /// Fails if something that the recording does not know needs it, or may be one of the lost
    /// subjects in a new form.
    fn admit<'s>(
        &mut self,
        plan: &Plan,
        subject_id: SubjectId,
        mut losses: impl Iterator<Item = (Loss, &'s Subject)>,
    ) -> Result<(), String> {
        let program = &plan.program;
        match subject_id {
            SubjectId::Connection(id) if self.live.contains(&id) => {}
            SubjectId::Connection(id) => {
                let name = program.connection_name(id);
                return Err(match program.connections[id].physical {
                    true => format!("{name} is new, so it cannot tell when its messages arrive"),
                    false => {
                        format!("{name} is new, so its sender must run; replay the whole program")
                    }
                });
            }
            SubjectId::Action(id) if !program.actions[id].physical => {}
            SubjectId::Action(_) | SubjectId::Watchdog(_) => {
                if let Some((_, old)) =
                    losses.find(|it| it.0 == Loss::Inputs && it.1.origin.is_none())
                {
                    return Err(format!(
                        "it has inputs for `{}`, which this program lacks, and none for `{}`",
                        old.name,
                        subject_id.name(program)
                    ));
                }
            }
            SubjectId::Reaction(id) => {
                let (new, signature) = (subject_id.subject(plan), program.signature(id));
                let may_be = |old: &Subject| {
                    old.as_reaction().is_some()
                        && (old.split_name().0 == new.split_name().0
                            || old.signature.as_ref().is_some_and(|it| it.code == signature.code))
                };
                for (loss, old) in losses.filter(|it| may_be(it.1)) {
                    if loss == Loss::Readings {
                        self.clock_readers.insert(id);
                    } else if signature.has_deadline {
                        return Err(format!(
                            "{} missed its deadline, and too much has changed to tell whether that \
                             is now the reaction at {}",
                            old.describe(),
                            program.reactions[id].location
                        ));
                    }
                }
            }
            SubjectId::Port(_) => {}
        }
        Ok(())
    }
}

/// Fails if a recorded input cannot be given to this program.
fn check_input(
    program: &Program,
    subject_id: SubjectId,
    Subject { name, ty, .. }: &Subject,
    tag: Tag,
    value: Value,
) -> Result<(), String> {
    let (stored, wire) = match subject_id {
        SubjectId::Connection(id) => {
            (&program.connections[id].stored, program.connections[id].wire.as_ref())
        }
        SubjectId::Action(id) => (&program.actions[id].stored, None),
        SubjectId::Watchdog(_) if value == Value::None => return Ok(()),
        _ => return Err(format!("it has inputs for `{name}`, which is no longer an action")),
    };
    let reads = |encoding| match wire {
        // Format 1 has C's `char*` in the portable encoding, which its port still reads.
        Some(wire) if wire.encoding == Encoding::Native && *ty == Some(Portable::String) => {
            matches!(encoding, Encoding::Native | Encoding::Portable)
        }
        Some(wire) => wire.encoding == encoding,
        None => stored.encodings.contains(&encoding),
    };
    let encoding = match value.encoding() {
        Some(encoding) => encoding,
        None if value == Value::None => return Ok(()),
        None => return Err(format!("the value of `{name}` at {tag} was not stored")),
    };
    let fits = match (ty, &stored.ty) {
        (Some(old), Some(new)) if encoding == Encoding::Portable => still_means(old, new),
        (old, new) => old == new,
    };
    if fits && reads(encoding) {
        return Ok(());
    }
    Err(match (ty, &stored.ty) {
        (Some(old), Some(new)) if old != new && old.to_string() == new.to_string() => {
            format!("the type of `{name}` has changed, in what `{old}` holds")
        }
        (Some(old), _) => format!("the type of `{name}` has changed, from `{old}`"),
        (None, _) => format!("the type of `{name}` has changed, from another"),
    })
}

/// Whether the bytes of each value of `old` are the same value of `new`. An enum may have gained
/// variants at its end, and a dimension may have become free.
pub(crate) fn still_means(old: &Portable, new: &Portable) -> bool {
    use Portable::{Array, Enum, List, Optional, Struct};
    match (old, new) {
        _ if old == new => true,
        (Enum(old), Enum(new)) => new.variants.starts_with(&old.variants),
        (Struct(old), Struct(new)) => {
            let mut fields = old.fields.iter().zip(&new.fields);
            old.fields.len() == new.fields.len()
                && fields.all(|(old, new)| old.name == new.name && still_means(&old.ty, &new.ty))
        }
        (Array(old, n), Array(new, m)) => n == m && still_means(old, new),
        (List(old), List(new)) | (Optional(old), Optional(new)) => still_means(old, new),
        _ => old.is_message_of(new),
    }
}

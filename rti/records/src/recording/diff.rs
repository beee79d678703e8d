//! Finds the first thing in which two recordings differ, and all that cannot be compared.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::iter::Peekable;

use lfc_program::Portable;
use lfc_protocol::Tag;

use crate::recording::fit::still_means;
use crate::recording::matching::Matching;
use crate::recording::{Entries, Entry, Event, Manifest, Recording, Subject, Value, lives, values};

/// What `lfc-multi diff` reports.
#[derive(Debug, Default, PartialEq)]
pub struct Comparison {
    /// The one at the earliest tag.
    pub difference: Option<Difference>,
    /// The federates that both recordings have.
    pub parts: Vec<String>,
    /// Whether each of those has its end in both.
    pub is_complete: bool,
    /// The events that are the same in both, before any difference in their parts.
    pub events: u64,
    /// What could not be compared.
    pub doubts: BTreeSet<Doubt>,
}

/// Where two runs part.
#[derive(Debug, PartialEq)]
pub struct Difference {
    /// The first at which they do.
    pub tag: Tag,
    /// A port, an action or the like, in words.
    pub subject: String,
    /// What each recording has there.
    pub values: [String; 2],
    /// Where two structs or lists first differ, as `.pose[2]`, and what each has there.
    pub detail: Option<(String, [String; 2])>,
}

/// Why runs with no difference may not be the same. A `side` is one of the two recordings.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// A recording has only the ports that were chosen.
    Chosen {
        /// That one.
        side: usize,
        /// In words.
        ports: String,
    },
    /// A recording has lost its start to `--record-last`.
    Trimmed {
        /// That one.
        side: usize,
        /// All its parts are whole from here on.
        kept_from: Tag,
    },
    /// A replay took an action's values from its recording, although their code had changed. `live`
    /// is the first value which that code gave otherwise, if it gave one in time.
    Stale {
        /// The replay's.
        side: usize,
        /// The action, in words.
        subject: String,
        /// As it is shown.
        live: Option<String>,
    },
    /// A process was killed before it had written some of its large values.
    Lost {
        /// In words.
        subject: String,
    },
    /// Neither has what happens within a federate.
    NoInnerEvents,
    /// The other recording has nothing to compare this with.
    OnlyIn {
        /// The one that has it.
        side: usize,
        /// In words.
        subject: String,
    },
    /// It had values of a type that cannot be stored.
    Unstored {
        /// In words.
        subject: String,
    },
}

/// Orders what happens at one tag, causes first: whether it is the end, a subject of the first
/// recording, and the kind of event.
type Place = (bool, usize, u8);

/// Each recording's event at a place.
type Both<'a> = [Option<(Option<&'a Subject>, Event<'a>)>; 2];

struct Comparer<'a> {
    recordings: [&'a Recording; 2],
    manifests: [&'a Manifest; 2],
    matching: Matching,
    /// For each subject of each recording that can be compared, its position in the first.
    numbers: [Vec<Option<usize>>; 2],
    /// The subjects, by side, that are already in doubt.
    doubted: HashSet<(usize, u32)>,
    comparison: Comparison,
}

/// Compares the parts that both have, which it matches by name.
pub fn compare(recordings: [&Recording; 2]) -> Comparison {
    let mut comparer = Comparer::new(recordings);
    let mut first = None;
    for (part, name) in recordings[0].manifest.parts.iter().enumerate() {
        let Some(other) = recordings[1].part_named(name) else { continue };
        if recordings.iter().any(|it| it.manifest.has_left_out(name)) {
            continue;
        }
        comparer.comparison.parts.push(name.clone());
        let parts = [&recordings[0].parts[part], &recordings[1].parts[other]];
        // The tag at which a part breaks off may be there only in part.
        let broken = parts.iter().filter(|part| part.is_broken_off());
        let limit = broken.map(|part| part.reached.unwrap_or(Tag::START)).min();
        comparer.comparison.is_complete &= !parts.iter().any(|part| part.falls_short());
        if recordings.iter().any(|it| has_lost_lives(it, name)) {
            continue;
        }
        let mut sides =
            [(0, part), (1, other)].map(|(side, it)| recordings[side].entries(it).peekable());
        let from = parts[0].kept_from.max(parts[1].kept_from);
        for entries in &mut sides {
            while entries.next_if(|entry| Some(entry.tag) < from).is_some() {}
        }
        if let Some((rank, difference)) = comparer.add(sides, limit.unwrap_or(Tag::FOREVER))
            && first.is_none_or(|first| rank < first)
        {
            (first, comparer.comparison.difference) = (Some(rank), Some(difference));
        }
    }
    comparer.comparison
}

/// Whether earlier lives of this part's federate may be gone, so that its name says nothing.
fn has_lost_lives(recording: &Recording, part: &str) -> bool {
    let federate = lives::split(part).0;
    let first = recording.part_named(federate).map(|at| &recording.parts[at]);
    first.is_some_and(|it| it.kept_from.is_some() && it.joined.is_some())
}

impl<'a> Comparer<'a> {
    fn new(recordings: [&'a Recording; 2]) -> Self {
        let manifests = recordings.map(|it| &it.manifest);
        let mut comparison = Comparison { is_complete: true, ..Comparison::default() };
        let mut unshared_parts = HashSet::new();
        for (side, own, other) in [(0, manifests[0], manifests[1]), (1, manifests[1], manifests[0])]
        {
            // A federate that replays alone is meant to be compared with the whole.
            let parts = only_in(&own.parts, &other.parts).filter(|_| !other.is_solo);
            let parts = parts.inspect(|name| _ = unshared_parts.insert(*name));
            let inner = only_in(&own.inner_connections, &other.inner_connections);
            let names = parts.chain(inner.filter(|_| other.ports.is_empty()));
            comparison
                .doubts
                .extend(names.map(|it| Doubt::OnlyIn { side, subject: format!("`{it}`") }));
            if !own.ports.is_empty() {
                comparison.doubts.insert(Doubt::Chosen { side, ports: own.describe_ports() });
            }
            let kept_from = recordings[side].kept_from();
            comparison.doubts.extend(kept_from.map(|kept_from| Doubt::Trimmed { side, kept_from }));
        }
        if manifests.iter().all(|it| !it.has_inner_events) {
            comparison.doubts.insert(Doubt::NoInnerEvents);
        }
        // The other recording has such a subject's events in another part, if at all.
        let has_moved = |name: &str| {
            name.match_indices('.').any(|(end, _)| unshared_parts.contains(&name[..end]))
        };
        let matching = Matching::new(&manifests[0].subjects, &manifests[1].subjects);
        let mut numbers = manifests.map(|it| vec![None; it.subjects.len()]);
        for (at, partner) in matching.partners.iter().enumerate() {
            if let Some(partner) = partner.filter(|_| !has_moved(&manifests[0].subjects[at].name)) {
                (numbers[0][at], numbers[1][partner]) = (Some(at), Some(at));
            }
        }
        Self { recordings, manifests, matching, numbers, doubted: HashSet::new(), comparison }
    }

    /// Goes through a part up to its first difference, which it returns with its rank among those of
    /// other parts.
    fn add(
        &mut self,
        mut sides: [Peekable<Entries<'a>>; 2],
        limit: Tag,
    ) -> Option<((Tag, Place), Difference)> {
        loop {
            let tag = sides.iter_mut().filter_map(|it| Some(it.peek()?.tag)).min();
            let tag = tag.filter(|&tag| tag < limit)?;
            let mut events = BTreeMap::<Place, Both>::new();
            for (side, entries) in sides.iter_mut().enumerate() {
                while let Some(entry) = entries.next_if(|entry| entry.tag == tag) {
                    let Some(place) = self.place(side, &entry) else { continue };
                    let subject = self.manifests[side].subjects.get(entry.subject as usize);
                    let known = &mut events.entry(place).or_default()[side];
                    // A port keeps its last value, and a deadline stays missed.
                    if known.is_none() || matches!(entry.event, Event::Set(_)) {
                        *known = Some((subject, entry.event));
                    }
                }
            }
            for (place, both) in events {
                if !self.agree(&both) {
                    return Some(((tag, place), describe(self.recordings, tag, both)));
                }
            }
        }
    }

    /// `None` for an entry that is not compared.
    fn place(&mut self, side: usize, entry: &Entry) -> Option<Place> {
        let is_in_both = self.manifests.iter().all(|it| it.has_inner_events);
        let subject = || &self.manifests[side].subjects[entry.subject as usize];
        let kind = match entry.event {
            // They count only by what they lead to.
            Event::Reached
            | Event::Clock(_)
            | Event::Initializer(_)
            | Event::Isolated
            | Event::Joined(_)
            | Event::Restored(_)
            | Event::Trimmed
            | Event::Kept { .. } => {
                return None;
            }
            Event::End => return Some((true, 0, 0)),
            Event::Stale(live) => {
                let live =
                    live.map(|value| self.recordings[side].show(value, subject().ty.as_ref()));
                let subject = subject().describe();
                self.comparison.doubts.insert(Doubt::Stale { side, subject, live });
                return None;
            }
            Event::Ran | Event::Stop if !is_in_both => return None,
            Event::Output(_) | Event::Expired(_) | Event::Ran => 0,
            Event::Input { .. } | Event::Missed(_) => 1,
            Event::Set(_) | Event::Stop => 2,
            Event::Hung => 3,
        };
        let number = self.numbers[side][entry.subject as usize];
        let number = number.filter(|_| is_in_both || !matches!(entry.event, Event::Set(_)));
        // A reaction that only one program has counts by what it does.
        if number.is_none()
            && entry.event != Event::Ran
            && self.manifests[1 - side].ports.is_empty()
            && self.doubted.insert((side, entry.subject))
        {
            self.comparison.doubts.insert(Doubt::OnlyIn { side, subject: subject().describe() });
        }
        Some((false, number?, kind))
    }

    fn agree(&mut self, both: &Both) -> bool {
        let [Some((subject, one)), Some((other_subject, other))] = both else { return false };
        let agree = match (one, other, subject) {
            (Event::Input { late, .. }, Event::Input { late: other, .. }, _) if late != other => {
                false
            }
            (Event::Expired(one), Event::Expired(other), Some(watchdog)) => {
                self.matching.expiry(watchdog, *one) == *other
            }
            _ => match (one.value(), other.value(), subject.zip(*other_subject)) {
                (Some(one), Some(other), Some(subjects)) => {
                    self.values_agree([one, other], subjects)
                }
                _ => one == other,
            },
        };
        self.comparison.events += u64::from(agree && *one != Event::End);
        agree
    }

    fn values_agree(&mut self, values: [Value; 2], (subject, other): (&Subject, &Subject)) -> bool {
        if values.contains(&Value::Unstored) {
            self.comparison.doubts.insert(Doubt::Unstored { subject: subject.describe() });
            return true;
        }
        if values.contains(&Value::Lost) {
            self.comparison.doubts.insert(Doubt::Lost { subject: subject.describe() });
            return true;
        }
        // The same bytes may be another value in another type.
        let types = [subject.ty.as_ref(), other.ty.as_ref()];
        let shown = |side: usize| self.recordings[side].show(values[side], types[side]);
        values[0].is_same_as(values[1]) && (common_type(types).is_some() || shown(0) == shown(1))
    }
}

/// The one of two types, or lacks of one, by which the values of both can be read.
fn common_type(types: [Option<&Portable>; 2]) -> Option<Option<&Portable>> {
    match types {
        [None, None] => Some(None),
        [Some(one), Some(other)] if still_means(one, other) => Some(Some(other)),
        [Some(one), Some(other)] if still_means(other, one) => Some(Some(one)),
        _ => None,
    }
}

fn only_in<'a>(own: &'a [String], other: &'a [String]) -> impl Iterator<Item = &'a str> {
    let other: HashSet<_> = other.iter().collect();
    own.iter().filter(move |it| !other.contains(it)).map(String::as_str)
}

/// At least one side has an event.
fn describe(recordings: [&Recording; 2], tag: Tag, sides: Both) -> Difference {
    let (subject, kind) = sides.iter().flatten().next().expect("one side has an event");
    let name = subject.map(Subject::describe).unwrap_or_default();
    let (subject, otherwise) =
        match (kind, subject.and_then(|it| Some((&it.name, it.origin.as_ref()?)))) {
            (Event::End, _) => ("the end of the run".into(), "goes on"),
            (Event::Ran, _) => (name, "does not run"),
            (Event::Hung, _) => (name, "does not hang"),
            (Event::Stop, _) => (name, "requests no stop"),
            (Event::Missed(_), _) => (format!("the deadline of {name}"), "not missed"),
            (Event::Expired(_), _) => (format!("the watchdog {name}"), "does not expire"),
            (Event::Input { .. }, Some((name, origin))) => {
                (format!("`{name}`, as it arrives from `{origin}`"), "absent")
            }
            (Event::Input { .. }, None) => (format!("the physical input {name}"), "absent"),
            _ => (name, "absent"),
        };
    let typed = sides.each_ref().map(|side| {
        let (subject, event) = side.as_ref()?;
        Some((event.value()?, subject.and_then(|subject| subject.ty.as_ref())))
    });
    let mut values = [0, 1].map(|side| match (sides[side].as_ref().map(|it| &it.1), typed[side]) {
        (Some(Event::Input { late: Some(meant), .. }), Some((value, ty))) => {
            format!("{}, late for {meant}", recordings[side].show(value, ty))
        }
        (_, Some((value, ty))) => recordings[side].show(value, ty),
        (Some(Event::Ran), _) => "runs".into(),
        (Some(Event::Hung), _) => "hangs".into(),
        (Some(Event::Stop), _) => "requests a stop".into(),
        (Some(Event::Missed(check)), _) => format!("missed at check {}", check + 1),
        (Some(Event::Expired(next)), _) => format!("expires before reaction {}", next + 1),
        (Some(_), _) => "ends".into(),
        (None, _) => otherwise.into(),
    });
    let mut detail = None;
    if let [Some((one, ty)), Some((other, other_ty))] = typed {
        if let Some(ty) = common_type([ty, other_ty]) {
            detail = recordings[0].with_whole(one, |one| {
                recordings[1].with_whole(other, |other| values::first_difference([one, other], ty))
            });
        } else if values[0] == values[1] {
            values
                .iter_mut()
                .for_each(|value| *value += ", in a type that the other does not have");
        }
    }
    Difference { tag, subject, values, detail }
}

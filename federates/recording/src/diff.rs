//! Finds the first thing in which two recordings differ.

use std::collections::{BTreeMap, HashMap};
use std::iter::Peekable;

use lfc_protocol::Tag;

use crate::{Entries, Event, Recording, Subject, Value, values};

#[derive(Debug, Default, PartialEq)]
pub struct Comparison {
    pub difference: Option<Difference>,
    /// The federates that both recordings have.
    pub parts: Vec<String>,
    /// Whether each of those has its end in both.
    pub is_complete: bool,
    /// The events that are the same in both, before any difference in their parts.
    pub events: u64,
    /// Those among them whose values were not stored.
    pub unstored: u64,
}

#[derive(Debug, PartialEq)]
pub struct Difference {
    pub tag: Tag,
    /// A port, an action or the like, in words.
    pub subject: String,
    /// What each recording has there.
    pub values: [String; 2],
    /// Where two structs or lists first differ, as `.pose[2]`, and what each has there.
    pub detail: Option<(String, [String; 2])>,
}

/// Orders what happens at one tag, causes first: whether it is the end, a subject of either
/// recording, and the kind of event.
type Place = (bool, usize, u8);

/// One recording's side of a part.
struct Side<'a> {
    entries: Peekable<Entries<'a>>,
    subjects: &'a [Subject],
    /// For each subject, a number that is the same on the other side.
    numbers: &'a [usize],
}

pub fn compare(recordings: [&Recording; 2]) -> Comparison {
    let mut known = HashMap::new();
    let numbers = recordings.map(|recording| {
        let number = |subject| {
            let next = known.len();
            *known.entry(Subject::key(subject)).or_insert(next)
        };
        recording.manifest.subjects.iter().map(number).collect::<Vec<_>>()
    });
    let (mut comparison, mut first) =
        (Comparison { is_complete: true, ..Comparison::default() }, None);
    for (part, name) in recordings[0].manifest.parts.iter().enumerate() {
        let Some(other) = recordings[1].part_named(name) else { continue };
        comparison.parts.push(name.clone());
        let parts = [&recordings[0].parts[part], &recordings[1].parts[other]];
        // The tag at which a part breaks off may be there only in part.
        let broken = parts.iter().filter(|part| !part.is_complete);
        let limit = broken.map(|part| part.reached.unwrap_or(Tag::START)).min();
        comparison.is_complete &= limit.is_none();
        let sides = [(0, part), (1, other)].map(|(side, part)| Side {
            entries: recordings[side].entries(part).peekable(),
            subjects: &recordings[side].manifest.subjects,
            numbers: &numbers[side],
        });
        if let Some((rank, difference)) = comparison.add(sides, limit.unwrap_or(Tag::FOREVER))
            && first.is_none_or(|first| rank < first)
        {
            (first, comparison.difference) = (Some(rank), Some(difference));
        }
    }
    comparison
}

impl Comparison {
    /// Goes through a part up to its first difference, which it returns with its rank among those of
    /// other parts.
    fn add(&mut self, mut sides: [Side; 2], limit: Tag) -> Option<((Tag, Place), Difference)> {
        loop {
            let tag = sides.iter_mut().filter_map(|it| Some(it.entries.peek()?.tag)).min();
            let tag = tag.filter(|&tag| tag < limit)?;
            let mut events = BTreeMap::<Place, [Option<(Option<&Subject>, Event)>; 2]>::new();
            for (index, side) in sides.iter_mut().enumerate() {
                while let Some(entry) = side.entries.next_if(|entry| entry.tag == tag) {
                    let at = entry.subject as usize;
                    let place = match entry.event {
                        // They count only by what they lead to.
                        Event::Reached | Event::Clock(_) => continue,
                        Event::End => (true, 0, 0),
                        Event::Output(_) | Event::Expired(_) => (false, side.numbers[at], 0),
                        Event::Input { .. } | Event::Missed(_) => (false, side.numbers[at], 1),
                    };
                    let event = (side.subjects.get(at), entry.event);
                    events.entry(place).or_default()[index].get_or_insert(event);
                }
            }
            for (place, [one, other]) in events {
                match (&one, &other) {
                    (Some((_, one)), Some((_, other))) if one == other => {
                        self.events += u64::from(*one != Event::End);
                        self.unstored += u64::from(value_of(one) == Some(Value::Unstored));
                    }
                    _ => return Some(((tag, place), describe(tag, [one, other]))),
                }
            }
        }
    }
}

fn value_of<'a>(event: &Event<'a>) -> Option<Value<'a>> {
    match *event {
        Event::Input { value, .. } | Event::Output(value) => Some(value),
        _ => None,
    }
}

/// At least one side has an event.
fn describe(tag: Tag, sides: [Option<(Option<&Subject>, Event)>; 2]) -> Difference {
    let (subject, kind) = sides.iter().flatten().next().expect("one side has an event");
    let (name, origin) = subject.map_or(("", None), Subject::key);
    let (subject, otherwise) = match (kind, origin) {
        (Event::End, _) => ("the end of the run".into(), "goes on"),
        (Event::Missed(_), _) => {
            let (reactor, number) = name.rsplit_once('.').unwrap_or(("main", name));
            (format!("the deadline of reaction {number} of `{reactor}`"), "not missed")
        }
        (Event::Expired(_), _) => (format!("the watchdog `{name}`"), "does not expire"),
        (Event::Output(_), Some(origin)) => (format!("`{origin}` -> `{name}`"), "absent"),
        (_, Some(origin)) => (format!("`{name}`, as it arrives from `{origin}`"), "absent"),
        (_, None) => (format!("the physical input `{name}`"), "absent"),
    };
    let typed = sides.each_ref().map(|side| {
        let (subject, event) = side.as_ref()?;
        Some((value_of(event)?, subject.and_then(|subject| subject.ty.as_ref())))
    });
    let values = [0, 1].map(|side| match (sides[side].as_ref().map(|it| &it.1), typed[side]) {
        (Some(Event::Input { late: Some(meant), .. }), Some((value, ty))) => {
            format!("{}, late for {meant}", values::show(value, ty))
        }
        (_, Some((value, ty))) => values::show(value, ty),
        (Some(Event::Missed(check)), _) => format!("missed at check {}", check + 1),
        (Some(Event::Expired(next)), _) => format!("expires before reaction {}", next + 1),
        (Some(_), _) => "ends".into(),
        (None, _) => otherwise.into(),
    });
    let detail = match typed {
        [Some((one, ty)), Some((other, other_ty))] if ty == other_ty => {
            values::first_difference([one, other], ty)
        }
        _ => None,
    };
    Difference { tag, subject, values, detail }
}

//! Compares the values of ports in two recordings by what they mean, and sums up each port.

mod closeness;

use std::collections::BTreeMap;
use std::sync::Arc;

use lfc_program::{Encoding, Portable};
use lfc_protocol::Tag;
use lfc_records::recording::{PortEvent, PortEvents, PortReader, PortValue, TextStyle};

use crate::value::Value;
pub use closeness::{Gap, Tolerance, first_gap};
use closeness::{Gaps, gaps};

/// How one port compares.
#[derive(Clone, Debug, Default)]
pub struct PortSummary {
    /// The tags at which it is present in either recording.
    pub values: u64,
    /// Of those.
    pub differing: u64,
    /// Those at which a recording lacks what it takes to tell.
    pub uncompared: u64,
    /// Of those that differ.
    pub first: Option<(Tag, Gap)>,
    /// Of those between numbers. One that differs beats one that does not.
    pub largest: Option<(Tag, Gap)>,
}

/// What a recording has of an event.
enum Held {
    Present,
    Portable(Vec<u8>),
    Opaque(Encoding, Vec<u8>),
    /// With the digest of its value, if there is one.
    Lacking(Option<u128>),
}

struct Side {
    events: PortEvents,
    next: Option<PortEvent>,
}

impl Side {
    fn new(reader: &Arc<PortReader>, ports: &[usize], from: Tag) -> Result<Self, String> {
        let mut events = reader.events(ports, from..=Tag::FOREVER)?;
        Ok(Self { next: events.next()?, events })
    }

    fn next_at(&mut self, tag: Tag) -> Result<Option<(usize, Held)>, String> {
        let Some(event) = self.next.filter(|event| event.tag == tag) else { return Ok(None) };
        let digest = self.events.digest();
        let held = match self.events.value()? {
            PortValue::Present => Held::Present,
            PortValue::Portable(bytes) => Held::Portable(bytes.into()),
            PortValue::Opaque(encoding, bytes) => Held::Opaque(encoding, bytes.into()),
            PortValue::Lacking(_) => Held::Lacking(digest),
        };
        self.next = self.events.next()?;
        Ok(Some((event.port, held)))
    }
}

/// `ports` has each one's position in both recordings. It starts where both have all their events,
/// and `progress` gets a share from 0 to 1.
pub fn compare(
    readers: [&Arc<PortReader>; 2],
    ports: &[[usize; 2]],
    tolerance: Tolerance,
    progress: &mut dyn FnMut(f64),
) -> Result<Vec<PortSummary>, String> {
    let from = readers.iter().filter_map(|it| it.kept_from()).max().unwrap_or(Tag::START);
    let end = readers.iter().filter_map(|it| it.last_tag()).max().unwrap_or(from);
    let side =
        |at: usize| Side::new(readers[at], &Vec::from_iter(ports.iter().map(|it| it[at])), from);
    let (mut sides, mut summaries) =
        ([side(0)?, side(1)?], vec![PortSummary::default(); ports.len()]);
    while let Some(tag) = sides.iter().filter_map(|side| Some(side.next?.tag)).min() {
        progress(tag.time as f64 / end.time.max(1) as f64);
        let mut present = BTreeMap::<_, [Option<Held>; 2]>::new();
        for (at, side) in sides.iter_mut().enumerate() {
            while let Some((port, held)) = side.next_at(tag)? {
                present.entry(port).or_default()[at] = Some(held);
            }
        }
        for (port, both) in present {
            let types = [0, 1].map(|at| readers[at].ports[ports[port][at]].ty.as_ref());
            summaries[port].add(tag, judge(&both, types, tolerance));
        }
    }
    Ok(summaries)
}

impl Held {
    fn value<'a>(&'a self, ty: Option<&'a Portable>) -> Option<Value<'a>> {
        let Self::Portable(bytes) = self else { return None };
        Value::new(ty?, bytes)
    }

    fn digest(&self) -> Option<u128> {
        match self {
            Self::Present => None,
            Self::Portable(bytes) | Self::Opaque(_, bytes) => Some(PortEvents::digest_of(bytes)),
            Self::Lacking(digest) => *digest,
        }
    }

    fn show(&self, ty: Option<&Portable>) -> String {
        match (self.value(ty), self) {
            (Some(value), _) => value.to_string(),
            (_, Self::Portable(bytes) | Self::Opaque(_, bytes)) => TextStyle::BRIEF.bytes(bytes),
            _ => "present".into(),
        }
    }
}

/// `None` if it cannot be told.
fn judge(
    both: &[Option<Held>; 2],
    types: [Option<&Portable>; 2],
    tolerance: Tolerance,
) -> Option<Gaps> {
    if let [Some(one), Some(other)] = [0, 1].map(|at| both[at].as_ref()?.value(types[at])) {
        return Some(gaps([one, other], tolerance));
    }
    let is_same = match both {
        [Some(Held::Present), Some(Held::Present)] => true,
        [Some(Held::Opaque(one, bytes)), Some(Held::Opaque(other, others))] => {
            (one, bytes) == (other, others)
        }
        [Some(Held::Lacking(digest)), Some(other)] | [Some(other), Some(Held::Lacking(digest))] => {
            // Values with different digests may yet be close.
            return (other.digest() == Some((*digest)?)).then(Gaps::default);
        }
        _ => false,
    };
    let show = |at: usize| both[at].as_ref().map_or("absent".into(), |it| it.show(types[at]));
    Some(Gaps { first: (!is_same).then(|| Gap::whole([0, 1].map(show))), largest: None })
}

impl PortSummary {
    fn add(&mut self, tag: Tag, gaps: Option<Gaps>) {
        self.values += 1;
        self.uncompared += u64::from(gaps.is_none());
        let Gaps { first, largest } = gaps.unwrap_or_default();
        if let Some(gap) = first {
            self.differing += 1;
            self.first.get_or_insert((tag, gap));
        }
        if let Some(gap @ Gap { size: Some([distance, _]), differs, .. }) = largest
            && self.largest.as_ref().is_none_or(|it| it.1.is_less_than(differs, distance))
        {
            self.largest = Some((tag, gap));
        }
    }
}

//! A recording, as the page's source. Each answer reads only the times that it is about.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use lfc_protocol::Tag;
use lfc_records::recording::{PortReader, PortValue};

use super::answers::{Overview, Plot, Port, Reading, Source, Status, Wanted};
use super::decimation::Decimator;
use super::lease::lock;
use super::numbers::{Series, Table, has_series};
use super::shown::{Shown, version};
use crate::value::Value;

/// Rates are over this time, or as much of it as has [`MOST_COUNTED`] events.
const SECOND: i64 = 1_000_000_000;
const MOST_COUNTED: usize = 100_000;

pub(super) struct Recorded {
    reader: Arc<PortReader>,
    overview: Overview,
    /// For each port of the overview, the reader's that has its values.
    sources: Vec<usize>,
    /// The page asks for the same time for as long as the slider rests.
    last_status: Mutex<Option<(i64, Status)>>,
}

impl Recorded {
    pub(super) fn new(name: String, reader: Arc<PortReader>) -> Self {
        let spans = || reader.ports.iter().filter_map(|port| port.span);
        let span = [spans().map(|it| it[0].time).min(), spans().map(|it| it[1].time).max()];
        let port = |(name, index): (String, usize)| {
            let port = &reader.ports[index];
            (Port::new(name, port.ty.as_ref(), port.unit.as_deref()), index)
        };
        let mut names = reader.aliases.clone();
        names.extend(reader.ports.iter().map(|port| port.name.clone()).zip(0..));
        let (ports, sources) = names.into_iter().map(port).unzip();
        let overview = Overview { name, span: Some(span.map(Option::unwrap_or_default)), ports };
        Self { reader, overview, sources, last_status: Mutex::default() }
    }

    /// Over the second before a time.
    fn rates(&self, at: i64) -> Result<BTreeMap<String, f64>, String> {
        let [start, end] = self.overview.span.unwrap_or_default();
        let from = at.saturating_sub(SECOND).clamp(start, end);
        let mut to = from.saturating_add(SECOND).min(end);
        let all = Vec::from_iter(0..self.reader.ports.len());
        let mut events = self.reader.events(&all, Tag::at(from)..=last_tag_of(to))?;
        let (mut counts, mut counted, mut latest) = (vec![0; all.len()], 0, from);
        while let Some(event) = events.next()?.filter(|event| event.tag.time < to) {
            if counted >= MOST_COUNTED && event.tag.time > latest {
                to = event.tag.time;
                break;
            }
            counts[event.port] += 1;
            (counted, latest) = (counted + 1, event.tag.time);
        }
        let rate = |(port, &source): (&Port, &usize)| {
            (port.name.clone(), f64::from(counts[source]) * SECOND as f64 / (to - from) as f64)
        };
        Ok(self.overview.ports.iter().zip(&self.sources).filter(|_| to > from).map(rate).collect())
    }

    /// That of a port's last value up to a time. Events are read forwards, so this looks back
    /// further and further.
    fn latest_tag(&self, port: usize, at: i64) -> Result<Option<Tag>, String> {
        let recorded = &self.reader.ports[port];
        let Some([first, last]) = recorded.span.filter(|it| it[0].time <= at) else {
            return Ok(None);
        };
        if last.time <= at {
            return Ok(Some(last));
        }
        let (mut reach, mut to) = ((last.time - first.time) / recorded.count.max(1) as i64 + 1, at);
        while to >= first.time {
            let from = to.saturating_sub(reach).max(first.time);
            let (mut events, mut latest) =
                (self.reader.events(&[port], Tag::at(from)..=last_tag_of(to))?, None);
            while let Some(event) = events.next()? {
                latest = Some(event.tag);
            }
            if latest.is_some() {
                return Ok(latest);
            }
            (reach, to) = (reach.saturating_mul(2), from - 1);
        }
        Ok(None)
    }

    fn show(&self, port: usize, tag: Tag) -> Result<Shown, String> {
        let mut events = self.reader.events(&[port], tag..=tag)?;
        events.next()?.ok_or("the recording has changed since it was opened")?;
        Ok(match events.value()? {
            PortValue::Present => Shown::new(tag, None, &[]),
            PortValue::Portable(bytes) => {
                Shown::new(tag, self.reader.ports[port].ty.as_ref(), bytes)
            }
            PortValue::Opaque(_, bytes) => Shown::new(tag, None, bytes),
            PortValue::Lacking(_) => Shown::words(tag, "present, with a value that was not stored"),
        })
    }
}

impl Source for Recorded {
    fn overview(&self) -> &Overview {
        &self.overview
    }

    fn status(&self, at: i64) -> Status {
        let mut last = lock(&self.last_status);
        last.take_if(|last| last.0 != at);
        let read = || match self.rates(at) {
            Ok(rates) => {
                let notice =
                    self.reader.shortfall().map(|it| format!("The file is incomplete: {it}."));
                Status { rates, notice, ..Status::default() }
            }
            Err(reason) => Status { notice: Some(reason), ..Status::default() },
        };
        last.get_or_insert_with(|| (at, read())).1.clone()
    }

    fn value(&self, port: usize, at: i64, known: &str) -> Result<Reading, String> {
        let port = self.sources[port];
        let tag = self.latest_tag(port, at)?;
        let unknown = tag.filter(|&tag| version(tag) != known);
        let value = unknown.map(|tag| self.show(port, tag)).transpose()?;
        let count = self.reader.ports[port].count;
        Ok(Reading { value, version: tag.map(version), count, ..Reading::default() })
    }

    fn plot(&self, port: usize, Wanted { from, to, .. }: Wanted) -> Result<Plot, String> {
        let port = self.sources[port];
        let Some(ty) =
            self.reader.ports[port].ty.as_ref().filter(|ty| has_series(ty) && from <= to)
        else {
            return Ok(Plot::default());
        };
        let (mut series, mut decimator) =
            (Series::default(), Decimator::new(from as f64, to as f64));
        let mut events = self.reader.events(&[port], Tag::at(from)..=last_tag_of(to))?;
        while let Some(event) = events.next()? {
            if let PortValue::Portable(bytes) = events.value()?
                && let Some(value) = Value::new(ty, bytes)
            {
                decimator.add(&series.row(event.tag.time, value));
            }
        }
        Ok(Plot {
            table: Table { names: series.names, rows: decimator.finish() },
            ..Plot::default()
        })
    }
}

fn last_tag_of(time: i64) -> Tag {
    Tag { time, microstep: u32::MAX }
}

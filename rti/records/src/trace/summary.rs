//! What a trace says of lag, deadlines and the slowest path.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::BufRead;
use std::rc::Rc;

use lfc_protocol::Tag;

use crate::trace::reader::{Reader, Slice};
use crate::trace::words::{Argument, Category, FORMAT_VERSION};

/// Times count in real nanoseconds from the start of the run. Lags and ages are in its physical time.
#[derive(Default)]
pub struct Summary {
    pub(crate) program: Rc<str>,
    pub(crate) is_fast: bool,
    pub(crate) speed: f64,
    pub(crate) end: i64,
    pub(crate) federates: BTreeMap<Rc<str>, Federate>,
    pub(crate) reactions: Vec<Reaction>,
    /// In the order of their tags, and within a tag causes first.
    pub(crate) runs: Vec<Run>,
    /// By their names.
    pub(crate) kept: BTreeMap<Rc<str>, Kept>,
    pub(crate) is_cut_short: bool,
    start: i64,
    /// With `start: ready`, when physical time began. Until that is read, the end of time.
    begin: Option<i64>,
    numbers: HashMap<Rc<str>, usize>,
}

#[derive(Default)]
pub(crate) struct Federate {
    /// For each tag, how long after its time the first reaction started. In order of size.
    pub lags: Vec<i64>,
    pub waits: BTreeMap<Rc<str>, i64>,
    pub has_ended: bool,
    /// What it was doing when its trace broke off.
    pub unfinished: BTreeSet<(Rc<str>, Option<Tag>)>,
    /// Each tag, and when its first reaction started.
    starts: Vec<(Tag, i64)>,
}

/// An input or an action with `@keep`.
#[derive(Default)]
pub(crate) struct Kept {
    pub federate: Rc<str>,
    pub skipped: i64,
    /// Of each value when it was delivered. In order of size.
    pub ages: Vec<i64>,
}

#[derive(Default)]
pub(crate) struct Reaction {
    pub name: Rc<str>,
    pub location: String,
    pub runs: u64,
    pub total: i64,
    pub longest: i64,
    pub on_gpu: i64,
    pub misses: Vec<Miss>,
    level: i64,
    reads: Vec<String>,
    writes: Vec<String>,
}

pub(crate) struct Miss {
    pub tag: Tag,
    pub deadline: i64,
    pub lag: i64,
}

#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub tag: Tag,
    pub reaction: usize,
    pub start: i64,
    pub end: i64,
}

impl Summary {
    /// In one pass. The error says why it is no trace, and leaves the path to the caller.
    pub fn read(mut input: impl BufRead) -> Result<Self, String> {
        let mut reader = Reader::default();
        let mut next = |reader: &mut Reader| reader.next(&mut input).map_err(|it| it.to_string());
        let first = next(&mut reader)?.filter(|slice| slice.category == Category::Run);
        let mut summary = Self::new(&first.ok_or("it is not a trace of lfc-multi's")?)?;
        while let Some(slice) = next(&mut reader)? {
            summary.add(&slice)?;
        }
        for slice in reader.unfinished() {
            let federate = summary.federates.entry(slice.federate.clone()).or_default();
            federate.unfinished.insert((slice.name.clone(), slice.tag()));
        }
        summary.is_cut_short = reader.is_cut_short;
        summary.find_lags();
        summary.kept.values_mut().for_each(|kept| kept.ages.sort_unstable());
        let reactions = &summary.reactions;
        summary.runs.sort_unstable_by_key(|run| (run.tag, reactions[run.reaction].level));
        Ok(summary)
    }

    fn new(run: &Slice) -> Result<Self, String> {
        match run.number(Argument::FormatVersion).unwrap_or_default() {
            FORMAT_VERSION => {}
            other => {
                return Err(format!(
                    "it has format version {other}, which needs a later lfc-multi"
                ));
            }
        }
        let names = run.text(Argument::Federates).unwrap_or_default().split_whitespace();
        Ok(Self {
            program: run.name.clone(),
            is_fast: run.number(Argument::Fast) == Some(1),
            speed: run.text(Argument::Speed).and_then(|it| it.parse().ok()).unwrap_or(1.0),
            begin: (run.number(Argument::StartsReady) == Some(1)).then_some(i64::MAX),
            federates: names.map(|name| (name.into(), Federate::default())).collect(),
            start: run.start,
            ..Self::default()
        })
    }

    fn add(&mut self, slice: &Slice) -> Result<(), String> {
        let (start, end) = (slice.start - self.start, slice.end - self.start);
        self.end = self.end.max(end);
        match (slice.category, slice.tag()) {
            (Category::Run, _) if start != 0 => {
                return Err("it has pieces of more than one run".into());
            }
            (Category::Begin, _) => {
                self.begin = slice.number(Argument::Begin).map(|it| it.saturating_sub(self.start));
            }
            (Category::Kept, _) => {
                let [skipped, age] = [Argument::Skipped, Argument::Age]
                    .map(|it| slice.number(it).unwrap_or_default());
                let kept = self.kept.entry(slice.name.clone()).or_default();
                kept.federate = slice.federate.clone();
                kept.skipped = kept.skipped.saturating_add(skipped);
                kept.ages.push(age);
            }
            (Category::End, _) => self.federate(slice).has_ended = true,
            (Category::Wait, _) => {
                let total = self.federate(slice).waits.entry(slice.name.clone()).or_default();
                *total = total.saturating_add(end.max(0) - start.max(0));
            }
            (Category::Reaction, Some(tag)) => self.add_run(slice, tag, start, end),
            (Category::Gpu, _) => {
                let reaction = self.reaction(&slice.name);
                let total = &mut self.reactions[reaction].on_gpu;
                *total = total.saturating_add(end - start);
            }
            (Category::Deadline, Some(tag)) => {
                let [deadline, lag] =
                    [Argument::Limit, Argument::Lag].map(|it| slice.number(it).unwrap_or_default());
                let reaction = self.reaction(slice.parent.as_ref().unwrap_or(&slice.name));
                self.reactions[reaction].misses.push(Miss { tag, deadline, lag });
            }
            _ => {}
        }
        Ok(())
    }

    /// It waits for the end, since physical time may begin after reactions that are read earlier.
    fn find_lags(&mut self) {
        let lag = |(tag, start): (Tag, i64)| {
            let real = self.begin.map_or(start, |begin| start.saturating_sub(begin).max(0));
            ((real as f64 * self.speed) as i64).saturating_sub(tag.time)
        };
        for federate in self.federates.values_mut() {
            federate.lags = std::mem::take(&mut federate.starts).into_iter().map(lag).collect();
            federate.lags.sort_unstable();
        }
    }

    fn federate(&mut self, slice: &Slice) -> &mut Federate {
        self.federates.entry(slice.federate.clone()).or_default()
    }

    fn reaction(&mut self, name: &Rc<str>) -> usize {
        *self.numbers.entry(name.clone()).or_insert_with(|| {
            self.reactions.push(Reaction { name: name.clone(), ..Reaction::default() });
            self.reactions.len() - 1
        })
    }

    fn add_run(&mut self, slice: &Slice, tag: Tag, start: i64, end: i64) {
        let starts = &mut self.federate(slice).starts;
        match starts.last_mut() {
            Some((last, first)) if *last == tag => *first = start.min(*first),
            _ => starts.push((tag, start)),
        }
        let number = self.reaction(&slice.name);
        self.runs.push(Run { tag, reaction: number, start, end });
        let reaction = &mut self.reactions[number];
        reaction.runs += 1;
        reaction.total = reaction.total.saturating_add(end - start);
        reaction.longest = reaction.longest.max(end - start);
        if let Some(location) = slice.text(Argument::Location) {
            let list = |it| slice.text(it).unwrap_or_default().split_whitespace().map(Into::into);
            reaction.location = location.into();
            reaction.level = slice.number(Argument::Level).unwrap_or_default();
            reaction.reads = list(Argument::Reads).collect();
            reaction.writes = list(Argument::Writes).collect();
        }
    }

    /// Of the chains of reactions at one tag in which each reads what the one before may write, that
    /// with the most time from its start to its end. Where several lead to a reaction, the chain goes
    /// through the one that ended last, since that is what it waited for.
    pub(crate) fn slowest_path(&self) -> Vec<Run> {
        let mut slowest = (i64::MIN, vec![]);
        let mut writers = HashMap::<&str, usize>::new();
        // For each run of a tag, the one before it in its chain, and when that chain started.
        let mut links: Vec<(Option<usize>, i64)> = vec![];
        for runs in self.runs.chunk_by(|one, other| one.tag == other.tag) {
            writers.clear();
            links.clear();
            for (index, run) in runs.iter().enumerate() {
                let reaction = &self.reactions[run.reaction];
                let causes = reaction.reads.iter().filter_map(|port| writers.get(port.as_str()));
                let cause = causes.copied().max_by_key(|&cause| runs[cause].end);
                let start = cause.map_or(run.start, |cause| links[cause].1);
                links.push((cause, start));
                writers.extend(reaction.writes.iter().map(|port| (port.as_str(), index)));
                if run.end.saturating_sub(start) > slowest.0 {
                    let chain = std::iter::successors(Some(index), |&at| links[at].0);
                    slowest = (run.end.saturating_sub(start), chain.map(|at| runs[at]).collect());
                }
            }
        }
        slowest.1.reverse();
        slowest.1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lag_is_in_physical_time_which_may_be_held_and_scaled() {
        let lags = |begin, speed| {
            let at = |time| Tag { time, microstep: 0 };
            let starts = vec![(at(0), 300), (at(1000), 1100)];
            let federates = [("one".into(), Federate { starts, ..Default::default() })].into();
            let mut summary = Summary { federates, begin, speed, ..Default::default() };
            summary.find_lags();
            summary.federates["one"].lags.clone()
        };
        assert_eq!(lags(None, 1.0), [100, 300]);
        assert_eq!(lags(None, 2.0), [600, 1200]);
        assert_eq!(lags(Some(900), 10.0), [0, 1000]);
    }
}

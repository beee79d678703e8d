//! A summary as text.

use std::fmt::{self, Display, Formatter};

use lfc_program::units::rounded;

use crate::trace::Summary;
use crate::trace::summary::{Federate, Kept, Reaction};

/// Longer tables keep the rows that matter most.
const MOST_ROWS: usize = 20;

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let pace = match self.speed {
            _ if self.is_fast => "fast, so it has no lag".into(),
            1.0 => "in real time".into(),
            speed => format!("at speed {speed}, which scales its lags and ages"),
        };
        let (program, runs, time) = (&self.program, self.runs.len(), rounded(self.end));
        writeln!(f, "{program} ran {runs} reactions in {time}, {pace}.")?;
        self.write_shortfall(f)?;
        self.write_federates(f)?;
        self.write_reactions(f)?;
        self.write_kept(f)?;
        self.write_misses(f)?;
        self.write_slowest_path(f)
    }
}

impl Summary {
    fn write_shortfall(&self, f: &mut Formatter) -> fmt::Result {
        if self.is_cut_short {
            writeln!(f, "The trace is incomplete: its file is cut short or damaged.")?;
        }
        for (name, federate) in self.federates.iter().filter(|(_, it)| !it.has_ended) {
            write!(f, "The trace is incomplete: `{name}` has no end")?;
            for (what, tag) in &federate.unfinished {
                write!(f, ", and was last seen in \"{what}\"")?;
                tag.iter().try_for_each(|tag| write!(f, " at {tag}"))?;
            }
            writeln!(f, ".")?;
        }
        Ok(())
    }

    fn write_federates(&self, f: &mut Formatter) -> fmt::Result {
        let mut federates: Vec<_> = self.federates.iter().collect();
        federates
            .sort_by_key(|(_, it)| std::cmp::Reverse(it.lags.last().filter(|_| !self.is_fast)));
        let rows = federates.into_iter().map(|(name, Federate { lags, waits, .. })| {
            let lag = |percent| percentile(if self.is_fast { &[] } else { lags }, percent);
            let most = waits.iter().max_by_key(|(_, time)| **time).map(|(cause, &time)| {
                format!("{:.0}% {cause}", 100.0 * time as f64 / self.end.max(1) as f64)
            });
            [
                name.to_string(),
                lags.len().to_string(),
                lag(50),
                lag(99),
                lag(100),
                most.unwrap_or_default(),
            ]
        });
        table(f, ["Federate", ">Tags", ">Median lag", ">p99", ">Most", "Main wait"], rows)
    }

    fn write_reactions(&self, f: &mut Formatter) -> fmt::Result {
        let mut reactions: Vec<_> = self.reactions.iter().filter(|it| it.runs > 0).collect();
        reactions.sort_by_key(|it| std::cmp::Reverse(it.total.max(it.on_gpu)));
        let rows = reactions.into_iter().map(|it| {
            let mean = |total: i64| rounded(total / it.runs as i64);
            let on_gpu = if it.on_gpu > 0 { mean(it.on_gpu) } else { "-".into() };
            let (name, runs, longest) =
                (it.name.to_string(), it.runs.to_string(), rounded(it.longest));
            [name, runs, mean(it.total), longest, on_gpu, it.location.clone()]
        });
        table(f, ["Reaction", ">Runs", ">Mean", ">Longest", ">Mean on device", "Source"], rows)
    }

    fn write_kept(&self, f: &mut Formatter) -> fmt::Result {
        if self.kept.is_empty() {
            return Ok(());
        }
        let mut all: Vec<_> = self.kept.iter().collect();
        all.sort_by_key(|(_, it)| std::cmp::Reverse((it.skipped, it.ages.last())));
        let rows = all.into_iter().map(|(name, Kept { federate, skipped, ages })| {
            let [median, most] = [50, 100].map(|percent| percentile(ages, percent));
            let delivered = ages.len().to_string();
            [name.to_string(), delivered, skipped.to_string(), median, most, federate.to_string()]
        });
        table(f, ["Kept input", ">Delivered", ">Skipped", ">Median age", ">Most", "Federate"], rows)
    }

    fn write_misses(&self, f: &mut Formatter) -> fmt::Result {
        let mut reactions: Vec<_> =
            self.reactions.iter().filter(|it| !it.misses.is_empty()).collect();
        if reactions.is_empty() {
            return writeln!(f, "\nNo deadline was missed.");
        }
        reactions.sort_by_key(|it| std::cmp::Reverse(it.misses.len()));
        let rows = reactions.into_iter().map(|Reaction { name, runs, misses, .. }| {
            let worst = misses.iter().max_by_key(|miss| miss.lag).expect("there are some");
            let tags = format!("{}, first at {}", worst.tag, misses[0].tag);
            let count = format!("{} of {runs}", misses.len());
            [name.to_string(), count, rounded(worst.deadline), rounded(worst.lag), tags]
        });
        table(f, ["Deadline of", ">Missed", ">Limit", ">Worst lag", "At"], rows)
    }

    fn write_slowest_path(&self, f: &mut Formatter) -> fmt::Result {
        let path = self.slowest_path();
        let Some((first, last)) = path.first().zip(path.last()) else { return Ok(()) };
        let time = rounded(last.end.saturating_sub(first.start));
        writeln!(f, "\nThe slowest path took {time}, at {}.", first.tag)?;
        let ends = std::iter::once(None).chain(path.iter().map(|run| Some(run.end)));
        let rows = path.iter().zip(ends).map(|(run, before)| {
            let Reaction { name, location, .. } = &self.reactions[run.reaction];
            let gap = before.map_or("-".into(), |end| rounded(run.start.saturating_sub(end)));
            [name.to_string(), gap, rounded(run.end - run.start), location.clone()]
        });
        table(f, ["Reaction", ">Reached after", ">Ran for", "Source"], rows)
    }
}

/// With a blank line before it, and only its first rows.
fn table<const N: usize>(
    f: &mut Formatter,
    head: [&str; N],
    mut rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    write!(f, "\n{}", lfc_program::table(head, rows.by_ref().take(MOST_ROWS)))?;
    match rows.count() {
        0 => Ok(()),
        more => writeln!(f, "and {more} more"),
    }
}

/// Of times that are in order.
fn percentile(times: &[i64], percent: usize) -> String {
    let time = times.get((times.len() * percent).div_ceil(100).saturating_sub(1));
    time.map_or("-".into(), |&time| rounded(time))
}

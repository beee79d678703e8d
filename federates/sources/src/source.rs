//! A place in a file's events, which follows the tags of a run.

use lfc_program::units;
use lfc_protocol::Tag;

/// A file that begins later than this has dates for times, and the run would seem to hang.
const LATEST_BEGINNING: i64 = 10 * 365 * 24 * 3600 * 1_000_000_000;

/// Those of a file, whose tags rise.
pub trait Events {
    /// Goes to the next one.
    fn next(&mut self) -> Result<Option<Tag>, String>;

    /// That of the latest one, in the wire format. `None` if the file is damaged there.
    fn value(&mut self) -> Result<Option<Vec<u8>>, String>;
}

/// It needs no state from an earlier life: a federate that resumes or joins late skips ahead.
pub struct Source {
    events: Box<dyn Events>,
    /// The time in the file that is the run's first.
    start: i64,
    next: Option<Tag>,
    /// It is kept, since a run that resumes asks for one tag twice.
    latest: Option<(Tag, Vec<u8>)>,
    pub(crate) damage: Option<String>,
}

impl Source {
    /// `file` is for an error, and `start` is its time that plays first.
    pub fn new(mut events: Box<dyn Events>, file: &str, start: i64) -> Result<Self, String> {
        if start < 0 {
            return Err(format!("`start` is {}, and cannot be negative", units::format(start)));
        }
        let next = events.next()?;
        if let Some(Tag { time, .. }) = next.filter(|it| it.time - start > LATEST_BEGINNING) {
            let time = units::format(time);
            return Err(format!(
                "{file} begins only after years; to begin there, give `start={time}`"
            ));
        }
        Ok(Self { events, start, next, latest: None, damage: None })
    }

    /// The value at a tag, and the delay of the action that leads on to the next one.
    pub(crate) fn advance(&mut self, tag: Tag) -> Result<(Option<&[u8]>, Option<i64>), String> {
        let now = Tag { time: tag.time.saturating_add(self.start), ..tag };
        while let Some(next) = self.next.filter(|&next| next <= now) {
            if next == now {
                self.latest = self.events.value()?.map(|value| (now, value));
            }
            self.next = self.events.next()?;
        }
        let value = self.latest.as_ref().filter(|(tag, _)| *tag == now);
        Ok((value.map(|(_, value)| value.as_slice()), self.next.map(|it| it.time - now.time)))
    }
}

//! The values of one port, through all the lives of its process.

use std::time::Duration;

use lfc_program::ProcessId;
use lfc_program::inspection::{Reply, Request, Sample};
use lfc_protocol::Tag;

use super::link::{Link, Trouble, is_running};

/// How often a process that is gone is called again.
const RETRY: Duration = Duration::from_millis(100);

/// What a [`Tap`] gives.
#[derive(Debug)]
pub enum Tapped {
    /// The next value.
    Sample(Sample),
    /// The port's process is gone with no word, so values may be missing that nobody has counted.
    /// If it comes back, samples follow.
    Lost,
    /// No value will follow.
    End {
        /// How many were left out after the last sample.
        missed: u64,
    },
}

/// As an iterator, it blocks, and its last item is [`Tapped::End`].
pub struct Tap {
    run: i64,
    process: ProcessId,
    request: Request,
    link: Option<Link>,
    /// A federate that recovers passes through its old tags again.
    latest: Option<Tag>,
    has_ended: bool,
}

impl Tap {
    pub(super) fn open(run: i64, process: ProcessId, request: Request) -> Result<Self, Trouble> {
        let mut tap = Self { run, process, request, link: None, latest: None, has_ended: false };
        tap.attach()?;
        Ok(tap)
    }

    fn attach(&mut self) -> Result<(), Trouble> {
        let mut link = Link::to(self.run, self.process)?;
        link.order(&self.request)?;
        link.channel.set_patience(None)?;
        self.link = Some(link);
        Ok(())
    }

    /// `None` if nothing has come in about this time.
    pub fn next_within(&mut self, time: Duration) -> Option<Tapped> {
        let Some(link) = &mut self.link else {
            if self.has_ended || !is_running(self.run) {
                return Some(self.end(0));
            }
            self.attach().unwrap_or_else(|_| std::thread::sleep(RETRY.min(time)));
            return None;
        };
        if !link.channel.awaits_message(time) {
            return None;
        }
        match link.channel.receive() {
            Ok(Reply::Sample(sample)) if Some(sample.tag) <= self.latest => None,
            Ok(Reply::Sample(sample)) => {
                self.latest = Some(sample.tag);
                Some(Tapped::Sample(sample))
            }
            Ok(Reply::End { missed }) => Some(self.end(missed)),
            _ => {
                self.link = None;
                Some(Tapped::Lost)
            }
        }
    }

    fn end(&mut self, missed: u64) -> Tapped {
        (self.link, self.has_ended) = (None, true);
        Tapped::End { missed }
    }
}

impl Iterator for Tap {
    type Item = Tapped;

    fn next(&mut self) -> Option<Tapped> {
        let attempt = || (!self.has_ended).then(|| self.next_within(Duration::from_secs(60)));
        std::iter::from_fn(attempt).flatten().next()
    }
}

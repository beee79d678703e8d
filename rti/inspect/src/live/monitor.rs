//! Asks all the processes of a run for reports, each on a thread, so that none can hold up the rest.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use lfc_program::ProcessId;
use lfc_program::inspection::{Greeting, Reply, Report, Request};

use super::link::{Link, Trouble, is_running};
use super::run::Run;
use super::snapshot::{Heard, Snapshot, State};

/// How long a snapshot waits for a process that answered last time.
const PATIENCE: Duration = Duration::from_secs(3);

type Answer = Result<(Greeting, Report), Trouble>;

/// While it lives, the run counts what passes over its connections.
pub struct Monitor {
    run: Run,
    /// For each process.
    asked: Vec<Asked>,
    heard: Vec<Heard>,
    answers: Receiver<(usize, Answer)>,
}

struct Asked {
    requests: Sender<()>,
    owes_answer: bool,
}

impl Monitor {
    /// It asks nothing until the first snapshot.
    pub fn new(run: &Run) -> Self {
        let (sender, answers) = mpsc::channel();
        let start = |(id, _): (ProcessId, _)| {
            let (requests, requested) = mpsc::channel();
            let (run, sender, mut link) = (run.listed.started, sender.clone(), None);
            std::thread::spawn(move || {
                let answer = |()| sender.send((id.index(), report(run, id, &mut link))).ok();
                requested.into_iter().try_for_each(answer)
            });
            Asked { requests, owes_answer: false }
        };
        let asked = Vec::from_iter(ProcessId::all(&run.plan.program.processes).map(start));
        let heard = asked.iter().map(|_| Heard::default()).collect();
        Self { run: run.clone(), asked, heard, answers }
    }

    /// Rates are over the time since the last one, so the first has none.
    pub fn snapshot(&mut self) -> Snapshot {
        while let Ok(late) = self.answers.try_recv() {
            self.hear(late);
        }
        let mut awaited = vec![];
        for (index, asked) in self.asked.iter_mut().enumerate().filter(|it| !it.1.owes_answer) {
            asked.owes_answer = asked.requests.send(()).is_ok();
            awaited.extend(Some(index).filter(|_| self.heard[index].state != State::Silent));
        }
        let deadline = Instant::now() + PATIENCE;
        let left = || deadline.saturating_duration_since(Instant::now());
        while awaited.iter().any(|&index| self.asked[index].owes_answer)
            && let Ok(answer) = self.answers.recv_timeout(left())
        {
            self.hear(answer);
        }
        for index in awaited.into_iter().filter(|&index| self.asked[index].owes_answer) {
            self.heard[index].state = State::Silent;
        }
        let is_gone = self.heard.iter().all(|heard| heard.state == State::Absent);
        Snapshot::new(&self.run, &self.heard, is_gone && !is_running(self.run.listed.started))
    }

    fn hear(&mut self, (index, answer): (usize, Answer)) {
        self.asked[index].owes_answer = false;
        match answer {
            Ok((greeting, report)) => self.heard[index].add(greeting, report),
            Err(Trouble::Gone) => self.heard[index].state = State::Absent,
            Err(_) => self.heard[index].state = State::Silent,
        }
    }
}

/// It keeps `kept` open for as long as that works.
fn report(run: i64, process: ProcessId, kept: &mut Option<Link>) -> Answer {
    let was_kept = kept.is_some();
    let mut link = kept.take().map_or_else(|| Link::to(run, process), Ok)?;
    match link.ask(&Request::Report) {
        Ok(Reply::Report(report)) => Ok((kept.insert(link).greeting.clone(), report)),
        Ok(_) => Err(Trouble::unexpected()),
        // It may have been started again.
        Err(Trouble::Gone) if was_kept => report(run, process, kept),
        Err(trouble) => Err(trouble),
    }
}

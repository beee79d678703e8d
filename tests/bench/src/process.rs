//! Runs a process, and collects what it prints.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::readings::Readings;

/// Only there to end a hang.
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Dropping it ends the process.
pub struct Process {
    child: Child,
    description: String,
    deadline: Instant,
    lines: Receiver<String>,
    readings: Readings,
}

/// Runs a command, which must succeed.
pub fn run(command: &mut Command) -> Result<Readings> {
    Process::start(command)?.finish()
}

/// Waits for processes that work together, and joins their output.
pub fn finish_all(processes: impl IntoIterator<Item = Process>) -> Result<Readings> {
    let texts = processes.into_iter().map(|process| Ok(process.finish()?.text));
    Ok(Readings { text: texts.collect::<Result<_>>()? })
}

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        let description = format!("{command:?}");
        let (reader, writer) = io::pipe()?;
        let child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn();
        // The output would never end while the command held the pipe open.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let child = child.with_context(|| format!("cannot start {description}"))?;

        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        let deadline = Instant::now() + TIME_LIMIT;
        Ok(Self { child, description, deadline, lines, readings: Readings::default() })
    }

    /// For a process that is meant to take this long.
    pub fn allow(&mut self, time: Duration) {
        self.deadline += time;
    }

    pub fn id(&self) -> libc::pid_t {
        self.child.id() as libc::pid_t
    }

    /// Waits for `count` readings of one name.
    pub fn wait_for(&mut self, name: &str, count: usize) -> Result<Vec<f64>> {
        while self.readings.all(name).count() < count {
            ensure!(self.read_line()?, self.complaint(&format!("ended with no `{name}=`")));
        }
        Ok(self.readings.all(name).collect())
    }

    /// Waits for the end, which must be a success.
    pub fn finish(mut self) -> Result<Readings> {
        while self.read_line()? {}
        let status = self.child.wait()?;
        ensure!(status.success(), self.complaint(&format!("failed ({status})")));
        Ok(std::mem::take(&mut self.readings))
    }

    /// False at the end of the output.
    fn read_line(&mut self) -> Result<bool> {
        match self.lines.recv_timeout(self.deadline.saturating_duration_since(Instant::now())) {
            Ok(line) => self.readings.text.extend([&line, "\n"]),
            Err(RecvTimeoutError::Disconnected) => return Ok(false),
            Err(RecvTimeoutError::Timeout) => bail!(self.complaint("did not end in time")),
        }
        Ok(true)
    }

    fn complaint(&self, problem: &str) -> String {
        format!("{} {problem}:\n{}", self.description, self.readings.last_lines())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

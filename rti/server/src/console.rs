//! The RTI's standard streams, and its own messages. A thread prints those, since a paused terminal
//! must not stop heartbeats.

use std::io;
use std::os::fd::AsFd;
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{Sender, channel};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use tokio::sync::oneshot;

pub(crate) static STREAMS_ARE_ONE: LazyLock<bool> =
    LazyLock::new(lfc_transport::system::streams_are_one);
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub(crate) enum Stream {
    Output,
    Errors,
}

/// A text, and something to drop when it is out.
type Entry = (Stream, String, Option<oneshot::Sender<()>>);

static QUEUE: LazyLock<Sender<Entry>> = LazyLock::new(|| {
    let (queue, queued) = channel::<Entry>();
    std::thread::spawn(move || {
        queued.iter().for_each(|(stream, text, _waiter)| _ = stream.write(text.as_bytes()));
    });
    queue
});

impl Stream {
    /// No other thread's bytes come between these. It returns an error only if nobody reads any
    /// more: a robot must not stop because a disk is full, so that only shows in [`has_failed`].
    pub(crate) fn write(self, bytes: &[u8]) -> io::Result<()> {
        let (name, outcome) = match self {
            Self::Errors if !*STREAMS_ARE_ONE => ("error", write_all(io::stderr().lock(), bytes)),
            _ => ("output", write_all(io::stdout().lock(), bytes)),
        };
        let Err(error) = outcome else { return Ok(()) };
        if !HAS_FAILED.swap(true, SeqCst) {
            say("error", format!("cannot write to standard {name}: {error}; output is missing"));
        }
        if error == Errno::PIPE { Err(error.into()) } else { Ok(()) }
    }
}

fn write_all(file: impl AsFd, mut bytes: &[u8]) -> Result<(), Errno> {
    while !bytes.is_empty() {
        match rustix::io::write(&file, bytes) {
            Ok(written) => bytes = &bytes[written..],
            // Any process that shares a pipe or a terminal can make it so, as Node and ssh do.
            Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&file, PollFlags::OUT)], None),
            Err(Errno::INTR) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Whether some output is missing.
pub(crate) fn has_failed() -> bool {
    HAS_FAILED.load(SeqCst)
}

pub(crate) fn print(line: impl std::fmt::Display) {
    QUEUE.send((Stream::Output, format!("{line}\n"), None)).ok();
}

pub(crate) fn say(level: &str, message: impl std::fmt::Display) {
    QUEUE.send((Stream::Errors, format!("{level}: {message}\n"), None)).ok();
}

/// A federate's text, made fit for a terminal.
pub(crate) fn printable(text: &str) -> String {
    Vec::from_iter(text.split('\n').map(lfc_program::printable)).join("\n")
}

pub(crate) async fn flush() {
    // Twice, since a write that fails has more to say.
    for _ in 0..2 {
        let (waiter, is_out) = oneshot::channel();
        QUEUE.send((Stream::Errors, String::new(), Some(waiter))).ok();
        is_out.await.ok();
    }
}

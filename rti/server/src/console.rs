//! The RTI's own messages. A thread prints them, since a paused terminal must not stop heartbeats.

use std::io::{self, Write};
use std::sync::LazyLock;
use std::sync::mpsc::{Sender, channel};

use tokio::sync::oneshot;

/// A text, and something to drop when it is out.
type Entry = (String, Option<oneshot::Sender<()>>);

static QUEUE: LazyLock<Sender<Entry>> = LazyLock::new(|| {
    let (queue, queued) = channel::<Entry>();
    std::thread::spawn(move || {
        queued.iter().for_each(|(text, _waiter)| _ = io::stderr().write_all(text.as_bytes()));
    });
    queue
});

pub fn say(level: &str, message: impl std::fmt::Display) {
    QUEUE.send((format!("{level}: {message}\n"), None)).ok();
}

pub async fn flush() {
    let (waiter, is_out) = oneshot::channel();
    QUEUE.send((String::new(), Some(waiter))).ok();
    is_out.await.ok();
}

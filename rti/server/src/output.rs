//! Passes on what federates print, in whole lines that are marked with the federate's name.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread::JoinHandle;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

/// Output with no line break is passed on in pieces of this many bytes.
const LONGEST_LINE: u64 = 1 << 20;

/// For one of the launcher's own outputs. It has a thread, since a terminal that is paused must not
/// stall the RTI.
pub struct Relay {
    sockets: Vec<Arc<UnixStream>>,
    additions: mpsc::UnboundedSender<(Arc<UnixStream>, String)>,
    thread: JoinHandle<()>,
}

impl Relay {
    pub fn new<Out: Write + Send + 'static>(out: fn() -> Out) -> io::Result<Self> {
        let (additions, mut added) = mpsc::unbounded_channel::<(Arc<UnixStream>, String)>();
        let serve = async move {
            let mut relays = JoinSet::new();
            while let Some((socket, mark)) = added.recv().await {
                relays.spawn(async move {
                    if let Ok(input) = socket.try_clone().and_then(tokio::net::UnixStream::from_std)
                    {
                        relay(input, &mark, out()).await.ok();
                    }
                    // With nobody reading, the federate fares as any writer to a closed pipe does.
                    socket.shutdown(Shutdown::Read).ok();
                });
            }
            relays.join_all().await;
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let thread = std::thread::Builder::new().spawn(move || runtime.block_on(serve))?;
        Ok(Self { sockets: vec![], additions, thread })
    }

    /// Returns the end for the federate to write to.
    pub fn add(&mut self, name: &str) -> io::Result<OwnedFd> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let ours = Arc::new(ours);
        self.additions.send((ours.clone(), format!("[{name}] "))).ok();
        self.sockets.push(ours);
        Ok(theirs.into())
    }

    /// Passes on all that has been written. Unlike a pipe, a socket can be ended while a process
    /// that a federate left behind still holds it.
    pub fn finish(self) {
        self.sockets.iter().for_each(|socket| drop(socket.shutdown(Shutdown::Read)));
        drop(self.additions);
        self.thread.join().ok();
    }
}

async fn relay(input: impl AsyncRead + Unpin, mark: &str, mut out: impl Write) -> io::Result<()> {
    let (mut input, mut lines) = (BufReader::new(input), vec![]);
    loop {
        lines.extend(mark.as_bytes());
        if (&mut input).take(LONGEST_LINE).read_until(b'\n', &mut lines).await? == 0 {
            return Ok(());
        }
        if !lines.ends_with(b"\n") {
            lines.push(b'\n');
        }
        if !input.buffer().contains(&b'\n') {
            out.write_all(&std::mem::take(&mut lines))?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn lines_are_marked_whole_and_kept_as_they_are() {
        let (input, mut out) = (b"one\n\nt".chain(&b"wo \xff\nno break"[..]), vec![]);
        relay(input, "[a] ", &mut out).await.unwrap();
        assert_eq!(out, b"[a] one\n[a] \n[a] two \xff\n[a] no break\n");
    }
}

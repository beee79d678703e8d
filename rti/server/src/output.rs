//! Passes on what federates print, in whole lines that are marked with the federate's name.

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

/// Output with no line break is passed on in pieces of this many bytes.
const LONGEST_LINE: u64 = 1 << 20;

/// Takes a line if it is meant for the launcher.
type Listener = Box<dyn FnMut(&[u8]) -> bool + Send>;

pub enum Marking {
    Name(String),
    /// An outpost has marked its federates' lines already. The others get the host's name.
    Host(String, Listener),
}

impl Marking {
    fn append(&mut self, line: &[u8], lines: &mut Vec<u8>) {
        let name = match self {
            Self::Host(..) if line.starts_with(b"[") => None,
            Self::Host(name, listener) => match listener(line) {
                true => return,
                false => Some(name),
            },
            Self::Name(name) => Some(name),
        };
        name.inspect(|name| lines.extend([b"[", name.as_bytes(), b"] "].into_iter().flatten()));
        lines.extend(line);
    }
}

/// For one of the launcher's own outputs. It has a thread, since a terminal that is paused must not
/// stall the RTI.
pub struct Relay {
    sockets: Vec<Arc<UnixStream>>,
    additions: mpsc::UnboundedSender<(Arc<UnixStream>, Marking)>,
    has_ended: oneshot::Receiver<()>,
}

impl Relay {
    pub fn new<Out: Write + Send + 'static>(out: fn() -> Out) -> io::Result<Self> {
        let (additions, mut added) = mpsc::unbounded_channel::<(Arc<UnixStream>, Marking)>();
        let serve = async move {
            let mut relays = JoinSet::new();
            while let Some((socket, mark)) = added.recv().await {
                relays.spawn(async move {
                    if let Ok(input) = socket.try_clone().and_then(tokio::net::UnixStream::from_std)
                    {
                        relay(input, mark, out()).await.ok();
                    }
                    // With nobody reading, the federate fares as any writer to a closed pipe does.
                    socket.shutdown(Shutdown::Read).ok();
                });
            }
            relays.join_all().await;
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let (end, has_ended) = oneshot::channel();
        std::thread::Builder::new().spawn(move || {
            runtime.block_on(serve);
            end.send(())
        })?;
        Ok(Self { sockets: vec![], additions, has_ended })
    }

    /// Returns the end for the federate to write to.
    pub fn add(&mut self, mark: Marking) -> io::Result<OwnedFd> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let ours = Arc::new(ours);
        self.additions.send((ours.clone(), mark)).ok();
        self.sockets.push(ours);
        Ok(theirs.into())
    }

    /// Passes on all that has been written. Unlike a pipe, a socket can be ended while a process
    /// that a federate left behind still holds it.
    pub async fn finish(self) {
        self.sockets.iter().for_each(|socket| drop(socket.shutdown(Shutdown::Read)));
        drop(self.additions);
        self.has_ended.await.ok();
    }
}

async fn relay(
    input: impl AsyncRead + Unpin,
    mut mark: Marking,
    mut out: impl Write,
) -> io::Result<()> {
    let (mut input, mut line, mut lines) = (BufReader::new(input), vec![], vec![]);
    loop {
        line.clear();
        if (&mut input).take(LONGEST_LINE).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        if !line.ends_with(b"\n") {
            line.push(b'\n');
        }
        mark.append(&line, &mut lines);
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
        relay(input, Marking::Name("a".into()), &mut out).await.unwrap();
        assert_eq!(out, b"[a] one\n[a] \n[a] two \xff\n[a] no break\n");
    }
}

//! Passes on what federates print, in whole lines that are marked with the federate's name.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::thread::JoinHandle;

/// Output with no line break is passed on in pieces of this many bytes.
const LONGEST_LINE: u64 = 1 << 20;

/// Each relay has a thread, since a terminal that is paused must not stall the RTI.
#[derive(Default)]
pub struct Relays(Vec<(UnixStream, JoinHandle<()>)>);

impl Relays {
    /// Returns the end for the federate to write to.
    pub fn add(&mut self, name: &str, out: impl Write + Send + 'static) -> io::Result<OwnedFd> {
        let (ours, theirs) = UnixStream::pair()?;
        let (input, mark) = (ours.try_clone()?, format!("[{name}] "));
        let thread = std::thread::Builder::new().spawn(move || {
            relay(&input, &mark, out).ok();
            // With nobody reading, the federate fares as any writer to a closed pipe does.
            input.shutdown(Shutdown::Read).ok();
        });
        self.0.push((ours, thread?));
        Ok(theirs.into())
    }

    /// Passes on all that has been written. Unlike a pipe, a socket can be ended while a process
    /// that a federate left behind still holds it.
    pub fn finish(self) {
        for (socket, thread) in self.0 {
            socket.shutdown(Shutdown::Read).ok();
            thread.join().ok();
        }
    }
}

fn relay(input: impl Read, mark: &str, mut out: impl Write) -> io::Result<()> {
    let (mut input, mut lines) = (BufReader::new(input), vec![]);
    loop {
        lines.extend(mark.as_bytes());
        if input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut lines)? == 0 {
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

    #[test]
    fn lines_are_marked_whole_and_kept_as_they_are() {
        let (input, mut out) = (b"one\n\nt".chain(&b"wo \xff\nno break"[..]), vec![]);
        relay(input, "[a] ", &mut out).unwrap();
        assert_eq!(out, b"[a] one\n[a] \n[a] two \xff\n[a] no break\n");
    }
}

//! Runs a command under a time limit, and leaves none of its processes behind.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// The end of the output says most about a failure, and a program may print without end.
const BYTES_KEPT: usize = 32 * 1024;
const POLL: Duration = Duration::from_millis(5);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub(crate) struct Finished {
    /// `None` if it was killed, at the time limit or by an interrupt.
    pub status: Option<ExitStatus>,
    /// The end of its standard output and standard error, in the order printed.
    pub output: String,
}

/// Commands run in process groups of their own, which Ctrl-C does not reach, so this process has
/// to outlive the signal and end them.
pub(crate) fn catch_interrupts() {
    for signal in [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)) {
        signal_hook::flag::register(signal, INTERRUPTED.clone()).expect("these can be caught");
    }
}

/// As SIGHUP is under `nohup`. It stays so, for this process and for its commands.
#[expect(unsafe_code, reason = "no safe interface tells what a signal does")]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and with no new action the call only fills that in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}

pub(crate) fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

pub(crate) fn run(mut command: Command, limit: Duration) -> io::Result<Finished> {
    let (reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).process_group(0);
    let mut child = command.spawn()?;
    // It holds the pipe's writing end.
    drop(command);

    let chunks = read_in_background(reader, Pid::from_child(&child));
    let mut tail = Tail::default();
    let deadline = Instant::now() + limit;
    let status = loop {
        tail.push(chunks.recv_timeout(POLL).unwrap_or_default());
        let status = child.try_wait()?;
        if status.is_some() || interrupted() || Instant::now() >= deadline {
            break status;
        }
    };
    // It fails if none of the group is left.
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    child.wait()?;

    // A process that has left the group may keep the pipe open.
    let deadline = Instant::now() + Duration::from_secs(1);
    while let Some(left) = deadline.checked_duration_since(Instant::now())
        && let Ok(chunk) = chunks.recv_timeout(left)
    {
        tail.push(chunk);
    }
    Ok(Finished { status, output: tail.text() })
}

/// The channel closes once the output and the child have both ended, so that no poll is waited for.
fn read_in_background(mut reader: PipeReader, child: Pid) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::sync_channel(16);
    thread::spawn(move || {
        let mut buffer = vec![0; BYTES_KEPT];
        while let Ok(count @ 1..) = reader.read(&mut buffer)
            && sender.send(buffer[..count].to_vec()).is_ok()
        {}
        // It fails if the child has been reaped already.
        waitid(WaitId::Pid(child), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).ok();
    });
    receiver
}

#[derive(Default)]
struct Tail {
    bytes: VecDeque<u8>,
    dropped: usize,
}

impl Tail {
    fn push(&mut self, chunk: Vec<u8>) {
        self.bytes.extend(chunk);
        let excess = self.bytes.len().saturating_sub(BYTES_KEPT);
        self.bytes.drain(..excess);
        self.dropped += excess;
    }

    fn text(mut self) -> String {
        let text = String::from_utf8_lossy(self.bytes.make_contiguous());
        match self.dropped {
            0 => text.into_owned(),
            dropped => format!("({dropped} earlier bytes are not shown)\n{text}"),
        }
    }
}

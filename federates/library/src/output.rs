//! C's standard streams. What is printed comes out in order, even after a crash, or the run fails.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};

/// The longest that output waits in a buffer.
const FLUSH_EVERY: Duration = Duration::from_millis(100);
const CRASHES: [c_int; 6] =
    [libc::SIGABRT, libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP];
const CRASH_STACK: usize = 64 << 10;

static HAS_FAILED: AtomicBool = AtomicBool::new(false);
/// Whether the status that the process exits with tells of that already.
static IS_IN_STATUS: AtomicBool = AtomicBool::new(false);

/// Once it has been muted: the real standard output and error, and a file that drops all.
static SPARE_STREAMS: OnceLock<Option<[File; 3]>> = OnceLock::new();

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    static stderr: *mut libc::FILE;
    fn ftrylockfile(stream: *mut libc::FILE) -> c_int;
    fn funlockfile(stream: *mut libc::FILE);
}

/// Blocks save a system call for each line, and are used where no order depends on them.
pub(crate) fn begin(is_relayed: bool, is_interpreter: bool) {
    if is_relayed
        || is_interpreter
        || io::stdout().is_terminal()
        || lfc_transport::system::streams_are_one()
    {
        // Node has taken the stream's buffer away, and a line must go out in one write.
        let buffer = vec![0; libc::BUFSIZ as usize].leak();
        // SAFETY: the stream is open, and the buffer is never freed.
        unsafe { libc::setvbuf(stdout, buffer.as_mut_ptr(), libc::_IOLBF, buffer.len()) };
    } else {
        let flusher = std::thread::Builder::new().name("lf-output".into()).spawn(|| {
            loop {
                std::thread::sleep(FLUSH_EVERY);
                flush();
            }
        });
        flusher.expect("a process can start its first thread");
    }
    // An interpreter looks after its own streams and crashes.
    if is_interpreter {
        return;
    }
    make_crash_stack();
    // SAFETY: the functions last as long as the process, and zeros are a valid `sigaction`.
    unsafe {
        libc::atexit(flush_at_exit);
        libc::pthread_atfork(Some(flush), None, None);
        for signal in CRASHES {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            if action.sa_sigaction == libc::SIG_DFL {
                action.sa_sigaction = flush_at_crash as *const () as libc::sighandler_t;
                action.sa_flags = libc::SA_ONSTACK;
                libc::sigaction(signal, &action, null_mut());
            }
        }
    }
}

/// Lets the calling thread handle the overflow of its own stack.
pub(crate) fn make_crash_stack() {
    // SAFETY: zeros are a valid `stack_t`, and the new mapping is never used for anything else.
    unsafe {
        let mut stack: libc::stack_t = std::mem::zeroed();
        libc::sigaltstack(std::ptr::null(), &mut stack);
        let access = ProtFlags::READ | ProtFlags::WRITE;
        if stack.ss_flags & libc::SS_DISABLE != 0
            && let Ok(ss_sp) = mmap_anonymous(null_mut(), CRASH_STACK, access, MapFlags::PRIVATE)
        {
            let stack = libc::stack_t { ss_sp, ss_flags: 0, ss_size: CRASH_STACK };
            libc::sigaltstack(&stack, null_mut());
        }
    }
}

/// Every language prints to these two descriptors in the end, so this serves them all.
pub(crate) fn mute(is_muted: bool) {
    let open = || {
        let [output, error] =
            [io::stdout().as_fd(), io::stderr().as_fd()].map(|it| it.try_clone_to_owned());
        Some([
            output.ok()?.into(),
            error.ok()?.into(),
            File::options().write(true).open("/dev/null").ok()?,
        ])
    };
    let Some([output, error, nowhere]) = SPARE_STREAMS.get_or_init(open) else { return };
    flush();
    for (stream, real) in [(libc::STDOUT_FILENO, output), (libc::STDERR_FILENO, error)] {
        // SAFETY: both descriptors are open, and the standard one stays so.
        unsafe { libc::dup2(if is_muted { nowhere } else { real }.as_raw_fd(), stream) };
    }
}

/// Writes to standard error, after what reactions have printed.
pub(crate) fn write_error(text: &str) {
    flush();
    let outcome = match SPARE_STREAMS.get() {
        Some(Some([_, error, _])) => (&*error).write_all(text.as_bytes()),
        _ => io::stderr().write_all(text.as_bytes()),
    };
    if let Err(error) = outcome {
        note_failure("standard error", Some(error));
    }
}

/// Returns whether output is missing, which the exit status must then tell.
pub(crate) fn finish() -> bool {
    flush();
    let has_failed = HAS_FAILED.load(SeqCst);
    IS_IN_STATUS.store(has_failed, SeqCst);
    has_failed
}

extern "C" fn flush() {
    // SAFETY: the C library sets the streams before any code of ours runs, and never frees them.
    unsafe {
        if libc::fflush(stdout) != 0 {
            note_failure("standard output", Some(io::Error::last_os_error()));
        }
        for (stream, name) in [(stdout, "standard output"), (stderr, "standard error")] {
            if libc::ferror(stream) != 0 {
                note_failure(name, None);
            }
        }
    }
}

/// A robot must not stop because a disk is full, so the run goes on. C keeps no `cause` of a write
/// that failed earlier.
fn note_failure(stream: &str, cause: Option<io::Error>) {
    if !HAS_FAILED.swap(true, SeqCst) {
        let cause = cause.map_or(" (is its disk full?)".into(), |error| format!(": {error}"));
        let message = format!("error: cannot write to {stream}{cause}; output is missing\n");
        io::stderr().write_all(message.as_bytes()).ok();
    }
}

/// For users' code that calls `exit`, or prints after the run.
extern "C" fn flush_at_exit() {
    flush();
    if HAS_FAILED.load(SeqCst) && !IS_IN_STATUS.load(SeqCst) {
        // SAFETY: these only write out every stream, and end the process.
        unsafe {
            libc::fflush(null_mut());
            libc::_exit(1);
        }
    }
}

extern "C" fn flush_at_crash(signal: c_int) {
    lfc_transport::progress::remove();
    // SAFETY: the stream is flushed only with its lock, and that allocates nothing. If it is the
    // stream that is broken, the process crashes as it was about to.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        // Another thread may be printing, or may never let go.
        for _ in 0..1000 {
            if ftrylockfile(stdout) == 0 {
                libc::fflush(stdout);
                funlockfile(stdout);
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        libc::raise(signal);
    }
}

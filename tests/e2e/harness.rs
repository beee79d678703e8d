//! Builds and runs programs as a user would.
//!
//! - [`run_folder`] runs the self-checking programs of a folder in `tests/programs`.
//! - [`run_text`] and [`build_text`] take a program of one file.
//! - [`Project`] is a temporary folder, for several files or several steps.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use tempfile::TempDir;

/// Only there to end a hang: a first build on a busy machine takes minutes.
const BUILD_LIMIT: Duration = Duration::from_secs(900);
const RUN_LIMIT: Duration = Duration::from_secs(120);

pub const TRANSPORTS: [&str; 2] = ["auto", "quic"];

/// A path below the repository's root.
pub fn repository(path: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    root.expect("the crate is two levels down").join(path)
}

/// Gives a command the interpreter itself, since `python3` may be a slow shim, and the packages of
/// `tests/requirements.txt`.
pub fn command_with_python(program: impl AsRef<OsStr>) -> Command {
    static VARIABLES: LazyLock<[(&str, String); 2]> = LazyLock::new(|| {
        let printed = |command: &mut Command| finish(command).assert_success().stdout.trim().into();
        let script = "import sys; print(sys.executable)";
        [
            ("PYTHON", printed(Command::new("python3").args(["-c", script]))),
            ("PYTHONPATH", printed(&mut Command::new(repository("tests/install-python")))),
        ]
    });
    let mut command = Command::new(program);
    command.envs(VARIABLES.clone());
    command
}

/// Runs each `.lf` file directly in `tests/programs/<folder>`, and reports all that fail. Files to
/// import go in a folder below it. With `LF_ONLY=text`, only files with that in their name run.
#[track_caller]
pub fn run_folder(folder: &str) {
    run_folder_with(folder, &[]);
}

/// The same, with these variables set for each build.
#[track_caller]
pub fn run_folder_with(folder: &str, variables: &[(&str, &str)]) {
    let entries = fs::read_dir(repository("tests/programs").join(folder)).expect("a folder");
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "lf"));
    assert!(!files.is_empty(), "no programs in {folder}");
    let only = env::var("LF_ONLY").unwrap_or_default();
    files.retain(|file| file.file_name().unwrap().to_string_lossy().contains(&only));
    files.sort();
    let failures = files.iter().filter_map(|file| self_check(file, variables).err());
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{} failed:\n\n{}", failures.len(), failures.join("\n\n"));
}

/// A program must exit with 0, and print as many `PASS` lines as its `// PASS lines: N` says. A
/// federation must do so on each transport, and in one process.
fn self_check(file: &Path, variables: &[(&str, &str)]) -> Result<(), String> {
    let (name, text) = (file.display(), fs::read_to_string(file).unwrap());
    let stated = text.lines().find_map(|line| line.strip_prefix("// PASS lines:"));
    let expected = stated.and_then(|count| count.trim().parse().ok()).filter(|&count| count > 0);
    let expected: usize = expected.ok_or(format!("{name} does not say `// PASS lines: N`"))?;

    let project = Project::new();
    let build = |flags: &[&str]| {
        let built = finish(project.build_command_with(file, flags).envs(variables.iter().copied()));
        built.succeeded().then_some(()).ok_or(format!("{name} did not build: {built}"))
    };
    let run = |way: &str, flags: &[&str]| {
        let ran = project.execute(file.file_stem().unwrap(), flags);
        match ran.pass_lines() {
            count if count == expected && ran.succeeded() => Ok(()),
            count => Err(format!("{name} {way}: {count} of {expected} PASS lines: {ran}")),
        }
    };
    build(&[])?;
    run("as built", &[])?;
    if project.path("out/bin/RTI").exists() {
        run("over QUIC", &["--transport", "quic"])?;
        build(&["--one-process"])?;
        run("in one process", &[])?;
    }
    Ok(())
}

/// Builds `Main.lf`, which must succeed, and runs it.
#[track_caller]
pub fn run_text(text: &str) -> Outcome {
    let project = Project::with_main(text);
    project.build("Main.lf").assert_success();
    project.execute("Main", &[])
}

#[track_caller]
pub fn run_on_each_transport(text: &str) -> [Outcome; 2] {
    let project = Project::with_main(text);
    project.build("Main.lf").assert_success();
    TRANSPORTS.map(|transport| project.execute("Main", &["--transport", transport]))
}

/// `lfc-multi build Main.lf`
pub fn build_text(text: &str) -> Outcome {
    Project::with_main(text).build("Main.lf")
}

/// A temporary folder in which commands run. Builds go to its `out`. With `LF_KEEP` set, it stays.
pub struct Project(TempDir);

impl Project {
    pub fn new() -> Self {
        let is_kept = env::var_os("LF_KEEP").is_some();
        Self(
            tempfile::Builder::new().prefix("lfc-e2e-").disable_cleanup(is_kept).tempdir().unwrap(),
        )
    }

    pub fn with_main(text: &str) -> Self {
        let project = Self::new();
        project.write("Main.lf", text);
        project
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn read(&self, relative: &str) -> Vec<u8> {
        fs::read(self.path(relative)).unwrap()
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// `lfc-multi`, for a test to add arguments and variables to, and pass to [`finish`].
    pub fn lfc_command(&self) -> Command {
        let mut command = command_with_python(env!("CARGO_BIN_EXE_lfc-multi"));
        command.current_dir(self.0.path());
        command
    }

    pub fn lfc(&self, arguments: &[&str]) -> Outcome {
        finish(self.lfc_command().args(arguments))
    }

    /// `lfc-multi build FILE -o out`. Kernels run on the CPU unless `LF_DEVICE` says otherwise.
    pub fn build_command(&self, file: impl AsRef<Path>) -> Command {
        self.build_command_with(file, &[])
    }

    pub fn build_command_with(&self, file: impl AsRef<Path>, flags: &[&str]) -> Command {
        let device = env::var("LF_DEVICE").unwrap_or("cpu".into());
        let mut command = self.lfc_command();
        command.args(["build", "-o", "out", "--device", &device]).args(flags);
        command.arg("--").arg(file.as_ref());
        command
    }

    pub fn build(&self, file: impl AsRef<Path>) -> Outcome {
        finish(&mut self.build_command(file))
    }

    /// Builds `Main.lf`.
    pub fn build_with(&self, flags: &[&str]) -> Outcome {
        finish(&mut self.build_command_with("Main.lf", flags))
    }

    /// `out/bin/<name>`, to pass to [`finish`] or [`Running::start`].
    pub fn bin_command(&self, name: impl AsRef<OsStr>) -> Command {
        let mut command = command_with_python(self.path("out/bin").join(name.as_ref()));
        command.current_dir(self.0.path());
        command
    }

    /// Runs `out/bin/<name>` to its end.
    pub fn execute(&self, name: impl AsRef<OsStr>, arguments: &[&str]) -> Outcome {
        Running::start(self.bin_command(name).args(arguments)).wait()
    }
}

/// Runs any command to its end.
pub fn finish(command: &mut Command) -> Outcome {
    Running::start(command).wait_at_most(BUILD_LIMIT)
}

/// A process in the background. Dropping it ends it, with all that it started.
pub struct Running {
    child: Child,
    stdout: tempfile::NamedTempFile,
    stderr: tempfile::NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
        let append = |path: &Path| File::options().append(true).open(path).unwrap();
        command.stdin(Stdio::null()).stdout(append(stdout.path())).stderr(append(stderr.path()));
        // The tests may be a shell's background job, which ignores interrupts.
        // SAFETY: `signal` may be called between fork and exec.
        unsafe { command.pre_exec(|| Ok(_ = libc::signal(libc::SIGINT, libc::SIG_DFL))) };
        let child = command.process_group(0).spawn();
        let child = child.unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self { child, stdout, stderr }
    }

    /// Sends a signal, such as `libc::SIGINT`, to this process alone.
    pub fn signal(&self, signal: libc::c_int) {
        // SAFETY: `kill` takes no pointers.
        unsafe { libc::kill(self.child.id() as libc::pid_t, signal) };
    }

    /// Sends it to all that the process has started too.
    pub fn signal_group(&self, signal: libc::c_int) {
        // SAFETY: `killpg` takes no pointers. The group is the child's own.
        unsafe { libc::killpg(self.child.id() as libc::pid_t, signal) };
    }

    /// Waits until the process has printed `text`.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> Outcome {
        let deadline = Instant::now() + RUN_LIMIT;
        loop {
            let so_far = self.outcome();
            if so_far.output().contains(text) {
                return so_far;
            }
            assert!(so_far.status.is_none() && Instant::now() < deadline, "no `{text}`: {so_far}");
            thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn wait(mut self) -> Outcome {
        self.wait_without_cleaning_up()
    }

    pub fn wait_without_cleaning_up(&mut self) -> Outcome {
        self.wait_at_most(RUN_LIMIT)
    }

    fn wait_at_most(&mut self, limit: Duration) -> Outcome {
        let deadline = Instant::now() + limit;
        while self.child.try_wait().unwrap().is_none() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
        }
        self.outcome()
    }

    fn outcome(&mut self) -> Outcome {
        let status = self.child.try_wait().unwrap();
        let [stdout, stderr] = [&mut self.stdout, &mut self.stderr].map(|file| {
            let mut bytes = vec![];
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
            String::from_utf8_lossy(&bytes).into_owned()
        });
        Outcome { status, stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.signal_group(libc::SIGKILL);
        self.child.wait().unwrap();
    }
}

pub struct Outcome {
    /// `None` if the process did not end in time.
    pub status: Option<ExitStatus>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }

    /// Standard output, then standard error.
    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// Standard output by federate, since their lines mix differently in each run.
    pub fn lines_by_federate(&self) -> Vec<&str> {
        let mut lines: Vec<_> = self.stdout.lines().collect();
        lines.sort_by_key(|line| line.split_once("] ").map(|(name, _)| name));
        lines
    }

    /// How many lines have the word `PASS`.
    pub fn pass_lines(&self) -> usize {
        let has_pass = |line: &&str| line.split([' ', ':', '.']).any(|word| word == "PASS");
        self.output().lines().filter(has_pass).count()
    }

    #[track_caller]
    pub fn assert_success(&self) -> &Self {
        assert!(self.succeeded(), "expected success: {self}");
        self
    }

    /// Success, with this many `PASS` lines.
    #[track_caller]
    pub fn assert_passes(&self, lines: usize) -> &Self {
        assert_eq!(self.assert_success().pass_lines(), lines, "PASS lines: {self}");
        self
    }

    /// A hang does not count as a failure.
    #[track_caller]
    pub fn assert_failure(&self) -> &Self {
        assert!(self.status.is_some_and(|status| !status.success()), "expected failure: {self}");
        self
    }

    #[track_caller]
    pub fn assert_prints(&self, text: &str) -> &Self {
        assert!(self.output().contains(text), "expected `{text}`: {self}");
        self
    }

    #[track_caller]
    pub fn assert_omits(&self, text: &str) -> &Self {
        assert!(!self.output().contains(text), "did not expect `{text}`: {self}");
        self
    }

    /// Failure, with an error that contains `message` and points at `place`, such as `Main.lf:3:7`.
    #[track_caller]
    pub fn assert_error_at(&self, place: &str, message: &str) -> &Self {
        let output = self.assert_failure().output();
        let lines: Vec<_> = output.lines().collect();
        let found = lines.windows(2).any(|pair| {
            pair[0].starts_with("error") && pair[0].contains(message) && pair[1].ends_with(place)
        });
        assert!(found, "expected an error with `{message}` at {place}: {self}");
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let status = self.status.map_or("still running".into(), |status| status.to_string());
        write!(f, "{status}\n--- stdout\n{}--- stderr\n{}", self.stdout, self.stderr)
    }
}

/// Tries until it gives something.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + RUN_LIMIT;
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(Instant::now() < deadline, "it never happened that {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

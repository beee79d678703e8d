//! The command line of a built program, which its RTI and its federates all accept.

pub(crate) mod arguments;
mod file;
mod parameters;
pub(crate) mod paths;
pub(crate) mod values;

use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use clap::Error as UsageError;
use clap::builder::BoolishValueParser;
use clap::error::ErrorKind;
use clap::{ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser};
use lfc_protocol::Tag;

use self::arguments::{Arguments, flag_of};
use self::parameters::{parameter_id, with_parameters};
use self::paths::ParameterPaths;
use self::values::parse_time;
use crate::{ActionId, LogLevel, OnLoss, Program, ReactorId, Settings, Time, units};

#[derive(Clone, Debug, Default, Parser)]
#[command(args_override_self = true, about = None, long_about = None)]
pub struct Flags {
    /// Do not wait for physical time to catch up with logical time
    #[arg(short, long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    fast: Option<bool>,
    /// End after this much logical time, such as `5 sec`
    #[arg(short = 'o', long, value_name = "TIME", num_args = 1..=2, action = ArgAction::Set)]
    timeout: Option<Vec<String>>,
    /// Run every microstep of the timeout's time, and not only the first
    #[arg(long = "run-settle", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    settle: Option<bool>,
    /// Fail if a loop takes more microsteps than this at one time
    #[arg(long = "run-microstep-limit", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    microstep_limit: Option<u32>,
    /// With `off`, a long run shows no progress on a terminal
    #[arg(long = "run-progress", value_name = "on|off")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    progress: Option<bool>,
    /// Set a parameter of any instance, such as `source.scale=3`. May be repeated
    #[arg(long = "run-set", value_name = "PATH=VALUE")]
    set: Vec<String>,
    /// Take parameters from a TOML file, with a table for each instance; flags beat it
    #[arg(long = "run-params", value_name = "FILE")]
    pub params: Option<PathBuf>,
    /// Go on when there are no events
    #[arg(short, long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    keepalive: Option<bool>,
    /// With `off`, miss no deadline and let no watchdog expire
    #[arg(long = "run-deadlines", value_name = "on|off")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    deadlines: Option<bool>,
    /// How fast physical time passes, such as 0.5 or 10
    #[arg(long = "run-speed", value_name = "FACTOR", value_parser = parse_speed)]
    #[arg(allow_negative_numbers = true)]
    speed: Option<f64>,
    /// With `off`, ask for no priority, cores or locked memory
    #[arg(long = "run-realtime", value_name = "on|off")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    realtime: Option<bool>,
    /// With `off`, `lfc-multi ps`, `top`, `echo`, `watch` and `set` cannot reach the run
    #[arg(long = "run-inspection", value_name = "on|off")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    inspection: Option<bool>,
    /// Serve /healthz, /readyz and /metrics over HTTP; with no address, on loopback
    #[arg(long = "run-metrics", value_name = "[ADDRESS:]PORT")]
    pub metrics: Option<String>,
    /// Threads that run reactions, in each federate; 0 for one per core
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1024))]
    workers: Option<u32>,
    /// The same as `--workers 1`
    #[arg(long, conflicts_with = "workers")]
    single_threaded: bool,
    /// How much to print
    #[arg(short, long, alias = "log-level", value_name = "LEVEL", ignore_case = true)]
    #[arg(value_parser = clap::builder::EnumValueParser::<LogLevel>::new())]
    pub logging: Option<LogLevel>,
    /// A name for this run, which reactions can read
    #[arg(short, long, value_name = "NAME")]
    pub id: Option<String>,
    /// How federates on one host exchange data
    #[arg(long, value_enum, default_value_t)]
    pub transport: Transport,
    /// What the others do when a federate is lost
    #[arg(long, value_enum, value_name = "ACTION")]
    on_federate_loss: Option<OnLoss>,
    /// A process that is silent for this long is lost; `forever` suits a debugger
    #[arg(long, value_name = "TIME", num_args = 1..=2, action = ArgAction::Set)]
    silence_limit: Option<Vec<String>>,
    /// How long to wait for all processes to join
    #[arg(long, value_name = "TIME", num_args = 1..=2, action = ArgAction::Set)]
    join_limit: Option<Vec<String>>,
    /// Write a trace that Perfetto opens
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Store what it takes to repeat the run, and to compare it with another
    #[arg(long, value_name = "FILE")]
    pub record: Option<PathBuf>,
    /// Record only this port, with its values whole; `*` stands for any text. May be repeated
    #[arg(long = "run-record-port", value_name = "PORT", requires = "record")]
    pub record_port: Vec<String>,
    /// Compress the recording
    #[arg(long = "run-record-compress", requires = "record")]
    pub record_compress: bool,
    /// Keep only the end of the recording, such as `10 min`
    #[arg(long = "run-record-last", value_name = "TIME", num_args = 1..=2)]
    #[arg(action = ArgAction::Set, requires = "record")]
    record_last: Option<Vec<String>>,
    /// Repeat a recorded run at full speed; a federate with no --run-dir does so alone
    #[arg(long, value_name = "FILE")]
    pub replay: Option<PathBuf>,
    /// Do not run this federate: its messages come from the recording. May be repeated
    #[arg(long = "run-cut", value_name = "FEDERATE", requires = "replay", value_delimiter = ',')]
    pub cut: Vec<String>,
    /// Go on with live inputs where the recording ends
    #[arg(long = "run-go-live", requires = "replay")]
    pub go_live: bool,
    /// Have a replay publish on the topics of ROS 2
    #[arg(long = "run-publish-replay", requires = "replay")]
    pub publish_replay: bool,
    /// Rename a topic, a service or a node of ROS 2, as `--ros-args -r` does. May be repeated
    #[arg(long = "run-remap", value_name = "FROM:=TO")]
    pub remap: Vec<String>,
    /// Which life to replay, of a federate that came back afresh [default: 1]
    #[arg(long = "run-life", value_name = "N", requires = "replay")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub life: Option<u32>,
    /// Save the program's state when it ends, and now and then before
    #[arg(long = "run-checkpoint", value_name = "FILE", conflicts_with = "replay")]
    pub checkpoint: Option<PathBuf>,
    /// The real time between two checkpoints, or `forever` for only the last [default: 10 s]
    #[arg(long = "run-checkpoint-every", value_name = "TIME", num_args = 1..=2)]
    #[arg(action = ArgAction::Set, requires = "checkpoint")]
    checkpoint_every: Option<Vec<String>>,
    /// Go on from a checkpoint
    #[arg(long = "run-resume", value_name = "FILE", conflicts_with_all = ["replay", "record"])]
    pub resume: Option<PathBuf>,
    /// Start every federate on this host, whatever its `at`
    #[arg(long)]
    pub all_local: bool,
    /// The launcher gives this to the copy of itself that it runs on another host
    #[arg(long, hide = true)]
    pub remote_launcher: bool,
    /// Likewise, with a run and a process, to join a viewer to that process
    #[arg(long = "run-relay-viewer", hide = true, num_args = 2)]
    pub relay_viewer: Vec<i64>,
    /// `lfc-multi package` gives this to the RTI, which then only writes tickets
    #[arg(long, hide = true)]
    pub issue_tickets: bool,
    /// `lfc-multi test` gives this: a folder with a table's inputs, which gets the outputs
    #[arg(long = "run-table", hide = true)]
    pub table: Option<PathBuf>,
    /// `lfc-multi sweep` gives this, since it reads a recording once and removes it
    #[arg(long = "run-record-unsealed", hide = true)]
    pub record_unsealed: bool,
    /// Where the RTI puts its address and the federates' credentials
    #[arg(long, value_name = "DIR")]
    pub run_dir: Option<PathBuf>,
    /// Where a federate with `@restart(exact)` keeps its journal [default: the --run-dir]
    #[arg(long = "run-journal-dir", value_name = "DIR")]
    journal_dir: Option<PathBuf>,
    /// The RTI's address, in place of the one that it chose
    #[arg(short, long, value_name = "HOST:PORT")]
    pub rti: Option<String>,
    /// Which federate of a bank to be
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub bank_index: u32,
}

/// A program in one process accepts these, so that a script can serve both kinds, but they change
/// nothing there.
const FEDERATION_FLAGS: [&str; 9] = [
    "journal_dir",
    "transport",
    "on_federate_loss",
    "silence_limit",
    "join_limit",
    "all_local",
    "run_dir",
    "rti",
    "bank_index",
];

/// How the processes of one host reach each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Transport {
    /// Through shared memory
    #[default]
    Auto,
    /// As federates on different hosts do
    Quic,
}

/// What the command line of a built program asks for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The program's, as the flags leave them.
    pub settings: Settings,
    /// As they were given.
    pub flags: Flags,
    /// The values of parameters.
    pub arguments: Arguments,
    /// What the file of `--params` had when it was read.
    pub params: Option<String>,
    /// Values in the wire format for tunable inputs, each with its tag.
    pub inputs: Vec<(ActionId, Tag, Vec<u8>)>,
    /// In a replay that does not go live, where it ends.
    pub replay_until: Option<Tag>,
    /// In one that does, the first time that is live.
    pub live_from: Option<i64>,
    /// Whether it is the replay of a simulation.
    pub repeats_simulation: bool,
    /// With `--checkpoint`, the real time between two. `None` if there is only the last.
    pub checkpoint_period: Option<Duration>,
    /// With `--record-last`, the nanoseconds of logical time that the recording keeps.
    pub record_last: Option<i64>,
    /// Where `--metrics` is served.
    pub metrics: Option<SocketAddr>,
}

/// What a replay takes over from the recorded run.
pub struct RecordedRun<'a> {
    /// The parameters that were set, by their paths.
    pub arguments: &'a [(String, String)],
    /// Its `--id`.
    pub id: &'a Option<String>,
    /// Where it ended.
    pub last_tag: Tag,
    /// The first time of which it does not have all.
    pub first_unrecorded: i64,
    /// As [`Options::is_simulated`].
    pub is_simulated: bool,
    /// As [`Settings::ignores_deadlines`].
    pub ignores_deadlines: bool,
}

fn parse_speed(text: &str) -> Result<f64, &'static str> {
    let speed = text.parse().ok().filter(|speed| (0.001..=1000.0).contains(speed));
    speed.ok_or("write a number from 0.001 to 1000, or use --fast")
}

fn checkpoint_period(flags: &Flags) -> Result<Option<Duration>, String> {
    let Some(words) = &flags.checkpoint_every else {
        return Ok(flags.checkpoint.as_ref().map(|_| Duration::from_secs(10)));
    };
    match parse_time(&words.join(" ")).map_err(|cause| format!("--checkpoint-every: {cause}"))? {
        units::FOREVER => Ok(None),
        nanos @ 1_000_000.. => Ok(Some(Duration::from_nanos(nanos.unsigned_abs()))),
        _ => {
            Err("--checkpoint-every: the least is 1 ms, and `forever` leaves only the last".into())
        }
    }
}

fn record_last(flags: &Flags) -> Result<Option<i64>, String> {
    let Some(words) = &flags.record_last else { return Ok(None) };
    match parse_time(&words.join(" ")).map_err(|cause| format!("--record-last: {cause}"))? {
        units::FOREVER => Ok(None),
        nanos @ 1.. => Ok(Some(nanos)),
        _ => Err("--record-last: it must be more than 0, and `forever` keeps all".into()),
    }
}

fn metrics(flags: &Flags) -> Result<Option<SocketAddr>, String> {
    let Some(text) = flags.metrics.as_deref().filter(|&it| it != "off") else { return Ok(None) };
    if flags.inspection == Some(false) {
        return Err("--metrics: it looks at the run, which `--inspection off` forbids".into());
    }
    let address =
        text.parse().or_else(|_| text.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into()));
    let address = address.ok().filter(|it: &SocketAddr| it.port() != 0);
    address.map(Some).ok_or("--metrics: write a port such as `9464`, or `0.0.0.0:9464`".into())
}

/// Joins a flag and a value such as `-1.5e-3` or `-5ms`, which clap would take for short flags.
fn attach_negative_values(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let is_negative = |word: &str| {
        let starts_as_number = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
        // A plain number is left to clap, since its unit may be the next word.
        (word.starts_with("-.") || word.replacen('.', "", 1).parse::<i128>().is_err())
            && (word.strip_prefix('-'))
                .is_some_and(|rest| starts_as_number(rest) || rest.parse::<f64>().is_ok())
    };
    let is_flag = |word: &str| word.starts_with("--") && !word.contains('=');
    let mut line: Vec<OsString> = vec![];
    for word in words {
        match (line.last_mut(), word.to_str()) {
            (Some(flag), Some(value))
                if is_negative(value) && flag.to_str().is_some_and(is_flag) =>
            {
                flag.push(format!("={value}"));
            }
            _ => line.push(word),
        }
    }
    line
}

/// Turns `--ros-args -r a:=b --` into our own flags, among which `-r` means another.
fn without_ros_args(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let (mut words, mut line) = (words.into_iter().peekable(), vec![]);
    while let Some(word) = words.next() {
        if word != "--ros-args" {
            line.push(word);
            continue;
        }
        while words.next_if(|it| it == "-r" || it == "--remap").is_some() {
            line.extend(["--run-remap".into()].into_iter().chain(words.next()));
        }
        words.next_if(|it| it == "--");
    }
    line
}

/// The main reactor's own flags, and then those of `--set`.
fn given_arguments(
    program: &Program,
    flags: &Flags,
    matches: &ArgMatches,
) -> Result<Arguments, String> {
    let (mut arguments, paths) = (Arguments::default(), ParameterPaths::new(program));
    for (id, parameter) in program.parameters.ids(ReactorId(0)).filter(|it| !it.1.is_hidden) {
        if let Some(words) = matches.get_many::<String>(&parameter_id(parameter)) {
            let text = words.cloned().collect::<Vec<_>>().join(" ");
            let explain = |cause| format!("--{}: {cause}", parameter.name);
            arguments.set(program, &[id], &text).map_err(explain)?;
        }
    }
    for setting in &flags.set {
        let Some((path, text)) = setting.split_once('=') else {
            return Err(format!("--set: `{}` has no `=` before a value", setting.escape_debug()));
        };
        let ids = paths.find(path.trim()).map_err(|cause| format!("--set: {cause}"))?;
        arguments.set(program, &ids, text).map_err(|cause| format!("--set {path}: {cause}"))?;
    }
    Ok(arguments)
}

impl Options {
    /// `arguments` starts with the command's name. The error may also be a request for help. Once
    /// any file and recording have had their say, call [`Arguments::complete`].
    pub fn parse(
        program: &Program,
        arguments: impl IntoIterator<Item = OsString>,
    ) -> Result<Self, UsageError> {
        let mut command = Flags::command().name(program.name.clone());
        for id in FEDERATION_FLAGS {
            command = command.mut_arg(id, |flag| flag.hide(!program.has_rti));
        }
        let declared = program.parameters.of(ReactorId(0)).iter().filter(|it| !it.is_hidden);
        let mut command = with_parameters(command, &Vec::from_iter(declared));
        let words = attach_negative_values(without_ros_args(arguments));
        if words.iter().any(|word| word == "-h" || word == "--help") {
            command = command.after_help(ParameterPaths::new(program).help().unwrap_or_default());
        }
        let matches = command.try_get_matches_from_mut(words)?;
        let flags = Flags::from_arg_matches(&matches)?;
        let options = Self::interpret(program, flags, &matches);
        options.map_err(|message| command.error(ErrorKind::ValueValidation, message))
    }

    fn interpret(program: &Program, flags: Flags, matches: &ArgMatches) -> Result<Self, String> {
        let mut settings = program.settings.clone();
        settings.fast = flags.fast.unwrap_or(settings.fast);
        settings.settles = flags.settle.unwrap_or(settings.settles);
        settings.microstep_limit = flags.microstep_limit.or(settings.microstep_limit);
        settings.keepalive = flags.keepalive.unwrap_or(settings.keepalive);
        settings.ignores_deadlines = flags.deadlines.map_or(settings.ignores_deadlines, |on| !on);
        settings.logging = flags.logging.unwrap_or(settings.logging);
        let workers = flags.single_threaded.then_some(1).or(flags.workers);
        settings.workers = workers.or(settings.workers).filter(|&workers| workers > 0);
        settings.on_loss = flags.on_federate_loss.unwrap_or(settings.on_loss);
        for (name, words, least, setting) in [
            ("timeout", &flags.timeout, units::NEVER, &mut settings.timeout),
            (
                "silence-limit",
                &flags.silence_limit,
                Settings::LEAST_LIMIT,
                &mut settings.silence_limit,
            ),
            ("join-limit", &flags.join_limit, Settings::LEAST_LIMIT, &mut settings.join_limit),
        ] {
            let Some(words) = words else { continue };
            let time =
                parse_time(&words.join(" ")).map_err(|cause| format!("--{name}: {cause}"))?;
            if (units::NEVER + 1..0).contains(&time) {
                return Err(format!("--{name}: it cannot be negative"));
            }
            if time < least {
                return Err(format!("--{name}: the least is 100 ms, and `forever` is no limit"));
            }
            *setting = Some(time);
        }
        settings.timeout = settings.timeout.filter(|time| (0..units::FOREVER).contains(time));
        let (checkpoint_period, record_last) = (checkpoint_period(&flags)?, record_last(&flags)?);
        for (name, file) in [("checkpoint", &flags.checkpoint), ("resume", &flags.resume)] {
            if file.is_some() && !settings.checkpoints {
                return Err(format!(
                    "--{name}: this program cannot save its state; add `checkpoints: true` to its \
                     target declaration, and build it again"
                ));
            }
        }
        // The time that it takes to restore must not count as lag.
        settings.starts_ready |= flags.resume.is_some();

        let arguments = given_arguments(program, &flags, matches)?;
        let metrics = metrics(&flags)?;
        Ok(Self {
            settings,
            flags,
            arguments,
            checkpoint_period,
            record_last,
            metrics,
            ..Self::default()
        })
    }

    /// Has the relative paths of the run's own files start at this folder.
    pub fn start_paths_at(&mut self, folder: &Path) {
        let Flags {
            params, trace, record, replay, checkpoint, resume, run_dir, journal_dir, ..
        } = &mut self.flags;
        let paths = [params, trace, record, replay, checkpoint, resume, run_dir, journal_dir];
        paths.into_iter().flatten().for_each(|path| *path = folder.join(&*path));
        for trace in self.settings.trace.iter_mut() {
            *trace = folder.join(&*trace).to_string_lossy().into();
        }
    }

    /// Where the journals of `@restart(exact)` are, given the run's folder.
    pub fn journal_dir<'a>(&'a self, run_dir: &'a Path) -> &'a Path {
        self.flags.journal_dir.as_deref().unwrap_or(run_dir)
    }

    /// The error for a command line that is wrong for this reason.
    pub fn refuse(reason: String) -> UsageError {
        UsageError::raw(ErrorKind::ValueValidation, reason + "\n")
    }

    /// Takes in the file of `--params`, which flags beat. The error starts with its line.
    pub fn read_params(&mut self, program: &Program, text: String) -> Result<(), String> {
        self.arguments.fall_back_on(file::read(program, &text)?);
        self.params = Some(text);
        Ok(())
    }

    /// Makes these the options of a replay. What the command line gives beats what was recorded.
    pub fn repeat(&mut self, program: &Program, run: RecordedRun) -> Result<(), String> {
        let paths = ParameterPaths::new(program);
        for (path, text) in run.arguments {
            let mut ids = paths.find_if_any(path);
            ids.retain(|&id| self.arguments.given(id).is_none());
            if !ids.is_empty() {
                let explain = |cause| format!("the recording has {}: {cause}", flag_of(path));
                self.arguments.set(program, &ids, text).map_err(explain)?;
            }
        }
        self.flags.id = self.flags.id.take().or(run.id.clone());
        let recorded = run.ignores_deadlines;
        self.settings.ignores_deadlines = self.flags.deadlines.map_or(recorded, |on| !on);
        self.repeats_simulation = run.is_simulated;
        if self.flags.go_live {
            return self.go_live_after(&run);
        }
        let asked = self.asked_timeout().map_or(Tag::FOREVER, |time| self.last_tag_of(time));
        self.replay_until = Some(run.last_tag.min(asked));
        (self.settings.fast, self.settings.keepalive) = (true, true);
        (self.settings.starts_ready, self.flags.speed) = (false, None);
        Ok(())
    }

    /// The clock stands at the recording's end until all have got there, as it does at the start
    /// with `start: ready`. So what comes before takes no waiting.
    fn go_live_after(&mut self, run: &RecordedRun) -> Result<(), String> {
        if self.flags.fast.is_some_and(|fast| fast != run.is_simulated) {
            let recorded = run.is_simulated;
            return Err(format!("--go-live goes on as the recorded run, with `--fast {recorded}`"));
        }
        if let Some(timeout) = self.settings.timeout.filter(|&it| it < run.first_unrecorded) {
            return Err(format!(
                "--go-live: the recording lasts until the timeout of {}; give a later --timeout",
                units::format(timeout)
            ));
        }
        self.live_from = Some(run.first_unrecorded);
        (self.settings.fast, self.settings.starts_ready) = (run.is_simulated, true);
        Ok(())
    }

    /// How many nanoseconds of the run's physical time pass in a real one.
    pub fn speed(&self) -> f64 {
        self.flags.speed.unwrap_or(1.0)
    }

    /// Whether partitions get their priorities and cores. A run that never waits for the clock
    /// would starve the computer.
    pub fn allows_realtime(&self) -> bool {
        !self.settings.fast && self.flags.realtime != Some(false)
    }

    /// Whether its processes listen for viewers.
    pub fn allows_inspection(&self) -> bool {
        self.flags.inspection != Some(false)
    }

    /// What `--timeout` gives, if that is a limit.
    pub fn asked_timeout(&self) -> Option<i64> {
        self.settings.timeout.filter(|_| self.flags.timeout.is_some())
    }

    /// Whether the command line has `--silence-limit forever`, as a debugger needs.
    pub fn is_debugged(&self) -> bool {
        self.flags.silence_limit.is_some() && self.settings.silence_limit().is_none()
    }

    /// Whether inputs come from a recording, at least at first.
    pub fn is_replay(&self) -> bool {
        self.replay_until.is_some() || self.live_from.is_some()
    }

    /// Whether any input can be live.
    pub fn has_live_inputs(&self) -> bool {
        self.replay_until.is_none()
    }

    /// Whether the run is fast and not only a replay. All that it does then follows from logical
    /// time, as it would in one process.
    pub fn is_simulation(&self) -> bool {
        self.settings.fast && self.has_live_inputs()
    }

    /// Whether a terminal may be shown how far the run has come.
    pub fn shows_progress(&self) -> bool {
        self.flags.progress != Some(false)
            && self.settings.logging >= LogLevel::Info
            && (1..units::FOREVER).contains(&self.timeout().time)
    }

    /// Whether the run is a simulation, or the replay of one.
    pub fn is_simulated(&self) -> bool {
        self.is_simulation() || self.repeats_simulation
    }

    /// Whether a recording keeps all of an inner value, where a digest would do to compare it.
    pub fn records_whole_values(&self) -> bool {
        !self.flags.record_port.is_empty()
    }

    /// What `--trace` names, or else the `tracing` property.
    pub fn trace_file(&self) -> Option<&Path> {
        self.flags.trace.as_deref().or(self.settings.trace.as_deref().map(Path::new))
    }

    /// [`Tag::FOREVER`] if there is no timeout.
    pub fn timeout(&self) -> Tag {
        let timeout = self.settings.timeout.map(|time| self.last_tag_of(time));
        self.replay_until.or(timeout).unwrap_or(Tag::FOREVER)
    }

    fn last_tag_of(&self, timeout: i64) -> Tag {
        if self.settings.settles { Tag::end_of(timeout) } else { Tag::at(timeout) }
    }

    /// The value of a time, or 0 where only its reactor can compute it.
    pub fn least(&self, time: Time) -> i64 {
        match time {
            Time::Fixed(time) => time,
            Time::Parameter { id, default } => self.arguments.time(id).unwrap_or(default),
            Time::Computed { .. } => 0,
        }
    }
}

#[cfg(test)]
mod tests;

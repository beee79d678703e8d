//! The command line of a built program, which its RTI and its federates all accept.

mod parameters;
pub(crate) mod values;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use clap::Error as UsageError;
use clap::builder::BoolishValueParser;
use clap::error::ErrorKind;
use clap::{ArgAction, ArgMatches, CommandFactory, FromArgMatches, Parser};
use lfc_protocol::Tag;

use self::parameters::{parameter_id, parse_argument, with_parameters};
use self::values::parse_time;
use crate::{LogLevel, OnLoss, Program, Settings, Time, units};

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
    /// Threads that run reactions, in each federate; 0 for one per core
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1024))]
    workers: Option<u32>,
    /// The same as `--workers 1`
    #[arg(long, conflicts_with = "workers")]
    single_threaded: bool,
    /// How much to print
    #[arg(short, long, alias = "log-level", value_name = "LEVEL", ignore_case = true)]
    #[arg(value_parser = clap::builder::EnumValueParser::<LogLevel>::new())]
    logging: Option<LogLevel>,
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
    /// Where the RTI puts its address and the federates' credentials
    #[arg(long, value_name = "DIR")]
    pub run_dir: Option<PathBuf>,
    /// The RTI's address, in place of the one that it chose
    #[arg(short, long, value_name = "HOST:PORT")]
    pub rti: Option<String>,
    /// Which federate of a bank to be
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub bank_index: u32,
}

/// A program in one process accepts these, so that a script can serve both kinds, but they change
/// nothing there.
const FEDERATION_FLAGS: [&str; 8] = [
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
    /// One for each main parameter.
    pub arguments: Vec<Option<Argument>>,
    /// In a replay, where it ends.
    pub replay_until: Option<Tag>,
    /// Whether it is the replay of a simulation.
    pub repeats_simulation: bool,
    /// With `--checkpoint`, the real time between two. `None` if there is only the last.
    pub checkpoint_period: Option<Duration>,
    /// With `--record-last`, the nanoseconds of logical time that the recording keeps.
    pub record_last: Option<i64>,
}

/// What a replay takes over from the recorded run.
pub struct RecordedRun<'a> {
    /// The main parameters that its command line set.
    pub arguments: &'a [(String, String)],
    /// Its `--id`.
    pub id: &'a Option<String>,
    /// Where it ended.
    pub last_tag: Tag,
    /// As [`Options::is_simulated`].
    pub is_simulated: bool,
    /// As [`Settings::ignores_deadlines`].
    pub ignores_deadlines: bool,
}

/// A main parameter's value.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Argument {
    /// As the command line has it.
    pub text: String,
    /// In the wire format, if its type is portable.
    pub bytes: Vec<u8>,
}

impl Argument {
    fn time(&self) -> i64 {
        self.bytes.as_slice().try_into().map_or(0, i64::from_le_bytes)
    }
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

/// Joins a flag and a value such as `-1.5e-3` or `-5ms`, which clap would take for short flags.
fn attach_negative_values(words: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let is_negative = |word: &str| {
        let starts_as_number = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
        // A whole number is left to clap, since its unit may be the next word.
        word.parse::<i128>().is_err()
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

impl Options {
    /// `arguments` starts with the command's name. The error may also be a request for help.
    pub fn parse(
        program: &Program,
        arguments: impl IntoIterator<Item = OsString>,
    ) -> Result<Self, UsageError> {
        let mut command = Flags::command().name(program.name.clone());
        for id in FEDERATION_FLAGS {
            command = command.mut_arg(id, |flag| flag.hide(!program.has_rti));
        }
        let mut command = with_parameters(command, &program.parameters);
        let matches = command.try_get_matches_from_mut(attach_negative_values(arguments))?;
        let flags = Flags::from_arg_matches(&matches)?;
        let options = Self::interpret(program, flags, &matches);
        options.map_err(|message| command.error(ErrorKind::ValueValidation, message))
    }

    fn interpret(program: &Program, flags: Flags, matches: &ArgMatches) -> Result<Self, String> {
        let mut settings = program.settings.clone();
        settings.fast = flags.fast.unwrap_or(settings.fast);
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

        let arguments = program.parameters.iter().enumerate().map(|(index, parameter)| {
            let words = matches.get_many::<String>(&parameter_id(parameter));
            let text = words.map(|words| words.cloned().collect::<Vec<_>>().join(" "));
            let argument = text.map(|text| parse_argument(program, index, text)).transpose();
            argument.map_err(|cause| format!("--{}: {cause}", parameter.name))
        });
        let arguments = arguments.collect::<Result<_, _>>()?;
        Ok(Self { settings, flags, arguments, checkpoint_period, record_last, ..Self::default() })
    }

    /// Makes these the options of a replay. What the command line gives beats what was recorded.
    pub fn repeat(&mut self, program: &Program, run: RecordedRun) -> Result<(), String> {
        let RecordedRun { arguments, id, last_tag, is_simulated, ignores_deadlines } = run;
        for (index, given) in self.arguments.iter_mut().enumerate() {
            let recorded =
                arguments.iter().find(|(name, _)| *name == program.parameters[index].name);
            if let Some((name, text)) = recorded.filter(|_| given.is_none()) {
                let explain = |cause| format!("the recording has --{name}: {cause}");
                *given = Some(parse_argument(program, index, text.clone()).map_err(explain)?);
            }
        }
        self.flags.id = self.flags.id.take().or(id.clone());
        self.replay_until = Some(last_tag.min(self.asked_timeout().map_or(Tag::FOREVER, Tag::at)));
        (self.settings.fast, self.settings.keepalive) = (true, true);
        (self.settings.starts_ready, self.flags.speed) = (false, None);
        self.settings.ignores_deadlines = self.flags.deadlines.map_or(ignores_deadlines, |on| !on);
        self.repeats_simulation = is_simulated;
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

    /// Whether inputs come from a recording.
    pub fn is_replay(&self) -> bool {
        self.replay_until.is_some()
    }

    /// Whether the run is fast and has no recording to go by. All that it does then follows from
    /// logical time, as it would in one process.
    pub fn is_simulation(&self) -> bool {
        self.settings.fast && !self.is_replay()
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
        self.replay_until.unwrap_or(self.settings.timeout.map_or(Tag::FOREVER, Tag::at))
    }

    /// The value of a time, or 0 where only its reactor can compute it.
    pub fn least(&self, time: Time) -> i64 {
        match time {
            Time::Fixed(time) => time,
            Time::Parameter { index, default } => {
                self.arguments[index as usize].as_ref().map_or(default, Argument::time)
            }
            Time::Computed { .. } => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Parameter, Portable};

    fn parse(line: &str) -> Result<Options, String> {
        let parameter = |name: &str, ty, fixed: Option<&str>| Parameter {
            name: name.into(),
            ty: Portable::named(ty),
            default: "0".into(),
            fixed_because: fixed.map(Into::into),
            is_listed: true,
        };
        let parameters = vec![
            parameter("min_gap", "time", None),
            parameter("count", "i8", None),
            parameter("timeout", "string", None),
            parameter("width", "i32", Some("it sets a width")),
            parameter("maxGain", "f64", None),
            parameter("N", "i8", None),
            parameter("n", "i8", None),
        ];
        let program = Program { parameters, ..Program::default() };
        let words = std::iter::once("main").chain(line.split(' ')).map(OsString::from);
        Options::parse(&program, words).map_err(|error| error.to_string())
    }

    #[test]
    fn flags_override_settings_and_parameters() {
        let line = "-f true --timeout 5 sec --min_gap 3ms --count -128 --main-timeout x -k -w 3";
        let Options { settings, arguments, .. } = parse(line).unwrap();
        assert!(settings.fast && settings.keepalive);
        assert_eq!((settings.timeout, settings.workers), (Some(5_000_000_000), Some(3)));
        assert_eq!(arguments[0].as_ref().unwrap().time(), 3_000_000);
        assert_eq!(arguments[1].as_ref().unwrap().bytes, [0x80]);
        assert_eq!(arguments[2].as_ref().unwrap().text, "x");
        assert_eq!(arguments[3], None);
    }

    #[test]
    fn the_last_of_a_repeated_flag_counts() {
        let line = "-o 1s --join-limit 1 s --min-gap 1ms -o 2 s --join-limit 3s --min-gap 4 ns";
        let Options { settings, arguments, .. } = parse(line).unwrap();
        assert_eq!(settings.timeout, Some(2_000_000_000));
        assert_eq!(settings.join_limit, Some(3_000_000_000));
        assert_eq!(arguments[0].as_ref().unwrap().time(), 4);
    }

    #[test]
    fn upstreams_spellings_and_negative_values_are_read() {
        for (line, index, text) in [
            ("--main-max-gain -1.5e-3 --keep-alive true", 4, "-1.5e-3"),
            ("--maxGain -.5 -l warn", 4, "-.5"),
            ("--max-gain -inf --single-threaded", 4, "-inf"),
            ("--min-gap -5 ms --log-level trace", 0, "-5 ms"),
            ("--min-gap -5ms --log-level off", 0, "-5ms"),
            ("--N 1 --n 2", 5, "1"),
            ("--N 1 --n 2", 6, "2"),
        ] {
            assert_eq!(parse(line).unwrap().arguments[index].as_ref().unwrap().text, text);
        }
    }

    #[test]
    fn a_parameter_called_speed_keeps_its_flag() {
        assert_eq!(parse("--speed 0.5").unwrap().speed(), 0.5);
        let speed = Parameter {
            name: "speed".into(),
            ty: Portable::named("f64"),
            default: "0".into(),
            fixed_because: None,
            is_listed: true,
        };
        let program = Program { parameters: vec![speed], ..Program::default() };
        let words = "main --speed 3 --run-speed 10 --deadlines off".split(' ').map(OsString::from);
        let options = Options::parse(&program, words).unwrap();
        assert_eq!((&*options.arguments[0].clone().unwrap().text, options.speed()), ("3", 10.0));
        assert!(options.settings.ignores_deadlines);
    }

    #[test]
    fn a_flag_cannot_take_a_hang_limit_away() {
        let limit = Parameter {
            name: "limit".into(),
            ty: Some(Portable::Time),
            default: "1 s".into(),
            fixed_because: None,
            is_listed: true,
        };
        let reactor = crate::Reactor {
            hang_limit: Some(Time::Parameter { index: 0, default: 1 }),
            ..Default::default()
        };
        let program =
            Program { parameters: vec![limit], reactors: vec![reactor], ..Program::default() };
        let parse =
            |time: &str| Options::parse(&program, ["main", "--limit", time].map(OsString::from));
        assert!(parse("1ns").is_ok());
        for time in ["0", "-1ms", "never"] {
            assert!(parse(time).unwrap_err().to_string().contains("must be more than 0"));
        }
    }

    #[test]
    fn bad_values_are_named() {
        for (line, message) in [
            ("--timeout 5", "--timeout: `5` is not a time"),
            ("--timeout -5s", "--timeout: it cannot be negative"),
            ("--timeout 1.5 s", "`1.5 s` is not a time"),
            ("--min-gap 99999 weeks", "more than the 292 years"),
            ("--count 128", "--count: `128` is not a value of type `i8`"),
            ("--silence-limit 0", "--silence-limit: the least is 100 ms"),
            ("--speed -1", "write a number from 0.001 to 1000"),
            ("--speed nan", "write a number from 0.001 to 1000"),
            ("--resume a", "add `checkpoints: true` to its target declaration"),
            ("--checkpoint a --checkpoint-every 0", "--checkpoint-every: the least is 1 ms"),
            ("--checkpoint-every 1 s", "--checkpoint <FILE>"),
            ("--resume a --record b", "cannot be used with"),
            ("--life 2", "--replay <FILE>"),
            ("--record-port a.out", "--record <FILE>"),
            ("--record-compress", "--record <FILE>"),
            ("--record-last 10 min", "--record <FILE>"),
            ("--record a --record-last 10", "--record-last: `10` is not a time"),
            ("--record a --record-last 0", "--record-last: it must be more than 0"),
            ("--width 2", "because it sets a width"),
            ("--cuont 1", "a similar argument exists: '--count'"),
        ] {
            let error = parse(line).unwrap_err();
            assert!(error.contains(message), "{line}: {error}");
        }
    }
}

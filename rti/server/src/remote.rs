//! The one `ssh` session that runs the federates of another host.
//!
//! The host says what it is, and which files it has. The launcher then sends the others, and the tickets,
//! down its standard input, so that no key is ever on a command line. There they go into a private folder, and the launcher's own executable becomes a
//! *remote launcher*. That starts the federates, tells of their ends, kills and starts them on request,
//! and kills all when its input ends.

use std::collections::HashSet;
use std::ffi::OsString;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use lfc_program::{BUNDLE_START, FederateId, Group, Plan, Platform, ProcessId};
use lfc_transport::quic::Ticket;
use tokio::process::Command;

use crate::alerts::{Alert, End};
use crate::connections::given_address;
use crate::console::{STREAMS_ARE_ONE, printable};
use crate::files::Kind;
use crate::parcel::{Parcel, is_bundle};
use crate::scratch::PARAMS;

/// Starts a line that tells of a process's end. What federates print starts with their names.
const ENDED: &str = "lfc-multi: ended ";
/// Comes before the address at which the host's federates will call the RTI.
const CALLS: &str = "lfc-multi: calls ";
/// Comes before the host's system, its processor, and the parts of parcels that it has kept.
const IS: &str = "lfc-multi: is ";
/// Comes before the path of the remote launcher's executable.
const RUNS: &str = "lfc-multi: runs ";

/// For `ssh -o`. They undo what a user's configuration may set for logins, and would keep the
/// script from running, from reading its input, or from ending with the run.
const SSH_OPTIONS: [&str; 9] = [
    // OpenSSH has some of these only since 8.7. This takes the place of the user's own list.
    "IgnoreUnknown=*",
    "BatchMode=yes",
    "RemoteCommand=none",
    "SessionType=default",
    "StdinNull=no",
    "ForkAfterAuthentication=no",
    "PermitLocalCommand=no",
    "ExitOnForwardFailure=no",
    // It still uses a shared connection that is open, but no later login comes to depend on it.
    "ControlMaster=no",
];

/// Takes the executable's path in the folder, the RTI's host and port, and the flags.
/// With no host, the RTI is where this session comes from. Without `-m`, `tar` warns of each
/// file where the calendar is behind.
const SCRIPT: &str = concat!(
    r#"name=$1 host=${2:-${SSH_CONNECTION%% *}} port=$3; shift 3; echo "lfc-multi: calls $host"; "#,
    r#"folder=$(mktemp -d) || exit; trap 'rm -rf "$folder"' EXIT; "#,
    r#"cache=${XDG_CACHE_HOME:-$HOME/.cache}/lfc-multi/sent; "#,
    r#"(umask 077; mkdir -p "$cache"; find "$cache" -type f -mtime +6 -delete) 2>/dev/null; "#,
    r#"echo "lfc-multi: is" $(uname -sm) $(ls "$cache" 2>/dev/null); read -r size || exit 0; "#,
    r#"head -c "$size" | tar -xmf - -C "$folder" && . "$folder/run/unpack" && "#,
    r#""$folder/$name" "$@" --run-dir "$folder/run" --rti "$host:$port" --remote-launcher"#,
);

/// What a host says first.
pub(crate) struct Greeting {
    /// Such as `Linux aarch64`.
    kind: String,
    parts: HashSet<String>,
}

impl Greeting {
    pub(crate) fn parse(line: &[u8]) -> Option<Self> {
        let mut words = str::from_utf8(line).ok()?.strip_prefix(IS)?.split_whitespace();
        let kind = Vec::from_iter(words.by_ref().take(2)).join(" ");
        Some(Self { kind, parts: words.map(String::from).collect() })
    }

    /// Fails unless the host can run the process.
    pub(crate) fn check(&self, host: &str, group: &Group) -> Result<(), String> {
        let wanted = group.platform.unwrap_or(Platform::HOST);
        let is_it = |it: &Platform| self.kind == format!("Linux {}", it.processor());
        let advice = match Platform::ALL.into_iter().find(is_it) {
            Some(found) if found == wanted => return Ok(()),
            Some(found) => format!("give it `platform = \"{found}\"` in the deployment file"),
            None => "a host needs 64-bit Linux, on x86 or Arm".into(),
        };
        let (kind, name) = (printable(&self.kind), &group.name);
        Err(format!("{host} is {kind}, but `{name}` is built for {wanted}; {advice}"))
    }
}

/// The output folder that has the process's files. `own` is this executable.
pub(crate) fn folder_of(own: &Path, group: &Group) -> PathBuf {
    let root = own.ancestors().nth(2).unwrap_or(own);
    let other = group.platform.filter(|&it| it != Platform::HOST);
    other.map_or(root.into(), |platform| root.join(platform.to_string()))
}

/// What the host of these processes gets in answer to its greeting.
pub(crate) fn pack(
    plan: &Plan,
    own: &Path,
    run_dir: &Path,
    processes: &[ProcessId],
    greeting: Greeting,
) -> io::Result<Vec<u8>> {
    let processes = Vec::from_iter(processes.iter().map(|&id| &plan.program.processes[id]));
    let mut executables = Vec::from_iter(processes.iter().map(|it| it.executable.as_str()));
    executables.dedup();
    executables.push(&plan.program.name);
    let mut parcel = Parcel::new(greeting.parts);
    parcel.add_program(&folder_of(own, &processes[0].group), &executables)?;
    for &id in processes.iter().flat_map(|process| &process.group.federates) {
        let path = |folder: &Path| Ticket::path(folder, &plan.program.federates[id].name);
        parcel.add_for_run(path("".as_ref()), &fs::read(path(run_dir))?)?;
    }
    if let Some(recording) = &plan.options.flags.replay {
        parcel.add_for_run("replay", &fs::read(recording)?)?;
    }
    if let Some(text) = &plan.options.params {
        parcel.add_for_run(PARAMS, text.as_bytes())?;
    }
    parcel.finish()
}

/// How to run something on one host.
pub(crate) struct Login {
    host: String,
    options: Vec<String>,
    /// Known once the remote launcher has started.
    executable: OnceLock<Vec<u8>>,
}

impl Login {
    fn command<'a>(&self, words: impl IntoIterator<Item = &'a [u8]>) -> io::Result<Command> {
        let line = shlex::bytes::try_join(words).map_err(io::Error::other)?;
        let mut command = Command::new("ssh");
        command.arg("-T").args(SSH_OPTIONS.into_iter().flat_map(|option| ["-o", option]));
        command.args(&self.options).args(["--", &self.host]).arg(OsString::from_vec(line));
        Ok(command)
    }

    /// Runs the remote launcher's executable in a session of its own.
    pub(crate) fn run_again(&self, flags: &[&str]) -> io::Result<Command> {
        let executable = self.executable.get().ok_or(io::ErrorKind::NotFound)?;
        self.command([&executable[..]].into_iter().chain(flags.iter().map(|it| it.as_bytes())))
    }

    /// Takes a line from the host if it says where that executable is.
    pub(crate) fn hear(&self, line: &[u8]) -> bool {
        let path = line.trim_ascii_end().strip_prefix(RUNS.as_bytes());
        path.is_some_and(|path| self.executable.set(path.into()).is_ok())
    }
}

pub(crate) fn tell_of_executable(path: &Path) {
    let line = [RUNS.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat();
    io::Write::write_all(&mut io::stdout(), &line).ok();
}

pub(crate) struct RemoteLaunch {
    pub login: Arc<Login>,
    pub command: Command,
}

impl RemoteLaunch {
    pub(crate) fn new(plan: &Plan, own: &Path, rti: SocketAddr, host: &str) -> io::Result<Self> {
        let name = match is_bundle(own.ancestors().nth(2).unwrap_or(own)) {
            true => BUNDLE_START.into(),
            false => format!("bin/{}", plan.program.name),
        };
        // Of two flags of one name, the later counts.
        let written = Kind::wanted(&plan.options).map(|(kind, _)| kind.flag());
        let files = written.chain(plan.options.is_replay().then_some("replay"));
        let files = files.chain(plan.options.params.as_ref().map(|_| PARAMS));
        let mut script = files.fold(SCRIPT.into(), |it: String, flag| {
            format!(r#"{it} --{flag} "$folder/run/{flag}""#)
        });
        if *STREAMS_ARE_ONE {
            script += " 2>&1";
        }

        let mut options = vec![];
        if let Some(limit) = plan.options.settings.silence_limit() {
            options.extend(["-o".into(), format!("ServerAliveInterval={}", limit.as_secs() + 1)]);
        }
        let is_named = matches!(given_address(plan), Ok(Some(_)));
        let is_named = is_named && !rti.ip().is_unspecified();
        let rti_host = if is_named { rti.ip().to_string() } else { String::new() };
        if rti_host.is_empty() {
            options.push(if rti.is_ipv4() { "-4" } else { "-6" }.into());
        }
        let port = rti.port().to_string();
        let flags: Vec<_> = std::env::args_os().skip(1).collect();
        let start = ["sh", "-c", &script, "lfc-multi"].map(str::as_bytes);
        let rest = [name.as_bytes(), rti_host.as_bytes(), port.as_bytes()];
        let words = start.into_iter().chain(rest).chain(flags.iter().map(|it| it.as_bytes()));
        let login = Arc::new(Login { host: host.into(), options, executable: OnceLock::new() });
        Ok(Self { command: login.command(words)?, login })
    }
}

/// From the launcher to a remote one, a line each.
#[derive(Clone, Copy)]
pub(crate) enum Request {
    Dismiss(FederateId),
    Kill(ProcessId),
    Start(ProcessId),
    /// No more will be started.
    End,
}

impl Request {
    pub(crate) fn line(self) -> String {
        match self {
            Self::Dismiss(FederateId(id)) => format!("dismiss {id}\n"),
            Self::Kill(ProcessId(id)) => format!("kill {id}\n"),
            Self::Start(ProcessId(id)) => format!("start {id}\n"),
            Self::End => "end\n".into(),
        }
    }

    pub(crate) fn parse(line: &str) -> Option<Self> {
        let Some((word, id)) = line.split_once(' ') else {
            return (line == "end").then_some(Self::End);
        };
        match (word, id.parse().ok()?) {
            ("dismiss", id) => Some(Self::Dismiss(FederateId(id))),
            ("kill", id) => Some(Self::Kill(ProcessId(id))),
            ("start", id) => Some(Self::Start(ProcessId(id))),
            _ => None,
        }
    }
}

/// What a line from the host of these processes tells the RTI.
pub(crate) fn parse_alert(line: &[u8], processes: &[ProcessId]) -> Option<Alert> {
    let line = str::from_utf8(line).ok()?.trim_end();
    // A login script may have left a line unfinished.
    if let Some((_, ip)) = line.split_once(CALLS) {
        let ip = ip.parse().ok().filter(|ip: &IpAddr| !ip.is_unspecified())?;
        return Some(Alert::Calls(*processes.first()?, ip));
    }
    let mut words = line.strip_prefix(ENDED)?.splitn(4, ' ');
    let process = words.next()?.parse().ok().map(ProcessId).filter(|id| processes.contains(id))?;
    let (id, is_crash) = (words.next()?.parse().ok(), words.next()?.parse().ok()?);
    Some(Alert::Ended(process, End { how: words.next()?.into(), id, is_launched: true, is_crash }))
}

pub(crate) fn tell_of_end(ProcessId(process): ProcessId, End { how, id, is_crash, .. }: &End) {
    let id = id.map_or("-".into(), |id| id.to_string());
    let line = format!("{ENDED}{process} {id} {is_crash} {}\n", how.replace('\n', " "));
    io::Write::write_all(&mut io::stdout(), line.as_bytes()).ok();
}

//! The one `ssh` session that runs the federates of another host.
//!
//! The launcher sends their files and tickets down its standard input, so that no key is ever on a
//! command line. There they go into a private folder, and the launcher's own executable becomes a
//! *remote launcher*. That starts the federates, tells of their ends, kills and starts them on request,
//! and kills all when its input ends.

use std::collections::HashMap;
use std::ffi::OsString;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use lfc_program::{FederateId, Plan, Process, ProcessId};
use lfc_transport::quic::Ticket;
use tokio::process::Command;

use crate::alerts::{Alert, End};
use crate::connections::given_address;
use crate::console::STREAMS_ARE_ONE;
use crate::files::Kind;
use crate::scratch::PARAMS;

/// Starts a line that tells of a process's end. What federates print starts with their names.
const ENDED: &str = "lfc-multi: ended ";
/// Comes before the address at which the host's federates will call the RTI.
const CALLS: &str = "lfc-multi: calls ";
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

/// Takes the size of the archive, the executable's name, the RTI's host and port, and the flags.
/// With no host, the RTI is where this session comes from. Without `-m`, `tar` warns of each
/// file where the calendar is behind.
const SCRIPT: &str = r#"size=$1 name=$2 host=${3:-${SSH_CONNECTION%% *}} port=$4; shift 4; echo "lfc-multi: calls $host"; folder=$(mktemp -d) || exit; trap 'rm -rf "$folder"' EXIT; head -c "$size" | tar -xmf - -C "$folder" && "$folder/bin/$name" "$@" --run-dir "$folder/run" --rti "$host:$port" --remote-launcher"#;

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
    /// The start of its input.
    pub archive: Vec<u8>,
}

impl RemoteLaunch {
    pub(crate) fn new(
        plan: &Plan,
        own: &Path,
        run_dir: &Path,
        rti: SocketAddr,
        host: &str,
        processes: &[&Process],
    ) -> io::Result<Self> {
        let name = own.file_name().unwrap_or_default();
        let mut archive = tar::Builder::new(vec![]);
        archive.append_path_with_name(own, Path::new("bin").join(name))?;
        append_folder(
            &mut archive,
            &own.with_file_name("../lib"),
            "lib".as_ref(),
            &mut HashMap::new(),
        )?;
        let mut files: Vec<_> = processes.iter().map(|process| &process.executable).collect();
        files.dedup();
        for file in files {
            archive.append_path_with_name(own.with_file_name(file), Path::new("bin").join(file))?;
        }
        for &id in processes.iter().flat_map(|process| &process.group.federates) {
            let name = &plan.program.federates[id].name;
            let [here, there] = [run_dir, "run".as_ref()].map(|it| Ticket::path(it, name));
            archive.append_path_with_name(here, there)?;
        }
        if let Some(recording) = &plan.options.flags.replay {
            archive.append_path_with_name(recording, "run/replay")?;
        }
        if let Some(text) = &plan.options.params {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o600);
            archive.append_data(&mut header, Path::new("run").join(PARAMS), text.as_bytes())?;
        }
        let archive = archive.into_inner()?;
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
        let (size, port) = (archive.len().to_string(), rti.port().to_string());
        let flags: Vec<_> = std::env::args_os().skip(1).collect();
        let start = ["sh", "-c", &script, "lfc-multi", &size].map(str::as_bytes);
        let rest = [name.as_bytes(), rti_host.as_bytes(), port.as_bytes()];
        let words = start.into_iter().chain(rest).chain(flags.iter().map(|it| it.as_bytes()));
        let login = Arc::new(Login { host: host.into(), options, executable: OnceLock::new() });
        Ok(Self { command: login.command(words)?, login, archive })
    }
}

/// Modules have hard links to the same packages, so a file goes in once. `added` has the name in the
/// archive of each device and inode.
fn append_folder(
    archive: &mut tar::Builder<Vec<u8>>,
    folder: &Path,
    name: &Path,
    added: &mut HashMap<(u64, u64), PathBuf>,
) -> io::Result<()> {
    archive.append_dir(name, folder)?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) = (entry.path(), name.join(entry.file_name()));
        let found = path.metadata()?;
        if found.is_dir() {
            append_folder(archive, &path, &name, added)?;
        } else if let Some(first) = added.get(&(found.dev(), found.ino())) {
            let mut header = tar::Header::new_gnu();
            header.set_metadata(&found);
            header.set_entry_type(tar::EntryType::Link);
            header.set_size(0);
            archive.append_link(&mut header, name, first)?;
        } else {
            archive.append_path_with_name(path, &name)?;
            added.insert((found.dev(), found.ino()), name);
        }
    }
    Ok(())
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

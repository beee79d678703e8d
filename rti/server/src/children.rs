//! The processes that a launcher starts: those of federates, and an `ssh` for each other host.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use lfc_program::{FederateId, Plan, Platform, ProcessId, Returns};
use lfc_transport::runs::FOLDER_VARIABLE;
use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;

use crate::alerts::{Alert, Alerts, End};
use crate::console::{STREAMS_ARE_ONE, Stream};
use crate::failure::Failure;
use crate::files::Spool;
use crate::output::{Marking, Relay};
use crate::remote::{self, Greeting, Login, RemoteLaunch, Request};
use crate::scratch::Scratch;
use crate::startup::returns_of;
use crate::viewers::relay_to;

/// How long a federate that is no longer part of the run has to end by itself.
const GRACE: Duration = Duration::from_secs(2);
/// The same for a host that has files to send.
const GRACE_TO_SEND: Duration = Duration::from_secs(60);

pub(crate) struct Children<'a> {
    plan: &'a Plan,
    /// This executable, which the others are beside.
    own: PathBuf,
    announced: Option<PathBuf>,
    /// For a process in the launcher's working folder, and for one in another.
    flags: [Vec<OsString>; 2],
    alerts: Alerts,
    dismissed: watch::Sender<BTreeSet<FederateId>>,
    /// The latest life of each process on this host.
    here: BTreeMap<ProcessId, Attended>,
    hosts: Vec<Host>,
    /// The lives of a process write to the same, so that their lines stay in order.
    streams: BTreeMap<ProcessId, [OwnedFd; 2]>,
    out: Relay,
    errors: Relay,
}

struct Attended {
    /// For the message that it has failed.
    name: String,
    /// `None` once it is used. The child's status then counts for nothing.
    kill: Option<oneshot::Sender<()>>,
    process_id: Option<u32>,
    is_superseded: bool,
    status: JoinHandle<io::Result<ExitStatus>>,
}

struct Host {
    processes: Vec<ProcessId>,
    login: Arc<Login>,
    requests: mpsc::UnboundedSender<Request>,
    ssh: Attended,
}

impl<'a> Children<'a> {
    pub(crate) fn new(
        plan: &'a Plan,
        own: &Path,
        scratch: &Scratch,
        alerts: Alerts,
    ) -> Result<Self, String> {
        let no_relay = |error| format!("cannot pass the federates' output on: {error}");
        let flags =
            |works_elsewhere| scratch.flags(plan, works_elsewhere).map_err(|it| it.to_string());
        Ok(Self {
            plan,
            own: own.into(),
            announced: scratch.announced().map(Into::into),
            flags: [flags(false)?, flags(true)?],
            alerts,
            dismissed: watch::Sender::default(),
            here: BTreeMap::new(),
            hosts: vec![],
            streams: BTreeMap::new(),
            out: Relay::new(Stream::Output).map_err(no_relay)?,
            errors: Relay::new(Stream::Errors).map_err(no_relay)?,
        })
    }

    /// On this host.
    pub(crate) fn start_process(&mut self, id: ProcessId) -> Result<(), String> {
        let process = &self.plan.program.processes[id];
        let group = &process.group;
        let path = remote::folder_of(&self.own, group).join("bin").join(&process.executable);
        let command = lfc_records::start_command(
            group.platform.unwrap_or(Platform::HOST),
            &path,
            &group.environment,
        );
        let command = command.map_err(|cause| format!("cannot start `{}`: {cause}", group.name))?;
        let mut command = Command::from(command);
        command.args(&self.flags[usize::from(group.folder.is_some())]);
        command.arg("--bank-index").arg(process.bank_index.to_string());
        command.envs(self.announced.as_ref().map(|folder| (FOLDER_VARIABLE, folder)));
        if let Some(folder) = &group.folder {
            if !Path::new(folder).is_dir() {
                return Err(format!("process `{}` has no folder {folder} to run in", group.name));
            }
            command.current_dir(folder);
        }
        if self.plan.options.flags.remote_launcher {
            command.stdin(Stdio::null());
        }
        let child = self.streams_of(id).and_then(|streams| spawn(command, streams));
        let child = child.map_err(|error| format!("cannot start {}: {error}", path.display()))?;
        let (kind, subject) = match process.is_named() {
            true => ("process", format!("its process `{}`", group.name)),
            false => ("federate", "its process".into()),
        };
        let (alerts, process_id) = (self.alerts.clone(), child.id());
        let tell = move |status: &io::Result<ExitStatus>| {
            let how = format!("{subject} ended ({})", describe(status));
            let is_crash = status.as_ref().is_ok_and(|&status| !is_from_outside(status));
            alerts
                .send(Alert::Ended(id, End { how, id: process_id, is_launched: true, is_crash }))
                .ok();
        };
        let name = format!("{kind} `{}`", group.name);
        self.here.insert(id, self.attend(child, name, group.federates.clone(), GRACE, tell));
        Ok(())
    }

    fn streams_of(&mut self, id: ProcessId) -> io::Result<[OwnedFd; 2]> {
        let mark = || Marking::Name(self.plan.program.processes[id].group.name.clone());
        let [out, errors] = match self.streams.remove(&id) {
            Some(streams) => streams,
            None => {
                let out = self.out.add(mark())?;
                // Only one socket for both keeps the order of a federate's lines.
                let errors =
                    if *STREAMS_ARE_ONE { out.try_clone()? } else { self.errors.add(mark())? };
                [out, errors]
            }
        };
        if returns_of(self.plan, id).restart.is_some() {
            self.streams.insert(id, [out.try_clone()?, errors.try_clone()?]);
        }
        Ok([out, errors])
    }

    /// Returns where its greeting will come, and where it then takes its parcel.
    pub(crate) fn start_host(
        &mut self,
        host: &str,
        processes: Vec<ProcessId>,
        launch: RemoteLaunch,
        mut spool: Spool,
    ) -> Result<(oneshot::Receiver<Greeting>, oneshot::Sender<Vec<u8>>), String> {
        let RemoteLaunch { mut command, login } = launch;
        let ((greeter, greeting), (parcel, packed)) =
            (oneshot::channel(), oneshot::channel::<Vec<u8>>());
        let mut greeter = Some(greeter);
        let (alerts, own, listener) = (self.alerts.clone(), processes.clone(), login.clone());
        let grace = if spool.is_used() { GRACE_TO_SEND } else { GRACE };
        let hear = move |line: &[u8]| {
            remote::parse_alert(line, &own).map(|alert| alerts.send(alert).ok()).is_some()
                || Greeting::parse(line).and_then(|it| Some(greeter.take()?.send(it))).is_some()
                || listener.hear(line)
                || spool.take(line)
        };
        // Ctrl-C must stop its federates through the RTI, and not cut them off.
        command.stdin(Stdio::piped()).process_group(0);
        let child = self.out.add(Marking::Host(host.into(), Box::new(hear))).and_then(|out| {
            spawn(command, [out, self.errors.add(Marking::Host(host.into(), Box::new(|_| false)))?])
        });
        let mut child = child.map_err(|error| format!("cannot start `ssh` for {host}: {error}"))?;
        let mut input = child.stdin.take().expect("it is piped");
        let (requests, mut requested) = mpsc::unbounded_channel::<Request>();
        tokio::spawn(async move {
            input.write_all(&packed.await.map_err(io::Error::other)?).await?;
            while let Some(request) = requested.recv().await {
                input.write_all(request.line().as_bytes()).await?;
            }
            io::Result::Ok(())
        });
        let name = format!("`ssh {host}`");
        let (alerts, own, subject) = (self.alerts.clone(), processes.clone(), name.clone());
        let tell = move |status: &io::Result<ExitStatus>| {
            let end = || End::for_good(format!("{subject} ended ({})", describe(status)));
            own.iter().for_each(|&id| _ = alerts.send(Alert::Ended(id, end())));
        };
        let federates =
            processes.iter().flat_map(|&id| &self.plan.program.processes[id].group.federates);
        let ssh = self.attend(child, name, federates.copied().collect(), grace, tell);
        self.hosts.push(Host { processes, login, requests, ssh });
        Ok((greeting, parcel))
    }

    /// From now on, viewers on this host reach the processes on the others. `run` is its start time.
    pub(crate) fn relay_viewers(&self, run: i64) {
        for Host { processes, login, .. } in &self.hosts {
            processes.iter().for_each(|&id| _ = tokio::spawn(relay_to(login.clone(), run, id)));
        }
    }

    /// Tells of the child's end, and brings that about once all its federates are dismissed.
    fn attend(
        &self,
        mut child: Child,
        name: String,
        federates: Vec<FederateId>,
        grace: Duration,
        tell: impl FnOnce(&io::Result<ExitStatus>) + Send + 'static,
    ) -> Attended {
        let (mut dismissed, (kill, is_killed)) = (self.dismissed.subscribe(), oneshot::channel());
        let process_id = child.id();
        let status = tokio::spawn(async move {
            let is_overdue = async {
                dismissed.wait_for(|all| federates.iter().all(|id| all.contains(id))).await.ok();
                tokio::time::sleep(grace).await;
            };
            let status = tokio::select! {
                biased;
                status = child.wait() => status,
                _ = is_killed => child.kill().await.and(child.wait().await),
                () = is_overdue => child.kill().await.and(child.wait().await),
            };
            tell(&status);
            status
        });
        Attended { name, kill: Some(kill), process_id, is_superseded: false, status }
    }

    /// Returns false if the process is on this host.
    fn request(&self, id: ProcessId, request: Request) -> bool {
        let host = self.hosts.iter().find(|host| host.processes.contains(&id));
        host.map(|host| host.requests.send(request).ok()).is_some()
    }

    /// Ends the process at once, if it has not ended, and overlooks its status.
    pub(crate) fn kill(&mut self, id: ProcessId) {
        if !self.request(id, Request::Kill(id)) {
            self.here.entry(id).and_modify(|child| child.kill = None);
        }
    }

    /// At the run's end, with the id of a transient's latest life. If that was started by hand, the
    /// child that it has displaced counts for nothing, and may still be trying to join.
    pub(crate) fn note_latest(&mut self, id: ProcessId, latest: Option<u32>) {
        if let Some(child) =
            self.here.get_mut(&id).filter(|it| latest.is_some() && it.process_id != latest)
        {
            child.is_superseded = true;
            self.plan.program.processes[id].group.federates.iter().for_each(|&id| self.dismiss(id));
        }
    }

    /// Call it once its last life has ended. An alert tells of this one's end, even if it never begins.
    pub(crate) fn restart(&mut self, id: ProcessId) {
        if !self.request(id, Request::Start(id))
            && let Err(error) = self.start_process(id)
        {
            self.alerts.send(Alert::Ended(id, End::for_good(error))).ok();
        }
    }

    /// Gives the federate a little time to end, and then kills it.
    pub(crate) fn dismiss(&self, id: FederateId) {
        self.dismissed.send_modify(|all| _ = all.insert(id));
        self.hosts.iter().for_each(|host| _ = host.requests.send(Request::Dismiss(id)));
    }

    /// Dismisses some federates, and waits for all and for the last of their output.
    pub(crate) async fn finish(
        mut self,
        dismissed: impl Iterator<Item = FederateId>,
    ) -> Result<(), Failure> {
        dismissed.for_each(|id| self.dismiss(id));
        self.hosts.iter().for_each(|host| _ = host.requests.send(Request::End));
        let here = self.here.iter_mut().map(|(&id, child)| (returns_of(self.plan, id), child));
        let hosts = self.hosts.iter_mut().map(|host| (Returns::default(), &mut host.ssh));
        let (mut failures, mut interruption) = (vec![], None);
        for (returns, Attended { name, kill, is_superseded, status, .. }) in here.chain(hosts) {
            let status = status.await.unwrap_or_else(|error| Err(io::Error::other(error)));
            let is_harmless = |&status: &ExitStatus| match handled_signal(status) {
                // Any other has stopped the run.
                Some(_) => returns.is_transient,
                // The run no longer needed one that could have come back from that.
                None => {
                    status.success() || returns != Returns::default() && is_from_outside(status)
                }
            };
            if kill.is_some() && !*is_superseded && !status.as_ref().is_ok_and(is_harmless) {
                match status.as_ref().ok().and_then(|&status| handled_signal(status)) {
                    Some(signal) => interruption = Some(Failure::of_signal(signal, "interrupted")),
                    None => failures.push(format!("{name} failed ({})", describe(&status))),
                }
            }
        }
        self.out.finish().await;
        self.errors.finish().await;
        if failures.is_empty() {
            interruption.map_or(Ok(()), Err)
        } else {
            Err(failures.join("; ").into())
        }
    }
}

fn spawn(mut command: Command, [out, errors]: [OwnedFd; 2]) -> io::Result<Child> {
    command.stdout(out).stderr(errors).kill_on_drop(true);
    let launcher = getpid();
    let die_with_parent = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // No signal comes for a death that has already happened.
        (getppid() == Some(launcher)).then_some(()).ok_or(io::ErrorKind::NotFound.into())
    };
    #[allow(unsafe_code)]
    // SAFETY: the closure only makes system calls, which are safe between fork and exec.
    unsafe {
        command.pre_exec(die_with_parent)
    };
    command.spawn()
}

fn describe(status: &io::Result<ExitStatus>) -> String {
    status.as_ref().map_or_else(ToString::to_string, ToString::to_string)
}

/// The one on which it has stopped the run in order. The launcher may get that signal later, or never.
fn handled_signal(status: ExitStatus) -> Option<i32> {
    let signals = [Signal::INT, Signal::TERM].map(Signal::as_raw);
    signals.into_iter().find(|signal| status.code() == Some(128 + signal))
}

/// Whether it was killed or interrupted, as opposed to failing by itself.
fn is_from_outside(status: ExitStatus) -> bool {
    let signal = status.signal().or(handled_signal(status));
    [Signal::KILL, Signal::INT, Signal::TERM].iter().any(|it| Some(it.as_raw()) == signal)
}

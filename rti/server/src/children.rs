//! The processes that a launcher starts: those of federates, and an `ssh` for each other host.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use lfc_program::{FederateId, Plan, Process};
use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::alerts::{Alert, Alerts};
use crate::console::{STREAMS_ARE_ONE, Stream};
use crate::failure::Failure;
use crate::files::{Kind, Spool};
use crate::output::{Marking, Relay};
use crate::remote::{self, RemoteLaunch};

/// How long a federate that is no longer part of the run has to end by itself.
const GRACE: Duration = Duration::from_secs(2);
/// The same for a host that has files to send.
const GRACE_TO_SEND: Duration = Duration::from_secs(60);

pub(crate) struct Children<'a> {
    plan: &'a Plan,
    alerts: Alerts,
    dismissed: watch::Sender<BTreeSet<FederateId>>,
    /// Each ends with its process, and says how that failed.
    running: JoinSet<Result<(), String>>,
    out: Relay,
    errors: Relay,
}

impl<'a> Children<'a> {
    pub(crate) fn new(plan: &'a Plan, alerts: Alerts) -> Result<Self, String> {
        let no_relay = |error| format!("cannot pass the federates' output on: {error}");
        Ok(Self {
            plan,
            alerts,
            dismissed: watch::Sender::default(),
            running: JoinSet::new(),
            out: Relay::new(Stream::Output).map_err(no_relay)?,
            errors: Relay::new(Stream::Errors).map_err(no_relay)?,
        })
    }

    /// Its executable is beside `own`.
    pub(crate) fn start_process(
        &mut self,
        process: &Process,
        own: &Path,
        run_dir: &Path,
    ) -> Result<(), String> {
        let (path, group) = (own.with_file_name(&process.executable), &process.group);
        let mut command = Command::new(&path);
        command.args(std::env::args_os().skip(1)).envs(group.environment.iter().cloned());
        let absolute = |path| std::path::absolute(path).map_err(|error| error.to_string());
        command.arg("--run-dir").arg(absolute(run_dir)?);
        command.arg("--bank-index").arg(process.bank_index.to_string());
        if let Some(folder) = &group.folder {
            if !Path::new(folder).is_dir() {
                return Err(format!("process `{}` has no folder {folder} to run in", group.name));
            }
            command.current_dir(folder);
            // Of two flags of one name, the later counts.
            let written = Kind::wanted(&self.plan.options).map(|(kind, path)| (kind.flag(), path));
            let replay = self.plan.options.flags.replay.as_deref().map(|path| ("replay", path));
            for (flag, path) in written.chain(replay) {
                command.arg(format!("--{flag}")).arg(absolute(path)?);
            }
        }
        if self.plan.options.flags.remote_launcher {
            command.stdin(Stdio::null());
        }
        let child = self.spawn(command, [(); 2].map(|()| Marking::Name(group.name.clone())));
        let child = child.map_err(|error| format!("cannot start {}: {error}", path.display()))?;
        let federates = group.federates.clone();
        let kind = if process.is_named() { "process" } else { "federate" };
        let subject = if process.is_named() {
            format!("its process `{}`", group.name)
        } else {
            "its process".into()
        };
        self.attend(child, format!("{kind} `{}`", group.name), subject, federates, GRACE);
        Ok(())
    }

    pub(crate) fn start_host(
        &mut self,
        host: &str,
        federates: Vec<FederateId>,
        launch: RemoteLaunch,
        mut spool: Spool,
    ) -> Result<(), String> {
        let RemoteLaunch { mut command, archive } = launch;
        let (alerts, own) = (self.alerts.clone(), federates.clone());
        let grace = if spool.is_used() { GRACE_TO_SEND } else { GRACE };
        let hear = move |line: &[u8]| {
            remote::parse_alert(line, &own).map(|alert| alerts.send(alert).ok()).is_some()
                || spool.take(line)
        };
        // Ctrl-C must stop its federates through the RTI, and not cut them off.
        command.stdin(Stdio::piped()).process_group(0);
        let child = self.spawn(
            command,
            [
                Marking::Host(host.into(), Box::new(hear)),
                Marking::Host(host.into(), Box::new(|_| false)),
            ],
        );
        let mut child = child.map_err(|error| format!("cannot start `ssh` for {host}: {error}"))?;
        let (mut input, mut dismissed) =
            (child.stdin.take().expect("it is piped"), self.dismissed.subscribe());
        tokio::spawn(async move {
            input.write_all(&archive).await?;
            drop(archive);
            while dismissed.changed().await.is_ok() {
                let lines: String =
                    dismissed.borrow().iter().map(|id| format!("{}\n", id.0)).collect();
                input.write_all(lines.as_bytes()).await?;
            }
            io::Result::Ok(())
        });
        let name = format!("`ssh {host}`");
        self.attend(child, name.clone(), name, federates, grace);
        Ok(())
    }

    fn spawn(&mut self, mut command: Command, [out, errors]: [Marking; 2]) -> io::Result<Child> {
        let out = self.out.add(out)?;
        // Only one socket for both keeps the order of a federate's lines.
        let errors = match errors {
            Marking::Name(_) if *STREAMS_ARE_ONE => out.try_clone()?,
            errors => self.errors.add(errors)?,
        };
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

    /// Tells of the child's end, and brings that about once all its federates are dismissed.
    fn attend(
        &mut self,
        mut child: Child,
        name: String,
        subject: String,
        federates: Vec<FederateId>,
        grace: Duration,
    ) {
        let (alerts, mut dismissed) = (self.alerts.clone(), self.dismissed.subscribe());
        self.running.spawn(async move {
            let is_overdue = async {
                dismissed.wait_for(|all| federates.iter().all(|id| all.contains(id))).await.ok();
                tokio::time::sleep(grace).await;
            };
            let status: io::Result<ExitStatus> = tokio::select! {
                status = child.wait() => status,
                () = is_overdue => child.kill().await.and(child.wait().await),
            };
            let how = status.as_ref().map_or_else(ToString::to_string, ToString::to_string);
            for &id in &federates {
                alerts.send(Alert::Ended(id, format!("{subject} ended ({how})"))).ok();
            }
            status
                .is_ok_and(|it| it.success())
                .then_some(())
                .ok_or(format!("{name} failed ({how})"))
        });
    }

    /// Gives these federates a little time to end, and then kills them.
    pub(crate) fn dismisser(&self) -> impl Fn(FederateId) + use<> {
        let dismissed = self.dismissed.clone();
        move |id| dismissed.send_modify(|all| _ = all.insert(id))
    }

    /// Dismisses some federates, and waits for all and for the last of their output.
    pub(crate) async fn finish(
        mut self,
        dismissed: impl Iterator<Item = FederateId>,
    ) -> Result<(), Failure> {
        dismissed.for_each(self.dismisser());
        let mut failures = vec![];
        while let Some(outcome) = self.running.join_next().await {
            failures.extend(outcome.unwrap_or_else(|error| Err(error.to_string())).err());
        }
        self.out.finish().await;
        self.errors.finish().await;
        if failures.is_empty() { Ok(()) } else { Err(failures.join("; ").into()) }
    }
}

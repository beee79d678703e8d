//! The containers of a program and what each runs, apart from any tool's format.

use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;

use lfc_backend::{Device, Interpreter, Languages, Machine, Needs, Platform, RTI, Runtime};
use lfc_compiler::Compiled;
use lfc_model::{Diagnostic, Sources, Text, View};
use lfc_program::{Group, Program, Restart};

use super::credentials::{self, Secret};
use super::environment::{self, Variables};
use super::names::{self, UniqueNames};

/// These are in the container.
pub(crate) const PROGRAM_DIR: &str = "/opt/lf";
pub(crate) const PRE_RUN_SCRIPT: &str = "/opt/lf/pre-run.sh";
pub(crate) const WORKING_DIR: &str = "/work";
/// Anyone can write there, and it outlasts a restart.
pub(crate) const JOURNAL_DIR: &str = "/var/tmp";
pub(crate) const RUN_DIR: &str = "/run/lf";

/// It is a number, since Kubernetes cannot tell whether a name stands for root.
pub(crate) const USER: u32 = 10001;
pub(crate) const RTI_SERVICE: &str = "rti";
const RTI_PORT: u16 = 15045;
/// For the probes, unless the user chooses where. It is the first of as many as there are containers.
const METRICS_PORT: u16 = 9464;

/// How to package.
pub struct Options<'a> {
    /// Those that the program was compiled with.
    pub languages: &'a Languages,
    /// What the program was built with.
    pub device: Device,
    /// Likewise.
    pub machine: &'a Machine,
    /// Likewise.
    pub other: Option<&'a Machine>,
    /// This computer's.
    pub own_runtime: &'a Runtime,
    /// The command's, from which the relative names of data files start.
    pub working_dir: &'a Path,
    /// What the image is called. With no tag, it gets one from its content.
    pub image: Option<&'a str>,
    /// For every process.
    pub arguments: &'a [String],
}

pub(crate) struct Deployment {
    /// The program's name, in the form that the tools accept.
    pub name: String,
    pub image: String,
    pub platform: Platform,
    pub rti_port: u16,
    pub base_image: Option<Text>,
    /// One that cannot be copied into another image is the first.
    pub interpreters: Vec<Interpreter>,
    /// Runs the whole program in one container.
    pub default_command: Vec<String>,
    /// A federation's RTI is the first.
    pub services: Vec<Service>,
    pub variables: Variables,
}

/// One process, in a container of its own.
pub(crate) struct Service {
    pub name: String,
    pub role: Role,
    /// How many GPUs it must see, for the numbers that it chooses to exist.
    pub gpus: usize,
    /// The highest real-time priority of its threads. With one, it locks its memory too.
    pub priority: Option<u32>,
    /// What its `at` names.
    pub host: Option<String>,
    /// A ticket for each of its federates, with a name that no other has.
    pub secrets: Vec<(String, Secret)>,
    /// Its `@restart`, which is left to the engine.
    pub restart: Option<Restart>,
    /// Where it answers probes. `None` if the flags forbid that.
    pub metrics: Option<SocketAddr>,
    rti_port: u16,
    command: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Rti,
    Federate,
    WholeProgram,
}

impl Deployment {
    pub(crate) fn plan(
        Compiled { program, modules, container }: &Compiled,
        sources: &Sources,
        run: &lfc_program::Options,
        options: &Options,
    ) -> Result<Self, Diagnostic> {
        let is_flag =
            |flag: &&str| options.arguments.iter().any(|it| it.split('=').next() == Some(flag));
        if let Some(flag) =
            ["--run-dir", "--rti", "--bank-index", "--all-local"].into_iter().find(is_flag)
        {
            return Err(Diagnostic::error(format!("the package sets `{flag}` itself")));
        }
        let container = container.clone().unwrap_or_default();
        let needs = modules.iter().map(|(view, _)| super::needs(view, options.machine, options));
        let needs = needs.collect::<Result<Vec<_>, _>>()?;

        let count = |((view, _), needs): (&(View, _), &Needs)| match needs.gpu {
            true => usize::from(view.highest_device) + 1,
            false => 0,
        };
        let gpus: Vec<_> = modules.iter().zip(&needs).map(count).collect();

        let commands =
            Commands { arguments: options.arguments, pre_run: container.pre_run_script.is_some() };
        let mut default_command = commands.with_reactions(&program.name);
        if program.processes.iter().any(|process| process.group.host.is_some()) {
            default_command.push("--all-local".into());
        }
        let rti_port = program.host.as_ref().and_then(|host| host.port).unwrap_or(RTI_PORT);
        let mut services = if program.has_rti {
            federation(program, options.own_runtime, rti_port, &gpus, &commands)?
        } else {
            vec![Service {
                name: "main".into(),
                role: Role::WholeProgram,
                gpus: gpus.into_iter().max().unwrap_or(0),
                priority: program.highest_priority(&program.processes[0].group.federates),
                host: None,
                secrets: vec![],
                restart: None,
                metrics: None,
                rti_port,
                command: default_command.clone(),
            }]
        };
        let usual = run.allows_inspection().then_some((Ipv4Addr::LOCALHOST, METRICS_PORT).into());
        let is_off = run.flags.metrics.is_some();
        if let Some(first) = run.metrics.or(usual.filter(|_| !is_off)) {
            // Some share a pod, and so its ports.
            for (service, port) in services.iter_mut().zip(first.port()..=u16::MAX) {
                service.metrics = Some(SocketAddr::new(first.ip(), port));
            }
        }
        let mut interpreters = Vec::from_iter(needs.into_iter().filter_map(|it| it.interpreter));
        interpreters.sort_by_key(|it| (it.only_file, it.command));
        interpreters.dedup_by_key(|it| it.command);
        let name = names::of_program(&program.name);
        let variables = container.env_file.map(|file| environment::read(&file, sources));
        Ok(Self {
            image: options.image.map_or_else(|| format!("{name}:local"), String::from),
            name,
            platform: options.machine.platform,
            rti_port,
            base_image: container.base_image,
            interpreters,
            default_command,
            services,
            variables: variables.transpose()?.unwrap_or_default(),
        })
    }

    /// The RTI runs none of the user's code, so it has no use for the user's variables.
    pub(crate) fn gives_variables_to(&self, service: &Service) -> bool {
        service.role != Role::Rti && !self.variables.is_empty()
    }
}

impl Service {
    /// Its command line, on a network where the RTI is called `rti_host`.
    pub(crate) fn command(&self, rti_host: &str) -> Vec<String> {
        let mut command = self.command.clone();
        command.extend(self.metrics.map(|address| format!("--run-metrics={address}")));
        command.extend(self.has_journal().then(|| format!("--run-journal-dir={JOURNAL_DIR}")));
        let host = match self.role {
            Role::Rti => "0.0.0.0",
            Role::Federate => rti_host,
            Role::WholeProgram => return command,
        };
        command.extend(
            ["--run-dir", RUN_DIR, "--rti", &format!("{host}:{}", self.rti_port)].map(String::from),
        );
        command
    }

    pub(crate) fn has_journal(&self) -> bool {
        self.restart.is_some_and(|it| it.is_exact)
    }

    /// A command that succeeds if `path` does. The images have no curl, and the port is on loopback.
    pub(crate) fn probe(&self, path: &str) -> Option<[String; 3]> {
        let address = self.metrics?;
        let ip = if address.ip().is_unspecified() {
            "localhost".into()
        } else {
            address.ip().to_string()
        };
        let script = format!(
            "exec 3<>/dev/tcp/{ip}/{} && printf 'GET {path} HTTP/1.0\\r\\n\\r\\n' >&3 && grep -q '^HTTP/1.1 200' <&3",
            address.port()
        );
        Some(["bash".into(), "-c".into(), script])
    }
}

fn federation(
    program: &Program,
    runtime: &Runtime,
    rti_port: u16,
    gpus: &[usize],
    commands: &Commands,
) -> Result<Vec<Service>, Diagnostic> {
    let mut secrets = credentials::issue(program, runtime, rti_port)?.into_iter();
    let mut services = vec![Service {
        name: RTI_SERVICE.into(),
        role: Role::Rti,
        gpus: 0,
        priority: None,
        host: None,
        secrets: Vec::from_iter(secrets.next().map(|secret| (RTI_SERVICE.into(), secret))),
        restart: None,
        metrics: None,
        rti_port,
        command: commands.plain(RTI),
    }];
    let mut names = UniqueNames::default();
    let named = program
        .federates
        .iter()
        .zip(secrets)
        .map(|(it, secret)| (names.of("federate", &it.name), secret));
    let mut tickets: Vec<_> = named.map(Some).collect();
    for process in &program.processes {
        let Group { name, federates, host, environment, folder, .. } = &process.group;
        // What a launcher would do for the process.
        let folder = folder.iter().map(|folder| format!("--chdir={folder}"));
        let mut command: Vec<_> = folder
            .chain(environment.iter().map(|(name, value)| format!("{name}={value}")))
            .collect();
        if !command.is_empty() {
            command.insert(0, "/usr/bin/env".into());
        }
        command.extend(commands.with_reactions(&process.executable));
        if process.bank_index > 0
            || program.processes.iter().filter(|it| it.executable == process.executable).count() > 1
        {
            command.extend(["--bank-index".into(), process.bank_index.to_string()]);
        }
        let secrets: Vec<_> =
            federates.iter().filter_map(|id| tickets[id.index()].take()).collect();
        let modules = program.loaded_modules(process).chain([process.module]);
        services.push(Service {
            name: if process.is_named() { names.of("process", name) } else { secrets[0].0.clone() },
            role: Role::Federate,
            gpus: modules.map(|module| gpus[module.index()]).max().unwrap_or(0),
            priority: program.highest_priority(federates),
            host: host.as_ref().map(|host| host.name.clone()),
            secrets,
            restart: program.federates[federates[0]].restart,
            metrics: None,
            rti_port,
            command,
        });
    }
    Ok(services)
}

struct Commands<'a> {
    arguments: &'a [String],
    pre_run: bool,
}

impl Commands<'_> {
    fn plain(&self, executable: &str) -> Vec<String> {
        [&[format!("{PROGRAM_DIR}/bin/{executable}")], self.arguments].concat()
    }

    /// The script is sourced, so that what it exports reaches the program, and the shell then gives
    /// way, so that signals do too.
    fn with_reactions(&self, executable: &str) -> Vec<String> {
        let shell = ["/bin/sh", "-c", &format!(". {PRE_RUN_SCRIPT} && exec \"$@\""), "sh"];
        let shell = shell.into_iter().filter(|_| self.pre_run).map(String::from);
        shell.chain(self.plain(executable)).collect()
    }
}

/// A mistake would otherwise show only when the containers start.
pub(crate) fn check_arguments(
    program: &Program,
    arguments: &[String],
) -> Result<lfc_program::Options, Diagnostic> {
    let line = [&program.name].into_iter().chain(arguments).map(OsString::from);
    let refuse = |reason: String| {
        let reason = reason.lines().next().unwrap_or_default().trim_start_matches("error: ");
        Diagnostic::error("the program would not run with these arguments").note(reason)
    };
    let mut options =
        lfc_program::Options::parse(program, line).map_err(|it| refuse(it.to_string()))?;
    if options.flags.params.is_some() {
        return Err(Diagnostic::error("the package would not have the file of `--params`")
            .help("use `--set`"));
    }
    options.arguments.complete(program).map_err(refuse).map(|()| options)
}

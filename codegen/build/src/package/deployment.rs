//! The containers of a program and what each runs, apart from any tool's format.

use std::ffi::OsString;
use std::path::Path;

use lfc_backend::{Device, Interpreter, Languages, Needs, RTI};
use lfc_compiler::Compiled;
use lfc_model::{Diagnostic, Sources, Text, View};
use lfc_program::{Group, Program};

use super::credentials::{self, Secret};
use super::environment::{self, Variables};
use super::names::{self, UniqueNames};

/// These three are in the container.
pub(crate) const PROGRAM_DIR: &str = "/opt/lf";
pub(crate) const PRE_RUN_SCRIPT: &str = "/opt/lf/pre-run.sh";
pub(crate) const RUN_DIR: &str = "/run/lf";

/// It is a number, since Kubernetes cannot tell whether a name stands for root.
pub(crate) const USER: u32 = 10001;
pub(crate) const RTI_SERVICE: &str = "rti";
pub(crate) const RTI_PORT: u16 = 15045;

/// How to package.
pub struct Options<'a> {
    /// Those that the program was compiled with.
    pub languages: &'a Languages,
    /// What the program was built for.
    pub device: Device,
    /// What the image is called. With no tag, it gets one from its content.
    pub image: Option<&'a str>,
    /// For every process.
    pub arguments: &'a [String],
}

pub(crate) struct Deployment {
    /// The program's name, in the form that the tools accept.
    pub name: String,
    pub image: String,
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
        root: &Path,
        options: &Options,
    ) -> Result<Self, Diagnostic> {
        check_arguments(program, options.arguments)?;
        let container = container.clone().unwrap_or_default();
        let needs = modules.iter().map(|(view, _)| {
            options.languages.target_of(view.language).needs(view, options.device)
        });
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
        let services = if program.has_rti {
            federation(program, root, &gpus, &commands)?
        } else {
            vec![Service {
                name: "main".into(),
                role: Role::WholeProgram,
                gpus: gpus.into_iter().max().unwrap_or(0),
                priority: program.highest_priority(&program.processes[0].group.federates),
                host: None,
                secrets: vec![],
                command: default_command.clone(),
            }]
        };
        let mut interpreters = Vec::from_iter(needs.into_iter().filter_map(|it| it.interpreter));
        interpreters.sort_by_key(|it| (it.only_file, it.command));
        interpreters.dedup_by_key(|it| it.command);
        let name = names::of_program(&program.name);
        let variables = container.env_file.map(|file| environment::read(&file, sources));
        Ok(Self {
            image: options.image.map_or_else(|| format!("{name}:local"), String::from),
            name,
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
        let host = match self.role {
            Role::Rti => "0.0.0.0",
            Role::Federate => rti_host,
            Role::WholeProgram => return self.command.clone(),
        };
        let meeting = ["--run-dir", RUN_DIR, "--rti", &format!("{host}:{RTI_PORT}")];
        self.command.iter().cloned().chain(meeting.map(String::from)).collect()
    }
}

fn federation(
    program: &Program,
    root: &Path,
    gpus: &[usize],
    commands: &Commands,
) -> Result<Vec<Service>, Diagnostic> {
    let mut secrets = credentials::issue(&root.join("bin").join(RTI), RTI_PORT)?.into_iter();
    let mut services = vec![Service {
        name: RTI_SERVICE.into(),
        role: Role::Rti,
        gpus: 0,
        priority: None,
        host: None,
        secrets: Vec::from_iter(secrets.next().map(|secret| (RTI_SERVICE.into(), secret))),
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
        let Group { name, federates, host, environment, folder } = &process.group;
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
fn check_arguments(program: &Program, arguments: &[String]) -> Result<(), Diagnostic> {
    let is_flag = |flag| arguments.iter().any(|it| it.split('=').next() == Some(flag));
    if let Some(flag) =
        ["--run-dir", "--rti", "--bank-index", "--all-local"].into_iter().find(|it| is_flag(*it))
    {
        return Err(Diagnostic::error(format!("the package sets `{flag}` itself")));
    }
    let line = [&program.name].into_iter().chain(arguments).map(OsString::from);
    let refuse = |reason: String| {
        let reason = reason.lines().next().unwrap_or_default().trim_start_matches("error: ");
        Diagnostic::error("the program would not run with these arguments").note(reason)
    };
    let mut options =
        lfc_program::Options::parse(program, line).map_err(|it| refuse(it.to_string()))?;
    if options.flags.params.is_some() {
        return Err(Diagnostic::error("the containers would not have the file of `--params`")
            .help("use `--set`"));
    }
    options.arguments.complete(program).map_err(refuse)
}

//! `lfc-multi doctor`

use std::io;
use std::path::PathBuf;
use std::sync::LazyLock;

use lfc_backend::driver::{self, DRIVER, Driver};
use lfc_backend::{CROSS_CC, CROSS_CXX, Platform, Tool};
use regex::Regex;
use serde_json::json;

use super::common::embedded::other_runtime;
use crate::console::{Console, say};
use crate::languages::{GPU_COMPILER, LANGUAGES};

struct Finding {
    tool: &'static Tool,
    path: Option<PathBuf>,
    version: Option<String>,
    problem: Option<&'static str>,
}

impl Finding {
    fn of(tool: &'static Tool) -> Self {
        static VERSION: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\d+(\.\d+)+").expect("a valid pattern"));
        let Ok(mut command) = tool.command() else {
            return Self { tool, path: None, version: None, problem: Some("missing") };
        };
        let path = Some(command.get_program().into());
        let Ok(output) = lfc_backend::run(command.arg("--version")) else {
            return Self { tool, path, version: None, problem: Some("does not run") };
        };
        let printed = String::from_utf8_lossy(&output.stdout);
        let version = VERSION.find(&printed).map(|it| it.as_str().to_string());
        let numbers =
            |text: &str| text.split('.').map_while(|it| it.parse().ok()).collect::<Vec<u32>>();
        let is_old = version.as_deref().is_some_and(|it| numbers(it) < numbers(tool.least_version));
        Self { tool, path, version, problem: is_old.then_some("too old") }
    }

    fn describe(&self) -> String {
        let (tool, version) = (self.tool, self.version.as_deref().unwrap_or("-"));
        let path = self.path.as_ref().map(|it| it.display().to_string()).unwrap_or_default();
        let row =
            format!("{:<8}{:<14}{version:<10}{path}", tool.program, self.problem.unwrap_or("ok"));
        match self.problem {
            None => row,
            Some(_) => {
                format!("{}\n  needed to {}\n  help: {}", row.trim_end(), tool.purpose, tool.help())
            }
        }
    }
}

/// What a build for the other platform lacks, each with how to get it.
fn lacks_for_other_platform() -> Vec<(String, String)> {
    let tools = [&CROSS_CC, &CROSS_CXX].into_iter().filter(|it| Finding::of(it).problem.is_some());
    let mut lacks = Vec::from_iter(tools.map(|it| (it.program.into(), it.help())));
    for (name, outcome) in [
        ("its runtime", other_runtime().map(drop)),
        ("Rust's library", lfc_backend::check_other_rust_target()),
    ] {
        lacks.extend(outcome.err().map(|error| (name.into(), error.help.unwrap_or(error.message))));
    }
    let emulator = Platform::OTHER.emulator();
    if lfc_backend::run(std::process::Command::new(&emulator).arg("--version")).is_err() {
        lacks.push((
            emulator,
            "to run its programs here, install it (`apt install qemu-user` on Debian and Ubuntu)"
                .into(),
        ));
    }
    lacks
}

/// A missing tool is no error, since few programs need them all.
pub(crate) fn run(console: &Console) {
    let mut findings: Vec<Finding> = vec![];
    let toolsets = LANGUAGES.targets.iter().map(|it| it.tools());
    let of_targets = toolsets.flat_map(|it| it.required.iter().chain(it.optional));
    for &tool in of_targets.chain(&[&lfc_packages::GIT, &lfc_packages::CURL]) {
        if findings.iter().all(|it| it.tool.program != tool.program) {
            findings.push(Finding::of(tool));
        }
    }
    let is_lacking =
        |name: &&str| findings.iter().any(|it| it.tool.program == *name && it.problem.is_some());
    let languages = LANGUAGES.targets.iter().map(|target| {
        let programs = target.tools().required.iter().map(|it| it.program);
        (target.traits().name, programs.filter(is_lacking).collect::<Vec<_>>())
    });
    let gpus: Vec<_> = driver::architectures().iter().map(|it| format!("sm_{it}")).collect();
    let compiler = findings.iter().find(|finding| finding.tool.program == GPU_COMPILER.program);
    let toolkit = compiler.and_then(|compiler| compiler.version.as_ref()?.parse().ok());
    let problem = |driver: &Driver| driver.failure.clone().or_else(|| driver.too_old_for(toolkit?));

    let (other, lacks) = (Platform::OTHER.to_string(), lacks_for_other_platform());

    if !console.is_for_people() {
        let lacks =
            Vec::from_iter(lacks.iter().map(|(name, help)| json!({ "name": name, "help": help })));
        let cross = json!({ "platform": other, "lacks": lacks });
        let tools = findings.iter().map(|it| {
            let (path, help) = (it.path.as_ref().map(|it| it.to_string_lossy()), it.tool.help());
            json!({ "name": it.tool.program, "path": path, "version": it.version, "problem": it.problem, "help": help })
        });
        let languages = languages.map(|(name, lacks)| json!({ "name": name, "lacks": lacks }));
        let (tools, languages): (Vec<_>, Vec<_>) = (tools.collect(), languages.collect());
        let driver = (DRIVER.as_ref())
            .map(|driver| json!({ "cuda": driver.cuda.to_string(), "problem": problem(driver) }));
        return say(
            io::stdout(),
            &json!({ "tools": tools, "languages": languages, "gpus": gpus, "driver": driver, "cross": cross })
                .to_string(),
        );
    }
    let mut lines: Vec<_> = findings.iter().map(Finding::describe).chain([String::new()]).collect();
    lines.extend(languages.map(|(name, lacks)| match lacks.is_empty() {
        true => format!("{name:<12}ready"),
        false => format!("{name:<12}needs {}", lacks.join(" and ")),
    }));
    if gpus.is_empty() {
        lines.push(format!("{:<12}none, so kernels run on the CPU", "GPU"));
    }
    for (number, gpu) in driver::gpus().iter().enumerate() {
        lines.push(format!("{:<12}{}, sm_{}", format!("GPU {number}"), gpu.name, gpu.architecture));
    }
    lines.extend(DRIVER.iter().map(|driver| match problem(driver) {
        Some(problem) => format!("{:<12}{problem}", "Driver"),
        None => format!("{:<12}ok, for CUDA {}", "Driver", driver.cuda),
    }));
    lines.push(format!(
        "\n{other}: {}",
        if lacks.is_empty() { "ready" } else { "a build for it lacks" }
    ));
    lines.extend(lacks.iter().map(|(name, help)| format!("  {name}\n    help: {help}")));
    say(io::stdout(), &lines.join("\n"));
}

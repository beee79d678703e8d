//! Follows a page of Markdown as its reader would. `docs/README.md` tells the reader the same rules.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use regex::Regex;

use crate::harness::{Outcome, Project, Running, command_with_python, finish, repository};

pub struct Block<'a> {
    pub language: &'a str,
    pub code: &'a str,
    /// The file to save it in, if it starts with a name or follows one.
    file: Option<&'a str>,
}

pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let inside = Regex::new(r"\A(?://|#) (\w[\w.]*\.\w+)\n").unwrap();
    let before = Regex::new(r"`(\w[\w.]*\.\w+)`:\n\n\z").unwrap();
    let parts = Vec::from_iter(text.split("```"));
    let blocks = parts.chunks_exact(2).map(|it| {
        let (language, code) = it[1].split_once('\n').unwrap();
        let name = inside.captures(code).or(before.captures(it[0]).filter(|_| language == "csv"));
        Block { language, code, file: name.map(|it| it.get(1).unwrap().as_str()) }
    });
    blocks.collect()
}

pub fn with_examples() -> Project {
    let project = Project::new();
    let all = walkdir::WalkDir::new(repository("examples")).into_iter();
    let sources = all.filter_entry(|it| it.file_name() != "build").flatten();
    for file in sources.filter(|it| it.path().is_file()) {
        let copy = file.path().strip_prefix(repository("")).unwrap();
        project.write(copy.to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    project
}

/// Saves its files, and runs its commands and programs. A `text` block is how the output of the
/// one before it ends. Returns how many such outputs it has compared.
pub fn follow(project: &Project, text: &str) -> Result<usize, String> {
    let (blocks, mut here, mut compared) = (blocks(text), String::new(), 0);
    let mut terminal = None;
    for (at, &Block { language, code, file }) in blocks.iter().enumerate() {
        let shown = blocks.get(at + 1).filter(|it| it.language == "text").map(|it| it.code);
        let ran = match (language, file) {
            (_, Some(name)) => {
                project.write(&format!("./{here}/{name}"), code);
                continue;
            }
            // The tests have the packages already.
            ("sh", _) if code.starts_with("pip ") => continue,
            ("sh", _) => {
                let ran = finish(
                    in_folder(&mut command_with_python("sh"), &project.path(&here))
                        .args(["-ec", code]),
                );
                here.extend(code.lines().find_map(|line| line.strip_prefix("cd ")));
                here.truncate(here.find(" &&").unwrap_or(here.len()));
                ran
            }
            ("console", _) => {
                terminal.get_or_insert_with(Terminal::new).follow(&project.path(&here), code)?;
                continue;
            }
            ("lf", _) => run_program(&complete(code, text), shown.is_some()),
            ("lf,no_run", _) => Project::with_main(&complete(code, text)).build("Main.lf"),
            // `tests/ros` builds and runs these.
            ("lf,no_build", _) => project.write("Shown.lf", code).lfc(&["check", "Shown.lf"]),
            ("java" | "mlang" | "trellis", _) => {
                let file = format!("Main.{language}");
                Project::new().write(&file, code).build(&file)
            }
            _ => continue,
        };
        let lines = |text: &str| {
            String::from_iter(text.trim().lines().map(|it| format!("\n{}", it.trim_end())))
        };
        if !ran.succeeded() || shown.is_some_and(|it| !lines(&ran.stdout).ends_with(&lines(it))) {
            return Err(format!("this does not go as shown:\n{code}{ran}"));
        }
        compared += usize::from(shown.is_some());
    }
    Ok(compared)
}

fn in_folder<'a>(command: &'a mut Command, folder: &Path) -> &'a mut Command {
    let own = Path::new(env!("CARGO_BIN_EXE_lfc-multi")).parent().unwrap();
    command
        .current_dir(folder)
        .env("PATH", format!("{}:{}", own.display(), env::var("PATH").unwrap()))
}

/// Has a network of its own, so its viewers see no other test's runs, and its ports are free.
struct Terminal {
    holder: String,
    /// What they have left in the background ends with the page.
    commands: Vec<Running>,
}

impl Terminal {
    fn new() -> Self {
        let script =
            "PATH=$PATH:/usr/sbin ip link set lo up && echo $$ is up && exec sleep infinity";
        let mut holder = Running::start(Command::new("unshare").args(["-rn", "sh", "-c", script]));
        let said = holder.wait_for(" is up").stdout;
        Self { holder: said.split(' ').next().unwrap().into(), commands: vec![holder] }
    }

    /// What follows a command is its output, whose first line must agree in all but numbers and times.
    /// A command with none must succeed.
    fn follow(&mut self, folder: &Path, session: &str) -> Result<(), String> {
        let varying = Regex::new(r"[0-9][0-9.]* [num]?s\b|\b[0-9a-f]{6}\b|[0-9][0-9.e-]*").unwrap();
        let pattern =
            |line: &str| String::from_iter(varying.replace_all(line, "#").split_whitespace());
        for turn in format!("\n{session}").split("\n$ ").skip(1) {
            let (line, shown) = turn.split_once('\n').unwrap_or((turn, ""));
            let mut command = command_with_python("nsenter");
            command.args(["--target", &self.holder, "--user", "--net", "--preserve-credentials"]);
            in_folder(command.args(["sh", "-c", line]), folder).env("HOME", folder);
            let mut running = Running::start(&mut command);
            let ran = running.wait_without_cleaning_up();
            self.commands.push(running);
            let agrees = match shown.lines().next() {
                Some(first) => ran.output().lines().any(|it| pattern(it) == pattern(first)),
                None => ran.succeeded(),
            };
            if !agrees {
                return Err(format!("this does not go as shown:\n$ {turn}\n{ran}"));
            }
            if line.ends_with('&') {
                self.await_run(folder);
            }
        }
        Ok(())
    }

    /// A reader types more slowly than a run starts.
    fn await_run(&mut self, folder: &Path) {
        let wait = "$ until lfc-multi top --once --interval 50ms --json | grep -q '\"lag_ns\":[0-9]'; do sleep 0.1; done";
        self.follow(folder, wait).unwrap();
    }
}

fn run_program(code: &str, to_its_end: bool) -> Outcome {
    let project = Project::with_main(code);
    if !code.contains("reactor") {
        return project.lfc(&["check", "Main.lf"]);
    }
    // A page's hosts are not ours to call, and its cores may not be there.
    let mut flags = vec!["--realtime", "off"];
    flags.extend(code.contains("federated reactor").then_some("--all-local"));
    flags.extend((!to_its_end).then_some("--timeout=100ms"));
    let built = project.build("Main.lf");
    if built.succeeded() { project.execute("Main", &flags) } else { built }
}

/// Gives a lone reactor the target of its page, and a main reactor.
fn complete(code: &str, page: &str) -> String {
    let other = if code.contains("@language") { "Polyglot" } else { "C" };
    let language = page.lines().next().unwrap().trim_start_matches("# ");
    let language =
        if ["Python", "Rust", "TypeScript"].contains(&language) { language } else { other };
    let target =
        if code.starts_with("target") { String::new() } else { format!("target {language}\n") };
    let has_main = code.contains("main reactor") || code.contains("federated reactor");
    let reactor = Regex::new(r"(?m)^reactor (\w+)").unwrap().captures(code).filter(|_| !has_main);
    let main = reactor.map(|it| format!("main reactor {{ it = new {}() }}", &it[1]));
    format!("{target}{code}{}", main.unwrap_or_default())
}

//! Follows a page of Markdown as its reader would. `docs/README.md` tells the reader the same rules.

use std::path::Path;
use std::{env, fs};

use regex::Regex;

use crate::harness::{Outcome, Project, command_with_python, finish, repository};

/// Each with its language.
pub fn blocks(text: &str) -> Vec<(&str, &str)> {
    text.split("```").skip(1).step_by(2).map(|it| it.split_once('\n').unwrap()).collect()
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
    let file_name = Regex::new(r"\A(?://|#) (\w[\w.]*\.\w+)\n").unwrap();
    let (blocks, mut here, mut compared) = (blocks(text), String::new(), 0);
    for (at, &(language, code)) in blocks.iter().enumerate() {
        let shown = blocks.get(at + 1).filter(|it| it.0 == "text").map(|it| it.1);
        let ran = match (language, file_name.captures(code)) {
            (_, Some(name)) => {
                project.write(&format!("./{here}/{}", &name[1]), code);
                continue;
            }
            // The tests have the packages already.
            ("sh", _) if code.starts_with("pip ") => continue,
            ("sh", _) => {
                let ran = run_script(&project.path(&here), code);
                here.extend(code.lines().find_map(|line| line.strip_prefix("cd ")));
                here.truncate(here.find(" &&").unwrap_or(here.len()));
                ran
            }
            ("lf", _) => run_program(&complete(code, text), shown.is_some()),
            ("lf,no_run", _) => Project::with_main(&complete(code, text)).build("Main.lf"),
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

fn run_script(folder: &Path, script: &str) -> Outcome {
    let own = Path::new(env!("CARGO_BIN_EXE_lfc-multi")).parent().unwrap();
    let path = format!("{}:{}", own.display(), env::var("PATH").unwrap());
    finish(command_with_python("sh").args(["-ec", script]).current_dir(folder).env("PATH", path))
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

//! Builds the programs that the manual shows, and follows its links.

use std::fs;
use std::path::PathBuf;

use regex::Regex;

use crate::harness::{Project, finish, repository};

fn pages() -> Vec<PathBuf> {
    let below = ["docs", "examples"]
        .into_iter()
        .flat_map(|it| walkdir::WalkDir::new(repository(it)).max_depth(2));
    let paths = below.map(|it| it.unwrap().into_path()).chain([repository("README.md")]);
    paths.filter(|it| it.extension().is_some_and(|it| it == "md")).collect()
}

/// Each with its language.
fn blocks(text: &str) -> Vec<(&str, &str)> {
    text.split("```").skip(1).step_by(2).map(|it| it.split_once('\n').unwrap()).collect()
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

#[test]
fn every_program_builds() {
    let mut count = 0;
    for page in pages().iter().filter(|it| !it.ends_with("tutorial.md")) {
        let text = fs::read_to_string(page).unwrap();
        for (language, code) in blocks(&text) {
            let code = match language {
                "lf" => complete(code, &text),
                "java" | "mlang" | "trellis" => code.into(),
                _ => continue,
            };
            let (project, file) = (Project::new(), format!("Main.{language}"));
            project.write(&file, &code);
            let is_library = language == "lf" && !code.contains("reactor");
            let ran =
                if is_library { project.lfc(&["check", &file]) } else { project.build(&file) };
            assert!(ran.succeeded(), "in {}: {ran}", page.display());
            count += 1;
        }
    }
    assert!(count >= 9, "only {count} programs were found");
}

#[test]
fn the_tutorial_goes_as_it_says() {
    let (project, text) =
        (Project::new(), fs::read_to_string(repository("docs/tutorial.md")).unwrap());
    let [tank, first_output, federation, second_output, commands] = &blocks(&text)[..] else {
        panic!("the tutorial has other blocks");
    };
    for (file, code, output) in
        [("Tank.lf", tank, first_output), ("Loop.lf", federation, second_output)]
    {
        project.write(file, code.1);
        assert_eq!(project.lfc(&["run", file]).assert_success().stdout, output.1);
    }
    for line in commands.1.lines() {
        let words: Vec<_> = line.split(' ').collect();
        let ran = match words[0] {
            "lfc-multi" => project.lfc(&words[1..]),
            path => finish(
                std::process::Command::new(project.path(path))
                    .args(&words[1..])
                    .current_dir(project.path("")),
            ),
        };
        match words[1] {
            "diff" => ran.assert_failure().assert_prints("first differ at (0 s, 0), in `valve."),
            _ => ran.assert_success(),
        };
    }
}

#[test]
fn every_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let kept = |it: &char| it.is_alphanumeric() || " -".contains(*it);
        heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .chars()
            .filter(kept)
            .collect::<String>()
            .replace(' ', "-")
    };
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let file =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has = |wanted: regex::Match| {
                let text = fs::read_to_string(&file).unwrap();
                text.lines().any(|it| it.starts_with('#') && anchor(it) == wanted.as_str())
            };
            assert!(
                file.exists() && found.get(2).is_none_or(has),
                "{}: {}",
                page.display(),
                &found[0]
            );
        }
    }
}

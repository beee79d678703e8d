//! Follows the pages of the manual and their links, and keeps the page of flags true.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use regex::Regex;

use crate::harness::{Project, finish, repository};
use crate::pages::{Block, blocks, follow, with_examples};

fn pages() -> Vec<PathBuf> {
    let below = ["docs", "examples"]
        .into_iter()
        .flat_map(|it| walkdir::WalkDir::new(repository(it)).max_depth(2));
    let paths = below
        .map(|it| it.unwrap().into_path())
        .chain(["README.md", "CHANGELOG.md"].map(repository));
    paths.filter(|it| it.extension().is_some_and(|it| it == "md")).collect()
}

fn build_robot(project: &Project) {
    project.write("Robot.lf", fs::read(repository("examples/robot/Robot.lf")).unwrap());
    project.lfc(&["build", "Robot.lf", "-o", "."]).assert_success();
}

/// Returns how many outputs agree.
fn follow_page(page: &Path) -> Result<usize, String> {
    let (project, text) = (with_examples(), fs::read_to_string(page).unwrap());
    let is_command = |it: &&Block| ["sh", "console"].contains(&it.language);
    if blocks(&text).iter().filter(is_command).any(|it| it.code.contains("Robot")) {
        build_robot(&project);
    }
    std::os::unix::fs::symlink(repository("codegen"), project.path("codegen")).unwrap();
    follow(&project, &text).map_err(|failure| format!("In {}, {failure}\n", page.display()))
}

/// `examples.rs` has the examples' pages. ROS looks for peers, so `tests/ros` has its guide.
/// With `LF_ONLY=text`, it follows only the pages with that in their name.
#[test]
fn every_page_goes_as_it_says() {
    let only = env::var("LF_ONLY").unwrap_or_default();
    let is_ours = |it: &PathBuf| {
        let is_elsewhere = ["from-ros.md", "platforms.md"].iter().any(|name| it.ends_with(name));
        it.starts_with(repository("docs")) && !is_elsewhere && it.to_string_lossy().contains(&only)
    };
    let outcomes = Vec::from_iter(pages().into_iter().filter(is_ours).map(|it| follow_page(&it)));
    let compared: usize = outcomes.iter().flatten().sum();
    let failures = String::from_iter(outcomes.into_iter().filter_map(Result::err));
    assert!(failures.is_empty(), "{failures}");
    assert!(compared >= 10 || !only.is_empty(), "{compared} outputs agree");
}

#[test]
#[ignore = "`tests/run arm` runs it, with the runtimes of both platforms"]
fn the_page_on_building_between_x86_and_arm_goes_as_it_says() {
    follow_page(&repository("docs/platforms.md")).unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn the_readmes_program_runs() {
    let text = fs::read_to_string(repository("README.md")).unwrap();
    follow(&Project::new(), text.split_once("## A program").unwrap().1).unwrap();
}

fn page_of_flags() -> String {
    let project = Project::new();
    build_robot(&project);
    let mut page = String::from(
        "# Every flag\n\nThis page is made from what `-h` prints. [Commands](commands.md) and \
         [Running a program](running.md) say more.\n",
    );
    let mut add = |title: &str, help: &str| {
        let lines =
            help.lines().filter(|it| !it.contains("--message-format") && !it.contains("--help"));
        let text = String::from_iter(lines.map(|it| format!("{}\n", it.trim_end())));
        page += &format!(
            "\n## {title}\n\n```\n{}\n```\n",
            text.trim_end().trim_end_matches("Options:").trim_end()
        );
    };
    add("A built program", &finish(Command::new(project.path("bin/Robot")).arg("-h")).stdout);
    let listed = project.lfc(&["-h"]).stdout;
    for found in Regex::new(r"(?m)^  ([a-z]+)  ")
        .unwrap()
        .captures_iter(&listed)
        .filter(|it| &it[1] != "help")
    {
        add(&found[1], &project.lfc(&[&found[1], "-h"]).assert_success().stdout);
    }
    page
}

#[test]
fn the_page_of_flags_is_current() {
    let (file, page) = (repository("docs/flags.md"), page_of_flags());
    if env::var_os("LF_UPDATE").is_some() {
        fs::write(&file, &page).unwrap();
    }
    assert!(fs::read_to_string(file).unwrap() == page, "run this test with LF_UPDATE=1");
}

/// Those that need a board, a cluster or a person are not run.
#[test]
fn commands_after_a_prompt_use_flags_that_exist() {
    let known = fs::read_to_string(repository("docs/flags.md")).unwrap();
    let ours = Regex::new(r"(?m)^\$ (?:lfc-multi |\S*bin/)[^|#\n]*").unwrap();
    for page in pages() {
        for command in ours.find_iter(&fs::read_to_string(&page).unwrap()) {
            for flag in command.as_str().split(' ').filter(|it| it.starts_with("--")) {
                assert!(known.contains(flag), "{}: {flag}", page.display());
            }
        }
    }
}

#[test]
fn the_contents_have_every_page() {
    let contents = fs::read_to_string(repository("docs/SUMMARY.md")).unwrap();
    for page in pages().iter().filter_map(|it| it.strip_prefix(repository("docs")).ok()) {
        let link = format!("]({})", page.display());
        assert!(contents.contains(&link) || page.ends_with("SUMMARY.md"), "{link}");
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

//! The layout that `docs/architecture.md` draws is the one that the code has.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;
use serde_json::Value;
use walkdir::WalkDir;

use crate::harness::{finish, repository};

/// For each crate's folder, such as `codegen/cli`, its name and the folders of those that it uses.
fn crates() -> BTreeMap<PathBuf, (String, Vec<PathBuf>)> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(repository(""));
    let metadata: Value =
        serde_json::from_str(&finish(&mut cargo).assert_success().stdout).unwrap();
    let root = metadata["workspace_root"].as_str().unwrap();
    let relative =
        |path: &Value| Some(Path::new(path.as_str()?).strip_prefix(root).ok()?.to_owned());
    let describe = |package: &Value| {
        let used = package["dependencies"].as_array().unwrap().iter();
        let used = used.filter_map(|dependency| relative(&dependency["path"])).collect();
        let folder = relative(&package["manifest_path"]).unwrap().parent().unwrap().to_owned();
        (folder, (package["name"].as_str().unwrap().to_owned(), used))
    };
    metadata["packages"].as_array().unwrap().iter().map(describe).collect()
}

/// The Rust files below a folder, by their paths from there, and without their comments.
fn sources(folder: &str) -> BTreeMap<PathBuf, String> {
    let (root, comment) = (repository(folder), Regex::new(r"(?m)^\s*//.*").unwrap());
    let paths = WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: PathBuf| {
        let code = comment.replace_all(&fs::read_to_string(&path).unwrap(), "").into_owned();
        (path.strip_prefix(&root).unwrap().to_owned(), code)
    };
    paths.filter(|path| path.extension().is_some_and(|it| it == "rs")).map(read).collect()
}

#[test]
fn dependencies_run_one_way_between_the_top_folders() {
    // The first row that a crate is below says what it may use.
    const RULES: [(&str, &[&str]); 6] = [
        ("rti", &["rti"]),
        ("federates", &["federates", "rti"]),
        // It lists the languages, and embeds the runtime without linking it.
        (
            "codegen/cli",
            &[
                "codegen",
                "rti",
                "targets",
                "federates/abi",
                "federates/library",
                "federates/python",
            ],
        ),
        ("codegen", &["codegen", "rti"]),
        ("targets", &["targets", "codegen", "rti", "federates/abi"]),
        ("tests", &["targets", "codegen", "rti", "federates"]),
    ];
    let crates = crates();
    assert!(crates[Path::new("codegen/cli")].1.contains(&"codegen/model".into()));
    for (folder, (_, used)) in &crates {
        let rule = RULES.iter().find(|(top, _)| folder.starts_with(top));
        let (_, allowed) = rule.unwrap_or_else(|| panic!("no rule is for {folder:?}"));
        for other in used {
            assert!(allowed.iter().any(|top| other.starts_with(top)), "{folder:?} uses {other:?}");
        }
    }
}

#[test]
fn only_the_list_of_languages_names_a_target() {
    let targets = crates().into_iter().filter(|(folder, _)| folder.starts_with("targets"));
    let names: Vec<_> = targets.map(|(_, (name, _))| name.replace('-', "_")).collect();
    let mut files = sources("codegen/cli/src");
    files.retain(|_, code| names.iter().any(|name| code.contains(name)));
    assert_eq!(Vec::from_iter(files.keys()), [Path::new("languages.rs")]);
}

/// `a::b` for `a/b.rs` and `a/b/mod.rs`, and nothing for `main.rs`.
type Module = Vec<String>;

/// Each path in a tree such as `a::{b, c::{d, e}}`.
fn paths_in(tree: &str) -> Vec<Vec<String>> {
    let token = Regex::new(r"\w+|[{},]").unwrap();
    let (mut paths, mut path, mut open) = (vec![], vec![], vec![]);
    for token in token.find_iter(tree).map(|found| found.as_str()) {
        match token {
            "{" => open.push(path.len()),
            "," | "}" => {
                paths.push(path.clone());
                path.truncate(*open.last().unwrap());
                if token == "}" {
                    open.pop();
                }
            }
            name => path.push(name.to_owned()),
        }
    }
    paths.push(path);
    // What is left after a closing brace or a last comma is only the start of other paths.
    let is_start =
        |path: &Vec<String>| paths.iter().any(|it| it.len() > path.len() && it.starts_with(path));
    paths.iter().filter(|path| !is_start(path)).cloned().collect()
}

/// For each module of the command, those that it declares or takes a name from.
fn uses_in_the_command() -> BTreeMap<Module, BTreeSet<Module>> {
    let module_of = |file: &Path| -> Module {
        let file = file.with_extension("");
        let parts = file.iter().map(|part| part.to_str().unwrap().to_owned());
        parts.filter(|part| part != "mod" && part != "main").collect()
    };
    let files = sources("codegen/cli/src");
    let modules: BTreeSet<_> = files.keys().map(|file| module_of(file)).collect();
    let named = Regex::new(
        r"\buse ((?:crate|super|self)::[^;]+);|\b((?:crate|super)(?:::\w+)+)|\bmod (\w+);",
    );
    let named = named.unwrap();
    let uses = |(file, code): (&PathBuf, &String)| {
        let own = module_of(file);
        let trees = named.captures_iter(code).map(|found| found.extract::<1>().1[0]);
        let resolve = |path: Vec<String>| {
            let mut module = own.clone();
            for part in path {
                match part.as_str() {
                    "crate" => module.clear(),
                    "super" => drop(module.pop()),
                    "self" => {}
                    _ => module.push(part),
                }
            }
            while !modules.contains(&module) {
                module.pop();
            }
            module
        };
        let used = trees.flat_map(paths_in).map(resolve).filter(|module| *module != own).collect();
        (own.clone(), used)
    };
    files.iter().map(uses).collect()
}

#[test]
fn the_command_has_no_circle_of_files() {
    let mut uses = uses_in_the_command();
    assert!(uses[&["commands", "lsp"].map(String::from)[..]].contains(&vec!["console".into()]));
    // A file that uses none of those left, or that none of them uses, is in no circle.
    let is_outside = |uses: &BTreeMap<Module, BTreeSet<Module>>, module: &Module| {
        !uses[module].iter().any(|used| uses.contains_key(used))
            || !uses.values().any(|used| used.contains(module))
    };
    while let Some(module) = uses.keys().find(|module| is_outside(&uses, module)).cloned() {
        uses.remove(&module);
    }
    let left: Vec<_> = uses.keys().map(|module| format!("crate::{}", module.join("::"))).collect();
    assert!(left.is_empty(), "these use each other: {left:?}");
}

//! What must hold for any program, on our own and on scrambled copies of them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use lfc_backend::Disk;
use lfc_model::{Files, LanguageRef};
use regex::{Captures, Regex};

use crate::format;

/// The disk, with other content in one file.
struct Edited<'a>(&'a Path, &'a str);

impl Files for Edited<'_> {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        if path == self.0 { Ok(self.1.into()) } else { Disk.read(path, limit) }
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        Disk.canonical(path)
    }

    fn variable(&self, _: &str) -> Option<std::ffi::OsString> {
        None
    }
}

fn programs_in(folder: &str) -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder);
    let entries = walkdir::WalkDir::new(root.canonicalize().unwrap()).sort_by_file_name();
    let mut paths: Vec<_> = entries.into_iter().map(|entry| entry.unwrap().into_path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "lf"));
    assert!(!paths.is_empty(), "no programs in {folder}");
    paths.into_iter().map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

/// The model without positions, and without the space around lines of code. If there is none, the
/// errors.
fn model(path: &Path, text: &str) -> Result<String, Vec<String>> {
    static LAYOUT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"Span \{[^}]*\}|text: ("(?:\\.|[^"\\])*")"#).unwrap());
    let languages: [LanguageRef; 7] = [
        &lfc_target_c::C,
        &lfc_target_c::CCpp,
        &lfc_target_cuda::Cuda,
        &lfc_target_rust::Rust,
        &lfc_target_typescript::TypeScript,
        &lfc_target_python::Python,
        &lfc_target_cpp::Cpp,
    ];
    let mut report = vec![];
    let model = lfc_compiler::frontend::load(
        path,
        &languages,
        &[],
        &Edited(path, text),
        &mut vec![],
        &mut report,
    );
    let model = model.ok_or_else(|| report.into_iter().map(|it| it.message).collect::<Vec<_>>())?;
    let without_layout = |found: &Captures| {
        let text = found.get(1).map_or("", |it| &it.as_str()[1..it.len() - 1]).replace(r"\t", " ");
        let lines: Vec<_> = text.split(r"\n").map(str::trim).collect();
        lines.join("\n").trim().to_owned()
    };
    Ok(LAYOUT.replace_all(&format!("{model:?}"), without_layout).into())
}

/// The kind and the text of each token and comment. Code with its brackets is one token.
fn tokens(text: &str) -> Vec<(String, &str)> {
    let (_, tree) =
        lfc_compiler::frontend::parse(Path::new(""), text.as_bytes(), &mut vec![], &mut vec![])
            .unwrap();
    let (mut pending, mut tokens) = (vec![tree.root_node()], vec![]);
    while let Some(node) = pending.pop() {
        if node.child_count() == 0 || node.kind() == "code" {
            tokens.push((node.kind().into(), &text[node.byte_range()]));
        } else {
            pending.extend(node.children(&mut node.walk()).collect::<Vec<_>>().into_iter().rev());
        }
    }
    tokens
}

fn comments(text: &str) -> Vec<Vec<&str>> {
    let comments = tokens(text).into_iter().filter(|(kind, _)| kind == "comment");
    comments.map(|(_, text)| text.lines().map(str::trim).collect()).collect()
}

/// The same tokens, with one of `gaps` at random between each two.
fn scramble(text: &str, gaps: &[&str], rng: &mut fastrand::Rng) -> String {
    let tokens = tokens(text).into_iter().filter(|(kind, _)| kind != "comment").enumerate();
    let with_gap = |(index, (_, token)): (usize, (_, &str))| {
        gaps[rng.usize(..gaps.len())].replace('N', &index.to_string()) + token
    };
    tokens.map(with_gap).collect::<String>() + gaps[rng.usize(..gaps.len())]
}

#[test]
fn the_examples_are_formatted() {
    for (path, text) in programs_in("examples") {
        assert!(format(&text) == text, "run `lfc-multi fmt {}`", path.display());
    }
}

/// `LF_PROGRAMS` names another folder of programs.
#[test]
fn programs_keep_their_comments_and_their_model() {
    let programs = programs_in(&std::env::var("LF_PROGRAMS").unwrap_or("tests/programs".into()));
    let (mut changed, mut models, mut comment_count) = (0, 0, 0);
    for (path, text) in &programs {
        let (formatted, old) = (format(text), model(path, text));
        assert_eq!(comments(&formatted), comments(text), "{}", path.display());
        assert!(model(path, &formatted) == old, "the model of {} changed", path.display());
        changed += usize::from(formatted != *text);
        models += usize::from(old.is_ok());
        comment_count += comments(text).len();
    }
    let files = programs.len();
    println!("{files} files, {changed} changed, {models} with a model, {comment_count} comments");
    assert!(models > files / 2);
}

/// `LF_SCRAMBLES` asks for more.
#[test]
fn scrambled_programs_keep_their_comments_and_their_model() {
    const GAPS: [&str; 10] = [
        " /* N */ ",
        " /* N */ /* and a rather long one, which may be what makes the line too long */ ",
        " /* N */\n",
        "\n/* N */ ",
        " // N\n",
        "\n\n  # N \n\n\n",
        "\n/** N\n     * more\n*/\n",
        " /* N\n   more */ ",
        " ''' N ''' ",
        "\n\n",
    ];
    let mut programs =
        programs_in(&std::env::var("LF_PROGRAMS").unwrap_or("tests/programs".into()));
    programs.push(("/Main.lf".into(), crate::layouts::STANDARD.into()));
    for seed in 0..std::env::var("LF_SCRAMBLES").map_or(150, |count| count.parse().unwrap()) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let index = if seed % 5 == 0 { programs.len() - 1 } else { rng.usize(..programs.len()) };
        let (path, text) = &programs[index];
        let gaps = [[" ", " ", " \t", "\n"].repeat(1 << rng.usize(..7)), GAPS.into()].concat();
        let scrambled = scramble(text, &gaps, &mut rng);
        let formatted = format(&scrambled);
        assert_eq!(comments(&formatted), comments(&scrambled), "seed {seed}");
        assert!(model(path, &formatted) == model(path, text), "seed {seed}:\n{formatted}");
    }
}

#[test]
fn names_that_the_compiler_puts_together_do_not_depend_on_the_layout() {
    let text = "target TypeScript reactor A<T  extends # Why.
        Date> { input i: Map < a . b, T [ ] >  initial mode {} }";
    let [old, new] = [text, &format(text)].map(|text| model(&programs_in("examples")[0].0, text));
    assert_eq!(old.unwrap(), new.unwrap());
}

#[test]
fn the_space_within_a_line_does_not_affect_the_layout() {
    for (seed, (path, text)) in (0..).zip(programs_in("tests/programs")).step_by(4) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let [even, uneven] = [&[" "][..], &[" ", "\t", "    ", "\u{a0}"]]
            .map(|gaps| format(&scramble(&text, gaps, &mut rng)));
        assert_eq!(even, uneven, "{}", path.display());
    }
}

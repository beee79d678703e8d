//! Writes a program of many cases, and traces what goes wrong with it back to them.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::places::{FILE, IMPORTED, MAIN, MAIN_PARAMETER, PLACES};
use super::{GROUP, Language};
use crate::harness::{Outcome, Project};

/// A word in a place.
#[derive(Clone)]
pub struct Case {
    pub number: usize,
    /// A position in [`PLACES`].
    pub place: usize,
    pub word: String,
}

pub fn by_place(cases: &[Case]) -> impl Iterator<Item = &[Case]> {
    cases.chunk_by(|one, other| one.place == other.place)
}

pub struct Message {
    /// The number of the case that it is about, if that is known.
    pub case: Option<usize>,
    pub text: String,
}

pub struct Program<'a> {
    language: &'a Language,
    project: &'a Project,
    cases: &'a [Case],
    /// The case that each line of each file was written for.
    owners: HashMap<String, Vec<Option<usize>>>,
}

impl<'a> Program<'a> {
    pub fn write(language: &'a Language, project: &'a Project, cases: &'a [Case]) -> Self {
        let mut program = Self { language, project, cases, owners: HashMap::new() };
        let (mut imports, mut instances, mut of_main) = (String::new(), String::new(), &[][..]);
        for cases in by_place(cases) {
            let (place, text) = PLACES[cases[0].place];
            if place == MAIN_PARAMETER {
                of_main = cases;
                continue;
            }
            for group in cases.chunks(GROUP) {
                let id = group[0].number.to_string();
                program.write_file(&format!("Probe{id}.lf"), &text.replace("GROUP", &id), group);
                imports += &format!("import Probe{id} from \"Probe{id}.lf\"\n");
                instances += &format!("probe_{id} = new Probe{id}()\n");
            }
            for case in cases.chunks(1).filter(|_| place == FILE) {
                program.write_file(&format!("files/{}.lf", case[0].word), IMPORTED, case);
            }
        }
        let main = MAIN.replace("IMPORTS", &(imports + language.preamble));
        program.write_file("Probe.lf", &main.replace("INSTANCES", &instances), of_main);
        program
    }

    fn write_file(&mut self, path: &str, template: &str, cases: &[Case]) {
        let mut lines = vec![(format!("target {}", self.language.target), None)];
        let exceptions =
            self.language.phrases.iter().flat_map(|it| it.0.split_whitespace().skip(1));
        let exceptions: HashSet<_> = exceptions.collect();
        for written in template.lines().map(str::trim) {
            let line = self.translate(written, "");
            if !["WORD", "NUMBER", "INDEX"].iter().any(|blank| line.contains(blank)) {
                lines.push((line, None));
                continue;
            }
            for (Case { number, word, .. }, index) in cases.iter().zip(1..) {
                let own = exceptions.contains(word.as_str()).then(|| self.translate(written, word));
                let line = own.as_ref().unwrap_or(&line).replace("NUMBER", &number.to_string());
                let line = line.replace("INDEX", &format!("{index}")).replace("WORD", word);
                lines.push((line, Some(*number)));
            }
        }
        let (lines, owners): (Vec<_>, _) = lines.into_iter().unzip();
        self.project.write(path, lines.join("\n"));
        self.owners.insert(path.into(), owners);
    }

    /// Replaces the innermost phrases until none is left.
    fn translate(&self, line: &str, word: &str) -> String {
        static PHRASE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$(\w+)\[([^$\]]*)\]").unwrap());
        if !PHRASE.is_match(line) {
            return line.into();
        }
        let line = PHRASE.replace_all(line, |found: &Captures| {
            let phrase = self.language.phrases.iter().find(|(key, _)| match key.split_once(' ') {
                Some((name, words)) => {
                    name == &found[1] && words.split_whitespace().any(|it| it == word)
                }
                None => *key == &found[1],
            });
            let (_, code) = phrase.unwrap_or_else(|| panic!("no phrase `{}`", &found[1]));
            let fill = |code: String, (index, text)| code.replace(&format!("#{index}"), text);
            found[2].split('|').enumerate().fold(code.to_string(), fill)
        });
        self.translate(&line, word)
    }

    /// The errors of `check`.
    pub fn check(&self) -> Vec<Message> {
        let checked = self.project.lfc(&["check", "--message-format", "json", "Probe.lf"]);
        self.messages(&checked, &["error"])
    }

    /// The errors and warnings of a build, or else the cases that report no right value.
    pub fn faults(&self) -> Vec<Message> {
        let flags = ["--message-format", "json", "--device", "cpu", "-o", "out"];
        let built = self.project.lfc(&[&["build", "Probe.lf"][..], &flags].concat());
        let messages = self.messages(&built, &["error", "warning"]);
        if !messages.is_empty() {
            return messages;
        }
        let ran = self.project.execute("Probe", &[]);
        if !ran.succeeded() || built.stderr.contains("warning") {
            let text = format!("{}{}{:?}", built.stderr, ran.stderr, ran.status);
            return vec![Message { case: None, text }];
        }
        let lines: HashSet<_> = ran.stdout.lines().collect();
        let is_wrong = |case: &&Case| !lines.contains(&*format!("probe {0} {0}", case.number));
        let wrong = self.cases.iter().filter(is_wrong).map(|case| case.number);
        wrong.map(|case| Message { case: Some(case), text: "no right value".into() }).collect()
    }

    fn messages(&self, outcome: &Outcome, severities: &[&str]) -> Vec<Message> {
        let objects = outcome.stdout.lines().filter_map(|line| serde_json::from_str(line).ok());
        let mut messages: Vec<_> = objects
            .filter(|object: &Value| severities.iter().any(|it| object["severity"] == *it))
            .map(|diagnostic| Message {
                case: self.owner(&diagnostic["labels"][0]),
                text: diagnostic["rendered"].as_str().unwrap().into(),
            })
            .collect();
        if messages.is_empty() && !outcome.succeeded() {
            messages.push(Message { case: None, text: outcome.to_string() });
        }
        messages
    }

    fn owner(&self, label: &Value) -> Option<usize> {
        let (file, line) = (label["file"].as_str()?, label["line"].as_u64()?);
        let root = self.project.path("");
        let file = file.strip_prefix(root.to_str()?).unwrap_or(file);
        *self.owners.get(file)?.get(line as usize - 1)?
    }
}

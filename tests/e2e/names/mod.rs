//! What `check` accepts must build, whatever its names are.
//!
//! Each word of a language goes into each place that takes a name. Either `check` refuses it at its
//! line, or the program builds with no warning and gives the right value through that name. The
//! words are those that the language lists, and a sample of those in our generated and support code.
//!
//! - `LF_NAMES=all` tries all words, and `LF_NAMES=base,linux` only those.
//! - `LF_PLACES="state,method argument"` tries only those places.

mod c;
mod places;
mod program;
mod python;
mod rust;
mod typescript;

use std::collections::{BTreeMap, BTreeSet};
use std::{env, fs};

use regex::Regex;
use walkdir::WalkDir;

use self::places::{GLOBAL, PLACES};
use self::program::{Case, Message, Program, by_place};
use crate::harness::{Project, repository};

/// No place may refuse these.
const ORDINARY: &str = "base value count name data size length result out next id Ok";

/// LF's own words, and those of a program's flags.
const OF_LF: &str = "after as at deadline fast federated from help i32 initial input keepalive main
    method mode new output preamble reaction reactor reset shutdown startup state string target time
    timeout timer true workers _ f16 none";

/// How many words share a reactor. That costs much less than a reactor for each.
const GROUP: usize = 64;
/// How many words of a place share a program, which has limits on files and parameters.
const BATCH: usize = 320;
/// How many builds may go into finding what is to blame.
const SEARCH_BUILDS: usize = 24;

#[derive(Clone, Copy)]
struct Language {
    target: &'static str,
    /// Keywords, common macros and library names.
    words: &'static str,
    /// The folders of its support code.
    support: &'static [&'static str],
    /// Those of its generated and support files.
    extensions: &'static [&'static str],
    /// How many words of those files each place gets.
    sample: usize,
    /// The main file's.
    preamble: &'static str,
    /// The code for each `$phrase[...]` in [`PLACES`], where `#0` is the first argument. It may use
    /// no name that a word could rightly hide. An entry such as `"get in out"` is for those words
    /// alone, and comes before the general one.
    phrases: &'static [(&'static str, &'static str)],
}

fn names_build_or_are_refused(language: &Language) {
    let project = Project::new();
    let mut blamed = Blamed::default();
    let cases = cases(language, &project);
    let accepted: Vec<_> = (by_place(&cases).flat_map(|cases| cases.chunks(GROUP)))
        .flat_map(|group| accepted(language, &project, group.to_vec(), &mut blamed))
        .collect();
    assert!(!accepted.is_empty() || env::var("LF_NAMES").is_ok(), "`check` refused everything");
    let batches = batches(&accepted);
    let mut builds_left = batches.len() + SEARCH_BUILDS;
    for batch in batches {
        build_and_run(language, &project, batch, &mut builds_left, &mut blamed);
    }
    println!("{}: `check` accepts {} of {} cases", language.target, accepted.len(), cases.len());
    assert!(blamed.0.is_empty(), "in {}:\n\n{}", language.target, blamed.report());
}

/// The cases of each program.
fn batches(cases: &[Case]) -> Vec<Vec<Case>> {
    let (mut batches, mut first_free) = (Vec::<Vec<Case>>::new(), 0);
    for cases in by_place(cases) {
        let chunks = cases.chunks(BATCH);
        let mut first = 0;
        if GLOBAL.contains(&PLACES[cases[0].place].0) {
            (first, first_free) = (first_free, first_free + chunks.len());
        }
        batches.resize(batches.len().max(first + chunks.len()), vec![]);
        batches[first..]
            .iter_mut()
            .zip(chunks)
            .for_each(|(batch, chunk)| batch.extend_from_slice(chunk));
    }
    batches
}

fn cases(language: &Language, project: &Project) -> Vec<Case> {
    let words = |text: &str| -> BTreeSet<String> {
        text.split([',', ' ', '\n']).filter(|word| !word.is_empty()).map(Into::into).collect()
    };
    let listed = || words(&[ORDINARY, OF_LF, language.words].join(" "));
    let (always, mut sampled) = match env::var("LF_NAMES").as_deref() {
        Ok("all") => (&listed() | &our_words(language, project), vec![]),
        Ok(chosen) => (words(chosen), vec![]),
        Err(_) => (listed(), Vec::from_iter(&our_words(language, project) - &listed())),
    };
    let chosen_places = env::var("LF_PLACES").ok();
    let mut random = fastrand::Rng::with_seed(1);
    let mut cases = vec![];
    for (place, (name, _)) in PLACES.iter().enumerate() {
        random.shuffle(&mut sampled);
        if chosen_places.as_ref().is_none_or(|names| names.split(',').any(|it| it == *name)) {
            let words = always.iter().chain(sampled.iter().take(language.sample));
            // LF gives `bank_index` its value.
            for word in words.filter(|word| word.as_str() != "bank_index") {
                cases.push(Case { number: cases.len() + 1, place, word: word.clone() });
            }
        }
    }
    cases
}

/// The identifiers in the support code, and in what is generated for a program with every place.
fn our_words(language: &Language, project: &Project) -> BTreeSet<String> {
    let plain = |place| Case { number: place + 1, place, word: format!("probe_word_{place}") };
    let plain: Vec<_> = (0..PLACES.len()).map(plain).collect();
    let program = Program::write(language, project, &plain);
    if let Some(fault) = program.faults().first() {
        panic!("a program with harmless names fails: {}", fault.text);
    }

    let token = Regex::new(r#"//.*|(?s:/\*.*?\*/)|"(?:\\.|[^"\\\n])*"|\b([A-Za-z_]\w*)"#).unwrap();
    let support = language.support.iter().map(|folder| repository(folder));
    let mut words = BTreeSet::new();
    for entry in support.chain([project.path("out/src-gen")]).flat_map(WalkDir::new) {
        let path = entry.unwrap().into_path();
        if language.extensions.iter().any(|it| path.extension().is_some_and(|own| own == *it)) {
            let code = fs::read_to_string(path).unwrap();
            let found = token.captures_iter(&code).filter_map(|token| token.get(1));
            words.extend(found.map(|word| word.as_str().to_owned()));
        }
    }
    words.retain(|word| word.is_ascii() && !word.to_lowercase().contains("probe"));
    assert!(words.len() > 100, "too few words in our own code: {words:?}");
    words
}

/// The cases that `check` does not refuse.
fn accepted(
    language: &Language,
    project: &Project,
    mut cases: Vec<Case>,
    blamed: &mut Blamed,
) -> Vec<Case> {
    while !cases.is_empty() {
        let errors = Program::write(language, project, &cases).check();
        let Some(first) = errors.first() else { break };
        let refused = take_named(&mut cases, &errors);
        if refused.is_empty() {
            if cases.len() == 1 {
                blamed.add(&cases, &format!("refused at another line: {}", first.text));
                return vec![];
            }
            let halves = cases.chunks(cases.len().div_ceil(2));
            return halves
                .flat_map(|it| accepted(language, project, it.to_vec(), blamed))
                .collect();
        }
        for (case, error) in refused {
            if ORDINARY.split(' ').any(|word| word == case.word) {
                blamed.add(&[case], &format!("an ordinary name is refused: {}", error.text));
            }
        }
    }
    cases
}

/// Blames the cases that messages lead to and tries the rest again, or else tries each half.
fn build_and_run(
    language: &Language,
    project: &Project,
    mut cases: Vec<Case>,
    builds_left: &mut usize,
    blamed: &mut Blamed,
) {
    while !cases.is_empty() {
        *builds_left = builds_left.saturating_sub(1);
        let faults = Program::write(language, project, &cases).faults();
        let Some(first) = faults.first() else { return };
        let named = take_named(&mut cases, &faults);
        if named.is_empty() && (cases.len() == 1 || *builds_left == 0) {
            return blamed.add(&cases, &first.text);
        }
        if named.is_empty() {
            let second = cases.split_off(cases.len() / 2);
            build_and_run(language, project, cases, builds_left, blamed);
            cases = second;
        }
        named.into_iter().for_each(|(case, fault)| blamed.add(&[case], &fault.text));
        if *builds_left == 0 {
            return blamed.add(&cases, "not tried again: choose fewer with LF_NAMES or LF_PLACES");
        }
    }
}

/// Takes out the cases that the messages are about, each with its first message.
fn take_named<'a>(cases: &mut Vec<Case>, messages: &'a [Message]) -> Vec<(Case, &'a Message)> {
    let mut take = |message: &'a Message| {
        let position = cases.iter().position(|case| Some(case.number) == message.case)?;
        Some((cases.remove(position), message))
    };
    messages.iter().filter_map(&mut take).collect()
}

/// By who is to blame: the places, and the first thing that went wrong.
#[derive(Default)]
struct Blamed(BTreeMap<String, (BTreeSet<&'static str>, String)>);

impl Blamed {
    fn add(&mut self, cases: &[Case], text: &str) {
        let who = match cases {
            [] => return,
            [case] => format!("`{}`", case.word),
            [first, .., last] => {
                format!("some of {} cases, from `{}` to `{}`", cases.len(), first.word, last.word)
            }
        };
        let (places, _) = self.0.entry(who).or_insert_with(|| (BTreeSet::new(), text.into()));
        places.extend(cases.iter().map(|case| PLACES[case.place].0));
    }

    fn report(&self) -> String {
        let entries = self.0.iter().map(|(who, (places, text))| {
            let places = Vec::from_iter(places.iter().copied()).join(", ");
            let text: Vec<_> = text.lines().take(8).collect();
            format!("{who} as {places}:\n    {}\n", text.join("\n    "))
        });
        entries.collect::<Vec<_>>().join("\n")
    }
}

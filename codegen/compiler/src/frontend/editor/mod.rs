//! What an editor asks about a place in a file, which may be half typed. The files are mended until
//! they parse, and the compiler's own scopes then say which names can stand there.

mod drafts;
mod excerpt;
mod expected;
mod names;
mod symbols;
mod uses;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use lfc_model::{Files, GuestRef, LanguageRef, Source, Span};

use crate::frontend::report::Report;
use crate::frontend::scopes::{MAIN_FILE, Scopes};
use crate::frontend::syntax::{BLANK, Node};
use crate::frontend::{attributes, classes, loader};
use drafts::Drafts;
use names::Names;
pub use symbols::Symbol;

/// A place in a file.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    /// The file, which is read as a program's main file.
    pub path: &'a Path,
    /// In the text of the file's [`Source`].
    pub offset: usize,
    /// Those that reactors may be written in.
    pub languages: &'a [LanguageRef],
    /// Those that may be imported.
    pub guests: &'a [GuestRef],
    /// The editor's buffers, and behind them the disk.
    pub files: &'a dyn Files,
}

/// The declaration that a name stands for.
pub struct Meaning {
    /// The bytes of the name at the cursor.
    pub word: Range<usize>,
    /// The file with the declaration.
    pub source: Source,
    /// The bytes of the declared name in that file.
    pub name: Range<usize>,
    /// The declaration with its comments, and without its body.
    pub summary: String,
    /// Whether the program chooses the word, as it does not that of an attribute or a path.
    pub is_name: bool,
}

/// What could be typed at a cursor.
#[derive(Default)]
pub struct Completions {
    /// Each item replaces the text from this offset to the cursor.
    pub start: usize,
    /// All that can stand there. The editor narrows them to what is typed.
    pub items: Vec<Completion>,
}

/// One name that could be typed.
pub struct Completion {
    /// The text to insert.
    pub name: String,
    /// What it names.
    pub sort: Sort,
    /// The declaration, or nothing for what is built in.
    pub detail: Option<String>,
}

/// The kinds of names, which editors show as icons.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// A reactor class.
    Reactor,
    /// A type of values.
    Type,
    /// A `const`.
    Constant,
    /// Of an enum.
    Variant,
    /// Of a struct.
    Field,
    /// A child reactor.
    Instance,
    /// An input or an output.
    Port,
    /// A timer, an action, a watchdog or a built-in trigger.
    Event,
    /// Of a reactor.
    Parameter,
    /// Of a modal reactor.
    Mode,
    /// In the table after `target`.
    Property,
    /// Of time.
    Unit,
    /// A reaction or a method.
    Function,
    /// A word of the language itself.
    Keyword,
}

fn name_of(declaration: Node) -> Span {
    match declaration.kind() {
        "file" => Span { start: 0, end: 0, ..declaration.span() },
        _ => declaration.optional("name").unwrap_or(declaration).span(),
    }
}

fn is_in_word(it: char) -> bool {
    it.is_ascii_alphanumeric() || it == '_'
}

impl Cursor<'_> {
    /// `None` unless the cursor is on a name that something declares, or on an attribute's.
    pub fn meaning(self) -> Option<Meaning> {
        let drafts = Drafts::new(self.files, None);
        self.resolve(&drafts, |names, root| {
            // A cursor just after a name is on it too.
            let offsets = [self.offset, self.offset.saturating_sub(1)];
            let nodes = offsets.map(|offset| drafts.node_at(root, offset));
            let is_word =
                |it: &Node| matches!(it.kind(), "identifier" | "string" | "package" | "word");
            let (word, declaration) = match nodes.into_iter().find(|it| it.kind() == "code_text") {
                Some(code) => {
                    let offset = code.span().start
                        + self.offset.saturating_sub(drafts.range(code.span()).start);
                    let (Range { start, end }, declaration) = names.use_in_code_at(code, offset)?;
                    (Span { start, end, ..code.span() }, declaration)
                }
                None => match nodes.into_iter().find(is_word)? {
                    word if word.parent()?.kind() == "attribute" => (word.span(), word),
                    word => (word.span(), names.declaration(word)?),
                },
            };
            let summary = match declaration.parent().map(Node::kind) {
                Some("attribute") => attributes::usage(declaration.text())?,
                _ => excerpt::summary(declaration, names, &drafts),
            };
            let name = drafts.original(name_of(declaration));
            Some(Meaning {
                word: drafts.range(word),
                source: drafts.source(name.source),
                name: drafts.range(name),
                summary,
                is_name: !matches!(declaration.kind(), "file" | "identifier"),
            })
        })
    }

    /// The file, and each place in it where `word` has this meaning. The cursor's offset is not used.
    pub fn uses(self, word: &str, meaning: &Meaning) -> Option<(Source, Vec<Range<usize>>)> {
        let drafts = Drafts::new(self.files, None);
        self.resolve(&drafts, |names, root| {
            let uses_at = |node| match Node::kind(node) {
                "code_text" if Node::text(node).contains(word) => names.uses_in_code(node, word),
                "identifier" | "word" if Node::text(node) == word => {
                    let Span { start, end, .. } = node.span();
                    Vec::from_iter(names.declaration(node).map(|it| (start..end, it)))
                }
                _ => vec![],
            };
            let mut verdicts = HashMap::new();
            let mut is_meant = |declaration| {
                let name = drafts.original(name_of(declaration));
                *verdicts.entry(name).or_insert_with(|| {
                    drafts.range(name) == meaning.name
                        && drafts.source(name.source).absolute_path == meaning.source.absolute_path
                })
            };
            let uses = root.descendants().flat_map(|it| uses_at(it.0)).filter(|it| is_meant(it.1));
            let ranges = uses
                .map(|(Range { start, end }, _)| drafts.range(Span { start, end, ..root.span() }));
            Some((drafts.source(root.span().source), ranges.collect()))
        })
    }

    /// What the file declares. The cursor's offset is not used.
    pub fn symbols(self) -> Vec<Symbol> {
        let drafts = Drafts::new(self.files, None);
        self.resolve(&drafts, |_, root| Some(symbols::inside(root, &drafts))).unwrap_or_default()
    }

    /// Whether it is between `{=` and `=}`.
    pub fn is_in_code(self) -> bool {
        let drafts = Drafts::new(self.files, None);
        let is_inside = |_: &Names, root: Node| {
            let code = drafts
                .node_at(root, self.offset)
                .ancestors()
                .chain([drafts.node_at(root, self.offset)])
                .find(|it| it.kind() == "code")?;
            let Range { start, end } = drafts.range(code.span());
            Some((start + 2..=end.saturating_sub(2)).contains(&self.offset))
        };
        self.resolve(&drafts, is_inside).unwrap_or_default()
    }

    /// Empty where no name can stand.
    pub fn completions(self) -> Completions {
        self.try_completions().unwrap_or_default()
    }

    fn try_completions(self) -> Option<Completions> {
        let path = self.files.canonical(self.path).ok()?;
        let text = drafts::read(self.files, &path).ok()?.text;
        let (before, after) = text.split_at_checked(self.offset)?;
        let word = &before[before.trim_end_matches(is_in_word).len()..];
        // In `10ms`, the word is the unit.
        let typed = word.trim_start_matches(|it: char| it.is_ascii_digit());
        if typed.is_empty() && !word.is_empty() {
            return None;
        }
        // What is typed so far may be nothing, or a keyword, so a name takes its place.
        let before = &before[..before.len() - typed.len()];
        let edited = format!("{before}{BLANK}{}", after.trim_start_matches(is_in_word));
        let drafts = Drafts::new(self.files, Some((&path, &edited)));
        self.resolve(&drafts, |names, root| {
            let node = drafts.node_at(root, before.len());
            let line = before.rsplit('\n').next().unwrap_or_default();
            let (start, offered) = match node.kind() {
                "identifier" | "key" => (drafts.range(node.span()).start, names.at(node)),
                _ if line.chars().all(|it| is_in_word(it) || it.is_whitespace()) => {
                    (before.len(), names::keywords(node))
                }
                _ => return None,
            };
            let offered = offered.into_iter().filter(|it| it.fits && it.name != BLANK);
            let items = offered.map(|it| Completion {
                name: it.name.into(),
                sort: it.sort,
                detail: it.declaration.map(|node| excerpt::header(node, &drafts)),
            });
            Some(Completions { start, items: items.collect() })
        })
    }

    fn resolve<T>(
        self,
        drafts: &Drafts,
        ask: impl for<'a> FnOnce(&Names<'a>, Node<'a>) -> Option<T>,
    ) -> Option<T> {
        let (mut sources, ignored) = (vec![], Report::default());
        let parsed =
            loader::load(self.path, self.languages, self.guests, drafts, &mut sources, &ignored)?;
        let mut scopes = Scopes::new(&parsed, self.languages, drafts.keep(sources), &ignored);
        // Mending hides the files' languages, and a mismatch would hide a base's members.
        scopes.definitions.iter_mut().for_each(|definition| definition.language = None);
        let classes = classes::flatten(&scopes, &ignored);
        let names = Names {
            scopes: &scopes,
            classes: &classes,
            parsed: &parsed[0],
            languages: self.languages,
        };
        ask(&names, scopes.file(MAIN_FILE).root)
    }
}

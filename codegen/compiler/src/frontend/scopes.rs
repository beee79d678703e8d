//! What each file defines and imports, and in which language.

mod definer;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use lfc_model::{DefinitionId, Diagnostic, FileId, LanguageRef, Sources, Span, Text};

use self::definer::Definer;
use crate::frontend::loader::Parsed;
use crate::frontend::report::{Report, offer, repeated};
use crate::frontend::syntax::Node;

pub(crate) const MAIN_FILE: FileId = FileId(0);

pub(crate) struct Scopes<'a> {
    pub files: Vec<FileScope<'a>>,
    /// All but the main reactors of imported files, which a program does not use.
    pub definitions: Vec<Definition<'a>>,
    /// The structs, enums and constants.
    pub globals: Vec<(FileId, Node<'a>)>,
}

pub(crate) struct FileScope<'a> {
    pub root: Node<'a>,
    /// `None` for `target Polyglot`.
    pub language: Option<LanguageRef>,
    pub imports: Vec<FileId>,
    pub preambles: Vec<(LanguageRef, Text)>,
    names: BTreeMap<&'a str, Name>,
    /// The class that a guest wrote for each instantiation, by the place of the class's name.
    variants: HashMap<Span, DefinitionId>,
}

struct Name {
    symbol: Symbol,
    span: Span,
    is_imported: bool,
    is_used: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Symbol {
    Reactor(DefinitionId),
    /// A position in [`Scopes::globals`].
    Global(usize),
    /// What is wrong with it has been reported.
    Broken,
}

pub(crate) struct Definition<'a> {
    pub node: Node<'a>,
    pub name: Text,
    pub file: FileId,
    /// `None` for a structural reactor.
    pub language: Option<LanguageRef>,
}

impl Definition<'_> {
    /// Whether it is the `main` or `federated` reactor.
    pub(crate) fn is_main(&self) -> bool {
        self.node.has("role")
    }

    pub(crate) fn is_federated(&self) -> bool {
        self.node.optional("role").is_some_and(|role| role.text() == "federated")
    }
}

impl<'a> FileScope<'a> {
    pub(crate) fn lookup(&self, name: &str) -> Option<Symbol> {
        let name = self.names.get(name)?;
        name.is_used.set(true);
        Some(name.symbol)
    }

    /// What a name stands for where a class is wanted.
    pub(crate) fn class(&self, name: Node) -> Option<Symbol> {
        let symbol = self.lookup(name.text())?;
        Some(self.variants.get(&name.span()).map_or(symbol, |&id| Symbol::Reactor(id)))
    }

    /// Each name in scope, what it stands for, and whether it is imported.
    pub(crate) fn symbols(&self) -> impl Iterator<Item = (&'a str, Symbol, bool)> {
        self.names.iter().map(|(&text, name)| (text, name.symbol, name.is_imported))
    }

    /// Those in scope, as their names here and their positions in [`Scopes::globals`].
    pub(crate) fn globals(&self) -> impl Iterator<Item = (&'a str, usize)> {
        self.names.iter().filter_map(|(&text, name)| match name.symbol {
            Symbol::Global(index) => Some((text, index)),
            _ => None,
        })
    }

    fn declare(&mut self, name: Node<'a>, symbol: Symbol, is_imported: bool, report: &Report) {
        let (text, span) = (name.text(), name.span());
        let Some(other) = self.names.get(text) else {
            self.names.insert(text, Name { symbol, span, is_imported, is_used: Cell::new(false) });
            return;
        };
        if other.symbol != symbol && ![other.symbol, symbol].contains(&Symbol::Broken) {
            let message = format!("`{text}` is defined twice");
            let error = repeated(message, other.span.min(span), other.span.max(span));
            report.add(match is_imported {
                true => error.help(format!("import it under another name: `as Other{text}`")),
                false => error,
            });
        }
    }
}

impl<'a> Scopes<'a> {
    pub(crate) fn new(
        parsed: &'a [Parsed],
        languages: &[LanguageRef],
        sources: &'a Sources,
        report: &Report,
    ) -> Self {
        let mut scopes = Self { files: vec![], definitions: vec![], globals: vec![] };
        let mut definer = Definer { scopes: &mut scopes, languages, sources, report };
        parsed.iter().for_each(|file| definer.add_file(file));
        // Files may import each other, so all definitions come before any import.
        for (file, parsed) in parsed.iter().enumerate() {
            let imports = scopes.files[file].root.items_of("import");
            for item in imports.into_iter().flat_map(|import| import.all("item")) {
                let from = parsed.imports.get(&item.name().span());
                let symbol = from
                    .and_then(|&from| scopes.export(from, item.name(), parsed, sources, report));
                let name = item.optional("alias").unwrap_or(item.name());
                scopes.files[file].declare(name, symbol.unwrap_or(Symbol::Broken), true, report);
            }
            for (&place, &written) in &parsed.variants {
                let class = scopes.definitions.iter().rposition(|it| it.file == written);
                scopes.files[file].variants.extend(class.map(|id| (place, DefinitionId::new(id))));
            }
        }
        scopes
    }

    pub(crate) fn file(&self, file: FileId) -> &FileScope<'a> {
        &self.files[file.index()]
    }

    pub(crate) fn definition(&self, id: DefinitionId) -> &Definition<'a> {
        &self.definitions[id.index()]
    }

    /// The struct, enum or constant that `name` stands for in a file.
    pub(crate) fn global(&self, file: FileId, name: &str) -> Option<Node<'a>> {
        let Symbol::Global(index) = self.file(file).lookup(name)? else { return None };
        Some(self.globals[index].1)
    }

    /// The languages of a file and of the reactors that it defines.
    pub(crate) fn languages_in(&self, file: FileId) -> Vec<LanguageRef> {
        let mut languages: Vec<_> = self.file(file).language.into_iter().collect();
        let here = self.definitions.iter().filter(|definition| definition.file == file);
        for language in here.filter_map(|definition| definition.language) {
            languages.extend(Some(language).filter(|language| !languages.contains(language)));
        }
        languages
    }

    /// A file and those that it imports, directly or not.
    pub(crate) fn reached_from(&self, file: FileId) -> BTreeSet<FileId> {
        let (mut reached, mut pending) = (BTreeSet::from([file]), vec![file]);
        while let Some(next) = pending.pop() {
            pending.extend(self.file(next).imports.iter().filter(|&&it| reached.insert(it)));
        }
        reached
    }

    /// The reactor class that `name` stands for in a file.
    pub(crate) fn reactor(
        &self,
        file: FileId,
        name: Node,
        report: &Report,
    ) -> Option<DefinitionId> {
        let (text, span) = (name.text(), name.span());
        match self.file(file).class(name) {
            Some(Symbol::Reactor(id)) if self.definition(id).is_main() => report.fail(
                Diagnostic::error(format!("`{text}` is the main reactor, so no other can use it"))
                    .at(span),
            ),
            Some(Symbol::Reactor(id)) => Some(id),
            Some(Symbol::Global(index)) => {
                let noun = noun(self.globals[index].1);
                report
                    .fail(Diagnostic::error(format!("`{text}` is {noun}, not a reactor")).at(span))
            }
            Some(Symbol::Broken) => None,
            None if report.is_full() => None,
            None => {
                let error = Diagnostic::error(format!("cannot find the reactor `{text}`")).at(span);
                let error = match self.definitions.iter().find(|it| it.name.text == text) {
                    Some(it) if it.file != file => error
                        .label(it.name.span, "this one is not imported under that name")
                        .help(format!("add `import {text} from \"...\"`")),
                    _ => error.help("define it in this file, or import it"),
                };
                report.fail(error.suggest(text, self.file(file).names.keys().copied()))
            }
        }
    }

    fn export(
        &self,
        from: FileId,
        name: Node,
        importer: &Parsed,
        sources: &Sources,
        report: &Report,
    ) -> Option<Symbol> {
        let (file, text) = (
            self.file(from),
            importer.renamed.get(&name.span()).map_or(name.text(), String::as_str),
        );
        let found = file.names.get(text);
        if let Some(found) = found.filter(|found| !found.is_imported) {
            return Some(found.symbol);
        }
        if report.is_full() {
            return None;
        }
        let path = sources[file.root.span().source].path.display();
        let error = Diagnostic::error(format!("`{path}` does not define `{text}`")).at(name.span());
        let named = |node: Node<'a>| node.optional("name").filter(|name| name.text() == text);
        let imports = file.root.items_of("import").into_iter().flat_map(|it| it.all("item"));
        if let Some(main) = file.root.items_of("reactor").into_iter().find_map(named) {
            let error = Diagnostic::error("a main reactor cannot be imported").at(name.span());
            report.fail(error.label(main.span(), "this is the main reactor of its file"))
        } else if let Some(imported) = imports.into_iter().find_map(named) {
            let error = error.label(imported.span(), "it only imports it");
            report.fail(error.help("import it from the file that defines it"))
        } else {
            let defined = file.names.iter().filter(|(_, name)| !name.is_imported);
            report.fail(offer(error, text, defined.map(|(&text, _)| text)))
        }
    }

    /// An unused name may be the one that an error is about, so this waits until there are none.
    pub(crate) fn warn_of_unused_imports(&self, report: &Report) {
        for (text, name) in self.file(MAIN_FILE).names.iter().filter(|_| !report.has_errors()) {
            if name.is_imported && !name.is_used.get() && matches!(name.symbol, Symbol::Reactor(_))
            {
                report.add(Diagnostic::warning(format!("unused import `{text}`")).at(name.span));
            }
        }
    }
}

pub(crate) fn noun(global: Node) -> &'static str {
    match global.kind() {
        "struct" => "a struct",
        "enum" => "an enum",
        _ => "a constant",
    }
}

pub(crate) fn private_preambles(file: Node) -> Vec<Span> {
    let of_reactors = file.items_of("reactor").into_iter().flat_map(|it| it.items_of("preamble"));
    let all = file.items_of("preamble").into_iter().chain(of_reactors);
    let is_private = |it: &Node| it.optional("visibility").is_some_and(|it| it.text() == "private");
    all.filter(is_private).map(|it| it.field("body").code().span).collect()
}

pub(crate) fn preamble_code(
    preamble: Node,
    language: Option<LanguageRef>,
    report: &Report,
) -> Text {
    let has_effect = language.is_some_and(|it| it.traits().cpp_forms);
    if let Some(visibility) = preamble.optional("visibility").filter(|_| !has_effect) {
        let warning = Diagnostic::warning(format!("`{}` has no effect", visibility.text()));
        report.add(warning.label(visibility.span(), "it is for Cpp reactors"));
    }
    preamble.field("body").code()
}

/// Reports a name that the code of `language` could not use.
pub(crate) fn check_reserved(name: Node, language: LanguageRef, report: &Report) {
    let (text, span) = (name.text(), name.span());
    if text.starts_with("__") {
        let error = Diagnostic::error("names that begin with `__` are kept for generated code");
        report.add(error.at(span));
    } else if language.traits().reserved_words.contains(&text) || language.reserves(text) {
        let other = if language.reserves(text) { text.trim_matches('_') } else { text };
        let language = language.name();
        report.add(
            Diagnostic::error(format!("`{text}` is a reserved word in {language}"))
                .label(span, format!("{language} code can see this name"))
                .help(format!("choose another, such as `{other}_`")),
        );
    }
}

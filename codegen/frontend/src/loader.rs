//! Finds, reads and parses the main file and all that it imports.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use lfc_model::{Diagnostic, FileId, LanguageRef, Source, SourceId, Sources, Span, Text};
use tree_sitter::Tree;

use crate::files::{Files, normalize};
use crate::limits::{FILE_BYTES, FILES, READ_LIMIT};
use crate::literals;
use crate::report::{Report, offer, repeated};
use crate::syntax::{self, Node};

/// The names of the target whose files hold several languages.
pub const POLYGLOT: [&str; 2] = ["Polyglot", "Multiple"];

pub struct Parsed {
    pub source: SourceId,
    pub tree: Tree,
    /// `None` for `target Polyglot`.
    pub language: Option<LanguageRef>,
    /// The file of each imported name, by its place. One that failed to load is left out.
    pub imports: HashMap<Span, FileId>,
}

impl Parsed {
    pub fn root<'a>(&'a self, sources: &'a Sources) -> Node<'a> {
        Node::root(&self.tree, &sources[self.source].text, self.source)
    }
}

/// The main file comes first. Gives `None` if that one fails to load.
pub fn load(
    path: &Path,
    languages: &[LanguageRef],
    files: &dyn Files,
    sources: &mut Sources,
    report: &Report,
) -> Option<Vec<Parsed>> {
    let mut loader =
        Loader { languages, files, sources, report, parsed: vec![], seen: HashMap::new() };
    loader.open(path, path, None)?;
    let mut next = 0;
    while next < loader.parsed.len() {
        for import in loader.imports_of(next) {
            let file = loader.import(next, &import);
            loader.parsed[next].imports.extend(file.map(|file| (import.name.span, file)));
        }
        next += 1;
    }
    Some(loader.parsed)
}

/// The parent of the nearest `src` folder above a file, or else that file's folder.
pub fn package_root(file: &Path) -> &Path {
    let source_folder = file.ancestors().skip(1).find(|folder| folder.ends_with("src"));
    source_folder.unwrap_or(file).parent().unwrap_or(file)
}

/// The language that `target` or `@language` names. `others` are further names that would do.
pub fn language(
    name: &Text,
    languages: &[LanguageRef],
    others: &[&'static str],
    report: &Report,
) -> Option<LanguageRef> {
    let is_named = |other: &str| other.eq_ignore_ascii_case(&name.text);
    languages.iter().copied().find(|language| is_named(language.name())).or_else(|| {
        let known = languages.iter().map(|language| language.name()).chain(others.iter().copied());
        let error = Diagnostic::error(format!("the language `{name}` is not supported"));
        report.fail(offer(error.at(name.span), &name.text, known))
    })
}

struct Import {
    name: Text,
    from: Text,
    is_package: bool,
}

struct Loader<'a> {
    languages: &'a [LanguageRef],
    files: &'a dyn Files,
    sources: &'a mut Sources,
    report: &'a Report,
    parsed: Vec<Parsed>,
    /// By canonical path, so that a file is read once however it is reached.
    seen: HashMap<PathBuf, Option<FileId>>,
}

impl Loader<'_> {
    fn open(&mut self, path: &Path, shown: &Path, wanted_at: Option<Span>) -> Option<FileId> {
        let cannot_read = |cause: String| {
            let error = Diagnostic::error(format!("cannot read `{}`: {cause}", shown.display()));
            wanted_at.into_iter().fold(error, Diagnostic::at)
        };
        let absolute = match self.files.canonical(path) {
            Ok(absolute) => absolute,
            Err(error) => return self.report.fail(cannot_read(cause(&error))),
        };
        if let Some(&file) = self.seen.get(&absolute) {
            return file;
        }
        if let Some(span) = wanted_at {
            FILES.check(self.seen.len() + 1, span, self.report)?;
        }
        let file = match self.files.read(&absolute, READ_LIMIT) {
            Err(error) => self.report.fail(cannot_read(cause(&error))),
            Ok(bytes) if bytes.len() > FILE_BYTES => self.report.fail(cannot_read(too_large())),
            Ok(bytes) => self.parse(shown, &absolute, &bytes),
        };
        self.seen.insert(absolute, file);
        file
    }

    fn parse(&mut self, shown: &Path, absolute: &Path, bytes: &[u8]) -> Option<FileId> {
        let source = decode(shown, absolute, bytes, self.sources, self.report)?;
        let text = &self.sources[source].text;
        let tree = syntax::parse(text, source, self.report)?;
        let language = self.target(Node::root(&tree, text, source))?;
        self.parsed.push(Parsed { source, tree, language, imports: HashMap::new() });
        Some(FileId::new(self.parsed.len() - 1))
    }

    /// The inner `None` stands for `target Polyglot`.
    fn target(&self, root: Node) -> Option<Option<LanguageRef>> {
        let targets = root.items_of("target");
        let Some(name) = targets.first().map(|target| target.name()) else {
            let first = root.items().first().map(|item| item.keyword().span());
            let error = Diagnostic::error("this file has no `target`").at(first.unwrap_or(Span {
                start: 0,
                end: 0,
                ..root.span()
            }));
            return self.report.fail(error.help("begin it with a line such as `target C`"));
        };
        for again in &targets[1..] {
            let error =
                repeated("a file has one `target`".into(), name.span(), again.name().span());
            self.report.add(error.help("to mix languages, use `target Polyglot` and `@language`"));
        }
        if POLYGLOT.iter().any(|polyglot| polyglot.eq_ignore_ascii_case(name.text())) {
            return Some(None);
        }
        language(&name.to_text(), self.languages, &POLYGLOT[..1], self.report).map(Some)
    }

    fn imports_of(&self, file: usize) -> Vec<Import> {
        let mut imports = vec![];
        for import in self.parsed[file].root(self.sources).items_of("import") {
            let from = match import.optional("path") {
                Some(path) => Text { text: literals::string(path, self.report), span: path.span() },
                None => import.field("package").to_text(),
            };
            let from = Text { text: from.text.replace('\\', "/"), ..from };
            imports.extend(import.all("item").into_iter().map(|item| Import {
                name: item.name().to_text(),
                from: from.clone(),
                is_package: import.has("package"),
            }));
        }
        imports
    }

    fn import(&mut self, importer: usize, import: &Import) -> Option<FileId> {
        let Import { from, is_package, .. } = import;
        let importer = &self.sources[self.parsed[importer].source];
        if *is_package {
            let path = self.in_package(&importer.absolute_path, import)?;
            return self.open(&path, &path, Some(from.span));
        }
        let path = importer.absolute_path.with_file_name(&from.text);
        let shown = normalize(&importer.path.with_file_name(&from.text));
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("lf") => {}
            None if self.files.canonical(&path.with_extension("lf")).is_ok() => {
                let error = Diagnostic::error("an import names a file with its extension");
                return self
                    .report
                    .fail(error.at(from.span).help(format!("write `\"{from}.lf\"`")));
            }
            _ => {
                let error = Diagnostic::error("only `.lf` files can be imported");
                return self.report.fail(error.at(from.span));
            }
        }
        self.open(&path, &shown, Some(from.span))
    }

    fn in_package(&self, importer: &Path, Import { name, from, .. }: &Import) -> Option<PathBuf> {
        let (package, inside) = from.text.split_once('/').unwrap_or((&from.text, ""));
        let root = package_root(importer);
        let mut folders = vec![root.join("build/lfc_include"), root.join("lf-packages")];
        folders.extend(self.files.shared_packages());
        let mut places = folders.iter().map(|folder| folder.join(package));
        let Some(found) = places.find(|place| self.files.canonical(place).is_ok()) else {
            let error = Diagnostic::error(format!("cannot find the package `{package}`"));
            let error = folders.iter().fold(error.at(from.span), |error, folder| {
                error.note(format!("it is not in `{}`", folder.display()))
            });
            return self.report.fail(error.help(
                "put it in `lf-packages`, or set `LF_PACKAGES` to the folder that holds it",
            ));
        };
        let path = found.join("src/lib").join(inside);
        Some(if inside.ends_with(".lf") { path } else { path.join(format!("{name}.lf")) })
    }
}

/// Adds a file's text to the sources.
pub fn decode(
    shown: &Path,
    absolute: &Path,
    bytes: &[u8],
    sources: &mut Sources,
    report: &Report,
) -> Option<SourceId> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let source = SourceId::push(sources, Source::new(shown.into(), absolute.into(), &text));
    let text = &sources[source].text;
    let is_unreadable = |it| it == '\0' || (is_malformed && it == char::REPLACEMENT_CHARACTER);
    if let Some((start, found)) = text.match_indices(is_unreadable).next() {
        return report.fail(
            Diagnostic::error("this file is not UTF-8 text")
                .label(Span { source, start, end: start + found.len() }, "this is no character")
                .help("save the file with the UTF-8 encoding"),
        );
    }
    Some(source)
}

pub fn too_large() -> String {
    format!("a file can have at most {} MiB", FILE_BYTES >> 20)
}

fn cause(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "there is no such file".into(),
        io::ErrorKind::IsADirectory => "it is a folder".into(),
        kind => kind.to_string(),
    }
}

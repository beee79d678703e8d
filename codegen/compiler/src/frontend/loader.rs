//! Finds, reads and parses the main file and all that it imports.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use lfc_model::{
    Attachment, Diagnostic, FileId, Files, GuestRef, LanguageRef, Property, Source, SourceId,
    Sources, Span, Text, Wrapper, normalize,
};
use tree_sitter::Tree;

use crate::frontend::interfaces::{self, Interfaces, Search};
use crate::frontend::limits::FILES;
use crate::frontend::literals;
use crate::frontend::manifest::{self, FETCHED, MANIFEST, Manifest};
use crate::frontend::reading::{Reader, Wanted};
use crate::frontend::report::{Report, offer, one_of, repeated};
use crate::frontend::syntax::{self, Node};

/// The names of the target whose files hold several languages.
pub(crate) const POLYGLOT: [&str; 2] = ["Polyglot", "Multiple"];

/// The extensions of ROS 2's definitions.
pub const INTERFACES: [&str; 2] = ["msg", "srv"];

/// The packages that are part of the compiler. One of the user's with such a name comes first.
const STANDARD_FILES: [(&str, &str); 7] = [
    ("std/Signals.lf", include_str!("../../std/Signals.lf")),
    ("std/Sinks.lf", include_str!("../../std/Sinks.lf")),
    ("std/Sources.lf", include_str!("../../std/Sources.lf")),
    ("ros2/Bags.lf", include_str!("../../std/ros2/Bags.lf")),
    ("ros2/Clock.lf", include_str!("../../std/ros2/Clock.lf")),
    ("ros2/Services.lf", include_str!("../../std/ros2/Services.lf")),
    ("ros2/Topics.lf", include_str!("../../std/ros2/Topics.lf")),
];

pub(crate) struct Parsed {
    pub source: SourceId,
    pub tree: Tree,
    /// `None` for `target Polyglot`.
    pub language: Option<LanguageRef>,
    /// The file of each imported name, by its place. One that failed to load is left out.
    pub imports: HashMap<Span, FileId>,
    /// For each instantiation of a guest's reactor, by the place of its class, the file that was
    /// written for its arguments.
    pub variants: HashMap<Span, FileId>,
    /// What the file of an imported name calls it, by its place, where that is not the same.
    pub renamed: HashMap<Span, String>,
    pub attachments: Vec<Attachment>,
    /// Those that its package's manifest gives it.
    pub properties: Vec<Property>,
}

impl Parsed {
    pub(crate) fn root<'a>(&'a self, sources: &'a Sources) -> Node<'a> {
        Node::root(&self.tree, &sources[self.source].text, self.source)
    }
}

/// The main file comes first. Gives `None` if that one fails to load.
pub(crate) fn load(
    path: &Path,
    languages: &[LanguageRef],
    guests: &[GuestRef],
    files: &dyn Files,
    sources: &mut Sources,
    report: &Report,
) -> Option<Vec<Parsed>> {
    let (parsed, seen, of_guests, interfaces, manifests) = Default::default();
    let reader = Reader { files, sources, report };
    let mut loader = Loader {
        languages,
        guests,
        reader,
        report,
        parsed,
        seen,
        of_guests,
        interfaces,
        manifests,
    };
    loader.open(Wanted { path, shown: path, at: None })?;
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
pub(crate) fn language(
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
    /// Its name in the importing file.
    alias: String,
    from: Text,
    is_package: bool,
}

struct Loader<'a> {
    languages: &'a [LanguageRef],
    guests: &'a [GuestRef],
    reader: Reader<'a>,
    report: &'a Report,
    parsed: Vec<Parsed>,
    /// By canonical path, so that a file is read once however it is reached.
    seen: HashMap<PathBuf, Option<FileId>>,
    of_guests: HashMap<PathBuf, Option<SourceId>>,
    interfaces: Interfaces,
    /// By path. One that has an error is `None`.
    manifests: HashMap<PathBuf, Option<Manifest>>,
}

impl Loader<'_> {
    fn open(&mut self, wanted: Wanted) -> Option<FileId> {
        let absolute = self.reader.locate(wanted)?;
        if let Some(&file) = self.seen.get(&absolute) {
            return file;
        }
        if let Some(span) = wanted.at {
            self.report.limit(FILES, self.seen.len() + self.of_guests.len() + 1, span)?;
        }
        let file = self.reader.read(&absolute, wanted).and_then(|it| self.parse(it, vec![]));
        if let Some(file) = file {
            self.parsed[file.index()].properties =
                self.properties_for(&absolute, file.index() == 0);
        }
        self.seen.insert(absolute, file);
        file
    }

    fn manifest(&mut self, path: PathBuf) -> Option<&Manifest> {
        let path = self.reader.files.canonical(&path.with_file_name(".")).ok()?.join(MANIFEST);
        let read = |path: &PathBuf| {
            let mut found = vec![];
            self.reader.files.canonical(path).ok()?;
            let manifest = Manifest::read(path, self.reader.files, self.reader.sources, &mut found);
            // Fetching shows the warnings.
            found.into_iter().filter(Diagnostic::is_error).for_each(|it| self.report.add(it));
            manifest
        };
        self.manifests.entry(path).or_insert_with_key(read).as_ref()
    }

    fn properties_for(&mut self, file: &Path, is_main: bool) -> Vec<Property> {
        let found = manifest::find(file.parent().unwrap_or(file), self.reader.files);
        let Some(manifest) = found.and_then(|path| self.manifest(path)) else { return vec![] };
        let app = manifest.apps.iter().find(|it| is_main && manifest.root.join(&it.main) == file);
        let is_of_library = file.starts_with(manifest.root.join(&manifest.library));
        let of_library = manifest.library_properties.iter().filter(|_| is_of_library);
        app.into_iter().flat_map(|it| &it.properties).chain(of_library).cloned().collect()
    }

    fn parse(&mut self, source: SourceId, attachments: Vec<Attachment>) -> Option<FileId> {
        let text = &self.reader.sources[source].text;
        let tree = syntax::parse(text, source, self.report)?;
        let language = self.target(Node::root(&tree, text, source))?;
        let (imports, variants, renamed, properties) = Default::default();
        self.parsed.push(Parsed {
            source,
            tree,
            language,
            imports,
            variants,
            renamed,
            attachments,
            properties,
        });
        Some(FileId::new(self.parsed.len() - 1))
    }

    /// Has the guest write the reactor, for each set of arguments that the importer gives it.
    fn open_guest(
        &mut self,
        guest: GuestRef,
        wanted: Wanted,
        (importer, import): (usize, &Import),
    ) -> Option<FileId> {
        let absolute = self.reader.locate(wanted)?;
        let known = self.of_guests.entry(absolute.clone());
        let source = (*known.or_insert_with(|| match guest.archive() {
            Some(format) => self.reader.unpack(&absolute, wanted, format),
            None => self.reader.read(&absolute, wanted),
        }))?;

        let mut uses = self.instantiations(importer, &import.alias);
        uses.extend(uses.is_empty().then(|| (import.name.span, BTreeSet::new())));
        let bindings: Vec<_> = uses.iter().map(|(_, bound)| bound).collect();
        let mut found = vec![];
        let imported =
            guest.import(source, self.reader.sources, &import.name, &bindings, &mut found);
        found.into_iter().for_each(|diagnostic| self.report.add(diagnostic));
        let imported = imported?;

        let mut first = None;
        for ((place, _), wrapper) in uses.into_iter().zip(imported.wrappers) {
            let file = self.adopt(wrapper, [wanted.shown, &absolute], &imported.attachments)?;
            self.parsed[importer].variants.insert(place, file);
            first.get_or_insert(file);
        }
        first
    }

    /// Parses what has been written for the file with this shown and this absolute path.
    fn adopt(
        &mut self,
        wrapper: Wrapper,
        paths: [&Path; 2],
        attachments: &[Attachment],
    ) -> Option<FileId> {
        let is_same = |it: &Parsed| self.reader.sources[it.source].text == wrapper.text;
        if let Some(file) = self.parsed.iter().position(is_same) {
            return Some(FileId::new(file));
        }
        let [shown, absolute] = paths.map(|it| it.with_added_extension("lf"));
        let mut written = Source::new(shown, absolute, &wrapper.text);
        written.made_from = wrapper.made_from;
        let written = SourceId::push(self.reader.sources, written);
        self.parse(written, attachments.into())
    }

    /// A `.msg` or a `.srv` file. `path` is set unless it is to be looked for.
    fn open_interface(
        &mut self,
        importer: usize,
        import: &Import,
        path: Option<Wanted>,
    ) -> Option<FileId> {
        let (at, beside) = (
            import.from.span,
            self.reader.sources[self.parsed[importer].source].absolute_path.clone(),
        );
        let path = match path {
            Some(wanted) => Some(self.reader.locate(wanted)?),
            None => None,
        };
        let Some(name) = interfaces::name_of(path.as_deref().unwrap_or(import.from.text.as_ref()))
        else {
            let error = Diagnostic::error("the path of this file must name its package").at(at);
            return self.report.fail(
                error.help("ROS has it in `package/msg/Name.msg` or `package/srv/Name.srv`"),
            );
        };
        let mut folders = self.package_folders(&beside);
        let prefixes = self.reader.files.variable("AMENT_PREFIX_PATH").unwrap_or_default();
        folders.extend(std::env::split_paths(&prefixes).map(|it| it.join("share")));
        let search = &mut Search { reader: &mut self.reader, languages: self.languages, folders };
        let interface =
            self.interfaces.open(&name, path.as_ref().unwrap_or(&beside), at, search)?;
        let (wrapper, name) = self.interfaces.write(&interface, &import.name, search)?;
        self.parsed[importer].renamed.insert(import.name.span, name);
        let Source { path, absolute_path, .. } = &self.reader.sources[interface.source];
        self.adopt(wrapper, [&path.clone(), &absolute_path.clone()], &[])
    }

    fn package_folders(&self, importer: &Path) -> Vec<PathBuf> {
        let root = package_root(importer);
        let shared = self.reader.files.variable("LF_PACKAGES").map(PathBuf::from);
        // All that the program's manifest depends on is in one folder, however indirectly.
        let main = self.reader.sources[self.parsed[0].source].folder();
        let fetched = manifest::find(main, self.reader.files).map(|it| it.with_file_name(FETCHED));
        let own = [root.join(FETCHED), root.join("lf-packages")];
        let mut folders: Vec<_> = fetched.into_iter().chain(own).chain(shared).collect();
        folders.dedup();
        folders
    }

    /// Where a file instantiates a class, and the names of the arguments there.
    fn instantiations(&self, file: usize, class: &str) -> Vec<(Span, BTreeSet<String>)> {
        let nodes = self.parsed[file].root(self.reader.sources).descendants().map(|it| it.0);
        let uses =
            nodes.filter(|it| it.kind() == "instantiation" && it.field("class").text() == class);
        let names =
            |it: Node| it.all("argument").iter().map(|it| it.name().text().into()).collect();
        uses.map(|it| (it.field("class").span(), names(it))).collect()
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
        for import in self.parsed[file].root(self.reader.sources).items_of("import") {
            let from = match import.optional("path") {
                Some(path) => Text { text: literals::string(path, self.report), span: path.span() },
                None => import.field("package").to_text(),
            };
            let from = Text { text: from.text.replace('\\', "/"), ..from };
            imports.extend(import.all("item").into_iter().map(|item| Import {
                name: item.name().to_text(),
                alias: item.optional("alias").unwrap_or(item.name()).text().into(),
                from: from.clone(),
                is_package: import.has("package"),
            }));
        }
        imports
    }

    fn import(&mut self, importer: usize, import: &Import) -> Option<FileId> {
        let Import { from, is_package, .. } = import;
        let beside = &self.reader.sources[self.parsed[importer].source];
        let at = Some(from.span);
        let is_interface =
            INTERFACES.iter().any(|it| Path::new(&from.text).extension() == Some(it.as_ref()));
        if *is_package && is_interface {
            return self.open_interface(importer, import, None);
        }
        if *is_package {
            return self.open_in_package(&beside.absolute_path.clone(), import);
        }
        let path = beside.absolute_path.with_file_name(&from.text);
        let shown = normalize(&beside.path.with_file_name(&from.text));
        let wanted = Wanted { path: &path, shown: &shown, at };
        let extension = path.extension().unwrap_or_default();
        if extension == "lf" {
            return self.open(wanted);
        }
        if is_interface {
            return self.open_interface(importer, import, Some(wanted));
        }
        if let Some(&guest) =
            self.guests.iter().find(|it| extension.eq_ignore_ascii_case(it.extension()))
        {
            return self.open_guest(guest, wanted, (importer, import));
        }
        if extension.is_empty() && self.reader.files.canonical(&path.with_extension("lf")).is_ok() {
            let error = Diagnostic::error("an import names a file with its extension");
            return self.report.fail(error.at(from.span).write_instead(format!("\"{from}.lf\"")));
        }
        let known = ["lf"]
            .into_iter()
            .chain(self.guests.iter().map(|guest| guest.extension()))
            .chain(INTERFACES);
        let known: Vec<_> = known.map(|extension| format!(".{extension}")).collect();
        let message =
            format!("only {} files can be imported", one_of(known.iter().map(|it| &**it)));
        self.report.fail(Diagnostic::error(message).at(from.span))
    }

    fn open_in_package(&mut self, importer: &Path, import: &Import) -> Option<FileId> {
        let Import { name, from, .. } = import;
        let (package, inside) = from.text.split_once('/').unwrap_or((&from.text, ""));
        let folders = self.package_folders(importer);
        let mut places = folders.iter().map(|folder| folder.join(package));
        let Some(found) = places.find(|place| self.reader.files.canonical(place).is_ok()) else {
            if STANDARD_FILES.iter().any(|it| Path::new(it.0).starts_with(package)) {
                return self.open_standard(from);
            }
            let error = Diagnostic::error(format!("cannot find the package `{package}`"));
            let error = folders.iter().fold(error.at(from.span), |error, folder| {
                error.note(format!("it is not in `{}`", folder.display()))
            });
            return self.report.fail(error.help(format!(
                "add it to `[dependencies]` in `{MANIFEST}` and run `lfc-multi fetch`, or put it in `lf-packages`"
            )));
        };
        let library =
            self.manifest(found.join(MANIFEST)).map_or("src/lib".into(), |it| it.library.clone());
        if !manifest::stays_inside(&library.join(inside)) {
            return self
                .report
                .fail(Diagnostic::error("this path leaves the package").at(from.span));
        }
        let path = found.join(library).join(inside);
        let path = if inside.ends_with(".lf") { path } else { path.join(format!("{name}.lf")) };
        self.open(Wanted { path: &path, shown: &path, at: Some(from.span) })
    }

    fn open_standard(&mut self, from: &Text) -> Option<FileId> {
        let Some((_, text)) = STANDARD_FILES.iter().find(|(name, _)| *name == from.text) else {
            let error = Diagnostic::error(format!("the standard library has no `{from}`"));
            let known = STANDARD_FILES.iter().map(|&(name, _)| name);
            return self.report.fail(offer(error.at(from.span), &from.text, known));
        };
        let shown = PathBuf::from(&from.text);
        let absolute = Path::new(Source::BUILT_IN).join(&from.text);
        if let Some(&file) = self.seen.get(&absolute) {
            return file;
        }
        let source =
            SourceId::push(self.reader.sources, Source::new(shown, absolute.clone(), text));
        let file = self.parse(source, vec![]);
        self.seen.insert(absolute, file);
        file
    }
}

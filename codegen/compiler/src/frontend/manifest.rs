//! `Lingo.toml`, which names a package's programs, its library and what it depends on.
//! `docs/packages.md` is its manual.

use std::path::{Component, Path, PathBuf};

use lfc_model::{Diagnostic, Files, Property, SourceId, Sources, Span, Text, Value, ValueKind};
use semver::{Version, VersionReq};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::toml_source::TomlSource;

/// The name of the file.
pub const MANIFEST: &str = "Lingo.toml";
/// Below the manifest's folder, where its dependencies are put.
pub const FETCHED: &str = "build/lfc_include";

const GIT_KEYS: [&str; 3] = ["branch", "tag", "rev"];
const ORIGIN_KEYS: [&str; 3] = ["git", "tarball", "path"];

/// What a `Lingo.toml` says.
#[derive(Clone, Debug)]
pub struct Manifest {
    /// The folder that it is in.
    pub root: PathBuf,
    /// The package's.
    pub version: Option<Version>,
    /// In the order of the file.
    pub apps: Vec<App>,
    /// Below `root`, the folder in which `<package/File.lf>` is looked for.
    pub library: PathBuf,
    /// For the files in that folder.
    pub library_properties: Vec<Property>,
    /// In the order of their names.
    pub dependencies: Vec<Dependency>,
}

/// One of a package's programs.
#[derive(Clone, Debug)]
pub struct App {
    /// By which a command can choose it. As in Lingo, several may have one name.
    pub name: String,
    /// Below the manifest's folder.
    pub main: PathBuf,
    /// For its main file, which beats them.
    pub properties: Vec<Property>,
}

/// A package that another needs.
#[derive(Clone, Debug)]
pub struct Dependency {
    /// As imports use it.
    pub name: Text,
    /// The versions that will do, and where that is written.
    pub versions: Option<(VersionReq, Span)>,
    /// Where it comes from.
    pub origin: Origin,
    /// The URL or the path.
    pub place: Text,
}

/// A kind of place that a package comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// With `branch`, `tag` or `rev` and its value, or else the repository's default branch.
    Git(Option<(&'static str, String)>),
    /// A `.tar.gz` file.
    Tarball,
    /// A folder, which is used where it is.
    Path,
}

/// The nearest manifest in a folder or above it.
pub fn find(folder: &Path, files: &dyn Files) -> Option<PathBuf> {
    folder.ancestors().map(|it| it.join(MANIFEST)).find(|it| files.canonical(it).is_ok())
}

/// Whether a path stays in the folder that it starts from, as far as its words tell.
pub fn stays_inside(path: &Path) -> bool {
    let step = |depth: usize, part| match part {
        Component::Normal(_) => Some(depth + 1),
        Component::CurDir => Some(depth),
        Component::ParentDir => depth.checked_sub(1),
        Component::RootDir | Component::Prefix(_) => None,
    };
    path.components().try_fold(0, step).is_some()
}

impl Manifest {
    /// Gives `None` after adding an error to `report`.
    pub fn read(
        path: &Path,
        files: &dyn Files,
        sources: &mut Sources,
        report: &mut Vec<Diagnostic>,
    ) -> Option<Self> {
        let source = super::read(path, files, sources).map_err(|it| report.push(it)).ok()?;
        let root =
            files.canonical(&path.with_file_name(".")).unwrap_or(sources[source].folder().into());
        Reader { source, report }
            .manifest(root, &sources[source].text)
            .map_err(|it| report.push(it))
            .ok()
    }
}

type Item<'a> = Spanned<DeValue<'a>>;
type Outcome<T> = Result<T, Diagnostic>;

struct Reader<'a> {
    source: SourceId,
    report: &'a mut Vec<Diagnostic>,
}

impl TomlSource for Reader<'_> {
    fn source(&self) -> SourceId {
        self.source
    }
}

impl Reader<'_> {
    fn text(&self, item: &Item) -> Outcome<Text> {
        let text =
            item.get_ref().as_str().filter(|it| !it.is_empty() && !it.contains(char::is_control));
        let text =
            text.ok_or_else(|| self.error("expected one line of text in quotes", item.span()))?;
        Ok(Text { text: text.into(), span: self.span(item.span()) })
    }

    fn unknown_keys(&self, table: &DeTable, known: &[&str]) -> Vec<Diagnostic> {
        let unknown = table.keys().filter(|key| !known.contains(&key.get_ref().as_ref()));
        let describe = |key: &Spanned<std::borrow::Cow<str>>| {
            let error = self.error(format!("unknown key `{}`", key.get_ref()), key.span());
            error.suggest(key.get_ref(), known.iter().copied())
        };
        unknown.map(describe).collect()
    }

    /// Lingo has had many keys, so only one that is nearly a known one is worth a word.
    fn warn_of_typos(&mut self, table: &DeTable, known: &[&str]) {
        let typos = self.unknown_keys(table, known).into_iter().filter(|it| it.help.is_some());
        self.report
            .extend(typos.map(|it| Diagnostic { severity: lfc_model::Severity::Warning, ..it }));
    }

    fn inner_path(&self, item: &Item) -> Outcome<PathBuf> {
        let path = PathBuf::from(self.text(item)?.text.replace('\\', "/"));
        match stays_inside(&path) {
            true => Ok(lfc_model::normalize(&path)),
            false => Err(self.error("this path leaves the package", item.span())),
        }
    }

    fn manifest(&mut self, root: PathBuf, text: &str) -> Outcome<Manifest> {
        let document = self.document(text)?;
        let document = document.get_ref();
        self.warn_of_typos(document, &["package", "app", "lib", "dependencies"]);
        let Some(package) = document.get("package") else {
            let error = self.error("this manifest has no `[package]`", 0..0);
            return Err(
                error.help("begin it with `[package]`, and a line such as `name = \"robot\"`")
            );
        };
        let version = self.table(package, "[package]")?.get("version").map(|it| self.version(it));
        let (library, library_properties) = self.library(document.get("lib"))?;
        let dependencies = document.get("dependencies").map(|it| self.table(it, "[dependencies]"));
        let dependencies = dependencies.transpose()?.into_iter().flatten();
        let mut dependencies: Vec<_> =
            dependencies.map(|(name, it)| self.dependency(name, it)).collect::<Outcome<_>>()?;
        dependencies.sort_by(|one, other| one.name.text.cmp(&other.name.text));
        let apps = document.get("app").map_or(Ok(vec![]), |it| self.apps(it))?;
        let version = version.transpose()?;
        Ok(Manifest { root, version, apps, library, library_properties, dependencies })
    }

    /// Lingo also takes `1.2`.
    fn version(&self, item: &Item) -> Outcome<Version> {
        let text = self.text(item)?.text;
        let mut versions =
            ["", ".0", ".0.0"].iter().filter_map(|it| format!("{text}{it}").parse().ok());
        versions
            .next()
            .ok_or_else(|| self.error("expected a version such as \"1.2.0\"", item.span()))
    }

    fn library(&mut self, item: Option<&Item>) -> Outcome<(PathBuf, Vec<Property>)> {
        let table = item.map(|it| self.table(it, "[lib]")).transpose()?;
        table.inspect(|it| self.warn_of_typos(it, &["location", "properties"]));
        let location = table.and_then(|it| it.get("location")).map(|it| self.inner_path(it));
        let properties = self.properties(table.and_then(|it| it.get("properties")))?;
        let paths = properties.iter().flat_map(|it| it.value.items());
        if let Some(path) =
            paths.into_iter().find(|it| it.text().is_some_and(|it| !stays_inside(it.as_ref())))
        {
            return Err(Diagnostic::error("this path leaves the package").at(path.span));
        }
        Ok((location.transpose()?.unwrap_or("src/lib".into()), properties))
    }

    fn apps(&mut self, item: &Item) -> Outcome<Vec<App>> {
        let wrong = || self.error("each program is in a table headed `[[app]]`", item.span());
        let mut apps: Vec<App> = vec![];
        for item in item.get_ref().as_array().ok_or_else(wrong)? {
            let table = self.table(item, "[[app]]")?;
            self.warn_of_typos(table, &["name", "main", "properties"]);
            // Lingo's first releases had the second name.
            let main =
                table.get("main").or(table.get("main_reactor")).map(|it| self.inner_path(it));
            let main = main.transpose()?.unwrap_or("src/Main.lf".into());
            let name = match table.get("name") {
                Some(name) => self.text(name)?.text,
                None => main.file_stem().unwrap_or_default().to_string_lossy().into(),
            };
            apps.push(App { name, main, properties: self.properties(table.get("properties"))? });
        }
        Ok(apps)
    }

    fn properties(&self, item: Option<&Item>) -> Outcome<Vec<Property>> {
        let table = item.map(|it| self.table(it, "[lib.properties]")).transpose()?;
        let property = |(key, value): (&Spanned<std::borrow::Cow<str>>, &Item)| {
            let name = Text { text: key.get_ref().to_string(), span: self.span(key.span()) };
            Ok(Property { name, value: self.value(value)? })
        };
        table.into_iter().flatten().map(property).collect()
    }

    fn value(&self, item: &Item) -> Outcome<Value> {
        let kind = match item.get_ref() {
            DeValue::String(text) => {
                time(text).map_or(ValueKind::Text(text.to_string()), ValueKind::Time)
            }
            DeValue::Integer(number) => ValueKind::Text(number.to_string()),
            DeValue::Float(number) => ValueKind::Text(number.to_string()),
            DeValue::Boolean(value) => ValueKind::Bool(*value),
            DeValue::Array(items) => {
                ValueKind::List(items.iter().map(|it| self.value(it)).collect::<Outcome<_>>()?)
            }
            DeValue::Table(_) => ValueKind::Table(self.properties(Some(item))?),
            DeValue::Datetime(_) => return Err(self.error("no property is a date", item.span())),
        };
        Ok(Value { kind, span: self.span(item.span()) })
    }

    fn dependency(
        &self,
        name: &Spanned<std::borrow::Cow<str>>,
        item: &Item,
    ) -> Outcome<Dependency> {
        let name = Text { text: name.get_ref().to_string(), span: self.span(name.span()) };
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
        if name.text.is_empty() || !name.text.chars().all(is_allowed) {
            let error = Diagnostic::error("a package's name has only letters, digits, `-` and `_`");
            return Err(error.at(name.span));
        }
        let table =
            self.table(item, &format!("{name} = {{ git = \"https://...\", tag = \"v1.0\" }}"))?;
        // A misspelt `tag` would fetch other code than was meant.
        let known = [&ORIGIN_KEYS[..], &GIT_KEYS, &["version"]].concat();
        self.unknown_keys(table, &known).into_iter().next().map_or(Ok(()), Err)?;

        let one_of = |keys: [&'static str; 3]| {
            let mut given = keys.into_iter().filter_map(|key| Some((key, table.get(key)?)));
            match (given.next(), given.next()) {
                (Some((one, _)), Some((other, at))) => {
                    Err(self.error(format!("`{name}` has both `{one}` and `{other}`"), at.span()))
                }
                (first, _) => first.map(|(key, it)| Ok((key, self.text(it)?))).transpose(),
            }
        };
        let Some((key, place)) = one_of(ORIGIN_KEYS)? else {
            let error = Diagnostic::error(format!("`{name}` does not say where it comes from"));
            return Err(error.at(name.span).help("give it `git`, `tarball` or `path`"));
        };
        let origin = match (key, one_of(GIT_KEYS)?) {
            ("git", chosen) => Origin::Git(chosen.map(|(key, it)| (key, it.text))),
            (_, Some((key, value))) => {
                return Err(Diagnostic::error(format!("`{key}` goes with `git`")).at(value.span));
            }
            ("tarball", None) => Origin::Tarball,
            (_, None) => Origin::Path,
        };
        let versions = table.get("version").map(|item| {
            let wrong =
                |_| self.error("expected versions such as \">=1.2\" or \"^1\"", item.span());
            Ok((self.text(item)?.text.parse().map_err(wrong)?, self.span(item.span())))
        });
        Ok(Dependency { name, versions: versions.transpose()?, origin, place })
    }
}

/// Of a text such as `10 ms`.
fn time(text: &str) -> Option<i64> {
    let (amount, unit) = text.split_once(' ')?;
    amount.parse::<f64>().ok()?;
    lfc_program::units::times(amount, lfc_program::units::nanoseconds(unit)?).ok()
}

//! Finds ROS 2's `.msg` and `.srv` files, and writes what is imported from one as LF.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use lfc_model::{Diagnostic, LanguageRef, Source, SourceId, Span, Text, Wrapper};
use lfc_ros_messages::{Definition, Field, Kind, Shape, bundled};

use crate::frontend::limits::TYPE_DEPTH;
use crate::frontend::reading::{Reader, Wanted};

/// A larger default is not written out.
const MOST_ITEMS: usize = 100_000;

/// What a program has read of them.
#[derive(Default)]
pub(crate) struct Interfaces {
    /// By names such as `geometry_msgs/msg/Twist`. `None` after an error.
    files: HashMap<String, Option<Rc<Interface>>>,
    /// For each message, its struct's name.
    names: HashMap<String, String>,
}

pub(crate) struct Interface {
    pub source: SourceId,
    definitions: Vec<Definition>,
}

/// Where to look, and whom to tell.
pub(crate) struct Search<'a, 'r> {
    pub reader: &'a mut Reader<'r>,
    pub languages: &'a [LanguageRef],
    /// Those that may hold a package's own, after the folders above the file that needs it.
    pub folders: Vec<PathBuf>,
}

/// Such as `geometry_msgs/msg/Twist`, from the end of a path.
pub(crate) fn name_of(path: &Path) -> Option<String> {
    let (kind, folder) = (path.extension()?.to_str()?, path.parent()?);
    let (package, name) = (folder.parent()?.file_name()?.to_str()?, path.file_stem()?.to_str()?);
    folder.ends_with(kind).then(|| format!("{package}/{kind}/{name}"))
}

fn last_word(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

fn span_of(source: SourceId, place: &std::ops::Range<usize>) -> Span {
    Span { source, start: place.start, end: place.end }
}

impl Search<'_, '_> {
    /// The same in every program, whatever its languages.
    fn free(&self, name: &str) -> String {
        let is_reserved =
            |it: &LanguageRef| it.traits().reserved_words.contains(&name) || it.reserves(name);
        if self.languages.iter().any(is_reserved) { format!("{name}_") } else { name.into() }
    }

    fn read(&mut self, name: &str, beside: &Path, at: Span) -> Option<SourceId> {
        let file = Path::new(name).with_extension(name.split('/').nth(1).unwrap_or_default());
        let folders = beside.ancestors().skip(1).chain(self.folders.iter().map(PathBuf::as_path));
        let found = folders
            .map(|it| it.join(&file))
            .find_map(|it| self.reader.files.canonical(&it).ok().map(|_| it));
        if let Some(path) = found {
            return self.reader.read(&path, Wanted { path: &path, shown: &path, at: Some(at) });
        }
        let Some(text) = bundled::text(name) else {
            let error = Diagnostic::error(format!("cannot find `{}`", file.display())).at(at);
            let error = error.help("put its package beside the program, or in `AMENT_PREFIX_PATH`");
            return self.reader.report.fail(error.suggest(name, bundled::names()));
        };
        Some(SourceId::push(
            self.reader.sources,
            Source::new(file.clone(), Path::new(Source::BUILT_IN).join(file), &text),
        ))
    }
}

impl Interfaces {
    /// The nearest to the file `beside`, unless one of this name has been read.
    pub(crate) fn open(
        &mut self,
        name: &str,
        beside: &Path,
        at: Span,
        search: &mut Search,
    ) -> Option<Rc<Interface>> {
        let read = || {
            let source = search.read(name, beside, at)?;
            let definitions = Definition::parse(name, &search.reader.sources[source].text);
            let definitions = definitions.map_err(|(place, cause)| {
                search.reader.report.add(Diagnostic::error(cause).at(span_of(source, &place)))
            });
            Some(Rc::new(Interface { source, definitions: definitions.ok()? }))
        };
        self.files.entry(name.into()).or_insert_with(read).clone()
    }

    /// A program has one struct of each name, so a later message gets its package's before its own.
    fn struct_name(&mut self, message: &str, search: &Search) -> String {
        if !self.names.contains_key(message) {
            let (own, package) =
                (search.free(last_word(message)), message.split('/').next().unwrap_or_default());
            let is_taken = self.names.values().any(|it| *it == own);
            self.names
                .insert(message.into(), if is_taken { format!("{package}_{own}") } else { own });
        }
        self.names[message].clone()
    }

    /// A file that declares what is imported, and the name that it has there.
    pub(crate) fn write(
        &mut self,
        interface: &Interface,
        wanted: &Text,
        search: &mut Search,
    ) -> Option<(Wrapper, String)> {
        let start = span_of(interface.source, &(0..0));
        let mut writer = Writer {
            interfaces: self,
            search,
            file: Wrapper::default(),
            written: HashSet::new(),
            items: 0,
        };
        writer.file.write(start, "target Polyglot");
        let mut known = vec![];
        for definition in &interface.definitions {
            let own = last_word(&definition.name);
            let default = format!("{own}_DEFAULT");
            if wanted.text == own || wanted.text == default {
                let ty = writer.declare(definition, interface.source, 0)?;
                if wanted.text == own {
                    return Some((writer.file, ty));
                }
                let value = writer.default_of(definition, wanted.span)?;
                writer.file.write(start, format!("const {default}: {ty} = {value}"));
                return Some((writer.file, default));
            }
            for constant in &definition.constants {
                let names = [constant.name.clone(), format!("{own}_{}", constant.name)];
                if names.contains(&wanted.text) {
                    let (ty, value) =
                        (constant.kind.portable()?, writer.value(constant, wanted.span)?);
                    writer.file.write(
                        span_of(interface.source, &constant.place),
                        format!("const {wanted}: {ty} = {value}"),
                    );
                    return Some((writer.file, wanted.text.clone()));
                }
                known.extend(names);
            }
            known.splice(..0, [own.into(), default]);
        }
        let error = Diagnostic::error(format!("this file has no `{wanted}`")).at(wanted.span);
        let types = Vec::from_iter(
            interface.definitions.iter().map(|it| format!("`{}`", last_word(&it.name))),
        );
        let error = error.note(format!("it defines {}", types.join(" and ")));
        search.reader.report.fail(error.suggest(&wanted.text, known.iter().map(String::as_str)))
    }
}

struct Writer<'w, 'a, 'r> {
    interfaces: &'w mut Interfaces,
    search: &'w mut Search<'a, 'r>,
    file: Wrapper,
    written: HashSet<String>,
    /// In the default so far.
    items: usize,
}

fn quote(text: &str) -> String {
    let escape = |it: char| match it {
        '"' | '\\' => format!("\\{it}"),
        _ if it.is_ascii_control() => format!("\\{:03o}", it as u8),
        _ => it.into(),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}

impl Writer<'_, '_, '_> {
    /// Writes its struct, after those of its fields. Returns the struct's name.
    fn declare(
        &mut self,
        definition: &Definition,
        source: SourceId,
        depth: usize,
    ) -> Option<String> {
        let (name, start) =
            (self.interfaces.struct_name(&definition.name, self.search), span_of(source, &(0..0)));
        if !self.written.insert(name.clone()) {
            return Some(name);
        }
        let (mut lines, beside) =
            (vec![], self.search.reader.sources[source].absolute_path.clone());
        for field in &definition.fields {
            let at = span_of(source, &field.place);
            let item = match &field.kind {
                Kind::Message(message) => {
                    self.search.reader.report.limit(TYPE_DEPTH, depth + 1, at)?;
                    let inner = self.interfaces.open(message, &beside, at, self.search)?;
                    self.declare(&inner.definitions[0], inner.source, depth + 1)?
                }
                kind => kind.portable()?.to_string(),
            };
            let suffix = match field.shape {
                Shape::One => String::new(),
                Shape::Fixed(length) => format!("[{length}]"),
                Shape::List(_) => "[]".into(),
            };
            lines.push((at, format!("  {}: {item}{suffix},", self.search.free(&field.name))));
        }
        self.file.write(
            start,
            format!("@ros_message({})\nstruct {name} {{", quote(&definition.summary())),
        );
        lines.into_iter().for_each(|(at, line)| self.file.write(at, line));
        self.file.write(start, "}");
        Some(name)
    }

    fn default_of(&mut self, definition: &Definition, at: Span) -> Option<String> {
        let values = definition
            .fields
            .iter()
            .map(|field| self.value(field, at))
            .collect::<Option<Vec<_>>>()?;
        Some(format!("{{{}}}", values.join(", ")))
    }

    fn value(&mut self, field: &Field, at: Span) -> Option<String> {
        let count = match field.shape {
            Shape::One => 1,
            Shape::Fixed(length) => length as usize,
            Shape::List(_) => field.default.as_ref().map_or(0, Vec::len),
        };
        self.items += count;
        if self.items > MOST_ITEMS {
            return self.search.reader.report.fail(
                Diagnostic::error("this default has over 100,000 values, or contains itself")
                    .at(at),
            );
        }
        let mut item = |index: usize| {
            let given = field.default.as_ref().map(|items| items[index].as_str());
            Some(match &field.kind {
                Kind::Text(_) => quote(given.unwrap_or_default()),
                Kind::Primitive(it) => {
                    given.unwrap_or(if it.number.is_some() { "0" } else { "false" }).into()
                }
                Kind::Message(name) => {
                    let inner = self.interfaces.files.get(name)?.clone()?;
                    self.default_of(&inner.definitions[0], at)?
                }
            })
        };
        let items = (0..count).map(&mut item).collect::<Option<Vec<_>>>()?.join(", ");
        Some(if field.shape == Shape::One { items } else { format!("[{items}]") })
    }
}

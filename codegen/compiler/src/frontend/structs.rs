//! Resolves structs, and types in the portable spelling.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use lfc_model::{Diagnostic, FileId, LanguageRef};
use lfc_program::{Field, Number, Portable, Struct};

use crate::frontend::limits::{FIELDS, TYPE_DEPTH, VALUE_BYTES};
use crate::frontend::literals;
use crate::frontend::report::{Report, repeated};
use crate::frontend::scopes::{FileScope, MAIN_FILE, Scopes, Symbol, check_reserved};
use crate::frontend::syntax::Node;

pub(crate) struct Structs<'a> {
    scopes: &'a Scopes<'a>,
    report: &'a Report,
    /// By position in [`Scopes::structs`]. `None` for one that has an error.
    resolved: RefCell<HashMap<usize, Option<Arc<Struct>>>>,
    /// Those being resolved, the outermost first.
    open: RefCell<Vec<usize>>,
}

impl<'a> Structs<'a> {
    pub(crate) fn new(scopes: &'a Scopes<'a>, report: &'a Report) -> Self {
        let structs =
            Self { scopes, report, resolved: RefCell::default(), open: RefCell::default() };
        let mut by_name = HashMap::new();
        for (index, &(file, node)) in scopes.structs.iter().enumerate() {
            let Some(resolved) = structs.resolve(index, node) else { continue };
            let name = node.name();
            let first = by_name.entry(name.text()).or_insert((resolved.clone(), file, name));
            if first.0 != resolved && first.1 != file {
                let message = format!("two different structs are called `{}`", name.text());
                let error = repeated(message, first.2.span(), name.span());
                report.add(error.help("rename one, or declare it once and import it"));
            }
        }
        structs.check_reserved_words();
        structs
    }

    /// The structs in a file's scope and those that they use, each after the ones that it uses.
    pub(crate) fn seen_by(&self, file: &FileScope) -> Vec<Arc<Struct>> {
        fn visit(ty: &Portable, names: &mut BTreeSet<String>, seen: &mut Vec<Arc<Struct>>) {
            match ty {
                Portable::Array(item, _) | Portable::List(item) => visit(item, names, seen),
                Portable::Struct(definition) if names.insert(definition.name.clone()) => {
                    definition.fields.iter().for_each(|field| visit(&field.ty, names, seen));
                    seen.push(definition.clone());
                }
                _ => {}
            }
        }
        let (mut names, mut seen) = (BTreeSet::new(), vec![]);
        for definition in file.structs().filter_map(|(_, index)| self.get(index)) {
            visit(&Portable::Struct(definition), &mut names, &mut seen);
        }
        seen
    }

    /// The struct or built-in type that `name` stands for in a file.
    pub(crate) fn named(&self, file: FileId, name: &str) -> Option<Portable> {
        match self.scopes.file(file).lookup(name) {
            Some(Symbol::Struct(index)) => self.get(index).map(Portable::Struct),
            _ => Portable::named(name),
        }
    }

    /// A `type` node that has to be in the portable spelling. `why` explains that.
    pub(crate) fn portable(&self, file: FileId, ty: Node, why: &str) -> Option<Portable> {
        let plain = ty.optional("name").filter(|_| !ty.has("pointer") && !ty.has("type_argument"));
        let symbol = plain.and_then(|name| self.scopes.file(file).lookup(name.text()));
        let item = match (symbol, plain.and_then(|name| Portable::named(name.text()))) {
            (Some(Symbol::Struct(index)), _) => Portable::Struct(self.resolve(index, ty)?),
            (_, Some(built_in)) => built_in,
            (Some(Symbol::Broken), _) => return None,
            _ if self.report.is_full() => return None,
            _ => return self.report.fail(self.not_portable(file, ty).note(why)),
        };
        self.with_suffixes(item, ty)
    }

    /// Applies the array suffixes of a `type` node, from left to right.
    pub(crate) fn with_suffixes(&self, mut item: Portable, ty: Node) -> Option<Portable> {
        let suffixes = ty.all("array");
        self.report.limit(TYPE_DEPTH, depth(&item) + suffixes.len(), ty.span())?;
        for suffix in suffixes {
            item = match suffix.optional("length") {
                Some(length) => Portable::Array(item.into(), array_length(length, self.report)?),
                None => Portable::List(item.into()),
            };
            self.report.limit(VALUE_BYTES, least_size(&item), ty.span())?;
        }
        Some(item)
    }

    fn get(&self, index: usize) -> Option<Arc<Struct>> {
        self.resolved.borrow().get(&index)?.clone()
    }

    fn resolve(&self, index: usize, used_at: Node) -> Option<Arc<Struct>> {
        if let Some(known) = self.resolved.borrow().get(&index) {
            return known.clone();
        }
        let (file, node) = self.scopes.structs[index];
        if self.open.borrow().contains(&index) {
            let name = node.name().text();
            let error = Diagnostic::error(format!("the struct `{name}` contains itself"));
            return self.report.fail(error.at(used_at.span()));
        }
        self.report.limit(TYPE_DEPTH, self.open.borrow().len() + 1, used_at.span())?;
        self.open.borrow_mut().push(index);
        let resolved = self.read(file, node).map(Arc::new);
        self.open.borrow_mut().pop();
        self.resolved.borrow_mut().insert(index, resolved.clone());
        resolved
    }

    fn read(&self, file: FileId, node: Node) -> Option<Struct> {
        let (name, span) = (node.name().text(), node.name().span());
        if Portable::named(name).is_some() {
            return self
                .report
                .fail(Diagnostic::error(format!("`{name}` is a built-in type")).at(span));
        }
        let mut names = HashMap::new();
        let fields = node.all("field").into_iter().map(|field| {
            let (name, span) = (field.name().text(), field.name().span());
            if let Some(first) = names.insert(name, span) {
                self.report.add(repeated(format!("`{name}` is declared twice"), first, span));
            }
            let ty = self.portable(file, field.field("type"), "every language can use a struct")?;
            Some(Field { name: name.into(), ty })
        });
        let fields: Vec<_> = fields.collect::<Vec<_>>().into_iter().collect::<Option<_>>()?;
        if fields.is_empty() {
            return self
                .report
                .fail(Diagnostic::error("a struct needs at least one field").at(span));
        }
        let (mut count, mut size) = (0, 0);
        for Field { ty, .. } in &fields {
            (count, size) = (count + 1 + field_count(ty), size + least_size(ty));
            self.report.limit(FIELDS, count, span)?;
            self.report.limit(TYPE_DEPTH, 1 + depth(ty), span)?;
            self.report.limit(VALUE_BYTES, size, span)?;
        }
        Some(Struct { name: name.into(), fields })
    }

    fn not_portable(&self, file: FileId, ty: Node) -> Diagnostic {
        const HABITS: [(&str, &[&str]); 7] = [
            ("i32", &["int", "int32_t"]),
            ("i64", &["long", "int64_t", "bigint"]),
            ("u32", &["unsigned", "uint32_t"]),
            ("u64", &["size_t", "usize", "uint64_t"]),
            ("f32", &["float"]),
            ("f64", &["double", "number"]),
            ("bool", &["boolean"]),
        ];
        let name = ty.optional("name").map_or("", Node::text);
        let written = ty.text().split_whitespace().collect::<Vec<_>>().join(" ");
        let error = Diagnostic::error(format!("`{written}` is not a portable type")).at(ty.span());
        let known = built_in_names().chain(self.scopes.file(file).structs().map(|(name, _)| name));
        match HABITS.iter().find(|(_, habits)| habits.contains(&name)) {
            Some((portable, _)) => error.help(format!("write `{portable}` for `{name}`")),
            None => error
                .help("use `bool`, `i8` to `u64`, `f32`, `f64`, `time`, `string`, `bytes`, a struct, `T[]` or `T[n]`")
                .suggest(name, known),
        }
    }

    /// Each executable declares the structs of its files, and the main file is in all of them.
    fn check_reserved_words(&self) {
        let files = (0..self.scopes.files.len()).map(FileId::new);
        let of_files: Vec<_> = files.map(|file| self.scopes.languages_in(file)).collect();
        let mut viewers: HashMap<String, Vec<LanguageRef>> = HashMap::new();
        for (index, file) in self.scopes.files.iter().enumerate() {
            let languages = match index == MAIN_FILE.index() {
                true => of_files.concat(),
                false => of_files[index].clone(),
            };
            for definition in self.seen_by(file) {
                let known = viewers.entry(definition.name.clone()).or_default();
                for language in &languages {
                    known.extend(Some(*language).filter(|it| !known.contains(it)));
                }
            }
        }
        for &(_, node) in &self.scopes.structs {
            for &language in viewers.get(node.name().text()).into_iter().flatten() {
                for named in node.all("field").into_iter().chain([node]) {
                    check_reserved(named.name(), language, self.report);
                }
            }
        }
    }
}

pub(crate) fn array_length(length: Node, report: &Report) -> Option<u32> {
    match literals::count(length, "length", report)? {
        0 => report.fail(
            Diagnostic::error("an array needs at least one item")
                .at(length.span())
                .help("write `[]` for an array of any length"),
        ),
        length => Some(length),
    }
}

fn depth(ty: &Portable) -> usize {
    match ty {
        Portable::Array(item, _) | Portable::List(item) => 1 + depth(item),
        Portable::Struct(it) => 1 + it.fields.iter().map(|it| depth(&it.ty)).max().unwrap_or(0),
        _ => 0,
    }
}

fn field_count(ty: &Portable) -> usize {
    match ty {
        Portable::Array(item, _) | Portable::List(item) => field_count(item),
        Portable::Struct(it) => it.fields.iter().map(|it| 1 + field_count(&it.ty)).sum(),
        _ => 0,
    }
}

/// The bytes that the smallest value takes on the wire.
fn least_size(ty: &Portable) -> usize {
    match ty {
        Portable::Array(item, length) => least_size(item).saturating_mul(*length as usize),
        Portable::Struct(it) => it.fields.iter().map(|it| least_size(&it.ty)).sum(),
        _ => ty.wire_size().unwrap_or(size_of::<u64>()),
    }
}

pub(crate) fn built_in_names<'a>() -> impl Iterator<Item = &'a str> {
    ["bool", "time", "string", "bytes"].into_iter().chain(Number::ALL.map(Number::name))
}

//! Generates the source of one executable. Each class is a translation unit.

mod code;
mod creation;
mod declarations;
mod layouts;
mod literals;
mod members;
mod naming;
mod parts;
mod portable;
mod reactions;
mod saving;
mod types;
mod unit;
mod usage;
mod values;

use std::collections::{BTreeMap, HashSet};

pub use code::{Code, identifier, quote};
use lfc_backend::GeneratedFile;
use lfc_model::{ChildClass, ClassId, FileId, Sources, View};
use lfc_program::{Number, Portable};
pub use literals::integer;
pub use members::{LINK_MARK, NATIVE_MARK, mask_file};
pub use naming::check_names;

use self::types::declared_types;
use self::unit::Unit;
use self::usage::Usage;
use crate::{Dialect, defines_type, support};

/// What every class includes first.
const PROGRAM_HEADER: &str = "lf_program.h";
const TYPES_HEADER: &str = "lf_program_types.h";

/// The source of one executable, with the support library's.
pub fn emit(dialect: &dyn Dialect, view: &View, sources: &Sources) -> Vec<GeneratedFile> {
    let emitter = Emitter::new(dialect, view, sources);
    let mut files = support::files();
    files.extend(view.classes.iter().any(|it| it.saving.is_some()).then(support::saving_source));
    files.extend([emitter.program_header(), emitter.types_header(), emitter.main()]);
    files.extend(emitter.preambles.keys().map(|&id| emitter.file_preamble(id)));
    for index in 0..view.classes.len() {
        let unit = Unit::new(&emitter, ClassId::new(index));
        files.extend([unit.header(), unit.source()]);
    }
    files.extend(dialect.files());
    files
}

struct Emitter<'a> {
    dialect: &'a dyn Dialect,
    view: &'a View,
    sources: &'a Sources,
    /// One for each class.
    names: Vec<ClassNames>,
    /// For each file that has preambles, the name of their header.
    preambles: BTreeMap<FileId, String>,
    usage: Usage,
    /// See [`portable::all_types`].
    types: Vec<Portable>,
}

struct ClassNames {
    /// What the class's identifiers start with: `_source`, as in `_source_out_t`.
    prefix: String,
    /// Below `include/`.
    header: String,
}

impl<'a> Emitter<'a> {
    fn new(dialect: &'a dyn Dialect, view: &'a View, sources: &'a Sources) -> Self {
        let mut taken: HashSet<_> = support::header_stems().collect();
        // A name is taken with each of the endings that it will be given.
        let mut unique = |name: String, endings: &[String]| {
            let numbered = (2..).map(|number| format!("{name}{number}"));
            let forms = |it: &str| -> Vec<_> {
                endings.iter().map(|ending| format!("{it}{ending}")).chain([it.into()]).collect()
            };
            let mut candidates = std::iter::once(name.clone()).chain(numbered);
            let free = candidates.find(|it| forms(it).iter().all(|form| !taken.contains(form)));
            let free = free.expect("numbers do not run out");
            taken.extend(forms(&free));
            free
        };
        let file_name = |text: &str| text.replace(['"', '\\', '/', '\n'], "_");
        let stem = |id: &FileId| {
            let path = &sources[view.files[id].source].path;
            file_name(&path.file_stem().unwrap_or_default().to_string_lossy())
        };
        let mut names = vec![];
        for (index, class) in view.classes.iter().enumerate() {
            let (name, role) = (&class.reactor.name.text, if index == 0 { "_main" } else { "" });
            let ports = class.reactor.ports.iter().map(|port| port.name.text.as_str());
            let actions = class.reactor.actions.iter().map(|action| action.name.text.as_str());
            let types = ports.chain(actions).chain(["self"]).map(|it| format!("_{it}_t"));
            let prefix = format!("_{}{role}", identifier(name).to_lowercase());
            let prefix = unique(prefix, &types.collect::<Vec<_>>());
            let header =
                unique(format!("{}/{}", stem(&class.reactor.files[0]), file_name(name)), &[]);
            names.push(ClassNames { prefix, header: header + ".h" });
        }
        let with_preambles = view.files.iter().filter(|(_, file)| !file.preambles.is_empty());
        let preambles = with_preambles
            .map(|(id, _)| (*id, unique(format!("{}_preamble", identifier(&stem(id))), &[])))
            .collect();
        let (usage, types) = (Usage::of(view, sources), portable::all_types(view));
        Self { dialect, view, sources, names, preambles, usage, types }
    }

    fn code(&self, path: String) -> Code<'a> {
        Code::new(self.view, self.sources, path)
    }

    fn is_cpp(&self) -> bool {
        self.dialect.extension() != "c"
    }

    fn program_header(&self) -> GeneratedFile {
        let view = self.view;
        let mut code = self.code(format!("include/{PROGRAM_HEADER}"));
        code.line("/* The API, and the headers that the program asks for. */");
        code.guarded("program", |code| {
            let of_files = view.files.values().flat_map(|file| &file.preambles).map(|(_, it)| it);
            let of_classes = view.classes.iter().flat_map(|class| &class.reactor.preambles);
            if of_files.chain(of_classes).any(|it| defines_type(&it.text, "string")) {
                code.line("#define LF_PROGRAM_DEFINES_STRING");
            }
            code.include("lf_api.h");
            self.dialect.includes().iter().for_each(|header| code.include(header));
            if self.usage.halves || self.types.contains(&Portable::Number(Number::F16)) {
                code.include("lf_half.h");
            }
            let protos = view.property("protobufs").flat_map(|it| it.value.items());
            for proto in protos.filter_map(|it| std::path::Path::new(it.text()?).file_stem()) {
                code.include(&format!("{}.pb-c.h", proto.display()));
            }
        });
        code.finish()
    }

    fn types_header(&self) -> GeneratedFile {
        let mut code = self.code(format!("include/{TYPES_HEADER}"));
        code.line("/* The types and the constants that the program declares. */");
        code.guarded("program_types", |code| {
            let words = naming::declared_words(declared_types(self.view));
            let constants = self.view.constants.iter().map(|it| it.name.text.as_str());
            self.undefine(code, words.iter().map(String::as_str).chain(constants));
            portable::define_types(code, &self.types);
            for constant in &self.view.constants {
                portable::define_constant(code, constant, self.is_cpp());
            }
        });
        code.finish()
    }

    fn file_preamble(&self, id: FileId) -> GeneratedFile {
        let name = &self.preambles[&id];
        let mut code = self.code(format!("include/{name}.h"));
        code.guarded(name, |code| {
            // An editor reads it by itself.
            [PROGRAM_HEADER, TYPES_HEADER].into_iter().for_each(|it| code.include(it));
            for (_, preamble) in &self.view.files[&id].preambles {
                code.user_code(&self.dialect.rewrite(preamble));
            }
        });
        code.finish()
    }

    /// The files whose preambles a class sees: those of all that it contains, and then its own, each
    /// after those that it imports.
    fn add_files_within(&self, id: ClassId, seen: &mut HashSet<ClassId>, files: &mut Vec<FileId>) {
        if !seen.insert(id) {
            return;
        }
        let class = &self.view.classes[id];
        for child in &class.children {
            if let ChildClass::Local(child) = child {
                self.add_files_within(*child, seen, files);
            }
        }
        let mut new = self.view.imports_first(class.reactor.files.iter().rev().copied());
        new.retain(|id| !files.contains(id));
        files.extend(new);
    }

    fn main(&self) -> GeneratedFile {
        let mut code = self.code("lf_main.c".into());
        code.line("#include <stdio.h>\n\n#include \"lf_runtime.h\"\n");
        for ClassNames { prefix, .. } in &self.names {
            code.line(format!("lfrt_class {prefix}_lf_class(void);"));
        }
        let (main, count) = (&self.names[0].prefix, self.names.len());
        code.line(format!("void* {main}_lf_create(const lfrt_instance* instance);\n"));
        code.line(format!("static lfrt_class classes[{count}];"));
        let fields =
            format!("LFRT_VERSION, {}, classes, {count}, {main}_lf_create, NULL", self.view.index);
        code.line(format!("lfrt_module lf_this_module = {{{fields}}};\n"));
        code.block("lfrt_module* lf_module(void) {", "}", |code| {
            for (index, ClassNames { prefix, .. }) in self.names.iter().enumerate() {
                code.line(format!("classes[{index}] = {prefix}_lf_class();"));
            }
            code.line("return &lf_this_module;");
        });
        code.block("\nint main(int argc, char** argv) {", "}", |code| {
            code.line("return lfrt_main(lf_module(), argc, (const char* const*)argv);");
        });
        code.finish()
    }
}

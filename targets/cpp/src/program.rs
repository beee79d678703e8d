//! Lays a module out in files. One header declares every class. The standard headers take most of the
//! time to compile, so the classes share one source file too, unless a private preamble sets them apart.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use lfc_backend::GeneratedFile;
use lfc_model::{ClassId, Sources, Text, Type, View};
use lfc_program::{Number, Portable};
use lfc_target_c::{Code, identifier, quote};

use crate::class::Unit;
use crate::{preambles, types};

const HEADER: &str = "lf_program.hh";

pub(crate) struct Program<'a> {
    pub view: &'a View,
    pub sources: &'a Sources,
    /// For each class, its own.
    pub namespaces: Vec<String>,
    /// Whether code may ask a multiport which of its channels are present.
    pub watches_channels: bool,
}

impl<'a> Program<'a> {
    pub(crate) fn new(view: &'a View, sources: &'a Sources) -> Self {
        // With a word before it, no name is one of the support library's.
        let names = view
            .classes
            .iter()
            .map(|it| format!("lf_reactor_{}", identifier(&it.reactor.name.text)));
        let namespaces = names.map(unique(HashSet::new())).collect();
        let has_unseen_code = view.property("cmake-include").next().is_some();
        let watches_channels = has_unseen_code || mentions(view, "present_indices");
        Self { view, sources, namespaces, watches_channels }
    }

    pub(crate) fn unit(&self, id: ClassId) -> Unit<'_> {
        Unit::new(self, id)
    }

    fn units(&self) -> impl Iterator<Item = Unit<'_>> {
        (0..self.view.classes.len()).map(|index| self.unit(ClassId::new(index)))
    }

    fn source(&self, path: String) -> Code<'a> {
        let mut code = Code::new(self.view, self.sources, path);
        code.include(HEADER);
        code
    }

    pub(crate) fn files(&self) -> Vec<GeneratedFile> {
        let mut main = self.source("lf_main.cc".into());
        // Classes that have one preamble, by inheritance or as forms of one generic, define it once.
        let mut apart: BTreeMap<_, Vec<Unit>> = BTreeMap::new();
        for unit in self.units() {
            match preambles::private_of_class(self.view, unit.class).first() {
                Some(first) => apart.entry(first.span).or_default().push(unit),
                None => unit.define(&mut main),
            }
        }
        self.compare_links(&mut main);
        self.define_module(&mut main);

        let mut files = vec![self.header(), main.finish()];
        for units in apart.values() {
            let (mut code, mut seen) =
                (self.source(format!("{}.cc", units[0].namespace)), HashSet::new());
            let private =
                units.iter().flat_map(|it| preambles::private_of_class(self.view, it.class));
            private.filter(|it| seen.insert(it.span)).for_each(|it| code.user_code(it));
            units.iter().for_each(|unit| unit.define(&mut code));
            files.push(code.finish());
        }
        for (id, file) in &self.view.files {
            let private = preambles::private_of_file(self.view, file);
            if !private.is_empty() {
                let mut code = self.source(format!("lf_preamble_{}.cc", id.index()));
                private.into_iter().for_each(|it| code.user_code(it));
                files.push(code.finish());
            }
        }
        let mut paths = HashSet::new();
        files.extend(
            self.units().filter_map(header_for_bodies).filter(|it| paths.insert(it.path.clone())),
        );
        files
    }

    fn header(&self) -> GeneratedFile {
        let view = self.view;
        let mut code = Code::new(view, self.sources, format!("include/{HEADER}"));
        code.line("#pragma once\n");
        code.include("lf_api.hh");
        code.include("lf_module.hh");
        if self.has_halves() {
            code.include("lf_half.h");
        }
        let protos = view.property("protobufs").flat_map(|it| it.value.items());
        for stem in protos.filter_map(|it| Path::new(it.text()?).file_stem()) {
            code.include(&format!("{}.pb.h", stem.display()));
        }
        types::define_all(&mut code, view);
        preambles::public(view).into_iter().for_each(|it| code.user_code(it));
        let mut done = HashSet::new();
        self.units().for_each(|unit| unit.define_type_parameters(&mut code, &mut done));
        self.units().for_each(|unit| unit.name_types(&mut code));
        self.units().for_each(|unit| unit.declare(&mut code));
        code.finish()
    }

    /// Not every compiler has a type for them.
    fn has_halves(&self) -> bool {
        let view = self.view;
        let is_half = |ty: &Portable| ty.has_part(&|it| *it == Portable::Number(Number::F16));
        let of_classes = self.units().flat_map(|unit| unit.written_types());
        let mut written = of_classes.chain(view.constants.iter().map(|it| &it.ty));
        written.any(|ty: &Type| ty.portable.as_ref().is_some_and(is_half))
            || view.structs.iter().any(|it| it.fields.iter().any(|field| is_half(&field.ty)))
            || mentions(view, "lf_f16_t")
    }

    /// The ends of a connection whose type is not portable, where both are in this module.
    fn compare_links(&self, code: &mut Code) {
        let type_at = |(class, member)| self.unit(ClassId::new(class)).member_type(member);
        let senders = self.view.link_ends().filter(|(_, end)| end.sends);
        let senders: HashMap<_, _> = senders.map(|(place, end)| (end.link, place)).collect();
        for (to, end) in self.view.link_ends().filter(|(_, end)| !end.sends) {
            if let Some(&from) = senders.get(&end.link) {
                let (from, to) = (type_at(from), type_at(to));
                let message = quote("the ends of this connection have different types");
                code.at(
                    end.span,
                    format!("static_assert(std::is_same_v<{from}, {to}>, {message});"),
                );
            }
        }
    }

    fn define_module(&self, code: &mut Code) {
        let (count, index, main) = (self.namespaces.len(), self.view.index, &self.namespaces[0]);
        code.line(format!("\nstatic lfrt_class lf_classes[{count}];"));
        code.block("\nstatic void* lf_create_main(const lfrt_instance* instance) {", "}", |code| {
            code.line("void* self = nullptr;");
            code.line(format!(
                "lf_support::or_fail([&] {{ self = {main}::lf_create(instance, 0, {{}}); }});"
            ));
            code.line("return self;");
        });
        let fields = format!("LFRT_VERSION, {index}, lf_classes, {count}, lf_create_main, nullptr");
        code.line(format!("\nlfrt_module lf_this_module = {{{fields}}};"));
        code.block("\nextern \"C\" lfrt_module* lf_module() {", "}", |code| {
            for (index, namespace) in self.namespaces.iter().enumerate() {
                code.line(format!("lf_classes[{index}] = {namespace}::lf_describe();"));
            }
            code.line("return &lf_this_module;");
        });
        code.line(
            "\nint main(int argc, char** argv) { return lfrt_main(lf_module(), argc, argv); }",
        );
    }
}

/// Gives each name as it is, or with a number if it has been given before.
fn unique(mut taken: HashSet<String>) -> impl FnMut(String) -> String {
    move |name| {
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        let mut candidates = std::iter::once(name.clone()).chain(numbered);
        candidates.find(|it| taken.insert(it.clone())).expect("numbers do not run out")
    }
}

fn mentions(view: &View, word: &str) -> bool {
    let of_files = view.files.values().flat_map(|file| &file.preambles).map(|(_, code)| code);
    let reactors = view.classes.iter().map(|class| &class.reactor);
    let of_classes = reactors.flat_map(|it| it.preambles.iter().chain(it.bodies()));
    of_files.chain(of_classes).any(|code: &Text| code.text.contains(word))
}

/// As upstream, a reaction with no body is defined as `Name::Inner::name`, by a file that includes
/// `File/Name.hh`.
fn header_for_bodies(unit: Unit) -> Option<GeneratedFile> {
    unit.reactor.reactions.iter().find(|it| it.body.is_none())?;
    let Program { view, sources, .. } = unit.program;
    let file =
        sources[view.files[&unit.reactor.files[0]].source].path.file_stem()?.to_string_lossy();
    let (name, namespace) = (identifier(&unit.reactor.name.text), unit.namespace);
    let text = format!(
        "#pragma once\n\n#include \"{HEADER}\"\n\nnamespace {name} {{\nusing Inner = {namespace}::lf_Self;\n}}\n"
    );
    Some(GeneratedFile::plain(format!("include/{file}/{name}.hh"), text))
}

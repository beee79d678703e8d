//! The source file of one class.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};

use lfc_backend::GeneratedFile;
use lfc_model::{ChildClass, Class, ClassId, Item, Reactor, Span, Text, Type};

use super::code::Code;
use super::members::{ChildView, Slots};
use super::types::CType;
use super::usage::may_rewrite;
use super::{Emitter, PROGRAM_HEADER, TYPES_HEADER};
use crate::language::without_comments;
use crate::names::math_names_defined_in;

pub(crate) struct Unit<'a> {
    pub(super) emitter: &'a Emitter<'a>,
    pub id: ClassId,
    pub class: &'a Class,
    pub reactor: &'a Reactor,
    /// See [`ClassNames::prefix`](super::ClassNames::prefix).
    pub prefix: &'a str,
    /// One for each member.
    pub members: Vec<Slots<'a>>,
    pub child_views: Vec<ChildView>,
    pub(super) plain_names: OnceCell<BTreeSet<String>>,
}

impl<'a> Unit<'a> {
    pub(super) fn new(emitter: &'a Emitter<'a>, id: ClassId) -> Self {
        let class = &emitter.view.classes[id];
        let prefix = emitter.names[id.index()].prefix.as_str();
        let may_rewrite = may_rewrite(&class.reactor);
        let members =
            (0..class.members.len()).map(|it| Slots::new(emitter, id, it, &may_rewrite)).collect();
        let child_views = ChildView::all(class);
        Self {
            emitter,
            id,
            class,
            reactor: &class.reactor,
            prefix,
            members,
            child_views,
            plain_names: OnceCell::new(),
        }
    }

    pub(crate) fn c_type(&self, ty: &Type) -> CType {
        CType::of(self.emitter.view, self.class, ty)
    }

    pub(crate) fn self_type(&self) -> String {
        format!("{}_self_t", self.prefix)
    }

    pub(crate) fn member(&self, item: Item) -> Option<&Slots<'a>> {
        Some(&self.members[self.class.member(item)?])
    }

    pub(crate) fn source(&self) -> GeneratedFile {
        let extension = self.emitter.dialect.extension();
        let mut code = self.emitter.code(format!("reactors/{}.{extension}", &self.prefix[1..]));
        self.write_source(&mut code);
        code.finish()
    }

    fn write_source(&self, code: &mut Code) {
        let Emitter { dialect, names, .. } = self.emitter;
        code.line("#define LF_GENERATED_SOURCE");
        self.include_shared(code);
        self.define_type_parameters(code);

        // A preamble can define the types of state and ports, unless it uses the class's own.
        let preambles = &self.reactor.preambles;
        let names_class = |it: &Text| without_comments(&it.text).contains(self.prefix);
        let early = preambles.iter().position(names_class).unwrap_or(preambles.len());
        preambles[..early].iter().for_each(|it| code.user_code(&dialect.rewrite(it)));
        code.include(&names[self.id.index()].header);
        preambles[early..].iter().for_each(|it| code.user_code(&dialect.rewrite(it)));

        self.define_member_types(code);
        self.define_methods(code);
        self.define_bodies(code);
        let functions = [
            self.define_create_child(code),
            self.define_react(code),
            self.define_watchdog_expired(code),
            self.define_reset_state(code),
            self.define_destroy(code),
            self.define_save_state(code),
            self.define_restore_state(code),
        ];
        code.line("\nLF_BEGIN_C");
        self.define_create(code);
        code.block(format!("\nlfrt_class {}_lf_class(void) {{", self.prefix), "}", |code| {
            self.forget_masks(code);
            let types = if self.members.is_empty() { "NULL" } else { "lf_member_types" };
            let functions = functions.map(|name| name.unwrap_or("NULL")).join(", ");
            let count = self.members.len();
            code.line(format!("lfrt_class description = {{{types}, {count}, {functions}}};"));
            code.line("return description;");
        });
        code.line("LF_END_C");
    }

    /// Includes the API and the file-level preambles that the class sees.
    pub(crate) fn include_shared(&self, code: &mut Code) {
        let (emitter, mut files, mut seen) = (self.emitter, vec![], HashSet::new());
        let mut scopes = vec![self.id];
        while let Some(scope) = scopes.pop() {
            emitter.add_files_within(scope, &mut seen, &mut files);
            let arguments = emitter.view.classes[scope].type_arguments.iter();
            scopes.extend(arguments.map(|it| it.written_in).filter(|it| !seen.contains(it)));
        }
        // The type of a foreign child's port may come from any other file.
        let is_foreign = |child| matches!(self.class.children[child], ChildClass::Foreign { .. });
        let mut items = self.class.members.iter().map(|member| member.item);
        if items.any(|item| matches!(item, Item::ChildPort { child, .. } if is_foreign(child))) {
            files.splice(0..0, emitter.preambles.keys().rev().copied());
        }
        code.include(PROGRAM_HEADER);
        let of_files = files.iter().filter_map(|id| emitter.view.files.get(id));
        let preambles = of_files.flat_map(|file| &file.preambles).map(|(_, it)| it);
        let defined = preambles
            .chain(&self.reactor.preambles)
            .flat_map(|preamble| math_names_defined_in(&preamble.text, emitter.is_cpp()));
        for name in defined.collect::<BTreeSet<_>>() {
            code.line(format!(
                "#undef {name}\n#define {name} lf_own_{name} /* not that of math.h */"
            ));
        }
        code.include(TYPES_HEADER);
        let mut included = HashSet::new();
        let names = files.iter().filter_map(|id| emitter.preambles.get(id));
        names.filter(|&it| included.insert(it)).for_each(|it| code.include(&format!("{it}.h")));
    }

    /// Each with its argument, and the place of that.
    pub(crate) fn type_parameters(&self) -> impl Iterator<Item = (&Text, CType, Span)> {
        let view = self.emitter.view;
        let pairs = self.reactor.type_parameters.iter().zip(&self.class.type_arguments);
        pairs.map(|(parameter, it)| {
            (&parameter.name, CType::of(view, &view.classes[it.written_in], &it.ty), it.ty.span)
        })
    }

    fn define_type_parameters(&self, code: &mut Code) {
        for (Text { text: name, .. }, ty, span) in self.type_parameters() {
            if name != "defined" {
                code.line(format!("#undef {name}"));
            }
            if self.is_macro(name, &ty) {
                code.line(format!("#define {name} {}", ty.name().replace('\n', " ")));
            } else if self.global_names().all(|it| it != *name) {
                code.at(span, format!("typedef {};", ty.declare(name)));
            }
        }
    }

    /// Starts a function. Only there can a type parameter hide a struct that has its name.
    pub(crate) fn hide_structs(&self, code: &mut Code) {
        for (Text { text: name, .. }, ty, _) in self.type_parameters() {
            if self.global_names().any(|it| it == *name) && !self.is_macro(name, &ty) {
                code.line(format!("typedef LF_UNUSED {};", ty.declare(name)));
            }
        }
    }

    /// Defines a function that the runtime calls, with `self` in scope, and returns its name.
    pub(crate) fn define_callback<'n>(
        &self,
        code: &mut Code,
        (result, name, parameters): (&str, &'n str, &str),
        body: impl FnOnce(&mut Code),
    ) -> Option<&'n str> {
        let body = |code: &mut Code| {
            let self_type = self.self_type();
            code.line(format!("LF_UNUSED {self_type}* self = ({self_type}*)lf_self;"));
            self.hide_structs(code);
            body(code);
        };
        let open = format!("\nstatic {result} {name}(void* lf_self{parameters}) {{");
        // nvcc 12.0 cannot compile some functions whose whole body is the `try`.
        code.block(open, "}", |code| match self.emitter.is_cpp() {
            true => code.block("try {", "} catch (...) {\n  lf_fail_with_exception();\n}", body),
            false => body(code),
        });
        Some(name)
    }

    fn define_destroy(&self, code: &mut Code) -> Option<&'static str> {
        // The main reactor is the last to go.
        let statements = Some(self.emitter.dialect.on_finish());
        let statements = statements.filter(|it| !it.is_empty() && self.id.index() == 0)?;
        self.define_callback(code, ("void", "lf_destroy", ""), |code| code.lines(&statements))
    }
}

//! One class: a namespace with the names of its types, and `lf_Self`, whose members reactions see.

use std::collections::HashSet;

use lfc_model::{Class, ClassId, Method, Reactor, Text, Type};
use lfc_target_c::Code;

use crate::program::Program;
use crate::types;

#[derive(Clone, Copy)]
pub(crate) struct Unit<'a> {
    pub program: &'a Program<'a>,
    pub id: ClassId,
    pub class: &'a Class,
    pub reactor: &'a Reactor,
    pub namespace: &'a str,
}

/// The alias for the type of a parameter, a state variable, a port or an action. In the class, a
/// variable could hide a word of the type itself.
pub(crate) fn type_of(name: &Text) -> String {
    format!("lf_type_of_{name}")
}

impl<'a> Unit<'a> {
    pub(crate) fn new(program: &'a Program<'a>, id: ClassId) -> Self {
        let (class, namespace) = (&program.view.classes[id], &program.namespaces[id.index()]);
        Self { program, id, class, reactor: &class.reactor, namespace }
    }

    pub(crate) fn spell(self, ty: Option<&Type>) -> String {
        ty.map_or("void".into(), |ty| types::spell(self.program.sources, self.class, ty))
    }

    pub(crate) fn in_namespace(self, code: &mut Code, body: impl FnOnce(&mut Code)) {
        code.line(format!("\nnamespace {} {{", self.namespace));
        body(code);
        code.line(format!("}} // namespace {}", self.namespace));
    }

    fn variables(self) -> impl Iterator<Item = (&'a Text, Option<&'a Type>)> {
        let parameters = self.reactor.parameters.iter().map(|it| (&it.name, it.ty.as_ref()));
        parameters.chain(self.reactor.states.iter().map(|it| (&it.name, it.ty.as_ref())))
    }

    pub(crate) fn written_types(self) -> impl Iterator<Item = &'a Type> {
        let of_methods = self.reactor.methods.iter().flat_map(|method| {
            method.arguments.iter().map(|(_, ty)| ty).chain([&method.result]).flatten()
        });
        (self.variables().filter_map(|(_, ty)| ty))
            .chain(self.class.members.iter().filter_map(|it| it.ty.as_ref()))
            .chain(self.class.type_arguments.iter().map(|it| &it.ty))
            .chain(of_methods)
    }

    /// Each argument is spelled in the namespace where it is written, after that one's own.
    pub(crate) fn define_type_parameters(self, code: &mut Code, done: &mut HashSet<ClassId>) {
        if !done.insert(self.id) {
            return;
        }
        let pairs = self.reactor.type_parameters.iter().zip(&self.class.type_arguments);
        for (parameter, argument) in pairs {
            let (writer, name) = (self.program.unit(argument.written_in), &parameter.name);
            writer.define_type_parameters(code, done);
            let given = format!("lf_{name}_of_{}", self.namespace);
            let (outer, inner, ty) =
                (writer.namespace, self.namespace, writer.spell(Some(&argument.ty)));
            code.at(argument.ty.span, format!("namespace {outer} {{ using {given} = {ty}; }}"));
            code.line(format!("namespace {inner} {{ using {name} = {outer}::{given}; }}"));
        }
    }

    pub(crate) fn name_types(self, code: &mut Code) {
        let ports = self.reactor.ports.iter().map(|it| (&it.name, it.ty.as_ref()));
        let actions = self.reactor.actions.iter().map(|it| (&it.name, it.ty.as_ref()));
        self.in_namespace(code, |code| {
            for (name, ty) in self.variables().chain(ports).chain(actions) {
                let alias = format!("using {} = {};", type_of(name), self.spell(ty));
                code.at(ty.map_or(name.span, |ty| ty.span), alias);
            }
        });
    }

    pub(crate) fn declare(self, code: &mut Code) {
        self.in_namespace(code, |code| {
            code.line("// Null leaves a parameter its default.");
            code.block("struct lf_Arguments {", "};", |code| {
                for name in self.reactor.parameters.iter().map(|it| &it.name) {
                    code.line(format!(
                        "std::remove_reference_t<{}>* {name} = nullptr;",
                        type_of(name)
                    ));
                }
            });
            self.declare_child_ports(code);
            code.block("\nstruct lf_Self : lf_support::lf_Scope {", "};", |code| {
                self.declare_self(code)
            });
            code.line("\nvoid* lf_create(const lfrt_instance*, std::size_t, const lf_Arguments&);");
            code.line("lfrt_class lf_describe();");
        });
    }

    fn declare_self(self, code: &mut Code) {
        for name in self.reactor.parameters.iter().map(|it| &it.name) {
            code.at(name.span, format!("std::add_const_t<{}> {name};", type_of(name)));
        }
        for name in self.reactor.states.iter().map(|it| &it.name) {
            code.at(name.span, format!("{} {name};", type_of(name)));
        }
        for method in &self.reactor.methods {
            code.at(method.name.span, self.method_signature(method, "") + ";");
        }
        code.line("");
        self.declare_reactions(code);
        self.declare_lifecycle(code);
    }

    fn method_signature(self, method: &Method, scope: &str) -> String {
        let argument =
            |(name, ty): &(Text, Option<Type>)| format!("{} {name}", self.spell(ty.as_ref()));
        let arguments = method.arguments.iter().map(argument).collect::<Vec<_>>().join(", ");
        let qualifier = if method.is_const { " const" } else { "" };
        let result = self.spell(method.result.as_ref());
        format!("auto {scope}{}({arguments}){qualifier} -> {result}", method.name)
    }

    pub(crate) fn define(self, code: &mut Code) {
        self.in_namespace(code, |code| {
            for method in &self.reactor.methods {
                code.line("");
                code.at(method.name.span, self.method_signature(method, "lf_Self::") + " {");
                end_with_body(code, &method.body, "}");
            }
            self.define_reactions(code);
            self.define_instance(code);
            let react = self.define_react(code);
            let expired = self.define_watchdog_expired(code);
            let [create_child, reset, destroy, save, restore] = self.define_lifecycle(code);
            code.block("\nlfrt_class lf_describe() {", "}", |code| {
                let types = self.describe_members(code);
                let functions = [create_child, react, expired, reset, destroy, save, restore];
                let functions = functions.map(|it| it.unwrap_or("nullptr")).join(", ");
                code.line(format!(
                    "return {{{types}, {}, {functions}}};",
                    self.class.members.len()
                ));
            });
        });
        self.mark_members(code);
    }
}

/// Writes the user's code, and then `close` in the place of its `=}`.
pub(crate) fn end_with_body(code: &mut Code, body: &Text, close: &str) {
    code.user_code(body);
    code.at(lfc_model::Span { start: body.span.end, ..body.span }, close);
}

/// Defines a function that the runtime calls, with `lf_it` for the instance, and returns its name.
/// A `const char*` result is the reason for an exception. Otherwise an exception fails the run.
pub(crate) fn define_callback(
    code: &mut Code,
    (result, name, parameters): (&str, &'static str, &str),
    body: impl FnOnce(&mut Code),
) -> Option<&'static str> {
    code.block(format!("\nstatic {result} {name}(void* lf_given{parameters}) {{"), "}", |code| {
        code.line("auto& lf_it = *static_cast<lf_Instance*>(lf_given);");
        match result {
            "void" => code.block("lf_support::or_fail([&] {", "});", body),
            "void*" => {
                code.line("void* lf_result = nullptr;");
                code.block("lf_support::or_fail([&] {", "});\nreturn lf_result;", body);
            }
            _ => code.block("return lf_support::reason_of([&] {", "});", body),
        }
    });
    Some(name)
}

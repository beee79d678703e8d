//! A class as a C reactor.

use std::collections::BTreeSet;

use lfc_backend::{DEVICE_PARAMETER, Namespace, member_name};
use lfc_model::{Diagnostic, Guest, Imported, MemberNames, SourceId, Sources, Text, Wrapper};
use lfc_target_c::CCPP_TRAITS;

use crate::Compiled;
use crate::classes::{ClassId, Method, MethodId, Type};
use crate::llvm::{self, HEADER_BYTES};
use crate::program::Program;

/// The guest language of `.java` files.
pub struct MiniJava;

impl Guest for MiniJava {
    fn extension(&self) -> &'static str {
        "java"
    }

    fn import(
        &self,
        source: SourceId,
        sources: &Sources,
        name: &Text,
        bindings: &[&BTreeSet<String>],
        report: &mut Vec<Diagnostic>,
    ) -> Option<Imported> {
        let Compiled { program, warnings } =
            crate::compile(source, sources, || ()).map_err(|it| report.push(it)).ok()?;
        report.extend(warnings);
        let (source, classes) = (&sources[source], &program.classes);
        let Some(class) = classes.find(&name.text) else {
            let message = format!("`{}` has no class `{name}`", source.path.display());
            report.push(
                Diagnostic::error(message).at(name.span).suggest(&name.text, classes.names()),
            );
            return None;
        };
        let mut methods = classes.all[class].vtable.clone();
        methods.retain(|&id| has_ports(&classes.methods[id]));

        let namespace = Namespace::new("minijava", source, &name.text);
        let file = source.path.file_name().unwrap_or_default().to_string_lossy();
        let line = source.position(classes.all[class].name.span.start).line;
        let exports =
            llvm::Exports { prefix: &namespace.0, class, methods: &methods, file: &file, line };
        let attachments = vec![
            namespace.attach("class.ll", llvm::reactor(&program, &exports)),
            namespace.attach("reactor.h", header(&program, &methods, &namespace.0)),
        ];
        let writer = Writer {
            program: &program,
            namespace: &namespace,
            names: MemberNames::new(&[DEVICE_PARAMETER]),
            wrapper: Wrapper::default(),
        };
        Some(Imported {
            wrappers: vec![writer.reactor(class, &methods); bindings.len()],
            attachments,
        })
    }
}

/// An object cannot leave its heap.
fn has_ports(method: &Method) -> bool {
    let mut types = method.parameters.iter().map(|it| it.1).chain([method.result]);
    types.all(|it| !matches!(it, Type::Object(_)))
}

fn port_type(ty: Type) -> &'static str {
    match ty {
        Type::Int => "i32",
        Type::Boolean => "bool",
        Type::IntArray => "i32[]",
        _ => "bool[]",
    }
}

fn c_type(ty: Type) -> &'static str {
    match ty {
        Type::Int => "int32_t",
        Type::Boolean => "bool",
        _ => "MiniJavaArray*",
    }
}

fn header(program: &Program, methods: &[MethodId], prefix: &str) -> String {
    let mut text = format!(
        "{}\nMINIJAVA_EXTERN const MiniJavaClass {prefix};\n",
        include_str!("../runtime/reactor.h")
    );
    for method in methods.iter().map(|&id| &program.classes.methods[id]) {
        let parameters: String =
            method.parameters.iter().map(|it| format!(", {}", c_type(it.1))).collect();
        text += &format!(
            "MINIJAVA_EXTERN {} {prefix}_method_{}(void*{parameters});\n",
            c_type(method.result),
            method.slot
        );
    }
    text
}

struct Writer<'a> {
    program: &'a Program,
    namespace: &'a Namespace,
    names: MemberNames,
    wrapper: Wrapper,
}

impl Writer<'_> {
    fn claim(&mut self, wish: &str) -> String {
        self.names.claim(member_name(wish, &CCPP_TRAITS))
    }

    fn reactor(mut self, id: ClassId, methods: &[MethodId]) -> Wrapper {
        let classes = &self.program.classes;
        let (class, span) = (&classes.all[id], classes.all[id].name.span);

        self.wrapper.write(span, format!("target C\n\nreactor {}(", class.name));
        let mut settings = vec![];
        for field in class.fields.iter().filter(|it| !it.ty.is_reference()) {
            if classes.field(id, &field.name.text).is_some_and(|seen| seen.offset == field.offset) {
                let (name, offset) = (self.claim(&field.name.text), HEADER_BYTES + field.offset);
                let zero = if field.ty == Type::Int { "0" } else { "false" };
                self.wrapper.write(
                    field.name.span,
                    format!("    {name}: {} = {zero},", port_type(field.ty)),
                );
                let bytes = field.ty.bytes();
                settings.push((
                    field.name.span,
                    format!(
                        "    minijava_set_field((MiniJava*)self->lf_java, {offset}, &self->{name}, {bytes});"
                    ),
                ));
            }
        }
        let arities = methods.iter().map(|&it| classes.methods[it].parameters.len());
        let (inputs, roots) = (arities.clone().sum::<usize>(), 1 + arities.max().unwrap_or(0));
        let (header, prefix) = (self.namespace.path("reactor.h"), &self.namespace.0);
        self.wrapper.write(
            span,
            format!(
                ") {{\n  preamble {{=\n    #include \"{header}\"\n  =}}\n  state lf_java: void*\n"
            ),
        );
        self.wrapper.write(span, format!("  reaction(startup, reset) {{=\n    minijava_destroy((MiniJava*)self->lf_java);\n    self->lf_java = minijava_create(&{prefix}, {inputs}, {roots});"));
        settings.into_iter().for_each(|(span, line)| self.wrapper.write(span, line));
        self.wrapper.write(span, "  =}");

        let mut first_input = 0;
        for &id in methods {
            self.reaction(id, first_input);
            first_input += classes.methods[id].parameters.len();
        }
        // The name changes with the source, so a checkpoint of other classes is refused.
        let saved = format!("lf_{prefix}");
        self.wrapper.write(
            span,
            format!(
                "
  state {saved}: u8[_]

  @save method lf_pack() {{=
    self->{saved}.shape[0] = minijava_save((MiniJava*)self->lf_java, &self->{saved}.data);
  =}}

  @restore method lf_unpack() {{=
    if (!self->{saved}.data) return;
    minijava_destroy((MiniJava*)self->lf_java);
    self->lf_java = minijava_create(&{prefix}, {inputs}, {roots});
    minijava_restore((MiniJava*)self->lf_java, self->{saved}.data, self->{saved}.shape[0]);
  =}}

  reaction(shutdown) {{=
    minijava_destroy((MiniJava*)self->lf_java);
    free(self->{saved}.data);
  =}}
}}"
            ),
        );
        self.wrapper
    }

    fn reaction(&mut self, id: MethodId, first_input: usize) {
        let (method, line) = (&self.program.classes.methods[id], self.program.bodies[id].line);
        let (name, span) = (&method.name, method.name.span);
        let output = self.claim(&format!("{name}_result"));
        self.wrapper.write(span, format!("\n  output {output}: {}", port_type(method.result)));

        let (mut triggers, mut keeping, mut lending, mut arguments) =
            (vec![], vec![], vec![], String::new());
        for (position, (parameter, ty)) in method.parameters.iter().enumerate() {
            let (port, input, root) =
                (self.claim(&format!("{name}_{parameter}")), first_input + position, position + 1);
            self.wrapper.write(parameter.span, format!("  input {port}: {}", port_type(*ty)));
            let keep = match ty.element().map(Type::bytes) {
                None => {
                    arguments += &format!(", lf_java->inputs[{input}].value");
                    format!("minijava_keep(lf_java, {input}, {port}->value)")
                }
                Some(bytes) => {
                    arguments += &format!(", (MiniJavaArray*)lf_java->frame->roots[{root}]");
                    lending.push(format!(
                        "minijava_lend_array(lf_java, {input}, {root}, {bytes}, {line});"
                    ));
                    format!(
                        "minijava_keep_array(lf_java, {input}, {port}->value, {port}->length, {bytes})"
                    )
                }
            };
            keeping.push(format!("if ({port}->is_present) {keep};"));
            triggers.push(port);
        }
        if triggers.len() > 1 {
            keeping.push(format!(
                "if (!minijava_knows(lf_java, {first_input}, {})) return;",
                triggers.len()
            ));
        } else if triggers.is_empty() {
            triggers.push(self.claim(&format!("{name}_call")));
            self.wrapper.write(span, format!("  input {}: bool", triggers[0]));
        }

        let callee = format!("{}_method_{}", self.namespace.0, method.slot);
        let call = format!(
            "{} lf_result = {callee}(lf_java->frame->roots[0]{arguments});",
            c_type(method.result)
        );
        let set = match method.result.element().map(|it| (c_type(it), it.bytes())) {
            None => format!("lf_set({output}, lf_result);"),
            Some((element, bytes)) => format!(
                "if (lf_result) lf_set_array({output}, ({element}*)minijava_copy(lf_result, {bytes}), lf_result->length);"
            ),
        };
        let code = [
            vec!["MiniJava* lf_java = (MiniJava*)self->lf_java;".into()],
            keeping,
            vec!["minijava_enter(lf_java);".into()],
            lending,
            vec![call, "minijava_leave(lf_java);".into(), set],
        ];
        let (triggers, code) = (triggers.join(", "), code.concat().join("\n    "));
        self.wrapper
            .write(span, format!("  reaction({triggers}) -> {output} {{=\n    {code}\n  =}}"));
    }
}

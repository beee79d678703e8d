//! A function as a CUDA reactor.

use std::collections::BTreeSet;

use lfc_backend::{DEVICE_PARAMETER, Namespace, member_name};
use lfc_model::{Diagnostic, Guest, Imported, MemberNames, SourceId, Sources, Text, Wrapper};
use lfc_target_c::CCPP_TRAITS;

use crate::program::{Function, Type, Variable};
use crate::{Optimisation, c, compile};

pub struct MLang;

impl Guest for MLang {
    fn extension(&self) -> &'static str {
        "mlang"
    }

    fn import(
        &self,
        source: SourceId,
        sources: &Sources,
        name: &Text,
        bindings: &[&BTreeSet<String>],
        report: &mut Vec<Diagnostic>,
    ) -> Option<Imported> {
        let compiled = compile(source, sources, Optimisation::Exact, report)?;
        let source = &sources[source];
        let Some(function) = compiled.program.find(&name.text) else {
            let names = compiled.program.functions.iter().map(|it| it.name.text.as_str());
            let message = format!("`{}` has no function `{name}`", source.path.display());
            report.push(Diagnostic::error(message).at(name.span).suggest(&name.text, names));
            return None;
        };
        let namespace = Namespace::new("mlang", source, &name.text);
        let interface = format!(
            "#define MLANG(name) {}_##name\n\n{}",
            namespace.0,
            include_str!("../runtime/calls.h")
        );
        let attachments = vec![
            namespace
                .attach("function.cu", c::for_reactor(&compiled, source, function, &interface)),
            namespace.attach(
                "reactor.h",
                format!("{interface}\n{}", include_str!("../runtime/caller.h")),
            ),
        ];
        let wrappers = bindings.iter().map(|bound| wrapper(function, bound, &namespace)).collect();
        Some(Imported { wrappers, attachments })
    }
}

struct Argument<'a> {
    position: usize,
    name: String,
    variable: &'a Variable,
}

fn wrapper(function: &Function, bound: &BTreeSet<String>, namespace: &Namespace) -> Wrapper {
    let mut names = MemberNames::new(&["result", "MlangValue", DEVICE_PARAMETER]);
    let arguments = function.parameters().iter().enumerate().map(|(position, variable)| {
        let name = names.claim(member_name(&variable.name.text, &CCPP_TRAITS));
        Argument { position, name, variable }
    });
    let (parameters, inputs): (Vec<_>, Vec<_>) = arguments.partition(|it| bound.contains(&it.name));
    let (mut wrapper, span) = (Wrapper::default(), function.name.span);

    // The reactor that gives the parameters needs this too.
    wrapper.write(span, "target CUDA\n\npreamble {=\n  #include <vector>\n=}\n");
    wrapper.write(span, format!("reactor {}(", function.name));
    for Argument { name, variable, .. } in &parameters {
        wrapper.write(variable.name.span, format!("    {name}: {},", parameter_type(variable.ty)));
    }
    let (header, helpers) = (namespace.path("reactor.h"), format!("{}_caller", namespace.0));
    wrapper.write(
        span,
        format!("    {DEVICE_PARAMETER}: i32 = 0) {{\n  preamble {{=\n    #include \"{header}\""),
    );
    wrapper.write(span, format!("    namespace mlang = {helpers};\n  =}}"));
    for Argument { name, variable, .. } in &inputs {
        wrapper.write(variable.name.span, format!("  input {name}: {}", port_type(variable.ty)));
    }
    let has_result = function.result != Type::Void;
    if has_result {
        wrapper.write(span, format!("  output result: {}", port_type(function.result)));
    }

    wrapper.write(
        span,
        "  state lf_call: void*\n\n  reaction(startup) {=\n    self->lf_call = MLANG(create)();",
    );
    for parameter in &parameters {
        wrapper.write(
            parameter.variable.name.span,
            format!("    {};", parameter.set_from_parameter()),
        );
    }
    let triggers: Vec<_> = inputs.iter().map(|it| it.name.as_str()).collect();
    let triggers = if inputs.is_empty() { "startup".into() } else { triggers.join(", ") };
    wrapper.write(
        span,
        format!(
            "  =}}\n\n  reaction({triggers}){} {{=",
            if has_result { " -> result" } else { "" }
        ),
    );
    for input in &inputs {
        let line = format!("    if ({}->is_present) {};", input.name, input.set_from_port());
        wrapper.write(input.variable.name.span, line);
    }
    wrapper.write(
        span,
        "    MlangValue lf_value;\n    if (!MLANG(run)(self->lf_call, &lf_value)) return;",
    );
    if has_result {
        wrapper.write(span, format!("    {};", set_result(function.result)));
    }
    wrapper.write(
        span,
        "  =}\n\n  reaction(shutdown) {=\n    MLANG(destroy)(self->lf_call);\n  =}\n}",
    );
    wrapper
}

fn port_type(ty: Type) -> String {
    format!("{}{}", if ty.has_floats() { "f64" } else { "i64" }, "[]".repeat(ty.dimensions()))
}

fn parameter_type(ty: Type) -> String {
    match ty {
        Type::Dataset => "string".into(),
        Type::Vector(_) => format!("{{= std::vector<{}> =}}", c::element(ty)),
        Type::Matrix(_) => format!("{{= std::vector<std::vector<{}>> =}}", c::element(ty)),
        _ => port_type(ty),
    }
}

impl Argument<'_> {
    fn set(&self, value: String) -> String {
        let ty = self.variable.ty;
        let setter = ["scalar", "vector", "matrix"][ty.dimensions()];
        format!(
            "mlang::set_{setter}<{}>(self->lf_call, {}, {value})",
            c::element(ty),
            self.position
        )
    }

    fn set_from_parameter(&self) -> String {
        let Self { position, name, variable } = self;
        match variable.ty {
            Type::Dataset => {
                format!("mlang::load_dataset(self->lf_call, {position}, self->{name})")
            }
            Type::Scalar(_) => self.set(format!("self->{name}")),
            _ => self.set(format!("self->{name}.data(), self->{name}.size()")),
        }
    }

    fn set_from_port(&self) -> String {
        match self.variable.ty {
            Type::Scalar(_) => self.set(format!("{}->value", self.name)),
            _ => self.set(format!("{0}->value, {0}->length", self.name)),
        }
    }
}

fn set_result(ty: Type) -> String {
    let element = c::element(ty);
    let items = match ty.dimensions() {
        0 => return format!("lf_set(result, *(const {element}*)lf_value.items)"),
        1 => format!("mlang::vector_of<{element}>(lf_value)"),
        _ => format!("(mlang::rows_of<{element}, lf_{}_list_t>(lf_value))", &port_type(ty)[..3]),
    };
    format!("lf_set_array(result, {items}, lf_value.rows)")
}

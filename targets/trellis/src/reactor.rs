//! A model as a CUDA reactor.

use std::collections::BTreeSet;

use lfc_backend::{DEVICE_PARAMETER, Namespace, member_name};
use lfc_model::{Diagnostic, Guest, Imported, MemberNames, SourceId, Sources, Text, Wrapper};
use lfc_target_c::CCPP_TRAITS;

use crate::{Compiled, Options, SOURCE_FILE, compile, emit};

/// Those of the wrapper, beside its tables.
#[rustfmt::skip]
const MEMBERS: &[&str] = &[
    "batch_size", "batch_overlap", DEVICE_PARAMETER, "observations", "path", "log_likelihood",
    "observation", "filtered_state", "belief",
];

pub struct Trellis;

impl Guest for Trellis {
    fn extension(&self) -> &'static str {
        "trellis"
    }

    fn import(
        &self,
        source: SourceId,
        sources: &Sources,
        name: &Text,
        bindings: &[&BTreeSet<String>],
        report: &mut Vec<Diagnostic>,
    ) -> Option<Imported> {
        let compiled = compile(source, sources, Options::default(), report)?;
        let namespace = Namespace::new("trellis", &sources[source], "");
        let lists: Vec<_> =
            compiled.lists().iter().flat_map(|it| it.bytes(&compiled.model)).collect();
        let header = format!(
            "#define HMM(name) {}_##name\n\n{}\n{}\n{}",
            namespace.0,
            emit::API,
            lfc_abi::NUMERIC_HEADER,
            include_str!("../runtime/reactor.h")
        );
        let attachments = vec![
            namespace.attach(
                SOURCE_FILE,
                emit::source(&compiled, &namespace.0) + &embed_lists(&namespace),
            ),
            namespace.attach("reactor.h", header),
            namespace.attach("lists.bin", lists),
        ];
        let wrapper = wrapper(&compiled, &name.text, &namespace);
        Some(Imported { wrappers: vec![wrapper; bindings.len()], attachments })
    }
}

/// The assembler copies the lists, which as C++ would take minutes to compile.
fn embed_lists(namespace: &Namespace) -> String {
    let (symbol, file) = (format!("{}_lists", namespace.0), namespace.path("lists.bin"));
    format!(
        r#"
#ifndef __CUDA_ARCH__
asm(".pushsection .rodata; .balign 8; .globl {symbol}; {symbol}: .incbin \"{file}\"; .popsection");
#endif
"#
    )
}

fn wrapper(
    Compiled { model, options, .. }: &Compiled,
    name: &str,
    namespace: &Namespace,
) -> Wrapper {
    let (mut wrapper, span) = (Wrapper::default(), model.span);
    let (states, header) = (model.state.space.count(), namespace.path("reactor.h"));
    let code = if states <= 1 << 31 { "i32" } else { "i64" };
    wrapper.write(
        span,
        format!("target CUDA\n\n// A hidden Markov model of {states} states.\nreactor {name}("),
    );
    let (mut paths, mut names) = (String::new(), MemberNames::new(MEMBERS));
    for table in &model.tables {
        let parameter = names.claim(member_name(&table.name.text, &CCPP_TRAITS));
        wrapper.write(table.name.span, format!("    {parameter}: string,"));
        paths += &format!("self->{parameter}, ");
    }
    let Options { batch_size, batch_overlap, .. } = options;
    wrapper.write(
        span,
        format!(
            "    batch_size: u32 = {batch_size},
    batch_overlap: u32 = {batch_overlap},
    {DEVICE_PARAMETER}: i32 = 0) {{
  preamble {{=
    #include \"{header}\"
  =}}
  input observations: i64[]
  output path: {code}[]
  output log_likelihood: f64
  input observation: i64
  output filtered_state: {code}
  output belief: f64[]
  state lf_model: void*

  reaction(startup) {{=
    self->lf_model = load_model({{{paths}}}, self->batch_size, self->batch_overlap);
  =}}

  reaction(observations) -> path, log_likelihood {{=
    const size_t length = observations->length;
    lf_set(log_likelihood, score(self->lf_model, observations->value, length));
    lf_set_array(path, decode<{}_t>(self->lf_model, observations->value, length), length);
  =}}

  reaction(observation) -> filtered_state, belief {{=
    double* chances = allocate<double>({states}u);
    lf_set(filtered_state, filter(self->lf_model, observation->value, chances));
    lf_set_array(belief, chances, {states}u);
  =}}

  reaction(shutdown) {{=
    HMM(destroy)(self->lf_model);
  =}}
}}",
            code.replace('i', "int")
        ),
    );
    wrapper
}

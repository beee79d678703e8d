//! Writes the source of a model: its own functions, between the files in `runtime`.

mod branches;
mod expressions;

use self::expressions::Expressions;
use crate::Compiled;
use crate::model::Side;
use crate::types::Type;

pub const SOURCE_FILE: &str = "hmm.cu";
pub const LIBRARY_FILE: &str = "libhmm.so";
pub const MODULE_FILE: &str = "trellis.py";

pub const API: &str = include_str!("../../runtime/api.h");
const BEFORE_MODEL: &str = include_str!("../../runtime/probability.h");
const AFTER_MODEL: [&str; 4] = [
    include_str!("../../runtime/engine.h"),
    include_str!("../../runtime/cpu.h"),
    include_str!("../../runtime/gpu.h"),
    include_str!("../../runtime/driver.h"),
];

/// The names of its functions start with `prefix`.
pub fn source(compiled: &Compiled, prefix: &str) -> String {
    let Compiled { model, options, .. } = compiled;
    let mut expressions = Expressions::new(model);
    let initial = expressions.probability(&model.initial);
    let emission = expressions.probability(&model.emission);
    let branches = branches::write(compiled, &mut expressions);

    let (mut offsets, mut descriptions, mut values) = (String::new(), String::new(), 0u64);
    for table in &model.tables {
        let (name, size) = (&table.name, table.space.count());
        offsets += &format!("constexpr Index TABLE_{name} = {values}u;\n");
        descriptions += &format!("{{\"{name}\", {size}u}}, ");
        values = values.saturating_add(size);
    }
    let constants = expressions.constants.iter().enumerate();
    let constants: String =
        constants.map(|(slot, it)| format!("  constants[{slot}] = {it};\n")).collect();
    let value_count = values.saturating_add(expressions.constants.len() as u64);

    let [states, outputs] = [Side::Target, Side::Output].map(|side| model.space(side).count());
    let list_rows: usize = compiled.lists().iter().map(|list| list.height()).sum();
    let index_bits = if states.max(outputs).max(value_count) < 1 << 30 { 32 } else { 64 };
    let real = if options.double_precision { "double" } else { "float" };
    let state_bits = model.state.space.code_bits();
    let can_fail = [&model.initial, &model.emission].map(|it| it.can_fail());
    let transitions_can_fail = model.cases.iter().any(|case| case.body.can_fail());
    format!(
        "// Forward and Viterbi for one hidden Markov model, written by lfc-multi. nvcc compiles them for
// the GPU and the CPU, and a C++ compiler for the CPU alone.

#define HMM(name) {prefix}_##name

{API}
using Real = {real};
using Index = uint{index_bits}_t;
using State = uint{state_bits}_t;

{BEFORE_MODEL}
// ---- The model ----

namespace {{

constexpr Index STATES = {states}u, OUTPUTS = {outputs}u, LIST_ROWS = {list_rows}u;
constexpr TableDescription TABLES[] = {{{descriptions}{{nullptr, 0}}}};
{offsets}[[maybe_unused]] constexpr Index CONSTANTS = {values}u;
constexpr size_t VALUES = {value_count}u;
constexpr bool INITIAL_CAN_FAIL = {}, EMISSION_CAN_FAIL = {}, TRANSITION_CAN_FAIL = {transitions_can_fail};

// What depends on no state or output.
void compute_constants(UNUSED Tables tables, UNUSED Real* constants) {{
{constants}}}

EVERYWHERE Real initial(UNUSED Tables tables, UNUSED Index y) {{
  return {initial};
}}

EVERYWHERE Real emission(UNUSED Tables tables, UNUSED Index o, UNUSED Index y) {{
  return {emission};
}}
{branches}
}}  // namespace

{}",
        can_fail[0],
        can_fail[1],
        AFTER_MODEL.join("\n"),
    )
}

pub fn python(compiled: &Compiled) -> String {
    let Compiled { model, options, .. } = compiled;
    let tables: String = model.tables.iter().map(|table| format!("\"{}\", ", table.name)).collect();
    let description = format!(
        "_STATE: _Type = {}
_OUTPUT: _Type = {}
_STATE_CODE = np.uint{}
_TABLES: list[str] = [{}]
_LISTS = {}
_BATCH_SIZE, _BATCH_OVERLAP = {}, {}",
        python_type(&model.state.ty),
        python_type(&model.output.ty),
        model.state.space.code_bits(),
        tables.trim_end_matches([',', ' ']),
        compiled.lists().len(),
        options.batch_size,
        options.batch_overlap,
    );
    // The template is a working module, so that it can be linted. Its own model gives way.
    let template = include_str!("../../runtime/trellis.py");
    let (before, rest) = template.split_once("_STATE: _Type").expect("the template has a model");
    let (_, after) = rest.split_once("\n\n").expect("a blank line ends it");
    format!("{before}{description}\n\n{after}")
}

fn python_type(ty: &Type) -> String {
    match ty {
        Type::Range(range, names) if names.is_empty() => {
            format!("range({}, {})", range.low, i128::from(range.high) + 1)
        }
        Type::Range(_, names) => format!("{names:?}"),
        Type::Tuple(items) => {
            format!("({},)", items.iter().map(python_type).collect::<Vec<_>>().join(", "))
        }
        _ => "[False, True]".into(),
    }
}

//! Writes a program as C that is also CUDA, below the files in `runtime`.

mod containers;
mod loops;
mod scalars;
mod statements;

use std::collections::HashMap;

use lfc_model::{Source, Span};
use lfc_target_c::quote;

use self::loops::{Lazy, Loops};
use crate::program::{Function, INT, Program, Type, VariableId};
use crate::{Compiled, Optimisation};

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    C,
    /// With kernels. A C++ compiler leaves them out.
    Cuda,
}

/// Writes one function.
struct Emitter<'a> {
    source: &'a Source,
    program: &'a Program,
    function: &'a Function,
    fuses: bool,
    loops: &'a mut Loops,
    variables: Vec<String>,
    /// The variables whose one reader will work out their elements.
    deferred: HashMap<VariableId, Lazy>,
    /// Whether what is being written will be read by a later statement, when variables may differ.
    is_deferring: bool,
    temporaries: usize,
    /// Of the current block, without its indentation.
    lines: Vec<String>,
}

pub fn program(compiled: &Compiled, source: &Source, dialect: Dialect) -> String {
    let mut text = functions(compiled, source, dialect);
    text += r#"static void end_run(const char* place, const char* message) {
  fflush(stdout);
  fprintf(stderr, "%s: error: %s\n", place, message);
  exit(1);
}
"#;
    if let Some(main) = compiled.program.find("main") {
        let call = if main.result == INT { "status = (int)f_main()" } else { "f_main()" };
        text += &format!(
            r#"
int main(void) {{
  int status = 0;
  {call};
  if (fflush(stdout) != 0 || ferror(stdout)) fail(SOURCE_FILE, "Cannot write to standard output");
  return status;
}}
"#
        );
    }
    text
}

pub fn for_reactor(
    compiled: &Compiled,
    source: &Source,
    function: &Function,
    interface: &str,
) -> String {
    let arguments = function.parameters().iter().enumerate().map(|(position, it)| match it.ty {
        Type::Scalar(_) => format!("scalar_of<{}>(arguments[{position}])", element(it.ty)),
        _ => format!("arguments[{position}]"),
    });
    let call = format!("f_{}({})", function.name, arguments.collect::<Vec<_>>().join(", "));
    let result = match function.result {
        Type::Void => format!("{call}, copy_of(NULL, 0, 0)"),
        Type::Scalar(_) => format!("array_of({call})"),
        _ => call,
    };
    format!(
        "{}{interface}
#define FUNCTION_PLACE {}
enum {{ ARGUMENTS = {}, RETURNS_FLOATS = {} }};

{}
static Array call_function(UNUSED Array* arguments) {{
  return {result};
}}
",
        functions(compiled, source, Dialect::Cuda),
        place(source, function.name.span),
        function.parameter_count,
        function.result.has_floats(),
        include_str!("../../runtime/callee.h"),
    )
}

fn functions(
    Compiled { program, optimisation }: &Compiled,
    source: &Source,
    dialect: Dialect,
) -> String {
    let mut parts = vec![
        "// An MLang program, written by lfc-multi. Its functions are at the end. Link it with liblfrt.so.\n".into(),
        format!("#define SOURCE_FILE {}\n", quote(&source.path.to_string_lossy())),
    ];
    let runtime = [
        include_str!("../../runtime/checks.h"),
        lfc_abi::NUMERIC_HEADER,
        include_str!("../../runtime/arrays.h"),
        include_str!("../../runtime/cpu.h"),
        if dialect == Dialect::Cuda { include_str!("../../runtime/gpu.h") } else { "" },
        include_str!("../../runtime/products.h"),
        include_str!("../../runtime/built_in.h"),
        "// ---- The program ----\n",
    ];
    parts.extend(runtime.into_iter().filter(|it| !it.is_empty()).map(String::from));

    let (mut loops, mut prototypes, mut definitions) = (Loops::default(), String::new(), vec![]);
    for function in &program.functions {
        let emitter = Emitter {
            source,
            program,
            function,
            fuses: *optimisation != Optimisation::None,
            loops: &mut loops,
            variables: variable_names(function),
            deferred: HashMap::new(),
            is_deferring: false,
            temporaries: 0,
            lines: vec![],
        };
        let signature = emitter.signature();
        prototypes += &format!("{signature};\n");
        definitions.push(format!("{signature} {{\n{}\n}}\n", emitter.body().join("\n")));
    }
    parts.extend(loops.definitions().into_iter().chain([prototypes]).chain(definitions));
    parts.join("\n") + "\n"
}

/// The prefixes keep them apart from each other, and from all that C has.
fn variable_names(function: &Function) -> Vec<String> {
    let mut uses = HashMap::new();
    let names = function.variables.iter().map(|it| {
        match *uses.entry(&it.name.text).and_modify(|n| *n += 1).or_insert(1) {
            1 => format!("v_{}", it.name),
            count => format!("v{count}_{}", it.name),
        }
    });
    names.collect()
}

pub fn element(ty: Type) -> &'static str {
    if ty.has_floats() { "double" } else { "int64_t" }
}

fn c_type(ty: Type) -> &'static str {
    match ty {
        Type::Void => "void",
        Type::Scalar(_) => element(ty),
        _ => "Array",
    }
}

fn place(source: &Source, span: Span) -> String {
    let place = source.position(span.start);
    format!("AT({}, {})", place.line, place.column)
}

impl Emitter<'_> {
    fn place(&self, span: Span) -> String {
        place(self.source, span)
    }

    fn line(&mut self, line: String) {
        self.lines.push(line);
    }

    /// Evaluates `value` here, and gives the name that holds it.
    fn temporary(&mut self, ty: Type, value: String) -> String {
        self.temporaries += 1;
        let name = format!("t{}", self.temporaries);
        let declared = if ty.is_container() {
            "OWNED".into()
        } else {
            format!("UNUSED const {}", element(ty))
        };
        self.line(format!("{declared} {name} = {value};"));
        name
    }
}

//! Writes LLVM IR. Pointers are typed, since old versions need that and new ones still read it.
//! `runtime/heap.ll` describes objects in memory.

mod builder;
mod effects;
mod function;

use std::collections::BTreeSet;

use self::effects::Effects;
use self::function::Function;
use crate::classes::{ClassId, Classes, MethodId, Type};
use crate::program::Program;

/// Before an object's fields, and before an array's elements.
pub const HEADER_BYTES: usize = 8;
// The numbers of the tags in `runtime/types.ll`.
const ROOT_TAG: usize = 2;
const INT_ELEMENT_TAG: usize = 5;
const BOOLEAN_ELEMENT_TAG: usize = 6;
const UNROLL_TAG: usize = 8;
const FIRST_FIELD_TAG: usize = 10;

pub fn program(program: &Program) -> Option<String> {
    let effects = Effects::of(program);
    let main = Function::main(program, &effects, program.main.as_ref()?);
    Some(module(program, &effects, &[&main, include_str!("../../runtime/program.ll")]))
}

/// What a reactor needs of a class.
pub struct Exports<'a> {
    /// Names its `MiniJavaClass`. Each method is `PREFIX_method_SLOT`.
    pub prefix: &'a str,
    pub class: ClassId,
    pub methods: &'a [MethodId],
    /// Of the class, for failures.
    pub file: &'a str,
    pub line: usize,
}

pub fn reactor(program: &Program, exports: &Exports) -> String {
    let (&Exports { prefix, class, methods, file, line }, classes) = (exports, &program.classes);
    let mut text = include_str!("../../runtime/reactor.ll").replace("PREFIX", prefix);
    let escaped: String = file.bytes().map(|it| format!("\\{it:02X}")).collect();
    let file_type = format!("[{} x i8]", file.len() + 1);
    text += &format!(
        "\n@.file = private constant {file_type} c\"{escaped}\\00\"\n\
         @file = private constant i8* bitcast ({file_type}* @.file to i8*)\n\n\
         define internal i8* @new_state() {{\n  %state = call i8* {}\n  ret i8* %state\n}}\n",
        new_object(classes, class, line)
    );
    for &id in methods {
        let method = &classes.methods[id];
        let as_in_c = |ty| if ty == Type::Boolean { "i1 zeroext" } else { register(ty) };
        let parameters = method
            .parameters
            .iter()
            .enumerate()
            .map(|(at, it)| format!(", {} %.{at}", as_in_c(it.1)));
        let (parameters, result) = (parameters.collect::<String>(), register(method.result));
        let extension = if method.result == Type::Boolean { "zeroext " } else { "" };
        text += &format!(
            "\ndefine {extension}{result} @{prefix}_method_{}(i8* %this{parameters}) {{\n  \
             %result = call {result} {}(i8* %this{parameters})\n  ret {result} %result\n}}\n",
            method.slot,
            symbol(classes, id)
        );
    }
    module(program, &Effects::of(program), &[&text])
}

fn module(program: &Program, effects: &Effects, own_parts: &[&str]) -> String {
    let classes = &program.classes;
    // A type has to be defined before its use.
    let mut parts = vec![include_str!("../../runtime/types.ll").to_string()];
    parts.extend((0..classes.all.len()).map(|id| tables(classes, id)));
    parts.extend((0..classes.methods.len()).map(|id| Function::method(program, effects, id)));
    parts.extend(own_parts.iter().map(|it| it.to_string()));
    parts.push(include_str!("../../runtime/checks.ll").into());
    parts.push(include_str!("../../runtime/heap.ll").into());

    let offsets: BTreeSet<_> =
        classes.all.iter().flat_map(|it| &it.fields).map(|it| it.offset).collect();
    let tag = |offset| {
        let kind = format!("!{{!\"field at {offset}\", !0, i64 0}}");
        format!("!{} = !{{{kind}, {kind}, i64 0}}\n", FIRST_FIELD_TAG + offset)
    };
    parts.push(offsets.into_iter().map(tag).collect());
    parts.join("\n")
}

fn tables(classes: &Classes, id: ClassId) -> String {
    let class = &classes.all[id];
    let references =
        class.fields.iter().filter(|it| it.ty.is_reference()).map(|it| HEADER_BYTES + it.offset);
    let numbers: Vec<_> = [object_bytes(classes, id)]
        .into_iter()
        .chain(references)
        .chain([0])
        .map(|it| format!("i32 {it}"))
        .collect();
    let (layout, layout_type) =
        (name('@', &format!(".{}_layout", class.name)), format!("[{} x i32]", numbers.len()));
    let entry = |&id: &MethodId| {
        format!(",\n  i8* bitcast ({}* {} to i8*)", signature(classes, id), symbol(classes, id))
    };
    let (vtable_type, vtable) = vtable(classes, id);
    format!(
        "{layout} = internal constant {layout_type} [{}]\n\
         {vtable} = internal constant {vtable_type} [\n  i8* bitcast ({layout_type}* {layout} to i8*){}\n], align 8\n",
        numbers.join(", "),
        class.vtable.iter().map(entry).collect::<String>()
    )
}

/// Its type and its name.
fn vtable(classes: &Classes, id: ClassId) -> (String, String) {
    let class = &classes.all[id];
    (format!("[{} x i8*]", class.vtable.len() + 1), name('@', &format!(".{}_vtable", class.name)))
}

fn object_bytes(classes: &Classes, id: ClassId) -> usize {
    (HEADER_BYTES + classes.all[id].field_bytes()).next_multiple_of(8)
}

/// The callee and the arguments.
fn new_object(classes: &Classes, id: ClassId, line: usize) -> String {
    let ((ty, vtable), bytes) = (vtable(classes, id), object_bytes(classes, id));
    format!("@new_object(i8** bitcast ({ty}* {vtable} to i8**), i64 {bytes}, i32 {line})")
}

fn symbol(classes: &Classes, id: MethodId) -> String {
    let method = &classes.methods[id];
    let class = &classes.all[method.class].name.text;
    // LLVM keeps the prefix `llvm.` to itself.
    name('@', &format!("{}{class}.{}", if class == "llvm" { "." } else { "" }, method.name))
}

fn signature(classes: &Classes, id: MethodId) -> String {
    let method = &classes.methods[id];
    let parameters: String =
        method.parameters.iter().map(|it| format!(", {}", register(it.1))).collect();
    format!("{} (i8*{parameters})", register(method.result))
}

/// A name of MiniJava has no quote or backslash.
fn name(sigil: char, text: &str) -> String {
    if text.is_ascii() { format!("{sigil}{text}") } else { format!("{sigil}\"{text}\"") }
}

fn register(ty: Type) -> &'static str {
    match ty {
        Type::Int => "i32",
        Type::Boolean => "i1",
        _ => "i8*",
    }
}

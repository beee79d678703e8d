//! What the compiler's checks need to know of C and C++.

use std::sync::LazyLock;

use lfc_model::{Arithmetic, ArraySuffix, NativeType, Shape, Traits, Type, TypeKind};
use lfc_program::{Encoding, Number, Policy, Portable};
use regex::Regex;

/// Those of `target C`.
pub const C_TRAITS: Traits = Traits {
    name: "C",
    includes: &[],
    reserved_words: C_WORDS,
    requires_types: true,
    arithmetic: Arithmetic::Promoting,
    same_tag: Policy::Defer,
    stop_calls: &["request_stop"],
    leave_calls: &["lf_stop"],
    physical_actions_keep_alive: true,
    runs_to_timeout: false,
    threads: true,
    device_ports: false,
    cpp_forms: false,
    colour: "#4a5a6e",
};

/// Those of `target CCpp`, which a dialect of C++ starts from.
pub const CCPP_TRAITS: Traits = Traits {
    name: "CCpp",
    includes: &["C"],
    reserved_words: CPP_WORDS,
    colour: "#96357f",
    ..C_TRAITS
};

/// The target properties of C, which its dialects have too.
pub const PROPERTIES: &[(&str, Shape)] = &[
    ("build", Shape::Texts),
    ("build-type", lfc_backend::BUILD_TYPE),
    ("cmake-args", Shape::Table),
    ("cmake-include", Shape::Texts),
    ("cmake-init-include", Shape::Texts),
    ("compile-definitions", Shape::Table),
    ("compiler", Shape::Text),
    ("files", Shape::Texts),
    ("no-compile", Shape::Bool),
    ("no-source-mapping", Shape::Bool),
    ("protobufs", Shape::Texts),
];

const C_WORDS: &[&str] = CPP_WORDS.split_at(61).0;

/// Those of C come first.
#[rustfmt::skip]
const CPP_WORDS: &[&str] = &[
    "auto", "bool", "break", "case", "char", "const", "continue", "default", "do", "double", "else",
    "enum", "extern", "false", "float", "for", "goto", "if", "inline", "int", "long", "register",
    "restrict", "return", "self", "short", "signed", "sizeof", "static", "struct", "switch", "true",
    "typedef", "union", "unsigned", "void", "volatile", "while", "asm", "typeof", "_Alignas",
    "_Alignof", "_Atomic", "_Bool", "_Complex", "_Generic", "_Noreturn", "_Pragma",
    "_Static_assert", "_Thread_local", "_BitInt", "_Decimal32", "_Decimal64", "_Decimal128",
    "_Float16", "_Float32", "_Float32x", "_Float64", "_Float64x", "_Float128", "_Imaginary",
    "alignas", "alignof", "and", "and_eq", "bitand", "bitor", "catch", "char16_t",
    "char32_t", "class", "compl", "const_cast", "constexpr", "decltype", "delete", "dynamic_cast",
    "explicit", "export", "friend", "mutable", "namespace", "new", "noexcept", "not", "not_eq",
    "nullptr", "operator", "or", "or_eq", "private", "protected", "public", "reinterpret_cast",
    "static_assert", "static_cast", "template", "this", "thread_local", "throw", "try", "typeid",
    "typename", "using", "virtual", "wchar_t", "xor", "xor_eq",
];

/// See [`Language::portable`](lfc_model::Language::portable).
pub fn portable(native: &NativeType, named: &dyn Fn(&str) -> Option<Portable>) -> Option<Portable> {
    let spaced = native.base.replace('*', " * ");
    let words: Vec<_> = spaced.split_whitespace().filter(|&word| word != "const").collect();
    let item = match words[..] {
        ["char", "*"] => Portable::String,
        ["char"] if native.array == Some(ArraySuffix::Variable) => return Some(Portable::String),
        [ref pointee @ .., "*"] if native.array.is_none() => {
            Portable::List(Box::new(scalar(pointee, named)?))
        }
        _ => scalar(&words, named)?,
    };
    Some(native.around(item))
}

/// See [`Language::is_plain`](lfc_model::Language::is_plain). The port of an array has a length.
pub fn is_plain(ty: &Portable) -> bool {
    !matches!(ty, Portable::Array(..)) && ty.c_layout().is_some()
}

/// See [`Language::stored_as`](lfc_model::Language::stored_as).
pub(crate) fn stored_as(ty: Option<&Type>) -> &'static [Encoding] {
    match ty.map(|ty| (&ty.portable, &ty.kind)) {
        // A `char*` has a length, and may hold a NUL.
        Some((Some(Portable::String), TypeKind::Native(native))) if native.base != "string" => {
            &[Encoding::Native]
        }
        Some((Some(_), _)) => &[Encoding::Portable],
        _ => &[Encoding::Native],
    }
}

/// See [`Language::saves`](lfc_model::Language::saves).
pub(crate) fn saves(ty: Option<&Type>, has_hook: bool) -> bool {
    let native = ty.and_then(|ty| match &ty.kind {
        TypeKind::Native(native) => Some(native),
        TypeKind::Portable => None,
    });
    // Nothing tells how much lies behind a bare pointer.
    if native.is_some_and(|it| it.base.contains('*') || it.array == Some(ArraySuffix::Variable)) {
        return false;
    }
    // Code may rely on room beyond the length, which only a hook can make again.
    let may_grow = |part: &Portable| match part {
        Portable::Tensor(tensor) => tensor.dimensions.contains(&None),
        _ => matches!(part, Portable::List(_)),
    };
    match ty.and_then(|ty| ty.portable.as_ref()) {
        Some(Portable::List(_)) => false,
        Some(portable) => has_hook || !portable.has_part(&may_grow),
        None => native.is_some_and(|it| ["char", "long double", "tag_t"].contains(&it.base.trim())),
    }
}

fn scalar(words: &[&str], named: &dyn Fn(&str) -> Option<Portable>) -> Option<Portable> {
    use Number::*;
    let name = words.join(" ");
    Some(Portable::Number(match name.strip_suffix(" int").unwrap_or(&name) {
        "bool" | "_Bool" => return Some(Portable::Bool),
        "interval_t" | "instant_t" => return Some(Portable::Time),
        "int8_t" | "signed char" => I8,
        "int16_t" | "short" => I16,
        "int32_t" | "int" | "signed" => I32,
        "int64_t" | "long" | "long long" | "ssize_t" => I64,
        "uint8_t" | "unsigned char" => U8,
        "uint16_t" | "unsigned short" => U16,
        "uint32_t" | "unsigned" | "microstep_t" => U32,
        "uint64_t" | "unsigned long" | "unsigned long long" | "size_t" => U64,
        "_Float16" | "lf_f16_t" => F16,
        "float" => F32,
        "double" => F64,
        other => return named(other),
    }))
}

/// See [`Language::defines_type`](lfc_model::Language::defines_type).
pub fn defines_type(preamble: &str, name: &str) -> bool {
    static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"\btypedef\b[^;{]*?(\w+)\s*(?:\[[^;]*)?;",
            r"\}[\s*]*(\w+)\s*;",
            r"\b(?:struct|class|union|enum)\s+(\w+)\s*[:{]",
            r"\busing\s+(\w+)\s*=",
            r"#\s*define\s+(\w+)",
        ];
        Regex::new(&forms.join("|")).expect("a valid pattern")
    });
    DEFINITION
        .captures_iter(&without_comments(preamble))
        .any(|found| found.extract::<1>().1 == [name])
}

/// The code with a space in place of each comment and string.
pub(crate) fn without_comments(code: &str) -> String {
    static SKIPPED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"//.*|(?s:/\*.*?\*/)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"#)
            .expect("a valid pattern")
    });
    SKIPPED.replace_all(code, " ").into_owned()
}

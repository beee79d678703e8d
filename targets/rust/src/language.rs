//! What the compiler's checks need to know of Rust.

use lfc_model::{Arithmetic, FlagReading, NativeType, Shape, Traits, Type, TypeKind};
use lfc_program::{Number, Policy, Portable, Tensor};

use crate::items::{self, Kind};
use crate::names::words;

pub(crate) const TRAITS: Traits = Traits {
    name: "Rust",
    includes: &[],
    // Every other keyword has a raw form, as in `r#in`.
    reserved_words: &["self", "Self", "super", "crate", "true", "false", "_"],
    requires_types: true,
    arithmetic: Arithmetic::Inferring,
    same_tag: Policy::Replace,
    stop_calls: &["request_stop"],
    leave_calls: &[".leave(", "::leave"],
    physical_actions_keep_alive: false,
    runs_to_timeout: true,
    threads: true,
    device_ports: true,
    cpp_forms: false,
    colour: "#94502a",
};

pub(crate) const PROPERTIES: &[(&str, Shape)] = &[
    ("build-type", lfc_backend::BUILD_TYPE),
    ("cargo-dependencies", Shape::Table),
    ("cargo-features", Shape::Texts),
    ("edition", Shape::Choice(&["2018", "2021", "2024"])),
    ("files", Shape::Texts),
    ("protobufs", Shape::Texts),
    ("rust-include", Shape::Texts),
    ("single-file-project", Shape::Bool),
];

pub(crate) const LIBRARY_TYPES: &[&str] = &["Duration", "Option", "String", "Tensor", "Vec"];

/// Deeper types are left to rustc, so that no spelling can exhaust the stack.
const DEEPEST_PORTABLE_TYPE: usize = 64;

/// See [`Language::portable`](lfc_model::Language::portable).
pub(crate) fn portable(
    native: &NativeType,
    named: &dyn Fn(&str) -> Option<Portable>,
) -> Option<Portable> {
    if native.base.matches(['<', '[']).count() > DEEPEST_PORTABLE_TYPE {
        return None;
    }
    let compact = crate::types::without_fences(&native.base).replace(char::is_whitespace, "");
    let item = parse(&compact, named)?;
    // Such a type can be anyone's. A `Duration` alone is the standard one, however it was imported.
    if native.is_redefined && words(&compact).any(|word| matches!(word, "Option" | "Tensor")) {
        return None;
    }
    Some(native.around(item))
}

fn parse(spelling: &str, named: &dyn Fn(&str) -> Option<Portable>) -> Option<Portable> {
    let between = |open, close| spelling.strip_prefix(open)?.strip_suffix(close);
    if let Some(item) = between("Vec<", '>').or_else(|| between("std::vec::Vec<", '>')) {
        return Some(Portable::List(Box::new(parse(item, named)?)));
    }
    let of_option = ["Option<", "std::option::Option<", "core::option::Option<"];
    if let Some(item) = of_option.into_iter().find_map(|open| between(open, '>')) {
        let item = parse(item, named).filter(|item| !matches!(item, Portable::Optional(_)))?;
        return Some(Portable::Optional(Box::new(item)));
    }
    if let Some(tensor) = between("Tensor<", '>').or_else(|| between("reactor_rt::Tensor<", '>')) {
        let (item, rank) = tensor.split_once(',')?;
        let rank = rank.parse().ok().filter(|rank| (1..=Tensor::MAX_RANK).contains(rank))?;
        let Portable::Number(item) = named(item)? else { return None };
        return Some(Portable::Tensor(Tensor { item, dimensions: vec![None; rank] }));
    }
    if let Some(array) = between("[", ']') {
        let (item, length) = array.rsplit_once(';')?;
        let length = length.replace('_', "").parse().ok()?;
        return Some(Portable::Array(Box::new(parse(item, named)?), length));
    }
    // A struct may have taken one of the names below.
    named(spelling).or(match spelling {
        "String" | "std::string::String" => Some(Portable::String),
        "Duration" | "std::time::Duration" | "core::time::Duration" => Some(Portable::Time),
        "usize" => Some(Portable::Number(Number::U64)),
        "isize" => Some(Portable::Number(Number::I64)),
        _ => None,
    })
}

/// See [`Language::keeps_alike`](lfc_model::Language::keeps_alike). Only `usize` and `isize` are
/// second Rust types for a portable one.
pub(crate) fn keeps_alike(one: &Type, other: &Type) -> bool {
    let is_pointer_sized = |ty: &Type| match &ty.kind {
        TypeKind::Native(native) => words(&native.base).any(|it| matches!(it, "usize" | "isize")),
        TypeKind::Portable => false,
    };
    is_pointer_sized(one) == is_pointer_sized(other)
}

/// See [`Language::is_plain`](lfc_model::Language::is_plain). A `Duration` is not a number, an
/// `Option` has no set layout, C's enums hold any number, and `reactor_rt` boxes larger values.
pub(crate) fn is_plain(ty: &Portable) -> bool {
    const LARGEST_INLINE: usize = 256;
    let differs = |part: &Portable| {
        matches!(part, Portable::Time | Portable::Optional(_) | Portable::Enum(_))
    };
    !ty.has_part(&differs) && ty.c_layout().is_some_and(|layout| layout.size() <= LARGEST_INLINE)
}

/// See [`Language::reads_flag`](lfc_model::Language::reads_flag). Any type that is `FromStr` can.
pub(crate) fn reads_flag(ty: Option<&Type>) -> FlagReading {
    const FROM_STR: [&str; 9] = [
        "char",
        "i128",
        "u128",
        "PathBuf",
        "OsString",
        "IpAddr",
        "Ipv4Addr",
        "Ipv6Addr",
        "SocketAddr",
    ];
    let is_known = |base: &str| {
        is_text(base) || base.rsplit("::").next().is_some_and(|name| FROM_STR.contains(&name))
    };
    match ty.map(|ty| &ty.kind) {
        Some(TypeKind::Native(NativeType { base, array: None, .. })) if is_known(base) => {
            FlagReading::Always
        }
        _ => FlagReading::Perhaps,
    }
}

pub(crate) fn is_text(spelling: &str) -> bool {
    spelling.replace(char::is_whitespace, "") == "&'staticstr"
}

/// See [`Language::defines_type`](lfc_model::Language::defines_type).
pub(crate) fn defines_type(preamble: &str, name: &str) -> bool {
    match name {
        "f16" => hides(preamble, name),
        _ => items::of(preamble).any(|item| item == (Kind::Type, name)),
    }
}

/// Whether a preamble may give another meaning to a name from Rust's prelude or ours.
pub(crate) fn hides(preamble: &str, name: &str) -> bool {
    let imports = || items::imports(preamble).map(|tree| (words(tree).next().unwrap_or(""), tree));
    let is_ours = |root| matches!(root, "std" | "core" | "alloc" | "reactor_rt");
    let imports_ours = imports().any(|(root, tree)| {
        is_ours(root)
            && words(tree).any(|word| word == name)
            && !tree.contains(&format!(" as {name}"))
    });
    // What a glob brings in cannot be seen from here, so these are the likely ones.
    let may_come_by_glob = imports().any(|(root, tree)| {
        tree.contains('*')
            && (name == "Tensor" && !is_ours(root) || name == "f16" && root == "half")
    });
    let mut declared =
        items::of(preamble).filter(|(kind, _)| matches!(kind, Kind::Type | Kind::Unknown));
    !imports_ours && (may_come_by_glob || declared.any(|(_, own)| own == name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meaning(base: &str) -> Option<String> {
        let native =
            NativeType { base: base.into(), array: None, is_code: true, is_redefined: false };
        portable(&native, &Portable::named).map(|ty| ty.to_string())
    }

    #[test]
    fn rust_spellings_have_portable_meanings() {
        for (spelling, expected) in [
            ("usize", "u64"),
            ("Vec< f32 >", "f32[]"),
            ("[[u8; 2]; 1_000]", "u8[2][1000]"),
            ("Vec<Vec<{= Duration =}>>", "time[][]"),
            ("Vec<time>", "time[]"),
            ("std::string::String", "string"),
            ("Vec<Option<usize>>", "u64?[]"),
            ("Option<Tensor<f16, 3>>", "f16[_, _, _]?"),
        ] {
            assert_eq!(meaning(spelling).as_deref(), Some(expected));
        }
        for spelling in [
            "Option<Option<u8>>",
            "Tensor<usize, 1>",
            "Tensor<u8, 9>",
            "[u8; N]",
            "(u8, u8)",
            "&'static str",
            "char",
            "Vec<Pose>",
        ] {
            assert_eq!(meaning(spelling), None, "{spelling}");
        }
    }

    #[test]
    fn definitions_and_imports_define_types_but_comments_do_not() {
        let preamble = r#"pub struct Pose; use a::{Twist, Old as New}; use std::time;
            // struct Gone;
            const QUOTE: char = '"'; const TEXT: &str = "enum Quoted"; type bytes = u8;"#;
        for name in ["Pose", "Twist", "New", "bytes"] {
            assert!(defines_type(preamble, name), "{name}");
        }
        for name in ["Old", "time", "Gone", "Quoted"] {
            assert!(!defines_type(preamble, name), "{name}");
        }
    }

    #[test]
    fn an_import_redefines_a_name_only_if_it_is_from_another_library() {
        for (preamble, name, expected) in [
            ("use std::{fmt, time::Duration};", "Duration", false),
            ("use std::time::Instant as Duration;", "Duration", true),
            ("use chrono::Duration;", "Duration", true),
            ("use reactor_rt::{f16, Tensor};", "Tensor", false),
            ("use std::f64::consts::*;", "Tensor", false),
            ("use crate::math::*;", "Tensor", true),
            ("use crate::math::*;", "f16", false),
            ("use half::f16;", "f16", true),
            ("use half::prelude::*;", "f16", true),
        ] {
            assert_eq!(hides(preamble, name), expected, "{preamble}");
        }
    }
}

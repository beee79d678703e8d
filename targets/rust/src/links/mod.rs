//! Checks the types that serde carries between federates. No rustc sees both ends, so this writes
//! each type out in full, from the definitions in the program's own code.

mod definitions;

use std::collections::HashMap;

use lfc_backend::{End, Link};
use lfc_model::{Class, Diagnostic, Sources, Type, TypeKind, View};
use lfc_program::Encoding;

use self::definitions::{Definitions, tokens};
use crate::{project, types};

/// With one of these, serde drops a part of a value, or writes what only a format with names in it
/// can read back.
const LOSSY: [&str; 7] = [
    "skip",
    "skip_serializing",
    "skip_serializing_if",
    "skip_deserializing",
    "flatten",
    "untagged",
    "tag",
];

/// See [`Target::check_links`](lfc_backend::Target::check_links).
pub(crate) fn check(links: &[Link], sources: &Sources) -> Vec<Diagnostic> {
    let mut known = HashMap::new();
    let mut in_full = |end: End| -> Vec<String> {
        let key = (end.built.view.index, end.positions);
        known.entry(key).or_insert_with(|| written_in_full(end, sources)).clone()
    };
    let crossing = links.iter().filter(|it| it.to.member().decodes.contains(&Encoding::Native));
    let check = |link: &Link| {
        let (from, to) = (in_full(link.from), in_full(link.to));
        if let Some(attribute) = lossy_attribute(&from) {
            let error = Diagnostic::error("serde would not deliver this value as it was sent");
            let error = error.label(link.span, format!("its type has `#[serde({attribute})]`"));
            return Some(error.help("remove the attribute, or send a type without it"));
        }
        let error = link.mismatch().help("give both ports the same type");
        let same = from.iter().zip(&to).take_while(|(from, to)| from == to).count();
        let excerpt =
            |all: &[String]| all[same.saturating_sub(3)..all.len().min(same + 3)].join(" ");
        let note = format!("where one has `{}`, the other has `{}`", excerpt(&from), excerpt(&to));
        (from != to).then(|| error.note(note))
    };
    crossing.filter_map(check).collect()
}

fn lossy_attribute(tokens: &[String]) -> Option<&String> {
    let attributes = tokens.split(|it| it == "#").skip(1);
    let mut words = attributes.flat_map(|rest| rest.iter().take_while(|&it| it != "]"));
    words.find(|word| LOSSY.contains(&word.as_str()))
}

fn written_in_full(end: End, sources: &Sources) -> Vec<String> {
    let (view, class) = (end.built.view, end.class());
    let mut definitions = Definitions::default();
    // A nearer definition hides one that is further away.
    let of_arguments = class.type_arguments.iter().map(|it| &view.classes[it.written_in]);
    for class in [class].into_iter().chain(of_arguments) {
        class.reactor.preambles.iter().for_each(|code| definitions.add("", &code.text));
    }
    let files = class.reactor.files.iter().map(|id| &view.files[id]).chain(view.files.values());
    files.flat_map(|file| &file.preambles).for_each(|(_, code)| definitions.add("", &code.text));
    for module in project::included(view, sources) {
        definitions.add_file(&module.name, &module.file);
    }
    for it in &view.structs {
        let fields =
            it.fields.iter().map(|it| format!("{}: {},", it.name, types::portable(&it.ty)));
        definitions.add("", &format!("struct {} {{ {} }}", it.name, fields.collect::<String>()));
    }
    for it in &view.enums {
        definitions.add("", &format!("enum {} {{ {} }}", it.name, it.variants.join(", ")));
    }
    let portable =
        "type unit = (); type time = Duration; type string = String; type bytes = Vec<u8>;";
    definitions.add("", portable);
    let ty = end.member().ty.as_ref();
    definitions.expand(&ty.map_or("()".into(), |ty| without_parameters(view, class, ty)))
}

fn without_parameters(view: &View, class: &Class, ty: &Type) -> String {
    let TypeKind::Native(native) = &ty.kind else {
        return types::portable(ty.portable.as_ref().expect("a portable type"));
    };
    // An argument that has taken a parameter's place keeps the meaning of its own words.
    let argument = class.type_arguments.iter().find(|it| it.ty.kind == ty.kind);
    let scope = argument.map_or(class, |it| &view.classes[it.written_in]);
    let replace = |word: String| {
        let mut pairs = scope.reactor.type_parameters.iter().zip(&scope.type_arguments);
        match pairs.find(|(parameter, _)| parameter.name.text == word) {
            Some((_, it)) => without_parameters(view, &view.classes[it.written_in], &it.ty),
            None => word,
        }
    };
    let words = tokens(&crate::types::without_fences(&native.base)).into_iter();
    let item = words.map(replace).collect::<Vec<_>>().join(" ");
    crate::types::with_suffix(item, native.array)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = r#"
        // struct Point { lost: u8 }
        #[derive(Clone)] pub struct Point { pub x: f32, /** up */ pub(crate) y: f32, }
        struct Twin { x: f32, y: f32 }
        struct Swapped { y: f32, x: f32 }
        type Spot = Point;
        type Pairs<A, B> = Vec<(A, B)>;
        const SIZE: usize = 3;
        enum Tree { Leaf, Node(Box<Tree>, Spot) }
        mod whole { pub struct Point { x: i32, y: i32 } pub struct Line(Point, Point); }
        use whole::{Line, Point as Cell};
        use std::collections::HashMap as Table;
        struct Cached { #[serde(default, skip)] sum: f32 }
        enum Choice { Cached, Other }
        struct Named { #[serde(rename = "skip")] skip: f32, tag: u8 }
        #[serde(untagged)] enum Either { A(u8), B(u16) }
    "#;

    fn expand(ty: &str) -> Vec<String> {
        let mut definitions = Definitions::default();
        definitions.add("", CODE);
        definitions.expand(ty)
    }

    #[test]
    fn types_are_compared_by_what_they_are() {
        for (one, other, is_same) in [
            ("Spot", "crate::Point", true),
            ("Point", "Twin", true),
            ("(Point, Point)", "(Spot, Twin)", true),
            ("Pairs<Spot, Vec<u8>>", "std::vec::Vec<(Point, Vec<u8>)>", true),
            ("[u8; SIZE]", "[u8; 3]", true),
            ("Table<u8, Cell>", "HashMap<u8, whole::Point>", true),
            ("Option<Tree>", "Option<Tree>", true),
            ("Point", "Swapped", false),
            ("Point", "whole::Point", false),
            ("Option<u32>", "Option<f32>", false),
        ] {
            assert_eq!(expand(one) == expand(other), is_same, "{one} and {other}");
        }
        assert!(expand("Line").contains(&"i32".into()), "a module's own names come first");
    }

    #[test]
    fn finds_the_attributes_that_lose_values() {
        for (ty, found) in
            [("Vec<Cached>", Some("skip")), ("Either", Some("untagged")), ("(Named, Choice)", None)]
        {
            assert_eq!(lossy_attribute(&expand(ty)).map(String::as_str), found, "{ty}");
        }
    }
}

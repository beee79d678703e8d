//! What the compiler's checks need to know of TypeScript.

use lfc_model::{Arithmetic, FlagReading, Language, NativeType, Shape, Traits, Type};
use lfc_program::{Encoding, Policy, Portable};

use crate::TypeScript;
use crate::preambles::{Kind, declarations};
use crate::representation::Representation;

const TRAITS: Traits = Traits {
    name: "TypeScript",
    includes: &[],
    reserved_words: RESERVED_WORDS,
    requires_types: false,
    arithmetic: Arithmetic::Floating,
    same_tag: Policy::Replace,
    stop_calls: &["requestStop", "requestShutdown", "requestErrorStop"],
    leave_calls: &["leaveFederation"],
    physical_actions_keep_alive: true,
    runs_to_timeout: true,
    threads: false,
    device_ports: false,
    cpp_forms: false,
    colour: "#2467b5",
};

/// What cannot name a variable in a module.
#[rustfmt::skip]
pub(crate) const RESERVED_WORDS: &[&str] = &[
    "arguments", "await", "break", "case", "catch", "class", "const", "continue", "debugger",
    "default", "delete", "do", "else", "enum", "eval", "export", "extends", "false", "finally",
    "for", "function", "if", "implements", "import", "in", "instanceof", "interface", "let", "new",
    "null", "package", "private", "protected", "public", "return", "static", "super", "switch",
    "this", "throw", "true", "try", "typeof", "undefined", "var", "void", "while", "with", "yield",
];

impl Language for TypeScript {
    fn traits(&self) -> &'static Traits {
        &TRAITS
    }

    fn portable(
        &self,
        native: &NativeType,
        named: &dyn Fn(&str) -> Option<Portable>,
    ) -> Option<Portable> {
        Some(Representation::parse(&native.base, named)?.with_suffix(native.array).portable())
    }

    fn reads_flag(&self, ty: Option<&lfc_model::Type>) -> FlagReading {
        // JSON spells many of its own types, but no class.
        if ty.is_none() { FlagReading::Always } else { FlagReading::Perhaps }
    }

    fn awaits(&self, body: &str) -> bool {
        crate::awaiting::awaits(body)
    }

    fn defines_type(&self, preamble: &str, name: &str) -> bool {
        declarations(preamble).any(|(kind, other)| kind != Kind::Function && other == name)
    }

    /// Where a value would be checked or rounded on its way to another process, it takes the wire
    /// format within a process too, so that the result is the same.
    fn keeps_alike(&self, one: &Type, other: &Type) -> bool {
        match (Representation::of(one), Representation::of(other)) {
            (Some(one), Some(other)) => one.can_be_shared_as(&other),
            _ => one.kind == other.kind,
        }
    }

    /// Any action can be scheduled with `null`, which no portable type holds.
    fn stored_as(&self, ty: Option<&Type>) -> &'static [Encoding] {
        match ty.and_then(|ty| ty.portable.as_ref()) {
            Some(_) => &[Encoding::Portable, Encoding::Native],
            None => &[Encoding::Native],
        }
    }

    /// Only the running program can tell what is plain data.
    fn saves(&self, _: Option<&Type>, _: bool) -> bool {
        true
    }

    fn properties(&self) -> &'static [(&'static str, Shape)] {
        &[("files", Shape::Texts), ("npm-dependencies", Shape::Table), ("protobufs", Shape::Texts)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_types_that_a_preamble_binds() {
        let preamble = r#"
            import D, { type E, F as G } from "./types"
            import * as H from 'h'
            type A<T> = T[]; export interface B {} class C {}
            // type X = number
            const text = "class Y"; function Z() {}
        "#;
        let defined = |name: &&str| TypeScript.defines_type(preamble, name);
        let names = ["A", "B", "C", "D", "E", "F", "G", "H", "T", "X", "Y", "Z"];
        assert_eq!(names.into_iter().filter(defined).collect::<String>(), "ABCDEGH");
    }
}

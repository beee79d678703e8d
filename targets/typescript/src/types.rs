//! Writes types, and the codecs that carry their values.

use lfc_model::{ChildClass, Class, Item, Member, Sources, Text, Type, TypeKind, View};
use lfc_program::Struct;

use crate::code::{Quotes, ends_in_comment, is_word_character};
use crate::preambles::declares;
use crate::representation::{Representation, is_bigint, typed_array};

/// A class, as the place where types and expressions are written.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub view: &'a View,
    pub sources: &'a Sources,
    pub quotes: &'a Quotes,
    pub preambles: &'a [&'a Text],
    pub class: &'a Class,
}

impl<'a> Scope<'a> {
    pub fn child(self, child: usize) -> Option<Self> {
        match self.class.children[child] {
            ChildClass::Local(id) => Some(Self { class: &self.view.classes[id], ..self }),
            ChildClass::Foreign { .. } => None,
        }
    }

    /// What has no type can hold anything.
    pub fn ty(self, ty: &Option<Type>) -> String {
        let Some(ty) = ty else { return "any".into() };
        let text = self.type_text(ty);
        self.quotes.standing_for(&text, ty.span) + ends_in_comment(&text)
    }

    /// `T | undefined`
    pub fn optional(self, ty: &Option<Type>) -> String {
        match ty {
            Some(written) if self.type_text(written).contains("=>") => {
                format!("({}) | undefined", self.ty(ty))
            }
            Some(_) => format!("{} | undefined", self.ty(ty)),
            None => self.ty(ty),
        }
    }

    pub fn member_type(self, member: &Member) -> String {
        let Item::ChildPort { child, .. } = member.item else { return self.ty(&member.ty) };
        match (self.child(child), member.ty.as_ref().and_then(Representation::of)) {
            (Some(child), _) => child.ty(&member.ty),
            (None, Some(representation)) => self.type_name(&representation),
            (None, None) => self.ty(&member.ty),
        }
    }

    /// Free of type parameters, so that it means the same everywhere in the module.
    pub fn type_text(self, ty: &Type) -> String {
        // Where a parameter stood alone, its argument has been put in, from that argument's scope.
        let written = &self.sources[ty.span.source].text[ty.span.start..ty.span.end];
        let name = written.trim_start_matches("{=").split(['[', '=']).next().unwrap_or_default();
        let replaced = self.type_parameter(name.trim());
        replaced.map_or(self, |index| self.argument_scope(index)).spell(ty)
    }

    pub fn type_argument(self, index: usize) -> String {
        self.argument_scope(index).spell(&self.class.type_arguments[index].ty)
    }

    fn type_parameter(self, name: &str) -> Option<usize> {
        let parameters = &self.class.reactor.type_parameters;
        parameters.iter().position(|parameter| parameter.name.text == name)
    }

    fn argument_scope(self, index: usize) -> Self {
        Self { class: &self.view.classes[self.class.type_arguments[index].written_in], ..self }
    }

    fn spell(self, ty: &Type) -> String {
        let TypeKind::Native(native) = &ty.kind else {
            return self.type_name(&Representation::of(ty).expect("a portable type"));
        };
        let substitute = |piece: &str| {
            let word = piece.trim_end_matches(|c| !is_word_character(c));
            let Some(index) = self.type_parameter(word) else { return piece.to_owned() };
            grouped(self.type_argument(index)) + &piece[word.len()..]
        };
        let base = native.base.split_inclusive(|c| !is_word_character(c)).map(substitute).collect();
        if native.array.is_some() { grouped(base) + "[]" } else { base }
    }

    pub fn type_name(self, representation: &Representation) -> String {
        match representation {
            Representation::Bool => "boolean".into(),
            Representation::Number(number) if is_bigint(*number) => "bigint".into(),
            Representation::Number(_) => "number".into(),
            Representation::Time => "__lf.TimeValue".into(),
            Representation::String => "string".into(),
            Representation::Buffer => "Buffer".into(),
            Representation::TypedArray(number, _) => typed_array(*number).into(),
            Representation::Array(item, _) => self.type_name(item) + "[]",
            Representation::Struct(definition) => self.struct_name(definition),
        }
    }

    /// A type of the user's own keeps the name, if there is one.
    pub fn struct_name(self, Struct { name, .. }: &Struct) -> String {
        if declares(self.preambles, name) { format!("__{name}") } else { name.clone() }
    }
}

fn grouped(ty: String) -> String {
    if ty.contains([' ', '|', '&', '=']) { format!("({ty})") } else { ty }
}

pub fn codec(representation: &Representation) -> String {
    let array = |function: &str, item: &str, length: &Option<u32>| match length {
        Some(length) => format!("__lf.{function}({item}, {length})"),
        None => format!("__lf.{function}({item})"),
    };
    match representation {
        Representation::Buffer => array("typed", "Uint8Array", &None),
        Representation::TypedArray(number, length) => array("typed", typed_array(*number), length),
        Representation::Array(item, length) => array("array", &codec(item), length),
        Representation::Struct(definition) => format!("__codec_{}", definition.name),
        scalar => format!("__lf.{}", scalar.portable()),
    }
}

//! Writes types, and the codecs that carry their values.

use lfc_model::{ChildClass, Class, Item, Member, Sources, Type, TypeKind, View};
use lfc_program::{Number, Tensor};

use crate::code::{Quotes, ends_in_comment, is_word_character, list, words};
use crate::representation::{Representation, is_bigint, typed_array};
use crate::type_names::TypeNames;

/// A class, as the place where types and expressions are written.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub view: &'a View,
    pub sources: &'a Sources,
    pub quotes: &'a Quotes,
    pub type_names: &'a TypeNames<'a>,
    pub class: &'a Class,
}

impl<'a> Scope<'a> {
    pub(crate) fn child(self, child: usize) -> Option<Self> {
        match self.class.children[child] {
            ChildClass::Local(id) => Some(Self { class: &self.view.classes[id], ..self }),
            ChildClass::Foreign { .. } => None,
        }
    }

    /// What has no type can hold anything.
    pub(crate) fn ty(self, ty: &Option<Type>) -> String {
        let Some(ty) = ty else { return "any".into() };
        let text = self.type_text(ty);
        self.quotes.standing_for(&text, ty.span) + ends_in_comment(&text)
    }

    /// `T | undefined`
    pub(crate) fn optional(self, ty: &Option<Type>) -> String {
        match ty {
            Some(written) if self.type_text(written).contains("=>") => {
                format!("({}) | undefined", self.ty(ty))
            }
            Some(_) => format!("{} | undefined", self.ty(ty)),
            None => self.ty(ty),
        }
    }

    pub(crate) fn member_type(self, member: &Member) -> String {
        let Item::ChildPort { child, .. } = member.item else { return self.ty(&member.ty) };
        let Some(ty) = &member.ty else { return self.ty(&None) };
        match (self.child(child), Representation::of(ty)) {
            (Some(child), _) => child.ty(&member.ty),
            (None, Some(portable)) => self.type_names.unhidden(self.type_name(&portable), ty.span),
            (None, None) => self.ty(&member.ty),
        }
    }

    /// Free of type parameters, so that it means the same everywhere in the module.
    pub(crate) fn type_text(self, ty: &Type) -> String {
        self.scope_of(ty).spell(ty)
    }

    /// Where a parameter stood alone, its argument has been put in, from that argument's scope.
    fn scope_of(self, ty: &Type) -> Self {
        let written = &self.sources[ty.span.source].text[ty.span.start..ty.span.end];
        let name = written.trim_start_matches("{=").split(['[', '=']).next().unwrap_or_default();
        let replaced = self.type_parameter(name.trim());
        replaced.map_or(self, |index| self.argument_scope(index))
    }

    /// That of the values of [`Self::member_type`].
    pub(crate) fn member_representation(self, member: &Member) -> Option<Representation> {
        let ty = member.ty.as_ref()?;
        let owner = match member.item {
            Item::ChildPort { child, .. } => self.child(child),
            _ => Some(self),
        };
        owner.map_or_else(|| Representation::of(ty), |it| it.scope_of(ty).representation(ty))
    }

    pub(crate) fn has_tensor(self, member: &Member) -> bool {
        self.member_representation(member).is_some_and(|it| it.has_tensor())
    }

    /// In `Array<T>`, only the argument says how the items are held.
    fn representation(self, ty: &Type) -> Option<Representation> {
        let whole = Representation::of(ty)?;
        let TypeKind::Native(native) = &ty.kind else { return Some(whole) };
        let Some(index) = words(&native.base).find_map(|word| self.type_parameter(word)) else {
            return Some(whole);
        };
        let item = self.argument_scope(index).representation(&self.class.type_arguments[index].ty);
        Some(whole.with_innermost(item?))
    }

    pub(crate) fn type_argument(self, index: usize) -> String {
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
        self.type_names.unhidden(self.spell_at_top_level(ty), ty.span)
    }

    fn spell_at_top_level(self, ty: &Type) -> String {
        let representation = Representation::of(ty);
        let TypeKind::Native(native) = &ty.kind else {
            return self.type_name(&representation.expect("a portable type"));
        };
        // The struct of another file may have taken a name such as `Buffer`.
        let is_users =
            |word| self.type_names.is_declared(word) || self.type_parameter(word).is_some();
        if let Some(representation) = representation.filter(|_| !words(&native.base).any(is_users))
        {
            return self.type_name(&representation);
        }
        let substitute = |piece: &str| {
            let word = piece.trim_end_matches(|c| !is_word_character(c));
            let Some(index) = self.type_parameter(word) else { return piece.to_owned() };
            grouped(self.type_argument(index)) + &piece[word.len()..]
        };
        let base = native.base.split_inclusive(|c| !is_word_character(c)).map(substitute).collect();
        if native.array.is_some() { grouped(base) + "[]" } else { base }
    }

    pub(crate) fn type_name(self, representation: &Representation) -> String {
        match representation {
            Representation::Bool => "boolean".into(),
            Representation::Number(number) if is_bigint(*number) => "bigint".into(),
            Representation::Number(_) => "number".into(),
            Representation::Time => "__lf.TimeValue".into(),
            Representation::String => "string".into(),
            Representation::Buffer => "__lf.Buffer".into(),
            Representation::TypedArray(number, _) => builtin(*number),
            Representation::Array(item, _) => grouped(self.type_name(item)) + "[]",
            Representation::Struct(definition) => self.type_names.of_definition(&definition.name),
            Representation::Enum(definition) => self.type_names.of_definition(&definition.name),
            Representation::Optional(item) => self.type_name(item) + " | null",
            Representation::Tensor(tensor) => format!("__lf.Tensor<{}>", builtin(tensor.item)),
        }
    }
}

/// The class of a typed array, by a name that nothing of the user's can hide.
pub(crate) fn builtin(number: Number) -> String {
    format!("__lf.{}", typed_array(number))
}

fn grouped(ty: String) -> String {
    if ty.contains([' ', '|', '&', '=']) { format!("({ty})") } else { ty }
}

pub(crate) fn codec(representation: &Representation) -> String {
    let array = |function: &str, item: &str, length: &Option<u32>| match length {
        Some(length) => format!("__lf.{function}({item}, {length})"),
        None => format!("__lf.{function}({item})"),
    };
    match representation {
        Representation::Buffer => array("typed", &builtin(Number::U8), &None),
        Representation::TypedArray(number, length) => array("typed", &builtin(*number), length),
        Representation::Array(item, length) => array("array", &codec(item), length),
        Representation::Struct(definition) => format!("__codec_{}", definition.name),
        Representation::Enum(definition) => format!("__codec_{}", definition.name),
        Representation::Optional(item) => format!("__lf.optional({})", codec(item)),
        Representation::Tensor(Tensor { item, dimensions }) => {
            let sizes =
                dimensions.iter().map(|size| size.map_or("null".into(), |it| it.to_string()));
            format!("__lf.tensor({}, \"{}\", [{}])", builtin(*item), item.name(), list(sizes))
        }
        scalar => format!("__lf.{}", scalar.portable()),
    }
}

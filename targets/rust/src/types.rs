//! How types are spelled in Rust.

use std::sync::LazyLock;

use lfc_model::{ArraySuffix, Port, Type, TypeKind, TypeParameter};
use lfc_program::{Portable, Struct};
use regex::{Captures, Regex};

use crate::device;
use crate::modules::{Unit, user_defines};
use crate::names::{identifier, is_keyword, mentions};
use crate::project::SHARED;

pub(crate) fn portable(ty: &Portable) -> String {
    match ty {
        Portable::Bool => "bool".into(),
        Portable::Number(number) => number.name().into(),
        Portable::Time => "::std::time::Duration".into(),
        Portable::String => "::std::string::String".into(),
        Portable::Array(item, length) => format!("[{}; {length}]", portable(item)),
        Portable::List(item) => format!("::std::vec::Vec<{}>", portable(item)),
        Portable::Struct(definition) => struct_path(definition),
        _ => todo!(),
    }
}

/// Where generated code finds a struct, whatever else has its name.
pub(crate) fn struct_path(definition: &Struct) -> String {
    format!("crate::{SHARED}::{}", identifier(&definition.name))
}

pub(crate) fn is_copy(ty: &Portable) -> bool {
    ty.wire_size().is_some()
}

/// Unlike `Default::default()`, this makes arrays of any length.
pub(crate) fn default_value(ty: &Portable) -> String {
    match ty {
        Portable::Array(item, _) => format!("::std::array::from_fn(|_| {})", default_value(item)),
        _ => "::std::default::Default::default()".into(),
    }
}

/// `<A, B>`, or nothing.
pub(crate) fn angled(items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<_> = items.into_iter().collect();
    if items.is_empty() { String::new() } else { format!("<{}>", items.join(", ")) }
}

/// With its bounds.
pub(crate) fn declaration(parameter: &TypeParameter) -> String {
    let written = parameter.declaration.as_ref().map(|it| it.text.trim().into());
    written.unwrap_or_else(|| identifier(&parameter.name.text))
}

/// The alias through which other modules name a port's type.
pub(crate) fn alias(port: &Port) -> String {
    format!("__Port_{}", port.name)
}

impl<'a> Unit<'a> {
    /// A type in this class. With none, there is no value.
    pub(crate) fn spell(self, ty: &Option<Type>) -> String {
        ty.as_ref().map_or("()".into(), |ty| self.spell_type(ty))
    }

    pub(crate) fn spell_type(self, ty: &Type) -> String {
        if let Some(generic) = self.written_with_parameter(ty) {
            return generic;
        }
        match (&ty.kind, &ty.portable) {
            (TypeKind::Native(native), _) => {
                with_suffix(self.translate(&native.base), native.array)
            }
            (TypeKind::Portable, meaning) => portable(meaning.as_ref().expect("a portable type")),
        }
    }

    /// What a port carries, with its type read in this class.
    pub(crate) fn spell_value(self, port: &Port) -> String {
        match device::element(&port.ty).filter(|_| port.device) {
            Some(element) => format!("::reactor_rt::DeviceArray<{element}>"),
            None => self.spell(&port.ty),
        }
    }

    /// The type of one of its own ports, or a child's, in this class's module.
    pub(crate) fn spell_port(self, child: Option<usize>, port: usize) -> String {
        let port = self.port(child, port);
        let Some((child, owner)) = child.and_then(|it| Some((it, self.child(it)?))) else {
            return self.spell_value(port);
        };
        let arguments = &self.class.reactor.children[child].type_arguments;
        let used =
            owner.parameters_in(&port.ty).map(|(index, _)| self.spell_type(&arguments[index]));
        format!("super::{}::{}{}", owner.names.module, alias(port), angled(used))
    }

    /// The type parameters that a type mentions.
    pub(crate) fn parameters_in(
        self,
        ty: &Option<Type>,
    ) -> impl Iterator<Item = (usize, &'a TypeParameter)> + use<'a> {
        let spelling = self.spell(ty);
        let parameters = self.class.reactor.type_parameters.iter().enumerate();
        parameters.filter(move |(_, parameter)| mentions(&spelling, &parameter.name.text))
    }

    /// `<T: Clone, U>`
    pub(crate) fn declared_generics(self) -> String {
        angled(self.class.reactor.type_parameters.iter().map(declaration))
    }

    /// `<T, U>`
    pub(crate) fn generics(self) -> String {
        angled(self.class.reactor.type_parameters.iter().map(|it| identifier(&it.name.text)))
    }

    /// The type of a field that uses every type parameter, as Rust demands of a struct.
    pub(crate) fn marker(self) -> Option<String> {
        let names = self.class.reactor.type_parameters.iter();
        let names: String = names.map(|it| identifier(&it.name.text) + ",").collect();
        (!names.is_empty()).then(|| format!("::std::marker::PhantomData<({names})>"))
    }

    /// A class has its type arguments in place, but they may mean nothing in its module. Rust has
    /// generics of its own, so this takes the parameter back from the source.
    fn written_with_parameter(self, ty: &Type) -> Option<String> {
        let parameters = &self.class.reactor.type_parameters;
        parameters.first()?;
        let source = &self.modules.sources[ty.span.source].text[ty.span.start..ty.span.end];
        let written = without_fences(source);
        let (name, suffix) = match written.strip_suffix(']').and_then(|it| it.split_once('[')) {
            Some((name, length)) => (
                name,
                Some(length.trim().parse().map_or(ArraySuffix::Variable, ArraySuffix::Fixed)),
            ),
            None => (written.as_str(), None),
        };
        let parameter = parameters.iter().find(|it| it.name.text == name.trim())?;
        Some(with_suffix(identifier(&parameter.name.text), suffix))
    }

    /// Portable names may stand inside a Rust type, as in `Vec<time>`.
    fn translate(self, spelling: &str) -> String {
        static PATH: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"[\w:]+").expect("a valid pattern"));
        // Alone, a keyword can only be the name of a struct or a type parameter.
        if is_keyword(spelling) {
            return identifier(spelling);
        }
        let translate = |found: &Captures| match Portable::named(&found[0]) {
            Some(ty @ (Portable::Time | Portable::String | Portable::List(_)))
                if !user_defines(self.modules.view, self.class, &found[0]) =>
            {
                portable(&ty)
            }
            _ => found[0].to_string(),
        };
        PATH.replace_all(&without_fences(spelling), translate).into_owned()
    }
}

fn without_fences(spelling: &str) -> String {
    spelling.replace("{=", "").replace("=}", "").trim().into()
}

fn with_suffix(item: String, suffix: Option<ArraySuffix>) -> String {
    match suffix {
        None => item,
        Some(ArraySuffix::Fixed(length)) => format!("[{item}; {length}]"),
        Some(ArraySuffix::Variable) => format!("::std::vec::Vec<{item}>"),
    }
}

pub(crate) fn is_unit(ty: &Type) -> bool {
    let TypeKind::Native(native) = &ty.kind else { return false };
    native.array.is_none() && matches!(native.base.as_str(), "unit" | "()")
}

//! How types are spelled in Rust.

use std::sync::LazyLock;

use lfc_model::{ArraySuffix, Class, Port, Type, TypeKind, TypeParameter, View};
use lfc_program::{Number, Portable};
use regex::{Captures, Regex};

use crate::device;
use crate::modules::{Unit, user_defines};
use crate::names::{identifier, is_keyword, mentions};
use crate::project::SHARED;

pub(crate) const TENSOR: &str = "::reactor_rt::Tensor";

pub(crate) fn portable(ty: &Portable) -> String {
    match ty {
        Portable::Bool => "bool".into(),
        Portable::Number(item) => number(*item).into(),
        Portable::Time => "::std::time::Duration".into(),
        Portable::String => "::std::string::String".into(),
        Portable::Struct(definition) => declared_path(&definition.name),
        Portable::Enum(definition) => declared_path(&definition.name),
        Portable::Array(item, _) | Portable::List(item) | Portable::Optional(item) => {
            around(portable(item), ty)
        }
        Portable::Tensor(tensor) => around(number(tensor.item).into(), ty),
    }
}

/// `whole` with this in the place of its item.
fn around(item: String, whole: &Portable) -> String {
    match whole {
        Portable::Array(_, length) => with_suffix(item, Some(ArraySuffix::Fixed(*length))),
        Portable::List(_) => with_suffix(item, Some(ArraySuffix::Variable)),
        Portable::Optional(_) => format!("::std::option::Option<{item}>"),
        Portable::Tensor(tensor) => format!("{TENSOR}<{item}, {}>", tensor.dimensions.len()),
        _ => item,
    }
}

/// The type, its item, that one's item and so on, up to a tensor or one that has none.
fn layers(ty: &Portable) -> impl Iterator<Item = &Portable> {
    std::iter::successors(Some(ty), |&ty| match ty {
        Portable::Array(item, _) | Portable::List(item) | Portable::Optional(item) => Some(&**item),
        _ => None,
    })
}

pub(crate) fn number(number: Number) -> &'static str {
    if number == Number::F16 { "::reactor_rt::f16" } else { number.name() }
}

/// Where generated code finds a struct or an enum, whatever else has its name.
pub(crate) fn declared_path(name: &str) -> String {
    format!("crate::{SHARED}::{}", identifier(name))
}

/// Whether any type that the view's code has to spell has such a part.
pub(crate) fn view_has(view: &View, test: &dyn Fn(&Portable) -> bool) -> bool {
    let of_classes = view.classes.iter().flat_map(|Class { reactor, members, .. }| {
        let of_methods = reactor
            .methods
            .iter()
            .flat_map(|method| method.arguments.iter().map(|(_, ty)| ty).chain([&method.result]));
        (members.iter().map(|member| &member.ty))
            .chain(reactor.parameters.iter().map(|parameter| &parameter.ty))
            .chain(reactor.states.iter().map(|state| &state.ty))
            .chain(of_methods)
            .flatten()
            .chain(reactor.children.iter().flat_map(|child| &child.type_arguments))
    });
    let written = of_classes.chain(view.constants.iter().map(|constant| &constant.ty));
    let fields = view.structs.iter().flat_map(|definition| &definition.fields);
    let mut all = written.flat_map(|ty| &ty.portable).chain(fields.map(|field| &field.ty));
    all.any(|ty| ty.has_part(test))
}

pub(crate) fn is_tensor(ty: &Portable) -> bool {
    matches!(ty, Portable::Tensor(_))
}

pub(crate) fn is_copy(ty: &Portable) -> bool {
    !ty.has_part(&|part| matches!(part, Portable::String | Portable::List(_) | Portable::Tensor(_)))
}

/// `[_, _, 3]`, of the tensor that it is or that its innermost items are.
pub(crate) fn dimensions(ty: &Portable) -> Option<String> {
    let Some(Portable::Tensor(tensor)) = layers(ty).last() else { return None };
    let sizes = tensor.dimensions.iter().map(|size| size.map_or("_".into(), |it| it.to_string()));
    Some(format!("[{}]", sizes.collect::<Vec<_>>().join(", ")))
}

/// Unlike `Default::default()`, this makes arrays of any length, and keeps fixed dimensions.
pub(crate) fn default_value(ty: &Portable) -> String {
    match ty {
        Portable::Array(item, _) => format!("::std::array::from_fn(|_| {})", default_value(item)),
        Portable::Tensor(tensor) => {
            let shape: Vec<_> = tensor.dimensions.iter().map(|size| size.unwrap_or(0)).collect();
            format!("{TENSOR}::zeros({shape:?})")
        }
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

    /// Whether this spells one of its type parameters, and no more.
    pub(crate) fn is_parameter(self, spelling: &str) -> bool {
        self.class.reactor.type_parameters.iter().any(|it| identifier(&it.name.text) == spelling)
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
        let (name, suffixes) = written.split_at(written.find(['[', '?']).unwrap_or(written.len()));
        let parameter = parameters.iter().find(|it| it.name.text == name.trim())?;
        let (item, count) =
            (identifier(&parameter.name.text), suffixes.matches(['[', '?']).count());
        Some(match (&ty.portable, &ty.kind) {
            (Some(whole), _) => {
                let outer: Vec<_> = layers(whole).take(count).collect();
                outer.into_iter().rfold(item, around)
            }
            (None, TypeKind::Native(native)) if count > 0 => with_suffix(item, native.array),
            (None, _) => item,
        })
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

pub(crate) fn without_fences(spelling: &str) -> String {
    spelling.replace("{=", "").replace("=}", "").trim().into()
}

pub(crate) fn with_suffix(item: String, suffix: Option<ArraySuffix>) -> String {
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

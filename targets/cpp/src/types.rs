//! How C++ spells types, and the definitions of those that the program declares.

use lfc_model::{ArraySuffix, Class, Sources, Type, TypeKind, View};
use lfc_program::{Number, Portable};
use lfc_target_c::Code;

use crate::values;

pub(crate) fn name_of(ty: &Portable) -> String {
    match ty {
        Portable::Bool => "bool".into(),
        Portable::Number(Number::F16) => "lf_f16_t".into(),
        Portable::Number(Number::F32) => "float".into(),
        Portable::Number(Number::F64) => "double".into(),
        Portable::Number(it) => {
            format!("std::{}int{}_t", if it.is_unsigned() { "u" } else { "" }, 8 * it.size())
        }
        Portable::Time => "reactor::Duration".into(),
        Portable::String => "std::string".into(),
        Portable::Array(item, length) => format!("std::array<{}, {length}>", name_of(item)),
        Portable::List(item) => format!("std::vector<{}>", name_of(item)),
        Portable::Optional(item) => format!("std::optional<{}>", name_of(item)),
        Portable::Tensor(it) => {
            let item = name_of(&Portable::Number(it.item));
            format!("reactor::Tensor<{item}, {}>", it.dimensions.len())
        }
        // A field or a variable may have the same name.
        Portable::Struct(it) => format!("::{}", it.name),
        Portable::Enum(it) => format!("::{}", it.name),
    }
}

/// A type that is written in `class`, as that class's namespace spells it.
pub(crate) fn spell(sources: &Sources, class: &Class, ty: &Type) -> String {
    let TypeKind::Native(native) = &ty.kind else {
        return name_of(ty.portable.as_ref().expect("such a type is portable"));
    };
    // The argument that stands in place of a type parameter is in the words of another class.
    let written =
        sources[ty.span.source].text[ty.span.start..ty.span.end].replace(['{', '=', '}'], "");
    let is_parameter =
        |name: &str| class.reactor.type_parameters.iter().any(|it| it.name.text == name);
    let (written, suffix) = written.split_once('[').map_or((&*written, false), |it| (it.0, true));
    let (base, array) = match is_parameter(written.trim_matches(['*', ' '])) {
        true => (written.trim().into(), native.array.filter(|_| suffix)),
        false => (with_our_names(&native.base, &is_parameter, ty.portable.is_some()), native.array),
    };
    match array {
        None => base,
        Some(ArraySuffix::Fixed(length)) => format!("std::array<{base}, {length}>"),
        Some(ArraySuffix::Variable) => format!("std::vector<{base}>"),
    }
}

/// `std::vector<f64>` is `std::vector<double>`. Only in a portable type is it known that the program
/// has no meaning of its own for such a word.
fn with_our_names(
    spelling: &str,
    is_parameter: &dyn Fn(&str) -> bool,
    is_portable: bool,
) -> String {
    let translate = |piece: &str| {
        let word = piece.trim_matches(['<', '>', ',', ' ']);
        match Portable::named(word).filter(|_| is_portable && !is_parameter(word)) {
            Some(ty) => piece.replace(word, &name_of(&ty)),
            None => piece.into(),
        }
    };
    spelling.split_inclusive(['<', '>', ',']).map(translate).collect()
}

/// An `lf_support::Dimensions` for its innermost tensor.
pub(crate) fn dimensions(ty: Option<&Portable>) -> String {
    match ty {
        Some(Portable::Array(item, _) | Portable::List(item) | Portable::Optional(item)) => {
            dimensions(Some(item))
        }
        Some(Portable::Tensor(tensor)) if tensor.dimensions.iter().any(Option::is_some) => {
            let size = |it: &Option<u32>| {
                it.map_or("lf_support::free_dimension".into(), |it| it.to_string())
            };
            let sizes: Vec<_> = tensor.dimensions.iter().map(size).collect();
            format!("lf_support::dimensions<{}>", sizes.join(", "))
        }
        _ => "nullptr".into(),
    }
}

/// Defines the enums, structs and constants of the program.
pub(crate) fn define_all(code: &mut Code, view: &View) {
    for definition in &view.enums {
        let (name, count) = (&definition.name, definition.variants.len());
        code.line(format!(
            "\nenum class {name} : std::uint32_t {{ {} }};",
            definition.variants.join(", ")
        ));
        code.line(format!(
            "template <> inline constexpr std::uint32_t lf_support::variant_count<::{name}> = {count};"
        ));
    }
    for definition in &view.structs {
        let (name, fields) = (&definition.name, &definition.fields);
        code.block(format!("\nstruct {name} {{"), "};", |code| {
            fields.iter().for_each(|it| code.line(format!("{} {}{{}};", name_of(&it.ty), it.name)));
        });
        let needs_check = |ty: &Portable| matches!(ty, Portable::Enum(_) | Portable::Tensor(_));
        let need_check = fields.iter().any(|it| it.ty.has_part(&needs_check));
        code.block(format!("template <> struct lf_support::Fields<::{name}> {{"), "};", |code| {
            code.line(format!("static constexpr bool exist = true, need_check = {need_check};"));
            let each = "template <class T, class Visit> static void each(T& value, Visit visit) {";
            code.block(each, "}", |code| {
                for field in fields {
                    code.line(format!(
                        "visit(value.{}, {});",
                        field.name,
                        dimensions(Some(&field.ty))
                    ));
                }
            });
        });
    }
    for constant in &view.constants {
        let ty = constant.ty.portable.as_ref().expect("a constant's type is portable");
        let is_literal =
            matches!(ty, Portable::Bool | Portable::Number(_) | Portable::Time | Portable::Enum(_));
        let start = if is_literal { "constexpr" } else { "const" };
        let value = values::expression(&constant.value, Some(ty), &[]);
        code.line("");
        code.at(
            constant.name.span,
            format!("[[maybe_unused]] static {start} {} {} = {value};", name_of(ty), constant.name),
        );
    }
}

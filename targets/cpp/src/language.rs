//! What the compiler's checks need to know of C++.

use std::sync::LazyLock;

use lfc_model::{FlagReading, Language, NativeType, Shape, Traits, Type};
use lfc_program::{Encoding, Policy, Portable, Tensor};
use lfc_target_c::CCPP_TRAITS;

use crate::Cpp;

const TRAITS: Traits = Traits {
    name: "Cpp",
    includes: &[],
    same_tag: Policy::Replace,
    stop_calls: &["request_stop", "sync_shutdown"],
    leave_calls: &["->leave(", ".leave("],
    runs_to_timeout: true,
    cpp_forms: true,
    colour: "#00599c",
    ..CCPP_TRAITS
};

impl Language for Cpp {
    fn traits(&self) -> &'static Traits {
        &TRAITS
    }

    fn portable(
        &self,
        native: &NativeType,
        named: &dyn Fn(&str) -> Option<Portable>,
    ) -> Option<Portable> {
        let item = portable(&native.base, named)?;
        Some(native.around(item))
    }

    /// Every spelling of a portable type has one layout.
    fn keeps_alike(&self, _: &Type, _: &Type) -> bool {
        true
    }

    fn stored_as(&self, ty: Option<&Type>) -> &'static [Encoding] {
        match ty.and_then(|ty| ty.portable.as_ref()) {
            Some(_) => &[Encoding::Portable],
            None => &[Encoding::Native],
        }
    }

    /// If the type has an `operator>>`.
    fn reads_flag(&self, _: Option<&Type>) -> FlagReading {
        FlagReading::Perhaps
    }

    fn reserves(&self, name: &str) -> bool {
        name.starts_with("lf_")
    }

    fn defines_type(&self, preamble: &str, name: &str) -> bool {
        lfc_target_c::defines_type(preamble, name)
    }

    /// Upstream's `no-runtime-validation` is taken in silence: the checks here cost next to nothing.
    fn properties(&self) -> &'static [(&'static str, Shape)] {
        static ALL: LazyLock<Vec<(&str, Shape)>> = LazyLock::new(|| {
            [lfc_target_c::PROPERTIES, &[("no-runtime-validation", Shape::Bool)]].concat()
        });
        &ALL
    }
}

fn portable(spelling: &str, named: &dyn Fn(&str) -> Option<Portable>) -> Option<Portable> {
    let spelling = spelling.trim();
    let Some((template, rest)) = spelling.split_once('<') else { return scalar(spelling, named) };
    let inside = rest.strip_suffix('>')?;
    let with_count = || {
        let (item, count) = inside.rsplit_once(',')?;
        Some((portable(item, named)?, count.trim().parse::<u32>().ok().filter(|&it| it > 0)?))
    };
    Some(match template.trim() {
        "std::vector" => Portable::List(portable(inside, named)?.into()),
        "std::array" => with_count().map(|(item, length)| Portable::Array(item.into(), length))?,
        "std::optional" => match portable(inside, named)? {
            Portable::Optional(_) => return None,
            item => Portable::Optional(item.into()),
        },
        "reactor::Tensor" => match with_count()? {
            (Portable::Number(item), rank @ ..=8) => {
                Portable::Tensor(Tensor { item, dimensions: vec![None; rank as usize] })
            }
            _ => return None,
        },
        _ => return None,
    })
}

fn scalar(spelling: &str, named: &dyn Fn(&str) -> Option<Portable>) -> Option<Portable> {
    let base = match spelling {
        "std::string" => return Some(Portable::String),
        "reactor::Duration" | "std::chrono::nanoseconds" => return Some(Portable::Time),
        // To C these are lists, text and times.
        "interval_t" | "instant_t" | "microstep_t" => return None,
        _ if spelling.contains('*') || spelling.split(' ').any(|it| it == "const") => return None,
        _ => spelling.strip_prefix("std::").filter(|it| it.ends_with("_t")).unwrap_or(spelling),
    };
    let native = NativeType { base: base.into(), array: None, is_code: true, is_redefined: false };
    lfc_target_c::portable(&native, named)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_standard_library_spells_portable_types() {
        let meaning = |it| portable(it, &Portable::named).map_or("-".into(), |it| it.to_string());
        for (spelling, expected) in [
            ("unsigned long", "u64"),
            ("std::int8_t", "i8"),
            ("std::vector<std::array<double, 3> >", "f64[3][]"),
            ("std::array<std::optional<std::string>,2>", "string?[2]"),
            ("reactor::Tensor<f32, 2>", "f32[_, _]"),
            ("std::vector<reactor::Duration>", "time[]"),
            ("std::vector<int, Pool>", "-"),
            ("std::vector<int>::iterator", "-"),
            ("std::optional<std::optional<int>>", "-"),
            ("std::map<int, int>", "-"),
            ("std::array<int, N>", "-"),
            ("const char*", "-"),
            ("int*", "-"),
            ("char", "-"),
        ] {
            assert_eq!(meaning(spelling), expected, "{spelling}");
        }
    }
}

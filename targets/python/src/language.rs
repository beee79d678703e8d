//! What the compiler's checks need to know of Python.

use lfc_model::{Arithmetic, FlagReading, Language, NativeType, Shape, Traits, Type};
use lfc_program::{Encoding, Number, Policy, Portable};

use crate::Python;

const TRAITS: Traits = Traits {
    name: "Python",
    includes: &[],
    reserved_words: RESERVED_WORDS,
    requires_types: false,
    arithmetic: Arithmetic::Flooring,
    same_tag: Policy::Defer,
    stop_calls: &["request_stop"],
    leave_calls: &["lf.stop", "lingua_franca.stop", "import stop"],
    physical_actions_keep_alive: true,
    runs_to_timeout: false,
    threads: true,
    device_ports: true,
    cpp_forms: false,
    colour: "#8a6d00",
};

#[rustfmt::skip]
const RESERVED_WORDS: &[&str] = &[
    "False", "None", "True", "__debug__", "and", "as", "assert", "async", "await", "break", "class",
    "continue", "def", "del", "elif", "else", "except", "finally", "for", "from", "global", "if",
    "import", "in", "is", "lambda", "nonlocal", "not", "or", "pass", "raise", "return", "self",
    "try", "while", "with", "yield",
];

impl Language for Python {
    fn traits(&self) -> &'static Traits {
        &TRAITS
    }

    fn portable(
        &self,
        native: &NativeType,
        _: &dyn Fn(&str) -> Option<Portable>,
    ) -> Option<Portable> {
        let item = match &*native.base {
            "int" => Portable::Number(Number::I64),
            "float" => Portable::Number(Number::F64),
            "str" => Portable::String,
            _ => return None,
        };
        Some(native.around(item))
    }

    fn keeps_alike(&self, _: &Type, _: &Type) -> bool {
        true
    }

    fn is_plain(&self, ty: &Portable) -> bool {
        matches!(ty, Portable::Bool | Portable::Time | Portable::Number(_))
            && *ty != Portable::Number(Number::F16)
    }

    fn stored_as(&self, ty: Option<&Type>) -> &'static [Encoding] {
        match ty.and_then(|ty| ty.portable.as_ref()) {
            Some(_) => &[Encoding::Portable],
            None => &[Encoding::Native],
        }
    }

    /// Only the running program can tell what can be pickled.
    fn saves(&self, _: Option<&Type>, _: bool) -> bool {
        true
    }

    fn reads_flag(&self, _: Option<&Type>) -> FlagReading {
        FlagReading::Always
    }

    fn adopts_types(&self) -> bool {
        true
    }

    /// An `Enum` can have no variant `mro` or `_name_`, and the support package would take a type
    /// called `f16` for the number.
    fn reserves(&self, name: &str) -> bool {
        let inner = name.strip_prefix('_').and_then(|it| it.strip_suffix('_'));
        matches!(name, "mro" | "f16")
            || inner.is_some_and(|it| !it.is_empty() && !it.ends_with('_'))
    }

    fn binding(&self) -> Option<&'static str> {
        Some(lfc_backend::PYTHON_BINDING)
    }

    /// A port's type is never a class of the user's.
    fn defines_type(&self, _: &str, _: &str) -> bool {
        false
    }

    fn properties(&self) -> &'static [(&'static str, Shape)] {
        &[
            ("files", Shape::Texts),
            ("protobufs", Shape::Texts),
            ("python-dependencies", Shape::Texts),
        ]
    }
}

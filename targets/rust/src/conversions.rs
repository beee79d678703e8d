//! Turns a parameter's value into one of another portable type, as a connection would.

use lfc_program::{Number, Portable};

use crate::types::{self, TENSOR};

/// An expression of type `to` that consumes `value`, a path or a call. `name` is the parameter's.
/// Where no connection would convert it, it stays as it is, for rustc to judge.
pub(crate) fn convert(name: &str, value: String, from: &Portable, to: &Portable) -> String {
    use Portable::{Array, List, Optional, Tensor};
    let each = |from, to| format!("|__item| {}", convert(name, "__item".into(), from, to));
    let collect = |items: &str, from, to| {
        let items = format!("::std::iter::IntoIterator::into_iter({items})");
        format!("{items}.map({}).collect::<::std::vec::Vec<_>>()", each(from, to))
    };
    let [sent, taken] = [from, to].map(|ty| match ty {
        Tensor(tensor) => Portable::Number(tensor.item),
        Array(item, _) | List(item) | Optional(item) => (**item).clone(),
        other => other.clone(),
    });
    match (from, to) {
        // A structural reactor passes one number to the types of several languages.
        (&Portable::Number(from), &Portable::Number(to)) => number(name, value, from, to),
        _ if !from.connects_to(to) || types::portable(from) == types::portable(to) => value,
        (Optional(_), Optional(_)) | (Array(..), Array(..)) => {
            format!("{value}.map({})", each(&sent, &taken))
        }
        (_, Optional(_)) => {
            format!("::std::option::Option::Some({})", convert(name, value, from, &taken))
        }
        (Portable::String, _) => format!("{value}.into_bytes()"),
        (_, Portable::String) => {
            format!("::std::string::String::from_utf8({value}).expect(\"`{name}` is not UTF-8\")")
        }
        (Tensor(_), Tensor(_)) => {
            let elements = collect("__whole.to_vec()", &sent, &taken);
            format!("{{ let __whole = {value}; {TENSOR}::new(__whole.shape(), {elements}) }}")
        }
        (Tensor(_), _) => collect(&format!("{value}.to_vec()"), &sent, &taken),
        (_, Tensor(_)) => format!("{TENSOR}::from({})", collect(&value, &sent, &taken)),
        _ => collect(&value, &sent, &taken),
    }
}

fn number(name: &str, value: String, from: Number, to: Number) -> String {
    match (from.is_float(), to.is_float()) {
        (false, false) if from != to || from.size() == size_of::<usize>() => {
            let converted = format!("::std::convert::TryInto::try_into({value})");
            format!("{converted}.expect(\"`{name}` is out of range\")")
        }
        _ if from == to => value,
        _ if to == Number::F16 => format!("{}::from_f64({value} as f64)", types::number(to)),
        (_, true) if from == Number::F16 => format!("{value}.to_{}()", to.name()),
        (_, true) => format!("{value} as {}", to.name()),
        _ => value,
    }
}

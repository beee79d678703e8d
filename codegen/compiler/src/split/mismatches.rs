//! Says why one portable type does not connect to another.

use lfc_program::{Portable, Tensor};

/// `None` where the two types say it all.
pub(crate) fn reason(from: &Portable, to: &Portable) -> Option<String> {
    use Portable::*;
    let particular = match (from, to) {
        (Optional(from), Optional(to)) | (List(from), List(to)) => return reason(from, to),
        (Array(from, n), Array(to, m)) if n == m => return reason(from, to),
        (from, Optional(to)) => return reason(from, to),
        (Optional(_), _) => Some(format!("`{from}` can be `none`, and `{to}` cannot")),
        (Tensor(from), Tensor(to)) => of_tensors(from, to),
        (Tensor(tensor), List(item)) if matches!(**item, Number(_)) => (tensor.dimensions
            != [None])
        .then(|| format!("only a tensor with one free dimension, `{item}[_]`, connects to a list")),
        (Tensor(tensor), other) | (other, Tensor(tensor)) if tensor.dimensions != [None] => {
            let rule = "which has a comma or a `_` in its brackets";
            as_tensor(other)
                .map(|meant| format!("`{other}` is not a tensor, {rule}, as in `{meant}`"))
        }
        _ => None,
    };
    particular
        .or_else(|| to.connects_to(from).then(|| format!("`{to}` cannot hold every `{from}`")))
}

fn of_tensors(from: &Tensor, to: &Tensor) -> Option<String> {
    let ranks = (from.dimensions.len(), to.dimensions.len());
    if ranks.0 != ranks.1 {
        return Some(format!(
            "the sender's rank is {}, and the receiver's is {}",
            ranks.0, ranks.1
        ));
    }
    let mut pairs = from.dimensions.iter().zip(&to.dimensions).zip(1..);
    let of_shape = pairs.find_map(|((&sent, &taken), axis)| {
        let taken = taken.filter(|&taken| sent != Some(taken))?;
        let sent = sent.map_or("free".into(), |size| size.to_string());
        Some(format!("dimension {axis} is {sent} in the sender, and {taken} in the receiver"))
    });
    of_shape
        .or_else(|| Some(format!("`{}` cannot hold every `{}`", to.item.name(), from.item.name())))
}

/// The tensor that arrays or lists of numbers were perhaps meant to be, with the sizes as written.
fn as_tensor(ty: &Portable) -> Option<Portable> {
    let (mut dimensions, mut inner) = (vec![], ty);
    loop {
        let size;
        (inner, size) = match inner {
            Portable::Array(item, length) => (item, Some(*length)),
            Portable::List(item) => (item, None),
            &Portable::Number(item) if !dimensions.is_empty() => {
                return Some(Portable::Tensor(Tensor { item, dimensions }));
            }
            _ => return None,
        };
        dimensions.insert(0, size);
    }
}

//! Checks that nested lists have the shape of a tensor.

use lfc_model::{Brackets, Expression, ExpressionKind};
use lfc_program::{Portable, Tensor};

use super::fits::{Fit, count, describe};

impl Fit<'_> {
    pub(super) fn tensor(self, value: &mut Expression, tensor: &Tensor) -> Option<()> {
        let mut rows = vec![value];
        for (axis, &fixed) in tensor.dimensions.iter().enumerate() {
            let (mut size, mut items) = (fixed.map(|it| it as usize), vec![]);
            for Expression { kind, span } in rows {
                let refuse = |found| self.refuse(*span, &Portable::Tensor(tensor.clone()), found);
                let ExpressionKind::List(brackets, row) = kind else {
                    return refuse(format!(
                        "{}, and dimension {} needs a list",
                        describe(kind),
                        axis + 1
                    ));
                };
                let size = *size.get_or_insert(row.len());
                if row.len() != size {
                    let other = match fixed {
                        Some(_) => format!("dimension {} is", axis + 1),
                        None => "the first such list has".into(),
                    };
                    return refuse(format!(
                        "this has {}, and {other} {size}",
                        count(row.len(), "item")
                    ));
                }
                *brackets = Brackets::Square;
                items.extend(row);
            }
            rows = items;
        }
        rows.into_iter().try_for_each(|element| self.check(element, &Portable::Number(tensor.item)))
    }
}

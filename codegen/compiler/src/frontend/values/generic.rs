//! Checks the values of generic reactors, whose types only an instantiation tells.

use lfc_model::{Diagnostic, Expression, ExpressionKind, Parameter, Type};

use super::fits::{Fit, Rigour, is_translated};
use super::{none_in, not_optional};
use crate::frontend::report::Report;

/// The type arguments are in `ty` now. `parameters` are those that the value can name.
pub(crate) fn check_generic(
    value: &mut Expression,
    ty: &Type,
    parameters: &[Parameter],
) -> Vec<Diagnostic> {
    let Some(expected) = &ty.portable else {
        return none_in(value).map(not_optional).into_iter().collect();
    };
    let needs_check = |kind: &ExpressionKind| match kind {
        ExpressionKind::Variant(..) | ExpressionKind::None => true,
        &ExpressionKind::Parameter(index) => {
            parameters[index].ty.iter().flat_map(|ty| &ty.portable).any(is_translated)
        }
        _ => false,
    };
    let report = Report::default();
    if is_translated(expected) || value.find(&needs_check).is_some() {
        let (rigour, declared) = (Rigour::Exact, ty.span);
        Fit { report: &report, parameters, is_structural: false, rigour, declared }
            .check(value, expected);
    }
    report.finish()
}

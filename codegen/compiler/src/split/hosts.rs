//! The host that an `at` names, itself or through a parameter.

use lfc_model::Diagnostic;
use lfc_program::{Host, ReactorId};

use crate::host::{EXPECTED, fill, parse};
use crate::split::constants::Unknown;
use crate::split::instances::Tree;

/// That of a reactor's instantiation, or of the main reactor's definition.
pub(crate) fn of(tree: &mut Tree, id: ReactorId) -> Result<Option<Host>, Diagnostic> {
    let (owner, name, at) = match tree.instantiation(id) {
        Some((parent, child)) => (parent, &child.name, &child.host),
        None => (id, &tree.class(id).reactor.name, &tree.class(id).reactor.host),
    };
    let Some(at) = at else { return Ok(None) };
    let Some(parameter) = at.parameter else { return Ok(Some(at.host.clone())) };

    let place = tree.instance(owner).place();
    let value = tree.evaluator().parameter_as_string(place, parameter);
    tree.fix_used_parameters(|| format!("it is the host of `{name}`"));
    let given =
        value.and_then(|(text, span)| parse(text).ok_or(Unknown { reason: EXPECTED.into(), span }));
    let given = given.map_err(|Unknown { reason, span }| {
        Diagnostic::error(format!("cannot tell the host of `{name}`"))
            .label(at.span, format!("`{}` is a parameter", at.host.name))
            .label(span, reason)
    })?;
    Ok(Some(fill(&at.host, given)))
}

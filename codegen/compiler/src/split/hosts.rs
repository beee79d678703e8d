//! The host that an `at` names, itself or through a parameter.

use lfc_model::Diagnostic;
use lfc_program::{Host, ReactorId};

use crate::split::constants::Unknown;
use crate::split::instances::Tree;

pub(crate) const EXPECTED: &str = "expected a host such as `arm.local` or `pi@10.0.0.2`";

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

/// The host that a parameter or a constant gives, with the user and the port written around its name.
pub(crate) fn fill(written: &Host, given: Host) -> Host {
    let (user, port) = (written.user.clone().or(given.user), written.port.or(given.port));
    Host { user, name: given.name, port }
}

/// The parts go to `ssh`, so they hold only what the grammar allows, and cannot pass for options.
pub(crate) fn parse(text: &str) -> Option<Host> {
    let is_plain = |part: &str| {
        part.starts_with(|first| first != '-')
            && part.chars().all(|it| it.is_ascii_alphanumeric() || "_-.:%".contains(it))
    };
    let is_whole =
        text.split_once(']').is_none_or(|(_, rest)| rest.is_empty() || rest.starts_with(':'));
    Host::parse(text)
        .filter(|it| is_whole && is_plain(&it.name) && it.user.as_deref().is_none_or(is_plain))
}

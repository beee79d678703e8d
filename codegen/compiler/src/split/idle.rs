//! Warns of the attributes that need a federate or an enclave, and have none in any instance.

use std::collections::HashSet;

use lfc_model::{Diagnostic, Span};
use lfc_program::Program;

use crate::split::connections::Route;
use crate::split::instances::Tree;
use crate::split::placement::Placement;
use crate::split::reporter::Reporter;

pub(crate) fn warn(
    tree: &Tree,
    placement: &Placement,
    routes: &[Route],
    program: &Program,
    reporter: &mut Reporter,
) {
    // An attribute is known by the place of its argument.
    let mut in_use = HashSet::new();
    for (_, child) in placement.roots.iter().flat_map(|&root| tree.instantiations(root)) {
        in_use.extend(child.maxwait.as_ref().map(|time| time.span));
        in_use.extend(child.on_loss.map(|(_, span)| span));
    }
    for (_, child) in placement.enclaves.iter().filter_map(|it| tree.instantiation(it.1)) {
        in_use.extend(child.maxwait.as_ref().map(|time| time.span));
    }
    let with_routes = || program.connections.iter().zip(routes);
    for (_, route) in with_routes().filter(|(it, _)| program.crosses_partitions(it) && !it.physical)
    {
        in_use.extend(bounds(route));
    }

    let mut warn = |name: &str, span: Span, reason: &str| {
        if in_use.insert(span) {
            let warning = Diagnostic::warning(format!("`@{name}` has no effect here"));
            reporter.add(warning.label(span, reason));
        }
    };
    for (_, child) in tree.ids().filter_map(|id| tree.instantiation(id)) {
        if let Some(time) = &child.maxwait {
            warn("maxwait", time.span, &format!("`{}` is no federate or enclave", child.name));
        }
        if let Some((_, span)) = child.on_loss {
            warn("on_loss", span, &format!("`{}` is no federate", child.name));
        }
    }
    for (connection, route) in with_routes() {
        let reason = match connection.physical {
            true => "nothing waits for a physical connection",
            false => "this connection does not lead to another federate or enclave",
        };
        bounds(route).for_each(|span| warn("absent_after", span, reason));
    }
}

fn bounds(route: &Route) -> impl Iterator<Item = Span> {
    route.iter().filter_map(|hop| Some(hop.statement?.absent_after.as_ref()?.span))
}

//! When a reaction counts as hung, and what the loss of each federate leads to.

use lfc_model::{Diagnostic, Expression};
use lfc_program::units::FOREVER;
use lfc_program::{Program, ReactorId, Time};

use crate::split::instances::Tree;
use crate::split::placement::Placement;
use crate::split::reporter::Reporter;
use crate::split::values::{self, Times};

/// Of each attribute, the innermost counts.
pub(crate) fn set(
    tree: &Tree,
    placement: &Placement,
    times: &Times,
    program: &mut Program,
    reporter: &mut Reporter,
) {
    for (federate, &root) in program.federates.iter_mut().zip(&placement.roots) {
        federate.on_loss = tree.instantiations(root).find_map(|(_, child)| Some(child.on_loss?.0));
    }
    for id in tree.ids() {
        let Some((parent, child)) = tree.instantiation(id) else { continue };
        program.reactors[id].hang_limit = match &child.hang_limit {
            Some(limit) => hang_limit(parent, limit, times).unwrap_or_else(|it| reporter.fail(it)),
            None => program.reactors[parent].hang_limit,
        };
    }
}

fn hang_limit(
    written_in: ReactorId,
    limit: &Expression,
    times: &Times,
) -> Result<Option<Time>, Diagnostic> {
    match times.known(written_in, limit, "a hang limit")? {
        Time::Fixed(FOREVER) => Ok(None),
        time if values::nanos(time) > Some(0) => Ok(Some(time)),
        _ => Err(Diagnostic::error("a hang limit must be longer than zero")
            .at(limit.span)
            .help("write a time such as `500 ms`, or `forever` for no limit")),
    }
}

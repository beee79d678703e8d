//! Which federates are transient or are restarted, and the rules for those.

use std::collections::HashSet;

use lfc_model::{Diagnostic, Span};
use lfc_program::{FederateId, Program, ReactorId, Restart};

use crate::split::instances::Tree;
use crate::split::placement::Placement;
use crate::split::reporter::Reporter;

/// Where the innermost `@transient` around a federate's root is written.
fn transient(tree: &Tree, root: ReactorId) -> Option<Span> {
    tree.instantiations(root).find_map(|(_, child)| child.transient)
}

/// The innermost `@restart` around a federate's root, and where it is written.
pub(crate) fn restart(tree: &Tree, root: ReactorId) -> Option<(Restart, Span)> {
    tree.instantiations(root).find_map(|(_, child)| child.restart)
}

pub(crate) fn set(
    tree: &Tree,
    placement: &Placement,
    program: &mut Program,
    reporter: &mut Reporter,
) {
    for (federate, &root) in program.federates.iter_mut().zip(&placement.roots) {
        let (transient, restart) = (transient(tree, root), restart(tree, root));
        (federate.is_transient, federate.restart) = (transient.is_some(), restart.map(|it| it.0));
        if let (Some(transient), Some((Restart { is_exact: true, .. }, span))) =
            (transient, restart)
        {
            reporter.add(
                Diagnostic::error("a transient federate cannot restart exactly")
                    .label(span, "the others would wait for it")
                    .label(transient, "the others go on without it")
                    .help("remove `@transient`, or write `@restart(fresh)`"),
            );
        }
    }
    if program.federates.iter().all(|federate| federate.is_transient)
        && let Some(span) = transient(tree, placement.roots[0])
    {
        reporter.add(
            Diagnostic::error("every federate is transient")
                .at(span)
                .note("a run starts when all its other federates have joined, and ends with them")
                .help("remove `@transient` from one"),
        );
    }
    check_enclaves(tree, placement, program, reporter);
    warn_of_unused(tree, placement, reporter);
}

fn check_enclaves(tree: &Tree, placement: &Placement, program: &Program, reporter: &mut Reporter) {
    for &(partition, reactor) in &placement.enclaves {
        let federate: FederateId = program.partitions[partition].federate;
        let root = placement.roots[federate.index()];
        let returns = transient(tree, root).or(restart(tree, root).map(|(_, span)| span));
        let enclave = tree.instantiation(reactor).and_then(|(_, child)| child.enclave.as_ref());
        if let Some((span, enclave)) = returns.zip(enclave) {
            reporter.add(
                Diagnostic::error("a federate that can come back cannot have an enclave")
                    .at(enclave.span)
                    .label(span, "it is inside this federate")
                    .help("remove `@enclave`, or make the enclave a federate"),
            );
        }
    }
}

fn warn_of_unused(tree: &Tree, placement: &Placement, reporter: &mut Reporter) {
    let spans = |child: &lfc_model::Child| {
        let all = [("transient", child.transient), ("restart", child.restart.map(|it| it.1))];
        all.into_iter().filter_map(|(name, span)| Some((name, span?)))
    };
    let around_roots = placement.roots.iter().flat_map(|&root| tree.instantiations(root));
    let mut in_use: HashSet<_> = around_roots.flat_map(|(_, child)| spans(child)).collect();
    for (_, child) in tree.ids().filter_map(|id| tree.instantiation(id)) {
        for (name, span) in spans(child).filter(|&it| in_use.insert(it)) {
            let warning = Diagnostic::warning(format!("`@{name}` has no effect here"));
            reporter.add(warning.label(span, format!("`{}` is no federate", child.name)));
        }
    }
}

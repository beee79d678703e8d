//! Gives partitions the priorities and the cores that the source asks for.

use lfc_model::Diagnostic;
use lfc_program::{FederateId, Program};

use crate::split::instances::Tree;
use crate::split::placement::Placement;
use crate::split::reporter::Reporter;

pub(crate) fn set(
    tree: &Tree,
    placement: &Placement,
    program: &mut Program,
    reporter: &mut Reporter,
) {
    // Views have the settings, and a change of priority must compile nothing.
    let of_all = std::mem::take(&mut program.settings.realtime);
    if of_all != Default::default() {
        for id in (0..program.federates.len()).map(FederateId::new) {
            program.ask_realtime(program.own_partition(id), &of_all);
        }
    }
    for id in tree.ids() {
        let Some((parent, child)) = tree.instantiation(id) else { continue };
        let Some((asked, span)) = &child.realtime else { continue };
        let [own, outer] = [id, parent].map(|it| placement.within[it.index()]);
        match own.filter(|_| own != outer) {
            Some(partition) => program.ask_realtime(partition, asked),
            None => reporter.add(
                Diagnostic::error("`@realtime` is for a federate or an enclave")
                    .label(*span, format!("`{}` has no thread of its own", child.name))
                    .help("add `@enclave`, or set the target property `realtime`"),
            ),
        }
    }
}

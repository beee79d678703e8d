//! Finds the reactions that may request a stop, or make their federate leave. In a fast run, nobody
//! passes a tag at which one of them still could.

use lfc_model::{Reaction, Reactor, Sources, Text, Traits, View};
use lfc_program::{Creation, Program};

use crate::mentions::{Searched, Words, has_any};

/// It goes by the names of the calls, so it errs towards `may_stop`. A request from code that it has
/// not seen fails the run, which names `@stops`.
pub fn mark_stops<'a>(
    program: &mut Program,
    views: impl IntoIterator<Item = &'a View>,
    sources: &Sources,
) {
    if program.partitions.len() < 2 {
        return;
    }
    let (views, searched): (Vec<_>, _) = (views.into_iter().collect(), &mut Searched::default());
    let stops = callers(program, &views, sources, searched, |traits| traits.stop_calls);
    let leaves = callers(program, &views, sources, searched, |traits| traits.leave_calls);
    // For the only federate, to leave is to stop.
    let is_alone = program.federates.len() == 1;
    for (index, reaction) in program.reactions.iter_mut().enumerate() {
        reaction.may_stop = stops[index] || (leaves[index] && is_alone);
        reaction.may_leave = leaves[index] && !is_alone;
    }
}

/// For each reaction, whether it may make one of these calls.
fn callers(
    program: &Program,
    views: &[&View],
    sources: &Sources,
    searched: &mut Searched,
    calls: fn(&Traits) -> Words,
) -> Vec<bool> {
    // For each reactor, whether each of its reactions may.
    let mut of_reactor: Vec<&[bool]> = vec![&[]; program.reactors.len()];
    let of_view = |view: &&View| of_classes(view, sources, searched, calls(view.language.traits()));
    let of_views: Vec<_> = views.iter().map(of_view).collect();
    for part in program.federates.iter().flat_map(|federate| &federate.parts) {
        for &Creation { reactor, class, .. } in &part.reactors {
            let reactions = &of_views[part.module.index()][class as usize];
            if !reactions.is_empty() {
                of_reactor[reactor.index()] = reactions;
            }
        }
    }
    program.reactions.iter().map(|it| of_reactor[it.reactor.index()][it.index as usize]).collect()
}

fn of_classes(
    view: &View,
    sources: &Sources,
    searched: &mut Searched,
    names: Words,
) -> Vec<Vec<bool>> {
    let stops = |code: &Text| has_any(code.text.as_bytes(), names);
    // Any reaction may use what a preamble or a file defines.
    let mut preambles = (view.files.values().flat_map(|file| &file.preambles).map(|(_, it)| it))
        .chain(view.classes.iter().flat_map(|class| &class.reactor.preambles))
        .chain(&view.other_preambles);
    let all_may = preambles.any(stops) || searched.files_have(view, sources, names);

    let of_reactor = |reactor: &Reactor| {
        let all_may = all_may || reactor.methods.iter().any(|method| stops(&method.body));
        let may = |reaction: &Reaction| {
            all_may || reaction.bodies().any(stops) || reaction.stops || reaction.body.is_none()
        };
        reactor.reactions.iter().map(may).collect()
    };
    view.classes.iter().map(|class| of_reactor(&class.reactor)).collect()
}

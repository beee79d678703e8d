//! Checks that values keep their units, over connections and through parameters.

use std::collections::{BTreeMap, HashMap, HashSet};

use lfc_model::{Diagnostic, ExpressionKind, Text};
use lfc_program::{Formula, PortId};

use crate::split::classes::{Specialized, SpecializedId};
use crate::split::connections::Hop;
use crate::split::instances::Tree;
use crate::split::ports::{ChannelId, Channels};
use crate::split::reporter::Reporter;
use crate::units::{Conversion, conversion};

/// A port or a parameter that has a unit.
#[derive(Clone, Copy)]
struct End<'a> {
    owner: &'a Text,
    name: &'a Text,
    unit: &'a Text,
}

#[derive(Default)]
struct Comparer<'a>(HashMap<(&'a str, &'a str), Conversion>);

impl<'a> Comparer<'a> {
    /// The error, with no place yet, if they disagree.
    fn compare(&mut self, from: End<'a>, to: End<'a>) -> Option<Diagnostic> {
        let (one, other) = (&*from.unit.text, &*to.unit.text);
        let note = match *self.0.entry((one, other)).or_insert_with(|| conversion(one, other)) {
            Conversion::None => return None,
            Conversion::Linear { factor, offset: 0.0 } => format!("1 {one} is {factor} {other}"),
            Conversion::Linear { factor, offset } => {
                format!(
                    "x {one} is {factor} * x {} {} {other}",
                    if offset < 0.0 { '-' } else { '+' },
                    offset.abs()
                )
            }
            Conversion::Unknown => format!("no factor turns {one} into {other}"),
        };
        Some(Diagnostic::error(format!("a value in {one} is taken for one in {other}")).note(note))
    }
}

fn show(error: Diagnostic, ends: [End; 2]) -> Diagnostic {
    ends.into_iter().fold(error, |error, End { owner, name, unit }| {
        error.label(unit.span, format!("`{owner}.{name}` is in {unit}"))
    })
}

/// A port with no unit has that of those that it is connected to.
pub(crate) fn of_ports(
    tree: &Tree,
    channels: &Channels,
    hops: &[Hop],
    reporter: &mut Reporter,
) -> BTreeMap<PortId, String> {
    let declared = |channel: ChannelId| {
        let (reactor, port) = channels.all[channel].declared_by;
        let (class, port) =
            (&tree.class(reactor).reactor, &tree.class(reactor).reactor.ports[port]);
        Some(End { owner: &class.name, name: &port.name, unit: port.unit.as_ref()? })
    };
    let all = ChannelId::all(&channels.all).filter_map(|(id, _)| Some((id, declared(id)?)));
    let mut known: BTreeMap<_, _> = all.collect();
    if known.is_empty() {
        return BTreeMap::new();
    }
    let mut touching = HashMap::<_, Vec<_>>::new();
    for hop in hops {
        [hop.from, hop.to].into_iter().for_each(|end| touching.entry(end).or_default().push(hop));
    }
    // Downstream first, so that an error is where a value arrives.
    for is_downstream in [true, false] {
        let mut pending = Vec::from_iter(known.keys().copied());
        while let Some(channel) = pending.pop() {
            let end = known[&channel];
            for hop in touching.get(&channel).into_iter().flatten() {
                let next = if is_downstream || hop.to != channel { hop.to } else { hop.from };
                known.entry(next).or_insert_with(|| {
                    pending.push(next);
                    end
                });
            }
        }
    }
    let mut comparer = Comparer::default();
    for hop in hops {
        let Some((&from, &to)) = known.get(&hop.from).zip(known.get(&hop.to)) else { continue };
        if let Some(error) = comparer.compare(from, to) {
            reporter.add(show(error.at(hop.span), [from, to]));
        }
    }
    let of_port =
        |(id, end): (ChannelId, End)| Some((channels.all[id].port?, end.unit.text.clone()));
    known.into_iter().filter_map(of_port).collect()
}

/// Follows each that has a unit to where it is passed on unchanged. Arithmetic may convert it.
pub(crate) fn check_parameters(classes: &[Specialized], reporter: &mut Reporter) {
    let declared = |(class, index): (SpecializedId, usize)| {
        let reactor = &classes[class.index()].reactor;
        let parameter = &reactor.parameters[index];
        Some(End { owner: &reactor.name, name: &parameter.name, unit: parameter.unit.as_ref()? })
    };
    let all = classes.iter().enumerate().flat_map(|(class, it)| {
        (0..it.reactor.parameters.len()).map(move |index| (SpecializedId::new(class), index))
    });
    let mut pending: Vec<_> = all.filter_map(|key| Some((key, declared(key)?))).collect();
    let (mut comparer, mut seen) = (Comparer::default(), HashSet::new());
    while let Some(((class, index), from)) = pending.pop() {
        let Specialized { reactor, children, .. } = &classes[class.index()];
        let mut uses = vec![];
        for (child, &inner) in reactor.children.iter().zip(children) {
            let given = child.arguments.iter();
            for (position, value) in
                given.filter(|it| it.1.kind == ExpressionKind::Parameter(index))
            {
                let key = (inner, *position);
                match declared(key) {
                    Some(to) => uses.push((to, value.span)),
                    None if seen.insert((key, &from.unit.text)) => pending.push((key, from)),
                    None => {}
                }
            }
        }
        uses.extend(reactor.ports.iter().filter_map(|port| {
            let first =
                port.hold.as_ref().filter(|it| it.formula == Formula::Parameter(index as u32))?;
            Some((
                End { owner: &reactor.name, name: &port.name, unit: port.unit.as_ref()? },
                first.span,
            ))
        }));
        for (to, span) in uses {
            let error = comparer.compare(from, to);
            error.into_iter().for_each(|error| reporter.add(show(error.at(span), [from, to])));
        }
    }
}

//! Tells inputs from outputs by how they are used, since only the source declares which is which.

use lfc_model::Direction::{self, Input, Output};

use crate::diagram::sketch::names::{Connection, Sketch};

/// For each port. `None` where nothing tells, and then no value can reach it.
pub(super) fn directions(sketch: &Sketch) -> Vec<Option<Direction>> {
    let mut directions = vec![None; sketch.ports.len()];
    // A connection between two ports of one reactor leads through it, or around it.
    let mut opposites = vec![vec![]; sketch.ports.len()];
    for &Connection { from, to, .. } in &sketch.connections {
        let holds = |outer, inner| sketch.frame(sketch.owner(inner)) == sketch.owner(outer);
        if sketch.owner(from) == sketch.owner(to) {
            opposites[from].push(to);
            opposites[to].push(from);
        } else {
            directions[from] = Some(if holds(from, to) { Input } else { Output });
            directions[to] = Some(if holds(to, from) { Output } else { Input });
        }
    }
    // A reaction may also read a port that it could set, so setting tells more.
    for wanted in [Output, Input] {
        for (reactor, port, side) in sketch.uses.iter().filter(|it| it.2 == wanted) {
            let is_own = sketch.owner(*port) == reactor;
            directions[*port].get_or_insert(if is_own { *side } else { opposite(*side) });
        }
    }
    let mut known: Vec<_> =
        (0..).zip(&directions).filter_map(|(at, it)| Some((at, (*it)?))).collect();
    while let Some((port, direction)) = known.pop() {
        for &other in &opposites[port] {
            if directions[other].is_none() {
                known.push((other, *directions[other].insert(opposite(direction))));
            }
        }
    }
    directions
}

pub(super) fn opposite(direction: Direction) -> Direction {
    if direction == Input { Output } else { Input }
}

//! The nodes that are to run at the current tag: a set of bits that gives up its least first.

use lfc_program::NodeId;

/// Some nodes whose bits are in one word.
#[derive(Clone, Copy, Default)]
pub(crate) struct Group {
    /// The node of the word's first bit.
    pub base: u32,
    pub bits: u64,
}

pub(crate) struct Ready {
    /// No other word with a bit set comes before it. Small programs never need another.
    front: Group,
    words: Vec<u64>,
    /// A bit for each of the other words that has one set, and how many those are.
    summary: Vec<u64>,
    later: usize,
}

impl Group {
    /// It is in no word.
    pub(crate) const NONE: Self = Self { base: u32::MAX, bits: 0 };

    #[inline(always)]
    pub(crate) fn is_none(self) -> bool {
        self.base == Self::NONE.base
    }

    /// Nodes in rising order make the fewest groups.
    pub(crate) fn all(nodes: impl IntoIterator<Item = NodeId>) -> Box<[Self]> {
        let mut groups: Vec<Self> = vec![];
        for group in nodes.into_iter().map(Self::of) {
            match groups.last_mut() {
                Some(last) if last.base == group.base => last.bits |= group.bits,
                _ => groups.push(group),
            }
        }
        groups.into()
    }

    pub(crate) fn of(node: NodeId) -> Self {
        Self { base: node.0 / 64 * 64, bits: 1 << (node.0 % 64) }
    }

    #[inline]
    fn first(self) -> Option<NodeId> {
        (self.bits != 0).then(|| NodeId(self.base + self.bits.trailing_zeros()))
    }

    fn nodes(mut self) -> impl Iterator<Item = NodeId> {
        std::iter::from_fn(move || self.first().inspect(|_| self.bits &= self.bits - 1))
    }
}

impl Ready {
    pub(crate) fn new(nodes: usize) -> Self {
        let words = vec![0; nodes.div_ceil(64)];
        let summary = vec![0; words.len().div_ceil(64)];
        Self { front: Group::default(), words, summary, later: 0 }
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, group: Group) {
        self.try_add(group);
    }

    /// Returns false for [`Group::NONE`].
    #[inline(always)]
    pub(crate) fn try_add(&mut self, group: Group) -> bool {
        if group.base == self.front.base {
            self.front.bits |= group.bits;
            return true;
        }
        std::hint::cold_path();
        if group.is_none() {
            return false;
        } else if self.is_empty() {
            self.front = group;
        } else {
            self.add_elsewhere(group);
        }
        true
    }

    #[inline(always)]
    fn add_elsewhere(&mut self, mut group: Group) {
        if group.base < self.front.base && group.bits != 0 {
            std::mem::swap(&mut group, &mut self.front);
        }
        let index = group.base as usize / 64;
        if group.bits != 0 && self.words[index] == 0 {
            self.summary[index / 64] |= 1 << (index % 64);
            self.later += 1;
        }
        self.words[index] |= group.bits;
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.front.bits == 0 && self.later == 0
    }

    #[inline(always)]
    pub(crate) fn first(&mut self) -> Option<NodeId> {
        if self.front.bits == 0 {
            std::hint::cold_path();
            if self.later == 0 {
                return None;
            }
            self.move_front();
        }
        self.front.first()
    }

    #[inline(always)]
    fn move_front(&mut self) {
        let mut at = self.front.base as usize / 64 / 64;
        while self.summary[at] == 0 {
            at += 1;
        }
        let index = at * 64 + self.summary[at].trailing_zeros() as usize;
        self.summary[at] &= self.summary[at] - 1;
        self.later -= 1;
        self.front =
            Group { base: index as u32 * 64, bits: std::mem::take(&mut self.words[index]) };
    }

    /// Whether it has several nodes, and any of these of the word that [`Self::first`] looked at.
    #[inline(always)]
    pub(crate) fn has_beside_first(&self, bits: u64) -> bool {
        self.front.bits & bits != 0 && (self.later != 0 || !self.front.bits.is_power_of_two())
    }

    /// Removes what [`Self::first`] has just returned.
    #[inline(always)]
    pub(crate) fn remove_first(&mut self) {
        self.front.bits &= self.front.bits - 1;
    }

    /// In no order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = NodeId> {
        let summary = (0..).zip(&self.summary).map(|(at, &bits)| Group { base: at * 64, bits });
        let words = summary.flat_map(Group::nodes).take(self.later);
        let later =
            words.map(|NodeId(word)| Group { base: word * 64, bits: self.words[word as usize] });
        later.chain([self.front]).flat_map(Group::nodes)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_is_an_ordered_set() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let size = rng.u32(1..if seed % 4 == 0 { 20_000 } else { 400 });
            let (mut ready, mut model) = (Ready::new(size as usize), BTreeSet::new());
            for _ in 0..200 {
                if rng.u32(..4) == 0 {
                    let nodes: Vec<_> =
                        (0..rng.u32(..6)).map(|_| NodeId(rng.u32(..size))).collect();
                    Group::all(nodes.clone()).iter().for_each(|&group| ready.add(group));
                    model.extend(nodes);
                } else {
                    let first = ready.first().inspect(|_| ready.remove_first());
                    assert_eq!(first, model.pop_first(), "seed {seed}");
                }
                assert_eq!(ready.iter().collect::<BTreeSet<_>>(), model, "seed {seed}");
                assert_eq!(ready.is_empty(), model.is_empty(), "seed {seed}");
            }
        }
    }
}

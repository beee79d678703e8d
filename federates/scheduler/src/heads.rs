//! A priority queue for entries that mostly come in order, as those of a bank's actions and timers do.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

pub(crate) struct Heads<T> {
    /// In rising order.
    run: VecDeque<T>,
    /// Those that came out of turn. Each is less than the last of the run, which so empties last.
    others: BinaryHeap<Reverse<T>>,
}

impl<T: Copy + Ord> Heads<T> {
    pub(crate) fn new() -> Self {
        Self { run: VecDeque::new(), others: BinaryHeap::new() }
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.run.is_empty()
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, entry: T) {
        match self.run.back() {
            Some(&last) if entry < last => self.others.push(Reverse(entry)),
            _ => self.run.push_back(entry),
        }
    }

    /// Takes the least, if that is less than `bound`.
    #[inline(always)]
    pub(crate) fn pop_below(&mut self, bound: T) -> Option<T> {
        let first = *self.run.front()?;
        match self.others.peek() {
            Some(&Reverse(other)) if other <= first => {
                (other < bound).then(|| (self.others.pop(), other).1)
            }
            _ => self.run.pop_front_if(|_| first < bound),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_its_entries_in_order() {
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut heads, mut model) = (Heads::new(), vec![]);
            for step in 0..100 {
                let number = rng.u32(..10) + step / 5;
                if rng.bool() {
                    heads.push(number);
                    model.push(number);
                    model.sort_by_key(|&it| Reverse(it));
                } else {
                    let least = model.pop_if(|least| *least < number);
                    assert_eq!(heads.pop_below(number), least, "seed {seed}");
                }
                assert_eq!(heads.is_empty(), model.is_empty(), "seed {seed}");
            }
        }
    }
}

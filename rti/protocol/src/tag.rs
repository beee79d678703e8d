//! Points in logical time, and what delays do to them.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

/// `time` counts nanoseconds from the start of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tag {
    /// Nanoseconds from the start of the run.
    pub time: i64,
    /// Orders the tags of one time.
    pub microstep: u32,
}

/// What a path does to a tag. A lesser delay never gives a later tag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Delay {
    nanos: i64,
    microsteps: u32,
}

impl Tag {
    /// The first tag of every run.
    pub const START: Self = Self::at(0);
    /// Later than any event. Whatever overflows becomes this.
    pub const FOREVER: Self = Self { time: i64::MAX, microstep: u32::MAX };

    /// The first microstep of a time.
    pub const fn at(time: i64) -> Self {
        if time == i64::MAX { Self::FOREVER } else { Self { time, microstep: 0 } }
    }

    /// A time *settles* at each multiple of this many microsteps. Whatever fewer lead to comes before.
    pub const ROUND: u32 = 1_000_000;

    /// The last microstep at which a time can settle.
    pub const fn end_of(time: i64) -> Self {
        Self { time, microstep: 4000 * Self::ROUND }
    }

    /// The first tag from this one on at which its time settles, unless it has done so too often.
    pub fn settled(self) -> Option<Self> {
        let microstep = self.microstep.max(1).checked_next_multiple_of(Self::ROUND)?;
        Some(Self { microstep, ..self }).filter(|&tag| tag <= Self::end_of(self.time))
    }

    /// A delay that takes time starts the microsteps anew. It saturates at [`Self::FOREVER`].
    #[inline]
    pub fn after(self, delay: Delay) -> Self {
        let time = self.time.saturating_add(delay.nanos);
        let kept = if delay.nanos == 0 { self.microstep } else { 0 };
        match kept.checked_add(delay.microsteps) {
            _ if time == i64::MAX => Self::FOREVER,
            Some(microstep) => Self { time, microstep },
            None => Self::at(time + 1),
        }
    }

    /// The next microstep.
    #[inline]
    pub fn next(self) -> Self {
        self.after(Delay::MICROSTEP)
    }

    /// The tag whose [`Self::next`] this is.
    pub fn previous(self) -> Self {
        let (microstep, borrows) = self.microstep.overflowing_sub(1);
        Self { time: self.time.saturating_sub(borrows.into()), microstep }
    }
}

impl Ord for Tag {
    /// As one wide number, which takes no branch.
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        let wide = |tag: &Self| i128::from(tag.time) << 64 | i128::from(tag.microstep);
        wide(self).cmp(&wide(other))
    }
}

impl PartialOrd for Tag {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Delay {
    /// Leaves a tag as it is, unlike `after 0`.
    pub const NONE: Self = Self { nanos: 0, microsteps: 0 };
    /// `after 0`
    pub const MICROSTEP: Self = Self { nanos: 0, microsteps: 1 };

    /// The delay of an `after` or a logical action: zero means one microstep.
    #[inline]
    pub fn of(nanos: i64) -> Self {
        if nanos <= 0 { Self::MICROSTEP } else { Self { nanos, microsteps: 0 } }
    }

    /// The time that it adds, apart from microsteps.
    pub fn nanos(self) -> i64 {
        self.nanos
    }

    /// Law: `tag.after(a.then(b)) == tag.after(a).after(b)`.
    pub fn then(self, next: Self) -> Self {
        let kept = if next.nanos == 0 { self.microsteps } else { 0 };
        Self {
            nanos: self.nanos.saturating_add(next.nanos),
            microsteps: kept.saturating_add(next.microsteps),
        }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::FOREVER => f.write_str("forever"),
            Self { time, microstep } => {
                let units = [(1_000_000_000, "s"), (1_000_000, "ms"), (1_000, "us")];
                let exact = units.into_iter().find(|(size, _)| time % size == 0);
                let (size, unit) = exact.unwrap_or((1, "ns"));
                write!(f, "({} {unit}, {microstep})", time / size)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(rng: &mut fastrand::Rng) -> i64 {
        rng.choice([0, 0, 1, 2, 7, i64::MAX - 2, i64::MAX]).unwrap()
    }

    fn path(rng: &mut fastrand::Rng) -> Delay {
        (0..rng.usize(0..4)).fold(Delay::NONE, |path, _| path.then(Delay::of(time(rng))))
    }

    #[test]
    fn zero_adds_a_microstep_and_more_resets_it() {
        let tag = Tag { time: 5, microstep: 2 };
        assert_eq!(tag.after(Delay::NONE), tag);
        assert_eq!(tag.after(Delay::of(0)), Tag { time: 5, microstep: 3 });
        assert_eq!(tag.after(Delay::of(3)), Tag::at(8));
        assert_eq!(Tag::FOREVER.next(), Tag::FOREVER);
    }

    #[test]
    fn paths_compose_and_keep_order() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let tag = Tag::START.after(path(&mut rng));
            let (a, b) = (path(&mut rng), path(&mut rng));
            assert_eq!(tag.after(a.then(b)), tag.after(a).after(b), "{tag} {a:?} {b:?}");
            assert!(tag.after(a.min(b)) <= tag.after(a.max(b)), "{tag} {a:?} {b:?}");
            assert!(tag.after(a) >= tag);
            assert_eq!(tag.previous().next(), tag);
        }
    }
}

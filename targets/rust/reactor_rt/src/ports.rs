//! Ports, and the channels of multiports and banks.

use std::ops::{Deref, DerefMut, Index, IndexMut, Range};
use std::slice::SliceIndex;

use lfc_abi::raw;

use crate::context::{BorrowableTrigger, Caller, ReactionTrigger};
use crate::handles::{Handle, Held};
use crate::slot::{Slot, Unchecked};

/// An input or an output, or one channel of it.
pub struct Port<T>(pub(crate) Slot<T>);

/// The channels of a multiport, or a port across a bank, reactor by reactor. It is a slice of
/// [`Port`]s.
pub struct Multiport<T> {
    ports: Vec<Port<T>>,
    present: Present,
    /// For a copy that is lent: the address of its original's ports, and which of its own may have
    /// been swapped for others since. So to lend it again costs nothing for the rest.
    origin: usize,
    touched: Vec<Range<usize>>,
}

/// The runtime's set of the channels that are present, or null if each must be looked at.
#[derive(Clone, Copy)]
struct Present(*const raw::Channels);

// SAFETY: the set lasts as long as the run, and belongs to no thread.
unsafe impl Send for Present {}
// SAFETY: it changes only while no reaction runs.
unsafe impl Sync for Present {}

impl<T> ReactionTrigger<T> for Port<T> {
    fn is_present(&self, _: Caller) -> bool {
        self.is_set()
    }

    fn value(&self, _: Caller) -> Option<&T> {
        self.read()
    }
}

impl<T> BorrowableTrigger<T> for Port<T> {}

impl<T> Handle for Port<T> {
    fn alias(&self) -> Self {
        Self(self.0.alias())
    }
}

impl<T> Handle for Multiport<T> {
    fn alias(&self) -> Self {
        let ports = self.iter().map(Port::alias).collect();
        Self { origin: self.as_ptr().addr(), ..Self::new(ports, std::ptr::null()) }
    }

    fn become_alias_of(&mut self, other: &Self) {
        if self.origin != other.as_ptr().addr() {
            return *self = other.alias();
        }
        while let Some(range) = self.touched.pop() {
            let pairs = self.ports[range.clone()].iter_mut().zip(&other.ports[range]);
            pairs.for_each(|(port, original)| port.become_alias_of(original));
        }
    }
}

impl<T> Port<T> {
    pub(crate) fn is_set(&self) -> bool {
        self.0.head().is_present
    }

    fn read(&self) -> Option<&T> {
        // SAFETY: a present port has a value. A port is only ever lent to a reaction that declares
        // it, during which nothing replaces the value but through a unique borrow of this handle.
        (self.is_set() || self.0.head().is_held).then(|| unsafe { &*self.0.value() })
    }

    /// Sets it to a value that is still to be filled, and is admitted when the reaction ends.
    pub(crate) fn set_unchecked(&mut self, value: T, unchecked: &Unchecked) -> &mut T {
        self.0.overwrite(value);
        self.0.set_present();
        unchecked.add(&mut self.0);
        // SAFETY: the port has just been given this value, and shares it only after the reaction.
        unsafe { &mut *self.0.value() }
    }

    pub(crate) fn value_mut(&mut self, unchecked: &Unchecked) -> Option<&mut T>
    where
        T: Clone,
    {
        let value = self.read()?;
        if !self.0.is_sole_owner() {
            let copy = value.clone();
            self.0.store(copy);
        }
        unchecked.add(&mut self.0);
        // SAFETY: the port is present, and its value is `Copy` or shared with no other slot.
        Some(unsafe { &mut *self.0.value() })
    }
}

impl<T> Multiport<T> {
    /// `present` is null, or the set of just these channels.
    pub(crate) fn new(ports: Vec<Port<T>>, present: *const raw::Channels) -> Self {
        Self { ports, present: Present(present), origin: 0, touched: vec![] }
    }

    fn next_present(&self, from: usize) -> Option<usize> {
        if self.present.0.is_null() {
            return (from..self.len()).find(|&index| self.ports[index].is_set());
        }
        // SAFETY: the set lasts as long as the run.
        unsafe { raw::lfrt_next_channel(self.present.0, from) }.try_into().ok()
    }

    fn touch(&mut self, range: Range<usize>) {
        if self.touched.len() >= self.len() / 4 {
            self.touched.clear();
            self.touched.push(0..self.len());
        } else {
            self.touched.push(range);
        }
    }

    /// The channels that are present, with their positions.
    pub fn enumerate_set(&self) -> impl Iterator<Item = (usize, &Port<T>)> {
        let mut from = 0;
        std::iter::from_fn(move || {
            let index = self.next_present(from)?;
            from = index + 1;
            Some((index, &self.ports[index]))
        })
    }

    /// The channels that are present.
    pub fn iterate_set(&self) -> impl Iterator<Item = &Port<T>> {
        self.enumerate_set().map(|(_, port)| port)
    }

    /// The values that are present, with their positions.
    pub fn enumerate_values_ref(&self) -> impl Iterator<Item = (usize, &T)> {
        self.enumerate_set().filter_map(|(index, port)| Some((index, port.read()?)))
    }

    /// The values that are present.
    pub fn iterate_values_ref(&self) -> impl Iterator<Item = &T> {
        self.iterate_set().filter_map(Port::read)
    }
}

impl<T: Copy> Multiport<T> {
    /// Copies of the values that are present, with their positions.
    pub fn enumerate_values(&self) -> impl Iterator<Item = (usize, T)> {
        self.enumerate_values_ref().map(|(index, &value)| (index, value))
    }

    /// Copies of the values that are present.
    pub fn iterate_values(&self) -> impl Iterator<Item = T> {
        self.iterate_values_ref().copied()
    }
}

impl<T> Deref for Multiport<T> {
    type Target = [Port<T>];

    fn deref(&self) -> &[Port<T>] {
        &self.ports
    }
}

impl<T> DerefMut for Multiport<T> {
    fn deref_mut(&mut self) -> &mut [Port<T>] {
        self.touch(0..self.len());
        &mut self.ports
    }
}

impl<T, I: SliceIndex<[Port<T>]>> Index<I> for Multiport<T> {
    type Output = I::Output;

    #[track_caller]
    fn index(&self, index: I) -> &I::Output {
        &self.ports[index]
    }
}

impl<T, I: SliceIndex<[Port<T>]> + Clone> IndexMut<I> for Multiport<T> {
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut I::Output {
        let (chosen, size) = (&self.ports[index.clone()], size_of::<Port<T>>());
        let start = (std::ptr::from_ref(chosen).addr() - self.as_ptr().addr()) / size;
        self.touch(start..start + size_of_val(chosen) / size);
        &mut self.ports[index]
    }
}

impl<'a, T> IntoIterator for &'a Multiport<T> {
    type Item = &'a Port<T>;
    type IntoIter = std::slice::Iter<'a, Port<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut Multiport<T> {
    type Item = &'a mut Port<T>;
    type IntoIter = std::slice::IterMut<'a, Port<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

/// A `mutable input`. Each reaction gets ports of its own, which copy a value when it is changed.
pub struct MutableInput<T> {
    shared: Multiport<T>,
    private: Held<Multiport<T>>,
}

impl<T> MutableInput<T> {
    /// For the channels of this input.
    pub fn new(Held { own: shared, .. }: Held<Multiport<T>>) -> Self {
        let private = shared.iter().map(|_| Port(Slot::private())).collect();
        Self { shared, private: Held::new(Multiport::new(private, std::ptr::null())) }
    }

    /// The channels as they arrived, whatever an earlier reaction did to them.
    pub fn fresh(&mut self) -> &mut Multiport<T> {
        for (private, shared) in self.private.own.ports.iter_mut().zip(&self.shared) {
            private.0.mirror(&shared.0);
        }
        self.private.lend()
    }
}

impl<T> Drop for MutableInput<T> {
    fn drop(&mut self) {
        self.private.own.ports.iter_mut().for_each(|port| port.0.hold(std::ptr::null_mut()));
    }
}

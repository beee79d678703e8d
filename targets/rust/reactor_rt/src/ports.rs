//! Ports, and the channels of multiports and banks.

use std::ops::{Deref, DerefMut};

use crate::context::{BorrowableTrigger, Caller, ReactionTrigger};
use crate::handles::{Handle, Held};
use crate::slot::Slot;

/// An input or an output, or one channel of it.
pub struct Port<T>(pub(crate) Slot<T>);

/// The channels of a multiport, or a port across a bank, reactor by reactor. It is a slice of
/// [`Port`]s.
pub struct Multiport<T>(pub(crate) Vec<Port<T>>);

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
        Self(self.iter().map(Port::alias).collect())
    }

    fn become_alias_of(&mut self, other: &Self) {
        self.0.clear();
        self.0.extend(other.iter().map(Port::alias));
    }
}

impl<T> Port<T> {
    pub(crate) fn is_set(&self) -> bool {
        self.0.head().is_present
    }

    fn read(&self) -> Option<&T> {
        // SAFETY: a present port has a value. A port is only ever lent to a reaction that declares
        // it, during which nothing replaces the value but through a unique borrow of this handle.
        self.is_set().then(|| unsafe { &*self.0.value() })
    }

    pub(crate) fn value_mut(&mut self) -> Option<&mut T>
    where
        T: Clone,
    {
        let value = self.read()?;
        if !self.0.is_sole_owner() {
            let copy = value.clone();
            self.0.store(copy);
        }
        // SAFETY: the port is present, and its value is `Copy` or shared with no other slot.
        Some(unsafe { &mut *self.0.value() })
    }
}

impl<T> Multiport<T> {
    /// The channels that are present, with their positions.
    pub fn enumerate_set(&self) -> impl Iterator<Item = (usize, &Port<T>)> {
        self.iter().enumerate().filter(|(_, port)| port.is_set())
    }

    /// The channels that are present.
    pub fn iterate_set(&self) -> impl Iterator<Item = &Port<T>> {
        self.enumerate_set().map(|(_, port)| port)
    }

    /// The values that are present, with their positions.
    pub fn enumerate_values_ref(&self) -> impl Iterator<Item = (usize, &T)> {
        self.iter().enumerate().filter_map(|(index, port)| Some((index, port.read()?)))
    }

    /// The values that are present.
    pub fn iterate_values_ref(&self) -> impl Iterator<Item = &T> {
        self.iter().filter_map(Port::read)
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
        &self.0
    }
}

impl<T> DerefMut for Multiport<T> {
    fn deref_mut(&mut self) -> &mut [Port<T>] {
        &mut self.0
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
        let private = Multiport(shared.iter().map(|_| Port(Slot::private())).collect());
        Self { shared, private: Held::new(private) }
    }

    /// The channels as they arrived, whatever an earlier reaction did to them.
    pub fn fresh(&mut self) -> &mut Multiport<T> {
        for (private, shared) in self.private.own.iter_mut().zip(&self.shared) {
            private.0.mirror(&shared.0);
        }
        self.private.lend()
    }
}

impl<T> Drop for MutableInput<T> {
    fn drop(&mut self) {
        self.private.own.iter_mut().for_each(|port| port.0.hold(std::ptr::null_mut()));
    }
}

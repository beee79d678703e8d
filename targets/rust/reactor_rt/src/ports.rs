//! Ports, and the channels of multiports and banks.

use std::ops::{Deref, DerefMut};

use crate::context::ReactionTrigger;
use crate::slot::Slot;

/// An input or an output, or one channel of it.
pub struct Port<T>(pub(crate) Slot<T>);

/// The channels of a multiport, or a port across a bank, reactor by reactor. It is a slice of
/// [`Port`]s.
pub struct Multiport<T>(pub(crate) Box<[Port<T>]>);

impl<T> ReactionTrigger<T> for Port<T> {
    fn is_present(&self) -> bool {
        self.0.head().is_present
    }

    fn value(&self) -> Option<&T> {
        // SAFETY: a present port has a value, and replacing it takes a unique borrow.
        self.is_present().then(|| unsafe { &*self.0.value() })
    }
}

impl<T> Port<T> {
    pub(crate) fn value_mut(&mut self) -> Option<&mut T>
    where
        T: Clone,
    {
        let value = self.value()?;
        if !self.0.is_sole_owner() {
            let copy = value.clone();
            self.0.store(copy);
        }
        // SAFETY: the port is present, and nobody else sees its value.
        Some(unsafe { &mut *self.0.value() })
    }
}

impl<T> Multiport<T> {
    /// The channels that are present, with their positions.
    pub fn enumerate_set(&self) -> impl Iterator<Item = (usize, &Port<T>)> {
        self.iter().enumerate().filter(|(_, port)| port.is_present())
    }

    /// The channels that are present.
    pub fn iterate_set(&self) -> impl Iterator<Item = &Port<T>> {
        self.enumerate_set().map(|(_, port)| port)
    }

    /// The values that are present, with their positions.
    pub fn enumerate_values_ref(&self) -> impl Iterator<Item = (usize, &T)> {
        self.iter().enumerate().filter_map(|(index, port)| Some((index, port.value()?)))
    }

    /// The values that are present.
    pub fn iterate_values_ref(&self) -> impl Iterator<Item = &T> {
        self.iter().filter_map(Port::value)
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
    private: Multiport<T>,
}

impl<T> MutableInput<T> {
    /// For the channels of this input.
    pub fn new(shared: Multiport<T>) -> Self {
        Self { private: Multiport(shared.iter().map(|_| Port(Slot::private())).collect()), shared }
    }

    /// The channels as they arrived, whatever an earlier reaction did to them.
    pub fn fresh(&mut self) -> &mut Multiport<T> {
        for (private, shared) in self.private.iter_mut().zip(&self.shared) {
            private.0.mirror(&shared.0);
        }
        &mut self.private
    }
}

//! The value of a type such as `u8[480, 640, 3]`.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::slice;

use crate::Element;
use crate::device::Buffer;
use crate::device_messages::{Arrived, MISFIT, Outgoing};
use crate::element::bytes_of;
use crate::memory::{Memory, Owner};
use crate::message::{Failure, MESSAGE_LIMIT, Sink, Source};
use crate::shapes::Declared;
use crate::wire::Wire;

/// Numbers in row-major order, with a shape of `RANK` dimensions.
///
/// A clone shares the elements, so to keep a tensor or pass it on copies nothing. The first write
/// to one that has been cloned or sent gives it a copy of its own.
///
/// It holds at most 1 GiB, and a dimension is at most `u32::MAX`. Constructors panic beyond that.
#[derive(Clone)]
pub struct Tensor<T, const RANK: usize> {
    shape: [usize; RANK],
    /// It has the elements of that shape, aligned.
    pub(crate) memory: Memory,
    items: PhantomData<T>,
}

impl<T, const RANK: usize> Tensor<T, RANK> {
    /// # Safety
    /// The memory has the elements of this shape, aligned.
    pub(crate) unsafe fn of(shape: [usize; RANK], memory: Memory) -> Self {
        Self { shape, memory, items: PhantomData }
    }

    /// Its dimensions, the outermost first.
    pub fn shape(&self) -> [usize; RANK] {
        self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        // It can overflow only on the way to a dimension of 0.
        self.shape.iter().fold(1, |count, &size| size.wrapping_mul(count))
    }

    /// Whether a dimension is 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the elements are on the GPU, as they are on a `@device` port.
    pub fn is_on_device(&self) -> bool {
        self.memory.is_on_device()
    }

    pub(crate) fn size(&self) -> usize {
        self.len() * size_of::<T>()
    }

    /// How many bytes one of this shape has.
    pub(crate) fn size_of(shape: [usize; RANK]) -> Result<usize, Failure> {
        let size = shape.iter().fold(size_of::<T>(), |size, &next| size.saturating_mul(next));
        if size > MESSAGE_LIMIT || shape.iter().any(|&size| u32::try_from(size).is_err()) {
            return Err(format!("the shape {shape:?} is too large for a tensor"));
        }
        Ok(size)
    }

    #[track_caller]
    fn position(&self, index: [usize; RANK]) -> usize {
        let mut position = 0usize;
        for (size, at) in self.shape.into_iter().zip(index) {
            assert!(at < size, "the index {index:?} is outside the shape {:?}", self.shape);
            position = position.wrapping_mul(size).wrapping_add(at);
        }
        position
    }

    #[track_caller]
    fn require_host(&self) {
        assert!(!self.is_on_device(), "the tensor is on the device; `to_host` copies it");
    }
}

impl<T: Element, const RANK: usize> Tensor<T, RANK> {
    /// Memory that receivers will read in place. Its elements are left from an earlier value, so
    /// write them all.
    #[track_caller]
    pub fn lend(shape: [usize; RANK]) -> Self {
        match Self::try_lend(shape) {
            Ok(tensor) => tensor,
            Err(failure) => panic!("{failure}"),
        }
    }

    fn try_lend(shape: [usize; RANK]) -> Result<Self, Failure> {
        let memory = Memory::lend(Self::size_of(shape)?);
        let memory = memory.ok_or_else(|| format!("there is no memory for the shape {shape:?}"))?;
        Ok(Self { shape, memory, items: PhantomData })
    }

    /// One whose elements are all 0.
    #[track_caller]
    pub fn zeros(shape: [usize; RANK]) -> Self {
        let mut tensor = Self::lend(shape);
        tensor.as_mut_slice().fill(T::default());
        tensor
    }

    /// A copy of a `Vec`, a slice or an array. It panics unless that has the elements of the shape.
    #[track_caller]
    pub fn new(shape: [usize; RANK], elements: impl AsRef<[T]>) -> Self {
        let (mut tensor, elements) = (Self::lend(shape), elements.as_ref());
        let count = elements.len();
        assert!(count == tensor.len(), "{count} elements do not have the shape {shape:?}");
        tensor.as_mut_slice().copy_from_slice(elements);
        tensor
    }

    /// The same elements in another shape, with no copy. It panics unless that has as many.
    #[track_caller]
    pub fn reshape<const OTHER: usize>(self, shape: [usize; OTHER]) -> Tensor<T, OTHER> {
        let fits = Tensor::<T, OTHER>::size_of(shape) == Ok(self.size());
        assert!(fits, "the shapes {:?} and {shape:?} differ in size", self.shape);
        Tensor { shape, memory: self.memory, items: PhantomData }
    }

    /// The elements. It panics if they are on the device.
    #[track_caller]
    pub fn as_slice(&self) -> &[T] {
        self.require_host();
        // SAFETY: the memory has them, any bytes are a number, and nothing writes them meanwhile.
        unsafe { slice::from_raw_parts(self.memory.readable().cast(), self.len()) }
    }

    /// The elements, which are copied first if the tensor has been cloned or sent. It panics if they
    /// are on the device.
    #[track_caller]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        self.require_host();
        if self.memory.writable().is_null() {
            self.unshare();
        }
        // SAFETY: the memory has them, any bytes are a number, and nothing else sees them.
        unsafe { slice::from_raw_parts_mut(self.memory.writable().cast(), self.len()) }
    }

    #[cold]
    fn unshare(&mut self) {
        *self = Self::new(self.shape, self.as_slice());
    }

    /// A copy of the elements, wherever they are.
    pub fn to_vec(&self) -> Vec<T> {
        self.read(<[T]>::to_vec)
    }

    /// A clone, if it is on the host. If not, this waits for the work that fills it, and copies it.
    pub fn to_host(&self) -> Self {
        let Owner::Device(buffer) = self.memory.owner() else { return self.clone() };
        let mut copy = Self::lend(self.shape);
        buffer.download(copy.as_mut_slice());
        copy
    }

    /// A clone, if it is on the device. If not, this copies it there, without waiting.
    pub fn to_device(&self) -> Self {
        if self.is_on_device() {
            return self.clone();
        }
        let memory = Memory::on_device(Buffer::upload(bytes_of(self.as_slice())));
        Self { memory, ..*self }
    }

    fn read<R>(&self, read: impl FnOnce(&[T]) -> R) -> R {
        if self.is_on_device() { read(self.to_host().as_slice()) } else { read(self.as_slice()) }
    }
}

/// Every dimension is 0.
impl<T, const RANK: usize> Default for Tensor<T, RANK> {
    fn default() -> Self {
        const { assert!(RANK > 0, "a tensor has at least one dimension") };
        Self { shape: [0; RANK], memory: Memory::empty(), items: PhantomData }
    }
}

impl<T: Element> From<&[T]> for Tensor<T, 1> {
    fn from(elements: &[T]) -> Self {
        Self::new([elements.len()], elements)
    }
}

impl<T: Element> From<Vec<T>> for Tensor<T, 1> {
    fn from(elements: Vec<T>) -> Self {
        Self::from(&elements[..])
    }
}

impl<T: Element, const RANK: usize> Index<[usize; RANK]> for Tensor<T, RANK> {
    type Output = T;

    #[track_caller]
    fn index(&self, index: [usize; RANK]) -> &T {
        &self.as_slice()[self.position(index)]
    }
}

impl<T: Element, const RANK: usize> IndexMut<[usize; RANK]> for Tensor<T, RANK> {
    #[track_caller]
    fn index_mut(&mut self, index: [usize; RANK]) -> &mut T {
        let position = self.position(index);
        &mut self.as_mut_slice()[position]
    }
}

impl<T: Element + PartialEq, const RANK: usize> PartialEq for Tensor<T, RANK> {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape && self.read(|own| other.read(|others| own == others))
    }
}

impl<T: Element + fmt::Debug, const RANK: usize> fmt::Debug for Tensor<T, RANK> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.read(|elements| {
            let mut fields = f.debug_struct("Tensor");
            fields.field("shape", &self.shape).field("elements", &elements).finish()
        })
    }
}

// SAFETY: not a block.
unsafe impl<T: Element, const RANK: usize> Wire for Tensor<T, RANK> {
    const LEAST_SIZE: usize = 8 * RANK;
    const HAS_TENSORS: bool = true;
    const DEVICE_ARRAYS: usize = 1;

    fn encode(&self, message: &mut dyn Sink) -> Result<(), Failure> {
        let block = match self.memory.share() {
            Owner::Device(_) => return self.to_host().encode(message),
            Owner::Block(block) => Some(block),
            Owner::Nobody | Owner::Foreign(_) => None,
        };
        self.shape.encode(message)?;
        message.put_items(bytes_of(self.as_slice()), block);
        Ok(())
    }

    fn decode(message: &mut Source) -> Result<Self, Failure> {
        let shape = Wire::decode(message)?;
        let size = Self::size_of(shape)?;
        message.expect(size)?;
        if size > 0
            && let Some((block, items)) = message.keep(size, align_of::<T>())
        {
            let memory = Memory::shared(Owner::Block(block), items);
            return Ok(Self { shape, memory, items: PhantomData });
        }
        let mut tensor = Self::try_lend(shape)?;
        // SAFETY: the loan has this many bytes, which nothing else sees.
        let place = unsafe { slice::from_raw_parts_mut(tensor.memory.writable().cast(), size) };
        message.take_into(place).map(|()| tensor)
    }

    fn conform(&mut self, declared: Declared) -> Result<(), Failure> {
        declared.check(&self.shape)?;
        match (self.memory.owner(), declared.on_device) {
            (Owner::Device(buffer), true) if buffer.is_foreign() => {
                self.memory = Memory::on_device(buffer.duplicate());
            }
            (Owner::Device(_), true) => {}
            (Owner::Device(_), false) => *self = self.to_host(),
            (_, true) => *self = self.to_device(),
            (_, false) => {}
        }
        Ok(())
    }

    fn encode_on_device(&self, message: &mut Outgoing) -> Result<(), Failure> {
        let Owner::Device(buffer) = self.memory.share() else {
            unreachable!("a `@device` port's tensors are on the device")
        };
        message.add(buffer, self.size());
        self.shape.encode(message)
    }

    fn decode_on_device(message: &mut Source, arrays: &mut Arrived) -> Result<Self, Failure> {
        let (shape, (buffer, size)) = (Wire::decode(message)?, arrays.next_array());
        if size != Self::size_of(shape)? {
            return Err(MISFIT.into());
        }
        // The buffer may be the sender's own.
        Ok(Self { shape, memory: Memory::on_device(buffer).into_shared(), items: PhantomData })
    }
}

/// As a pair of the shape and the elements.
#[cfg(feature = "serde")]
impl<T: Element + serde::Serialize, const RANK: usize> serde::Serialize for Tensor<T, RANK> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.read(|elements| (&self.shape[..], elements).serialize(serializer))
    }
}

#[cfg(feature = "serde")]
impl<'de, T, const RANK: usize> serde::Deserialize<'de> for Tensor<T, RANK>
where
    T: Element + serde::Deserialize<'de>,
{
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (shape, elements) = <(Vec<usize>, Vec<T>)>::deserialize(deserializer)?;
        match shape[..].try_into() {
            Ok(shape) if Self::size_of(shape) == Ok(size_of_val(&elements[..])) => {
                Ok(Self::new(shape, elements))
            }
            _ => Err(serde::de::Error::custom(format_args!(
                "{} elements of the shape {shape:?} are no tensor of rank {RANK}",
                elements.len()
            ))),
        }
    }
}

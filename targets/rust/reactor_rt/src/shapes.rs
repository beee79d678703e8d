//! What a port or an action asks of its tensors, beyond their Rust type.

use std::ffi::c_void;

use lfc_abi::raw;

use crate::message::Failure;
use crate::reactor::fail;
use crate::wire::Wire;

/// `None` is a free one.
pub type Dimensions = &'static [Option<usize>];

/// What the declaration of a port, an action or a field says of a tensor.
#[derive(Clone, Copy)]
pub struct Declared {
    /// There are none for a struct, whose fields have their own.
    pub dimensions: Dimensions,
    /// Whether the elements are to be on the GPU.
    pub on_device: bool,
}

impl Declared {
    pub(crate) fn check(self, shape: &[usize]) -> Result<(), Failure> {
        let mut pairs = self.dimensions.iter().zip(shape);
        if pairs.all(|(fixed, size)| fixed.is_none_or(|fixed| fixed == *size)) {
            return Ok(());
        }
        let sizes = self.dimensions.iter().map(|size| size.map_or("_".into(), |it| it.to_string()));
        let declared = sizes.collect::<Vec<_>>().join(", ");
        Err(format!("the shape is {shape:?}, but its type has [{declared}]"))
    }

    /// Tensors inside a list, an array or an optional stay on the host.
    pub(crate) fn of_items(self) -> Self {
        Self { on_device: false, ..self }
    }
}

/// The `data` of the type of a member that has tensors. That of any other is null.
pub(crate) struct Rules {
    pub declared: Declared,
    conform: unsafe fn(*mut c_void, Declared) -> Result<(), Failure>,
}

impl Rules {
    pub(crate) fn leak<T: Wire>(declared: Declared) -> *const c_void {
        // SAFETY: `apply` is given a `T` that nothing else sees.
        let conform =
            |value: *mut c_void, declared| unsafe { T::conform(&mut *value.cast(), declared) };
        Box::into_raw(Box::new(Self { declared, conform })).cast()
    }

    /// # Safety
    /// The slot is live, and is for values of type `T`.
    #[inline(always)]
    pub(crate) unsafe fn of<T>(slot: *const raw::Slot) -> Option<&'static Self> {
        // A tensor has a destructor. The slot of such a type is shared only within this module.
        if !std::mem::needs_drop::<T>() {
            return None;
        }
        // SAFETY: the type is null or one of this module's, which are never freed.
        unsafe { (*slot).value_type.as_ref()?.data.cast::<Self>().as_ref() }
    }

    /// See [`Wire::conform`].
    ///
    /// # Safety
    /// The value has the type that these are for, and nothing else sees it.
    pub(crate) unsafe fn apply(&self, value: *mut c_void) -> Result<(), Failure> {
        // SAFETY: the caller vouches for the value.
        unsafe { (self.conform)(value, self.declared) }
    }

    /// The same for a value that is being sent, which fails the federate if it does not fit.
    ///
    /// # Safety
    /// As for [`Self::apply`], and these are the rules of `slot`.
    pub(crate) unsafe fn enforce(&self, value: *mut c_void, slot: *const raw::Slot) {
        // SAFETY: the caller vouches for the value.
        if let Err(failure) = unsafe { self.apply(value) } {
            // SAFETY: the slot is live, and its name lasts until the next call.
            let name = unsafe { std::ffi::CStr::from_ptr(raw::lfrt_slot_name(slot)) };
            fail(&format!("cannot give `{}` this value: {failure}", name.to_string_lossy()));
        }
    }
}

/// [`Declared::dimensions`] as Lingua Franca writes them: `dimensions![_, _, 3]`.
#[doc(hidden)]
#[macro_export]
macro_rules! dimensions {
    (@one _) => { ::core::option::Option::None };
    (@one $size:literal) => { ::core::option::Option::Some($size) };
    ($($size:tt),*) => { &[$($crate::dimensions!(@one $size)),*] };
}

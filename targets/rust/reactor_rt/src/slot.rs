//! How a Rust value lives in one of the runtime's slots.
//!
//! A small value that is `Copy` is the slot's inline bytes, which the runtime copies. Any other
//! is boxed and owned by a token, which the runtime shares: two copies of a `Mutex` are no lock.

use std::cell::RefCell;
use std::ffi::c_void;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicUsize, Ordering};

use lfc_abi::raw;

use crate::message::Failure;
use crate::shapes::Rules;

/// What a port or an action can carry. Several threads may read a value, and any may drop it.
#[diagnostic::on_unimplemented(message = "a port or an action cannot carry `{Self}`")]
pub trait Value: Send + Sync + 'static {}

impl<T: Send + Sync + 'static> Value for T {}

/// Defines a function that tells whether a type has a trait, even in generic code. `Iterator::fuse`
/// is documented to do nothing to a `FusedIterator`, and the probe is one only for such types.
macro_rules! detect {
    ($name:ident, $bound:ident) => {
        #[inline(always)]
        pub(crate) fn $name<T>() -> bool {
            struct Probe<T>(bool, PhantomData<T>);

            impl<T> Iterator for Probe<T> {
                type Item = ();

                fn next(&mut self) -> Option<()> {
                    std::mem::replace(&mut self.0, true).then_some(())
                }
            }

            impl<T: $bound> FusedIterator for Probe<T> {}

            let mut fused = Probe::<T>(false, PhantomData).fuse();
            fused.next();
            fused.next().is_some()
        }
    };
}

detect!(is_copy, Copy);
detect!(is_send, Send);

/// The largest inline value, at the strictest alignment.
type Inline = [u128; 16];

/// A slot that the runtime knows nothing of.
#[repr(C)]
struct Private {
    head: raw::Slot,
    value: MaybeUninit<Inline>,
}

pub(crate) struct Slot<T> {
    raw: NonNull<raw::Slot>,
    values: PhantomData<fn(T) -> T>,
}

// SAFETY: `schedule` may be called from any thread, and sends a `T` away. The other methods are
// called only during a reaction that has the slot, when the scheduler lets nothing else write it.
unsafe impl<T: Value> Send for Slot<T> {}
// SAFETY: a shared handle only reads or schedules, and threads may share a `T`.
unsafe impl<T: Value> Sync for Slot<T> {}

impl<T> Slot<T> {
    const HAS_ROOM: bool = !std::mem::needs_drop::<T>()
        && size_of::<T>() <= size_of::<Inline>()
        && align_of::<T>() <= align_of::<Inline>();
    pub(crate) const INLINE_SIZE: usize = if Self::HAS_ROOM { size_of::<T>() } else { 0 };
    pub(crate) const INLINE_ALIGN: usize = if Self::HAS_ROOM { align_of::<T>() } else { 1 };

    #[inline(always)]
    fn is_inline() -> bool {
        Self::HAS_ROOM && is_copy::<T>()
    }

    /// # Safety
    /// The slot lasts as long as the run, and all who write it write a `T`.
    pub(crate) unsafe fn new(raw: *const raw::Slot) -> Self {
        Self { raw: NonNull::new(raw.cast_mut()).expect("a slot"), values: PhantomData }
    }

    /// An absent slot that nothing is connected to.
    pub(crate) fn private() -> Self {
        let federate = crate::module::federate().expect("a reactor is being created");
        let memory = raw::lfrt_allocate(federate, size_of::<Private>(), align_of::<Private>());
        // SAFETY: it lasts as long as the run, zeroes are an absent slot, and any inline value fits.
        unsafe { Self::new(memory.cast()) }
    }

    pub(crate) fn alias(&self) -> Self {
        Self { raw: self.raw, values: PhantomData }
    }

    pub(crate) fn head(&self) -> &raw::Slot {
        // SAFETY: the slot outlives its handles, and the caller is a reaction or a codec that has its turn.
        unsafe { self.raw.as_ref() }
    }

    fn head_mut(&mut self) -> &mut raw::Slot {
        // SAFETY: only a reaction that may write the slot has a unique handle.
        unsafe { self.raw.as_mut() }
    }

    fn inline(&self) -> *mut T {
        self.raw.as_ptr().wrapping_byte_add(raw::Slot::value_offset(Self::INLINE_ALIGN)).cast()
    }

    /// Where the value is, if one was ever stored.
    pub(crate) fn value(&self) -> *mut T {
        match Self::is_inline() {
            true => self.inline(),
            // SAFETY: the slot holds a reference to its token, if it has one.
            false => unsafe { self.head().token.as_ref() }
                .map_or(ptr::null_mut(), |token| token.value.cast()),
        }
    }

    /// Whether no other slot or event can see the value, and this module may free it.
    pub(crate) fn is_sole_owner(&self) -> bool {
        let token = self.head().token;
        Self::is_inline()
            || !token.is_null() && {
                // SAFETY: the slot keeps the token alive, and the runtime counts atomically.
                let count = unsafe { AtomicUsize::from_ptr(&raw mut (*token).ref_count) };
                // SAFETY: the token is alive, and this field never changes.
                let mark = unsafe { (*token).copy_constructor };
                count.load(Ordering::Acquire) == 1
                    && mark.is_some_and(|it| ptr::fn_addr_eq(it, OWN_MARK))
            }
    }

    /// Replaces the value, and leaves presence alone. The runtime chooses when to drop the old one,
    /// so a codec may call this while the scheduler is locked.
    pub(crate) fn store(&mut self, value: T) {
        if Self::is_inline() {
            // SAFETY: the slot has room for it, and no borrow of the old value is left.
            unsafe { self.inline().write(value) };
        } else {
            self.hold(new_token(value));
        }
        self.head_mut().length = 1;
    }

    /// The same for a reaction, which can use the old value's box again.
    pub(crate) fn overwrite(&mut self, value: T) {
        if Self::is_inline() || !self.is_sole_owner() {
            return self.store(value);
        }
        // SAFETY: the box holds a value, which nobody else sees.
        unsafe { *self.value() = value };
    }

    /// `None` unless its values have tensors.
    #[inline(always)]
    pub(crate) fn rules(&self) -> Option<&'static Rules> {
        // SAFETY: the slot outlives its handles.
        unsafe { Rules::of::<T>(self.raw.as_ptr()) }
    }

    /// Makes a value fit the slot's declaration, or fails the federate.
    #[inline(always)]
    pub(crate) fn admit(&self, value: &mut T) {
        if let Some(rules) = self.rules() {
            // SAFETY: they are this slot's, and so for a `T`.
            unsafe { rules.enforce(ptr::from_mut(value).cast(), self.raw.as_ptr()) };
        }
    }

    /// The same for what a codec has just stored.
    #[inline(always)]
    pub(crate) fn conform_new_value(&mut self) -> Result<(), Failure> {
        // SAFETY: they are for a `T`, and nothing else has the new box.
        self.rules().map_or(Ok(()), |rules| unsafe { rules.apply(self.value().cast()) })
    }

    pub(crate) fn set_present(&mut self) {
        // SAFETY: only a reaction that may write the slot has a unique handle.
        unsafe { raw::Slot::set_present(self.raw.as_ptr()) };
    }

    /// Takes on the presence and the value of `source`, as a connection would.
    pub(crate) fn mirror(&mut self, source: &Self) {
        let from = source.head();
        let head = self.head_mut();
        (head.is_present, head.intended_tag) = (from.is_present, from.intended_tag);
        // So that the runtime answers for it as for the source.
        (head.owner, head.index) = (from.owner, from.index);
        self.hold(from.token);
        // SAFETY: two different slots, each with this many inline bytes.
        unsafe { self.inline().cast::<u8>().copy_from(source.inline().cast(), Self::INLINE_SIZE) };
    }

    /// Takes a reference to `token`, which is null or live, in place of the one that it had.
    pub(crate) fn hold(&mut self, token: *mut raw::Token) {
        let old = std::mem::replace(&mut self.head_mut().token, token);
        // SAFETY: both are null or live, and the slot had a reference to the old one.
        unsafe {
            raw::lfrt_token_retain(token);
            raw::lfrt_token_release(old);
        }
    }

    /// Schedules the action whose slot this is.
    pub(crate) fn schedule(&self, extra_delay: i64, mut value: Option<T>) {
        if let Some(value) = &mut value {
            self.admit(value);
        }
        let inline;
        let (bytes, length, token) = match value {
            None => (ptr::null(), 0, ptr::null_mut()),
            Some(value) if Self::is_inline() => {
                inline = ManuallyDrop::new(value);
                (ptr::from_ref(&inline).cast(), 1, ptr::null_mut())
            }
            Some(value) => (ptr::null(), 1, new_token(value)),
        };
        // SAFETY: `bytes` is null or has the inline size, and the runtime takes over the token.
        unsafe { raw::lfrt_schedule(self.raw.as_ptr(), extra_delay, bytes, length, token) };
    }
}

/// The outputs with tensors whose values a reaction has borrowed to change.
#[derive(Default)]
pub(crate) struct Unchecked(RefCell<Vec<(*mut raw::Slot, &'static Rules)>>);

impl Unchecked {
    /// The slot has a value that is not shared.
    pub(crate) fn add<T>(&self, slot: &mut Slot<T>) {
        // The hint says that it is in the list.
        if let Some(rules) = slot.rules()
            && std::mem::replace(&mut slot.head_mut().hint, 1) == 0
        {
            self.0.borrow_mut().push((slot.raw.as_ptr(), rules));
        }
    }

    /// Does what [`Slot::admit`] does to each.
    ///
    /// # Safety
    /// The reaction's body has just returned.
    #[inline]
    pub(crate) unsafe fn admit_all(&mut self) {
        while let Some((slot, rules)) = self.0.get_mut().pop() {
            // SAFETY: the slot is still the reaction's, and so is its value, which is in a box.
            unsafe {
                (*slot).hint = 0;
                rules.enforce((*(*slot).token).value, slot);
            }
        }
    }
}

/// Tells this module's tokens from those of another, which may have another allocator.
static OWN_MARK: unsafe extern "C" fn(*mut c_void) -> *mut c_void = {
    extern "C" fn mark(value: *mut c_void) -> *mut c_void {
        value
    }
    mark
};

fn new_token<T>(value: T) -> *mut raw::Token {
    unsafe extern "C" fn destroy<T>(value: *mut c_void) {
        // SAFETY: this is the box below, and the last reference to it has gone.
        crate::reactor::guard("a destructor", || drop(unsafe { Box::from_raw(value.cast::<T>()) }));
    }
    let token = raw::lfrt_token_new(Box::into_raw(Box::new(value)).cast(), 1, Some(destroy::<T>));
    // SAFETY: the token is new, so nothing else has it.
    unsafe {
        ((*token).element_size, (*token).copy_constructor) = (size_of::<T>(), Some(OWN_MARK))
    };
    token
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;
    use std::sync::Mutex;

    use super::*;

    #[test]
    fn traits_are_detected() {
        assert!(is_copy::<(u8, &str)>() && !is_copy::<Mutex<u8>>() && !is_copy::<&mut u8>());
        assert!(is_send::<Vec<u8>>() && !is_send::<Vec<Rc<u8>>>() && !is_send::<*mut u8>());
    }
}

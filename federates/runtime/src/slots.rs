//! The memory in which ports and actions keep their values, and which generated code shares.
//!
//! Nothing here takes a lock. A slot is touched only by reactions that the scheduler has put in
//! order, and by the scheduler while none runs.

use std::alloc::Layout;
use std::ffi::{CStr, c_char, c_void};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::{NonNull, copy_nonoverlapping};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use lfc_abi::raw;
use lfc_program::{Encoding, SignalId};

use crate::channels::Watcher;
use crate::deferred::in_type_function;
use crate::failure::fail_here;
use crate::federate::Federate;
use crate::token::TokenRef;
use crate::writer::Writer;

/// Values of up to this many bytes are queued with no allocation.
const SMALL: usize = 16;

/// It lives as long as its federate.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub(crate) struct Slot(NonNull<raw::Slot>);

/// A description that generated code never changes.
#[derive(Clone, Copy)]
pub(crate) struct Type(pub &'static raw::Type);

// SAFETY: the memory outlives its users, and belongs to no thread.
unsafe impl Send for Slot {}
// SAFETY: the scheduler gives threads their turns at a slot through its lock. Out of turn they read
// only an action's index and type, which never change.
unsafe impl Sync for Slot {}
// SAFETY: the description outlives its users, and its functions may run on any thread.
unsafe impl Send for Type {}
// SAFETY: nothing writes the description.
unsafe impl Sync for Type {}

/// A field of a slot's head. A user's thread may be reading another, so the head is never borrowed.
macro_rules! field {
    ($slot:expr, $field:ident) => {{
        let head = $slot.0.as_ptr();
        // SAFETY: the slot is live, and it is this thread's turn at the fields that change.
        unsafe { &mut (*head).$field }
    }};
}

/// A copy of a slot's contents. A clone shares its token.
#[derive(Clone)]
pub(crate) struct Value {
    bytes: Bytes,
    length: usize,
    token: Option<TokenRef>,
}

/// They may include padding, and pointers.
#[derive(Clone)]
enum Bytes {
    Small([MaybeUninit<u8>; SMALL]),
    Large(Box<[MaybeUninit<u8>]>),
}

impl Value {
    /// # Safety
    /// `bytes` is null or points to a value of this type, and `token` is null or live.
    pub(crate) unsafe fn new(
        ty: &raw::Type,
        bytes: *const u8,
        length: usize,
        token: *mut raw::Token,
    ) -> Self {
        let (size, token) = match ty.duplicate.filter(|_| !bytes.is_null()) {
            Some(duplicate) => {
                // SAFETY: the caller vouches for the value.
                (0, in_type_function(|| unsafe { duplicate(bytes.cast()) }).unwrap_or_default())
            }
            None => (ty.size, token),
        };
        let mut copy = match size {
            ..=SMALL => Bytes::Small([MaybeUninit::new(0); SMALL]),
            _ if bytes.is_null() => Bytes::Large(Box::new_zeroed_slice(size)),
            _ => Bytes::Large(Box::new_uninit_slice(size)),
        };
        if !bytes.is_null() {
            // SAFETY: the caller vouches for the source, and the copy has room.
            unsafe { copy_nonoverlapping(bytes, copy.as_mut().as_mut_ptr().cast(), size) };
        }
        // SAFETY: the caller vouches for the token.
        Self { bytes: copy, length, token: unsafe { TokenRef::retain(token) } }
    }

    /// The bytes that it keeps alive, as far as its target has said.
    pub(crate) fn size(&self) -> usize {
        let inline = if let Bytes::Large(bytes) = &self.bytes { bytes.len() } else { 0 };
        inline + self.token.as_ref().map_or(0, TokenRef::size)
    }
}

impl AsMut<[MaybeUninit<u8>]> for Bytes {
    fn as_mut(&mut self) -> &mut [MaybeUninit<u8>] {
        match self {
            Self::Small(bytes) => bytes,
            Self::Large(bytes) => bytes,
        }
    }
}

impl Type {
    /// What a slot of this type takes.
    pub(crate) fn layout(self) -> Layout {
        let align = self.0.align.max(1);
        let size = raw::Slot::value_offset(align).saturating_add(self.0.size);
        Layout::from_size_align(size, align.max(align_of::<raw::Slot>()))
            .unwrap_or_else(|_| fail_here(&format!("no value can take {} bytes", self.0.size)))
    }
}

impl Slot {
    /// Makes slots side by side, in this order. Each layout is that of its type, or larger.
    pub(crate) fn all(
        federate: &'static Federate,
        wanted: &[(SignalId, Type, Layout)],
    ) -> Vec<Self> {
        let (mut whole, mut offsets) = (Layout::new::<u8>(), vec![]);
        for &(_, _, layout) in wanted {
            let (larger, offset) = whole
                .extend(layout)
                .unwrap_or_else(|_| fail_here("the ports take too much memory"));
            whole = larger;
            offsets.push(offset);
        }
        let block = federate.memory.allocate(whole);
        // SAFETY: each offset is within the block, which is zeroed.
        let places = offsets.into_iter().map(|offset| unsafe { block.add(offset) });
        places.zip(wanted).map(|(place, &(id, ty, _))| Self::new(place, federate, id, ty)).collect()
    }

    fn new(place: NonNull<u8>, federate: &'static Federate, signal: SignalId, ty: Type) -> Self {
        let slot = Self(place.cast());
        *field!(slot, owner) = std::ptr::from_ref(federate).cast();
        *field!(slot, index) = signal.0;
        *field!(slot, value_type) = ty.0;
        field!(slot, intended_tag).time = i64::MIN;
        slot
    }

    /// # Safety
    /// `slot` came from [`Self::all`].
    pub(crate) unsafe fn from_raw(slot: *const raw::Slot) -> Self {
        Self(NonNull::new(slot.cast_mut()).unwrap_or_else(|| fail_here("an action is null")))
    }

    /// This and the next two may be called at any time, since an action's fields for them never change.
    pub(crate) fn signal(self) -> SignalId {
        // SAFETY: the slot is live.
        SignalId(unsafe { (*self.0.as_ptr()).index })
    }

    pub(crate) fn ty(self) -> &'static raw::Type {
        // SAFETY: the slot is live, and so is the description that it was given.
        unsafe { &*(*self.0.as_ptr()).value_type }
    }

    pub(crate) fn federate(self) -> &'static Federate {
        // SAFETY: the slot is live, and so is the federate that it was given.
        unsafe { &*(*self.0.as_ptr()).owner.cast() }
    }

    /// Whether another federate can take its value as it is. `ty` is that of one of its ports.
    pub(crate) fn is_shareable(self, ty: Type) -> bool {
        // SAFETY: the slot has the function's type.
        ty.0.is_shareable.is_some_and(|is_shareable| unsafe { is_shareable(self.0.as_ptr()) })
    }

    fn bytes(self) -> *mut u8 {
        let offset = raw::Slot::value_offset(self.ty().align.max(1));
        self.0.as_ptr().cast::<u8>().wrapping_add(offset)
    }

    pub(crate) fn is_present(self) -> bool {
        *field!(self, is_present)
    }

    /// From now on, a reaction that sets it puts it on this list, which must last as long.
    pub(crate) fn join_list(self, list: &AtomicPtr<c_void>) {
        *field!(self, list) = list.as_ptr();
    }

    pub(crate) fn is_listed(self) -> bool {
        !field!(self, list).is_null()
    }

    /// Takes a slot off the list that this one has joined.
    #[inline(always)]
    pub(crate) fn take_listed(self) -> Option<Self> {
        let list = NonNull::new(*field!(self, list))?;
        // SAFETY: `join_list` was given it.
        let list = unsafe { AtomicPtr::from_ptr(list.as_ptr()) };
        let newest = Self(NonNull::new(list.load(Relaxed))?.cast());
        list.store(std::mem::take(field!(newest, next)), Relaxed);
        Some(newest)
    }

    /// Adds it to the sets of its readers, and to a list that goes on with `next`.
    #[inline(always)]
    pub(crate) fn raise(self, next: Option<Self>) {
        *field!(self, is_raised) = true;
        *field!(self, next) = next.map_or(std::ptr::null_mut(), |it| it.0.as_ptr().cast());
        self.watchers().for_each(Watcher::add);
    }

    /// Undoes that, and makes it absent.
    #[inline(always)]
    pub(crate) fn lower(self) -> Option<Self> {
        *field!(self, is_raised) = false;
        self.set_present(false);
        self.watchers().for_each(Watcher::clear);
        NonNull::new(field!(self, next).cast()).map(Self)
    }

    #[inline(always)]
    pub(crate) fn is_raised(self) -> bool {
        // SAFETY: the slot is live, and only the scheduler writes that field, under its lock.
        unsafe { (*self.0.as_ptr()).is_raised }
    }

    /// Of one that is raised, while no reaction runs.
    pub(crate) fn raised_before(self) -> Option<Self> {
        NonNull::new(field!(self, next).cast()).map(Self)
    }

    /// The bytes that its token holds, as far as its target has said.
    pub(crate) fn token_size(self) -> usize {
        let token = *field!(self, token);
        // SAFETY: the slot holds a reference to its token, and keeps it.
        let token = ManuallyDrop::new(unsafe { TokenRef::adopt(token) });
        token.as_ref().map_or(0, TokenRef::size)
    }

    pub(crate) fn newest_watcher(self) -> Option<&'static Watcher> {
        let watcher = field!(self, watchers).cast::<Watcher>();
        // SAFETY: it is null or from `set_newest_watcher`.
        unsafe { watcher.as_ref() }
    }

    pub(crate) fn set_newest_watcher(self, watcher: &'static Watcher) {
        *field!(self, watchers) = std::ptr::from_ref(watcher).cast();
    }

    #[inline(always)]
    fn watchers(self) -> impl Iterator<Item = &'static Watcher> {
        std::iter::successors(self.newest_watcher(), |it| it.older)
            .inspect(|_| std::hint::cold_path())
    }

    /// Gives it a value before the first tag, and leaves it absent.
    pub(crate) fn fill(self, ty: Type, first: &[u8]) -> Result<(), String> {
        let part = crate::message::part(first);
        self.as_if_present(|| self.decode(ty, Encoding::Portable, &[part]))
    }

    pub(crate) fn mark_held(self) {
        *field!(self, is_held) = true;
    }

    pub(crate) fn has_value(self) -> bool {
        *field!(self, has_value)
    }

    pub(crate) fn set_present(self, is_present: bool) {
        *field!(self, is_present) = is_present;
        *field!(self, has_value) = is_present;
    }

    pub(crate) fn stamp(self, intended_tag: raw::Tag, arrival: i64) {
        *field!(self, intended_tag) = intended_tag;
        *field!(self, physical_time_of_arrival) = arrival;
    }

    pub(crate) fn read(self) -> Value {
        let (length, token) = (*field!(self, length), *field!(self, token));
        // SAFETY: the slot has that many bytes, and holds a reference to its token.
        unsafe { Value::new(self.ty(), self.bytes(), length, token) }
    }

    #[inline(always)]
    pub(crate) fn write(self, value: Option<Value>) {
        *field!(self, is_present) = true;
        *field!(self, has_value) = value.is_some();
        match value {
            Some(value) => self.store(value),
            None if field!(self, token).is_null() => *field!(self, length) = 0,
            // An event with no value lets go of what the last one owned. Plain bytes stay.
            None => self.store_nothing(),
        }
    }

    #[cold]
    fn store_nothing(self) {
        // SAFETY: both pointers are null.
        self.store(unsafe { Value::new(self.ty(), std::ptr::null(), 0, std::ptr::null_mut()) });
    }

    pub(crate) fn length(self) -> usize {
        *field!(self, length)
    }

    /// Whether it has no token and only zeros, as before its first value.
    pub(crate) fn is_blank(self) -> bool {
        let ty = self.ty();
        // Padding may have no defined value, which a volatile read takes as it lies in memory.
        // SAFETY: the slot has that many bytes, and it is this thread's turn at them.
        let is_zero = |index| unsafe { self.bytes().add(index).read_volatile() } == 0;
        ty.assign.is_none() && field!(self, token).is_null() && (0..ty.size).all(is_zero)
    }

    /// Makes it blank, and leaves presence alone.
    pub(crate) fn clear(self, length: usize) {
        self.store_nothing();
        *field!(self, length) = length;
    }

    /// As an event with no value does to a value that owns nothing.
    pub(crate) fn forget_length(self) {
        if field!(self, token).is_null() {
            *field!(self, length) = 0;
        }
    }

    /// For a write between tags, which must neither put it on a list nor leave it present.
    pub(crate) fn as_if_present<T>(self, write: impl FnOnce() -> T) -> T {
        let before = (self.is_present(), self.has_value());
        self.set_present(true);
        let result = write();
        (*field!(self, is_present), *field!(self, has_value)) = before;
        result
    }

    /// Between tags, lets `work` use it for another value, and then puts its own back.
    pub(crate) fn lend<T>(self, work: impl FnOnce() -> T) -> T {
        let own = self.read();
        let result = self.as_if_present(work);
        self.store(own);
        result
    }

    #[inline(never)]
    fn store(self, mut value: Value) {
        let ty = self.ty();
        *field!(self, length) = value.length;
        self.replace_token(value.token);
        let token = *field!(self, token);
        match ty.assign {
            Some(_) if token.is_null() => {}
            Some(assign) => {
                // SAFETY: the slot holds the token, which is from the `duplicate` of this type.
                in_type_function(|| unsafe { assign(self.bytes().cast(), (*token).value) });
            }
            None => {
                let bytes = value.bytes.as_mut();
                let size = bytes.len().min(ty.size);
                // SAFETY: both have at least that many bytes.
                unsafe { copy_nonoverlapping(bytes.as_ptr().cast(), self.bytes(), size) };
            }
        }
    }

    pub(crate) fn replace_token(self, token: Option<TokenRef>) {
        let old = std::mem::replace(field!(self, token), TokenRef::into_raw(token));
        // SAFETY: the slot held a reference.
        drop(unsafe { TokenRef::adopt(old) });
    }

    /// `ty` is that of one of the ports that share the slot.
    pub(crate) fn encode(
        self,
        ty: Type,
        encoding: Encoding,
        writer: &mut Writer,
    ) -> Result<(), String> {
        let encode = ty.0.encode.ok_or("its type cannot leave its process")?;
        // SAFETY: the slot has the function's type, and `lfrt_write` takes just such a writer.
        self.convert(ty, |slot| unsafe { encode(slot, encoding as u32, (&raw mut *writer).cast()) })
    }

    pub(crate) fn decode(
        self,
        ty: Type,
        encoding: Encoding,
        message: &[raw::Part],
    ) -> Result<(), String> {
        let decode = ty.0.decode.ok_or("its type cannot leave its process")?;
        let (parts, count) = (message.as_ptr(), message.len());
        // SAFETY: the slot has the function's type, and the message outlives the call.
        self.convert(ty, |slot| unsafe { decode(slot, encoding as u32, parts, count) })?;
        self.set_present(true);
        Ok(())
    }

    /// Calls one of a type's functions, which may look for its own description in the slot.
    fn convert(
        self,
        ty: Type,
        call: impl FnOnce(*mut raw::Slot) -> *const c_char,
    ) -> Result<(), String> {
        let own = self.ty();
        // Only ports share slots. An action's type must not be written, as any thread may read it.
        let show = |shown: &raw::Type| {
            if !std::ptr::eq(own, ty.0) {
                *field!(self, value_type) = shown;
            }
        };
        show(ty.0);
        let reason = in_type_function(|| call(self.0.as_ptr()));
        show(own);
        let reason = reason.ok_or("its federate has failed")?;
        if reason.is_null() {
            return Ok(());
        }
        // SAFETY: the header asks for a C string that lasts until the next call.
        Err(unsafe { CStr::from_ptr(reason) }.to_string_lossy().into())
    }
}

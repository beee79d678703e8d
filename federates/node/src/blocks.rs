//! The items of tensors and of large lists, which stay in the runtime's blocks.
//!
//! JavaScript knows a [`Span`] by a number, which owns nothing. Its owners are the tokens of the
//! values that it is in, the running reaction, and the buffers that show it. So a block goes back
//! when the runtime lets go of a value, and waits for no garbage collection.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ptr::{self, NonNull};
use std::rc::{Rc, Weak};

use lfc_abi::raw::{self, Block, LEAST_SHARED};
use napi::bindgen_prelude::Uint8ArraySlice;
use napi::{Error, Result};
use napi_derive::napi;

use crate::host::federate;

/// Some bytes of a block, and a reference to it.
pub(crate) struct Span {
    id: u32,
    pub block: NonNull<Block>,
    pub bytes: *const u8,
    pub size: usize,
}

/// Stands for a span that there was no memory for.
const NO_SPAN: u32 = 0;

thread_local! {
    static LAST_ID: Cell<u32> = const { Cell::new(NO_SPAN) };
    static SPANS: RefCell<BTreeMap<u32, Weak<Span>>> = const { RefCell::new(BTreeMap::new()) };
    /// What JavaScript has made or read since it last called [`let_go`].
    static IN_USE: RefCell<Vec<Rc<Span>>> = const { RefCell::new(vec![]) };
    /// Those of them that it may still write, by address.
    static LENT: RefCell<BTreeMap<usize, Rc<Span>>> = const { RefCell::new(BTreeMap::new()) };
    /// What is in each object of the cells, by its index.
    static IN_OBJECTS: RefCell<Vec<Vec<Rc<Span>>>> = const { RefCell::new(vec![]) };
}

impl Span {
    /// # Safety
    /// The bytes are in the block, and the caller gives up a reference to it.
    unsafe fn adopt(block: NonNull<Block>, bytes: *const u8, size: usize) -> Rc<Self> {
        let span = SPANS.with_borrow_mut(|spans| {
            // A number is not used again soon, so that a stale one finds nothing.
            let mut id = LAST_ID.get().wrapping_add(1);
            while id == NO_SPAN || spans.contains_key(&id) {
                id = id.wrapping_add(1);
            }
            LAST_ID.set(id);
            let span = Rc::new(Self { id, block, bytes, size });
            spans.insert(id, Rc::downgrade(&span));
            span
        });
        IN_USE.with_borrow_mut(|spans| spans.push(span.clone()));
        span
    }

    fn allocate(size: usize) -> Option<Rc<Self>> {
        let mut bytes = ptr::null_mut();
        // SAFETY: a new block has one reference, and `size` bytes at the address that it gives.
        unsafe {
            let block = NonNull::new(raw::lfrt_block_new(federate(), size, &mut bytes))?;
            Some(Self::adopt(block, bytes.cast(), size))
        }
    }

    pub(crate) fn find(id: u32) -> Result<Rc<Self>> {
        let span = SPANS.with_borrow(|spans| spans.get(&id)?.upgrade());
        span.ok_or_else(|| Error::from_reason("the value is read after its tag has passed"))
    }

    /// The address for readers.
    pub(crate) fn view(&self) -> *const u8 {
        // SAFETY: the span has a reference to the block, which holds the byte.
        unsafe { raw::lfrt_block_view(self.block.as_ptr(), self.bytes.cast()) }.cast()
    }

    /// Whether a write to its [`Self::view`] is a fault, which holds only in shared memory.
    pub(crate) fn is_protected(&self) -> bool {
        // SAFETY: the reference is new.
        let release = |it: &NonNull<Block>| unsafe { raw::lfrt_block_release(it.as_ptr().cast()) };
        shared_block(self.bytes, self.size).inspect(release).is_some()
    }

    /// JavaScript must not run while the result is in use, since it may have these bytes on loan.
    pub(crate) fn contents(&self) -> &[u8] {
        // SAFETY: the span has a reference to the block, which holds the bytes.
        unsafe { std::slice::from_raw_parts(self.bytes, self.size) }
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        // The table may be gone if the thread is ending.
        _ = SPANS.try_with(|spans| spans.borrow_mut().remove(&self.id));
        // SAFETY: the span had a reference.
        unsafe { raw::lfrt_block_release(self.block.as_ptr().cast()) };
    }
}

/// A new reference to the block in shared memory that holds these bytes, unless they are few.
fn shared_block(start: *const u8, size: usize) -> Option<NonNull<Block>> {
    let find = || NonNull::new(raw::lfrt_block_find(federate(), start.cast(), size));
    (size >= LEAST_SHARED).then(find)?
}

/// Gives the bytes a span where they are.
///
/// # Safety
/// They are in the block, which is alive.
pub(crate) unsafe fn in_place(block: NonNull<Block>, bytes: &[u8]) -> u32 {
    // SAFETY: the new reference is the span's.
    unsafe {
        raw::lfrt_block_retain(block.as_ptr());
        Span::adopt(block, bytes.as_ptr(), bytes.len()).id
    }
}

/// Gives the bytes a span in a new block.
pub(crate) fn copied(bytes: &[u8]) -> u32 {
    Span::allocate(bytes.len()).map_or(NO_SPAN, |span| {
        // SAFETY: the block is new, and of this size.
        unsafe { span.bytes.cast_mut().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        span.id
    })
}

/// A span for JavaScript to write, until it calls [`let_go`].
#[napi]
pub fn lend_span(size: u32) -> u32 {
    Span::allocate(size as usize).map_or(NO_SPAN, |span| {
        LENT.with_borrow_mut(|lent| lent.insert(span.bytes.addr(), span.clone()));
        span.id
    })
}

pub(crate) fn is_lent(span: &Span) -> bool {
    LENT.with_borrow(|lent| lent.get(&span.bytes.addr()).is_some_and(|it| it.id == span.id))
}

/// A span of these bytes. They are copied, unless they are lent or are many and in a block.
#[napi]
pub fn span_of(bytes: Uint8ArraySlice) -> u32 {
    let (start, size) = (bytes.as_ptr(), bytes.len());
    let loan = LENT.with_borrow(|lent| {
        let (address, span) = lent.range(..=start.addr()).next_back()?;
        (start.addr() + size <= address + span.size).then_some(span.block)
    });
    if let Some(block) = loan {
        // SAFETY: the bytes are within a span of the block.
        return unsafe { in_place(block, &bytes) };
    }
    match shared_block(start, size) {
        // SAFETY: the runtime has given a reference to the block that holds the bytes.
        Some(block) => unsafe { Span::adopt(block, start, size) }.id,
        None => copied(&bytes),
    }
}

/// Keeps a span until [`let_go`], whatever becomes of the value that it is in.
#[napi]
pub fn use_span(id: u32) -> Result<()> {
    let span = Span::find(id)?;
    IN_USE.with_borrow_mut(|spans| spans.push(span));
    Ok(())
}

/// `target` has the span's size.
#[napi]
pub fn copy_span(id: u32, mut target: Uint8ArraySlice) -> Result<()> {
    let span = Span::find(id)?;
    if target.len() != span.size {
        return Err(Error::from_reason("the copy is not of the span's size"));
    }
    // SAFETY: JavaScript is waiting for this call, and has just made the target.
    unsafe { target.as_mut() }.copy_from_slice(span.contents());
    Ok(())
}

/// Keeps a span for as long as an object of the cells.
#[napi]
pub fn hold_span(object: u32, id: u32) -> Result<()> {
    let (object, span) = (object as usize, Span::find(id)?);
    IN_OBJECTS.with_borrow_mut(|objects| {
        objects.resize_with(objects.len().max(object + 1), Vec::new);
        objects[object].push(span);
    });
    Ok(())
}

/// Undoes each [`hold_span`] of an object.
#[napi]
pub fn drop_spans(object: u32) {
    IN_OBJECTS.with_borrow_mut(|objects| objects.get_mut(object as usize).map(Vec::clear));
}

/// How many bytes of blocks an object keeps.
pub(crate) fn weight(object: u32) -> usize {
    IN_OBJECTS.with_borrow(|objects| {
        objects.get(object as usize).map_or(0, |spans| spans.iter().map(|span| span.size).sum())
    })
}

pub(crate) fn let_go() {
    LENT.with_borrow_mut(|lent| while lent.pop_last().is_some() {});
    IN_USE.with_borrow_mut(Vec::clear);
}

/// Whether readers are given this address. A signal's handler may ask.
pub(crate) fn is_in_view(address: usize) -> bool {
    let holds = |span: Rc<Span>| address.wrapping_sub(span.view().addr()) < span.size;
    let search = |spans: &RefCell<BTreeMap<_, _>>| {
        spans.try_borrow().is_ok_and(|spans| spans.values().filter_map(Weak::upgrade).any(holds))
    };
    SPANS.try_with(search).unwrap_or(false)
}

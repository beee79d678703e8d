//! Moves values between the runtime's slots and an array that JavaScript shares.
//!
//! A cell is two numbers: a kind, negated if JavaScript has written it, and a payload. An object
//! stays in a table on the JavaScript side; the payload is its index there, and a token counts the
//! references to it. Other kinds mean nothing here.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ops::Range;
use std::ptr;

use lfc_abi::raw::{self, Slot, Token};
use napi::bindgen_prelude::{Float64Array, Uint32Array};
use napi::{Error, Result};
use napi_derive::napi;

use crate::blocks;

/// The inline bytes of every slot, and also a cell.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Value {
    kind: f64,
    payload: f64,
}

const ABSENT: Value = Value { kind: 0.0, payload: 0.0 };
const OBJECT: f64 = 1.0;
/// Holds the value that is being scheduled, encoded or decoded. It has no slot.
pub(crate) const SCRATCH: usize = 0;

thread_local! {
    /// The slot behind each cell.
    static SLOTS: RefCell<Vec<*mut Slot>> = RefCell::new(vec![ptr::null_mut()]);
    /// JavaScript writes here too, so no reference to it is ever made.
    static CELLS: Cell<*mut [Value]> =
        const { Cell::new(ptr::slice_from_raw_parts_mut(ptr::null_mut(), 0)) };
    /// Likewise: how many cells the running reaction has written, and which.
    static WRITTEN: Cell<*mut [u32]> =
        const { Cell::new(ptr::slice_from_raw_parts_mut(ptr::null_mut(), 0)) };
    static RELEASED: RefCell<Vec<u32>> = const { RefCell::new(vec![]) };
}

/// Gives each of these slots, which last as long as the process, a cell.
fn add(more: &[*mut Slot]) -> Range<usize> {
    SLOTS.with_borrow_mut(|slots| {
        slots.extend(more);
        slots.len() - more.len()..slots.len()
    })
}

pub(crate) fn count() -> usize {
    SLOTS.with_borrow(Vec::len)
}

pub(crate) fn slot(cell: u32) -> Result<*mut Slot> {
    let slot = SLOTS.with_borrow(|slots| slots.get(cell as usize).copied());
    slot.filter(|slot| !slot.is_null()).ok_or_else(|| Error::from_reason("no slot has this cell"))
}

/// Takes the array of all cells, and the log of those that are written, and keeps them for good.
#[napi]
pub fn share_cells(cells: Float64Array, written: Uint32Array) {
    assert!(!written.is_empty(), "the log has room for its length");
    // SAFETY: JavaScript is not running, and only the pointer outlives this borrow.
    WRITTEN.set(unsafe { Box::leak(Box::new(written)).as_mut() });
    let cells = Box::leak(Box::new(cells));
    // SAFETY: JavaScript is not running, and only the pointer outlives this borrow.
    let numbers = unsafe { cells.as_mut() };
    CELLS.set(ptr::slice_from_raw_parts_mut(numbers.as_mut_ptr().cast(), numbers.len() / 2));
}

/// The objects whose last reference has gone since the previous call.
#[napi]
pub fn take_released() -> Vec<u32> {
    RELEASED.take()
}

fn cell(index: usize) -> *mut Value {
    let cells = CELLS.get();
    assert!(index < cells.len(), "the shared array has a cell for every slot");
    cells.cast::<Value>().wrapping_add(index)
}

fn inline(slot: *const Slot) -> *mut Value {
    slot.wrapping_byte_add(Slot::value_offset(align_of::<Value>())).cast_mut().cast()
}

extern "C" fn release(index: *mut c_void) {
    let object = index.addr() as u32 - 1;
    blocks::drop_spans(object);
    RELEASED.with_borrow_mut(|released| released.push(object));
}

fn token_of(object: u32) -> *mut Token {
    // One more than the index, since null would mean that there is nothing to destroy.
    let value = ptr::without_provenance_mut(object as usize + 1);
    let token = raw::lfrt_token_new(value, 1, Some(release));
    // SAFETY: the token is new.
    unsafe { (*token).footprint = blocks::weight(object) };
    token
}

/// What JavaScript has written to a cell, with a new token if it is an object.
pub(crate) fn take(index: usize) -> Option<(Value, *mut Token)> {
    // SAFETY: `cell` checks the index.
    let written = unsafe { &mut *cell(index) };
    (written.kind < 0.0).then(|| {
        written.kind = -written.kind;
        let token = (written.kind == OBJECT).then(|| token_of(written.payload as u32));
        (*written, token.unwrap_or(ptr::null_mut()))
    })
}

/// Puts a slot's value, present or not, in a cell.
///
/// # Safety
/// The slot is one of this binding's.
pub(crate) unsafe fn show(slot: *const Slot, index: usize) {
    // SAFETY: such a slot's inline bytes are a `Value`, and `cell` checks the index.
    unsafe { *cell(index) = *inline(slot) };
}

/// Moves a cell's value to a slot, if JavaScript has written one.
///
/// # Safety
/// As for [`show`].
pub(crate) unsafe fn keep(index: usize, slot: *mut Slot) -> bool {
    let Some((value, token)) = take(index) else { return false };
    // SAFETY: the slot is valid, and its one reference passes from the old token to the new.
    unsafe {
        *inline(slot) = value;
        raw::lfrt_token_retain(token);
        raw::lfrt_token_release(std::mem::replace(&mut (*slot).token, token));
    }
    true
}

/// The cells of a port or an action.
pub(crate) struct Member {
    pub cells: Range<usize>,
    /// The runtime's set of the channels that are present, or null.
    present: *const raw::Channels,
    /// Whether it is wide, and only [`store`] makes its channels present.
    is_own: bool,
    /// The cells that are not absent, in no order.
    shown: RefCell<Vec<usize>>,
}

impl Member {
    /// # Safety
    /// The instance is being created, and its class has this member.
    pub(crate) unsafe fn new(instance: *const raw::Instance, member: u32) -> Self {
        let mut count = 0;
        // SAFETY: the caller vouches for both, and the runtime returns `count` live slots.
        unsafe {
            let slots = raw::lfrt_slots(instance, member, &mut count);
            let slots = if count == 0 { &[] } else { std::slice::from_raw_parts(slots, count) };
            // Each channel of an input with `@hold` has a value, present or not.
            let present = match slots.first() {
                Some(&slot) if (*slot).is_held => ptr::null(),
                _ => raw::lfrt_watch_channels(instance, member),
            };
            // A reader's slots are on the lists of their writers.
            let is_own = present.is_null() && slots.iter().all(|&slot| !(*slot).list.is_null());
            Self { cells: add(slots), present, is_own, shown: RefCell::default() }
        }
    }

    /// Fills the cells from their slots, before a reaction that reads it, or else may set it.
    pub(crate) fn load(&self, is_effect: bool) {
        let shown = &mut *self.shown.borrow_mut();
        SLOTS.with_borrow(|slots| {
            // SAFETY: `add` was given this binding's slots, and `cell` checks the index.
            let fill = |&index: &usize| unsafe {
                let is_present = (*slots[index]).is_present;
                let has_value = is_present || (*slots[index]).is_held;
                *cell(index) = if has_value { *inline(slots[index]) } else { ABSENT };
                is_present
            };
            if !self.present.is_null() {
                // SAFETY: `cell` checks the index.
                shown.drain(..).for_each(|index| unsafe { *cell(index) = ABSENT });
                // SAFETY: the set lasts as long as the process.
                let next = |from| unsafe { raw::lfrt_next_channel(self.present, from) }.try_into();
                let channels = std::iter::successors(next(0).ok(), |it: &usize| next(it + 1).ok());
                shown.extend(channels.map(|channel| self.cells.start + channel).filter(fill));
            } else if self.is_own && is_effect {
                shown.retain(fill);
            } else {
                shown.clear();
                shown.extend(self.cells.clone().filter(fill));
            }
        });
    }

    /// The channels that were present when the running reaction began, in order.
    pub(crate) fn channels(&self) -> Vec<u32> {
        let shown = self.shown.borrow();
        let mut channels: Vec<_> = shown.iter().map(|it| (it - self.cells.start) as u32).collect();
        channels.sort_unstable();
        channels
    }
}

/// Sets the ports whose cells a reaction has written. `members` are those of its reactor.
pub(crate) fn store(members: &[Member]) {
    let log = WRITTEN.get().cast::<u32>();
    // SAFETY: the log starts with its length, and JavaScript is not running.
    let count = (unsafe { log.replace(0) } as usize).min(WRITTEN.get().len() - 1);
    SLOTS.with_borrow(|slots| {
        for position in 1..=count {
            // SAFETY: the position is within the log, and `add` was given this binding's slots.
            unsafe {
                let index = log.add(position).read() as usize;
                let (slot, member) =
                    (slots[index], members.partition_point(|it| it.cells.end <= index));
                if keep(index, slot) && !(*slot).is_present {
                    members[member].shown.borrow_mut().push(index);
                    Slot::set_present(slot);
                }
            }
        }
    });
}

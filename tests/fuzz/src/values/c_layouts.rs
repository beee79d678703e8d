//! The `lf_layout_t` of a portable type, by C's rules for laying out a struct.

use std::alloc;
use std::ffi::{c_char, c_void};
use std::ptr::null;

use lfc_program::Portable;

const WITH_BOOLS: u32 = 1;
const WITH_ENUMS: u32 = 2;
const WITH_TENSORS: u32 = 4;
const WITH_POINTERS: u32 = 8;
const PACKED: u32 = 16;

#[repr(u32)]
enum Kind {
    Number,
    Bool,
    Enum,
    String,
    Array,
    List,
    Tensor,
    Optional,
    Struct,
}

#[repr(C)]
struct Field {
    offset: usize,
    layout: &'static Layout,
}

#[repr(C)]
pub struct Layout {
    kind: Kind,
    traits: u32,
    size: usize,
    count: usize,
    item: Option<&'static Layout>,
    fields: *const Field,
    name: *const c_char,
    dimensions: *const usize,
    device: *const c_void,
}

// SAFETY: nothing writes a layout, or what it points to.
unsafe impl Sync for Layout {}

/// It lasts as long as the process.
pub fn of(ty: &Portable) -> &'static Layout {
    with_memory(ty).0
}

fn with_memory(ty: &Portable) -> (&'static Layout, alloc::Layout) {
    let words = |count| alloc::Layout::array::<usize>(count).expect("it is small");
    let scalar = || ty.c_layout().expect("it has no pointer");
    let (mut item, mut fields, mut dimensions) = (None, vec![], vec![]);
    let mut of_item = |ty| {
        let (layout, memory) = with_memory(ty);
        item = Some(layout);
        memory
    };
    let (kind, own_traits, count, memory) = match ty {
        Portable::Number(_) | Portable::Time => (Kind::Number, 0, 0, scalar()),
        Portable::Bool => (Kind::Bool, WITH_BOOLS, 0, scalar()),
        Portable::Enum(it) => (Kind::Enum, WITH_ENUMS, it.variants.len(), scalar()),
        Portable::String => (Kind::String, WITH_POINTERS, 0, words(1)),
        &Portable::Array(ref inner, count) => {
            let (one, count) = (of_item(inner), count as usize);
            let all = alloc::Layout::from_size_align(one.size() * count, one.align());
            (Kind::Array, 0, count, all.expect("it is small"))
        }
        Portable::List(inner) => {
            of_item(inner);
            (Kind::List, WITH_POINTERS, 0, words(2))
        }
        Portable::Optional(inner) => {
            let both = alloc::Layout::new::<bool>().extend(of_item(inner));
            (Kind::Optional, 0, 0, both.expect("it is small").0)
        }
        Portable::Tensor(tensor) => {
            item = Some(of(&Portable::Number(tensor.item)));
            let sizes = tensor.dimensions.iter();
            dimensions.extend(sizes.map(|size| size.map_or(usize::MAX, |size| size as usize)));
            let rank = dimensions.len();
            (Kind::Tensor, WITH_TENSORS | WITH_POINTERS, rank, words(1 + rank))
        }
        Portable::Struct(definition) => {
            let mut whole = alloc::Layout::new::<()>();
            for (layout, memory) in definition.fields.iter().map(|field| with_memory(&field.ty)) {
                let (longer, offset) = whole.extend(memory).expect("it is small");
                whole = longer;
                fields.push(Field { offset, layout });
            }
            (Kind::Struct, 0, fields.len(), whole.pad_to_align())
        }
    };
    let parts = fields.iter().map(|field| field.layout).chain(item);
    let mut traits = parts.fold(own_traits, |all, part| all | part.traits & !PACKED);
    if traits & WITH_POINTERS == 0 {
        assert_eq!(ty.c_layout(), Some(memory), "{ty}");
        traits |= if ty.wire_size() == Some(memory.size()) { PACKED } else { 0 };
    }
    let (fields, dimensions) = (fields.leak().as_ptr(), dimensions.leak().as_ptr());
    let (size, name, device) = (memory.size(), null(), null());
    let layout = Layout { kind, traits, size, count, item, fields, name, dimensions, device };
    (Box::leak(Box::new(layout)), memory)
}

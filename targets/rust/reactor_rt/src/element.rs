//! The numbers that tensors and device arrays hold.

use crate::dlpack::DLDataType;

/// A number, of which any bytes are a value.
///
/// # Safety
/// It must be just that, and aligned to at most 8 bytes.
#[diagnostic::on_unimplemented(
    message = "a tensor or a device array cannot hold `{Self}`",
    note = "it holds `i8` to `i64`, `u8` to `u64`, `f16`, `f32` or `f64`"
)]
pub unsafe trait Element: Copy + Default + Send + Sync + 'static {
    /// What DLPack calls it.
    const DTYPE: DLDataType;
}

macro_rules! elements {
    ($code:ident: $($number:ty),+) => {$(
        // SAFETY: it is a number.
        unsafe impl Element for $number {
            const DTYPE: DLDataType =
                DLDataType { code: DLDataType::$code, bits: 8 * size_of::<Self>() as u8, lanes: 1 };
        }
    )+};
}

elements!(INT: i8, i16, i32, i64);
elements!(UINT: u8, u16, u32, u64);
elements!(FLOAT: f32, f64);
#[cfg(feature = "f16")]
elements!(FLOAT: half::f16);

pub(crate) fn bytes_of<T: Element>(items: &[T]) -> &[u8] {
    // SAFETY: a number has no padding.
    unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) }
}

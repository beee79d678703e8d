//! Tells which tensors are images.

use lfc_program::{Number, Portable};

use crate::value::{Parts, Value};

/// A tensor of `u16` or `f32` with a shorter side is taken for a matrix.
const LEAST_DEPTH_SIDE: usize = 16;

/// A tensor of rows, columns and perhaps channels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Image<'a> {
    /// In pixels. It is not 0.
    pub width: usize,
    /// Likewise.
    pub height: usize,
    /// What each is.
    pub pixel: Pixel,
    /// Row by row from the top, with no gaps.
    pub data: &'a [u8],
}

/// Those of more than a byte are little-endian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pixel {
    /// `u8[H, W]` or `u8[H, W, 1]`
    Gray8,
    /// `u8[H, W, 3]`
    Rgb8,
    /// `u8[H, W, 4]`
    Rgba8,
    /// `u16[H, W]` or `u16[H, W, 1]`, as depth cameras give.
    Gray16,
    /// Likewise, of `f32`.
    Float32,
}

impl Pixel {
    fn of(item: Number, shape: &[usize]) -> Option<Self> {
        let (side, channels) = match *shape {
            [height, width] => (height.min(width), 1),
            [height, width, channels] => (height.min(width), channels),
            _ => return None,
        };
        Some(match (item, side, channels) {
            (Number::U8, 1.., 1) => Self::Gray8,
            (Number::U8, 1.., 3) => Self::Rgb8,
            (Number::U8, 1.., 4) => Self::Rgba8,
            (Number::U16, LEAST_DEPTH_SIDE.., 1) => Self::Gray16,
            (Number::F32, LEAST_DEPTH_SIDE.., 1) => Self::Float32,
            _ => return None,
        })
    }

    /// In bytes.
    pub fn size(self) -> usize {
        [1, 3, 4, 2, 4][self as usize]
    }
}

impl<'a> Image<'a> {
    /// `None` if it is no image, or an empty optional.
    pub fn of(value: Value<'a>) -> Option<Self> {
        let Parts::Tensor(item, shape, data) = value.without_optional()?.parts() else {
            return None;
        };
        let pixel = Pixel::of(item, &shape)?;
        Some(Self { width: shape[1], height: shape[0], pixel, data })
    }

    /// Whether a value of this type can be one. With a free dimension, each value decides.
    pub fn fits(ty: &Portable) -> bool {
        let Portable::Tensor(tensor) = ty.without_optional() else { return false };
        let likely = [LEAST_DEPTH_SIDE, LEAST_DEPTH_SIDE].into_iter().chain(std::iter::repeat(1));
        let sizes = tensor.dimensions.iter().zip(likely);
        let shape: Vec<_> = sizes.map(|(own, free)| own.map_or(free, |it| it as usize)).collect();
        Pixel::of(tensor.item, &shape).is_some()
    }
}

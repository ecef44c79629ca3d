//! Scales a picture down: whole, in proportion, and never larger than it was.

use std::ops::Range;

use fast_image_resize::images::{TypedCroppedImageMut, TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};

use crate::Unusable;
use crate::planes::{Picture, Plane, Size};

/// OpenH264 and common hardware decoders stop at 4K, either way up.
const MAX_HEIGHT: usize = 3840;
const MAX_PIXELS: usize = 3840 * 2160;

pub fn fit(size: Size, max_width: usize) -> Size {
    let (width, height) = (size.width as f64, size.height as f64);
    let factor = ((max_width & !1) as f64 / width)
        .min(MAX_HEIGHT as f64 / height)
        .min((MAX_PIXELS as f64 / (width * height)).sqrt());
    if factor >= 1.0 {
        return size;
    }
    let even = |side: f64| ((side * factor / 2.0).round() as usize * 2).max(1);
    Size::new(even(width).min(size.width), even(height).min(size.height))
}

#[derive(Default)]
pub(crate) struct Scaler(Resizer);

impl Scaler {
    /// Takes each row of luma `phase` rows further down than its place, by at most half a row.
    pub fn picture(&mut self, from: &Picture, size: Size, phase: f64) -> Result<Picture, Unusable> {
        let mut to = Picture::new(size);
        for ((from, to), phase) in from.planes.iter().zip(&mut to.planes).zip([phase, 0.0, 0.0]) {
            self.plane(from, to, phase)?;
            to.pad();
        }
        Ok(to)
    }

    pub fn plane(&mut self, from: &Plane, to: &mut Plane, phase: f64) -> Result<(), Unusable> {
        let height = to.size.height;
        let done = if phase == 0.0 || height < 3 {
            self.rows(from, to, 0..height, 0.0)
        } else {
            // The first and last rows have nothing beyond them to move into.
            [(0..1, 0.0), (1..height - 1, phase), (height - 1..height, 0.0)]
                .into_iter()
                .try_for_each(|(rows, phase)| self.rows(from, to, rows, phase))
        };
        done.ok_or(Unusable("it cannot be scaled"))
    }

    fn rows(&mut self, from: &Plane, to: &mut Plane, rows: Range<usize>, phase: f64) -> Option<()> {
        let sides = |size: Size| (size.width as u32, size.height as u32);
        let (width, height) = sides(from.room());
        let source = TypedImageRef::<U8>::from_buffer(width, height, &from.samples).ok()?;
        let (width, height) = sides(to.room());
        let mut room = TypedImage::<U8>::from_buffer(width, height, &mut to.samples).ok()?;
        let (first, width, count) = (rows.start as u32, to.size.width as u32, rows.len() as u32);
        let mut target = TypedCroppedImageMut::from_ref(&mut room, 0, first, width, count).ok()?;
        let edge = |row| (row as f64 + phase) * from.size.height as f64 / to.size.height as f64;
        let (top, bottom) = (edge(rows.start), edge(rows.end));
        // Hamming keeps text crisper than bilinear does, at the same cost.
        let options = ResizeOptions::new()
            .resize_alg(ResizeAlg::Convolution(FilterType::Hamming))
            .crop(0.0, top, from.size.width as f64, bottom - top);
        self.0.resize_typed(&source, &mut target, &options).ok()
    }
}

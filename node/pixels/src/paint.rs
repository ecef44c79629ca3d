//! Draws on a picture, and turns one back into a JPEG file's samples.

use std::ops::Range;

use crate::Unusable;
use crate::planes::{Picture, Plane, Size};
use crate::scale::Scaler;

const NEUTRAL: u8 = 128;

impl Picture {
    pub fn grey(size: Size, luma: u8) -> Self {
        let mut picture = Self::new(size);
        picture.cover(0..usize::MAX, 0..usize::MAX, luma);
        picture
    }

    /// Fills what it has of these columns and rows with grey.
    pub fn cover(&mut self, xs: Range<usize>, ys: Range<usize>, luma: u8) {
        let halved = |side: &Range<usize>| side.start / 2..side.end.div_ceil(2);
        let [y, cb, cr] = &mut self.planes;
        fill(cb, halved(&xs), halved(&ys), NEUTRAL);
        fill(cr, halved(&xs), halved(&ys), NEUTRAL);
        fill(y, xs, ys, luma);
    }

    /// Lays `other` over this picture, with its corner at even coordinates. What does not fit is
    /// left out.
    pub fn paste(&mut self, other: &Self, x: usize, y: usize) {
        for ((to, from), step) in self.planes.iter_mut().zip(&other.planes).zip([1, 2, 2]) {
            let left = (x / step).min(to.stride);
            let width = from.size.width.min(to.stride - left);
            let rows = to.samples.chunks_exact_mut(to.stride).skip(y / step);
            let sources = from.samples.chunks_exact(from.stride).take(from.size.height);
            for (row, source) in rows.zip(sources) {
                row[left..left + width].copy_from_slice(&source[..width]);
            }
        }
    }

    /// Scaled down in proportion, if it is larger than `room`.
    pub fn within(self, room: Size) -> Result<Self, Unusable> {
        let Size { width, height } = self.size();
        let factor = (room.width as f64 / width as f64).min(room.height as f64 / height as f64);
        if factor >= 1.0 {
            return Ok(self);
        }
        let side = |side: usize| ((side as f64 * factor).round() as usize).max(1);
        Scaler::default().picture(&self, Size::new(side(width), side(height)), 0.0)
    }

    /// Y, Cb and Cr of each pixel in turn, in JPEG's full range.
    pub fn interleaved(&self) -> Vec<u8> {
        let ([y, cb, cr], Size { width, height }) = (&self.planes, self.size());
        let luma = |sample: u8| ((i32::from(sample) - 16) * 255 / 219).clamp(0, 255) as u8;
        let chroma = |sample: u8| ((i32::from(sample) - 128) * 255 / 224 + 128).clamp(0, 255) as u8;
        let mut all = Vec::with_capacity(width * height * 3);
        for row in 0..height {
            for column in 0..width {
                let half = row / 2 * cb.stride + column / 2;
                let sample = y.samples[row * y.stride + column];
                all.extend([luma(sample), chroma(cb.samples[half]), chroma(cr.samples[half])]);
            }
        }
        all
    }
}

fn fill(plane: &mut Plane, xs: Range<usize>, ys: Range<usize>, sample: u8) {
    let end = xs.end.min(plane.stride);
    for row in plane.samples.chunks_exact_mut(plane.stride).take(ys.end).skip(ys.start) {
        row[xs.start.min(end)..end].fill(sample);
    }
}

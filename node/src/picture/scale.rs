//! Fits a picture to a layer: whole, in proportion, and never larger than it was.

use std::sync::Arc;

use fast_image_resize::images::{TypedCroppedImageMut, TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};

use super::Failure;
use super::planes::{Picture, Plane, Size};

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
pub struct Scaler(Resizer);

impl Scaler {
    /// A picture that fits already is shared, not copied.
    pub fn fit(&mut self, from: &Arc<Picture>, max_width: usize) -> Result<Arc<Picture>, Failure> {
        let size = fit(from.size(), max_width);
        if size == from.size() {
            return Ok(from.clone());
        }
        let mut to = Picture::new(size);
        for (from, to) in from.planes.iter().zip(&mut to.planes) {
            self.plane(from, to)?;
            to.pad();
        }
        Ok(Arc::new(to))
    }

    pub fn plane(&mut self, from: &Plane, to: &mut Plane) -> Result<(), Failure> {
        self.resize(from, to).ok_or(Failure::Picture("it cannot be scaled"))
    }

    fn resize(&mut self, from: &Plane, to: &mut Plane) -> Option<()> {
        let sides = |size: Size| (size.width as u32, size.height as u32);
        let (width, height) = sides(from.room());
        let source = TypedImageRef::<U8>::from_buffer(width, height, &from.samples).ok()?;
        let (width, height) = sides(to.room());
        let mut room = TypedImage::<U8>::from_buffer(width, height, &mut to.samples).ok()?;
        let (width, height) = sides(to.size);
        let mut target = TypedCroppedImageMut::from_ref(&mut room, 0, 0, width, height).ok()?;
        // Hamming keeps text crisper than bilinear does, at the same cost.
        let options = ResizeOptions::new()
            .resize_alg(ResizeAlg::Convolution(FilterType::Hamming))
            .crop(0.0, 0.0, from.size.width as f64, from.size.height as f64);
        self.0.resize_typed(&source, &mut target, &options).ok()
    }
}

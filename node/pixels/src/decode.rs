//! From a JPEG file to planes, with no detour through RGB.

use base64::Engine;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;

use crate::Unusable;
use crate::planes::{Picture, Plane, Size};
use crate::scale::Scaler;

/// An agent chooses its viewport, so it must not choose how much memory a picture takes.
const MAX_PIXELS: usize = 64 << 20;

/// Takes the file in base64, as CDP carries it.
pub fn decode(text: &str) -> Result<Picture, Unusable> {
    let jpeg = base64_engine().decode(text).map_err(|_| Unusable("it is not base64"))?;
    let mut picture = planes(&jpeg)?;
    let [luma, cb, cr] = &mut picture.planes;
    limit::<LUMA_SPAN>(&mut luma.samples);
    limit::<CHROMA_SPAN>(&mut cb.samples);
    limit::<CHROMA_SPAN>(&mut cr.samples);
    picture.planes.iter_mut().for_each(Plane::pad);
    Ok(picture)
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn base64_engine() -> impl Engine {
    base64::engine::Simd::standard(base64::engine::general_purpose::PAD)
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn base64_engine() -> impl Engine {
    base64::engine::general_purpose::STANDARD
}

/// The JPEG's samples as 4:2:0, still in its full range.
fn planes(jpeg: &[u8]) -> Result<Picture, Unusable> {
    const DAMAGED: Unusable = Unusable("it is not a whole JPEG file");
    let mut decoder = JpegDecoder::new(ZCursor::new(jpeg));
    decoder.decode_headers().map_err(|_| DAMAGED)?;
    let count = match decoder.input_colorspace() {
        Some(ColorSpace::YCbCr) => 3,
        Some(ColorSpace::Luma) => 1,
        _ => return Err(Unusable("its colours are neither YCbCr nor grey")),
    };
    let size = decoder.info().map(|i| Size::new(i.width.into(), i.height.into())).ok_or(DAMAGED)?;
    if !(1..=MAX_PIXELS).contains(&(size.width * size.height)) {
        return Err(Unusable("it has no pixels, or more than 64 million"));
    }
    let mut raw = decoder.raw_output();
    let layout = raw.layout().ok_or(DAMAGED)?;
    let mut picture = Picture::new(size);

    // Chromium writes 4:2:0, which lands in place. Any other sampling needs a plane of its own.
    let mut others: Vec<Option<Plane>> = (layout.iter().zip(&picture.planes).take(count))
        .map(|(info, plane)| {
            let size = Size::new(info.width, info.height);
            (size != plane.size).then(|| Plane::new(size, size))
        })
        .collect();
    let (strides, mut targets): (Vec<_>, Vec<_>) = (others.iter_mut().zip(&mut picture.planes))
        .map(|(other, plane)| other.as_mut().unwrap_or(plane))
        .map(|plane| (plane.stride, plane.samples.as_mut_slice()))
        .unzip();
    raw.decode_into_planes_strided(&mut targets, &strides).map_err(|_| DAMAGED)?;

    for (index, plane) in picture.planes.iter_mut().enumerate() {
        match others.get(index) {
            Some(Some(other)) => Scaler::default().plane(other, plane, 0.0)?,
            Some(None) => {}
            None => plane.samples.fill(128),
        }
    }
    Ok(picture)
}

/// 219/255 and 224/255, in 256ths.
const LUMA_SPAN: u16 = 220;
const CHROMA_SPAN: u16 = 225;

/// Squeezes JPEG's 0–255 into video's 16–235 or 16–240. The stream could signal full range
/// instead, but not every player reads that flag. Sixteen-bit arithmetic lets this vectorise.
fn limit<const SPAN: u16>(samples: &mut [u8]) {
    // Black lands on 16, and neutral chroma stays at 128.
    const OFFSET: u16 = (16 << 8) + 112;
    for sample in samples {
        *sample = ((*sample as u16 * SPAN + OFFSET) >> 8) as u8;
    }
}

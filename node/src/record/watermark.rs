//! The band under a recorded page, which says whose screen it is.

use ab_glyph::{Font, FontRef, ScaleFont, point};
use deskside_pixels::{Picture, Size};

pub const HEIGHT: usize = 40;
const INSET: f32 = 16.0;
/// In pixels. A long text is set smaller, and cut only at the smallest.
const LARGEST: f32 = 22.0;
const SMALLEST: f32 = 11.0;
const MAX_CHARS: usize = 512;
const PAPER: u8 = 220;
const INK: u8 = 16;

pub fn band(text: &str, width: usize) -> Picture {
    let font = FontRef::try_from_slice(dejavu::sans::regular()).expect("the font is built in");
    let letters = text.chars().take(MAX_CHARS).map(|it| if it.is_control() { ' ' } else { it });
    let glyphs = Vec::from_iter(letters.map(|letter| font.glyph_id(letter)));
    let length: f32 = glyphs.iter().map(|id| font.as_scaled(1.0).h_advance(*id)).sum();
    let font = font.as_scaled(((width as f32 - 2.0 * INSET) / length).clamp(SMALLEST, LARGEST));
    let baseline = ((HEIGHT as f32 + font.ascent() + font.descent()) / 2.0).round();

    let mut band = Picture::grey(Size::new(width, HEIGHT), PAPER);
    band.cover(0..width, 0..2, INK);
    let (luma, mut left) = (&mut band.planes[0], INSET);
    for id in glyphs {
        let glyph = id.with_scale_and_position(font.scale(), point(left, baseline));
        left += font.h_advance(id);
        let Some(outline) = font.outline_glyph(glyph) else { continue };
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, coverage| {
            let (x, y) = ((corner.x + x as f32) as usize, (corner.y + y as f32) as usize);
            if x < width && y < HEIGHT {
                let inked = PAPER - (coverage.min(1.0) * f32::from(PAPER - INK)) as u8;
                let sample = &mut luma.samples[y * luma.stride + x];
                *sample = inked.min(*sample);
            }
        });
    }
    band
}

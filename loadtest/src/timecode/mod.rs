//! The time code: the page's clock, drawn as black and white squares and read back from video.
//!
//! Two rows of [`COLUMNS`] squares span the top of the picture, so they are found at any width.
//! They hold 32 bits of milliseconds and a CRC-16, high bit first; white is 1. `page.html` draws
//! them.

mod clock;
mod tab;

pub use clock::PageClock;
pub use tab::{Cdp, Tab};

const COLUMNS: usize = 24;
const ROWS: usize = 2;

/// A picture's luma plane.
pub struct Luma<'a> {
    pub pixels: &'a [u8],
    pub width: usize,
    pub height: usize,
    pub stride: usize,
}

/// The time in a picture, or `None` if it shows no whole time code.
pub fn read(luma: &Luma) -> Option<u32> {
    let side = luma.width / COLUMNS;
    if side < 2 || luma.height < (side + 1) * ROWS {
        return None;
    }
    let mut bits = 0u64;
    for cell in 0..COLUMNS * ROWS {
        // The middle of each square only: scaling and compression blur its edges.
        let corner = |index: usize| (4 * index + 1) * luma.width / (4 * COLUMNS);
        let (left, top, span) = (corner(cell % COLUMNS), corner(cell / COLUMNS), side / 2);
        let mut sum = 0;
        for y in top..top + span {
            let row = luma.pixels.get(y * luma.stride + left..)?.get(..span)?;
            sum += row.iter().map(|pixel| usize::from(*pixel)).sum::<usize>();
        }
        bits = bits << 1 | u64::from(sum > 128 * span * span);
    }
    let millis = (bits >> 16) as u32;
    (bits == encode(millis)).then_some(millis)
}

/// The time, then its CRC-16/CCITT-FALSE.
fn encode(millis: u32) -> u64 {
    let crc = (0..32).rev().fold(0xffff_u16, |crc, bit| {
        let carry = (crc >> 15) ^ (millis >> bit & 1) as u16;
        (crc << 1) ^ (carry * 0x1021)
    });
    u64::from(millis) << 16 | u64::from(crc)
}

#[cfg(test)]
mod tests {
    use proptest::collection::btree_set;
    use proptest::prelude::*;

    use super::*;

    /// Draws in video range, with noise, and with padding after each row as a decoder leaves.
    fn draw_and_read(bits: u64, width: usize, noise: usize) -> Option<u32> {
        let (height, stride) = (width / 8, width + 32);
        let mut pixels = vec![128; stride * height];
        for (x, y) in (0..width).flat_map(|x| (0..height).map(move |y| (x, y))) {
            let cell = y * COLUMNS / width * COLUMNS + x * COLUMNS / width;
            let shift = ((x * 31 + y * 17) % (noise + 1)) as u8;
            let white = cell >= 48 || bits >> (47 - cell) & 1 == 1;
            pixels[y * stride + x] = if white { 235 - shift } else { 16 + shift };
        }
        read(&Luma { pixels: &pixels, width, height, stride })
    }

    #[test]
    fn the_checksum_is_the_standard_one() {
        assert_eq!(encode(u32::from_be_bytes(*b"1234")) & 0xffff, 0x5349);
    }

    #[test]
    fn a_blank_or_tiny_picture_has_no_time() {
        assert_eq!(draw_and_read(0, 800, 0), None);
        assert_eq!(draw_and_read(u64::MAX, 800, 0), None);
        assert_eq!(read(&Luma { pixels: &[0; 64], width: 8, height: 8, stride: 8 }), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_time_is_read_at_any_width(millis: u32, width in 160..1300usize, noise in 0..90usize) {
            prop_assert_eq!(draw_and_read(encode(millis), width, noise), Some(millis));
        }

        #[test]
        fn a_damaged_code_is_refused(millis: u32, flips in btree_set(0..48u32, 1..4)) {
            let damaged = flips.iter().fold(encode(millis), |bits, flip| bits ^ 1 << flip);
            prop_assert_eq!(draw_and_read(damaged, 240, 0), None);
        }
    }
}

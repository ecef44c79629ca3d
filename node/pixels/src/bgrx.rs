//! From a display's pixels to planes, and a pointer drawn over them.

use crate::planes::{Picture, Plane, Size};

/// BT.601's weights of red, green and blue for each plane, in 256ths, and its value for black.
const Y: ([i16; 3], u16) = ([66, 129, 25], 16);
const CB: ([i16; 3], u16) = ([-38, -74, 112], 128);
const CR: ([i16; 3], u16) = ([112, -94, -18], 128);

impl Picture {
    /// Takes rows without gaps, of four bytes a pixel: blue, green, red and one that is unused.
    pub fn from_bgrx(bytes: &[u8], size: Size) -> Self {
        let (pixels, _) = bytes.as_chunks::<4>();
        let row = |y: usize| &pixels[y.min(size.height - 1) * size.width..][..size.width];
        let mut picture = Self::new(size);
        let [luma, cb, cr] = &mut picture.planes;
        for (y, samples) in rows(luma).enumerate() {
            for (to, pixel) in samples.iter_mut().zip(row(y)) {
                *to = sample(Y, u32::from_le_bytes(*pixel));
            }
        }
        let mut means = vec![0; size.chroma().width];
        for (y, (cb, cr)) in rows(cb).zip(rows(cr)).enumerate() {
            let (upper, upper_odd) = row(2 * y).as_chunks::<2>();
            let (lower, lower_odd) = row(2 * y + 1).as_chunks::<2>();
            for (to, ([a, b], [c, d])) in means.iter_mut().zip(upper.iter().zip(lower)) {
                *to = mean([*a, *b, *c, *d]);
            }
            if let ([a], [c]) = (upper_odd, lower_odd) {
                means[upper.len()] = mean([*a, *a, *c, *c]);
            }
            for ((cb, cr), colour) in cb.iter_mut().zip(cr).zip(&means) {
                (*cb, *cr) = (sample(CB, *colour), sample(CR, *colour));
            }
        }
        picture.planes.iter_mut().for_each(Plane::pad);
        picture
    }

    /// Pastes a part that lies within the picture, and returns whether any sample has changed.
    pub fn patch(&mut self, part: &Self, x: usize, y: usize) -> bool {
        let is_same =
            self.planes.iter().zip(&part.planes).zip([1, 2, 2]).all(|((old, new), step)| {
                (0..new.size.height).all(|row| {
                    let there = &old.samples[(y / step + row) * old.stride + x / step..];
                    there.starts_with(&new.samples[row * new.stride..][..new.size.width])
                })
            });
        if !is_same {
            self.paste(part, x, y);
            self.planes.iter_mut().for_each(Plane::pad);
        }
        !is_same
    }

    /// Draws an image of premultiplied ARGB pixels. What lies outside the picture is left out.
    pub fn overlay(&mut self, image: &[u32], width: usize, left: isize, top: isize) {
        let size = self.size();
        let place =
            |corner, by, side| usize::checked_add_signed(by, corner).filter(|at| *at < side);
        for (row, pixels) in image.chunks_exact(width.max(1)).enumerate() {
            let Some(y) = place(top, row, size.height) else { continue };
            for (column, pixel) in pixels.iter().enumerate() {
                let Some(x) = place(left, column, size.width) else { continue };
                let [luma, cb, cr] = &mut self.planes;
                blend(&mut luma.samples[y * luma.stride + x], Y, *pixel);
                if (x | y) & 1 == 0 {
                    blend(&mut cb.samples[y / 2 * cb.stride + x / 2], CB, *pixel);
                    blend(&mut cr.samples[y / 2 * cr.stride + x / 2], CR, *pixel);
                }
            }
        }
    }
}

fn rows(plane: &mut Plane) -> impl Iterator<Item = &mut [u8]> {
    plane.samples.chunks_exact_mut(plane.stride).take(plane.size.height)
}

/// The sum wraps on the way but ends within sixteen bits, which lets this vectorise.
#[inline(always)]
fn sample(([red, green, blue], black): ([i16; 3], u16), pixel: u32) -> u8 {
    let term =
        |shift: u32, weight: i16| ((pixel >> shift) as u16 & 0xff).wrapping_mul(weight as u16);
    let sum = term(16, red).wrapping_add(term(8, green)).wrapping_add(term(0, blue));
    (sum.wrapping_add((black << 8) + 128) >> 8) as u8
}

/// Red and blue are summed in one word, each with room for its carry.
#[inline(always)]
fn mean(pixels: [[u8; 4]; 4]) -> u32 {
    let [a, b, c, d] = pixels.map(u32::from_le_bytes);
    let part = |mask: u32| {
        let half = (mask & 0x01_0101) * 2;
        (((a & mask) + (b & mask) + (c & mask) + (d & mask) + half) >> 2) & mask
    };
    part(0xff_00ff) | part(0xff00)
}

fn blend(under: &mut u8, plane: ([i16; 3], u16), pixel: u32) {
    let through = (i32::from(*under) - i32::from(plane.1)) * (255 - (pixel >> 24) as i32) / 255;
    *under = (i32::from(sample(plane, pixel)) + through).clamp(16, 240) as u8;
}

//! Spares OpenH264 its index of blocks, two thirds of a small change's time, when nothing scrolls.
//!
//! It builds the index whenever it finds a scroll, and an unmoved page counts as scrolled by zero.
//! The last place where it looks decides. So while that place is unchanged, a few samples there
//! move by one level from frame to frame, which no quantiser in use is fine enough to keep.

use std::borrow::Cow;
use std::ops::Range;

use deskside_pixels::{Picture, Size};

/// A row is compared only if its samples change more than three times.
const SAMPLES: usize = 5;
/// OpenH264 also compares this many rows on each side.
const AROUND: usize = 25;

#[derive(Default)]
pub struct Nudge {
    /// What the place last held.
    held: Vec<u8>,
    turn: usize,
}

impl Nudge {
    pub fn apply<'a>(&mut self, picture: &'a Picture) -> Cow<'a, Picture> {
        let luma = &picture.planes[0];
        let Some((columns, row)) = place(luma.room()) else { return Cow::Borrowed(picture) };
        let rows = luma.samples.chunks_exact(luma.stride).skip(row - AROUND).take(2 * AROUND);
        let holds = rows.map(|row| &row[columns.clone()]).collect::<Vec<_>>().concat();
        if std::mem::replace(&mut self.held, holds) != self.held {
            return Cow::Borrowed(picture);
        }
        self.turn ^= 1;
        let mut nudged = picture.clone();
        let start = row * luma.stride + columns.start.next_multiple_of(8);
        for (index, sample) in nudged.planes[0].samples[start..][..SAMPLES].iter_mut().enumerate() {
            *sample = *sample & !1 | ((index ^ self.turn) & 1) as u8;
        }
        Cow::Owned(nudged)
    }
}

/// The columns and the middle row of the last region in OpenH264's `ScrollDetection.cpp`.
fn place(room: Size) -> Option<(Range<usize>, usize)> {
    let (width, height) = (room.width.next_multiple_of(16), room.height.next_multiple_of(16));
    let border = height / 16;
    let third = width.checked_sub(2 * border)? / 3;
    let left = border + 2 * third + third / 4;
    let (columns, row) =
        (left..left + third / 2, height * 5 / 24 * 2 + height * 7 / 16 - height * 7 / 48);
    let fits = columns.len() >= 16 && columns.end <= room.width && row + AROUND <= room.height;
    (fits && row >= AROUND).then_some((columns, row))
}

#[cfg(test)]
mod tests {
    use super::super::testing::print;
    use super::*;

    fn page(size: Size, scrolled: usize) -> Picture {
        let mut picture = Picture::new(size);
        let luma = &mut picture.planes[0];
        for (at, sample) in luma.samples.iter_mut().enumerate() {
            *sample = print(at % luma.stride, at / luma.stride + scrolled);
        }
        picture
    }

    /// Where two pictures differ, which must be by one level.
    fn differences(a: &Picture, b: &Picture) -> Vec<(usize, usize)> {
        let (stride, pairs) =
            (a.planes[0].stride, a.planes[0].samples.iter().zip(&b.planes[0].samples));
        let differing = pairs.enumerate().filter(|(_, (a, b))| a != b);
        let checked = differing.inspect(|(_, (a, b))| assert_eq!(a.abs_diff(**b), 1));
        checked.map(|(at, _)| (at % stride, at / stride)).collect()
    }

    #[test]
    fn an_unmoved_page_differs_from_frame_to_frame_and_a_scrolled_one_is_left_alone() {
        let (size, mut nudge) = (Size::new(1280, 720), Nudge::default());
        let still = page(size, 0);
        let [first, second, third] = [(); 3].map(|()| nudge.apply(&still));
        assert_eq!(differences(&first, &still), []);
        assert_eq!(differences(&second, &third), Vec::from_iter((936..941).map(|x| (x, 510))));
        assert!(matches!(nudge.apply(&page(size, 3)), Cow::Borrowed(_)));
    }

    #[test]
    fn a_picture_of_any_size_changes_in_five_samples_at_most() {
        let (mut random, mut nudge) = (fastrand::Rng::with_seed(1), Nudge::default());
        for _ in 0..200 {
            let [width, height] = [(); 2].map(|()| random.usize(1..=600) >> random.usize(..4));
            let picture = Picture::new(Size::new(width + 1, height + 1));
            nudge.apply(&picture);
            assert!(differences(&nudge.apply(&picture), &picture).len() <= SAMPLES);
        }
    }
}

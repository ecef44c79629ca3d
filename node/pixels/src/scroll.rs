//! Makes a scroll visible to the encoder.
//!
//! OpenH264 recognises a scroll only by rows that are exactly equal, and JPEG's noise differs
//! wherever the page has moved. It then takes a dense page for a new scene, and makes every frame a
//! keyframe. So we find the scroll in spite of the noise, and give it the earlier pixels again.

use crate::planes::{Picture, Plane};

/// The longest motion vector that OpenH264 uses, in rows.
const REACH: usize = 504;
/// A row is summarised by the means of runs of this many samples, and matched this many at a time.
const RUN: usize = 16;
type Strip = [u8; RUN];
/// About this many rows are looked for in the earlier picture.
const PROBE_ROWS: usize = 64;
/// The most that noise makes two strips differ by.
const STRIP_NOISE: u32 = 24;
const MIN_VOTES: u32 = 4;

const BLOCK: usize = 8;
/// The most that noise changes one sample by, a block's samples in all, and their sum.
const SAMPLE_NOISE: u8 = 32;
const BLOCK_NOISE: u32 = 6 * 64;
const SUM_NOISE: u32 = 96;

/// How many rows further down the content of `new` was in `old`, if much of it has moved as one.
pub fn find(old: &Picture, new: &Picture) -> Option<isize> {
    if old.size() != new.size() {
        return None;
    }
    let (old, new) = (&old.planes[0], &new.planes[0]);
    let height = new.size.height;
    let mut votes = [0; 2 * REACH + 1];
    let mut probes = 0;
    for x in (0..new.size.width / (RUN * RUN)).map(|column| column * RUN * RUN) {
        // An odd step does not fall in with the lines of a page.
        let changed: Vec<_> = ((0..height).step_by((height / PROBE_ROWS) | 1))
            .map(|y| (y, strip(new, x, y)))
            .filter(|(y, probe)| distance(probe, &strip(old, x, *y)) > 2 * STRIP_NOISE)
            .filter(|(_, probe)| distance(probe, &[probe[0]; RUN]) > 2 * STRIP_NOISE)
            .collect();
        if changed.is_empty() {
            continue;
        }
        let before: Vec<_> = (0..height).map(|y| strip(old, x, y)).collect();
        for (y, probe) in changed {
            probes += 1;
            let first = y.saturating_sub(REACH);
            for (vote, strip) in votes[first + REACH - y..].iter_mut().zip(&before[first..]) {
                *vote += u32::from(distance(&probe, strip) <= STRIP_NOISE);
            }
        }
    }
    let shifts = (-(REACH as isize)..).zip(votes);
    let (shift, votes) = shifts.max_by_key(|(shift, votes)| (*votes, -shift.abs()))?;
    (votes >= MIN_VOTES.max(probes / 16)).then_some(shift)
}

fn strip(plane: &Plane, x: usize, y: usize) -> Strip {
    let (runs, _) = plane.samples[y * plane.stride + x..][..RUN * RUN].as_chunks::<RUN>();
    std::array::from_fn(|index| (distance(&runs[index], &[0; RUN]) / RUN as u32) as u8)
}

fn distance<const N: usize>(a: &[u8; N], b: &[u8; N]) -> u32 {
    a.iter().zip(b).map(|(a, b)| (i32::from(*a) - i32::from(*b)).unsigned_abs()).sum()
}

/// Gives `new` the pixels of `old`, which is as large, in each block that only moved by `shift`
/// rows. No sample changes by more than noise, however often the result is fed back as `old`.
pub fn reuse(old: &Picture, new: &mut Picture, shift: isize) {
    let shifts = [shift, shift >> 1, shift >> 1];
    for ((old, new), shift) in old.planes.iter().zip(&mut new.planes).zip(shifts) {
        reuse_plane(old, new, shift);
    }
}

fn reuse_plane(old: &Plane, new: &mut Plane, shift: isize) {
    let room = new.room();
    for y in (0..room.height / BLOCK).map(|row| row * BLOCK) {
        let Some(from) = y.checked_add_signed(shift).filter(|from| from + BLOCK <= room.height)
        else {
            continue;
        };
        for x in (0..room.width / BLOCK).map(|column| column * BLOCK) {
            let (fresh, moved) = (block(new, x, y), block(old, x, from));
            // What stayed in place, such as a sidebar, is cheapest left as it is.
            if fresh != moved && fresh != block(old, x, y) && differ_by_noise(&fresh, &moved) {
                for (row, samples) in moved.chunks_exact(BLOCK).enumerate() {
                    new.samples[(y + row) * new.stride + x..][..BLOCK].copy_from_slice(samples);
                }
            }
        }
    }
}

type Block = [u8; BLOCK * BLOCK];

fn block(plane: &Plane, x: usize, y: usize) -> Block {
    let mut block = [0; BLOCK * BLOCK];
    for (row, samples) in block.chunks_exact_mut(BLOCK).enumerate() {
        samples.copy_from_slice(&plane.samples[(y + row) * plane.stride + x..][..BLOCK]);
    }
    block
}

/// Noise is small everywhere and cancels out, unlike a new dot or a faint change of background.
fn differ_by_noise(a: &Block, b: &Block) -> bool {
    let sum = |block| distance(block, &[0; BLOCK * BLOCK]);
    let worst = a.iter().zip(b).fold(0, |worst, (a, b)| a.abs_diff(*b).max(worst));
    worst <= SAMPLE_NOISE && distance(a, b) <= BLOCK_NOISE && sum(a).abs_diff(sum(b)) <= SUM_NOISE
}

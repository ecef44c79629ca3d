//! Readies one layer's pictures for its encoder: scales them, and keeps a scroll recognisable.

use std::ops::Range;
use std::sync::Arc;

use crate::planes::{Picture, Plane};
use crate::scale::{Scaler, fit};
use crate::{Unusable, scroll};

/// The side of the squares that are held still or not: one macroblock.
const TILE: usize = 16;

pub struct Fitter {
    max_width: usize,
    scaler: Scaler,
    last: Option<Last>,
}

struct Last {
    whole: Arc<Picture>,
    fitted: Arc<Picture>,
    phase: f64,
}

impl Fitter {
    pub fn new(max_width: usize) -> Self {
        Self { max_width, scaler: Scaler::default(), last: None }
    }

    /// What [`Fitter::fit`] last returned.
    pub fn last(&self) -> Option<Arc<Picture>> {
        self.last.as_ref().map(|last| last.fitted.clone())
    }

    /// A picture that needs no work is shared, not copied.
    pub fn fit(&mut self, whole: Arc<Picture>) -> Result<Arc<Picture>, Unusable> {
        let size = fit(whole.size(), self.max_width);
        let last = self.last.as_ref().filter(|last| last.whole.size() == whole.size());
        let scrolled = last.and_then(|last| Some((last, scroll::find(&last.whole, &whole)?)));

        // Scaled, a scroll is seldom a whole number of rows, and then no row looks as it did. So
        // the picture moves by whole rows, and stays up to half a row from its true place.
        let factor = size.height as f64 / whole.size().height as f64;
        let exact = scrolled.map_or(0.0, |(_, shift)| shift as f64 * factor)
            - last.map_or(0.0, |last| last.phase);
        let (rows, phase) = if scrolled.is_some() {
            (exact.round() as isize, exact.round() - exact)
        } else {
            (0, -exact)
        };

        let scaled = size != whole.size();
        let mut fitted = match scaled {
            true => Arc::new(self.scaler.picture(&whole, size, phase)?),
            false => whole.clone(),
        };
        if let Some((last, _)) = scrolled {
            let fitted = Arc::make_mut(&mut fitted);
            if scaled {
                hold_still(last, &whole.planes[0], &mut fitted.planes[0]);
            }
            scroll::reuse(&last.fitted, fitted, rows);
        }
        self.last = Some(Last { whole, fitted: fitted.clone(), phase });
        Ok(fitted)
    }
}

/// Keeps what did not scroll, such as a sidebar, from trembling as the phase changes.
fn hold_still(last: &Last, whole: &Plane, fitted: &mut Plane) {
    let (before, held) = (&last.whole.planes[0], &last.fitted.planes[0]);
    let span = |plane: &Plane, y: usize, xs: &Range<usize>| {
        y * plane.stride + xs.start..y * plane.stride + xs.end
    };
    for (ys, from_ys) in tiles(fitted.size.height, whole.size.height) {
        for (xs, from_xs) in tiles(fitted.size.width, whole.size.width) {
            let mut sources = from_ys.clone().map(|y| span(whole, y, &from_xs));
            if sources.all(|span| whole.samples[span.clone()] == before.samples[span]) {
                for span in ys.clone().map(|y| span(held, y, &xs)) {
                    fitted.samples[span.clone()].copy_from_slice(&held.samples[span]);
                }
            }
        }
    }
}

/// Each tile along a scaled side, with the part of the whole side that it is made from.
fn tiles(side: usize, whole: usize) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    (0..side).step_by(TILE).map(move |start| {
        let end = side.min(start + TILE);
        let from = start.saturating_sub(1) * whole / side;
        (start..end, from..((end + 1) * whole).div_ceil(side).min(whole))
    })
}

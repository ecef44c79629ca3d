//! Maps between fractions of the picture and the page's CSS pixels.

use deskside_protocol::input::Rect;
use serde::Deserialize;

/// What a screencast frame says of itself. Unlike the page, it answers during a hang or a dialog.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    device_width: f64,
    device_height: f64,
    page_scale_factor: f64,
}

impl Metadata {
    pub fn viewport(&self) -> Option<Viewport> {
        let scale = self.page_scale_factor;
        let (width, height) = (self.device_width / scale, self.device_height / scale);
        let is_size = |size: f64| size.is_finite() && size >= 1.0;
        (is_size(width) && is_size(height)).then_some(Viewport { width, height })
    }
}

/// The part of the page that the picture shows, scroll bars included, in CSS pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Viewport {
    pub width: f64,
    pub height: f64,
}

impl Default for Viewport {
    fn default() -> Self {
        Self { width: 1.0, height: 1.0 }
    }
}

impl Viewport {
    /// The far edges belong to the last pixel, so that a scroll bar can be hit there.
    pub fn point(self, x: f64, y: f64) -> (f64, f64) {
        ((x * self.width).min(self.width - 1.0), (y * self.height).min(self.height - 1.0))
    }

    /// The part of `rect` that is in the picture.
    pub fn fractions(self, rect: Rect) -> Rect {
        let across = |x: f64| (x / self.width).clamp(0.0, 1.0);
        let down = |y: f64| (y / self.height).clamp(0.0, 1.0);
        let (x, y) = (across(rect.x), down(rect.y));
        Rect {
            x,
            y,
            width: across(rect.x + rect.width) - x,
            height: down(rect.y + rect.height) - y,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_page_that_is_zoomed_out_covers_more_pixels() {
        let phone = Metadata { device_width: 400.0, device_height: 800.0, page_scale_factor: 0.5 };
        assert_eq!(phone.viewport().unwrap().point(0.5, 0.25), (400.0, 400.0));
        assert_eq!(Metadata::default().viewport(), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn every_fraction_lands_in_the_page_and_maps_back(
            width in 1.0..8000.0, height in 1.0..8000.0, x in 0.0..=1.0, y in 0.0..=1.0,
        ) {
            let viewport = Viewport { width, height };
            let (left, top) = viewport.point(x, y);
            prop_assert!((0.0..width).contains(&left) && (0.0..height).contains(&top));
            let back = viewport.fractions(Rect { x: left, y: top, width: 1e6, height: 1e6 });
            prop_assert!((back.x - x).abs() * width < 1.001 && (back.y - y).abs() * height < 1.001);
            prop_assert!(back.x + back.width < 1.000_001 && back.y + back.height < 1.000_001);
        }
    }
}

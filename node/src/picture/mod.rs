//! From a captured picture to H.264 frames.
//!
//! A [`Pipeline`] takes pictures from a [`source::Source`] and runs one thread for each demanded
//! layer. The thread decodes, scales and encodes when its `Schedule` says so.

mod budget;
mod encode;
mod mailbox;
pub(crate) mod metrics;
mod nudge;
mod openh264;
mod pipeline;
mod schedule;
pub mod source;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod worker;

pub(crate) use self::openh264::Encoded;
pub use self::openh264::{Library, simd};
pub(crate) use encode::LayerEncoder;
pub use encode::try_encoder;
pub use metrics::Metrics;
pub use pipeline::{Frame, Pipeline, Settings};

/// Why a frame could not be made. It never quotes the picture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Picture(#[from] deskside_pixels::Unusable),
    #[error("OpenH264's {0} failed with status {1}")]
    Encoder(&'static str, i32),
    #[error("the frame exceeds 512 KiB even at the coarsest quality; lower the layer's width")]
    Oversized,
}

//! The node's work on pixels: [`decode`] a JPEG, or convert a display's pixels, to a [`Picture`],
//! and ready it for a layer's encoder with a [`Fitter`].
//!
//! It is a crate of its own so that debug builds can optimise it and not the whole node.

mod bgrx;
mod decode;
mod fitter;
mod paint;
mod planes;
pub mod scale;
pub mod scroll;

pub use decode::decode;
pub use fitter::Fitter;
pub use planes::{Picture, Plane, Size};

/// Why a picture cannot be used. It never quotes the picture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the captured picture is unusable: {0}")]
pub struct Unusable(pub &'static str);

//! From a captured picture to H.264 frames.

pub mod source;

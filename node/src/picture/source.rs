//! Where pictures come from. A browser's screencast is one source, and an X display another.

use std::sync::Arc;
use std::time::Instant;

use deskside_pixels::Picture;

/// One picture, as its source made it.
pub struct Captured {
    pub pixels: Pixels,
    /// When the node received it.
    pub at: Instant,
}

pub enum Pixels {
    /// A JPEG file in base64, as CDP carries it. Skipped pictures are never decoded.
    Base64Jpeg(String),
    /// From a source that delivers only what has changed.
    Planes(Arc<Picture>),
}

impl Pixels {
    /// Chromium also sends a picture when it repaints the same pixels.
    pub fn repeats(&self, earlier: &Self) -> bool {
        matches!((self, earlier), (Self::Base64Jpeg(new), Self::Base64Jpeg(old)) if new == old)
    }
}

/// Takes each new picture. It must return at once, keeping only the newest.
pub type Sink = Arc<dyn Fn(Captured) + Send + Sync>;

/// The most that the layers can use, so that a source does no more work than that.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Want {
    pub width: u32,
    pub fps: u32,
}

pub trait Source: Send + Sync {
    /// Starts capturing, or changes what is wanted. A picture follows even if nothing moves, and
    /// the last picture of every burst arrives.
    fn start(&self, want: Want, sink: Sink);

    fn stop(&self);

    /// Starts the capture afresh, and tells the viewers so.
    fn restart(&self);

    /// Whether the source still answers, so that silence means a still picture and not a stall.
    fn is_responsive(&self) -> bool;
}

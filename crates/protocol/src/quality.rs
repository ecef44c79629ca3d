//! The three quality tiers, each of which is one simulcast layer.

use std::ops::{Index, IndexMut};
use std::time::Duration;

crate::closed_set! {
    /// A quality tier, from the most bytes to the fewest. Its name is also its RTP stream id.
    Quality {
        Sharp = "sharp",
        Smooth = "smooth",
        Steady = "steady",
    }
}

impl Quality {
    /// The next tier that needs less bandwidth.
    pub const fn lower(self) -> Option<Self> {
        match self {
            Self::Sharp => Some(Self::Smooth),
            Self::Smooth => Some(Self::Steady),
            Self::Steady => None,
        }
    }
}

/// One value for each tier.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct PerQuality<T>(pub [T; 3]);

impl<T> PerQuality<T> {
    pub fn from_fn(value: impl FnMut(Quality) -> T) -> Self {
        Self(Quality::ALL.map(value))
    }

    pub fn iter(&self) -> impl Iterator<Item = (Quality, &T)> {
        Quality::ALL.into_iter().zip(&self.0)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Quality, &mut T)> {
        Quality::ALL.into_iter().zip(&mut self.0)
    }
}

impl<T> Index<Quality> for PerQuality<T> {
    type Output = T;

    fn index(&self, quality: Quality) -> &T {
        &self.0[quality as usize]
    }
}

impl<T> IndexMut<Quality> for PerQuality<T> {
    fn index_mut(&mut self, quality: Quality) -> &mut T {
        &mut self.0[quality as usize]
    }
}

/// How one layer is encoded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Layer {
    /// The widest picture, in pixels. A narrower page is not scaled up.
    pub width: u32,
    pub max_fps: u32,
    /// The longest time between keyframes while the picture changes. `None` sends them on request.
    pub keyframe_interval: Option<Duration>,
    /// A cap on the average bitrate, not a target.
    pub ceiling_kbps: u32,
}

/// How the picture is reaching one viewer, as the SFU measures it about once a second.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Health {
    /// Frames of the viewer's layer that the node has encoded but not yet sent.
    pub backlog_frames: u32,
    /// How long the viewer takes to acknowledge a packet.
    pub round_trip: Option<Duration>,
    /// What the viewer's layer sends, in kbit/s.
    pub needed_kbps: u32,
    /// What the viewer's link carries, in kbit/s. `None` while it carries all that it is given.
    pub estimate_kbps: Option<u32>,
}

//! The frames on their way out, and what the uplink lets through.

use std::sync::Arc;
use std::time::Instant;

use deskside_protocol::{Layer, PerQuality, Quality};

use super::pacer::Pacer;
use super::packets::payloads;
use super::uplink::Uplink;
use crate::picture::Frame;

/// IP, UDP, RTP with its extensions, and SRTP's tag.
pub const HEADER_BYTES: usize = 64;

pub struct Packet {
    pub layer: Quality,
    pub payload: Arc<[u8]>,
    /// The moment that its frame shows.
    pub at: Instant,
    /// On a frame's last packet. Until then the frame counts as unsent.
    pub ends: Option<Frame>,
}

pub struct Video {
    pub uplink: Uplink,
    pacer: Pacer<Packet>,
}

impl Video {
    pub fn new(layers: &PerQuality<Layer>, now: Instant) -> Self {
        let ceilings = layers.0.iter().map(|layer| layer.ceiling_kbps).sum();
        Self { uplink: Uplink::new(ceilings, now), pacer: Pacer::new(now) }
    }

    pub fn push(&mut self, frame: Frame) {
        let (layer, at) = (frame.layer, frame.at);
        let mut payloads = payloads(&frame.data).into_iter().peekable();
        let mut frame = Some(frame);
        while let Some(payload) = payloads.next() {
            let (bytes, ends) = (payload.len(), frame.take_if(|_| payloads.peek().is_none()));
            self.pacer.push(Packet { layer, payload, at, ends }, bytes + HEADER_BYTES);
        }
    }

    pub fn pop(&mut self, now: Instant) -> Option<Packet> {
        self.pacer.pop(self.uplink.limit_kbps(), now)
    }

    pub fn ready_at(&self) -> Option<Instant> {
        self.pacer.ready_at()
    }

    pub fn resent(&mut self, bytes: usize, now: Instant) {
        self.pacer.charge(bytes, self.uplink.limit_kbps(), now);
    }
}

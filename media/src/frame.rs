//! H.264 video as the SFU sees it: RTP payloads that it never decodes.

use std::sync::Arc;
use std::time::Instant;

const NAL_TYPE: u8 = 0x1f;
const SPS: u8 = 7;
const STAP_A: u8 = 24;

/// One packet of one layer, as its publisher numbered it.
#[derive(Debug, Clone)]
pub struct Packet {
    /// Sequence numbers compare only within one source.
    pub source: u32,
    /// Extended, so it never wraps.
    pub sequence: u64,
    pub timestamp: u32,
    pub ends_frame: bool,
    pub payload: Arc<[u8]>,
}

impl Packet {
    /// Whether a decoder can start here: at a sequence parameter set, alone or in an aggregation
    /// packet (RFC 6184, section 5.7.1).
    pub fn starts_keyframe(&self) -> bool {
        let Some((header, mut rest)) = self.payload.split_first() else { return false };
        if header & NAL_TYPE != STAP_A {
            return header & NAL_TYPE == SPS;
        }
        while let Some((size, after)) = rest.split_first_chunk() {
            let size = usize::from(u16::from_be_bytes(*size));
            let Some((unit, after)) = after.split_at_checked(size) else { break };
            if unit.first().is_some_and(|header| header & NAL_TYPE == SPS) {
                return true;
            }
            rest = after;
        }
        false
    }
}

/// A whole frame, shared by all of its viewers.
#[derive(Debug)]
pub struct Frame {
    pub payloads: Vec<Arc<[u8]>>,
    pub bytes: usize,
    pub timestamp: u32,
    pub is_keyframe: bool,
    pub completed: Instant,
}

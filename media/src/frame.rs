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

/// The frame's units, each after a start code. What is malformed is left out.
pub fn annex_b(frame: &Frame) -> Vec<u8> {
    const START: [u8; 4] = [0, 0, 0, 1];
    const FU_A: u8 = 28;
    const FIRST_FRAGMENT: u8 = 0x80;
    let mut bytes = Vec::with_capacity(frame.bytes + START.len() * frame.payloads.len());
    for payload in &frame.payloads {
        let Some((&header, mut rest)) = payload.split_first() else { continue };
        match header & NAL_TYPE {
            STAP_A => {
                while let Some((size, after)) = rest.split_first_chunk()
                    && let Some((unit, after)) =
                        after.split_at_checked(u16::from_be_bytes(*size).into())
                {
                    bytes.extend_from_slice(&START);
                    bytes.extend_from_slice(unit);
                    rest = after;
                }
            }
            FU_A => {
                let Some((&fragment, part)) = rest.split_first() else { continue };
                if fragment & FIRST_FRAGMENT != 0 {
                    bytes.extend_from_slice(&START);
                    bytes.push((header & !NAL_TYPE) | (fragment & NAL_TYPE));
                }
                bytes.extend_from_slice(part);
            }
            1..STAP_A => {
                bytes.extend_from_slice(&START);
                bytes.extend_from_slice(payload);
            }
            _ => {}
        }
    }
    bytes
}

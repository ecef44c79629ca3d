//! One layer's encoder: follows changes of size, and keeps each frame within the cap.

use std::time::Instant;

use deskside_protocol::limits::MAX_FRAME_BYTES;

use super::Failure;
use super::openh264::{Encoded, Encoder, Library};
use super::planes::Picture;

pub const MAX_QP: u8 = 51;
/// Six steps of the quantiser roughly halve a frame.
const COARSER: u8 = 6;

pub struct LayerEncoder {
    library: Library,
    fps: u32,
    started: Instant,
    encoder: Option<Encoder>,
}

impl LayerEncoder {
    pub fn new(library: Library, fps: u32) -> Self {
        Self { library, fps, started: Instant::now(), encoder: None }
    }

    /// Also returns how many attempts were thrown away. After a failure the next frame is a
    /// keyframe.
    pub fn encode(
        &mut self,
        picture: &Picture,
        mut qp: u8,
        keyframe: bool,
    ) -> Result<(Encoded, u64), Failure> {
        let size = picture.size().coded();
        let mut discarded = 0;
        loop {
            let mut encoder = match self.encoder.take().filter(|encoder| encoder.size() == size) {
                Some(encoder) => encoder,
                None => Encoder::new(&self.library, size, self.fps)?,
            };
            // An encoder whose frame is not sent is out of step with every decoder, so it goes too.
            let failure = match encoder.encode(picture, qp, keyframe, self.started.elapsed()) {
                Ok(frame) if frame.data.len() <= MAX_FRAME_BYTES => {
                    self.encoder = Some(encoder);
                    return Ok((frame, discarded));
                }
                Ok(_) => Failure::Oversized,
                // OpenH264 also fails when a frame overflows its own buffer.
                Err(failure) => failure,
            };
            if qp == MAX_QP {
                return Err(failure);
            }
            qp = (qp + COARSER).min(MAX_QP);
            discarded += 1;
        }
    }
}

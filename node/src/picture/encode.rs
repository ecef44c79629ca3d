//! One layer's encoder: follows changes of size, and keeps each frame within the cap.

use std::time::Instant;

use deskside_pixels::{Picture, Size};
use deskside_protocol::limits::MAX_FRAME_BYTES;

use super::Failure;
use super::nudge::Nudge;
use super::openh264::{Encoded, Encoder, Library};

pub const MAX_QP: u8 = 51;
/// Six steps of the quantiser roughly halve a frame.
const COARSER: u8 = 6;

pub struct LayerEncoder {
    library: Library,
    fps: u32,
    started: Instant,
    nudge: Nudge,
    encoder: Option<Encoder>,
}

impl LayerEncoder {
    pub fn new(library: Library, fps: u32) -> Self {
        Self { library, fps, started: Instant::now(), nudge: Nudge::default(), encoder: None }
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
        let picture = &self.nudge.apply(picture);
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

/// Encodes one blank picture, to show that the library works.
pub fn try_encoder(library: Library) -> Result<(), String> {
    let blank = Picture::new(Size::new(1280, 720));
    let encoded = LayerEncoder::new(library, 1).encode(&blank, MAX_QP, true);
    encoded.map(drop).map_err(|failure| failure.to_string())
}

#[cfg(test)]
mod tests {
    use super::super::schedule::{MOTION_QP, STILL_QP};
    use super::super::testing::{PAPERS, Player, jpeg};
    use super::*;

    fn noise(size: Size, seed: u64) -> Picture {
        let (mut picture, mut random) = (Picture::new(size), fastrand::Rng::with_seed(seed));
        picture.planes.iter_mut().for_each(|plane| random.fill(&mut plane.samples));
        picture
    }

    #[test]
    fn a_frame_over_the_cap_is_encoded_again_coarser() {
        let mut encoder = LayerEncoder::new(Library::built_in(), 8);
        let mut player = Player::default();
        for seed in 0..2 {
            let picture = noise(Size::new(1280, 720), seed);
            let (frame, discarded) = encoder.encode(&picture, STILL_QP, false).unwrap();
            assert!(discarded > 0 && frame.keyframe);
            assert!((MAX_FRAME_BYTES / 4..=MAX_FRAME_BYTES).contains(&frame.data.len()));
            assert_eq!(player.show(&frame.data).size, (1280, 720));
        }
    }

    #[test]
    fn after_a_picture_that_cannot_be_encoded_the_next_is_a_keyframe() {
        let mut encoder = LayerEncoder::new(Library::built_in(), 8);
        let small = noise(Size::new(64, 64), 1);
        encoder.encode(&small, MOTION_QP, false).unwrap();

        let too_large = Picture::new(Size::new(4096, 4096));
        assert!(matches!(encoder.encode(&too_large, MAX_QP, false), Err(Failure::Encoder(..))));
        let too_busy = noise(Size::new(3840, 2160), 2);
        assert_eq!(encoder.encode(&too_busy, MAX_QP, false).err(), Some(Failure::Oversized));

        let (frame, _) = encoder.encode(&small, MOTION_QP, false).unwrap();
        assert!(frame.keyframe);
        assert_eq!(Player::default().show(&frame.data).size, (64, 64));
    }

    #[test]
    fn a_nudge_shows_in_no_frame_of_a_still_page() {
        for paper in PAPERS {
            let page = deskside_pixels::decode(&jpeg((640, 360), |x, y| [paper(x, y); 3])).unwrap();
            let mut encoder = LayerEncoder::new(Library::built_in(), 8);
            let mut player = Player::default();
            let mut frame = |qp| encoder.encode(&page, qp, false).unwrap().0.data;
            for finest in [MOTION_QP, STILL_QP] {
                let first = player.show(&frame(finest));
                for qp in [MOTION_QP, MOTION_QP, MAX_QP, MAX_QP, MAX_QP] {
                    let data = frame(qp);
                    assert!(data.len() < 20, "{} bytes at {qp} after {finest}", data.len());
                    assert!(player.show(&data) == first, "{qp} after {finest}");
                }
            }
        }
    }

    #[test]
    fn a_file_that_is_not_ciscos_library_is_not_loaded() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(Library::load(file.path()).err().unwrap().contains("not a release"));
        assert!(Library::load(&file.path().join("missing")).is_err());
    }
}

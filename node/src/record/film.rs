//! Turns masked pictures into the pieces of a video file.

use std::time::Duration;

use deskside_pixels::{Picture, Size};

use super::mp4::Mp4;
use super::watermark;
use crate::picture::{LayerEncoder, Library};

/// The room for the page. Players expect one size from start to end, so a page that changes its
/// own is fitted into it.
const SMALLEST: Size = Size::new(1280, 720);
const LARGEST: Size = Size::new(1920, 1200);
const BACKGROUND: u8 = 48;
const QP: u8 = 28;
/// A player that seeks decodes from the last keyframe, and a repeated frame is quickly decoded.
const KEYFRAME_EVERY: Duration = Duration::from_secs(20);
const STILL_KEYFRAME_EVERY: Duration = Duration::from_secs(300);

pub struct Film {
    room: Size,
    frame: Picture,
    encoder: LayerEncoder,
    mp4: Mp4,
    keyframe_at: Duration,
}

impl Film {
    pub fn new(library: Library, page: Size, watermark: &str) -> Self {
        let width = page.width.clamp(SMALLEST.width, LARGEST.width);
        let room = Size::new(width, page.height.clamp(SMALLEST.height, LARGEST.height)).coded();
        let size = Size::new(room.width, room.height + watermark::HEIGHT);
        let mut frame = Picture::grey(size, BACKGROUND);
        frame.paste(&watermark::band(watermark, room.width), 0, room.height);
        let (encoder, mp4) = (LayerEncoder::new(library, 1), Mp4::new(size));
        Self { room, frame, encoder, mp4, keyframe_at: Duration::ZERO }
    }

    /// The next piece, which shows `page` up to `until`, or else the last page again.
    pub fn piece(&mut self, page: Option<Picture>, until: Duration) -> Option<Vec<u8>> {
        let has_changed = page.is_some_and(|page| self.show(page));
        let every = if has_changed { KEYFRAME_EVERY } else { STILL_KEYFRAME_EVERY };
        let is_due = until - self.keyframe_at >= every;
        let (frame, _) = self.encoder.encode(&self.frame, QP, is_due).ok()?;
        if frame.keyframe {
            self.keyframe_at = until;
        }
        self.mp4.piece(&frame, until)
    }

    /// Returns whether the frame has changed. A caret that blinks under a mask changes nothing.
    fn show(&mut self, page: Picture) -> bool {
        let Ok(page) = page.within(self.room) else { return false };
        let (Size { width, height }, before) = (self.room, self.frame.planes[0].samples.clone());
        self.frame.cover(0..width, 0..height, BACKGROUND);
        let middle = |room: usize, side: usize| (room - side) / 4 * 2;
        self.frame.paste(
            &page,
            middle(width, page.size().width),
            middle(height, page.size().height),
        );
        self.frame.planes[0].samples != before
    }
}

#[cfg(test)]
mod tests {
    use mp4_atom::{Any, Decode, TrunSamples};

    use super::*;
    use crate::picture::testing::{PAPERS, Player, jpeg, print};

    fn is_keyframe(mut piece: &[u8]) -> bool {
        loop {
            if let Any::Moof(moof) = Any::decode(&mut piece).unwrap() {
                let TrunSamples::Explicit(samples) = &moof.traf[0].trun[0].samples else {
                    panic!()
                };
                return samples[0].flags == Some(0x0200_0000);
            }
        }
    }

    #[test]
    fn the_encoders_nudge_does_not_flicker_in_a_still_recording() {
        for paper in PAPERS {
            let page = jpeg((1280, 720), |x, y| [paper(x, y); 3]);
            let mut film = Film::new(Library::built_in(), SMALLEST, "");
            film.show(deskside_pixels::decode(&page).unwrap());
            let mut player = Player::default();
            let mut next =
                || player.show(&film.encoder.encode(&film.frame, QP, false).unwrap().0.data);
            // The first repeats may still refine the keyframe.
            let [.., settled, second, third] = [(); 8].map(|()| next());
            assert!(settled == second && second == third);
        }
    }

    #[test]
    fn a_still_page_costs_a_few_bytes_a_second_and_a_changing_one_gets_keyframes() {
        let mut page = deskside_pixels::decode(&jpeg((321, 201), |x, y| [print(x, y); 3])).unwrap();
        let mut film = Film::new(Library::built_in(), page.size(), "Åsa · 東京\n");
        let mut piece =
            |page: &Picture, at| film.piece(Some(page.clone()), Duration::from_secs(at)).unwrap();
        assert!(is_keyframe(&piece(&page, 1)));
        let still = [2, 3, 4, 60].map(|at| piece(&page, at));
        assert!(still[3].len() < 200 && !still.iter().any(|piece| is_keyframe(piece)));
        page.cover(0..40, 0..40, 200);
        assert!(is_keyframe(&piece(&page, 61)));
        page.cover(0..40, 0..40, 100);
        assert!(!is_keyframe(&piece(&page, 62)));
        assert!(is_keyframe(&piece(&page, 361)));
        for (at, size) in [(362, Size::new(1, 3000)), (363, Size::new(4001, 719))] {
            assert!(!piece(&Picture::grey(size, 200), at).is_empty());
        }
    }
}

//! An H.264 file, played in a loop as RTP packets. No I/O.

use std::sync::Arc;

use anyhow::{Result, ensure};
use bytes::Bytes;
use rtc::rtp::codec::h264::H264Payloader;
use rtc::rtp::packetizer::Payloader;
use rtc::rtp::{Header, Packet};

use crate::peer::codec::{CLOCK_RATE, PAYLOAD_TYPE};
use crate::stamp;

pub const SSRC: u32 = 0x6465_736b;
/// With its headers and tag, a packet stays under the 1,200 bytes that browsers keep to.
const PAYLOAD_BYTES: usize = 1160;
/// A stamp is one more packet, so few frames carry one. Three shares no factor with the usual
/// distances between keyframes, which get their share.
const STAMP_EVERY: u64 = 3;
const START_CODE: [u8; 3] = [0, 0, 1];

/// Both parts are in Annex B form.
#[derive(Clone, Default)]
struct Picture {
    parameter_sets: Vec<u8>,
    slices: Vec<u8>,
}

/// A clone shares the pictures, and plays them on its own.
#[derive(Clone)]
pub struct Recording {
    pictures: Arc<Vec<Picture>>,
    /// The picture that is next.
    place: usize,
    fps: u32,
    played: u64,
    sequence: u16,
}

impl Recording {
    pub fn parse(file: &[u8], fps: u32) -> Result<Self> {
        let (mut pictures, mut parameter_sets) = (Vec::<Picture>::new(), Vec::new());
        for unit in openh264::nal_units(file) {
            let first = unit.iter().position(|byte| *byte != 0).map_or(unit.len(), |one| one + 1);
            let end = unit.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
            let Some(unit @ [header, next, ..]) = unit.get(first..end) else { continue };
            let part = match header & 0x1f {
                7 | 8 => &mut parameter_sets,
                1 | 5 => {
                    // The slice that starts at macroblock 0 starts a picture.
                    if next & 0x80 != 0 {
                        let parameter_sets = std::mem::take(&mut parameter_sets);
                        pictures.push(Picture { parameter_sets, ..Default::default() });
                    }
                    let Some(picture) = pictures.last_mut() else { continue };
                    &mut picture.slices
                }
                _ => continue,
            };
            part.extend(START_CODE.iter().chain(unit));
        }
        ensure!(
            pictures.first().is_some_and(|first| !first.parameter_sets.is_empty()),
            "it is not raw H.264 that starts with a keyframe: make it with `ffmpeg … -bf 0 -f h264`"
        );
        Ok(Self { pictures: Arc::new(pictures), place: 0, fps, played: 0, sequence: 0 })
    }

    /// Brings each frame up to about `bytes`, with an SEI message that decoders pass over.
    pub fn pad_to(&mut self, bytes: usize) {
        const UUID_BYTES: usize = 16;
        for picture in Arc::make_mut(&mut self.pictures) {
            let length = bytes.saturating_sub(picture.slices.len());
            if length >= UUID_BYTES {
                let size = [vec![0xff; length / 255], vec![(length % 255) as u8]].concat();
                let parts = [&START_CODE[..], &[6, 5], &size, &vec![b'.'; length], &[0x80]];
                picture.slices.splice(..0, parts.concat());
            }
        }
    }

    /// Makes the next frame the keyframe, as if `frames` had been played.
    pub fn restart_at(&mut self, frames: u64) {
        (self.place, self.played) = (0, self.played.max(frames));
    }

    /// The next frame's packets. Numbers and times run on across the end of the file.
    pub fn next_frame(&mut self) -> Result<Vec<Packet>> {
        let picture = &self.pictures[self.place];
        self.place = (self.place + 1) % self.pictures.len();
        let stamp =
            if self.played.is_multiple_of(STAMP_EVERY) { stamp::now() } else { Bytes::new() };
        let units = [&picture.parameter_sets[..], &stamp, &picture.slices].concat();
        let payloads = H264Payloader::default().payload(PAYLOAD_BYTES, &units.into())?;
        let timestamp = (self.played * u64::from(CLOCK_RATE) / u64::from(self.fps)) as u32;
        self.played += 1;
        let count = payloads.len();
        let packets = payloads.into_iter().enumerate().map(|(index, payload)| {
            self.sequence = self.sequence.wrapping_add(1);
            let header = Header {
                version: 2,
                marker: index + 1 == count,
                payload_type: PAYLOAD_TYPE,
                sequence_number: self.sequence,
                timestamp,
                ssrc: SSRC,
                ..Default::default()
            };
            Packet { header, payload }
        });
        Ok(packets.collect())
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    fn file(units: &[&[u8]]) -> Vec<u8> {
        units.iter().flat_map(|unit| [&[0, 0, 0, 1], *unit].concat()).collect()
    }

    #[test]
    fn slices_are_grouped_into_frames_that_loop_with_unbroken_numbers() {
        let (delimiter, sps, pps) = ([9, 0x10], [0x67, 0x42], [0x68, 0xce]);
        let file = file(&[&delimiter, &sps, &pps, &[0x65, 0x88], &[0x65, 0x08], &[0x41, 0x9a]]);
        let mut recording = Recording::parse(&file, 8).unwrap();
        let packets = (0..3).flat_map(|_| recording.next_frame().unwrap());
        let seen: Vec<_> = packets
            .map(|Packet { header, payload }| {
                (header.sequence_number, header.timestamp, payload[0] & 0x1f, header.marker)
            })
            .collect();
        let first = [(1, 0, 24, false), (2, 0, 6, false), (3, 0, 5, false), (4, 0, 5, true)];
        let again = [(6, 22_500, 24, false), (7, 22_500, 5, false), (8, 22_500, 5, true)];
        assert_eq!(seen, [&first[..], &[(5, 11_250, 1, true)], &again].concat());
    }

    #[test]
    fn a_file_with_no_leading_keyframe_is_refused() {
        for file in [vec![], b"ftypisom".to_vec(), file(&[&[0x41, 0x9a]])] {
            let error = Recording::parse(&file, 8).err().unwrap();
            assert!(error.to_string().contains("not raw H.264"));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_units_give_packets_that_fit(rest in vec(vec(any::<u8>(), 0..3000), 0..6)) {
            let mut units: Vec<&[u8]> = vec![&[0x67, 0x42], &[0x68, 0xce], &[0x65, 0x88]];
            units.extend(rest.iter().map(Vec::as_slice));
            let mut recording = Recording::parse(&file(&units), 8).unwrap();
            for packet in (0..8).flat_map(|_| recording.next_frame().unwrap_or_default()) {
                prop_assert!(packet.payload.len() <= PAYLOAD_BYTES);
            }
        }
    }
}

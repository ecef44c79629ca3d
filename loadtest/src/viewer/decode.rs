//! Decodes a viewer's frames on a thread of their own, and reads their time codes.

use std::time::Instant;

use anyhow::{Context, Result};
use openh264::formats::YUVSource;
use rtc::rtp::codec::h264::H264Packet;
use rtc::rtp::packetizer::Depacketizer;
use tokio::sync::{mpsc, watch};

use super::SharedTally;
use super::frames::Frame;
use crate::timecode::{self, Luma, PageClock};

/// Enough for the burst of frames that a joiner is sent.
pub const QUEUE: usize = 1024;

/// Blocks until `frames` closes, or one does not decode.
pub fn run(
    mut frames: mpsc::Receiver<Frame>,
    clock: Option<watch::Receiver<PageClock>>,
    tally: &SharedTally,
) -> Result<()> {
    let mut decoder = openh264::decoder::Decoder::new().context("OpenH264 does not start")?;
    let (mut unpacker, mut unit) = (H264Packet::default(), Vec::new());
    let (mut joined, mut last_code) = (None, None);
    while let Some(frame) = frames.blocking_recv() {
        let joined = *joined.get_or_insert_with(Instant::now);
        unit.clear();
        for payload in &frame.payloads {
            unit.extend(unpacker.depacketize(payload).context("a packet is not H.264")?);
        }
        let picture = decoder.decode(&unit).ok().context("a frame arrived whole but is corrupt")?;
        let Some(picture) = picture else { continue };
        let now = Instant::now();
        let (width, height) = picture.dimensions();
        let luma = Luma { pixels: picture.y(), width, height, stride: picture.strides().0 };
        let code = timecode::read(&luma);
        // Heartbeats repeat a picture, and a joiner is first sent old ones. Neither is a delay.
        let age = (clock.as_ref().zip(code.filter(|_| code != last_code)))
            .map(|(clock, code)| clock.borrow().age(code, now))
            .filter(|age| *age <= now - joined);
        last_code = code;
        tally.update(|tally| {
            tally.decoded += 1;
            tally.size = Some((width, height));
            if let Some(age) = age {
                tally.glass_to_glass.record(age);
            }
        });
    }
    Ok(())
}

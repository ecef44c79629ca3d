//! A viewer's video track: counts its frames, and sends the feedback that repairs it.

use std::time::Instant;

use anyhow::{Result, bail};
use rtc::peer_connection::message::{RTCMessage, TaggedRTCMessage};
use rtc::rtcp::payload_feedbacks::picture_loss_indication::PictureLossIndication;
use rtc::rtcp::transport_feedbacks::transport_layer_nack::{
    TransportLayerNack, nack_pairs_from_sequence_numbers,
};
use rtc::sansio::Protocol;
use rtc::{rtcp, rtp};
use tokio::sync::mpsc::{self, error::TrySendError};

use super::SharedTally;
use super::frames::{Assembler, Frame, Packet};
use crate::peer::Peer;
use crate::stamp;
use crate::stats::{Freezes, Tally};

/// Keeps one NACK well inside a datagram.
const NACK_PACKETS: usize = 200;

pub struct Video {
    started: Instant,
    pub last_frame: Instant,
    moving: bool,
    ssrc: u32,
    assembler: Assembler,
    freezes: Option<Freezes>,
    decoder: Option<mpsc::Sender<Frame>>,
    tally: SharedTally,
}

impl Video {
    pub fn new(moving: bool, decoder: Option<mpsc::Sender<Frame>>, tally: SharedTally) -> Self {
        let (started, assembler) = (Instant::now(), Assembler::default());
        let last_frame = started;
        Self { started, last_frame, moving, ssrc: 0, assembler, freezes: None, decoder, tally }
    }

    pub fn has_picture(&self) -> bool {
        self.freezes.is_some()
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.assembler.deadline()
    }

    pub fn handle(&mut self, packet: rtp::Packet, arrived: Instant) -> Result<()> {
        let (header, payload) = (packet.header, packet.payload);
        self.ssrc = header.ssrc;
        let packet =
            Packet { sequence: header.sequence_number, ends_frame: header.marker, payload };
        self.assembler.handle_packet(packet, arrived);
        self.take_frames(arrived)
    }

    pub fn send_feedback(&mut self, peer: &mut Peer, now: Instant) -> Result<()> {
        let feedback = self.assembler.poll_feedback(now);
        let (sender_ssrc, media_ssrc) = (1, self.ssrc);
        let mut send = |packet: Box<dyn rtcp::Packet>| {
            let message = RTCMessage::RtcpPacket(Default::default(), vec![packet]);
            peer.rtc.handle_write(TaggedRTCMessage { now, message })
        };
        for sequences in feedback.resend.chunks(NACK_PACKETS) {
            let nacks = nack_pairs_from_sequence_numbers(sequences);
            send(Box::new(TransportLayerNack { sender_ssrc, media_ssrc, nacks }))?;
        }
        if feedback.keyframe {
            self.tally.update(|tally| tally.keyframe_requests += 1);
            send(Box::new(PictureLossIndication { sender_ssrc, media_ssrc }))?;
        }
        self.take_frames(now)
    }

    /// Counts a freeze that the run's end cut short, and lets the decoder finish.
    pub fn finish(self) {
        let now = Instant::now();
        let freeze = self.freezes.as_ref().and_then(|freezes| freezes.frozen_for(now));
        self.tally.update(|tally| self.note(tally, freeze, now));
    }

    fn take_frames(&mut self, now: Instant) -> Result<()> {
        while let Some(frame) = self.assembler.poll_frame() {
            let first = !self.has_picture();
            let freezes = self.freezes.get_or_insert(Freezes::new(now, self.moving));
            let freeze = freezes.frame(now);
            // A joiner is first sent old frames, whose age is no delay.
            let delay =
                stamp::delay(&frame.payloads, now).filter(|age| *age <= freezes.watched(now));
            self.last_frame = now;
            self.tally.update(|tally| {
                if first {
                    tally.first_frame.record(now - self.started);
                }
                if let Some(last) = tally.last_frame.replace(now) {
                    tally.longest_gap = tally.longest_gap.max(now - last);
                }
                if let Some(delay) = delay {
                    tally.delay.record(delay);
                }
                tally.frames += 1;
                tally.keyframes += u64::from(frame.key);
                self.note(tally, freeze, now);
            });
            match self.decoder.as_ref().map(|decoder| decoder.try_send(frame)) {
                Some(Err(TrySendError::Full(_))) => {
                    bail!("this machine cannot decode fast enough: use fewer --decoders")
                }
                Some(Err(TrySendError::Closed(_))) => bail!("the decoder stopped"),
                _ => {}
            }
        }
        Ok(())
    }

    fn note(&self, tally: &mut Tally, freeze: Option<std::time::Duration>, now: Instant) {
        tally.packets = self.assembler.counts;
        tally.freezes += u64::from(freeze.is_some());
        tally.frozen += freeze.unwrap_or_default();
        tally.watched = self.freezes.as_ref().map(|seen| seen.watched(now)).unwrap_or_default();
    }
}

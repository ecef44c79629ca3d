//! The node's end of the WebRTC connection, without I/O.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use deskside_protocol::channel::{FromPublisher, LABEL, ToPublisher, ToViewer};
use deskside_protocol::limits::MAX_CHANNEL_MESSAGE_BYTES;
use deskside_protocol::{PerQuality, Quality};
use deskside_rtc_io::{Outbox, Waits};
use str0m::change::{SdpAnswer, SdpPendingOffer};
use str0m::channel::ChannelId;
use str0m::media::{
    Direction, Frequency, MediaKind, MediaTime, Mid, Pt, Rid, Simulcast, SimulcastLayer,
};
use str0m::net::Transmit;
use str0m::rtp::rtcp::Rtcp;
use str0m::rtp::{Extension, ExtensionMap, RawPacket, RtpWrite};
use str0m::{Candidate, Event, IceConnectionState, Input, Output, Rtc};

use super::connection::Lost;
use super::video::{HEADER_BYTES, Packet};

/// Constrained Baseline, which every WebRTC stack decodes.
const PROFILE: u32 = 0x42e01f;
const VIDEO: u8 = 108;
const RESEND: u8 = 109;
const RESEND_PACKETS: usize = 2048;
const RESEND_FOR: Duration = Duration::from_secs(3);

pub enum Polled {
    Send(Transmit),
    /// The data channel is open.
    Open,
    Message(ToPublisher),
    KeyframeWanted(Quality),
    /// A video packet is about to leave, under this transport-wide number.
    Sent {
        number: u16,
        bytes: usize,
        again: bool,
    },
    /// When packets arrived, by the SFU's clock.
    Arrived(Vec<(u16, Instant)>),
    Idle(Instant),
}

pub struct Offered {
    peer: Peer,
    pending: SdpPendingOffer,
}

impl Offered {
    /// Also returns the offer: one video section with a simulcast layer for each quality, and the
    /// data channel. With bandwidth estimation off, str0m does not pace.
    pub fn new(now: Instant) -> (Self, String) {
        let mut extensions = ExtensionMap::empty();
        extensions.set(3, Extension::TransportSequenceNumber);
        extensions.set(4, Extension::RtpMid);
        extensions.set(10, Extension::RtpStreamId);
        extensions.set(11, Extension::RepairedRtpStreamId);
        // Raw packets are the only way to see the SFU's reports of arrivals.
        let mut config = (Rtc::builder().clear_codecs().set_rtp_mode(true))
            .enable_raw_packets(true)
            .set_extension_map(extensions);
        config.codec_config().add_h264(Pt::from(VIDEO), Some(Pt::from(RESEND)), true, PROFILE);
        let mut rtc = config.build(now);
        let mut layers = Simulcast::new();
        for layer in Quality::ALL {
            layers.add_send_layer(SimulcastLayer::new(layer.as_str()));
        }
        let mut change = rtc.sdp_api();
        let mid = change.add_media(MediaKind::Video, Direction::SendOnly, None, None, Some(layers));
        let channel = change.add_channel(LABEL.into());
        let (offer, pending) = change.apply().expect("new media needs an offer");
        let numbers = PerQuality::from_fn(|_| fastrand::u64(..1 << 15));
        let peer = Peer { rtc, mid, channel, outbox: Outbox::default(), epoch: now, numbers };
        (Self { peer, pending }, offer.to_sdp_string())
    }

    /// Of the answer's candidates only `remote` is tried, which need not be among them.
    pub fn accept(self, answer: &str, local: SocketAddr, remote: SocketAddr) -> Result<Peer, Lost> {
        let Self { mut peer, pending } = self;
        let unusable = |error: &dyn std::error::Error| Lost::Answer(error.to_string());
        let lines = answer.split_inclusive('\n').filter(|line| !line.starts_with("a=candidate:"));
        let answer = SdpAnswer::from_sdp_string(&lines.collect::<String>())
            .map_err(|error| unusable(&error))?;
        // The SFU is ICE-lite, and learns this address from our checks.
        let host = |address| Candidate::host(address, "udp").map_err(|error| unusable(&error));
        peer.rtc.add_local_candidate(host(local)?);
        peer.rtc.sdp_api().accept_answer(pending, answer).map_err(|error| unusable(&error))?;
        peer.rtc.add_remote_candidate(host(remote)?);
        if peer.rtc.media(peer.mid).is_none_or(|media| media.remote_pts().is_empty()) {
            return Err(Lost::Answer("it declines H.264 video".into()));
        }
        for layer in Quality::ALL {
            let mut api = peer.rtc.direct_api();
            let stream = api.stream_tx_by_mid(peer.mid, Some(Rid::from(layer.as_str())));
            let stream = stream.ok_or_else(|| Lost::Answer(format!("it has no {layer} layer")))?;
            // The usual cap on the share of resends would refuse a lost keyframe on a still page.
            stream.set_rtx_cache(RESEND_PACKETS, RESEND_FOR, None);
        }
        Ok(peer)
    }
}

/// Call [`Peer::poll`] until it is idle after every other call.
pub struct Peer {
    rtc: Rtc,
    mid: Mid,
    channel: ChannelId,
    outbox: Outbox,
    /// RTP time zero, for all layers alike.
    epoch: Instant,
    /// Each layer's last sequence number.
    numbers: PerQuality<u64>,
}

impl Peer {
    pub fn input(&mut self, input: Input) -> Result<(), Lost> {
        if self.rtc.accepts(&input) {
            self.rtc.handle_input(input)?;
        }
        Ok(())
    }

    pub fn write(&mut self, packet: &Packet) {
        let Packet { layer, at, .. } = *packet;
        let time = MediaTime::from(at - self.epoch).rebase(Frequency::NINETY_KHZ).numer() as u32;
        self.numbers[layer] += 1;
        let number = self.numbers[layer].into();
        let write = RtpWrite::new(VIDEO.into(), number, time, at, packet.payload.clone());
        let mut api = self.rtc.direct_api();
        if let Some(stream) = api.stream_tx_by_mid(self.mid, Some(Rid::from(layer.as_str()))) {
            stream.write_rtp(write.marker(packet.ends.is_some()).nackable(true));
        }
    }

    /// Returns false if too many messages are waiting already.
    pub fn tell(&mut self, message: &FromPublisher) -> bool {
        let waits = match message {
            FromPublisher::Backlog { layer, .. } => Waits::AsLatest(layer.as_str()),
            FromPublisher::Viewer { message: ToViewer::Pong { .. }, .. } => Waits::AsSpare,
            FromPublisher::Viewer { message, .. } => {
                message.state_of().map_or(Waits::InOrder, Waits::AsLatest)
            }
        };
        self.outbox.push(waits, serde_json::to_vec(message).expect("wire types serialise"))
    }

    /// Whether a message would leave with none ahead of it here.
    pub fn has_room(&self) -> bool {
        self.outbox.is_empty()
    }

    /// Returns whether anything was written.
    fn flush_messages(&mut self) -> bool {
        !self.outbox.is_empty()
            && self.rtc.channel(self.channel).is_some_and(|mut to| self.outbox.flush(&mut to))
    }

    pub fn poll(&mut self) -> Result<Polled, Lost> {
        loop {
            let event = match self.rtc.poll_output()? {
                Output::Transmit(transmit) => return Ok(Polled::Send(transmit)),
                Output::Timeout(_) if self.flush_messages() => continue,
                Output::Timeout(at) if self.rtc.is_alive() => return Ok(Polled::Idle(at)),
                Output::Timeout(_) => return Err(Lost::Closed),
                Output::Event(event) => event,
            };
            match event {
                Event::IceConnectionStateChange(IceConnectionState::Disconnected) => {
                    return Err(Lost::Silent);
                }
                Event::ChannelOpen(id, _) if id == self.channel => return Ok(Polled::Open),
                Event::ChannelClose(id) if id == self.channel => return Err(Lost::Closed),
                Event::ChannelData(message) if message.data.len() <= MAX_CHANNEL_MESSAGE_BYTES => {
                    match serde_json::from_slice(&message.data) {
                        Ok(message) => return Ok(Polled::Message(message)),
                        // The error would quote the message, which may hold what a person typed.
                        Err(_) => tracing::debug!("ignoring an unreadable message from the SFU"),
                    }
                }
                Event::KeyframeRequest(request) => {
                    if let Some(layer) = request.rid.and_then(|rid| rid.parse().ok()) {
                        return Ok(Polled::KeyframeWanted(layer));
                    }
                }
                Event::RawPacket(packet) => match *packet {
                    RawPacket::RtpTx(header, bytes) => {
                        if let Some(number) = header.ext_vals.transport_cc {
                            let bytes =
                                bytes.len().saturating_sub(header.header_len) + HEADER_BYTES;
                            let again = *header.payload_type == RESEND;
                            return Ok(Polled::Sent { number, bytes, again });
                        }
                    }
                    RawPacket::RtcpRx(Rtcp::Twcc(report)) => {
                        let first = u64::from(report.base_seq).into();
                        let arrivals = (report.into_iter(self.epoch, first))
                            .filter_map(|(number, _, at)| Some((*number as u16, at?)));
                        return Ok(Polled::Arrived(arrivals.collect()));
                    }
                    _ => {}
                },
                _ => {}
            }
        }
    }
}

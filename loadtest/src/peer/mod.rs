//! One WebRTC connection: the `rtc` crate's state machine on a socket of its own.
//!
//! Its owner's task drives it, with no queue between the socket and the counting, which is what
//! lets one core hold a thousand viewers.

pub mod codec;
mod socket;

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rtc::ice::mdns::MulticastDnsMode;
use rtc::interceptor::{NackResponderBuilder, Registry, Slot};
use rtc::media_stream::MediaStreamTrack;
use rtc::peer_connection::configuration::interceptor_registry::{
    configure_rtcp_reports, configure_twcc_receiver_only,
};
use rtc::peer_connection::configuration::media_engine::MediaEngine;
use rtc::peer_connection::configuration::setting_engine::SettingEngineBuilder;
use rtc::peer_connection::event::RTCPeerConnectionEvent;
use rtc::peer_connection::sdp::RTCSessionDescription;
use rtc::peer_connection::transport::{CandidateConfig, CandidateHostConfig, RTCIceCandidate};
use rtc::peer_connection::{RTCPeerConnection, RTCPeerConnectionBuilder};
use rtc::rtp_transceiver::rtp_sender::{
    RTCRtpCodingParameters, RTCRtpEncodingParameters, RtpCodecKind,
};
use rtc::rtp_transceiver::{RTCRtpTransceiverDirection, RTCRtpTransceiverInit};
use rtc::sansio::Protocol;
use rtc::shared::{TaggedBytesMut, TransportContext, TransportProtocol};

use self::socket::Socket;

/// As wide as libwebrtc's. The default of 64 drops packets that were only reordered.
const REPLAY_WINDOW: usize = 1024;
/// RFC 8445's pacing, which browsers keep to. The crate nominates a path only at its next check, so
/// its own 200 ms would be most of the time to join.
const CHECK_EVERY: Duration = Duration::from_millis(50);

pub struct Peer {
    pub rtc: Box<RTCPeerConnection>,
    socket: Socket,
    /// Those raised within one batch of datagrams.
    events: VecDeque<RTCPeerConnectionEvent>,
}

impl Peer {
    pub fn receiving(local_ip: IpAddr) -> Result<Self> {
        let mut media = codec::media_engine()?;
        let registry = configure_twcc_receiver_only(Registry::new(), &mut media)?;
        let mut peer = Self::open(local_ip, media, registry)?;
        let direction = RTCRtpTransceiverDirection::Recvonly;
        let init = RTCRtpTransceiverInit { direction, ..Default::default() };
        peer.rtc.add_transceiver_from_kind(RtpCodecKind::Video, Some(init))?;
        Ok(peer)
    }

    /// Each layer is a simulcast id, which is empty for a lone one, and a source.
    pub fn sending(local_ip: IpAddr, layers: &[(&str, u32)]) -> Result<Self> {
        let resends = NackResponderBuilder::new().build();
        let registry = Registry::new().with(Slot::NackResponder, resends);
        let mut media = codec::media_engine()?;
        if layers.len() > 1 {
            codec::add_extension(&mut media, codec::RID)?;
        }
        let mut peer = Self::open(local_ip, media, registry)?;
        let encoding = |&(rid, ssrc): &(&str, u32)| RTCRtpEncodingParameters {
            rtp_coding_parameters: RTCRtpCodingParameters {
                rid: rid.into(),
                ssrc: Some(ssrc),
                ..Default::default()
            },
            codec: codec::h264(),
            ..Default::default()
        };
        let send_encodings: Vec<_> = layers.iter().map(encoding).collect();
        let (name, kind) = (|| "recording".to_owned(), RtpCodecKind::Video);
        let track = MediaStreamTrack::new(name(), name(), name(), kind, send_encodings.clone());
        let direction = RTCRtpTransceiverDirection::Sendonly;
        let init = RTCRtpTransceiverInit { direction, send_encodings, ..Default::default() };
        peer.rtc.add_transceiver_from_track(track, Some(init))?;
        Ok(peer)
    }

    /// Binds `local_ip` alone, with no ICE servers and no mDNS: nothing is sent but to the server.
    fn open(local_ip: IpAddr, media: MediaEngine, registry: Registry) -> Result<Self> {
        let socket = Socket::bind(local_ip).context(
            "cannot open a UDP socket (each viewer needs two open files: see `ulimit -n`)",
        )?;
        let settings = SettingEngineBuilder::new()
            .with_multicast_dns_mode(MulticastDnsMode::Disabled)
            .with_ice_connection_attempts(Some(CHECK_EVERY), Some(u16::MAX))
            .with_include_loopback_candidate(true)
            .with_srtp_replay_protection_window(REPLAY_WINDOW);
        let mut rtc = RTCPeerConnectionBuilder::new()
            .with_media_engine(media)
            .with_interceptor_registry(configure_rtcp_reports(registry))
            .with_setting_engine(settings.build())
            .build(Instant::now())?;
        let base_config = CandidateConfig {
            network: "udp".into(),
            address: local_ip.to_string(),
            port: socket.local.port(),
            component: 1,
            ..Default::default()
        };
        let host =
            CandidateHostConfig { base_config, ..Default::default() }.new_candidate_host()?;
        rtc.add_local_candidate(RTCIceCandidate::from(&host).to_json()?)?;
        Ok(Self { rtc: Box::new(rtc), socket, events: VecDeque::new() })
    }

    pub fn offer(&mut self) -> Result<String> {
        let offer = self.rtc.create_offer(None)?;
        self.describe(offer)
    }

    pub fn accept(&mut self, answer: String) -> Result<()> {
        RTCSessionDescription::answer(answer)
            .and_then(|answer| self.rtc.set_remote_description(Instant::now(), answer))
            .context("unusable answer")
    }

    pub fn answer(&mut self, offer: String) -> Result<String> {
        let answer = RTCSessionDescription::offer(offer)
            .and_then(|offer| self.rtc.set_remote_description(Instant::now(), offer))
            .and_then(|()| self.rtc.create_answer(None))
            .context("unusable offer")?;
        self.describe(answer)
    }

    fn describe(&mut self, description: RTCSessionDescription) -> Result<String> {
        let sdp = description.sdp.clone();
        self.rtc.set_local_description(Instant::now(), description)?;
        Ok(sdp)
    }

    /// Sends what is waiting, and returns when there may be something to poll, or at `latest`.
    /// Safe to cancel.
    pub async fn turn(&mut self, latest: Instant) -> Result<()> {
        self.flush();
        let due = self.rtc.poll_timeout();
        let wake = due.map_or(latest, |due| due.min(latest));
        let _ = tokio::time::timeout_at(wake.into(), self.socket.readable()).await;
        let (rtc, local_addr) = (&mut self.rtc, self.socket.local);
        self.socket.receive(|datagram, peer_addr, now| {
            let transport_protocol = TransportProtocol::UDP;
            let transport =
                TransportContext { local_addr, peer_addr, ecn: None, transport_protocol };
            // The stack drops what it cannot read.
            let _ = rtc.handle_read(TaggedBytesMut { now, transport, message: datagram.into() });
            // After STUN or DTLS (RFC 7983), the stack starts its handshake or takes up its keys
            // only when polled. The media that needs those keys can be next in this batch.
            if datagram.first().is_some_and(|first| *first < 128) {
                self.events.extend(std::iter::from_fn(|| rtc.poll_event()));
                let _ = rtc.handle_timeout(now);
            }
        });
        let now = Instant::now();
        if due.is_some_and(|due| due <= now) {
            self.rtc.handle_timeout(now)?;
        }
        Ok(())
    }

    pub fn poll_event(&mut self) -> Option<RTCPeerConnectionEvent> {
        self.events.pop_front().or_else(|| self.rtc.poll_event())
    }

    pub fn close(mut self) {
        let _ = self.rtc.close();
        self.flush();
    }

    fn flush(&mut self) {
        while let Some(datagram) = self.rtc.poll_write() {
            self.socket.send(&datagram.message, datagram.transport.peer_addr);
        }
    }
}

/// Why a connection never opened, naming the addresses in the server's candidates (RFC 8839 §5.1).
pub fn no_path(sdp: &str) -> anyhow::Error {
    let lines = sdp.lines().filter(|line| line.starts_with("a=candidate:"));
    let address = |line: &str| line.split(' ').skip(4).take(2).collect::<Vec<_>>().join(" port ");
    let addresses: std::collections::BTreeSet<_> = lines.map(address).collect();
    anyhow::anyhow!(
        "no UDP path to the server's media address ({}): check that the port is open, and that \
         the server's public_url is one that this machine reaches",
        Vec::from_iter(addresses).join(", ")
    )
}

//! A receive-only peer connection that offers what a browser does.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use anyhow::{Context, Result};
use rtc::ice::mdns::MulticastDnsMode;
use rtc::rtp_transceiver::rtp_sender::{
    RTCPFeedback, RTCRtpCodec, RTCRtpCodecParameters, RTCRtpHeaderExtensionCapability, RtpCodecKind,
};
use rtc::rtp_transceiver::{RTCRtpTransceiverDirection, RTCRtpTransceiverInit};
use tokio::sync::mpsc;
use webrtc::media_stream::track_remote::TrackRemote;
use webrtc::peer_connection::{
    MediaEngine, PeerConnection, PeerConnectionBuilder, PeerConnectionEventHandler,
    RTCPeerConnectionState, Registry, SettingEngineBuilder, configure_rtcp_reports,
    configure_twcc_receiver_only,
};

use super::runtime::RoomyRuntime;

const H264: &str = "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=42e01f";
const EXTENSIONS: [&str; 2] = [
    "urn:ietf:params:rtp-hdrext:sdes:mid",
    "http://www.webrtc.org/experiments/rtp-hdrext/playout-delay",
];
/// As wide as libwebrtc's. The default of 64 drops packets that were only reordered.
const REPLAY_WINDOW: usize = 1024;

pub enum Event {
    State(RTCPeerConnectionState),
    Track(Arc<dyn TrackRemote>),
}

struct Handler(mpsc::Sender<Event>);

#[async_trait::async_trait]
impl PeerConnectionEventHandler for Handler {
    async fn on_connection_state_change(&self, state: RTCPeerConnectionState) {
        let _ = self.0.try_send(Event::State(state));
    }

    async fn on_track(&self, track: Arc<dyn TrackRemote>) {
        let _ = self.0.try_send(Event::Track(track));
    }
}

/// Binds `local_ip` alone, with no ICE servers and no mDNS: nothing is sent but to the server.
pub async fn open(local_ip: IpAddr) -> Result<(Box<dyn PeerConnection>, mpsc::Receiver<Event>)> {
    let mut media = media_engine()?;
    let registry = configure_twcc_receiver_only(Registry::new(), &mut media)?;
    let settings = SettingEngineBuilder::new()
        .with_multicast_dns_mode(MulticastDnsMode::Disabled)
        .with_include_loopback_candidate(true)
        .with_srtp_replay_protection_window(REPLAY_WINDOW);
    let (events, receiver) = mpsc::channel(16);
    let peer = PeerConnectionBuilder::new()
        .with_media_engine(media)
        .with_interceptor_registry(configure_rtcp_reports(registry))
        .with_setting_engine(settings.build())
        .with_runtime(Arc::new(RoomyRuntime))
        .with_handler(Arc::new(Handler(events)))
        .with_udp_addrs(vec![SocketAddr::new(local_ip, 0)])
        .build()
        .await
        .context("cannot open a UDP socket (each viewer needs two open files: see `ulimit -n`)")?;
    let direction = RTCRtpTransceiverDirection::Recvonly;
    let init = RTCRtpTransceiverInit { direction, ..Default::default() };
    peer.add_transceiver_from_kind(RtpCodecKind::Video, Some(init)).await?;
    Ok((Box::new(peer), receiver))
}

/// The offer has no candidates: the server is ICE-lite, and learns our address from our checks.
pub async fn offer(peer: &dyn PeerConnection) -> Result<String> {
    let offer = peer.create_offer(None).await?;
    let sdp = offer.sdp.clone();
    peer.set_local_description(offer).await?;
    Ok(sdp)
}

fn media_engine() -> Result<MediaEngine> {
    let mut media = MediaEngine::default();
    for (payload_type, mime_type, format) in
        [(102, "video/H264", H264), (103, "video/rtx", "apt=102")]
    {
        let rtp_codec = RTCRtpCodec {
            mime_type: mime_type.into(),
            clock_rate: 90_000,
            sdp_fmtp_line: format.into(),
            ..Default::default()
        };
        let codec = RTCRtpCodecParameters { rtp_codec, payload_type };
        media.register_codec(codec, RtpCodecKind::Video)?;
    }
    for parameter in ["", "pli"] {
        let feedback = RTCPFeedback { typ: "nack".into(), parameter: parameter.into() };
        media.register_feedback(feedback, RtpCodecKind::Video);
    }
    for uri in EXTENSIONS {
        let extension = RTCRtpHeaderExtensionCapability { uri: uri.into() };
        media.register_header_extension(extension, RtpCodecKind::Video, None)?;
    }
    Ok(media)
}

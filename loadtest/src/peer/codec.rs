//! What a peer offers: H.264 with resends and feedback, as a browser does.

use anyhow::Result;
use rtc::peer_connection::configuration::media_engine::MediaEngine;
use rtc::rtp_transceiver::rtp_sender::{
    RTCPFeedback, RTCRtpCodec, RTCRtpCodecParameters, RTCRtpHeaderExtensionCapability, RtpCodecKind,
};

pub const PAYLOAD_TYPE: u8 = 102;
pub const CLOCK_RATE: u32 = 90_000;
const H264: &str = "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=42e01f";
pub const MID: &str = "urn:ietf:params:rtp-hdrext:sdes:mid";
pub const RID: &str = "urn:ietf:params:rtp-hdrext:sdes:rtp-stream-id";
const PLAYOUT_DELAY: &str = "http://www.webrtc.org/experiments/rtp-hdrext/playout-delay";

pub fn h264() -> RTCRtpCodec {
    codec("video/H264", H264.into())
}

fn codec(mime_type: &str, sdp_fmtp_line: String) -> RTCRtpCodec {
    let mime_type = mime_type.into();
    RTCRtpCodec { mime_type, clock_rate: CLOCK_RATE, sdp_fmtp_line, ..Default::default() }
}

pub fn media_engine() -> Result<MediaEngine> {
    let mut media = MediaEngine::default();
    let rtx = codec("video/rtx", format!("apt={PAYLOAD_TYPE}"));
    for (payload_type, rtp_codec) in [(PAYLOAD_TYPE, h264()), (PAYLOAD_TYPE + 1, rtx)] {
        let codec = RTCRtpCodecParameters { rtp_codec, payload_type };
        media.register_codec(codec, RtpCodecKind::Video)?;
    }
    for parameter in ["", "pli"] {
        let feedback = RTCPFeedback { typ: "nack".into(), parameter: parameter.into() };
        media.register_feedback(feedback, RtpCodecKind::Video);
    }
    add_extension(&mut media, MID)?;
    add_extension(&mut media, PLAYOUT_DELAY)?;
    Ok(media)
}

pub fn add_extension(media: &mut MediaEngine, uri: &str) -> Result<()> {
    let extension = RTCRtpHeaderExtensionCapability { uri: uri.into() };
    Ok(media.register_header_extension(extension, RtpCodecKind::Video, None)?)
}

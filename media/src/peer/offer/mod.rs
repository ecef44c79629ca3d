//! Checks an offer and answers it.

mod answer;
mod external;

use std::net::SocketAddr;
use std::time::Instant;

use deskside_protocol::Quality;
use deskside_protocol::limits::{MAX_CHANNEL_MESSAGE_BYTES, MAX_MESSAGE_BYTES};
use str0m::change::SdpOffer;
use str0m::config::DtlsCert;
use str0m::format::{Codec, CodecConfig, PayloadParams};
use str0m::media::{Mid, Pt, Rid};
use str0m::rtp::{Extension, ExtensionMap};
use str0m::{Candidate, Rtc};

use self::answer::{with_candidates_in_use, with_leading_audio};
use super::{Publisher, TICK};
use crate::OfferError;

const MAX_SECTIONS: usize = 8;
const MAX_DETAIL_CHARS: usize = 160;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Publisher,
    /// A publisher that is not a node: any layers, and no data channel.
    External,
    Viewer,
}

/// An accepted offer.
pub struct Negotiated {
    pub rtc: Rtc,
    pub answer: String,
    pub video: Video,
    /// Of use only on a publisher's side.
    pub publisher: Publisher,
    /// The H.264 parameter sets that an external publisher's offer holds.
    pub parameter_sets: Vec<Vec<u8>>,
}

#[derive(Debug, Clone, Copy)]
pub struct Video {
    pub mid: Mid,
    pub payload_type: Pt,
    pub resend_type: Option<Pt>,
}

pub fn negotiate(
    side: Side,
    offer: &str,
    candidates: &[SocketAddr],
    certificate: Option<&DtlsCert>,
    now: Instant,
) -> Result<Negotiated, OfferError> {
    let (offer_text, offer) = (offer, parse(offer)?);
    let (mid, rids, codec) = choose_video(side, &offer)?;

    // With no bandwidth estimation, str0m neither paces nor pads.
    let mut config = Rtc::builder()
        .set_ice_lite(true)
        .set_rtp_mode(true)
        .set_stats_interval(Some(TICK))
        .set_sctp_max_message_size(MAX_CHANNEL_MESSAGE_BYTES as u32)
        .set_extension_map(extensions(side));
    *config.codec_config() = CodecConfig::new_from_payload_params(vec![codec]);
    if let Some(certificate) = certificate {
        config = config.set_dtls_cert(certificate.clone());
    }
    if side == Side::Viewer {
        config = super::for_viewer(config);
    }
    let mut rtc = config.build(now);

    let hosts = candidates.iter().filter_map(|&address| Candidate::host(address, "udp").ok());
    if hosts.filter_map(|host| rtc.add_local_candidate(host).map(drop)).count() == 0 {
        return Err(OfferError::NoCandidate);
    }
    let answer = rtc.sdp_api().accept_offer(offer).map_err(malformed)?.to_sdp_string();
    let answer = with_leading_audio(offer_text, &answer).unwrap_or(answer);
    let answer = with_candidates_in_use(&answer);
    let codec = rtc.codec_config().params().first().ok_or(OfferError::NoH264)?;
    let video = Video { mid, payload_type: codec.pt(), resend_type: codec.resend() };
    let (publisher, parameter_sets) = match side {
        Side::External => (
            Publisher::external(external::layers(offer_text, rids), codec.fb_nack()),
            external::parameter_sets(offer_text, codec.pt()),
        ),
        Side::Publisher | Side::Viewer => Default::default(),
    };
    Ok(Negotiated { rtc, answer, video, publisher, parameter_sets })
}

/// What follows `prefix` on the first line that starts with it.
fn value<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(prefix)).map(str::trim_end)
}

fn parse(offer: &str) -> Result<SdpOffer, OfferError> {
    if offer.len() > MAX_MESSAGE_BYTES {
        return Err(malformed(format_args!("it is over {} KiB", MAX_MESSAGE_BYTES >> 10)));
    }
    let offer = offer.trim_start_matches('\u{feff}').trim();
    if !offer.starts_with("v=0") {
        return Err(malformed("it must start with the line v=0"));
    }
    // An ICE-lite agent learns a peer's addresses from its checks, and sends to no others.
    let lines = offer.lines().map(str::trim_end);
    let kept = lines.filter(|line| !line.is_empty() && !line.starts_with("a=candidate:"));
    // Bandwidth lines are not used, and str0m cannot read two in a row.
    let kept = kept.filter(|line| !line.starts_with("b="));
    let text: String = kept.flat_map(|line| [line, "\r\n"]).collect();
    let sections = text.matches("\nm=").count();
    if sections > MAX_SECTIONS {
        return Err(malformed(format_args!("it has over {MAX_SECTIONS} media sections")));
    }
    let offer = SdpOffer::from_sdp_string(&text).map_err(malformed)?;
    if offer.media_lines.len() != sections {
        return Err(malformed("one of its media sections is unreadable"));
    }
    Ok(offer)
}

fn choose_video(
    side: Side,
    offer: &SdpOffer,
) -> Result<(Mid, Vec<Rid>, PayloadParams), OfferError> {
    let unusable = OfferError::NoVideo(match side {
        Side::Publisher => "send the simulcast layers sharp, smooth and steady",
        Side::External => "send",
        Side::Viewer => "receive",
    });
    if let Some(fault) = offer.media_lines.iter().find_map(|line| line.check_consistent()) {
        return Err(malformed(fault));
    }
    let mut videos = offer.media_lines.iter().filter(|line| line.typ.to_string() == "video");
    let (Some(video), None) = (videos.next(), videos.next()) else { return Err(unusable) };
    let offers_layer = |layer: Quality| video.rids().contains(&Rid::from(layer.as_str()));
    let usable = match side {
        Side::Publisher => {
            video.direction().is_sending() && Quality::ALL.into_iter().all(offers_layer)
        }
        Side::External => video.direction().is_sending(),
        Side::Viewer => video.direction().is_receiving(),
    };
    if !usable {
        return Err(unusable);
    }

    let mut codecs = video.rtp_params();
    if side == Side::External {
        codecs = external::playable(codecs)?;
    } else {
        codecs.retain(|codec| codec.spec().codec == Codec::H264 && is_fragmented(codec));
    }
    let best = codecs.into_iter().min_by_key(|codec| (!is_fragmented(codec), preference(codec)));
    let mut codec = best.ok_or(OfferError::NoH264)?;
    // A publisher paces itself by this feedback. A viewer's link is judged without it.
    codec.set_fb_transport_cc(side != Side::Viewer && codec.fb_transport_cc());
    codec.set_fb_remb(false);
    Ok((video.mid(), video.rids(), codec))
}

fn is_fragmented(codec: &PayloadParams) -> bool {
    codec.spec().format.packetization_mode == Some(1)
}

/// The video is Constrained Baseline. Decoders of the other profiles read that too, so they serve
/// when it is not listed.
fn preference(codec: &PayloadParams) -> (u8, bool) {
    let [_, profile, constraints, _] =
        codec.spec().format.profile_level_id.unwrap_or(0).to_be_bytes();
    let distance = match profile {
        0x42 if constraints & 0x40 != 0 => 0,
        0x42 | 0 => 1,
        0x4d | 0x64 => 2,
        _ => 3,
    };
    (distance, codec.resend().is_none())
}

fn extensions(side: Side) -> ExtensionMap {
    let mut map = ExtensionMap::empty();
    map.set(4, Extension::RtpMid);
    match side {
        Side::Publisher | Side::External => {
            map.set(3, Extension::TransportSequenceNumber);
            map.set(10, Extension::RtpStreamId);
            map.set(11, Extension::RepairedRtpStreamId);
        }
        Side::Viewer => map.set(5, Extension::PlayoutDelay),
    }
    map
}

fn malformed(detail: impl std::fmt::Display) -> OfferError {
    let detail = detail.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    OfferError::Malformed(detail.chars().take(MAX_DETAIL_CHARS).collect())
}

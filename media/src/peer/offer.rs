//! Checks an offer and answers it.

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

use super::TICK;
use crate::OfferError;

const MAX_SECTIONS: usize = 8;
const MAX_DETAIL_CHARS: usize = 160;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Publisher,
    Viewer,
}

/// An accepted offer.
pub struct Negotiated {
    pub rtc: Rtc,
    pub answer: String,
    pub video: Video,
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
    let (mid, codec) = choose_video(side, &offer)?;

    // With no bandwidth estimation, str0m neither paces nor pads.
    let mut config = Rtc::builder()
        .set_ice_lite(true)
        .set_rtp_mode(true)
        // The only way to see the NACKs that str0m cannot answer.
        .enable_raw_packets(side == Side::Viewer && codec.resend().is_none())
        .set_stats_interval(Some(TICK))
        .set_sctp_max_message_size(MAX_CHANNEL_MESSAGE_BYTES as u32)
        .set_extension_map(extensions(side));
    *config.codec_config() = CodecConfig::new_from_payload_params(vec![codec]);
    if let Some(certificate) = certificate {
        config = config.set_dtls_cert(certificate.clone());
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
    Ok(Negotiated { rtc, answer, video })
}

/// Accepts, as inactive, a declined audio section that leads the offer's bundle. With `max-bundle`
/// it owns the only transport, which Chromium closes if the section is declined.
fn with_leading_audio(offer: &str, answer: &str) -> Option<String> {
    const BUNDLE: &str = "a=group:BUNDLE ";
    const TRANSPORT: [&str; 4] = ["a=ice-", "a=fingerprint:", "a=setup:", "a=candidate:"];
    fn value<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
        text.lines().find_map(|line| line.strip_prefix(prefix)).map(str::trim_end)
    }
    let audio = offer.split("\nm=").nth(1)?;
    let mut words = value(audio, "audio ")?.split(' ');
    let (port, protocol, format) = (words.next()?, words.next()?, words.next()?);
    let mid = value(audio, "a=mid:")?;
    let mut sections: Vec<String> = answer.trim_end().split("\r\nm=").map(String::from).collect();
    let declined = sections.get(1).filter(|section| section.starts_with("audio 0 "))?;
    if port == "0" || value(offer, BUNDLE)?.split(' ').next() != Some(mid) {
        return None;
    }
    let mut lines = vec![
        format!("audio 9 {protocol} {format}"),
        format!("c=IN IP4 0.0.0.0\r\na=mid:{mid}\r\na=inactive\r\na=rtcp-mux"),
    ];
    let codec = format!("a=rtpmap:{format} ");
    lines.extend(value(audio, &codec).map(|name| format!("{codec}{name}")));
    let is_transport = |line: &&str| TRANSPORT.iter().any(|prefix| line.starts_with(prefix));
    lines.extend(declined.lines().filter(is_transport).map(String::from));
    sections[1] = lines.join("\r\n");
    sections[0] = sections[0].replacen(BUNDLE, &format!("{BUNDLE}{mid} "), 1);
    Some(sections.join("\r\nm=") + "\r\n")
}

/// str0m puts the candidates in the first section even if it declined that one, where a browser
/// ignores them. This moves them to the first accepted section.
fn with_candidates_in_use(answer: &str) -> String {
    let (candidates, mut lines): (Vec<_>, Vec<_>) = answer.lines().partition(|line| {
        line.starts_with("a=candidate:") || line.starts_with("a=end-of-candidates")
    });
    let is_section = |line: &&str| line.starts_with("m=");
    let accepted = |line: &&str| is_section(line) && line.split(' ').nth(1) != Some("0");
    let Some(start) = lines.iter().position(accepted) else { return answer.to_owned() };
    let end = (start + 1..lines.len()).find(|&at| is_section(&lines[at])).unwrap_or(lines.len());
    lines.splice(end..end, candidates);
    lines.into_iter().flat_map(|line| [line, "\r\n"]).collect()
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

fn choose_video(side: Side, offer: &SdpOffer) -> Result<(Mid, PayloadParams), OfferError> {
    let unusable = OfferError::NoVideo(match side {
        Side::Publisher => "send the simulcast layers sharp, smooth and steady",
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
        Side::Viewer => video.direction().is_receiving(),
    };
    if !usable {
        return Err(unusable);
    }

    let codecs = video.rtp_params().into_iter().filter(|codec| {
        codec.spec().codec == Codec::H264 && codec.spec().format.packetization_mode == Some(1)
    });
    let mut codec = codecs.min_by_key(preference).ok_or(OfferError::NoH264)?;
    codec.set_fb_transport_cc(false);
    codec.set_fb_remb(false);
    Ok((video.mid(), codec))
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
        Side::Publisher => {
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

//! The bytes of a viewer's RTP packets and sender reports.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use deskside_rtc_io::Burst;
use str0m::Rtc;
use str0m::rtp::Extension;
use str0m::rtp::rtcp::ReceptionReport;

use super::Route;
use super::history::Numbered;
use super::srtp::Srtp;
use crate::peer::offer::Video;

const FIXED_HEADER_BYTES: usize = 12;
/// With a playout delay and the longest mid.
const MAX_HEADER_BYTES: usize = 40;
const NTP_AT_UNIX_EPOCH: Duration = Duration::from_secs(2_208_988_800);

/// How a viewer's video is labelled, as the answer promised.
#[derive(Debug)]
pub struct Labels {
    pub source: u32,
    payload_type: u8,
    /// The source and payload type of RTX (RFC 4588).
    resend: Option<(u32, u8)>,
    header: [u8; MAX_HEADER_BYTES],
    header_bytes: usize,
    name: Box<str>,
}

impl Labels {
    /// Takes the video over from str0m, which from then on sends none and keeps none.
    pub fn take(rtc: &mut Rtc, video: Video) -> Option<Self> {
        let media = rtc.media(video.mid)?;
        let name = media.cname().into();
        // Version 2, with extensions in the one-byte form of RFC 8285.
        let mut header = [0; MAX_HEADER_BYTES];
        let mut end = FIXED_HEADER_BYTES + 4;
        let no_delay = (Extension::PlayoutDelay, &[0; 3][..]);
        for (extension, value) in [no_delay, (Extension::RtpMid, video.mid.as_bytes())] {
            if let (Some(id @ 1..=14), 1..=16) =
                (media.remote_extmap().id_of(extension), value.len())
            {
                header[end] = id << 4 | (value.len() - 1) as u8;
                header[end + 1..][..value.len()].copy_from_slice(value);
                end += 1 + value.len();
            }
        }
        let words = (end - FIXED_HEADER_BYTES - 4).div_ceil(4);
        header[0] = if words == 0 { 0x80 } else { 0x90 };
        header[FIXED_HEADER_BYTES..][..4].copy_from_slice(&[0xbe, 0xde, 0, words as u8]);
        let header_bytes = if words == 0 { FIXED_HEADER_BYTES } else { end.next_multiple_of(4) };

        let mut api = rtc.direct_api();
        let stream = api.stream_tx_by_mid(video.mid, None)?;
        let (source, resend_source) = (stream.ssrc(), stream.rtx());
        api.remove_stream_tx(source);
        // Two counters on one source would repeat nonces.
        let resend = resend_source.filter(|&other| other != source).zip(video.resend_type);
        Some(Self {
            source: *source,
            payload_type: *video.payload_type,
            resend: resend.map(|(source, payload_type)| (*source, *payload_type)),
            header,
            header_bytes,
            name,
        })
    }
}

#[derive(Debug)]
pub struct Writer {
    pub labels: Labels,
    pub route: Route,
    /// Every video datagram so far, resends and probes included.
    pub wire_bytes: u64,
    srtp: Srtp,
    resend_sequence: u64,
    /// One moment, on our clock and as time since 1900.
    origin: (Instant, Duration),
    /// The last sender report's time, as a receiver quotes it.
    reported: u32,
}

impl Writer {
    pub fn new(labels: Labels, srtp: Srtp, route: Route, now: Instant) -> Self {
        let wall = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let origin = (now, NTP_AT_UNIX_EPOCH + wall);
        Self { labels, route, wire_bytes: 0, srtp, resend_sequence: 0, origin, reported: 0 }
    }

    pub fn has_resend_source(&self) -> bool {
        self.labels.resend.is_some()
    }

    /// Writes the same bytes whenever it is given the same packet. Returns the payload's size.
    pub fn packet(&mut self, frame: &Numbered, sequence: u64, burst: &mut Burst) -> usize {
        let labels = (self.labels.source, self.labels.payload_type);
        self.write(labels, sequence, &[], frame, sequence, burst)
    }

    pub fn resend(&mut self, frame: &Numbered, sequence: u64, burst: &mut Burst) -> usize {
        let Some(labels) = self.labels.resend else { return self.packet(frame, sequence, burst) };
        self.resend_sequence += 1;
        let original = (sequence as u16).to_be_bytes();
        self.write(labels, self.resend_sequence, &original, frame, sequence, burst)
    }

    /// A sender report and the name that must go with it (RFC 3550, sections 6.4.1 and 6.5.1).
    pub fn report(&mut self, [timestamp, packets, bytes]: [u32; 3], now: Instant, out: &mut Burst) {
        let (source, name, time) = (self.labels.source, self.labels.name.as_bytes(), self.ntp(now));
        self.reported = (time >> 16) as u32;
        let name = &name[..name.len().min(u8::MAX.into())];
        let name_words = (name.len() + 3).div_ceil(4);
        let (seconds, fraction) = ((time >> 32) as u32, time as u32);
        let report = [0x80c8_0006, source, seconds, fraction, timestamp, packets, bytes];
        let mut packet = Vec::with_capacity(36 + 4 * name_words);
        for word in report.into_iter().chain([0x81ca_0001 + name_words as u32, source]) {
            packet.extend(word.to_be_bytes());
        }
        packet.extend([1, name.len() as u8]);
        packet.extend(name);
        packet.resize(36 + 4 * name_words, 0);
        let datagram = self.route.push(out, packet.len() + self.srtp.rtcp_overhead());
        self.srtp.seal_rtcp(source, &packet, datagram);
    }

    /// Whether it quotes the last sender report, give or take the far end's rounding.
    pub fn is_answered_by(&self, report: &ReceptionReport) -> bool {
        report.last_sr_time.wrapping_sub(self.reported).cast_signed().unsigned_abs() <= 2
    }

    pub fn round_trip(&self, report: &ReceptionReport, now: Instant) -> Option<Duration> {
        let since_sent = ((self.ntp(now) >> 16) as u32).wrapping_sub(report.last_sr_time);
        // Rounding at the far end can make a very short one negative.
        let units = since_sent.wrapping_sub(report.last_sr_delay).cast_signed().max(0);
        (report.last_sr_time != 0).then(|| Duration::from_secs_f64(f64::from(units) / 65_536.0))
    }

    fn ntp(&self, now: Instant) -> u64 {
        let time = self.origin.1 + now.saturating_duration_since(self.origin.0);
        time.as_secs() << 32 | ((u64::from(time.subsec_nanos()) << 32) / 1_000_000_000)
    }

    fn write(
        &mut self,
        (source, payload_type): (u32, u8),
        index: u64,
        prefix: &[u8],
        frame: &Numbered,
        sequence: u64,
        burst: &mut Burst,
    ) -> usize {
        let (payload, header_bytes) = (frame.payload(sequence), self.labels.header_bytes);
        let bytes = header_bytes + prefix.len() + payload.len() + self.srtp.rtp_overhead();
        let (header, rest) = self.route.push(burst, bytes).split_at_mut(header_bytes);
        header.copy_from_slice(&self.labels.header[..header_bytes]);
        header[1] = u8::from(sequence + 1 == frame.end()) << 7 | payload_type;
        header[2..4].copy_from_slice(&(index as u16).to_be_bytes());
        header[4..8].copy_from_slice(&frame.timestamp.to_be_bytes());
        header[8..12].copy_from_slice(&source.to_be_bytes());
        self.srtp.seal_rtp((source, index), header, [prefix, payload], rest);
        self.wire_bytes += bytes as u64;
        payload.len()
    }
}

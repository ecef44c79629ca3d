//! What is particular to a viewer's connection: sending video, and what it may ask for.

use std::time::{Duration, Instant};

use deskside_protocol::{Health, ViewerId};
use str0m::Rtc;
use str0m::media::MediaTime;
use str0m::net::Transmit;
use str0m::rtp::rtcp::Nack;
use str0m::rtp::{ExtensionValues, RtpWrite};
use str0m::stats::MediaEgressStats;

use super::estimate::{Estimator, Report};
use super::offer::Video;
use super::resend::PlainResends;
use super::rewriter::Rewriter;
use crate::frame::Frame;
use crate::metrics::Metrics;
use crate::stream::Timing;

const RESEND_PACKETS: usize = 1024;
const RESEND_FOR: Duration = Duration::from_secs(3);
/// Resends are earned: one for every two packets forwarded, and some each second, for a still
/// page. Unbounded, they would crowd new frames out of a full link.
const RESEND_COST: usize = 2;
const RESEND_CREDIT_PER_TICK: usize = 32 * RESEND_COST;
const MAX_RESEND_CREDIT: usize = 256 * RESEND_COST;
const PINGS_PER_TICK: u32 = 20;
/// Each keyframe costs the layer's other viewers, so one who keeps asking waits ever longer.
const FIRST_KEYFRAME_WAIT: Duration = Duration::from_secs(1);
const MAX_KEYFRAME_WAIT: Duration = Duration::from_secs(8);

#[derive(Debug)]
pub struct Viewer {
    pub id: ViewerId,
    /// Until the first frame.
    offered: Option<Instant>,
    rewriter: Rewriter,
    estimator: Estimator,
    sent_bytes: u64,
    reported_bytes: u64,
    resend_credit: usize,
    plain_resends: PlainResends,
    pings_left: u32,
    wants_keyframe: bool,
    /// When its last request was passed on, and how long the next must wait.
    last_request: Option<(Instant, Duration)>,
}

impl Viewer {
    pub fn new(id: ViewerId, rewriter: Rewriter, now: Instant) -> Self {
        Self {
            id,
            offered: Some(now),
            rewriter,
            estimator: Estimator::default(),
            sent_bytes: 0,
            reported_bytes: 0,
            resend_credit: MAX_RESEND_CREDIT,
            plain_resends: PlainResends::default(),
            pings_left: PINGS_PER_TICK,
            wants_keyframe: false,
            last_request: None,
        }
    }

    pub(super) fn prepare(rtc: &mut Rtc, video: Video) {
        if let Some(stream) = rtc.direct_api().stream_tx_by_mid(video.mid, None) {
            // str0m's own cap, a share of recent bytes, would refuse resends on a still page.
            stream.set_rtx_cache(RESEND_PACKETS, RESEND_FOR, None);
        }
    }

    pub(super) fn write(
        &mut self,
        rtc: &mut Rtc,
        video: Video,
        frame: &Frame,
        timing: Timing,
        now: Instant,
    ) {
        let mut api = rtc.direct_api();
        let Some(stream) = api.stream_tx_by_mid(video.mid, None) else { return };
        let timestamp = self.rewriter.timestamp(frame.timestamp, timing, now);
        let sequences = self.rewriter.sequences(frame.payloads.len());
        let end = sequences.end;
        for (sequence, payload) in sequences.zip(&frame.payloads) {
            let at_once = ExtensionValues {
                play_delay_min: Some(MediaTime::ZERO),
                play_delay_max: Some(MediaTime::ZERO),
                ..ExtensionValues::default()
            };
            let packet =
                RtpWrite::new(video.payload_type, sequence.into(), timestamp, now, payload.clone());
            stream.write_rtp(packet.marker(sequence + 1 == end).nackable(true).ext_vals(at_once));
        }
        self.sent_bytes += frame.bytes as u64;
        self.earn_resends(frame.payloads.len());
        self.wants_keyframe &= !frame.is_keyframe;
    }

    /// How long the viewer has waited, if this is its first frame.
    pub fn take_first_frame_wait(&mut self, now: Instant) -> Option<Duration> {
        self.offered.take().map(|offered| now - offered)
    }

    /// Sees each datagram, to hold resends to their budget. SRTP leaves the header readable.
    pub(super) fn may_send(
        &mut self,
        transmit: &Transmit,
        video: Video,
        metrics: &Metrics,
    ) -> bool {
        // RFC 7983 tells RTP from STUN and DTLS, and RFC 5761 from RTCP.
        let &[128..192, second @ (..192 | 224..), ..] = &transmit.contents[..] else { return true };
        match video.resend_type {
            Some(resend) if *resend == second & 0x7f => {
                return spend_on_resend(&mut self.resend_credit, metrics);
            }
            Some(_) => {}
            None => self.plain_resends.remember(transmit),
        }
        true
    }

    pub(super) fn resend(&mut self, nack: &Nack, metrics: &Metrics) -> Vec<Transmit> {
        self.plain_resends.answer(nack, || spend_on_resend(&mut self.resend_credit, metrics))
    }

    pub(super) fn allow_ping(&mut self) -> bool {
        self.pings_left.checked_sub(1).map(|left| self.pings_left = left).is_some()
    }

    pub(super) fn want_keyframe(&mut self) {
        self.wants_keyframe = true;
    }

    /// Whether to pass its wish for a keyframe on now.
    pub(super) fn take_keyframe_request(&mut self, now: Instant) -> bool {
        if !self.wants_keyframe {
            return false;
        }
        let wait = match self.last_request {
            Some((at, wait)) if now < at + wait => return false,
            Some((at, wait)) if now < at + wait * 3 => (wait * 2).min(MAX_KEYFRAME_WAIT),
            _ => FIRST_KEYFRAME_WAIT,
        };
        self.last_request = Some((now, wait));
        self.wants_keyframe = false;
        true
    }

    pub(super) fn handle_stats(&mut self, stats: &MediaEgressStats, metrics: &Metrics) {
        let Some(remote) = &stats.remote else { return };
        let report = Report {
            highest_sequence: *remote.maximum_sequence_number as u32,
            lost: remote.packets_lost as u32,
            round_trip: stats.rtt,
        };
        metrics.lost_to_viewers.inc_by(self.estimator.report(report, stats.timestamp).into());
    }

    /// Renews the allowances. Returns the link's health and the bytes sent since the last tick.
    pub(super) fn tick(&mut self, now: Instant) -> (Health, u64) {
        self.pings_left = PINGS_PER_TICK;
        self.earn_resends(RESEND_CREDIT_PER_TICK);
        let before = std::mem::replace(&mut self.reported_bytes, self.sent_bytes);
        (self.estimator.health(self.sent_bytes, now), self.sent_bytes - before)
    }

    fn earn_resends(&mut self, credit: usize) {
        self.resend_credit = (self.resend_credit + credit).min(MAX_RESEND_CREDIT);
    }
}

fn spend_on_resend(credit: &mut usize, metrics: &Metrics) -> bool {
    let Some(left) = credit.checked_sub(RESEND_COST) else {
        metrics.dropped.resend_over_budget.inc();
        return false;
    };
    *credit = left;
    metrics.resends.inc();
    true
}

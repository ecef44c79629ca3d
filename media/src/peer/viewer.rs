//! What is particular to a viewer's connection: its video, and what it may ask for.

use std::sync::Arc;
use std::time::{Duration, Instant};

use deskside_protocol::{Health, ViewerId};
use deskside_rtc_io::Burst;
use str0m::net::Transmit;
use str0m::rtp::rtcp::Rtcp;
use str0m::{Rtc, RtcConfig};

use super::offer::Video;
use super::rewriter::Rewriter;
use super::send::{Labels, Route, Sender, Srtp, keys};
use crate::frame::Frame;
use crate::metrics::Metrics;
use crate::stream::Timing;

const DTLS_DATA: u8 = 23;
/// SCTP repairs a lone lost packet only after a long timeout, and DTLS drops a second copy.
const MAX_DOUBLED_BYTES: usize = 300;
const PINGS_PER_TICK: u32 = 20;
/// Each keyframe costs the layer's other viewers, so one who keeps asking waits ever longer.
const FIRST_KEYFRAME_WAIT: Duration = Duration::from_secs(1);
const MAX_KEYFRAME_WAIT: Duration = Duration::from_secs(8);

/// Has str0m hand over a viewer's keys and RTCP.
pub fn for_viewer(config: RtcConfig) -> RtcConfig {
    config.set_crypto_provider(keys::provider()).enable_raw_packets(true).set_stats_interval(None)
}

#[derive(Debug)]
pub struct Viewer {
    pub id: ViewerId,
    /// Until the first frame.
    offered: Option<Instant>,
    rewriter: Rewriter,
    labels: Option<Labels>,
    route: Option<Route>,
    /// Whether ICE has more than one route to choose from.
    has_choice: bool,
    /// From the end of the handshake.
    sender: Option<Sender>,
    reported_bytes: u64,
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
            labels: None,
            route: None,
            has_choice: false,
            sender: None,
            reported_bytes: 0,
            pings_left: PINGS_PER_TICK,
            wants_keyframe: false,
            last_request: None,
        }
    }

    pub(super) fn prepare(&mut self, rtc: &mut Rtc, video: Video) {
        self.labels = Labels::take(rtc, video);
    }

    /// Only the first keys count: a second sender would start its nonces again.
    pub(super) fn start(&mut self, srtp: Srtp, now: Instant) {
        if let Some((labels, route)) = self.labels.take().zip(self.route) {
            self.sender = Some(Sender::new(labels, srtp, route, now));
        }
    }

    pub(super) fn can_send(&self) -> bool {
        self.sender.is_some()
    }

    /// How many times to send one of str0m's datagrams: its RTCP never, and on a lossy link a short
    /// message twice. Also follows its route. RFC 7983 gives the first byte's meaning.
    pub(super) fn copies(&mut self, transmit: &Transmit, now: Instant) -> usize {
        let route = Route { source: transmit.source, destination: transmit.destination };
        let first = transmit.contents.first().copied().unwrap_or(0);
        if first < 4 {
            // An answer to a check goes where the check came from, chosen or not.
            self.has_choice |= *self.route.get_or_insert(route) != route;
        } else {
            self.route = Some(route);
            if let Some(sender) = &mut self.sender {
                sender.reroute(route);
            }
        }
        let is_lossy = || self.sender.as_ref().is_some_and(|sender| sender.is_lossy(now));
        match first {
            128.. => 0,
            DTLS_DATA if transmit.contents.len() <= MAX_DOUBLED_BYTES && is_lossy() => 2,
            _ => 1,
        }
    }

    /// str0m tells its choice of route only by sending on it, so this has it write RTCP.
    pub(super) fn ask_for_route(&self, rtc: &mut Rtc) {
        if self.has_choice && self.can_send() {
            // It is never sent, but a sender of 0 would log a warning each time.
            rtc.direct_api().send_pli_feedback(1.into(), 0.into());
        }
    }

    pub(super) fn queue(&mut self, frame: &Arc<Frame>, timing: Timing, now: Instant) {
        let Some(sender) = &mut self.sender else { return };
        let timestamp = self.rewriter.timestamp(frame.timestamp, timing, now);
        sender.queue(frame, self.rewriter.sequences(frame.payloads.len()).start, timestamp, now);
        self.wants_keyframe &= !frame.is_keyframe;
    }

    pub(super) fn flush(&mut self, now: Instant, burst: &mut Burst) -> Option<Instant> {
        self.sender.as_mut()?.flush(now, burst)
    }

    /// How long the viewer has waited, if this is its first frame.
    pub fn take_first_frame_wait(&mut self, now: Instant) -> Option<Duration> {
        self.offered.take().map(|offered| now - offered)
    }

    pub(super) fn handle_rtcp(&mut self, rtcp: &Rtcp, metrics: &Metrics, now: Instant) {
        let Some(sender) = &mut self.sender else { return };
        let source = sender.source();
        let reports = match rtcp {
            Rtcp::ReceiverReport(report) => &report.reports,
            Rtcp::SenderReport(report) => &report.reports,
            Rtcp::Nack(nack) if *nack.ssrc == source => {
                return sender.handle_nack(nack, metrics, now);
            }
            other => {
                self.wants_keyframe |= matches!(other, Rtcp::Pli(_) | Rtcp::Fir(_));
                return;
            }
        };
        if let Some(report) = reports.iter().find(|report| *report.ssrc == source) {
            sender.handle_report(report, now);
        }
    }

    pub(super) fn allow_ping(&mut self) -> bool {
        self.pings_left.checked_sub(1).map(|left| self.pings_left = left).is_some()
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

    /// Renews the allowances. Returns the link's health and the bytes sent since the last tick.
    pub(super) fn tick(
        &mut self,
        metrics: &Metrics,
        now: Instant,
        burst: &mut Burst,
    ) -> Option<(Health, u64)> {
        self.pings_left = PINGS_PER_TICK;
        let sender = self.sender.as_mut()?;
        let before = std::mem::replace(&mut self.reported_bytes, sender.bytes);
        Some((sender.tick(metrics, now, burst), sender.bytes - before))
    }
}

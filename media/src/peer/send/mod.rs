//! Sends video to one viewer: from the shared frames, encrypted straight into the outgoing burst.
//!
//! str0m runs the viewer's ICE, DTLS and data channel, and reads its RTCP. No RTP or RTCP that it
//! writes may leave, because it has the same keys and counts its nonces apart from ours.

mod history;
pub mod keys;
mod pacer;
mod packets;
mod resends;
mod srtp;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskside_protocol::Health;
use deskside_rtc_io::Burst;
use str0m::rtp::rtcp::{Nack, ReceptionReport};

use self::history::{History, MAX_PACKETS, Numbered};
use self::pacer::Pacer;
pub use self::packets::Labels;
use self::packets::Writer;
use self::resends::Resends;
pub use self::srtp::Srtp;
use super::capacity::{Capacity, Counts};
use super::estimate::{Estimator, Report};
use crate::frame::Frame;
use crate::metrics::Metrics;

/// A frame's last packet is sent twice on a lossy link, this far apart. Until the next frame,
/// which on a still page is a second away, nothing else would show the viewer that it is missing.
const REPEAT_AFTER: Duration = Duration::from_millis(15);
/// A heartbeat changes no pixel, so it is not worth repeating.
const HEARTBEAT_BYTES: usize = 24;
const PROBE_STEP: Duration = Duration::from_millis(20);
const MAX_PROBES_PER_STEP: usize = 64;

/// The pair of addresses that ICE chose.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Route {
    pub source: SocketAddr,
    pub destination: SocketAddr,
}

impl Route {
    fn push<'a>(&self, burst: &'a mut Burst, bytes: usize) -> &'a mut [u8] {
        burst.push(self.source, self.destination, bytes)
    }
}

#[derive(Debug)]
pub struct Sender {
    writer: Writer,
    history: History,
    pacer: Pacer,
    resends: Resends,
    estimator: Estimator,
    capacity: Capacity,
    /// All the video so far, without resends.
    pub bytes: u64,
    packets: u64,
    waiting_bytes: usize,
    /// The newest frame's timestamp, and when it came.
    clock: Option<(u32, Instant)>,
    repeat_at: Option<Instant>,
    ticks_unreported: u32,
    report_answered: bool,
}

impl Sender {
    pub fn new(labels: Labels, srtp: Srtp, route: Route, now: Instant) -> Self {
        let writer = Writer::new(labels, srtp, route, now);
        Self {
            capacity: Capacity::new(writer.has_resend_source()),
            writer,
            history: History::default(),
            pacer: Pacer::default(),
            resends: Resends::new(),
            estimator: Estimator::default(),
            bytes: 0,
            packets: 0,
            waiting_bytes: 0,
            clock: None,
            repeat_at: None,
            ticks_unreported: 0,
            report_answered: false,
        }
    }

    pub fn source(&self) -> u32 {
        self.writer.labels.source
    }

    pub fn is_lossy(&self, now: Instant) -> bool {
        self.resends.lately(now)
    }

    /// What was learnt of the old route says nothing of the new.
    pub fn reroute(&mut self, route: Route) {
        if std::mem::replace(&mut self.writer.route, route) != route {
            self.estimator.forget_round_trip();
            self.capacity = Capacity::new(self.writer.has_resend_source());
            self.pacer = Pacer::default();
        }
    }

    /// `first` is the sequence number of its first packet. Call [`Self::flush`] afterwards.
    pub fn queue(&mut self, frame: &Arc<Frame>, first: u64, timestamp: u32, now: Instant) {
        let alone = self.waiting_bytes == 0;
        self.waiting_bytes += frame.bytes;
        self.bytes += frame.bytes as u64;
        self.packets += frame.payloads.len() as u64;
        self.clock = Some((timestamp, now));
        self.pacer.expect(self.waiting_bytes, alone, now);
        self.resends.earn(frame.payloads.len());
        self.history.trim(now);
        self.history.push(Numbered { frame: frame.clone(), first, timestamp, at: now, missed: 0 });
        let repeats = self.is_lossy(now)
            && frame.bytes > HEARTBEAT_BYTES
            && self.writer.has_resend_source()
            && !self.capacity.is_limited();
        self.repeat_at = repeats.then(|| now + REPEAT_AFTER);
    }

    /// Writes what may leave now, and returns when there will be more.
    pub fn flush(&mut self, now: Instant, burst: &mut Burst) -> Option<Instant> {
        self.pacer.refill(now);
        while self.pacer.is_open()
            && let Some(sequence) = self.resends.pop()
        {
            self.resend(sequence, burst);
        }
        while let Some(frame) = self.history.find(self.history.next) {
            let (mut next, end) = (self.history.next, frame.end());
            while next < end && (self.pacer.is_open() || next + MAX_PACKETS < self.history.end) {
                let bytes = self.writer.packet(frame, next, burst);
                self.pacer.spend(bytes);
                self.waiting_bytes = self.waiting_bytes.saturating_sub(bytes);
                next += 1;
            }
            self.history.next = next;
            if next < end {
                self.repeat_at = self.repeat_at.map(|_| now + REPEAT_AFTER);
                return Some(Pacer::retry_at(now));
            }
        }
        if !self.resends.is_empty() {
            return Some(Pacer::retry_at(now));
        }
        if self.repeat_at.take_if(|at| *at <= now).is_some() {
            self.resend(self.history.end - 1, burst);
        }
        self.probe(now, burst).into_iter().chain(self.repeat_at).min()
    }

    pub fn handle_nack(&mut self, nack: &Nack, metrics: &Metrics, now: Instant) {
        let overflowed = self.resends.ask(nack, &mut self.history, metrics, now);
        if overflowed && !self.capacity.is_probing() {
            self.pacer.overflowed(now);
        }
        self.capacity.check_loss(self.counts(), now);
    }

    pub fn handle_report(&mut self, report: &ReceptionReport, now: Instant) {
        self.report_answered = self.writer.is_answered_by(report);
        let round_trip = self.writer.round_trip(report, now);
        let (highest_sequence, lost) = (report.max_seq, report.packets_lost);
        self.estimator.hear(Report { highest_sequence, lost, round_trip }, now);
    }

    /// Call about once a second.
    pub fn tick(&mut self, metrics: &Metrics, now: Instant, burst: &mut Burst) -> Health {
        self.history.trim(now);
        metrics.lost_to_viewers.inc_by(self.estimator.take_report().into());
        let measured = self.estimator.health(self.bytes, now);
        let queue = self.estimator.queue();
        self.resends.tick(queue.filter(|&queue| queue > Capacity::QUEUE), now);
        let fresh = queue.filter(|_| self.report_answered || !self.capacity.is_probing());
        let estimate_kbps = self.capacity.judge(measured, fresh, self.counts(), now);

        // A report times the way out only as it was then, which is good enough while all is well.
        let every = match queue {
            Some(queue) if queue > Capacity::QUEUE => 1,
            None => 1,
            _ if measured.needed_kbps > Capacity::STILL_KBPS => 2,
            _ => 5,
        };
        self.ticks_unreported += 1;
        if self.ticks_unreported >= every && !self.capacity.is_probing() {
            self.report(now, burst);
        }
        Health { estimate_kbps, ..measured }
    }

    fn report(&mut self, now: Instant, burst: &mut Burst) {
        let Some((timestamp, at)) = self.clock else { return };
        (self.ticks_unreported, self.report_answered) = (0, false);
        let timestamp = timestamp.wrapping_add(((now - at).as_micros() * 9 / 100) as u32);
        self.writer.report([timestamp, self.packets as u32, self.bytes as u32], now, burst);
    }

    fn counts(&self) -> Counts {
        Counts {
            packets: self.packets,
            missed: self.resends.missed,
            wire_bytes: self.writer.wire_bytes,
        }
    }

    fn resend(&mut self, sequence: u64, burst: &mut Burst) {
        if let Some(frame) = self.history.find(sequence) {
            self.pacer.spend(self.writer.resend(frame, sequence, burst));
        }
    }

    /// Fills the link up to the rate on trial with a packet that the viewer already has.
    fn probe(&mut self, now: Instant, burst: &mut Burst) -> Option<Instant> {
        let (goal, is_all) = self.capacity.pulse(now)?;
        if let Some(sequence) = self.history.largest()
            && let Some(frame) = self.history.find(sequence)
        {
            for _ in 0..MAX_PROBES_PER_STEP {
                if self.writer.wire_bytes >= goal {
                    break;
                }
                self.writer.resend(frame, sequence, burst);
            }
        }
        if is_all && self.writer.wire_bytes >= goal {
            self.capacity.end_pulse();
            self.report(now, burst);
            return None;
        }
        Some(now + PROBE_STEP)
    }
}

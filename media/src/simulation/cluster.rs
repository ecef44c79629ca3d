//! A shard and its crews, run in turn on one thread as the driver runs them on several.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::Instant;

use deskside_protocol::{Quality, StreamId, ViewerId};
use deskside_rtc_io::Datagram;
use str0m::net::{Protocol, Transmit};

use crate::OfferError;
use crate::metrics::Metrics;
use crate::peer::Side;
use crate::shard::{Answerer, Crew, Shard};

pub const THREADS: usize = 3;

pub struct Cluster {
    shard: Shard,
    pub crews: Vec<Crew>,
    answerer: Answerer,
    transmits: VecDeque<Transmit>,
}

impl Deref for Cluster {
    type Target = Shard;

    fn deref(&self) -> &Shard {
        &self.shard
    }
}

impl DerefMut for Cluster {
    fn deref_mut(&mut self) -> &mut Shard {
        &mut self.shard
    }
}

impl Cluster {
    pub fn new(
        max_viewers: usize,
        metrics: Arc<Metrics>,
        random: fastrand::Rng,
        now: Instant,
    ) -> Self {
        let (mut shard, crews) = Shard::new(THREADS, max_viewers, metrics, random, now);
        // So that even a few viewers are spread over the crews.
        shard.kept_together = 0;
        Self { shard, crews, answerer: Answerer::new(), transmits: VecDeque::new() }
    }

    pub fn publish(
        &mut self,
        stream: StreamId,
        offer: &str,
        candidates: &[SocketAddr],
        now: Instant,
    ) -> Result<String, OfferError> {
        self.publish_as(Side::Publisher, stream, offer, candidates, now)
    }

    pub fn publish_as(
        &mut self,
        side: Side,
        stream: StreamId,
        offer: &str,
        candidates: &[SocketAddr],
        now: Instant,
    ) -> Result<String, OfferError> {
        let negotiated = self.answerer.answer(side, offer, candidates, now)?;
        Ok(self.shard.admit_publisher(stream, side, negotiated, now))
    }

    pub fn subscribe(
        &mut self,
        stream: StreamId,
        viewer: ViewerId,
        offer: &str,
        quality: Quality,
        candidates: &[SocketAddr],
        now: Instant,
    ) -> Result<String, OfferError> {
        let negotiated = self.answerer.answer(Side::Viewer, offer, candidates, now)?;
        let answer = self.shard.admit_viewer(stream, viewer, negotiated, quality, now);
        self.exchange(now);
        answer
    }

    pub fn handle_datagram(&mut self, datagram: Datagram, now: Instant) {
        self.shard.handle_datagram(datagram, now);
        self.exchange(now);
    }

    pub fn handle_timeout(&mut self, now: Instant) {
        self.exchange(now);
        self.crews.iter_mut().for_each(|crew| while crew.run_next_timer(now) {});
        self.shard.handle_timeout(now);
        self.exchange(now);
    }

    pub fn deadline(&mut self) -> Option<Instant> {
        self.crews.iter_mut().filter_map(Crew::deadline).chain(self.shard.deadline()).min()
    }

    pub fn poll_transmit(&mut self, now: Instant) -> Option<Transmit> {
        self.exchange(now);
        while self.transmits.is_empty() && self.all().any(|crew| crew.has_frames()) {
            self.shard.send_next_frame(now);
            self.crews.iter_mut().for_each(|crew| crew.send_next_frame(now));
            self.exchange(now);
        }
        self.transmits.pop_front()
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Crew> {
        self.crews.iter_mut().chain([&mut self.shard.own])
    }

    /// Passes posts and reports to and fro until none is left, and takes what the crews sent.
    pub fn exchange(&mut self, now: Instant) {
        loop {
            if let Some((index, post)) = self.shard.poll_post() {
                post.hand_to(&mut self.crews[index], now);
            } else if let Some(report) = self.crews.iter_mut().find_map(|c| c.reports.pop_front()) {
                self.shard.handle_report(report, now);
            } else {
                break;
            }
        }
        for crew in self.crews.iter_mut().rev().chain([&mut self.shard.own]) {
            for run in crew.burst.runs() {
                self.transmits.extend(run.datagrams().map(|datagram| Transmit {
                    proto: Protocol::Udp,
                    source: run.source,
                    destination: run.destination,
                    contents: datagram.to_vec().into(),
                }));
            }
            crew.burst.clear();
        }
    }
}

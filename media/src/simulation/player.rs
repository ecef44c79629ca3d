//! A viewer that decodes what it gets, and fails the test on any picture that was never sent.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use deskside_arbiter::quality::Tier;
use deskside_protocol::channel::ToViewer;
use deskside_protocol::{Quality, ViewerId};
use openh264::decoder::Decoder;
use str0m::media::{KeyframeRequestKind, MediaData};
use str0m::rtp::Extension;
use str0m::{Event, Rtc};
use str0m_netem::NetemConfig;

use super::endpoint::Endpoint;
use super::node::{Originals, hash_pixels};

const ASK_EVERY: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Copy)]
pub struct Shown {
    pub layer: Quality,
    pub picture: u64,
    pub at: Instant,
    pub timestamp: u64,
    pub sequence: u64,
}

pub struct Player {
    pub id: ViewerId,
    pub endpoint: Endpoint,
    pub shown: Vec<Shown>,
    /// Frames that could not be decoded, because one before them was lost for good.
    pub skipped: u32,
    pub messages: Vec<ToViewer>,
    /// What the server would keep for this viewer.
    pub tier: Tier,
    pub tier_changes: Vec<(Quality, Instant)>,
    decoder: Decoder,
    in_step: bool,
    asked: Option<Instant>,
}

impl Player {
    pub fn new(
        quality: Quality,
        resends: bool,
        address: SocketAddr,
        links: [NetemConfig; 2],
        now: Instant,
    ) -> (Self, String) {
        let mut config = Rtc::builder().clear_codecs().set_extension(12, Extension::PlayoutDelay);
        // Not the publisher's payload types, nor its profile.
        config.codec_config().add_h264(102.into(), resends.then(|| 103.into()), true, 0x42001f);
        let (endpoint, offer) = Endpoint::new(config.build(now), None, address, links, now);
        let player = Self {
            id: ViewerId::generate(),
            endpoint,
            shown: Vec::new(),
            skipped: 0,
            messages: Vec::new(),
            tier: Tier::new(quality),
            tier_changes: Vec::new(),
            decoder: Decoder::new().unwrap(),
            in_step: false,
            asked: None,
        };
        (player, offer)
    }

    /// The layer and number of the picture on screen.
    pub fn showing(&self) -> Option<(Quality, u64)> {
        self.shown.last().map(|shown| (shown.layer, shown.picture))
    }

    /// The layers that it has shown, in order.
    pub fn layers(&self) -> Vec<Quality> {
        self.shown.chunk_by(|a, b| a.layer == b.layer).map(|run| run[0].layer).collect()
    }

    pub fn longest_freeze(&self) -> Duration {
        self.shown.windows(2).map(|pair| pair[1].at - pair[0].at).max().unwrap()
    }

    pub fn ask_for_keyframe(&mut self) {
        let mut api = self.endpoint.rtc.direct_api();
        let stream = api.stream_rx_by_mid(self.endpoint.mid, None).unwrap();
        stream.request_keyframe(KeyframeRequestKind::Pli);
    }

    pub fn step(&mut self, originals: &Originals, now: Instant) {
        let mut events = self.endpoint.step(now);
        while !events.is_empty() {
            for event in events {
                match event {
                    Event::MediaData(frame) => self.decode(&frame, originals, now),
                    Event::ChannelData(data) => {
                        self.messages.push(serde_json::from_slice(&data.data).unwrap());
                    }
                    _ => {}
                }
            }
            events = self.endpoint.step(now);
        }
    }

    fn decode(&mut self, frame: &MediaData, originals: &Originals, now: Instant) {
        let delay = [frame.ext_vals.play_delay_min, frame.ext_vals.play_delay_max];
        assert_eq!(delay.map(|delay| delay.map(|delay| delay.numer())), [Some(0); 2]);
        assert_eq!(*frame.pt, 102);

        let starts_with_sps = frame.data.get(4).is_some_and(|header| header & 0x1f == 7);
        self.in_step = starts_with_sps || (self.in_step && frame.contiguous);
        if !self.in_step {
            self.skipped += 1;
            if self.asked.is_none_or(|asked| now >= asked + ASK_EVERY) {
                self.asked = Some(now);
                self.ask_for_keyframe();
            }
            return;
        }
        let decoded = self.decoder.decode(&frame.data).expect("a corrupt frame").unwrap();
        let &(layer, picture) = originals.get(&hash_pixels(&decoded)).expect("a corrupt picture");
        let (timestamp, sequence) = (frame.time.numer(), **frame.seq_range.end());
        assert!(self.shown.last().is_none_or(|last| last.timestamp < timestamp));
        self.shown.push(Shown { layer, picture, at: now, timestamp, sequence });
    }
}

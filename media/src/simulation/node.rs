//! A publisher that encodes real H.264, and behaves as a node does.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use deskside_protocol::channel::{FromPublisher, FromViewer, ToPublisher, ToViewer};
use deskside_protocol::control::Epoch;
use deskside_protocol::{PerQuality, Quality, ViewerId};
use openh264::OpenH264API;
use openh264::decoder::{DecodedYUV, Decoder};
use openh264::encoder::{Encoder, EncoderConfig, QpRange, RateControlMode};
use openh264::formats::{YUVBuffer, YUVSource};
use str0m::media::{Rid, Simulcast, SimulcastLayer};
use str0m::rtp::RtpWrite;
use str0m::{Event, Rtc};
use str0m_netem::NetemConfig;

use super::endpoint::Endpoint;

const FRAME_EVERY: Duration = Duration::from_millis(125);
const HEARTBEAT_EVERY: Duration = Duration::from_secs(1);
const PAYLOAD_BYTES: usize = 1100;
/// With noise for a picture: about 800, 450 and 100 kbit/s.
const SIZES: PerQuality<(usize, usize)> = PerQuality([(160, 128), (128, 96), (64, 48)]);
/// Each layer wraps within seconds.
pub const FIRST_SEQUENCE: u64 = 65_490;

/// What a flawless decoder shows: the layer and number of each picture, by its pixels' hash.
pub type Originals = HashMap<u64, (Quality, u64)>;

pub fn hash_pixels(picture: &DecodedYUV) -> u64 {
    let mut hasher = DefaultHasher::new();
    let (width, height) = picture.dimensions();
    for row in picture.y().chunks(picture.strides().0).take(height) {
        row[..width].hash(&mut hasher);
    }
    hasher.finish()
}

pub struct Track {
    encoder: Encoder,
    decoder: Decoder,
    pub sequence: u64,
    /// The layers' clocks are unrelated, and one wraps at once.
    timestamp_offset: u32,
    keyframe_due: bool,
    sent: Option<(u64, Instant)>,
    pub keyframes: u32,
    pub requests: u32,
}

pub struct Received {
    pub viewer: ViewerId,
    pub epoch: Option<Epoch>,
    pub message: FromViewer,
    pub at: Instant,
}

pub struct Node {
    pub endpoint: Endpoint,
    pub tracks: PerQuality<Track>,
    pub demand: Vec<Quality>,
    pub picture: u64,
    pub still: bool,
    pub pings: u32,
    pub inputs: Vec<Received>,
    epoch: Instant,
    next_frame: Instant,
}

impl Node {
    pub fn new(address: SocketAddr, links: [NetemConfig; 2], now: Instant) -> (Self, String) {
        let mut config = Rtc::builder().set_rtp_mode(true).clear_codecs();
        config.codec_config().add_h264(108.into(), Some(109.into()), true, 0x42e01f);
        let mut layers = Simulcast::new();
        for layer in Quality::ALL {
            layers.add_send_layer(SimulcastLayer::new(layer.as_str()));
        }
        let (endpoint, offer) = Endpoint::new(config.build(now), Some(layers), address, links, now);
        let config = EncoderConfig::new()
            .rate_control_mode(RateControlMode::Off)
            .qp(QpRange::new(26, 26))
            .skip_frames(false)
            .scene_change_detect(false);
        let tracks = PerQuality::from_fn(|layer| Track {
            encoder: Encoder::with_api_config(OpenH264API::from_source(), config).unwrap(),
            decoder: Decoder::new().unwrap(),
            sequence: FIRST_SEQUENCE,
            timestamp_offset: u32::MAX - 200_000 - layer as u32 * 1_000_000_000,
            keyframe_due: false,
            sent: None,
            keyframes: 0,
            requests: 0,
        });
        let (demand, epoch, next_frame) = (Vec::new(), now, now);
        let node = Self {
            endpoint,
            tracks,
            demand,
            picture: 0,
            still: false,
            pings: 0,
            inputs: Vec::new(),
            epoch,
            next_frame,
        };
        (node, offer)
    }

    pub fn accept(&mut self, answer: &str) {
        self.endpoint.accept(answer);
        for layer in Quality::ALL {
            let mut api = self.endpoint.rtc.direct_api();
            let stream = api.stream_tx_by_mid(self.endpoint.mid, Some(Rid::from(layer.as_str())));
            stream.unwrap().set_rtx_cache(2048, Duration::from_secs(3), None);
        }
    }

    pub fn deadline(&self) -> Instant {
        self.endpoint.deadline().min(self.next_frame)
    }

    pub fn step(&mut self, originals: &mut Originals, now: Instant) {
        for event in self.endpoint.step(now) {
            match event {
                Event::ChannelData(data) => {
                    self.handle(serde_json::from_slice(&data.data).unwrap(), now)
                }
                Event::KeyframeRequest(request) => {
                    let track = &mut self.tracks[request.rid.unwrap().parse::<Quality>().unwrap()];
                    track.requests += 1;
                    track.keyframe_due = true;
                }
                _ => {}
            }
        }
        if now >= self.next_frame {
            self.next_frame = now + FRAME_EVERY;
            self.picture += u64::from(!self.still);
            for layer in self.demand.clone() {
                self.encode(layer, originals, now);
            }
        }
        assert!(self.endpoint.step(now).is_empty());
    }

    pub fn tell(&mut self, message: &FromPublisher) {
        self.endpoint.say(&serde_json::to_vec(message).unwrap());
    }

    pub fn write(&mut self, layer: Quality, payload: &[u8], marker: bool, now: Instant) {
        let track = &mut self.tracks[layer];
        let ticks = (now - self.epoch).as_millis() as u32 * 90;
        let timestamp = track.timestamp_offset.wrapping_add(ticks);
        let packet = RtpWrite::new(108.into(), track.sequence.into(), timestamp, now, payload);
        track.sequence += 1;
        let mut api = self.endpoint.rtc.direct_api();
        let stream = api.stream_tx_by_mid(self.endpoint.mid, Some(Rid::from(layer.as_str())));
        stream.unwrap().write_rtp(packet.marker(marker).nackable(true));
    }

    fn handle(&mut self, message: ToPublisher, now: Instant) {
        match message {
            ToPublisher::Demand { layers } => {
                for &layer in layers.iter().filter(|layer| !self.demand.contains(layer)) {
                    self.tracks[layer].keyframe_due = true;
                }
                self.demand = layers;
            }
            ToPublisher::Viewer { viewer, message: FromViewer::Ping { id }, .. } => {
                self.pings += 1;
                self.tell(&FromPublisher::Viewer { viewer, message: ToViewer::Pong { id } });
            }
            ToPublisher::Viewer { viewer, epoch, message } => {
                self.inputs.push(Received { viewer, epoch, message, at: now });
            }
        }
    }

    fn encode(&mut self, layer: Quality, originals: &mut Originals, now: Instant) {
        let track = &mut self.tracks[layer];
        let fresh = |(picture, at)| picture == self.picture && now < at + HEARTBEAT_EVERY;
        if std::mem::take(&mut track.keyframe_due) {
            track.encoder.force_intra_frame();
            track.keyframes += 1;
        } else if track.sent.is_some_and(fresh) {
            return;
        }
        track.sent = Some((self.picture, now));

        let (width, height) = SIZES[layer];
        let mut planes = vec![128; width * height * 3 / 2];
        fastrand::Rng::with_seed(self.picture).fill(&mut planes[..width * height]);
        let picture = YUVBuffer::from_vec(planes, width, height);
        let frame = track.encoder.encode(&picture).unwrap().to_vec();
        let decoded = track.decoder.decode(&frame).unwrap().unwrap();
        originals.insert(hash_pixels(&decoded), (layer, self.picture));

        let payloads: Vec<_> = openh264::nal_units(&frame).flat_map(packetize).collect();
        for (index, payload) in payloads.iter().enumerate() {
            self.write(layer, payload, index + 1 == payloads.len(), now);
        }
    }
}

/// One unit with its start code, as a single packet or as fragments (RFC 6184, section 5.8).
fn packetize(unit: &[u8]) -> Vec<Vec<u8>> {
    let start = unit.iter().position(|&byte| byte == 1).unwrap() + 1;
    let end = unit.iter().rposition(|&byte| byte != 0).unwrap() + 1;
    let unit = &unit[start..end];
    if unit.len() <= PAYLOAD_BYTES {
        return vec![unit.to_vec()];
    }
    let parts = unit[1..].chunks(PAYLOAD_BYTES);
    let last = parts.len() - 1;
    let fragment = |(index, part)| {
        let flags = u8::from(index == 0) << 7 | u8::from(index == last) << 6;
        [&[unit[0] & 0xe0 | 28, flags | unit[0] & 0x1f][..], part].concat()
    };
    parts.enumerate().map(fragment).collect()
}

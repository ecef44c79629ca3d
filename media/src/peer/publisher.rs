//! What is particular to a publisher's connection: receiving video, and sending it input.

use deskside_protocol::{PerQuality, Quality};
use str0m::Rtc;
use str0m::media::{KeyframeRequestKind, Rid};
use str0m::rtp::RtpPacket;
use str0m::stats::MediaIngressStats;

use super::inputs::Inputs;
use super::offer::Video;
use crate::frame::Packet;
use crate::metrics::Metrics;

#[derive(Debug, Default)]
pub struct Publisher {
    nacks: PerQuality<u64>,
    pub(super) inputs: Inputs,
}

impl Publisher {
    pub(super) fn read(rtc: &mut Rtc, packet: RtpPacket) -> Option<(Quality, Packet)> {
        // A sender may stop naming the layer once its source is known.
        let layer = rtc.direct_api().stream_rx(&packet.header.ssrc)?.rid()?.parse().ok()?;
        let packet = Packet {
            source: *packet.header.ssrc,
            sequence: *packet.seq_no,
            timestamp: packet.header.timestamp,
            ends_frame: packet.header.marker,
            payload: packet.payload,
        };
        Some((layer, packet))
    }

    /// Returns false if nothing has come on the layer yet, so that it has no source to ask.
    pub(super) fn request_keyframe(rtc: &mut Rtc, video: Video, layer: Quality) -> bool {
        let mut api = rtc.direct_api();
        let stream = api.stream_rx_by_mid(video.mid, Some(Rid::from(layer.as_str())));
        stream.map(|stream| stream.request_keyframe(KeyframeRequestKind::Pli)).is_some()
    }

    pub(super) fn handle_stats(&mut self, stats: &MediaIngressStats, metrics: &Metrics) {
        if let Some(layer) = stats.rid.and_then(|rid| rid.parse::<Quality>().ok()) {
            let before = std::mem::replace(&mut self.nacks[layer], stats.nacks);
            metrics.nacks.inc_by(stats.nacks.saturating_sub(before));
        }
    }
}

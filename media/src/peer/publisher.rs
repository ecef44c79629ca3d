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
use crate::stream::is_h264;

#[derive(Debug)]
pub struct Publisher {
    /// What it calls each layer. With no simulcast, its one layer is Sharp and has no name.
    rids: PerQuality<Option<Rid>>,
    is_external: bool,
    /// Whether it answers a NACK even with no stream for resends, as OBS does.
    resends: bool,
    nacks: PerQuality<u64>,
    /// Packets of another codec, since they were last counted.
    foreign: u64,
    pub(super) inputs: Inputs,
}

/// A node.
impl Default for Publisher {
    fn default() -> Self {
        let rids = PerQuality::from_fn(|layer| Some(layer.as_str().into()));
        Self { is_external: false, ..Self::external(rids, false) }
    }
}

impl Publisher {
    pub(super) fn external(rids: PerQuality<Option<Rid>>, resends: bool) -> Self {
        let (nacks, foreign, inputs) = Default::default();
        Self { rids, is_external: true, resends, nacks, foreign, inputs }
    }

    pub(super) fn read(&mut self, rtc: &mut Rtc, packet: RtpPacket) -> Option<(Quality, Packet)> {
        // A sender may stop naming the layer once its source is known.
        let mut api = rtc.direct_api();
        let stream = api.stream_rx(&packet.header.ssrc)?;
        let layer = self.layer(stream.rid())?;
        if self.resends {
            stream.suppress_nack(false);
        }
        if self.is_external && !is_h264(&packet.payload) {
            self.foreign += 1;
            return None;
        }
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
    pub(super) fn request_keyframe(&self, rtc: &mut Rtc, video: Video, layer: Quality) -> bool {
        let (mut api, rid) = (rtc.direct_api(), self.rids[layer]);
        let stream =
            api.stream_rx_by_mid(video.mid, rid).filter(|_| self.layer(rid) == Some(layer));
        stream.map(|stream| stream.request_keyframe(KeyframeRequestKind::Pli)).is_some()
    }

    pub(super) fn handle_stats(&mut self, stats: &MediaIngressStats, metrics: &Metrics) {
        metrics.dropped.not_h264.inc_by(std::mem::take(&mut self.foreign));
        if let Some(layer) = self.layer(stats.rid) {
            let before = std::mem::replace(&mut self.nacks[layer], stats.nacks);
            metrics.nacks.inc_by(stats.nacks.saturating_sub(before));
        }
    }

    fn layer(&self, rid: Option<Rid>) -> Option<Quality> {
        match rid {
            None => self.rids[Quality::Sharp].is_none().then_some(Quality::Sharp),
            named => Quality::ALL.into_iter().find(|&layer| self.rids[layer] == named),
        }
    }
}

//! One WebRTC connection, to a publisher or a viewer.

mod estimate;
mod inputs;
mod messages;
mod offer;
mod publisher;
mod resend;
mod rewriter;
mod viewer;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskside_protocol::channel::{FromPublisher, FromViewer, LABEL};
use deskside_protocol::{Health, Quality, StreamId, ViewerId};
use deskside_rtc_io::Outbox;
use str0m::channel::ChannelId;
use str0m::net::Transmit;
use str0m::rtp::RawPacket;
use str0m::rtp::rtcp::Rtcp;
use str0m::{Event, Input, Output, Rtc};

pub use self::inputs::Stamp;
use self::offer::Video;
pub use self::offer::{Negotiated, Side, negotiate};
pub use self::publisher::Publisher;
pub use self::rewriter::Rewriter;
pub use self::viewer::Viewer;
use crate::Gone;
use crate::frame::{Frame, Packet};
use crate::metrics::Metrics;
use crate::stream::Timing;

const TICK: Duration = Duration::from_secs(1);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);
/// A live peer sends ICE checks and reports every few seconds, even from a hidden tab.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection whose timer never moves on must not hold the thread.
const MAX_TIMEOUTS_IN_A_ROW: u32 = 4;

#[derive(Debug)]
pub enum Role {
    Publisher(Box<Publisher>),
    Viewer(Box<Viewer>),
}

/// What a connection has to say, in terms that name no transport.
#[derive(Debug)]
pub enum Signal {
    Connected,
    ChannelOpen,
    Packet(Quality, Packet),
    FromPublisher(FromPublisher),
    FromViewer(ViewerId, FromViewer),
    KeyframeWanted,
    Health(ViewerId, Health, u64),
}

/// Call [`Peer::drain`] after every other call.
pub struct Peer {
    pub stream: StreamId,
    pub role: Role,
    rtc: Rtc,
    video: Video,
    channel: Option<ChannelId>,
    outbox: Outbox,
    connected: bool,
    /// When it is given up, unless it connects or is heard from.
    expires: Instant,
    tick_at: Instant,
    metrics: Arc<Metrics>,
}

impl Peer {
    pub fn new(
        stream: StreamId,
        role: Role,
        mut rtc: Rtc,
        video: Video,
        metrics: Arc<Metrics>,
        now: Instant,
    ) -> Self {
        if let Role::Viewer(_) = role {
            Viewer::prepare(&mut rtc, video);
        }
        let (expires, tick_at) = (now + HANDSHAKE_TIMEOUT, now + TICK);
        Self {
            stream,
            role,
            rtc,
            video,
            channel: None,
            outbox: Outbox::default(),
            connected: false,
            expires,
            tick_at,
            metrics,
        }
    }

    pub fn username(&mut self) -> String {
        self.rtc.direct_api().local_ice_credentials().ufrag
    }

    pub fn is_connected(&self) -> bool {
        self.connected
    }

    /// Whether an ICE check is signed with this connection's password.
    pub fn accepts(&self, check: &Input) -> bool {
        self.rtc.accepts(check)
    }

    pub fn receive(&mut self, input: Input, now: Instant) {
        // Anyone can forge a source address, so an unreadable datagram ends nothing.
        if self.rtc.handle_input(input).is_err() {
            self.metrics.dropped.stray_datagram.inc();
        } else if self.connected {
            self.expires = now + SILENCE_TIMEOUT;
        }
    }

    pub fn send_frame(&mut self, frame: &Frame, timing: Timing, now: Instant) {
        let Role::Viewer(viewer) = &mut self.role else { return };
        viewer.write(&mut self.rtc, self.video, frame, timing, now);
        if let Some(wait) = viewer.take_first_frame_wait(now) {
            self.metrics.first_frame.observe(wait.as_secs_f64());
        }
    }

    pub fn request_keyframe(&mut self, layer: Quality) {
        if Publisher::request_keyframe(&mut self.rtc, self.video, layer) {
            self.metrics.keyframe_requests[layer].inc();
        }
    }

    /// Says goodbye, so that the other end need not wait for a timeout.
    pub fn close(&mut self) {
        if self.rtc.close().is_err() {
            self.rtc.disconnect();
        }
    }

    /// Does all that is due, and returns when there will be more.
    pub fn drain(
        &mut self,
        now: Instant,
        transmits: &mut VecDeque<Transmit>,
        mut signal: impl FnMut(Signal),
    ) -> Result<Instant, Gone> {
        let mut timeouts = 0;
        let rtc_at = loop {
            match self.rtc.poll_output().map_err(failed)? {
                Output::Transmit(transmit) if self.may_send(&transmit) => {
                    transmits.push_back(transmit);
                }
                Output::Transmit(_) => {}
                Output::Event(Event::RawPacket(packet)) => {
                    if let (Role::Viewer(viewer), RawPacket::RtcpRx(Rtcp::Nack(nack))) =
                        (&mut self.role, *packet)
                    {
                        transmits.extend(viewer.resend(&nack, &self.metrics));
                    }
                }
                Output::Event(event) => self.handle(event, now)?.into_iter().for_each(&mut signal),
                Output::Timeout(_) if !self.rtc.is_alive() => return Err(Gone::Closed),
                Output::Timeout(_) if self.flush_messages(now) => {}
                Output::Timeout(at) if at > now => break at,
                Output::Timeout(_) if timeouts == MAX_TIMEOUTS_IN_A_ROW => {
                    break now + Duration::from_millis(1);
                }
                Output::Timeout(_) => {
                    timeouts += 1;
                    self.rtc.handle_input(Input::Timeout(now)).map_err(failed)?;
                }
            }
        };
        if now >= self.expires {
            return Err(if self.connected { Gone::Lost } else { Gone::NeverConnected });
        }
        let ticks = now >= self.tick_at;
        if ticks {
            self.tick_at = now + TICK;
        }
        if let (Role::Viewer(viewer), true) = (&mut self.role, self.connected) {
            if ticks {
                let (health, bytes) = viewer.tick(now);
                signal(Signal::Health(viewer.id, health, bytes));
            }
            if viewer.take_keyframe_request(now) {
                signal(Signal::KeyframeWanted);
            }
        }
        let wake = rtc_at.min(self.tick_at).min(self.expires);
        Ok(self.input_deadline(now).map_or(wake, |at| at.min(wake)))
    }

    fn may_send(&mut self, transmit: &Transmit) -> bool {
        match &mut self.role {
            Role::Viewer(viewer) => viewer.may_send(transmit, self.video, &self.metrics),
            Role::Publisher(_) => true,
        }
    }

    fn handle(&mut self, event: Event, now: Instant) -> Result<Option<Signal>, Gone> {
        match (event, &mut self.role) {
            (Event::RtpPacket(packet), Role::Publisher(_)) => {
                let read = Publisher::read(&mut self.rtc, packet);
                return Ok(read.map(|(layer, packet)| Signal::Packet(layer, packet)));
            }
            (Event::Connected, _) => {
                self.connected = true;
                self.expires = now + SILENCE_TIMEOUT;
                return Ok(Some(Signal::Connected));
            }
            (Event::Closed, _) => return Err(Gone::Closed),
            (Event::ChannelOpen(id, label), _) if label == LABEL && self.channel.is_none() => {
                self.channel = Some(id);
                return Ok(Some(Signal::ChannelOpen));
            }
            (Event::ChannelClose(id), _) if self.channel == Some(id) => self.channel = None,
            (Event::ChannelData(message), _) if self.channel == Some(message.id) => {
                return Ok(self.read_message(&message.data));
            }
            (Event::ChannelData(_), _) => self.metrics.dropped.unreadable_message.inc(),
            (Event::KeyframeRequest(_), Role::Viewer(viewer)) => viewer.want_keyframe(),
            (Event::MediaEgressStats(stats), Role::Viewer(viewer)) => {
                viewer.handle_stats(&stats, &self.metrics);
            }
            (Event::MediaIngressStats(stats), Role::Publisher(publisher)) => {
                publisher.handle_stats(&stats, &self.metrics);
            }
            _ => {}
        }
        Ok(None)
    }
}

fn failed(error: str0m::RtcError) -> Gone {
    tracing::debug!(%error, "a connection failed");
    Gone::Failed
}

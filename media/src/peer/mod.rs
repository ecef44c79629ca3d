//! One WebRTC connection, to a publisher or a viewer.

mod capacity;
mod estimate;
mod inputs;
mod messages;
mod offer;
mod publisher;
mod rewriter;
mod send;
mod viewer;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskside_protocol::channel::{FromPublisher, FromViewer, LABEL};
use deskside_protocol::{Health, Quality, ViewerId};
use deskside_rtc_io::{Burst, Outbox};
use str0m::channel::ChannelId;
use str0m::rtp::RawPacket;
use str0m::{Candidate, Event, IceCreds, Input, Output, Rtc};

pub use self::inputs::Stamp;
pub use self::offer::{Negotiated, Side, Video, negotiate};
pub use self::publisher::Publisher;
pub use self::rewriter::Rewriter;
use self::send::keys;
pub use self::viewer::{Viewer, for_viewer};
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
    pub role: Role,
    /// Boxed, because it is large and a frame goes to a viewer without touching it.
    rtc: Box<Rtc>,
    /// When `rtc` is next due, or `None` if it was given something since it was polled.
    rtc_at: Option<Instant>,
    video: Video,
    channel: Option<ChannelId>,
    outbox: Outbox,
    connected: bool,
    announced: bool,
    /// When it is given up, unless it connects or is heard from.
    expires: Instant,
    tick_at: Instant,
    metrics: Arc<Metrics>,
}

impl Peer {
    pub fn new(
        mut role: Role,
        mut rtc: Rtc,
        video: Video,
        metrics: Arc<Metrics>,
        now: Instant,
    ) -> Self {
        if let Role::Viewer(viewer) = &mut role {
            viewer.prepare(&mut rtc, video);
        }
        let (expires, tick_at) = (now + HANDSHAKE_TIMEOUT, now + TICK);
        Self {
            role,
            rtc: Box::new(rtc),
            rtc_at: None,
            video,
            channel: None,
            outbox: Outbox::default(),
            connected: false,
            announced: false,
            expires,
            tick_at,
            metrics,
        }
    }

    pub fn username(&mut self) -> String {
        self.rtc.direct_api().local_ice_credentials().ufrag
    }

    pub fn is_connected(&self) -> bool {
        self.announced
    }

    /// Whether an ICE check is signed with this connection's password.
    pub fn accepts(&self, check: &Input) -> bool {
        self.rtc.accepts(check)
    }

    pub fn receive(&mut self, input: Input, now: Instant) {
        self.rtc_at = None;
        // Anyone can forge a source address, so an unreadable datagram ends nothing.
        if self.rtc.handle_input(input).is_err() {
            self.metrics.dropped.stray_datagram.inc();
        } else if self.connected {
            self.expires = now + SILENCE_TIMEOUT;
        }
    }

    /// Takes the far end's new credentials, and returns ours. Video stays on the old route until
    /// a new one is nominated.
    pub fn restart_ice(
        &mut self,
        remote: IceCreds,
        candidates: &[SocketAddr],
        now: Instant,
    ) -> IceCreds {
        let local = IceCreds::new();
        self.rtc.direct_api().set_local_ice_credentials(local.clone());
        self.rtc.direct_api().set_remote_ice_credentials(remote);
        for host in candidates.iter().filter_map(|&address| Candidate::host(address, "udp").ok()) {
            self.rtc.add_local_candidate(host);
        }
        self.rtc_at = None;
        if self.connected {
            self.expires = now + SILENCE_TIMEOUT;
        }
        local
    }

    /// Writes as much of it as may leave now. [`Self::drain`] writes the rest in time.
    pub fn send_frame(
        &mut self,
        frame: &Arc<Frame>,
        timing: Timing,
        now: Instant,
        burst: &mut Burst,
    ) {
        let Role::Viewer(viewer) = &mut self.role else { return };
        viewer.queue(frame, timing, now);
        viewer.flush(now, burst);
        if let Some(wait) = viewer.take_first_frame_wait(now) {
            self.metrics.first_frame.observe(wait.as_secs_f64());
        }
    }

    pub fn request_keyframe(&mut self, layer: Quality) {
        let Role::Publisher(publisher) = &self.role else { return };
        if publisher.request_keyframe(&mut self.rtc, self.video, layer) {
            self.metrics.keyframe_requests[layer].inc();
        }
    }

    /// Says goodbye, so that the other end need not wait for a timeout.
    pub fn close(&mut self) {
        self.rtc_at = None;
        if self.rtc.close().is_err() {
            self.rtc.disconnect();
        }
    }

    /// Does all that is due, and returns when there will be more.
    pub fn drain(
        &mut self,
        now: Instant,
        burst: &mut Burst,
        mut signal: impl FnMut(Signal),
    ) -> Result<Instant, Gone> {
        if self.is_ready_to_announce() {
            self.announced = true;
            signal(Signal::Connected);
        }
        let rtc_at = match (&self.role, self.rtc_at) {
            (Role::Viewer(_), Some(at)) if at > now => at,
            _ => self.poll(now, burst, &mut signal)?,
        };
        self.rtc_at = Some(rtc_at);
        if now >= self.expires {
            return Err(if self.connected { Gone::Lost } else { Gone::NeverConnected });
        }
        // The handshake's last datagram must leave first, or the far end has no keys for the video.
        if self.is_ready_to_announce() {
            return Ok(now);
        }
        let ticks = now >= self.tick_at;
        if ticks {
            self.tick_at = now + TICK;
        }
        let more_at = match &mut self.role {
            Role::Publisher(_) => self.input_deadline(now),
            Role::Viewer(_) if !self.announced => None,
            Role::Viewer(viewer) => {
                if ticks && let Some((health, bytes)) = viewer.tick(&self.metrics, now, burst) {
                    signal(Signal::Health(viewer.id, health, bytes));
                }
                if viewer.take_keyframe_request(now) {
                    signal(Signal::KeyframeWanted);
                }
                viewer.flush(now, burst)
            }
        };
        let wake = rtc_at.min(self.tick_at).min(self.expires);
        Ok(more_at.map_or(wake, |at| at.min(wake)))
    }

    /// Runs str0m until it has nothing more, and returns when it is next due.
    fn poll(
        &mut self,
        now: Instant,
        burst: &mut Burst,
        signal: &mut impl FnMut(Signal),
    ) -> Result<Instant, Gone> {
        // SCTP times its retries from the last time that it was told, which may be long ago.
        if !self.outbox.is_empty() {
            self.rtc.handle_input(Input::Timeout(now)).map_err(failed)?;
        }
        let (mut timeouts, mut asked_for_route) = (0, false);
        loop {
            let (output, keys) = keys::agreed_during(|| self.rtc.poll_output());
            let output = output.map_err(failed)?;
            if let (Role::Viewer(viewer), Some(keys)) = (&mut self.role, keys) {
                viewer.start(*keys, now);
            }
            match output {
                Output::Transmit(transmit) => {
                    let copies = match &mut self.role {
                        Role::Viewer(viewer) => viewer.copies(&transmit, now),
                        Role::Publisher(_) => 1,
                    };
                    (0..copies).for_each(|_| burst.push_transmit(&transmit));
                }
                Output::Event(event) => self.handle(event, now)?.into_iter().for_each(&mut *signal),
                Output::Timeout(_) if !self.rtc.is_alive() => return Err(Gone::Closed),
                Output::Timeout(_) if self.flush_messages(now) => {}
                Output::Timeout(at) if at > now => match &self.role {
                    Role::Viewer(viewer) if !asked_for_route => {
                        asked_for_route = true;
                        viewer.ask_for_route(&mut self.rtc);
                    }
                    _ => return Ok(at),
                },
                Output::Timeout(_) if timeouts == MAX_TIMEOUTS_IN_A_ROW => {
                    return Ok(now + Duration::from_millis(1));
                }
                Output::Timeout(_) => {
                    timeouts += 1;
                    self.rtc.handle_input(Input::Timeout(now)).map_err(failed)?;
                }
            }
        }
    }

    /// The keys may come a moment after the handshake ends, and no frame can leave without them.
    fn is_ready_to_announce(&self) -> bool {
        let lacks_keys = || matches!(&self.role, Role::Viewer(viewer) if !viewer.can_send());
        !self.announced && self.connected && !lacks_keys()
    }

    fn handle(&mut self, event: Event, now: Instant) -> Result<Option<Signal>, Gone> {
        match (event, &mut self.role) {
            (Event::RtpPacket(packet), Role::Publisher(publisher)) => {
                let read = publisher.read(&mut self.rtc, packet);
                return Ok(read.map(|(layer, packet)| Signal::Packet(layer, packet)));
            }
            (Event::Connected, _) => {
                self.connected = true;
                self.expires = now + SILENCE_TIMEOUT;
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
            (Event::RawPacket(packet), Role::Viewer(viewer)) => {
                if let RawPacket::RtcpRx(rtcp) = &*packet {
                    viewer.handle_rtcp(rtcp, &self.metrics, now);
                }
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

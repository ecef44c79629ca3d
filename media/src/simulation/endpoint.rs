//! The far end of one connection, and its link to the SFU.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use deskside_protocol::channel::LABEL;
use deskside_rtc_io::Datagram;
use str0m::change::{SdpAnswer, SdpPendingOffer};
use str0m::channel::ChannelId;
use str0m::media::{Direction, MediaKind, Mid, Simulcast};
use str0m::{Candidate, Event, Input, Output, Rtc};
use str0m_netem::{Netem, NetemConfig};

use super::SFU;

/// One direction of a link.
pub struct Wire {
    netem: Netem<Vec<u8>>,
    pub bytes: usize,
}

impl Wire {
    pub fn set(&mut self, config: NetemConfig) {
        self.netem.set_config(config);
    }

    pub fn send(&mut self, datagram: Vec<u8>, now: Instant) {
        self.bytes += datagram.len();
        self.netem.handle_input(str0m_netem::Input::Packet(now, datagram));
    }

    pub fn receive(&mut self, now: Instant) -> Option<Vec<u8>> {
        self.netem.handle_input(str0m_netem::Input::Timeout(now));
        match self.netem.poll_output()? {
            str0m_netem::Output::Packet(datagram) => Some(datagram),
            str0m_netem::Output::Timeout(_) => None,
        }
    }
}

pub struct Endpoint {
    pub rtc: Rtc,
    pub mid: Mid,
    pub address: SocketAddr,
    pub up: Wire,
    pub down: Wire,
    pub closed: bool,
    channel: ChannelId,
    pending: Option<SdpPendingOffer>,
    wake: Instant,
}

impl Endpoint {
    /// Also returns the offer.
    pub fn new(
        mut rtc: Rtc,
        simulcast: Option<Simulcast>,
        address: SocketAddr,
        links: [NetemConfig; 2],
        now: Instant,
    ) -> (Self, String) {
        rtc.add_local_candidate(Candidate::host(address, "udp").unwrap());
        let direction = if simulcast.is_some() { Direction::SendOnly } else { Direction::RecvOnly };
        let mut change = rtc.sdp_api();
        let mid = change.add_media(MediaKind::Video, direction, None, None, simulcast);
        let channel = change.add_channel(LABEL.into());
        let (offer, pending) = change.apply().unwrap();
        let [up, down] = links.map(|config| Wire { netem: Netem::new(config), bytes: 0 });
        let pending = Some(pending);
        let endpoint =
            Self { rtc, mid, address, up, down, closed: false, channel, pending, wake: now };
        (endpoint, offer.to_sdp_string())
    }

    pub fn accept(&mut self, answer: &str) {
        let answer = SdpAnswer::from_sdp_string(answer).unwrap();
        self.rtc.sdp_api().accept_answer(self.pending.take().unwrap(), answer).unwrap();
    }

    pub fn say(&mut self, message: &[u8]) {
        assert!(self.rtc.channel(self.channel).unwrap().write(false, message).unwrap());
    }

    pub fn unplug(&mut self) {
        let dead = || super::lossy(1.0);
        self.up.set(dead());
        self.down.set(dead());
    }

    /// Does all that is due, and returns what happened.
    pub fn step(&mut self, now: Instant) -> Vec<Event> {
        let mut events = Vec::new();
        self.drain(now, &mut events);
        while let Some(contents) = self.down.receive(now) {
            let datagram = Datagram { source: SFU, destination: self.address, contents: &contents };
            self.rtc.handle_input(datagram.input(now).unwrap()).unwrap();
            self.drain(now, &mut events);
        }
        events
    }

    pub fn deadline(&self) -> Instant {
        self.wake.min(self.up.netem.poll_timeout()).min(self.down.netem.poll_timeout())
    }

    fn drain(&mut self, now: Instant, events: &mut Vec<Event>) {
        let mut timed_out = false;
        loop {
            match self.rtc.poll_output().unwrap() {
                Output::Transmit(transmit) => self.up.send(transmit.contents.into(), now),
                Output::Event(Event::Closed) => self.closed = true,
                Output::Event(event) => events.push(event),
                Output::Timeout(at) if at > now || timed_out => {
                    return self.wake = at.max(now + Duration::from_micros(100));
                }
                Output::Timeout(_) => {
                    timed_out = true;
                    self.rtc.handle_input(Input::Timeout(now)).unwrap();
                }
            }
        }
    }
}

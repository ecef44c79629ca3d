//! Resends for a viewer that has no RTX payload type, which str0m needs for its own.

use std::collections::VecDeque;
use std::net::SocketAddr;

use str0m::net::{Protocol, Transmit};
use str0m::rtp::rtcp::Nack;

/// Unlike frames, these copies are the viewer's own.
const MAX_PACKETS: usize = 256;

/// The latest video datagrams, as sent. Encrypting a sequence number twice would reuse its nonce.
#[derive(Debug, Default)]
pub struct PlainResends {
    sent: VecDeque<Vec<u8>>,
    route: Option<(Protocol, SocketAddr, SocketAddr)>,
}

impl PlainResends {
    pub fn remember(&mut self, transmit: &Transmit) {
        if self.sent.len() == MAX_PACKETS {
            self.sent.pop_front();
        }
        self.sent.push_back(transmit.contents.to_vec());
        self.route = Some((transmit.proto, transmit.source, transmit.destination));
    }

    /// The packets that a NACK names (RFC 4585, section 6.2.1), as far as they are still held.
    pub fn answer(&self, nack: &Nack, mut allow: impl FnMut() -> bool) -> Vec<Transmit> {
        let named = nack.reports.iter().flat_map(|entry| {
            let mask = u32::from(entry.blp) << 1 | 1;
            (0..=16).filter(move |bit| mask >> bit & 1 == 1).map(|bit| entry.pid.wrapping_add(bit))
        });
        let resend = |sequence: u16| {
            let first = u16::from_be_bytes(*self.sent.front()?.get(2..)?.first_chunk()?);
            let datagram = self.sent.get(usize::from(sequence.wrapping_sub(first)))?;
            let (proto, source, destination) = self.route?;
            allow().then(|| Transmit {
                proto,
                source,
                destination,
                contents: datagram.clone().into(),
            })
        };
        named.filter_map(resend).collect()
    }
}

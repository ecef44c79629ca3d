//! Finds the peer that a datagram is for: by ICE username, and from then on by address.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;

use deskside_rtc_io::{Datagram, RELIABLE};

use super::PeerKey;

/// A peer checks from each of its interfaces, and keeps checking from the one that it uses.
const MAX_ADDRESSES_PER_PEER: usize = 16;

/// Where a datagram came from. The same address may be one peer's on UDP and another's on TCP.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Route {
    remote: SocketAddr,
    is_reliable: bool,
}

impl Route {
    pub fn of(datagram: Datagram) -> Self {
        Self { remote: datagram.source, is_reliable: datagram.destination == RELIABLE }
    }
}

#[derive(Debug, Default)]
pub struct Directory {
    by_username: HashMap<String, PeerKey>,
    by_route: HashMap<Route, PeerKey>,
    /// Each peer's username, and its addresses with the latest last.
    entries: HashMap<PeerKey, (String, VecDeque<Route>)>,
}

impl Directory {
    /// Adds a peer, or renames it after an ICE restart.
    pub fn name(&mut self, key: PeerKey, username: String) {
        let (known, _) = self.entries.entry(key).or_default();
        self.by_username.remove(&std::mem::replace(known, username.clone()));
        self.by_username.insert(username, key);
    }

    pub fn by_username(&self, username: &str) -> Option<PeerKey> {
        self.by_username.get(username).copied()
    }

    pub fn by_route(&self, address: Route) -> Option<PeerKey> {
        self.by_route.get(&address).copied()
    }

    /// A signed check came from `address`. A port that is used again goes to its newest user.
    pub fn learn(&mut self, key: PeerKey, address: Route) {
        let Some((_, addresses)) = self.entries.get_mut(&key) else { return };
        addresses.retain(|&known| known != address);
        addresses.push_back(address);
        self.by_route.insert(address, key);
        if addresses.len() > MAX_ADDRESSES_PER_PEER
            && let Some(oldest) = addresses.pop_front()
        {
            self.release(key, oldest);
        }
    }

    pub fn remove(&mut self, key: PeerKey) {
        let Some((username, addresses)) = self.entries.remove(&key) else { return };
        self.by_username.remove(&username);
        for address in addresses {
            self.release(key, address);
        }
    }

    fn release(&mut self, key: PeerKey, address: Route) {
        if self.by_route(address) == Some(key) {
            self.by_route.remove(&address);
        }
    }
}

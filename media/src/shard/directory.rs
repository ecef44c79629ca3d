//! Finds the peer that a datagram is for: by ICE username, and from then on by address.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;

use super::PeerKey;

/// A peer checks from each of its interfaces, and keeps checking from the one that it uses.
const MAX_ADDRESSES_PER_PEER: usize = 16;

#[derive(Debug, Default)]
pub struct Directory {
    by_username: HashMap<String, PeerKey>,
    by_address: HashMap<SocketAddr, PeerKey>,
    /// Each peer's username, and its addresses with the latest last.
    entries: HashMap<PeerKey, (String, VecDeque<SocketAddr>)>,
}

impl Directory {
    pub fn insert(&mut self, key: PeerKey, username: String) {
        self.by_username.insert(username.clone(), key);
        self.entries.insert(key, (username, VecDeque::new()));
    }

    pub fn by_username(&self, username: &str) -> Option<PeerKey> {
        self.by_username.get(username).copied()
    }

    pub fn by_address(&self, address: SocketAddr) -> Option<PeerKey> {
        self.by_address.get(&address).copied()
    }

    /// A signed check came from `address`. A port that is used again goes to its newest user.
    pub fn learn(&mut self, key: PeerKey, address: SocketAddr) {
        let Some((_, addresses)) = self.entries.get_mut(&key) else { return };
        addresses.retain(|&known| known != address);
        addresses.push_back(address);
        self.by_address.insert(address, key);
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

    fn release(&mut self, key: PeerKey, address: SocketAddr) {
        if self.by_address(address) == Some(key) {
            self.by_address.remove(&address);
        }
    }
}

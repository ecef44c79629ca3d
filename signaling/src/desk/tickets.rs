//! One session's unused tickets. A browser cannot set headers on a WebSocket, so its credential
//! goes in the address, where only one that is soon worthless belongs.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use deskside_protocol::Channel;

use crate::auth::{Browser, new_secret};
use crate::storage::TokenHash;

const LIFETIME: Duration = Duration::from_secs(60);

pub(super) struct Tickets {
    /// One more voids the oldest.
    capacity: usize,
    /// With when each expires, who asked for it and for which channel, oldest first.
    unused: VecDeque<(TokenHash, Instant, (Browser, Channel))>,
}

impl Tickets {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, unused: VecDeque::new() }
    }

    pub fn issue(&mut self, browser: Browser, channel: Channel, now: Instant) -> String {
        if self.unused.len() >= self.capacity {
            self.unused.pop_front();
        }
        let ticket = new_secret("ticket");
        self.unused.push_back((TokenHash::of(&ticket), now + LIFETIME, (browser, channel)));
        ticket
    }

    /// Says whether any was got with this credential.
    pub fn void(&mut self, credential: &TokenHash) -> bool {
        let before = self.unused.len();
        self.unused.retain(|(.., (browser, _))| browser.as_ref() != Some(credential));
        self.unused.len() < before
    }

    pub fn any_good(&self, now: Instant) -> bool {
        self.unused.back().is_some_and(|(_, expires, _)| now < *expires)
    }

    /// Who asked for the ticket and for which channel, if it is good.
    pub fn redeem(&mut self, ticket: &str, now: Instant) -> Option<(Browser, Channel)> {
        while self.unused.pop_front_if(|(_, expires, _)| *expires <= now).is_some() {}
        let hash = TokenHash::of(ticket);
        let found = self.unused.iter().position(|(unused, ..)| *unused == hash);
        found.and_then(|index| self.unused.remove(index)).map(|(.., purpose)| purpose)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_works_once_within_a_minute_unless_newer_ones_crowd_it_out() {
        let (start, mut tickets) = (Instant::now(), Tickets::new(2));
        let [crowded, used, late] = [(); 3].map(|()| tickets.issue(None, Channel::Screen, start));
        assert!(tickets.redeem(&crowded, start).is_none());
        assert!(tickets.redeem(&used, start + Duration::from_secs(59)).is_some());
        assert!(tickets.redeem(&used, start + Duration::from_secs(59)).is_none());
        assert!(tickets.redeem(&late, start + Duration::from_secs(60)).is_none());
    }
}

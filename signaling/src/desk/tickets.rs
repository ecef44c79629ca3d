//! One session's unused tickets. A browser cannot set headers on a WebSocket, so its credential
//! goes in the address, where only one that is soon worthless belongs.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::auth::{Browser, new_secret};
use crate::storage::TokenHash;

const LIFETIME: Duration = Duration::from_secs(60);

pub(super) struct Tickets {
    /// One more voids the oldest.
    capacity: usize,
    /// With when each expires and who asked for it, oldest first.
    unused: VecDeque<(TokenHash, Instant, Browser)>,
}

impl Tickets {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, unused: VecDeque::new() }
    }

    pub fn issue(&mut self, browser: Browser, now: Instant) -> String {
        if self.unused.len() >= self.capacity {
            self.unused.pop_front();
        }
        let ticket = new_secret("ticket");
        self.unused.push_back((TokenHash::of(&ticket), now + LIFETIME, browser));
        ticket
    }

    pub fn void(&mut self, cookie: &TokenHash) {
        self.unused.retain(|(_, _, browser)| browser.as_ref() != Some(cookie));
    }

    /// Who asked for the ticket, if it is good.
    pub fn redeem(&mut self, ticket: &str, now: Instant) -> Option<Browser> {
        while self.unused.pop_front_if(|(_, expires, _)| *expires <= now).is_some() {}
        let hash = TokenHash::of(ticket);
        let found = self.unused.iter().position(|(unused, ..)| *unused == hash);
        found.and_then(|index| self.unused.remove(index)).map(|(.., browser)| browser)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_works_once_within_a_minute_unless_newer_ones_crowd_it_out() {
        let (start, mut tickets) = (Instant::now(), Tickets::new(2));
        let [crowded, used, late] = [(); 3].map(|()| tickets.issue(None, start));
        assert!(tickets.redeem(&crowded, start).is_none());
        assert!(tickets.redeem(&used, start + Duration::from_secs(59)).is_some());
        assert!(tickets.redeem(&used, start + Duration::from_secs(59)).is_none());
        assert!(tickets.redeem(&late, start + Duration::from_secs(60)).is_none());
    }
}

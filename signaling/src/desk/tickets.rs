//! One session's unused tickets. A browser cannot set headers on a WebSocket, so its credential
//! goes in the address, where only one that is soon worthless belongs.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::auth::new_secret;
use crate::storage::TokenHash;

const LIFETIME: Duration = Duration::from_secs(60);

pub(super) struct Tickets {
    /// One more voids the oldest.
    capacity: usize,
    /// With when each expires, oldest first.
    unused: VecDeque<(TokenHash, Instant)>,
}

impl Tickets {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, unused: VecDeque::new() }
    }

    pub fn issue(&mut self, now: Instant) -> String {
        if self.unused.len() >= self.capacity {
            self.unused.pop_front();
        }
        let ticket = new_secret("ticket");
        self.unused.push_back((TokenHash::of(&ticket), now + LIFETIME));
        ticket
    }

    pub fn redeem(&mut self, ticket: &str, now: Instant) -> bool {
        while self.unused.pop_front_if(|(_, expires)| *expires <= now).is_some() {}
        let hash = TokenHash::of(ticket);
        let found = self.unused.iter().position(|(unused, _)| *unused == hash);
        found.and_then(|index| self.unused.remove(index)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_works_once_within_a_minute_unless_newer_ones_crowd_it_out() {
        let (start, mut tickets) = (Instant::now(), Tickets::new(2));
        let [crowded, used, late] = [(); 3].map(|()| tickets.issue(start));
        assert!(!tickets.redeem(&crowded, start));
        assert!(tickets.redeem(&used, start + Duration::from_secs(59)));
        assert!(!tickets.redeem(&used, start + Duration::from_secs(59)));
        assert!(!tickets.redeem(&late, start + Duration::from_secs(60)));
    }
}

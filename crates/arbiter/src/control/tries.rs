//! How often each person tries for control. One of these serves all nodes.

use std::collections::BTreeMap;
use std::time::Instant;

use deskside_protocol::{Limits, UserId};

use super::Refusal;
use crate::rate::{RateLimiter, TooOften};

#[derive(Debug)]
pub struct Tries {
    fresh: RateLimiter,
    /// For each person who has tried: their rate, and whether it refused their last try.
    people: BTreeMap<UserId, (RateLimiter, bool)>,
}

impl Tries {
    pub fn new(limits: &Limits) -> Self {
        let fresh = RateLimiter::per_minute(limits.control_requests_per_minute);
        Self { fresh, people: BTreeMap::new() }
    }

    /// Counts a try before its outcome is known, since each refusal costs an audit row.
    pub fn admit(&mut self, person: UserId, now: Instant) -> Result<(), Refusal> {
        self.admit_if(Ok(()), person, now)
    }

    /// The same, where servers share a count too, and that has said `shared`.
    pub fn admit_if(
        &mut self,
        shared: Result<(), TooOften>,
        person: UserId,
        now: Instant,
    ) -> Result<(), Refusal> {
        let (rate, refused) =
            self.people.entry(person).or_insert_with(|| (self.fresh.clone(), false));
        let admitted = shared.and_then(|()| rate.admit(now));
        let again = std::mem::replace(refused, admitted.is_err());
        admitted.map_err(|refusal| Refusal::TooOften { retry_after: refusal.retry_after, again })
    }
}

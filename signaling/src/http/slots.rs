//! How many connections are open, in all and from each address.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use deskside_protocol::ProblemCode;

use super::ApiError;

/// Why a connection has no slot. Its one request carries this, and is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Crowded {
    Server(usize),
    Address(usize),
}

impl From<Crowded> for ApiError {
    fn from(crowded: Crowded) -> Self {
        let (code, detail) = match crowded {
            Crowded::Server(most) => (
                ProblemCode::Unavailable,
                format!("The server has {most} connections open, its limit. Try again."),
            ),
            Crowded::Address(most) => (
                ProblemCode::RateLimited,
                format!(
                    "This address has {most} connections open. Close some, or raise \
                     connections_per_address. List a proxy in trusted_proxies."
                ),
            ),
        };
        Self::new(code, detail).retry_in(1)
    }
}

pub struct Slots {
    most: usize,
    most_per_address: usize,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    all: usize,
    by_address: HashMap<IpAddr, usize>,
}

pub struct Slot(Arc<Slots>, Option<IpAddr>);

impl Slots {
    pub fn new(most: usize, most_per_address: usize) -> Arc<Self> {
        Arc::new(Self { most, most_per_address, open: Mutex::default() })
    }

    /// With no `address`, only the whole server's limit applies.
    pub fn take(self: &Arc<Self>, address: Option<IpAddr>) -> Result<Slot, Crowded> {
        let mut open = self.open();
        if open.all >= self.most {
            return Err(Crowded::Server(self.most));
        }
        if let Some(address) = address {
            let own = open.by_address.entry(address).or_default();
            if *own >= self.most_per_address {
                return Err(Crowded::Address(self.most_per_address));
            }
            *own += 1;
        }
        open.all += 1;
        Ok(Slot(self.clone(), address))
    }

    fn open(&self) -> MutexGuard<'_, Open> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut open = self.0.open();
        open.all -= 1;
        if let Some(address) = self.1
            && let Some(own @ 2..) = open.by_address.remove(&address)
        {
            open.by_address.insert(address, own - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_cannot_take_every_slot_and_leaves_no_trace() {
        let (slots, one) = (Slots::new(3, 2), Some(IpAddr::from([192, 0, 2, 1])));
        let held = [slots.take(one).ok(), slots.take(one).ok()];
        assert_eq!(slots.take(one).err(), Some(Crowded::Address(2)));
        let other = slots.take(None).ok();
        assert_eq!(slots.take(None).err(), Some(Crowded::Server(3)));
        drop((held, other));
        let open = slots.open();
        assert_eq!((open.all, open.by_address.len()), (0, 0));
    }
}

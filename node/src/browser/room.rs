//! How many browsers may be awake at once.

use std::sync::{Arc, Mutex, PoisonError};

use deskside_protocol::agents::no_room;

use super::demand::{Demand, Use};
use crate::metrics::Metrics;

#[derive(Clone)]
pub struct Room {
    limit: u32,
    /// Those that were let in. Some have gone to sleep since.
    awake: Arc<Mutex<Vec<Demand>>>,
    metrics: Metrics,
}

impl Room {
    pub fn new(limit: u32, metrics: Metrics) -> Self {
        Self { limit, awake: Arc::default(), metrics }
    }

    /// A browser that is awake already can always have one more user.
    pub fn admit(&self, demand: &Demand) -> Result<Use, String> {
        let mut awake = self.awake.lock().unwrap_or_else(PoisonError::into_inner);
        awake.retain(|other| other.is_wanted() && !other.is(demand));
        if awake.len() >= self.limit as usize {
            self.metrics.hit_limit("browsers");
            return Err(no_room(self.limit));
        }
        awake.push(demand.clone());
        Ok(demand.begin_use())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_browser_keeps_its_place_until_it_sleeps() {
        let room = Room::new(1, Metrics::new(&prometheus::Registry::new()).unwrap());
        let idle = Duration::from_secs(60);
        let (first, second) = (Demand::new(idle), Demand::new(idle));
        drop([room.admit(&first).unwrap(), room.admit(&first).unwrap()]);
        assert_eq!(room.admit(&second).err(), Some(no_room(1)));
        tokio::time::sleep(idle).await;
        let _user = room.admit(&second).unwrap();
        assert!(room.admit(&first).is_err());
    }
}

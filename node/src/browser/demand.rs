//! Whether a browser should be running: while somebody uses it, and for a while after.

use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

#[derive(Clone)]
pub struct Demand {
    wishes: watch::Sender<Wishes>,
    idle: Duration,
}

#[derive(Clone, Copy, Default)]
struct Wishes {
    users: usize,
    /// How many uses have ever begun.
    begun: u64,
    /// When it stops, once it has no users.
    until: Option<Instant>,
    /// Its present users are its last: it does not linger after them.
    dismissed: bool,
}

impl Wishes {
    fn is_wanted(&self) -> bool {
        self.users > 0 || self.until.is_some_and(|until| Instant::now() < until)
    }
}

/// Keeps the browser running until it is dropped.
pub struct Use(Demand);

impl Drop for Use {
    fn drop(&mut self) {
        self.0.wishes.send_modify(|wishes| {
            wishes.users -= 1;
            wishes.until = (!wishes.dismissed).then(|| Instant::now() + self.0.idle);
        });
    }
}

impl Demand {
    pub fn new(idle: Duration) -> Self {
        Self { wishes: watch::Sender::default(), idle }
    }

    pub fn begin_use(&self) -> Use {
        self.wishes.send_modify(|wishes| {
            wishes.users += 1;
            wishes.begun += 1;
            wishes.dismissed = false;
        });
        Use(self.clone())
    }

    /// Skips the idle time.
    pub fn dismiss(&self) {
        self.wishes.send_modify(|wishes| (wishes.until, wishes.dismissed) = (None, true));
    }

    pub fn is(&self, other: &Self) -> bool {
        self.wishes.same_channel(&other.wishes)
    }

    pub fn is_wanted(&self) -> bool {
        self.wishes.borrow().is_wanted()
    }

    pub async fn wanted(&self) {
        let _ = self.wishes.subscribe().wait_for(Wishes::is_wanted).await;
    }

    /// Waits for a use that begins after this call.
    pub fn used_again(&self) -> impl Future<Output = ()> + use<> {
        let mut wishes = self.wishes.subscribe();
        let before = wishes.borrow().begun;
        async move { drop(wishes.wait_for(|now| now.begun != before).await) }
    }

    pub async fn unwanted(&self) {
        let mut wishes = self.wishes.subscribe();
        loop {
            let now = *wishes.borrow_and_update();
            if !now.is_wanted() {
                return;
            }
            let due = now.until.filter(|_| now.users == 0).map(sleep_until);
            tokio::select! {
                _ = wishes.changed() => {}
                Some(()) = OptionFuture::from(due) => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use deskside_protocol::Limits;
    use tokio::time::{sleep, timeout};

    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn demand() -> Demand {
        Demand::new(Limits::default().browser_idle_minutes * MINUTE)
    }

    #[tokio::test(start_paused = true)]
    async fn a_browser_starts_on_first_use_and_stops_twenty_minutes_after_its_last() {
        let demand = demand();
        assert!(timeout(600 * MINUTE, demand.wanted()).await.is_err());
        let (start, first, second) = (Instant::now(), demand.begin_use(), demand.begin_use());
        demand.wanted().await;
        let users = async {
            drop(first);
            sleep(90 * MINUTE).await;
            drop(second);
            sleep(19 * MINUTE).await;
            drop(demand.begin_use());
        };
        let stopped = async {
            demand.unwanted().await;
            start.elapsed()
        };
        assert_eq!(tokio::join!(users, stopped).1, (90 + 19 + 20) * MINUTE);
        assert!(timeout(600 * MINUTE, demand.wanted()).await.is_err());
    }

    #[tokio::test(start_paused = true)]
    async fn a_dismissed_browser_stops_with_its_last_user_and_the_next_use_lingers_again() {
        let demand = demand();
        let user = demand.begin_use();
        demand.dismiss();
        assert!(timeout(600 * MINUTE, demand.unwanted()).await.is_err());
        drop(user);
        assert!(!demand.is_wanted());
        drop(demand.begin_use());
        assert!(demand.is_wanted());
        demand.dismiss();
        assert!(!demand.is_wanted());
    }
}

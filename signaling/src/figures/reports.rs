//! One page's reports. They have an allowance of their own and are never answered, so that a page
//! which reports badly, or too often, can still give control back.

use deskside_arbiter::rate::RateLimiter;
use deskside_protocol::figures::Experience;
use serde::Deserialize;
use tokio::time::Instant;

use super::Figures;
use crate::desk::Attached;

/// A page sends 12.
const PER_MINUTE: u32 = 20;
const MAX_BYTES: usize = 1024;

pub struct Reports(RateLimiter);

impl Default for Reports {
    fn default() -> Self {
        Self(RateLimiter::per_minute(PER_MINUTE))
    }
}

impl Reports {
    pub fn is_one(message: &[u8]) -> bool {
        #[derive(Deserialize)]
        struct Typed<'a> {
            r#type: &'a str,
        }
        message.len() <= MAX_BYTES
            && serde_json::from_slice(message).is_ok_and(|it: Typed| it.r#type == "report")
    }

    pub fn take(&mut self, message: &[u8], from: &Attached, figures: &Figures) {
        let outcome = if self.0.admit(Instant::now().into_std()).is_err() {
            "too-often"
        } else if let Some(report) =
            serde_json::from_slice(message).ok().filter(Experience::is_plausible)
        {
            let layer = from.view.borrow().active;
            figures.page_reported(from.org, from.node, layer, &report);
            "taken"
        } else {
            "invalid"
        };
        figures.series.reports.with_label_values(&[outcome]).inc();
    }
}

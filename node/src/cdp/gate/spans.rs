//! What stays hidden after a hand-back: the requests and console messages of each take-over.

use std::collections::{HashSet, VecDeque};
use std::hash::BuildHasher;
use std::time::SystemTime;

use serde::Deserialize;

use crate::cdp::message::{self, Command, Message};

const MAX_SPANS: usize = 256;
/// Past this the older half is forgotten. Chromium has long dropped their bodies by then.
const MAX_REQUESTS: usize = 200_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    request_id: String,
}

#[derive(Deserialize)]
struct Stamped {
    timestamp: Option<f64>,
    entry: Option<Box<Stamped>>,
}

#[derive(Default)]
pub struct Spans {
    /// Starts and ends, in milliseconds since 1970 as the console counts.
    times: VecDeque<(f64, f64)>,
    /// Hashes of request ids: the newer half, and the older.
    requests: [HashSet<u64>; 2],
    hasher: std::hash::RandomState,
}

impl Spans {
    pub fn begin(&mut self, now: SystemTime) {
        self.times.truncate(MAX_SPANS - 1);
        self.times.push_front((milliseconds(now), f64::INFINITY));
    }

    pub fn end(&mut self, now: SystemTime) {
        if let Some((_, end)) = self.times.front_mut() {
            *end = milliseconds(now);
        }
    }

    /// Whether an event tells of a take-over, now or past. `is_hidden` is whether its page is now.
    pub fn hides_event(&mut self, method: &str, event: &Message, is_hidden: bool) -> bool {
        if self.times.is_empty() {
            return false;
        }
        if method.starts_with("Network.") {
            let Some(Request { request_id }) = event.params() else { return false };
            let is_new =
                method.starts_with("Network.requestWillBeSent") || method.ends_with("Created");
            if is_new && is_hidden {
                if self.requests[0].len() >= MAX_REQUESTS / 2 {
                    self.requests[1] = std::mem::take(&mut self.requests[0]);
                }
                self.requests[0].insert(self.hasher.hash_one(&request_id));
            }
            return self.has_request(&request_id);
        }
        // The browser says these again to each client that enables their domain.
        matches!(method, "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded")
            && (event.params::<Stamped>())
                .and_then(|stamped| stamped.timestamp.or_else(|| stamped.entry?.timestamp))
                .is_some_and(|at| self.times.iter().any(|&(from, to)| (from..=to).contains(&at)))
    }

    /// Whether a command asks about a request of a take-over.
    pub fn hides_command(&self, command: &Command) -> bool {
        !self.times.is_empty()
            && (command.method.starts_with("Network.") || command.method.starts_with("Audits."))
            && (command.params.and_then(|params| message::read::<serde_json::Value>(params.get())))
                .is_some_and(|params| {
                    params["requestId"].as_str().is_some_and(|id| self.has_request(id))
                })
    }

    fn has_request(&self, id: &str) -> bool {
        let hash = self.hasher.hash_one(id);
        self.requests.iter().any(|half| half.contains(&hash))
    }
}

fn milliseconds(time: SystemTime) -> f64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64() * 1000.0
}

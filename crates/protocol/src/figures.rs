//! What pages and nodes tell the server of how the picture fares, and the last hour of that.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::Quality;

/// How often a node that has anything to say sends its [`NodeFigures`].
pub const NODE_REPORTS_EVERY: Duration = Duration::from_secs(5);
/// No time in a report is longer.
pub const MAX_REPORTED_MS: u32 = 60_000;
/// The upper bounds of the buckets that times are counted in. One more takes all longer times.
pub const BOUNDS_MS: [u32; 16] =
    [5, 10, 20, 35, 50, 75, 100, 150, 250, 400, 600, 1000, 2000, 4000, 8000, 16_000];

/// What a node holds its agents to.
pub const AGENT_LIMITS: [&str; 4] = ["browsers", "tabs", "memory", "disk"];

crate::closed_set! {
    /// How the picture reaches a page, in order of preference.
    ViewerRoute {
        Udp = "udp",
        Tcp = "tcp",
        Turn = "turn",
        Socket = "socket",
    }
}

crate::wire! {
    /// What a page has experienced since its last report. It goes on the page's socket, with
    /// `"type": "report"`, and is never answered.
    pub struct Experience {
        pub route: ViewerRoute,
        /// From asking to watch to the first decoded picture.
        pub first_frame_ms: Option<u32>,
        /// From pressing Take over to having control.
        pub take_over_ms: Option<u32>,
        /// A ping to the node and back.
        pub round_trip_ms: Option<u32>,
        /// From a frame's arrival to its display.
        pub display_ms: Option<u32>,
        /// From sending a click or key to word that the agent's page has handled it.
        pub inputs_ms: Vec<u32>,
        /// Time in sight with a picture, stalled or not.
        pub watched_ms: u32,
        pub stalled_ms: u32,
        pub stalls: u32,
        pub packets: u32,
        /// Those that no resend made good.
        pub packets_lost: u32,
    }

    /// What a node has done since its last report, over all of its screens.
    #[derive(Default)]
    #[serde(default)]
    pub struct NodeFigures {
        /// For each layer that encoded a changed picture.
        pub delays: Vec<LayerDelay>,
        /// The most frames that one layer had encoded and not yet sent.
        pub backlog: u32,
        /// Its pictures are later than its frame rates explain.
        pub behind: bool,
        pub encoded: u32,
        pub skipped: u32,
        pub failed: u32,
        /// Agents whose gate is closed now.
        pub paused: u32,
        /// The steps by which a full CPU has lowered its frame rates now.
        pub pressure: u32,
        /// How often each of [`AGENT_LIMITS`] refused or ended something, if it did.
        pub limit_hits: BTreeMap<String, u32>,
    }

    /// The mean time from a picture's capture to its last packet leaving the node.
    pub struct LayerDelay {
        pub layer: Quality,
        pub ms: u32,
    }

    /// One organization's last hour. Minutes are counted from 1970, in UTC.
    pub struct LastHour {
        /// The minute in which the server started. Nothing is known of earlier ones.
        pub since: u32,
        /// The minute that is running.
        pub now: u32,
        /// The upper bounds of the buckets of each time. One more takes all longer times.
        pub bounds_ms: Vec<u32>,
        /// Oldest first, without those in which nothing happened.
        pub minutes: Vec<Minute>,
    }

    /// Each time is a count for each bucket, up to the last bucket that has any.
    #[derive(Default)]
    pub struct Minute {
        pub at: u32,
        /// On Sharp, Smooth and Steady, when there were the most.
        pub viewers: [u32; 3],
        pub first_frame: Vec<u32>,
        pub glass_to_glass: Vec<u32>,
        pub input_round_trip: Vec<u32>,
        pub audit_lag: Vec<u32>,
        pub stalls: u32,
        pub packets: u32,
        pub packets_lost: u32,
        /// The most frames that any node's layer had encoded and not yet sent.
        pub backlog: u32,
        pub take_overs: u32,
        pub recording_failures: u32,
    }
}

impl Experience {
    pub const MAX_INPUTS: usize = 8;
    const MAX_STALLS: u32 = 10;
    const MAX_PACKETS: u32 = 100_000;

    /// Whether a page could have seen this.
    pub fn is_plausible(&self) -> bool {
        let single = [self.first_frame_ms, self.take_over_ms, self.round_trip_ms, self.display_ms];
        let mut times = single.iter().flatten().chain(&self.inputs_ms).chain([&self.watched_ms]);
        times.all(|&ms| ms <= MAX_REPORTED_MS)
            && self.inputs_ms.len() <= Self::MAX_INPUTS
            && self.stalled_ms <= self.watched_ms
            && self.stalls <= Self::MAX_STALLS
            && self.packets.max(self.packets_lost) <= Self::MAX_PACKETS
    }
}

impl LastHour {
    /// Adds another replica's hour of the same organization.
    pub fn merge(&mut self, other: Self) {
        self.since = self.since.min(other.since);
        for theirs in other.minutes {
            match self.minutes.binary_search_by_key(&theirs.at, |minute| minute.at) {
                Ok(index) => self.minutes[index].merge(&theirs),
                Err(index) => self.minutes.insert(index, theirs),
            }
        }
    }
}

impl Minute {
    fn merge(&mut self, other: &Self) {
        let add = |ours: &mut u32, theirs: &u32| *ours = ours.saturating_add(*theirs);
        let add_each = |ours: &mut [u32], theirs: &[u32]| {
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| add(ours, theirs));
        };
        add_each(&mut self.viewers, &other.viewers);
        for (ours, theirs) in [
            (&mut self.first_frame, &other.first_frame),
            (&mut self.glass_to_glass, &other.glass_to_glass),
            (&mut self.input_round_trip, &other.input_round_trip),
            (&mut self.audit_lag, &other.audit_lag),
        ] {
            ours.resize(ours.len().max(theirs.len()), 0);
            add_each(ours, theirs);
        }
        add(&mut self.stalls, &other.stalls);
        add(&mut self.packets, &other.packets);
        add(&mut self.packets_lost, &other.packets_lost);
        add(&mut self.take_overs, &other.take_overs);
        add(&mut self.recording_failures, &other.recording_failures);
        self.backlog = self.backlog.max(other.backlog);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replicas_hours_add_up_but_for_the_backlog() {
        let hour = |since, minutes| LastHour { since, now: 9, bounds_ms: Vec::new(), minutes };
        let minute = |at, stalls, backlog, first_frame: &[u32]| {
            let (viewers, first_frame) = ([stalls, 0, 0], first_frame.to_vec());
            Minute { at, viewers, stalls, backlog, first_frame, ..Minute::default() }
        };
        let mut ours = hour(5, vec![minute(8, 1, 4, &[1])]);
        ours.merge(hour(2, vec![minute(3, 7, 0, &[]), minute(8, 2, 3, &[1, 5])]));
        assert_eq!(ours, hour(2, vec![minute(3, 7, 0, &[]), minute(8, 3, 4, &[2, 5])]));
    }
}

//! Every number that an operator can set, named once with its default and its clamp.

use std::time::Duration;

use crate::{Layer, PerQuality, Scope};

/// Describes one field of [`Limits`], for reading settings and for the settings reference.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    pub name: &'static str,
    pub default: u32,
    pub min: u32,
    pub max: u32,
    pub doc: &'static str,
    pub field: fn(&mut Limits) -> &mut u32,
}

macro_rules! limits {
    ($(#[doc = $doc:literal] $name:ident = $default:literal in $min:literal..=$max:literal;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub struct Limits { pub scope: Scope, $(#[doc = $doc] pub $name: u32,)* }

        impl Default for Limits {
            fn default() -> Self {
                Self { scope: Scope::Node, $($name: $default,)* }
            }
        }

        impl Limits {
            pub const ALL: &[Limit] = &[$(Limit {
                name: stringify!($name),
                default: $default,
                min: $min,
                max: $max,
                doc: $doc.trim_ascii(),
                field: |limits| &mut limits.$name,
            },)*];
        }
    };
}

limits! {
    /// Live sessions on one node or, by `scope`, on each of its agents. A session is one person on one agent.
    sessions_per_node = 2 in 1..=10;
    /// Live sessions in one organization.
    sessions_per_organization = 5 in 1..=50;
    /// Pages and players attached to one session.
    viewers_per_session = 8 in 1..=5000;
    /// Pages and players that receive video from the whole server.
    viewers_per_server = 2000 in 1..=100000;
    /// HTTP connections from one address, other than this machine or a trusted proxy.
    connections_per_address = 1024 in 1..=8192;
    /// Requests in a minute from one address, other than this machine, with no valid credential.
    anonymous_requests_per_minute = 600 in 1..=1000000;
    /// Threads that forward video; 0 is one for each core.
    media_threads = 0 in 0..=256;
    /// Minutes after which a session ends.
    session_max_minutes = 240 in 15..=720;
    /// Sessions that one person may open in a minute. Attaching to an open one does not count.
    session_opens_per_minute = 10 in 1..=10000;
    /// Refreshes of the picture in a minute, for each session.
    refreshes_per_minute = 30 in 1..=10000;
    /// Minutes without input after which control goes back to the agent.
    control_idle_minutes = 10 in 1..=60;
    /// Minutes that a grant of control lasts. It can be extended once.
    control_max_minutes = 60 in 5..=240;
    /// Times in a minute that one person may take, or ask for, control.
    control_requests_per_minute = 20 in 1..=10000;
    /// Seconds after which a Run expires, if it is not renewed and its agent is silent.
    run_expiry_seconds = 300 in 10..=86400;
    /// CDP connections to one agent's browser.
    cdp_clients_per_agent = 16 in 1..=256;
    /// Minutes after which a browser with no CDP connection and no viewer stops.
    browser_idle_minutes = 20 in 1..=525600;
    /// Browsers that one node runs at once.
    browsers_per_node = 64 in 1..=500;
    /// Tabs in one agent's browser; 0 is no limit.
    tabs_per_agent = 0 in 0..=10000;
    /// Memory for one agent's browser and commands, in MiB; 0 is no limit.
    agent_memory_mib = 0 in 0..=16777216;
    /// Disk for one agent's profile and files, in MiB; 0 is no limit.
    agent_disk_mib = 0 in 0..=1073741824;
    /// CPU use of a node's machine at which watchers get fewer frames; 0 is never.
    cpu_busy_percent = 90 in 0..=100;
    /// The largest file that the API puts in an agent's file root, in MiB.
    upload_max_mib = 1024 in 1..=1048576;
    /// The most that is recorded of one session, in MB.
    recording_max_mb = 200 in 1..=200;
    /// Minutes that are recorded of one session.
    recording_max_minutes = 240 in 1..=240;
    /// Seconds that the model has to word a draft Skill.
    model_timeout_seconds = 120 in 1..=900;
    /// Width of the browser's pages, in pixels, until an agent sets another.
    window_width = 1280 in 320..=3840;
    /// Height of the browser's pages, in pixels, until an agent sets another.
    window_height = 720 in 240..=2160;
    /// Width of Sharp, in pixels.
    sharp_width = 1280 in 160..=3840;
    /// Most frames a second on Sharp.
    sharp_fps = 8 in 1..=60;
    /// Seconds between keyframes on Sharp while the picture changes; 0 sends them only on request.
    sharp_keyframe_seconds = 5 in 0..=3600;
    /// Cap on Sharp's average bitrate, in kbit/s.
    sharp_kbps = 1500 in 50..=50000;
    /// Width of Smooth, in pixels.
    smooth_width = 960 in 160..=3840;
    /// Most frames a second on Smooth.
    smooth_fps = 15 in 1..=60;
    /// Seconds between keyframes on Smooth while the picture changes; 0 sends them only on request.
    smooth_keyframe_seconds = 5 in 0..=3600;
    /// Cap on Smooth's average bitrate, in kbit/s.
    smooth_kbps = 800 in 50..=50000;
    /// Width of Steady, in pixels.
    steady_width = 800 in 160..=3840;
    /// Most frames a second on Steady.
    steady_fps = 2 in 1..=60;
    /// Seconds between keyframes on Steady while the picture changes; 0 sends them only on request.
    steady_keyframe_seconds = 2 in 0..=3600;
    /// Cap on Steady's average bitrate, in kbit/s.
    steady_kbps = 250 in 50..=50000;
}

impl Limits {
    pub fn layers(&self) -> PerQuality<Layer> {
        let layer = |width, max_fps, keyframes: u32, ceiling_kbps| Layer {
            width,
            max_fps,
            keyframe_interval: (keyframes > 0).then(|| Duration::from_secs(keyframes.into())),
            ceiling_kbps,
        };
        PerQuality([
            layer(self.sharp_width, self.sharp_fps, self.sharp_keyframe_seconds, self.sharp_kbps),
            layer(
                self.smooth_width,
                self.smooth_fps,
                self.smooth_keyframe_seconds,
                self.smooth_kbps,
            ),
            layer(
                self.steady_width,
                self.steady_fps,
                self.steady_keyframe_seconds,
                self.steady_kbps,
            ),
        ])
    }
}

/// What a caller who meets a limit is told to wait.
pub const RETRY_AFTER_SECONDS: u32 = 30;
/// An HTTP body, an SDP, or a message on a page's or a node's socket.
pub const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// A message on a data channel.
pub const MAX_CHANNEL_MESSAGE_BYTES: usize = 60 << 10;
/// A CDP message in either direction. Playwright sends uploads of up to 50 MB in base64.
pub const MAX_CDP_MESSAGE_BYTES: usize = 128 << 20;
/// An encoded frame. A larger one is encoded again, coarser.
pub const MAX_FRAME_BYTES: usize = 512 << 10;

//! One screen's source and layers: runs only what is demanded.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use deskside_protocol::{Layer, PerQuality, Quality};
use tokio::sync::mpsc;

use super::mailbox::{MAX_UNSENT_FRAMES, Mailbox, Shot, Unsent};
use super::metrics::Metrics;
use super::openh264::Library;
use super::source::{Captured, Source, Want};
use super::worker::Worker;
use crate::overload::pressure::Pace;

/// Layers fail together, and one restart serves them all.
const BETWEEN_RESTARTS: Duration = Duration::from_secs(5);
/// The rest of a weak uplink is for headers, resends and the answers to input.
const VIDEO_SHARE: f64 = 0.8;

/// What all of a node's screens have in common.
#[derive(Clone)]
pub struct Settings {
    pub layers: PerQuality<Layer>,
    pub library: Library,
    pub metrics: Metrics,
}

/// An encoded frame. It counts as backlog until it is dropped.
pub struct Frame {
    pub layer: Quality,
    /// One access unit in Annex B form.
    pub data: Arc<[u8]>,
    pub keyframe: bool,
    /// The moment that it shows.
    pub at: Instant,
    pub encoded: Instant,
    pub(super) unsent: Unsent,
}

pub(super) struct Shared {
    pub settings: Settings,
    pub source: Arc<dyn Source>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Kept for a layer that starts on a still page.
    newest: Option<Arc<Shot>>,
    running: PerQuality<Option<Arc<Mailbox>>>,
    restarted: Option<Instant>,
    uplink_kbps: Option<u32>,
}

impl State {
    /// Divides a weak uplink among the running layers, in proportion to their ceilings.
    fn share_uplink(&self, layers: &PerQuality<Layer>) {
        let running = || {
            let all = self.running.iter();
            all.filter_map(|(layer, mailbox)| Some((layers[layer].ceiling_kbps, mailbox.as_ref()?)))
        };
        let wanted: u32 = running().map(|(ceiling, _)| ceiling).sum();
        let part = self.uplink_kbps.map(|kbps| f64::from(kbps) * VIDEO_SHARE / f64::from(wanted));
        for (ceiling, mailbox) in running() {
            mailbox.limit(
                part.filter(|part| *part < 1.0).map(|part| (part * f64::from(ceiling)) as u32),
            );
        }
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn accept(&self, captured: Captured) {
        let metrics = &self.settings.metrics;
        metrics.captured.inc();
        let mut state = self.lock();
        if state.newest.as_ref().is_some_and(|old| captured.pixels.repeats(&old.captured.pixels)) {
            return metrics.identical.inc();
        }
        let shot = Arc::new(Shot::new(captured));
        for (layer, mailbox) in state.running.iter() {
            if mailbox.as_ref().is_some_and(|mailbox| mailbox.post(shot.clone())) {
                metrics.skipped.with_label_values(&[layer.as_str()]).inc();
            }
        }
        state.newest = state.running.0.iter().any(Option::is_some).then_some(shot);
    }

    pub fn restart_capture(&self, now: Instant) {
        let mut state = self.lock();
        if state.restarted.is_some_and(|at| now < at + BETWEEN_RESTARTS) {
            return;
        }
        state.restarted = Some(now);
        state.newest = None;
        drop(state);
        tracing::warn!("three keyframes failed in a row; restarting the capture");
        self.settings.metrics.restarts.inc();
        self.source.restart();
    }
}

/// Dropping it stops the encoders and the source.
pub struct Pipeline {
    shared: Arc<Shared>,
    /// Held across calls to the source, so that they keep their order. The sink never takes it.
    capture: Mutex<Capture>,
    sender: mpsc::Sender<Frame>,
    frames: tokio::sync::Mutex<mpsc::Receiver<Frame>>,
}

#[derive(Default)]
struct Capture {
    /// What the layers would have, and what the source is asked for.
    wish: Option<Want>,
    want: Option<Want>,
    pace: Pace,
    closed: bool,
}

impl Pipeline {
    pub fn new(settings: Settings, source: Arc<dyn Source>) -> Self {
        let (sender, frames) = mpsc::channel(Quality::ALL.len() * MAX_UNSENT_FRAMES as usize);
        let shared = Arc::new(Shared { settings, source, state: Mutex::default() });
        Self { shared, capture: Mutex::default(), sender, frames: frames.into() }
    }

    /// Encodes these layers and no others. Each new one starts with a keyframe.
    pub fn demand(&self, layers: &[Quality]) {
        let mut capture = self.capture.lock().unwrap_or_else(PoisonError::into_inner);
        let layers = if capture.closed { &[] } else { layers };
        let all = &self.shared.settings.layers;
        // The width does not depend on who watches: a scroll cannot be matched in pictures that the
        // source has scaled, and a wider layer can start from the picture at hand.
        let width = all.0.iter().fold(0, |width, layer| layer.width.max(width));
        let want =
            layers.iter().map(|layer| all[*layer].max_fps).max().map(|fps| Want { width, fps });
        let mut state = self.shared.lock();
        if want.is_none() {
            state.newest = None;
        }
        for layer in Quality::ALL {
            if !layers.contains(&layer) {
                if let Some(mailbox) = state.running[layer].take() {
                    mailbox.close();
                }
            } else if state.running[layer].is_none() {
                state.running[layer] = self.spawn(layer, state.newest.clone());
            }
        }
        state.share_uplink(all);
        drop(state);
        capture.wish = want;
        self.tune(&mut capture);
    }

    /// Captures fewer pictures, which spares the browser as well as every layer's encoder.
    pub(crate) fn pace(&self, pace: Pace) {
        let mut capture = self.capture.lock().unwrap_or_else(PoisonError::into_inner);
        capture.pace = pace;
        self.tune(&mut capture);
    }

    fn tune(&self, capture: &mut Capture) {
        let want = capture.wish.map(|wish| Want { fps: capture.pace.of(wish.fps), ..wish });
        if std::mem::replace(&mut capture.want, want) == want {
            return;
        }
        let Some(want) = want else { return self.shared.source.stop() };
        let shared = Arc::downgrade(&self.shared);
        let sink = move |captured| {
            if let Some(shared) = shared.upgrade() {
                shared.accept(captured);
            }
        };
        self.shared.source.start(want, Arc::new(sink));
    }

    /// Keeps all layers together within `uplink_kbps`.
    pub fn limit(&self, uplink_kbps: Option<u32>) {
        let mut state = self.shared.lock();
        state.uplink_kbps = uplink_kbps;
        state.share_uplink(&self.shared.settings.layers);
    }

    /// Stops the encoders and the source for good.
    pub fn close(&self) {
        self.capture.lock().unwrap_or_else(PoisonError::into_inner).closed = true;
        self.demand(&[]);
    }

    fn spawn(&self, layer: Quality, first: Option<Arc<Shot>>) -> Option<Arc<Mailbox>> {
        let mailbox = Arc::new(Mailbox::default());
        if let Some(shot) = first {
            mailbox.post(shot);
        }
        let (shared, inbox, frames) = (self.shared.clone(), mailbox.clone(), self.sender.clone());
        let span = tracing::Span::current();
        let run = move || {
            let running = shared.settings.metrics.encoders.with_label_values(&[layer.as_str()]);
            running.inc();
            span.in_scope(|| Worker::new(shared, layer).run(&inbox, &frames));
            running.dec();
            crate::platform::release_memory();
        };
        let thread = std::thread::Builder::new().name(format!("encode-{layer}")).spawn(run);
        thread
            .inspect_err(|error| tracing::error!(%layer, %error, "no thread to encode on"))
            .ok()?;
        Some(mailbox)
    }

    pub fn request_keyframe(&self, layer: Quality) {
        if let Some(mailbox) = &self.shared.lock().running[layer] {
            mailbox.request_keyframe();
        }
    }

    /// How many of a layer's frames are encoded and not yet dropped.
    pub fn backlog(&self, layer: Quality) -> u32 {
        self.shared.lock().running[layer].as_ref().map_or(0, |mailbox| mailbox.unsent_frames())
    }

    /// The next frame of any demanded layer. Safe to cancel.
    pub async fn next(&self) -> Frame {
        let mut frames = self.frames.lock().await;
        loop {
            let frame = frames.recv().await.expect("the pipeline holds a sender");
            // A stopped encoder's last frame must not land among its successor's.
            if !frame.unsent.mailbox.is_closed() {
                return frame;
            }
        }
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.close();
    }
}

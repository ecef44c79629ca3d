//! Captures one tab with the browser's screencast, for as long as it lives.

use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, FutureExt};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::screencast::{Screencast, Step};
use super::viewport::Metadata;
use crate::cdp::{CallError, Cdp};
use crate::metrics::{Counted, Metrics};
use crate::picture::source::{Captured, Pixels, Sink, Want};

/// High, because the encoder would spend bytes on JPEG's noise.
const JPEG_QUALITY: u32 = 90;
/// The tallest picture, as a multiple of the wanted width.
const MAX_ASPECT: u32 = 3;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Frame {
    data: String,
    session_id: i64,
    #[serde(default)]
    pub metadata: Metadata,
}

pub struct Capture {
    cdp: Cdp,
    pub session: String,
    want: Want,
    sink: Sink,
    pub pace: Screencast,
    last: String,
    pub changed_at: Option<Instant>,
    /// The reply to the last start.
    starting: Option<BoxFuture<'static, Result<IgnoredAny, CallError>>>,
    _counted: Counted,
}

impl Capture {
    pub fn start(cdp: Cdp, session: String, (want, sink): (Want, Sink), metrics: &Metrics) -> Self {
        let pace = Screencast::new(want.fps, Instant::now());
        let _counted = Counted::new(&metrics.captures);
        Self {
            cdp,
            session,
            want,
            sink,
            pace,
            last: String::new(),
            changed_at: None,
            starting: None,
            _counted,
        }
    }

    /// Changes what is wanted, without the page noticing.
    pub fn retune(&mut self, (want, sink): (Want, Sink)) {
        (self.want, self.sink) = (want, sink);
        self.pace = Screencast::new(want.fps, Instant::now());
        self.last.clear();
    }

    pub fn on_frame(&mut self, frame: Frame, now: Instant) {
        let changed = frame.data != self.last;
        self.pace.frame(frame.session_id, changed, now);
        if changed {
            self.last.clone_from(&frame.data);
            self.changed_at = Some(now);
            (self.sink)(Captured { pixels: Pixels::Base64Jpeg(frame.data), at: now });
        }
    }

    /// Does what is due, and says when more will be.
    pub fn advance(&mut self, now: Instant) -> Option<Instant> {
        while let Some(step) = self.pace.poll(now) {
            match step {
                Step::Acknowledge(id) => {
                    self.tell("Page.screencastFrameAck", json!({ "sessionId": id }));
                }
                Step::Start => {
                    self.tell("Page.stopScreencast", json!({}));
                    let options = json!({
                        "format": "jpeg",
                        "quality": JPEG_QUALITY,
                        "maxWidth": self.want.width,
                        "maxHeight": self.want.width * MAX_ASPECT,
                        "maxFramesInFlight": 1,
                        "sendLastFrame": true,
                    });
                    let reply = self.cdp.call(Some(&self.session), "Page.startScreencast", options);
                    self.starting = Some(reply.boxed());
                }
            }
        }
        self.pace.deadline()
    }

    /// Returns when the browser has answered a start, and never if none is unanswered.
    pub async fn started(&mut self) {
        let Some(reply) = &mut self.starting else { return std::future::pending().await };
        if reply.await.is_err() {
            self.pace.refused(Instant::now());
        }
        self.starting = None;
    }

    pub fn overdue(&self, now: Instant) -> Duration {
        self.pace.overdue(now)
    }

    fn tell(&self, method: &'static str, params: serde_json::Value) {
        self.cdp.tell(Some(&self.session), method, params);
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.tell("Page.stopScreencast", json!({}));
    }
}

//! A layer's thread: carries out its schedule.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use deskside_pixels::{Fitter, Unusable};
use deskside_protocol::Quality;
use tokio::sync::mpsc;

use super::Failure;
use super::encode::LayerEncoder;
use super::mailbox::{Mailbox, Shot};
use super::openh264::Encoded;
use super::pipeline::{Frame, Shared};
use super::schedule::{Job, Kind, Schedule, Step};

pub struct Worker {
    shared: Arc<Shared>,
    quality: Quality,
    fitter: Fitter,
    encoder: LayerEncoder,
    /// The newest picture, until it has been encoded.
    waiting: Option<Arc<Shot>>,
}

impl Worker {
    pub fn new(shared: Arc<Shared>, quality: Quality) -> Self {
        let layer = shared.settings.layers[quality];
        let encoder = LayerEncoder::new(shared.settings.library.clone(), layer.max_fps);
        Self { shared, quality, fitter: Fitter::new(layer.width as usize), encoder, waiting: None }
    }

    pub fn run(mut self, mailbox: &Arc<Mailbox>, frames: &mpsc::Sender<Frame>) {
        let shared = self.shared.clone();
        let (metrics, layer) = (&shared.settings.metrics, self.quality);
        let label = [layer.as_str()];
        let mut deadline = Instant::now();
        let mut schedule = Schedule::new(shared.settings.layers[layer], deadline);
        while let Some(mail) = mailbox.take(deadline) {
            if let Some(shot) = mail.shot {
                schedule.picture_arrived();
                if self.waiting.replace(shot).is_some() {
                    metrics.skipped.with_label_values(&label).inc();
                }
            }
            let (now, responsive) = (Instant::now(), shared.source.is_responsive());
            schedule.limit(mail.share_kbps, now);
            if mail.keyframe {
                schedule.request_keyframe(responsive);
            }
            deadline = now;
            match schedule.poll(now, responsive) {
                Step::Wait(until) => deadline = until,
                Step::RestartCapture => shared.restart_capture(now),
                // A picture that trips a library must not end the layer.
                Step::Encode(job) => match catch_unwind(AssertUnwindSafe(|| self.encode(job)))
                    .unwrap_or(Err(Unusable("it made a library panic").into()))
                {
                    Ok(Encoded { data, keyframe }) => {
                        schedule.sent(job, data.len(), keyframe, now);
                        let unsent = mailbox.hold(data.len());
                        let (data, encoded) = (data.into(), Instant::now());
                        let frame = Frame { layer, data, keyframe, at: now, encoded, unsent };
                        if frames.blocking_send(frame).is_err() {
                            return;
                        }
                    }
                    Err(failure) => {
                        tracing::warn!(%layer, %failure, "a frame could not be made");
                        metrics.failures.with_label_values(&label).inc();
                        schedule.failed(job, now);
                    }
                },
            }
        }
    }

    fn encode(&mut self, job: Job) -> Result<Encoded, Failure> {
        let (metrics, layer) = (&self.shared.settings.metrics, [self.quality.as_str()]);
        let shot = self.waiting.clone().filter(|_| job.kind == Kind::Change);
        let picture = match &shot {
            Some(shot) => {
                let whole = shot.picture(&metrics.decode)?;
                let _timer = metrics.scale.with_label_values(&layer).start_timer();
                self.fitter.fit(whole)?
            }
            None => self.fitter.last().ok_or(Unusable("none has been captured"))?,
        };
        let began = Instant::now();
        let (frame, discarded) = self.encoder.encode(&picture, job.qp, job.keyframe)?;
        let kind = match job.kind {
            _ if frame.keyframe => "key",
            Kind::Change | Kind::Repeat => "change",
            Kind::Sharpen => "sharpen",
            Kind::Heartbeat => "heartbeat",
        };
        let labels = [layer[0], kind];
        metrics.encode.with_label_values(&labels).observe(began.elapsed().as_secs_f64());
        metrics.frames.with_label_values(&labels).inc();
        metrics.bytes.with_label_values(&labels).inc_by(frame.data.len() as u64);
        metrics.keyframes.with_label_values(&layer).inc_by(frame.keyframe.into());
        metrics.coarsened.with_label_values(&layer).inc_by(discarded);
        if let Some(shot) = shot {
            let delay = shot.captured.at.elapsed();
            metrics.delay.with_label_values(&layer).observe(delay.as_secs_f64());
            self.waiting = None;
        }
        Ok(frame)
    }
}

//! One viewer, from its offer until the run ends or it fails.

mod channel;
mod decode;
mod frames;
mod peer;
mod runtime;
mod signal;
mod video;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use deskside_protocol::Quality;
use deskside_protocol::control::{Mode, Notice};
use deskside_protocol::viewer::{FromPage, ToPage};
use tokio::sync::{mpsc, watch};
use tokio::time::sleep_until;
use tokio_util::sync::CancellationToken;
use webrtc::media_stream::track_remote::TrackRemote;
use webrtc::peer_connection::{PeerConnection, RTCPeerConnectionState, RTCSessionDescription};

use self::signal::Signal;
use self::video::Video;
use crate::api::Api;
use crate::options::Route;
use crate::stats::Tally;
use crate::timecode::PageClock;

const LEAVE_TIMEOUT: Duration = Duration::from_secs(3);
const GIVE_BACK_TIMEOUT: Duration = Duration::from_secs(10);

/// What all the viewers of a run share.
pub struct Plan {
    pub api: Api,
    pub route: Route,
    pub timeout: Duration,
    /// Set while our time-code page is showing.
    pub clock: Option<watch::Receiver<PageClock>>,
    pub stop: CancellationToken,
}

/// A viewer's counts, which its decoder adds to and the progress line reads.
#[derive(Clone, Default)]
pub struct SharedTally(Arc<Mutex<Tally>>);

impl SharedTally {
    pub fn update<T>(&self, change: impl FnOnce(&mut Tally) -> T) -> T {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[derive(Clone)]
pub struct Viewer {
    pub quality: Quality,
    pub decodes: bool,
    pub controls: bool,
    pub tally: SharedTally,
}

/// How far a viewer has come, to say why it has no picture.
enum Stage {
    Offered,
    Answered { candidates: String },
    Connected,
}

impl Viewer {
    pub async fn run(self, plan: Arc<Plan>) -> Result<()> {
        let (frames, decoding) = (self.decodes)
            .then(|| {
                let (frames, queue) = mpsc::channel(decode::QUEUE);
                let (clock, tally) = (plan.clock.clone(), self.tally.clone());
                (frames, tokio::task::spawn_blocking(move || decode::run(queue, clock, &tally)))
            })
            .unzip();
        let mut video = Video::new(plan.clock.is_some(), frames, self.tally.clone());
        let (peer, events) = peer::open(plan.api.local_ip).await?;
        let mut signal = None;
        let watching = self.watch(&plan, &*peer, events, &mut signal, &mut video);
        let outcome = plan.stop.run_until_cancelled(watching).await.unwrap_or(Ok(()));
        video.finish();
        if let Some(mut signal) = signal {
            if self.controls {
                let _ = tokio::time::timeout(GIVE_BACK_TIMEOUT, signal.give_back()).await;
            }
            let _ = tokio::time::timeout(LEAVE_TIMEOUT, signal.leave(&plan.api)).await;
        }
        let _ = peer.close().await;
        if let Some(decoding) = decoding {
            decoding.await??;
        }
        outcome
    }

    /// Returns only when the viewer fails.
    async fn watch(
        &self,
        plan: &Plan,
        peer: &dyn PeerConnection,
        mut events: mpsc::Receiver<peer::Event>,
        signal: &mut Option<Signal>,
        video: &mut Video,
    ) -> Result<()> {
        let channel = match plan.route {
            Route::Page => {
                Some(peer.create_data_channel(deskside_protocol::channel::LABEL, None).await?)
            }
            Route::Whep => None,
        };
        let granted = CancellationToken::new();
        let pinging =
            when(channel.map(|channel| channel::run(channel, self, &granted, plan.timeout)));
        let offer = peer::offer(peer).await?;
        let signal =
            signal.insert(Signal::attach(&plan.api, plan.route, offer, self.quality).await?);
        let silence = sleep_until((video.last_frame + plan.timeout).into());
        tokio::pin!(pinging, silence);
        let mut track: Option<Arc<dyn TrackRemote>> = None;
        let (mut stage, mut active, mut failure) = (Stage::Offered, self.quality, None);
        loop {
            tokio::select! {
                // The server's own word on why it hung up comes before what follows from it.
                biased;
                message = signal.next() => match message? {
                    ToPage::Answer { sdp } => {
                        stage = Stage::Answered { candidates: candidates(&sdp) };
                        let answer = RTCSessionDescription::answer(sdp)?;
                        peer.set_remote_description(answer).await.context("unusable answer")?;
                    }
                    ToPage::View { view } if !matches!(stage, Stage::Offered) => {
                        self.tally.update(|tally| tally.lowered += u64::from(view.active > active));
                        if matches!(view.control.mode, Mode::Yours { .. }) {
                            granted.cancel();
                        }
                        (active, failure) = (view.active, view.failure);
                    }
                    ToPage::View { view } => failure = view.failure,
                    ToPage::Notice { notice: Notice::Released { reason, yours: true } } => {
                        bail!("control ended ({reason})");
                    }
                    _ => {}
                },
                Some(event) = events.recv() => match event {
                    peer::Event::Track(opened) => track = Some(opened),
                    peer::Event::State(RTCPeerConnectionState::Connected) => {
                        stage = Stage::Connected;
                        if self.controls {
                            signal.send(&FromPage::TakeControl).await?;
                        }
                    }
                    peer::Event::State(RTCPeerConnectionState::Failed) => {
                        ensure!(!matches!(stage, Stage::Connected), "the media connection broke");
                        return Err(stage.why_no_picture(plan.timeout));
                    }
                    peer::Event::State(_) => {}
                },
                ended = &mut pinging => return ended,
                event = when(track.as_ref().map(|track| track.poll())) => video.handle(event)?,
                () = when(video.deadline().map(|due| sleep_until(due.into()))) => {
                    if let Some(track) = &track {
                        video.send_feedback(&**track).await?;
                    }
                }
                () = &mut silence => {
                    if video.last_frame.elapsed() < plan.timeout {
                        silence.as_mut().reset((video.last_frame + plan.timeout).into());
                    } else if let Some(failure) = failure {
                        bail!("the agent's browser does not start: {failure}");
                    } else if video.has_picture() {
                        bail!("the picture stopped for {} s", plan.timeout.as_secs());
                    } else {
                        return Err(stage.why_no_picture(plan.timeout));
                    }
                }
            }
        }
    }
}

impl Stage {
    fn why_no_picture(&self, timeout: Duration) -> anyhow::Error {
        let seconds = timeout.as_secs();
        match self {
            Self::Offered => anyhow!("the server did not answer the offer in {seconds} s"),
            Self::Answered { candidates } => anyhow!(
                "no UDP path to the server's media address ({candidates}): check that the port \
                 is open, and that the server's public_url is one that this machine reaches"
            ),
            Self::Connected => anyhow!(
                "connected, but no picture came in {seconds} s: check the node, or raise --timeout"
            ),
        }
    }
}

/// Waits for ever when there is nothing to wait for.
async fn when<F: Future>(future: Option<F>) -> F::Output {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}

/// The addresses in an answer's candidates (RFC 8839 §5.1).
fn candidates(sdp: &str) -> String {
    let lines = sdp.lines().filter(|line| line.starts_with("a=candidate:"));
    let address = |line: &str| line.split(' ').skip(4).take(2).collect::<Vec<_>>().join(" port ");
    let addresses: std::collections::BTreeSet<_> = lines.map(address).collect();
    Vec::from_iter(addresses).join(", ")
}

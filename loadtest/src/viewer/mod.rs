//! One viewer, from its offer until the run ends or it fails.

mod channel;
mod decode;
mod frames;
mod signal;
mod terminal;
mod video;

use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use deskside_protocol::Quality;
use deskside_protocol::control::{Mode, Notice};
use deskside_protocol::viewer::{FromPage, ToPage};
use rtc::peer_connection::event::{RTCDataChannelEvent, RTCPeerConnectionEvent as Event};
use rtc::peer_connection::message::RTCMessage;
use rtc::peer_connection::state::RTCPeerConnectionState as State;
use rtc::sansio::Protocol;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, watch};
use tokio_util::sync::CancellationToken;

use self::channel::Channel;
use self::signal::Signal;
use self::terminal::Terminal;
use self::video::Video;
use crate::options::Route;
use crate::peer::{Peer, no_path};
use crate::server::Server;
use crate::stats::Tally;
use crate::timecode::PageClock;

const LEAVE_TIMEOUT: Duration = Duration::from_secs(3);
const LAST_WORD_TIMEOUT: Duration = Duration::from_millis(500);
const GIVE_BACK_TIMEOUT: Duration = Duration::from_secs(10);

/// What all the viewers of a run share.
pub struct Plan {
    pub server: Server,
    pub local_ip: IpAddr,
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
    pub channel: deskside_protocol::Channel,
    pub control: Option<Control>,
    pub tally: SharedTally,
}

/// How a viewer takes control.
#[derive(Clone)]
pub struct Control {
    /// A node has one controller, so its viewers queue for this one permit.
    pub seat: Arc<Semaphore>,
    /// The viewer leaves after this long in control.
    pub turn: Option<Duration>,
}

impl Control {
    pub fn throughout() -> Self {
        Self { seat: Arc::new(Semaphore::new(1)), turn: None }
    }
}

/// How far a viewer has come, to say why it has no picture.
enum Stage {
    Offered,
    Answered { sdp: String },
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
        let mut peer = Peer::receiving(plan.local_ip)?;
        let mut video = Video::new(plan.clock.is_some(), frames, self.tally.clone());
        let (mut signal, mut seat) = (None, None);
        let watching = self.watch(&plan, &mut peer, &mut signal, &mut seat, &mut video);
        let outcome = plan.stop.run_until_cancelled(watching).await.unwrap_or(Ok(()));
        video.finish();
        if let Some(mut signal) = signal {
            if seat.is_some() {
                let _ = tokio::time::timeout(GIVE_BACK_TIMEOUT, signal.give_back()).await;
            }
            let _ = tokio::time::timeout(LEAVE_TIMEOUT, signal.leave()).await;
        }
        drop(seat);
        peer.close();
        if let Some(decoding) = decoding {
            decoding.await??;
        }
        outcome
    }

    /// Returns only when the viewer fails, or its turn at control is over.
    async fn watch(
        &self,
        plan: &Plan,
        peer: &mut Peer,
        signal: &mut Option<Signal>,
        seat: &mut Option<OwnedSemaphorePermit>,
        video: &mut Video,
    ) -> Result<()> {
        let as_page = matches!(plan.server, Server::Deskside(_, Route::Page));
        let on_terminal = self.channel == deskside_protocol::Channel::Terminal;
        let terminal = on_terminal.then(Terminal::new);
        let mut channel =
            as_page.then(|| Channel::new(peer, self.decodes, terminal)).transpose()?;
        let (attached, remote) =
            Signal::attach(&plan.server, peer, self.quality, self.channel).await?;
        let signal = signal.insert(attached);
        let mut stage = remote.map_or(Stage::Offered, |sdp| Stage::Answered { sdp });
        let (mut active, mut failure, mut ended) = (self.quality, None, None);
        let (mut asked, mut leaves) = (None::<Instant>, None::<Instant>);
        // Made once, so that it keeps its place in the queue.
        let mut queueing = std::pin::pin!(async {
            match &self.control {
                Some(control) => control.seat.clone().acquire_owned().await,
                None => std::future::pending().await,
            }
        });
        loop {
            while let Some(event) = peer.poll_event() {
                match event {
                    Event::OnConnectionStateChangeEvent(State::Connected) => {
                        stage = Stage::Connected
                    }
                    Event::OnConnectionStateChangeEvent(State::Failed | State::Closed) => {
                        ended = Some(match stage {
                            Stage::Connected => anyhow!("the media connection broke"),
                            _ => stage.why_no_picture(plan.timeout),
                        });
                    }
                    Event::OnDataChannel(RTCDataChannelEvent::OnOpen(_)) => {
                        channel.iter_mut().for_each(|channel| channel.open = true);
                    }
                    Event::OnDataChannel(RTCDataChannelEvent::OnClose(_)) => {
                        ended = Some(anyhow!("the data channel closed"));
                    }
                    _ => {}
                }
            }
            if let Some(error) = ended.take() {
                // The server's own word on why it hung up is worth more than what follows from it.
                return Err(signal.last_word(LAST_WORD_TIMEOUT).await.unwrap_or(error));
            }
            if leaves.is_some_and(|leaves| leaves <= Instant::now()) {
                return Ok(());
            }
            let due = self.serve(plan, peer, video, channel.as_mut())?;
            let due = leaves.map_or(due, |leaves| leaves.min(due));
            let connected = matches!(stage, Stage::Connected);
            if video.last_frame.elapsed() >= plan.timeout {
                return Err(match failure {
                    Some(failure) => anyhow!("the agent's browser does not start: {failure}"),
                    None if on_terminal && connected => {
                        anyhow!("the terminal was silent for {} s", plan.timeout.as_secs())
                    }
                    None if video.has_picture() => {
                        anyhow!("the picture stopped for {} s", plan.timeout.as_secs())
                    }
                    None => stage.why_no_picture(plan.timeout),
                });
            }
            let message = tokio::select! {
                biased;
                message = signal.next() => message?,
                permit = &mut queueing, if connected && seat.is_none() => {
                    (*seat, asked) = (Some(permit?), Some(Instant::now()));
                    signal.send(&FromPage::TakeControl).await?;
                    continue;
                }
                turned = peer.turn(due) => {
                    turned?;
                    continue;
                }
            };
            match message {
                ToPage::Answer { sdp } => {
                    peer.accept(sdp.clone())?;
                    stage = Stage::Answered { sdp };
                }
                ToPage::View { view } if !matches!(stage, Stage::Offered) => {
                    self.tally.update(|tally| tally.lowered += u64::from(view.active > active));
                    if matches!(view.control.mode, Mode::Yours { .. })
                        && let Some(asked) = asked.take()
                    {
                        self.tally.update(|tally| tally.take_over.record(asked.elapsed()));
                        let turn = self.control.as_ref().and_then(|control| control.turn);
                        leaves = turn.map(|turn| Instant::now() + turn);
                        channel.iter_mut().for_each(Channel::start_input);
                    }
                    (active, failure) = (view.active, view.failure);
                }
                ToPage::View { view } => failure = view.failure,
                ToPage::Notice { notice: Notice::Released { reason, yours: true } } => {
                    bail!("control ended ({reason})");
                }
                _ => {}
            }
        }
    }

    /// Takes what has arrived and sends what is due. Returns when to be called again.
    fn serve(
        &self,
        plan: &Plan,
        peer: &mut Peer,
        video: &mut Video,
        mut channel: Option<&mut Channel>,
    ) -> Result<Instant> {
        while let Some(read) = peer.rtc.poll_read() {
            match (read.message, &mut channel) {
                (RTCMessage::RtpPacket(_, packet), _) => video.handle(packet, read.now)?,
                (RTCMessage::DataChannelMessage(_, message), Some(channel)) => {
                    channel.handle(&message.data, &self.tally)?;
                    if let Some(heard) = channel.terminal.as_ref().and_then(|it| it.heard) {
                        video.last_frame = heard;
                    }
                }
                _ => {}
            }
        }
        let now = Instant::now();
        if video.deadline().is_some_and(|due| due <= now) {
            video.send_feedback(peer, now)?;
        }
        if let Some(channel) = &mut channel {
            channel.send_due(peer, now, plan.timeout)?;
        }
        let deadlines = [video.deadline(), channel.and_then(|channel| channel.deadline())];
        Ok(deadlines.into_iter().flatten().fold(video.last_frame + plan.timeout, Instant::min))
    }
}

impl Stage {
    fn why_no_picture(&self, timeout: Duration) -> anyhow::Error {
        let seconds = timeout.as_secs();
        match self {
            Self::Offered => anyhow!("the server did not answer the offer in {seconds} s"),
            Self::Answered { sdp } => no_path(sdp),
            Self::Connected => anyhow!(
                "connected, but no picture came in {seconds} s: check the node, or raise --timeout"
            ),
        }
    }
}

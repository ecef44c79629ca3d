//! A simulated node's WebRTC connection: a test picture on each layer that is in demand, and a
//! terminal that echoes.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use deskside_protocol::channel::{FromPublisher, FromViewer, LABEL, ToPublisher, ToViewer};
use deskside_protocol::link::{FromNode, LINK_TIMEOUT};
use deskside_protocol::terminal::{FromTerminal, SHELL, ToTerminal};
use deskside_protocol::{AgentId, PerQuality, Quality, ViewerId};
use openh264::encoder::Encoder;
use openh264::formats::YUVBuffer;
use rtc::data_channel::RTCDataChannelId;
use rtc::peer_connection::event::RTCPeerConnectionEvent as Event;
use rtc::peer_connection::message::RTCMessage;
use rtc::peer_connection::state::RTCPeerConnectionState as State;
use rtc::sansio::Protocol;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::Swarm;
use crate::peer::{Peer, codec};
use crate::publish::recording::{Recording, SSRC};

const FPS: u32 = 8;
const SIZE: (usize, usize) = (320, 180);
const OFFER_AGAIN_AFTER: Duration = Duration::from_secs(1);

/// One second of a moving bar, padded to `kbps`. The server never decodes, so only its size counts.
pub fn test_picture(kbps: u32) -> Result<Recording> {
    let ((width, height), mut encoder, mut file) = (SIZE, Encoder::new()?, Vec::new());
    for frame in 0..FPS as usize {
        let mut planes = vec![128; width * height * 3 / 2];
        let bar = width / FPS as usize;
        planes.chunks_mut(width).take(height).for_each(|row| row[frame * bar..][..bar].fill(220));
        encoder.encode(&YUVBuffer::from_vec(planes, width, height))?.write_vec(&mut file);
    }
    let mut recording = Recording::parse(&file, FPS)?;
    recording.pad_to((kbps * 1000 / 8 / FPS) as usize);
    Ok(recording)
}

/// The server's answer, or why it refused the offer.
type Reply = Result<String, String>;

/// Dropping it stops the publishing.
pub struct Screen {
    replies: mpsc::Sender<Reply>,
    _task: AbortOnDropHandle<()>,
}

impl Screen {
    pub fn start(swarm: Arc<Swarm>, agent: AgentId, offers: mpsc::Sender<FromNode>) -> Self {
        let (replies, mut replied) = mpsc::channel(1);
        let task = tokio::spawn(async move {
            loop {
                let Err(error) = publish(&swarm, agent, &offers, &mut replied).await;
                swarm.last_error.send_replace(format!("{error:#}"));
                tokio::time::sleep(OFFER_AGAIN_AFTER).await;
            }
        });
        Self { replies, _task: AbortOnDropHandle::new(task) }
    }

    pub fn reply(&self, reply: Reply) {
        let _ = self.replies.try_send(reply);
    }
}

async fn publish(
    swarm: &Swarm,
    agent: AgentId,
    offers: &mpsc::Sender<FromNode>,
    replies: &mut mpsc::Receiver<Reply>,
) -> Result<Infallible> {
    let mut peer = Peer::sending(swarm.local_ip, &Quality::ALL.map(|it| (it.as_str(), ssrc(it))))?;
    let channel = peer.rtc.create_data_channel(LABEL, None)?.id();
    let sdp = peer.offer()?;
    let mid = sdp.lines().find_map(|line| line.strip_prefix("a=mid:")).context("no mid")?;
    let mid = Bytes::from(mid.to_owned());
    offers.send(FromNode::Offer { agent, sdp }).await.ok().context("the link ended")?;
    let reply = tokio::time::timeout(LINK_TIMEOUT, replies.recv()).await.ok().flatten();
    let reply = reply.context("the server did not answer the node's offer")?;
    peer.accept(reply.map_err(|detail| anyhow!("the server refused the node's offer: {detail}"))?)?;
    let layers = PerQuality::from_fn(|_| swarm.picture.clone());
    let (demand, terminals, frames) = Default::default();
    let mut it = Publisher { peer, channel, mid, layers, demand, terminals, frames };
    let mut due = Instant::now();
    loop {
        while let Some(event) = it.peer.poll_event() {
            if let Event::OnConnectionStateChangeEvent(State::Failed | State::Closed) = event {
                bail!("the node's media connection broke");
            }
        }
        while let Some(read) = it.peer.rtc.poll_read() {
            if let RTCMessage::DataChannelMessage(_, message) = read.message
                && let Ok(message) = serde_json::from_slice(&message.data)
            {
                it.handle(message)?;
            }
        }
        if Instant::now() >= due {
            it.tick()?;
            due += Duration::from_secs(1) / FPS;
        }
        it.peer.turn(due).await?;
    }
}

fn ssrc(layer: Quality) -> u32 {
    SSRC + layer as u32
}

struct Publisher {
    peer: Peer,
    channel: RTCDataChannelId,
    mid: Bytes,
    layers: PerQuality<Recording>,
    demand: Vec<Quality>,
    /// Each viewer's last number, and when it was last heard.
    terminals: HashMap<ViewerId, (u32, Instant)>,
    frames: u64,
}

impl Publisher {
    fn handle(&mut self, message: ToPublisher) -> Result<()> {
        let (viewer, message) = match message {
            ToPublisher::Viewer { viewer, message, .. } => (viewer, message),
            ToPublisher::Demand { layers } => {
                for layer in layers.iter().filter(|layer| !self.demand.contains(layer)) {
                    self.layers[*layer].restart_at(self.frames);
                }
                self.demand = layers;
                return Ok(());
            }
        };
        match message {
            FromViewer::Ping { id } => self.tell(viewer, ToViewer::Pong { id }),
            FromViewer::Input { id: Some(id), .. } => self.tell(viewer, ToViewer::Done { id }),
            FromViewer::Terminal { frame, .. } => {
                self.terminals.entry(viewer).or_insert((0, Instant::now())).1 = Instant::now();
                match frame {
                    ToTerminal::Attach => {
                        self.show(viewer, |seq| FromTerminal::Screen { seq, cols: 80, rows: 24 })
                    }
                    ToTerminal::Stdin { data } => {
                        self.show(viewer, |seq| FromTerminal::Stdout { seq, data })
                    }
                    _ => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }

    /// Sends a frame of each layer and, once a second, the terminals' heartbeat.
    fn tick(&mut self) -> Result<()> {
        let id = self.peer.rtc.get_senders().next().context("the server declined the video")?;
        let mut sender = self.peer.rtc.rtp_sender(id).context("the video track ended")?;
        let extensions = sender.get_parameters().rtp_parameters.header_extensions.clone();
        let id_of = |uri: &str| {
            let found = extensions.iter().find(|extension| extension.uri == uri);
            found.map(|extension| extension.id as u8).context("the server declined simulcast")
        };
        for &layer in &self.demand {
            for mut packet in self.layers[layer].next_frame()? {
                packet.header.ssrc = ssrc(layer);
                packet.header.set_extension(id_of(codec::MID)?, self.mid.clone())?;
                packet.header.set_extension(id_of(codec::RID)?, layer.as_str().into())?;
                sender.write_rtp(Instant::now(), packet)?;
            }
        }
        self.frames += 1;
        if self.frames.is_multiple_of(FPS.into()) {
            self.terminals.retain(|_, (_, heard)| heard.elapsed() < LINK_TIMEOUT);
            for viewer in Vec::from_iter(self.terminals.keys().copied()) {
                self.show(viewer, |seq| FromTerminal::Stdout { seq, data: String::new() })?;
            }
        }
        Ok(())
    }

    fn show(&mut self, viewer: ViewerId, frame: impl FnOnce(u32) -> FromTerminal) -> Result<()> {
        let Some((seq, _)) = self.terminals.get_mut(&viewer) else { return Ok(()) };
        *seq += 1;
        let frame = frame(*seq);
        self.tell(viewer, ToViewer::Terminal { terminal: SHELL, frame })
    }

    fn tell(&mut self, viewer: ViewerId, message: ToViewer) -> Result<()> {
        let text = serde_json::to_string(&FromPublisher::Viewer { viewer, message })?;
        let mut channel = self.peer.rtc.data_channel(self.channel).context("the channel closed")?;
        Ok(channel.send_text(Instant::now(), text)?)
    }
}

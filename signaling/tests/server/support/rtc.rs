//! The least WebRTC peer that the SFU takes for a node or a viewer.

use std::time::{Duration, Instant};

use deskside_protocol::Quality;
use deskside_protocol::channel::{self, FromPublisher};
use str0m::change::{SdpAnswer, SdpPendingOffer};
use str0m::media::{Direction, Frequency, MediaKind, MediaTime, Mid, Simulcast, SimulcastLayer};
use str0m::net::{Protocol, Receive};
use str0m::{Candidate, Event, Input, Output, Rtc};
use tokio::net::UdpSocket;
use tokio::sync::{mpsc, watch};
use tokio_util::task::AbortOnDropHandle;

use super::PATIENCE;

pub struct Peer {
    pub offer: String,
    rtc: Rtc,
    mid: Mid,
    pending: SdpPendingOffer,
    publishes: bool,
}

pub struct Connected {
    layer: watch::Receiver<Option<u8>>,
    says: mpsc::Sender<FromPublisher>,
    _task: AbortOnDropHandle<()>,
}

impl Connected {
    pub async fn say(&self, message: FromPublisher) {
        self.says.send(message).await.unwrap();
    }

    pub async fn receives(&mut self, quality: Quality) {
        let arrives = self.layer.wait_for(|layer| *layer == Some(mark(quality)));
        tokio::time::timeout(PATIENCE, arrives).await.expect("a frame of that layer").unwrap();
    }
}

/// The last byte of each of a layer's frames.
fn mark(quality: Quality) -> u8 {
    quality as u8 + 1
}

impl Peer {
    pub fn viewer() -> Self {
        Self::new(false)
    }

    pub fn publisher() -> Self {
        Self::new(true)
    }

    fn new(publishes: bool) -> Self {
        let mut config = Rtc::builder().clear_codecs();
        config.codec_config().add_h264(108.into(), Some(109.into()), true, 0x42e01f);
        let mut rtc = config.build(Instant::now());
        let mut layers = Simulcast::new();
        for layer in Quality::ALL {
            layers.add_send_layer(SimulcastLayer::new(layer.as_str()));
        }
        let direction = if publishes { Direction::SendOnly } else { Direction::RecvOnly };
        let mut change = rtc.sdp_api();
        let mid =
            change.add_media(MediaKind::Video, direction, None, None, publishes.then_some(layers));
        change.add_channel(channel::LABEL.into());
        let (offer, pending) = change.apply().unwrap();
        Self { offer: offer.to_sdp_string(), rtc, mid, pending, publishes }
    }

    pub async fn connect(self, answer: &str) -> Connected {
        let Self { mut rtc, mid, pending, publishes, .. } = self;
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        rtc.add_local_candidate(Candidate::host(socket.local_addr().unwrap(), "udp").unwrap());
        rtc.sdp_api().accept_answer(pending, SdpAnswer::from_sdp_string(answer).unwrap()).unwrap();
        let (seen, layer) = watch::channel(None);
        let (says, to_say) = mpsc::channel(1);
        let task = tokio::spawn(drive(rtc, socket, publishes.then_some(mid), seen, to_say));
        Connected { layer, says, _task: AbortOnDropHandle::new(task) }
    }
}

/// A publisher sends keyframes on each layer in turn. The SFU reads only their unit types.
async fn drive(
    mut rtc: Rtc,
    socket: UdpSocket,
    sends: Option<Mid>,
    seen: watch::Sender<Option<u8>>,
    mut to_say: mpsc::Receiver<FromPublisher>,
) {
    let (started, local) = (Instant::now(), socket.local_addr().unwrap());
    let mut frames = tokio::time::interval(Duration::from_millis(40));
    let mut layers = Quality::ALL.into_iter().cycle();
    let (mut buffer, mut channel) = ([0; 2000], None);
    while rtc.is_alive() {
        let wake = loop {
            match rtc.poll_output() {
                Ok(Output::Timeout(at)) => break at,
                Ok(Output::Transmit(out)) => {
                    let _ = socket.send_to(&out.contents, out.destination).await;
                }
                Ok(Output::Event(Event::MediaData(frame))) => {
                    seen.send_replace(frame.data.last().copied());
                }
                Ok(Output::Event(Event::ChannelOpen(id, _))) => channel = Some(id),
                Ok(Output::Event(_)) => {}
                Err(_) => return,
            }
        };
        tokio::select! {
            Ok((size, from)) = socket.recv_from(&mut buffer) => {
                let datagram = Receive::new(Protocol::Udp, from, local, &buffer[..size]).unwrap();
                let _ = rtc.handle_input(Input::Receive(Instant::now(), datagram));
            }
            () = tokio::time::sleep_until(wake.into()) => {
                let _ = rtc.handle_input(Input::Timeout(Instant::now()));
            }
            Some(message) = to_say.recv(), if channel.is_some() => {
                let text = serde_json::to_vec(&message).unwrap();
                assert!(rtc.channel(channel.unwrap()).unwrap().write(false, &text).unwrap());
            }
            _ = frames.tick(), if sends.is_some() && rtc.is_connected() => {
                let layer = layers.next().unwrap();
                let frame = [0x67, 0x68, 0x65].map(|unit| [0, 0, 0, 1, unit, 0x88, mark(layer)]);
                let time = MediaTime::from(started.elapsed()).rebase(Frequency::NINETY_KHZ);
                let writer = rtc.writer(sends.unwrap()).unwrap().rid(layer.as_str().into());
                writer.write(108.into(), Instant::now(), time, frame.concat()).unwrap();
            }
        }
    }
}

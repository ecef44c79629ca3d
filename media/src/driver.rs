//! The thread that joins a shard to a socket and a clock, and the handle to it.

use std::collections::VecDeque;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskside_protocol::control::Epoch;
use deskside_protocol::{Quality, StreamId, ViewerId};
use deskside_rtc_io::{Inbox, Socket};
use tokio::sync::{mpsc, oneshot};

use crate::metrics::Metrics;
use crate::shard::Shard;
use crate::{BindError, Event, OfferError};

const MAX_COMMANDS: usize = 256;
const MAX_EVENTS: usize = 4096;
const IDLE_WAKE: Duration = Duration::from_secs(3600);

type Command = Box<dyn FnOnce(&mut Shard, &Socket, Instant) + Send>;

#[derive(Debug, Clone)]
pub struct Config {
    pub listen: SocketAddr,
}

/// A handle to the SFU's thread, which ends when the last clone is dropped.
///
/// In each offer, `via` is the local address at which the peer has already reached this host. A
/// call about an unknown stream or viewer does nothing.
#[derive(Debug, Clone)]
pub struct Sfu {
    local: SocketAddr,
    commands: mpsc::Sender<Command>,
}

impl Sfu {
    pub fn bind(
        config: Config,
        registry: &prometheus::Registry,
    ) -> Result<(Self, mpsc::Receiver<Event>), BindError> {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_all().build().map_err(BindError::Thread)?;
        let bound = {
            let _within = runtime.enter();
            Socket::bind(config.listen)
        };
        let ready = bound
            .map_err(|source| BindError::Socket { address: config.listen, source })
            .and_then(|socket| Ok((socket, Arc::new(Metrics::register(registry)?))));
        let (socket, metrics) = match ready {
            Ok(ready) => ready,
            Err(error) => {
                // Merely dropping a runtime panics within the caller's.
                runtime.shutdown_background();
                return Err(error);
            }
        };

        let local = socket.local_addr();
        let (commands, inbound) = mpsc::channel(MAX_COMMANDS);
        let (events, outbound) = mpsc::channel(MAX_EVENTS);
        let shard = Shard::new(metrics.clone(), fastrand::Rng::new());
        let driver = Driver { shard, socket, events, unsent: VecDeque::new(), metrics };
        let thread = std::thread::Builder::new().name("sfu".into());
        thread.spawn(move || runtime.block_on(driver.run(inbound))).map_err(BindError::Thread)?;
        Ok((Self { local, commands }, outbound))
    }

    pub fn local_addr(&self) -> SocketAddr {
        self.local
    }

    /// Answers a node's offer. It replaces the stream's last publisher, and the viewers stay.
    pub async fn publish(
        &self,
        stream: StreamId,
        offer: &str,
        via: IpAddr,
    ) -> Result<String, OfferError> {
        let offer = offer.to_owned();
        self.ask(move |shard, socket, now| {
            shard.publish(stream, &offer, &socket.candidates(via), now)
        })
        .await
    }

    /// Answers a viewer's offer, which replaces its last one. The stream need not have a publisher.
    pub async fn subscribe(
        &self,
        stream: StreamId,
        viewer: ViewerId,
        offer: &str,
        quality: Quality,
        via: IpAddr,
    ) -> Result<String, OfferError> {
        let offer = offer.to_owned();
        self.ask(move |shard, socket, now| {
            shard.subscribe(stream, viewer, &offer, quality, &socket.candidates(via), now)
        })
        .await
    }

    /// Closes the publisher's connection, with no event.
    pub async fn unpublish(&self, stream: StreamId) {
        self.tell(move |shard, _, now| shard.unpublish(stream, now)).await;
    }

    /// Closes the viewer's connection, with no event.
    pub async fn unsubscribe(&self, viewer: ViewerId) {
        self.tell(move |shard, _, now| shard.unsubscribe(viewer, now)).await;
    }

    /// Moves the viewer to another layer, at that layer's next keyframe.
    pub async fn select(&self, viewer: ViewerId, quality: Quality) {
        self.tell(move |shard, _, now| shard.select(viewer, quality, now)).await;
    }

    /// Gets the viewer a fresh keyframe.
    pub async fn refresh(&self, viewer: ViewerId) {
        self.tell(move |shard, _, now| shard.refresh(viewer, now)).await;
    }

    /// Makes the viewer the stream's one controller, until [`Self::revoke`]. The grant outlasts the
    /// viewer's connections, and the publisher's.
    pub async fn grant(&self, stream: StreamId, viewer: ViewerId, epoch: Epoch) {
        self.apply(move |shard, now| shard.grant(stream, viewer, epoch, now)).await;
    }

    /// Once this returns, none of the controller's input is sent on, not even what was waiting.
    pub async fn revoke(&self, stream: StreamId) {
        self.apply(move |shard, now| shard.revoke(stream, now)).await;
    }

    /// Waits until it is done, so that it precedes any datagram that the caller goes on to cause.
    async fn apply(&self, command: impl FnOnce(&mut Shard, Instant) + Send + 'static) {
        let (done, applied) = oneshot::channel();
        self.tell(move |shard, _, now| {
            command(shard, now);
            let _ = done.send(());
        })
        .await;
        let _ = applied.await;
    }

    async fn tell(&self, command: impl FnOnce(&mut Shard, &Socket, Instant) + Send + 'static) {
        // A thread that has stopped has no connections left to act on.
        let _ = self.commands.send(Box::new(command)).await;
    }

    async fn ask(
        &self,
        command: impl FnOnce(&mut Shard, &Socket, Instant) -> Result<String, OfferError>
        + Send
        + 'static,
    ) -> Result<String, OfferError> {
        let (reply, answer) = oneshot::channel();
        self.tell(move |shard, socket, now| drop(reply.send(command(shard, socket, now)))).await;
        answer.await.unwrap_or(Err(OfferError::Stopped))
    }
}

struct Driver {
    shard: Shard,
    socket: Socket,
    events: mpsc::Sender<Event>,
    /// Events that found the channel full: at most two for each connection.
    unsent: VecDeque<Event>,
    metrics: Arc<Metrics>,
}

impl Driver {
    async fn run(mut self, mut commands: mpsc::Receiver<Command>) {
        let mut inbox = Inbox::default();
        let events = self.events.clone();
        let mut timer = std::pin::pin!(tokio::time::sleep(Duration::ZERO));
        loop {
            let wake = self.shard.deadline().unwrap_or_else(|| Instant::now() + IDLE_WAKE).into();
            if timer.deadline() != wake {
                timer.as_mut().reset(wake);
            }
            tokio::select! {
                received = self.socket.recv(&mut inbox) => {
                    // Some systems report an earlier datagram's fate here.
                    if let Err(error) = received {
                        tracing::debug!(%error, "a datagram was not received");
                    }
                    for datagram in inbox.iter() {
                        self.shard.handle_datagram(datagram, Instant::now());
                        self.send().await;
                    }
                }
                command = commands.recv() => match command {
                    Some(command) => command(&mut self.shard, &self.socket, Instant::now()),
                    None => break,
                },
                () = &mut timer => self.shard.handle_timeout(Instant::now()),
                room = events.reserve(), if !self.unsent.is_empty() => {
                    if let (Some(event), Ok(room)) = (self.unsent.pop_front(), room) {
                        room.send(event);
                    }
                }
            }
            self.send().await;
            self.report();
        }
        self.shard.close_all(Instant::now());
        self.send().await;
    }

    async fn send(&mut self) {
        while let Some(transmit) = self.shard.poll_transmit(Instant::now()) {
            if let Err(error) = self.socket.send(&transmit).await {
                tracing::debug!(%error, "a datagram was not sent");
                self.metrics.dropped.unsent_datagram.inc();
            }
        }
    }

    /// Video never waits for the owner. If it falls behind, it misses only the events that repeat.
    fn report(&mut self) {
        while let Some(event) = self.shard.poll_event() {
            let repeats =
                matches!(event, Event::Health { .. } | Event::Frames { .. } | Event::Input { .. });
            match self.events.try_reserve() {
                Ok(room) if self.unsent.is_empty() => room.send(event),
                _ if repeats => {}
                _ => self.unsent.push_back(event),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use str0m::change::SdpAnswer;
    use str0m::media::{Direction, MediaKind};
    use str0m::{Candidate, Input, Output, Rtc};

    use super::*;

    fn bind(listen: SocketAddr) -> Result<(Sfu, mpsc::Receiver<Event>), BindError> {
        Sfu::bind(Config { listen }, &prometheus::Registry::new())
    }

    #[tokio::test]
    async fn a_busy_port_is_named() {
        let (sfu, _) = bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let message = bind(sfu.local_addr()).unwrap_err().to_string();
        assert!(message.starts_with(&format!("cannot use UDP {}", sfu.local_addr())), "{message}");
    }

    #[tokio::test]
    async fn a_viewer_connects_over_udp_and_is_told_when_the_last_handle_goes() {
        let loopback = "127.0.0.1:0".parse().unwrap();
        let ((sfu, mut events), socket) =
            (bind(loopback).unwrap(), Socket::bind(loopback).unwrap());
        let mut rtc = Rtc::new(Instant::now());
        rtc.add_local_candidate(Candidate::host(socket.local_addr(), "udp").unwrap());
        let mut change = rtc.sdp_api();
        change.add_media(MediaKind::Audio, Direction::RecvOnly, None, None, None);
        change.add_media(MediaKind::Video, Direction::RecvOnly, None, None, None);
        let (offer, pending) = change.apply().unwrap();
        let (stream, viewer, offer) =
            (StreamId::generate(), ViewerId::generate(), offer.to_sdp_string());
        let answer = sfu.subscribe(stream, viewer, &offer, Quality::Sharp, loopback.ip()).await;
        let answer = SdpAnswer::from_sdp_string(&answer.unwrap()).unwrap();
        rtc.sdp_api().accept_answer(pending, answer).unwrap();

        let (mut sfu, mut inbox) = (Some(sfu), Inbox::default());
        let mut received: VecDeque<Vec<u8>> = VecDeque::new();
        let (source, destination) = (sfu.as_ref().unwrap().local_addr(), socket.local_addr());
        let until_closed = async {
            loop {
                match rtc.poll_output().unwrap() {
                    Output::Transmit(transmit) => socket.send(&transmit).await.unwrap(),
                    Output::Event(str0m::Event::Closed) => break,
                    Output::Event(str0m::Event::Connected) => {
                        assert_eq!(events.recv().await, Some(Event::ViewerConnected { viewer }));
                        sfu = None;
                    }
                    Output::Event(_) => {}
                    Output::Timeout(at) => {
                        let Some(contents) = &received.pop_front() else {
                            match tokio::time::timeout_at(at.into(), socket.recv(&mut inbox)).await
                            {
                                Ok(_) => received.extend(inbox.iter().map(|d| d.contents.to_vec())),
                                Err(_) => rtc.handle_input(Input::Timeout(Instant::now())).unwrap(),
                            }
                            continue;
                        };
                        let datagram = deskside_rtc_io::Datagram { source, destination, contents };
                        rtc.handle_input(datagram.input(Instant::now()).unwrap()).unwrap();
                    }
                }
            }
            while events.recv().await.is_some() {}
        };
        tokio::time::timeout(Duration::from_secs(60), until_closed).await.unwrap();
        assert!(sfu.is_none());
    }
}

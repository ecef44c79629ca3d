//! The threads that join a shard and its crews to sockets and a clock, and the handle to them.

mod hub;
mod pipe;
mod port;
#[cfg(test)]
mod tests;
mod worker;

use std::collections::VecDeque;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZero;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskside_protocol::control::Epoch;
use deskside_protocol::{Channel, Quality, StreamId, ViewerId};
use deskside_rtc_io::{Carrier, Lines};
use str0m::IceCreds;
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{mpsc, oneshot};

use self::hub::Hub;
pub use self::pipe::Pipe;
use self::port::{Port, with_candidates};
use self::worker::Worker;
use crate::metrics::Metrics;
use crate::peer::{Negotiated, Side};
use crate::shard::{Answerer, Mailbox, Party, Restart, Shard};
use crate::{BindError, Event, OfferError};

const MAX_COMMANDS: usize = 256;
const MAX_EVENTS: usize = 4096;
const IDLE_WAKE: Duration = Duration::from_secs(3600);
/// How much video a thread sends before it looks for input again: about a millisecond's work.
const BYTES_PER_TURN: usize = 512 << 10;
const FRAMES_PER_TURN: usize = 128;

type Command = Box<dyn FnOnce(&mut Shard, Instant) + Send>;

#[derive(Debug, Clone)]
pub struct Config {
    /// For UDP, and for TCP too.
    pub listen: SocketAddr,
    /// The owner's own TCP listener. On the same port, the owner must call [`Sfu::adopt`].
    pub http: Option<SocketAddr>,
    /// Addresses that a NAT maps to this host, with the port unchanged.
    pub public_addresses: Vec<IpAddr>,
    /// Threads that forward video, or one for each core. One more does the handshakes.
    pub threads: Option<NonZero<usize>>,
    pub max_viewers: usize,
}

/// The SFU's side of a restarted ICE session.
#[derive(Clone)]
pub struct IceRestart {
    pub ufrag: String,
    pub password: String,
    /// Each as in SDP, without the leading `a=`.
    pub candidates: Vec<String>,
}

/// A handle to the SFU's threads, which end when the last clone is dropped.
///
/// In each offer, `via` is the local address at which the peer has already reached this host. A
/// call about an unknown stream or viewer does nothing.
#[derive(Clone)]
pub struct Sfu {
    port: Arc<Port>,
    answerer: Arc<Answerer>,
    commands: mpsc::Sender<Command>,
}

impl std::fmt::Debug for Sfu {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Sfu").field(&self.port.local).finish()
    }
}

/// Merely dropping a runtime panics within another.
struct Spare(Option<Runtime>);

impl Drop for Spare {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Sfu {
    /// Call it within a tokio runtime, which will serve the TCP connections.
    pub fn bind(
        config: Config,
        registry: &prometheus::Registry,
    ) -> Result<(Self, mpsc::Receiver<Event>), BindError> {
        let metrics = Arc::new(Metrics::register(registry)?);
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(BindError::Thread)?;
        let (handle, runtime) = (runtime.handle().clone(), Spare(Some(runtime)));
        let (lines, arrivals) = Lines::new();
        let (port, socket) = Port::bind(&config, &handle, lines, metrics.clone())
            .map_err(|source| BindError::Socket { address: config.listen, source })?;

        let threads = config.threads.or_else(|| std::thread::available_parallelism().ok());
        let threads = threads.map_or(1, NonZero::get);
        let random = fastrand::Rng::new();
        let (shard, crews) =
            Shard::new(threads, config.max_viewers, metrics.clone(), random, Instant::now());
        let (reporter, reports) = mpsc::unbounded_channel();
        let workers = (1..).zip(crews).map(|(index, crew)| {
            let name = if index == threads { "sfu-lobby".into() } else { format!("sfu-{index}") };
            Worker::start(name, crew, port.clone(), reporter.clone())
        });
        let workers = workers.collect::<Result<_, _>>().map_err(BindError::Thread)?;

        let (commands, inbound) = mpsc::channel(MAX_COMMANDS);
        let (events, outbound) = mpsc::channel(MAX_EVENTS);
        let unsent = VecDeque::new();
        let hub = Hub { shard, port: port.clone(), workers, reports, events, unsent, metrics };
        let run = move || {
            let spare = &runtime;
            if let Some(runtime) = &spare.0 {
                runtime.block_on(hub.run(socket, arrivals, inbound));
            }
        };
        std::thread::Builder::new().name("sfu".into()).spawn(run).map_err(BindError::Thread)?;
        Ok((Self { port, answerer: Arc::new(Answerer::new()), commands }, outbound))
    }

    pub fn local_addr(&self) -> SocketAddr {
        self.port.local
    }

    /// Takes an ICE-TCP connection that came to the owner's listener.
    pub fn adopt(&self, stream: TcpStream) {
        tokio::spawn(self.port.clone().serve(stream));
    }

    /// Opens a route that the caller carries. Like any other, it is a peer's once a signed ICE
    /// check has come by it.
    pub fn carry(&self) -> Carrier {
        self.port.lines.carry()
    }

    /// Answers a node's offer. It replaces the stream's last publisher, and the viewers stay.
    pub async fn publish(
        &self,
        stream: StreamId,
        offer: &str,
        via: IpAddr,
    ) -> Result<String, OfferError> {
        self.publish_as(Side::Publisher, stream, offer, via).await
    }

    /// The same for an outside encoder, which has no data channel and any layers.
    pub async fn publish_external(
        &self,
        stream: StreamId,
        offer: &str,
        via: IpAddr,
    ) -> Result<String, OfferError> {
        self.publish_as(Side::External, stream, offer, via).await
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
        let negotiated = self.negotiate(Side::Viewer, offer, via)?;
        self.ask(move |shard, now| shard.admit_viewer(stream, viewer, *negotiated, quality, now))
            .await
            .ok_or(OfferError::Stopped)?
    }

    /// The same for a viewer without WebRTC, which is connected at once.
    pub async fn subscribe_piped(
        &self,
        stream: StreamId,
        viewer: ViewerId,
        quality: Quality,
    ) -> Result<Pipe, OfferError> {
        let commands = self.commands.downgrade();
        self.ask(move |shard, now| {
            let mailbox = Arc::<Mailbox>::default();
            let key = shard.admit_pipe(stream, viewer, quality, mailbox.clone(), now)?;
            Ok(Pipe { key, mailbox, commands })
        })
        .await
        .ok_or(OfferError::Stopped)?
    }

    /// Starts ICE again with the peer's new credentials, keeping the connection and its keys.
    /// `None` if there is no such connection.
    pub async fn restart_ice(
        &self,
        party: Party,
        ufrag: &str,
        password: &str,
        via: IpAddr,
    ) -> Option<IceRestart> {
        let (local, candidates) = self.port.addresses(via);
        let remote = IceCreds { ufrag: ufrag.into(), pass: password.into() };
        let (reply, restarted) = oneshot::channel();
        let restart = Restart { remote, candidates: local, reply };
        self.tell(move |shard, now| shard.restart_ice(party, restart, now)).await;
        let IceCreds { ufrag, pass: password } = restarted.await.ok()?;
        Some(IceRestart { ufrag, password, candidates })
    }

    /// Closes the publisher's connection, with no event.
    pub async fn unpublish(&self, stream: StreamId) {
        self.tell(move |shard, now| shard.unpublish(stream, now)).await;
    }

    /// Closes the viewer's connection, with no event.
    pub async fn unsubscribe(&self, viewer: ViewerId) {
        self.tell(move |shard, now| shard.unsubscribe(viewer, now)).await;
    }

    /// Moves the viewer to another layer, at that layer's next keyframe.
    pub async fn select(&self, viewer: ViewerId, quality: Quality) {
        self.tell(move |shard, now| shard.select(viewer, quality, now)).await;
    }

    /// On the terminal channel a viewer gets the node's terminal in place of its video. It holds
    /// across the viewer's connections, and may be set before the first.
    pub async fn set_channel(&self, viewer: ViewerId, channel: Channel) {
        self.ask(move |shard, now| shard.set_channel(viewer, channel, now)).await;
    }

    /// Gets the viewer a fresh keyframe.
    pub async fn refresh(&self, viewer: ViewerId) {
        self.tell(move |shard, now| shard.refresh(viewer, now)).await;
    }

    /// Makes the viewer the stream's one controller, until [`Self::revoke`]. The grant outlasts the
    /// viewer's connections, and the publisher's.
    pub async fn grant(&self, stream: StreamId, viewer: ViewerId, epoch: Epoch) {
        self.ask(move |shard, now| shard.grant(stream, viewer, epoch, now)).await;
    }

    /// Once this returns, none of the controller's input is sent on, not even what was waiting.
    pub async fn revoke(&self, stream: StreamId) {
        self.ask(move |shard, now| shard.revoke(stream, now)).await;
    }

    async fn publish_as(
        &self,
        side: Side,
        stream: StreamId,
        offer: &str,
        via: IpAddr,
    ) -> Result<String, OfferError> {
        let negotiated = self.negotiate(side, offer, via)?;
        let answer =
            self.ask(move |shard, now| shard.admit_publisher(stream, side, *negotiated, now));
        answer.await.ok_or(OfferError::Stopped)
    }

    fn negotiate(
        &self,
        side: Side,
        offer: &str,
        via: IpAddr,
    ) -> Result<Box<Negotiated>, OfferError> {
        let (local, candidates) = self.port.addresses(via);
        let mut negotiated = self.answerer.answer(side, offer, &local, Instant::now())?;
        negotiated.answer = with_candidates(&negotiated.answer, &candidates);
        Ok(Box::new(negotiated))
    }

    async fn tell(&self, command: impl FnOnce(&mut Shard, Instant) + Send + 'static) {
        // A thread that has stopped has no connections left to act on.
        let _ = self.commands.send(Box::new(command)).await;
    }

    /// Waits until it is done, so that it precedes any datagram that the caller goes on to cause.
    async fn ask<T: Send + 'static>(
        &self,
        command: impl FnOnce(&mut Shard, Instant) -> T + Send + 'static,
    ) -> Option<T> {
        let (reply, answer) = oneshot::channel();
        self.tell(move |shard, now| drop(reply.send(command(shard, now)))).await;
        answer.await.ok()
    }
}

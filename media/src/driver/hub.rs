//! The thread that joins the shard to the sockets, a clock and the other threads.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskside_rtc_io::{Arrival, Datagram, Inbox, RELIABLE, Socket};
use tokio::sync::mpsc;

use super::worker::Worker;
use super::{BYTES_PER_TURN, Command, FRAMES_PER_TURN, IDLE_WAKE, Port};
use crate::Event;
use crate::metrics::Metrics;
use crate::shard::{Report, Shard};

pub struct Hub {
    pub shard: Shard,
    pub port: Arc<Port>,
    pub workers: Vec<Worker>,
    pub reports: mpsc::UnboundedReceiver<VecDeque<Report>>,
    pub events: mpsc::Sender<Event>,
    /// Events that found the channel full: at most two for each connection.
    pub unsent: VecDeque<Event>,
    pub metrics: Arc<Metrics>,
}

impl Hub {
    pub async fn run(
        mut self,
        socket: Socket,
        mut arrivals: mpsc::Receiver<Arrival>,
        mut commands: mpsc::Receiver<Command>,
    ) {
        let mut inbox = Inbox::default();
        let events = self.events.clone();
        let mut timer = std::pin::pin!(tokio::time::sleep(Duration::ZERO));
        while self.post() {
            self.send_frames();
            self.report();
            // Sending can set off more.
            self.post();
            // A timer that fires early costs less than moving it for every packet.
            let wake = self.shard.deadline().unwrap_or_else(|| Instant::now() + IDLE_WAKE).into();
            if wake < timer.deadline() || timer.is_elapsed() {
                timer.as_mut().reset(wake);
            }
            tokio::select! {
                received = socket.recv(&mut inbox) => {
                    // Some systems report an earlier datagram's fate here.
                    if let Err(error) = received {
                        tracing::debug!(%error, "a datagram was not received");
                    }
                    self.receive(inbox.iter());
                }
                Some((source, contents)) = arrivals.recv() => {
                    let datagram = Datagram { source, destination: RELIABLE, contents: &contents };
                    self.receive([datagram]);
                }
                Some(reports) = self.reports.recv() => self.follow(reports),
                command = commands.recv() => match command {
                    Some(command) => command(&mut self.shard, Instant::now()),
                    None => break,
                },
                () = &mut timer => self.shard.handle_timeout(Instant::now()),
                room = events.reserve(), if !self.unsent.is_empty() => {
                    if let (Some(event), Ok(room)) = (self.unsent.pop_front(), room) {
                        room.send(event);
                    }
                }
                () = tokio::task::yield_now(), if self.shard.own.has_frames() => {}
            }
        }
        self.shard.close_all(Instant::now());
        self.post();
        self.port.send(&mut self.shard.own.burst);
        self.workers.into_iter().for_each(Worker::finish);
    }

    fn receive<'a>(&mut self, datagrams: impl IntoIterator<Item = Datagram<'a>>) {
        // A datagram may answer one that a crew sent just after saying whose address it is.
        while let Ok(reports) = self.reports.try_recv() {
            self.follow(reports);
        }
        for datagram in datagrams {
            self.shard.handle_datagram(datagram, Instant::now());
            self.port.send(&mut self.shard.own.burst);
        }
    }

    fn follow(&mut self, reports: VecDeque<Report>) {
        let now = Instant::now();
        reports.into_iter().for_each(|report| self.shard.handle_report(report, now));
    }

    /// Returns false if a thread has died.
    fn post(&mut self) -> bool {
        while let Some((index, post)) = self.shard.poll_post() {
            let worker = &self.workers[index];
            if post.is_datagram() && worker.is_swamped() {
                self.metrics.dropped.unhandled_datagram.inc();
            } else if !worker.post(post) {
                return false;
            }
        }
        true
    }

    fn send_frames(&mut self) {
        self.port.send(&mut self.shard.own.burst);
        let mut bytes = 0;
        for _ in 0..FRAMES_PER_TURN {
            if !self.shard.own.has_frames() || bytes >= BYTES_PER_TURN {
                break;
            }
            self.shard.send_next_frame(Instant::now());
            bytes += self.shard.own.burst.len();
            self.port.send(&mut self.shard.own.burst);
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

//! The SFU on virtual time, between real WebRTC stacks and real H.264 codecs, over simulated links.

mod bad_input;
mod cluster;
mod congestion;
mod control;
mod crowds;
mod endpoint;
mod forwarding;
mod node;
mod offers;
mod pipes;
mod player;
mod poor_links;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskside_protocol::{Quality, StreamId};
use deskside_rtc_io::Datagram;
use str0m_netem::{NetemConfig, Probability, RandomLoss};

use self::cluster::Cluster;
use self::node::{Node, Originals};
use self::player::Player;
use crate::Event;
use crate::metrics::Metrics;

const SFU: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)), 7000);

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn secs(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn clean() -> NetemConfig {
    NetemConfig::new().latency(ms(10))
}

fn lossy(share: f32) -> NetemConfig {
    clean().loss(RandomLoss::new(Probability::new(share)))
}

struct World {
    now: Instant,
    shard: Cluster,
    metrics: Arc<Metrics>,
    stream: StreamId,
    node: Option<Node>,
    players: Vec<Player>,
    events: Vec<Event>,
    originals: Originals,
    random: fastrand::Rng,
    next_port: u16,
    /// Whether players that join offer RTX.
    offer_resends: bool,
}

impl World {
    fn new(seed: u64) -> Self {
        // str0m draws its identifiers from this thread's generator.
        fastrand::seed(seed);
        let metrics = Arc::new(Metrics::register(&prometheus::Registry::new()).unwrap());
        let mut random = fastrand::Rng::with_seed(seed);
        let now = Instant::now();
        Self {
            now,
            shard: Cluster::new(usize::MAX, metrics.clone(), random.fork(), now),
            metrics,
            stream: StreamId::generate(),
            node: None,
            players: Vec::new(),
            events: Vec::new(),
            originals: Originals::new(),
            random,
            next_port: 50_000,
            offer_resends: true,
        }
    }

    /// A node and one viewer for each of `qualities`, on clean links, two seconds in.
    fn playing(qualities: &[Quality]) -> Self {
        let mut world = Self::new(1);
        world.publish(clean());
        for &quality in qualities {
            world.join(quality, clean());
        }
        world.run(secs(2));
        world
    }

    fn node(&mut self) -> &mut Node {
        self.node.as_mut().unwrap()
    }

    fn attach(&mut self, link: NetemConfig) -> (SocketAddr, [NetemConfig; 2]) {
        self.next_port += 1;
        let address = SocketAddr::from(([198, 51, 100, 1], self.next_port));
        (address, self.seeded(link))
    }

    fn seeded(&mut self, link: NetemConfig) -> [NetemConfig; 2] {
        [(); 2].map(|()| link.seed(self.random.u64(..)))
    }

    fn publish(&mut self, link: NetemConfig) {
        let (address, links) = self.attach(link);
        let (mut node, offer) = Node::new(address, links, self.now);
        node.accept(&self.shard.publish(self.stream, &offer, &[SFU], self.now).unwrap());
        node.picture = self.node.as_ref().map_or(0, |last| last.picture);
        self.node = Some(node);
    }

    /// Returns the index of the new player.
    fn join(&mut self, quality: Quality, link: NetemConfig) -> usize {
        let (address, links) = self.attach(link);
        let (mut player, offer) =
            Player::new(quality, self.offer_resends, address, links, self.now);
        let answer =
            self.shard.subscribe(self.stream, player.id, &offer, quality, &[SFU], self.now);
        player.endpoint.accept(&answer.unwrap());
        self.players.push(player);
        self.players.len() - 1
    }

    fn choose(&mut self, player: usize, quality: Quality) {
        self.players[player].tier.choose(quality);
        self.shard.select(self.players[player].id, quality, self.now);
    }

    /// Stops the page and waits, then checks that these players show its last picture.
    fn assert_ends_on_last_picture(&mut self, wait: Duration, players: &[(usize, Quality)]) {
        self.node().still = true;
        self.run(wait);
        let last = self.node().picture;
        for &(player, layer) in players {
            assert_eq!(self.players[player].showing(), Some((layer, last)), "player {player}");
        }
    }

    fn run_until(&mut self, done: impl Fn(&mut Self) -> bool) {
        let end = self.now + secs(30);
        while !done(self) {
            assert!(self.now < end, "still waiting after 30 s");
            self.run(ms(5));
        }
    }

    fn run(&mut self, span: Duration) {
        let end = self.now + span;
        while self.now < end {
            self.step();
            let players = self.players.iter().map(|player| player.endpoint.deadline());
            let deadlines = players.chain(self.node.as_ref().map(Node::deadline));
            let next = deadlines.chain(self.shard.deadline()).fold(end, Instant::min);
            self.now = next.max(self.now + ms(1)).min(end);
        }
    }

    fn step(&mut self) {
        let now = self.now;
        self.shard.handle_timeout(now);
        let players = self.players.iter_mut().map(|player| &mut player.endpoint);
        let mut ends: Vec<_> = players.chain(self.node.as_mut().map(|n| &mut n.endpoint)).collect();
        for end in &mut ends {
            while let Some(contents) = end.up.receive(now) {
                let datagram =
                    Datagram { source: end.address, destination: SFU, contents: &contents };
                self.shard.handle_datagram(datagram, now);
            }
        }
        while let Some(transmit) = self.shard.poll_transmit(now) {
            if let Some(end) = ends.iter_mut().find(|end| end.address == transmit.destination) {
                end.down.send(transmit.contents.into(), now);
            }
        }
        while let Some(event) = self.shard.poll_event() {
            if let Event::Health { viewer, health, .. } = event
                && let Some(player) = self.players.iter_mut().find(|player| player.id == viewer)
                && let Some(quality) = player.tier.observe(health, now)
            {
                player.tier_changes.push((quality, now));
                self.shard.select(viewer, quality, now);
            }
            self.events.push(event);
        }
        if let Some(node) = &mut self.node {
            node.step(&mut self.originals, now);
        }
        for player in &mut self.players {
            player.step(&self.originals, now);
        }
    }

    /// The connections that ended by themselves.
    fn departures(&self) -> Vec<Event> {
        let gone = |e: &&Event| matches!(e, Event::ViewerGone { .. } | Event::PublisherGone { .. });
        self.events.iter().filter(gone).cloned().collect()
    }
}

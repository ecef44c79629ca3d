//! The real threads and sockets, on loopback.

use deskside_rtc_io::{Datagram, Deframer};
use str0m::change::SdpAnswer;
use str0m::media::{Direction, MediaKind};
use str0m::{Candidate, Input, Output, Rtc};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UdpSocket;
use tokio::time::{timeout, timeout_at};

use super::*;

const PATIENCE: Duration = Duration::from_secs(30);

fn config(listen: &str) -> Config {
    let (listen, threads) = (listen.parse().unwrap(), NonZero::new(2));
    Config { listen, http: None, public_addresses: Vec::new(), threads, max_viewers: 8 }
}

fn bind(config: Config) -> Result<(Sfu, mpsc::Receiver<Event>), BindError> {
    Sfu::bind(config, &prometheus::Registry::new())
}

enum Route {
    Udp(UdpSocket),
    Tcp(TcpStream, Deframer),
    Carried(Carrier),
}

impl Route {
    async fn udp(to: SocketAddr) -> Self {
        let socket = UdpSocket::bind((to.ip(), 0)).await.unwrap();
        socket.connect(to).await.unwrap();
        Self::Udp(socket)
    }

    /// The SFU may have gone already.
    async fn send(&mut self, datagram: &[u8]) {
        match self {
            Self::Udp(socket) => drop(socket.send(datagram).await),
            Self::Tcp(stream, _) => {
                let framed = [&(datagram.len() as u16).to_be_bytes(), datagram].concat();
                drop(stream.write_all(&framed).await);
            }
            Self::Carried(carrier) => drop(carrier.to_sfu.send(datagram.into()).await),
        }
    }

    async fn recv(&mut self) -> Vec<u8> {
        let mut buffer = [0; 2048];
        match self {
            Self::Udp(socket) => loop {
                if let Ok(length) = socket.recv(&mut buffer).await {
                    return buffer[..length].into();
                }
            },
            Self::Tcp(stream, deframer) => loop {
                if let Some(datagram) = deframer.pop() {
                    return datagram.into();
                }
                let length = stream.read(&mut buffer).await.unwrap();
                assert_ne!(length, 0, "the connection was closed");
                deframer.push(&buffer[..length]);
            },
            Self::Carried(carrier) => carrier.from_sfu.recv().await.unwrap(),
        }
    }
}

/// A viewer that sends everything by one route.
struct Client {
    id: ViewerId,
    rtc: Rtc,
    route: Route,
    local: SocketAddr,
    remote: SocketAddr,
    answer: String,
}

impl Client {
    async fn offer(sfu: &Sfu, route: Route) -> Self {
        let (id, remote) = (ViewerId::generate(), sfu.local_addr());
        let (mut rtc, local) = (Rtc::new(Instant::now()), SocketAddr::new(remote.ip(), 9));
        rtc.add_local_candidate(Candidate::host(local, "udp").unwrap());
        let mut change = rtc.sdp_api();
        change.add_media(MediaKind::Audio, Direction::RecvOnly, None, None, None);
        change.add_media(MediaKind::Video, Direction::RecvOnly, None, None, None);
        let (offer, pending) = change.apply().unwrap();
        let (stream, offer) = (StreamId::generate(), offer.to_sdp_string());
        let answer = sfu.subscribe(stream, id, &offer, Quality::Sharp, remote.ip()).await.unwrap();
        rtc.sdp_api().accept_answer(pending, SdpAnswer::from_sdp_string(&answer).unwrap()).unwrap();
        Self { id, rtc, route, local, remote, answer }
    }

    async fn until(&mut self, wanted: impl Fn(&str0m::Event) -> bool) {
        let run = async {
            loop {
                let at = match self.rtc.poll_output().unwrap() {
                    Output::Transmit(transmit) => {
                        self.route.send(&transmit.contents).await;
                        continue;
                    }
                    Output::Event(event) if wanted(&event) => return,
                    Output::Event(_) => continue,
                    Output::Timeout(at) => at,
                };
                let received = timeout_at(at.into(), self.route.recv()).await.ok();
                let (source, destination, now) = (self.remote, self.local, Instant::now());
                let datagram =
                    received.as_ref().map(|contents| Datagram { source, destination, contents });
                let input = datagram.and_then(|datagram| datagram.input(now));
                self.rtc.handle_input(input.unwrap_or(Input::Timeout(now))).unwrap();
            }
        };
        timeout(PATIENCE, run).await.unwrap();
    }

    async fn connect(&mut self, events: &mut mpsc::Receiver<Event>) {
        self.until(|event| matches!(event, str0m::Event::Connected)).await;
        let connected = Event::ViewerConnected { viewer: self.id };
        tokio::select! {
            () = self.until(|_| false) => {}
            () = async { while events.recv().await.unwrap() != connected {} } => {}
        }
    }

    async fn until_closed(&mut self) {
        self.until(|event| matches!(event, str0m::Event::Closed)).await;
    }
}

#[tokio::test]
async fn a_busy_port_is_named() {
    let (sfu, _) = bind(config("127.0.0.1:0")).unwrap();
    let message = bind(config(&sfu.local_addr().to_string())).unwrap_err().to_string();
    assert!(message.starts_with(&format!("cannot use UDP {}", sfu.local_addr())), "{message}");
}

#[tokio::test]
async fn a_viewer_on_another_thread_is_told_when_the_last_handle_goes() {
    let (sfu, mut events) = bind(config("127.0.0.1:0")).unwrap();
    sfu.ask(|shard, _| shard.kept_together = 0).await;
    let mut clients = Vec::new();
    for _ in 0..2 {
        let mut client = Client::offer(&sfu, Route::udp(sfu.local_addr()).await).await;
        client.connect(&mut events).await;
        clients.push(client);
    }
    let pipe = sfu.subscribe_piped(StreamId::generate(), ViewerId::generate(), Quality::Sharp);
    let pipe = pipe.await.unwrap();
    drop(sfu);
    for client in &mut clients {
        client.until_closed().await;
    }
    assert_eq!(pipe.recv().await, None);
    while events.recv().await.is_some() {}
}

#[tokio::test]
async fn a_viewer_connects_by_each_route_and_family_amid_garbage_on_both_ports() {
    for listen in ["127.0.0.1:0", "[::1]:0"] {
        let (sfu, mut events) = bind(config(listen)).unwrap();
        let address = sfu.local_addr();
        let tcp =
            async || Route::Tcp(TcpStream::connect(address).await.unwrap(), Deframer::default());
        let routes = async || [Route::udp(address).await, tcp().await, Route::Carried(sfu.carry())];
        let (mut strangers, mut random) = (routes().await, fastrand::Rng::with_seed(1));
        for route in routes().await {
            for index in 0..60 {
                let mut garbage = vec![0; random.usize(1..1500)];
                random.fill(&mut garbage);
                strangers[index % 3].send(&garbage).await;
            }
            let mut client = Client::offer(&sfu, route).await;
            client.connect(&mut events).await;
            sfu.unsubscribe(client.id).await;
            client.until_closed().await;
        }
    }
}

#[tokio::test]
async fn public_addresses_come_first_and_a_restart_names_the_same_candidates() {
    let public_addresses = vec!["203.0.113.7".parse().unwrap()];
    let (sfu, _events) = bind(Config { public_addresses, ..config("127.0.0.1:0") }).unwrap();
    // This client never runs, so nothing is sent to that address.
    let client = Client::offer(&sfu, Route::Carried(sfu.carry())).await;
    let port = sfu.local_addr().port();
    let expected = [
        format!("candidate:1 1 udp 2130706175 203.0.113.7 {port} typ host"),
        format!("candidate:2 1 udp 2130705919 127.0.0.1 {port} typ host"),
        format!("candidate:3 1 tcp 1526725887 203.0.113.7 {port} typ host tcptype passive"),
        format!("candidate:4 1 tcp 1526725631 127.0.0.1 {port} typ host tcptype passive"),
    ];
    let offered = client.answer.lines().filter(|line| line.starts_with("a=candidate:"));
    assert_eq!(offered.map(|line| &line[2..]).collect::<Vec<_>>(), expected);

    let restart =
        |party| sfu.restart_ice(party, "user", "passwordpasswordpassword", client.remote.ip());
    let restarted = restart(Party::Viewer(client.id)).await.unwrap();
    assert_eq!(restarted.candidates, expected);
    assert!(!client.answer.contains(&restarted.password));
    assert!(restart(Party::Publisher(StreamId::generate())).await.is_none());
}

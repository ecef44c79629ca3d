//! A publisher against a bare WebRTC peer in the SFU's place, over loopback.

use std::time::Instant;

use deskside_protocol::channel::{FromPublisher, FromViewer, ToPublisher, ToViewer};
use deskside_protocol::control::{Epoch, Grant};
use deskside_protocol::{Limits, Quality, ViewerId};
use deskside_rtc_io::{Datagram, Inbox, Socket};
use str0m::change::SdpOffer;
use str0m::channel::ChannelId;
use str0m::media::{KeyframeRequestKind, MediaData};
use str0m::{Candidate, Event, Input, Output, Rtc};
use tokio::time::{sleep_until, timeout};

use super::*;
use crate::picture::testing::{PATIENCE, Player, Screen, jpeg};

const GREEN: [u8; 3] = [30, 180, 70];

fn fence() -> crate::control::Fence {
    crate::control::Fence::new(crate::metrics::Metrics::new(&Registry::new()).unwrap())
}

fn config() -> Config {
    Config {
        while_paused: deskside_protocol::WhilePaused::Fail,
        server: "http://127.0.0.1".parse().unwrap(),
        token: String::new(),
        attend: true,
        cluster: false,
        data_dir: PathBuf::new(),
        warm: vec![],
        browser: Default::default(),
        shell: None,
        sandbox: Default::default(),
        desktops: Default::default(),
        own_screen: Default::default(),
        openh264: None,
        limits: Limits::default(),
    }
}

struct Node {
    context: Context,
    agent: AgentId,
    publisher: Publisher,
    screen: Arc<Screen>,
    link: mpsc::Receiver<FromNode>,
}

impl Node {
    fn start() -> Self {
        let context = Context::new(&config(), fence(), &Registry::new()).unwrap();
        let screen = Arc::new(Screen::default());
        screen.show(jpeg((1280, 64), |_, _| GREEN));
        let (sender, link) = mpsc::channel(1);
        let agent = AgentId::generate();
        let publisher = Publisher::start(&context, agent, screen.clone(), sender);
        Self { context, agent, publisher, screen, link }
    }

    async fn offer(&mut self) -> String {
        match timeout(PATIENCE, self.link.recv()).await {
            Ok(Some(FromNode::Offer { sdp, .. })) => sdp,
            _ => panic!("no offer came"),
        }
    }
}

struct Server {
    rtc: Rtc,
    socket: Socket,
    channel: Option<ChannelId>,
}

impl Server {
    async fn accept(node: &mut Node) -> Self {
        let offer = SdpOffer::from_sdp_string(&node.offer().await).unwrap();
        let socket = Socket::bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let mut rtc = Rtc::builder().set_ice_lite(true).build(Instant::now());
        rtc.add_local_candidate(Candidate::host(socket.local_addr(), "udp").unwrap());
        node.publisher.answer(rtc.sdp_api().accept_offer(offer).unwrap().to_sdp_string());
        let mut server = Self { rtc, socket, channel: None };
        let opened = |event| if let Event::ChannelOpen(id, _) = event { Some(id) } else { None };
        server.channel = Some(server.until(opened).await);
        server
    }

    async fn until<T>(&mut self, wanted: impl Fn(Event) -> Option<T>) -> T {
        let mut inbox = Inbox::default();
        let run = async {
            loop {
                match self.rtc.poll_output().unwrap() {
                    Output::Transmit(transmit) => self.socket.send(&transmit).await.unwrap(),
                    Output::Event(event) => match wanted(event) {
                        Some(found) => return found,
                        None => continue,
                    },
                    Output::Timeout(at) => tokio::select! {
                        _ = self.socket.recv(&mut inbox) => {
                            for input in inbox.iter().filter_map(|d| d.input(Instant::now())) {
                                self.rtc.handle_input(input).unwrap();
                            }
                        }
                        () = sleep_until(at.into()) => {
                            self.rtc.handle_input(Input::Timeout(Instant::now())).unwrap();
                        }
                    },
                }
            }
        };
        timeout(PATIENCE, run).await.expect("the publisher never sent it")
    }

    fn write(&mut self, message: &[u8]) {
        assert!(self.rtc.channel(self.channel.unwrap()).unwrap().write(false, message).unwrap());
    }

    fn tell(&mut self, message: ToPublisher) {
        self.write(&serde_json::to_vec(&message).unwrap());
    }

    async fn keyframe(&mut self, layer: Quality) -> MediaData {
        self.until(|event| match event {
            Event::MediaData(frame) if frame.is_keyframe() => {
                assert_eq!(frame.rid, Some(layer.as_str().into()));
                Some(frame)
            }
            _ => None,
        })
        .await
    }
}

#[tokio::test]
async fn each_demanded_layer_arrives_under_its_name_and_answers_keyframe_requests() {
    let mut node = Node::start();
    let mut server = Server::accept(&mut node).await;
    assert_eq!(node.screen.want(), None);
    for (layer, width) in Quality::ALL.into_iter().zip([1280, 960, 800]) {
        server.tell(ToPublisher::Demand { layers: vec![layer] });
        let first = server.keyframe(layer).await;
        let mut writer = server.rtc.writer(first.mid).unwrap();
        writer.request_keyframe(first.rid, KeyframeRequestKind::Pli).unwrap();
        for frame in [first, server.keyframe(layer).await] {
            let shown = Player::default().show(&frame.data);
            assert!(shown.size.0 == width && shown.has(400, 20, GREEN));
        }
    }
    drop(node.publisher);
    assert_eq!(node.screen.want(), None);
}

#[tokio::test]
async fn a_ping_is_answered_even_after_an_unreadable_message() {
    let mut node = Node::start();
    let mut server = Server::accept(&mut node).await;
    let viewer = ViewerId::generate();
    server.write(b"{\"type\":");
    server.tell(ToPublisher::Viewer { viewer, epoch: None, message: FromViewer::Ping { id: 7 } });
    let message = |event| if let Event::ChannelData(data) = event { Some(data) } else { None };
    let pong: FromPublisher = serde_json::from_slice(&server.until(message).await.data).unwrap();
    assert_eq!(pong, FromPublisher::Viewer { viewer, message: ToViewer::Pong { id: 7 } });
}

#[test]
fn messages_for_the_controller_wait_while_the_channel_has_no_room() {
    let now = Instant::now();
    let [here, there]: [std::net::SocketAddr; 2] = [1, 2].map(|port| ([127, 0, 0, 1], port).into());
    let mut sfu = Rtc::builder().set_ice_lite(true).build(now);
    sfu.add_local_candidate(Candidate::host(there, "udp").unwrap());
    let (offered, offer) = peer::Offered::new(now);
    let answer = sfu.sdp_api().accept_offer(SdpOffer::from_sdp_string(&offer).unwrap()).unwrap();
    let mut node = offered.accept(&answer.to_sdp_string(), here, there).unwrap();

    // More than the channel's buffer, and all before it has even opened.
    let viewer = ViewerId::generate();
    let cursor = |n: u32| ToViewer::Cursor { shape: n.to_string() };
    let answers = (0..2500).map(|id| ToViewer::Done { id });
    for message in answers.clone().chain((0..2500).map(cursor)) {
        assert!(node.tell(&FromPublisher::Viewer { viewer, message }));
    }

    fn arriving(transmit: &str0m::net::Transmit, now: Instant) -> Input<'_> {
        let (source, destination) = (transmit.source, transmit.destination);
        Datagram { source, destination, contents: &transmit.contents }.input(now).unwrap()
    }
    let mut received = Vec::new();
    for now in (0..3000).map(|ms| now + Duration::from_millis(ms)) {
        node.input(Input::Timeout(now)).unwrap();
        sfu.handle_input(Input::Timeout(now)).unwrap();
        loop {
            match (node.poll().unwrap(), sfu.poll_output().unwrap()) {
                (peer::Polled::Idle(_), Output::Timeout(_)) => break,
                (from_node, from_sfu) => {
                    if let peer::Polled::Send(transmit) = from_node {
                        sfu.handle_input(arriving(&transmit, now)).unwrap();
                    }
                    match from_sfu {
                        Output::Transmit(transmit) => node.input(arriving(&transmit, now)).unwrap(),
                        Output::Event(Event::ChannelData(data)) => received
                            .push(serde_json::from_slice::<FromPublisher>(&data.data).unwrap()),
                        _ => {}
                    }
                }
            }
        }
    }
    let wanted = answers.chain([cursor(2499)]);
    assert!(
        received.into_iter().eq(wanted.map(|message| FromPublisher::Viewer { viewer, message }))
    );
}

#[tokio::test]
async fn cpu_pressure_slows_the_capture_unless_a_person_has_control() {
    let mut node = Node::start();
    let mut server = Server::accept(&mut node).await;
    server.tell(ToPublisher::Demand { layers: vec![Quality::Smooth] });
    server.keyframe(Quality::Smooth).await;
    let captures_at = async |fps| {
        let changed = async {
            while node.screen.want().unwrap().fps != fps {
                tokio::task::yield_now().await;
            }
        };
        timeout(PATIENCE, changed).await.expect("the rate did not change");
    };
    node.context.pressure.send_replace(Pressure::WatchersLeast);
    captures_at(3).await;
    let _inputs = node.context.fence.open(Grant { agent: node.agent, epoch: Epoch(1) });
    captures_at(15).await;
    node.context.pressure.send_replace(Pressure::ControllersHalved);
    captures_at(8).await;
    node.context.pressure.send_replace(Pressure::None);
    captures_at(15).await;
}

#[tokio::test]
async fn a_closed_connection_stops_the_capture_and_is_offered_again() {
    let mut node = Node::start();
    let mut server = Server::accept(&mut node).await;
    server.tell(ToPublisher::Demand { layers: vec![Quality::Sharp] });
    server.keyframe(Quality::Sharp).await;
    server.rtc.direct_api().close_data_channel(server.channel.unwrap());
    tokio::select! {
        () = server.until(|_| None) => {}
        _ = node.offer() => assert_eq!(node.screen.want(), None),
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_garbled_or_unanswered_offer_is_made_again_with_back_off() {
    let mut node = Node::start();
    node.offer().await;
    node.publisher.refused("too many streams".into());
    node.offer().await;
    node.publisher.answer("a=candidate:1 1 udp 1 127.0.0.1 9 typ host\r\nnonsense".into());
    node.offer().await;
    let unanswered = tokio::time::Instant::now();
    node.offer().await;
    assert!(unanswered.elapsed() > Duration::from_secs(10));
}

#[test]
fn a_node_tries_loopback_first_only_if_its_server_is_local() {
    let answer = "a=candidate:1 1 udp 9 127.0.0.1 7 typ host\r\n\
                  a=candidate:2 1 tcp 9 192.0.2.1 7 typ host\r\n\
                  a=candidate:3 1 udp 9 192.0.2.2 7 typ host\r\n";
    let order = |local| format!("{:?}", connection::media_addresses(answer, local));
    assert_eq!(order(true), "[127.0.0.1:7, 192.0.2.2:7]");
    assert_eq!(order(false), "[192.0.2.2:7, 127.0.0.1:7]");
}

#[test]
fn a_wrong_encoder_library_is_named_with_the_way_out() {
    let config = Config { openh264: Some("missing/libopenh264.so".into()), ..config() };
    let message = Context::new(&config, fence(), &Registry::new()).err().unwrap().to_string();
    assert!(message.contains("missing/libopenh264.so") && message.contains("remove the setting"));
}

#[test]
fn every_layers_metrics_exist_before_the_first_viewer() {
    let registry = Registry::new();
    Context::new(&config(), fence(), &registry).unwrap();
    let text = prometheus::TextEncoder::new().encode_to_string(&registry.gather()).unwrap();
    for series in [
        r#"deskside_encoders{layer="steady"} 0"#,
        r#"deskside_encoded_bytes_total{kind="sharpen",layer="smooth"} 0"#,
        r#"deskside_send_seconds_count{layer="sharp"} 0"#,
    ] {
        assert!(text.contains(series), "{series}");
    }
}

#[test]
fn a_node_reports_what_changed_since_its_last_report_and_then_falls_silent() {
    let context = Context::new(&config(), fence(), &Registry::new()).unwrap();
    let delay = context.picture.metrics.delay.with_label_values(&["sharp"]);
    delay.observe(9.0);
    let node = crate::metrics::Metrics::new(&Registry::new()).unwrap();
    let mut reporter = super::Reporter::new(&context, &node);
    assert_eq!(reporter.report(), None);

    [0.01, 0.03].into_iter().for_each(|seconds| delay.observe(seconds));
    context.send.with_label_values(&["sharp"]).observe(0.005);
    let well = reporter.report().unwrap();
    assert_eq!((well.encoded, well.delays[0].ms, well.behind), (2, 25, false));
    delay.observe(2.0);
    assert!(reporter.report().unwrap().behind);
    context.worst_backlog.store(4, std::sync::atomic::Ordering::Relaxed);
    assert!(reporter.report().unwrap().behind);
    node.pressure.set(2);
    node.hit_limit("tabs");
    let full = reporter.report().unwrap();
    assert_eq!((full.pressure, full.limit_hits), (2, [("tabs".into(), 1)].into()));
    node.pressure.set(0);

    assert_eq!(reporter.report(), Some(Default::default()));
    assert_eq!(reporter.report(), None);
}

//! Viewers without WebRTC.

use deskside_protocol::Quality::{Sharp, Steady};
use deskside_protocol::channel::{FromViewer, ToViewer};
use deskside_protocol::control::Epoch;
use deskside_protocol::input::Input;
use deskside_protocol::terminal::{SHELL, ToTerminal};
use deskside_protocol::{Channel, Health, ViewerId};
use openh264::decoder::Decoder;

use super::node::hash_pixels;
use super::*;
use crate::Gone;
use crate::shard::{Mailbox, PeerKey, Piped, PipedFrame};

struct Reader {
    id: ViewerId,
    key: PeerKey,
    mailbox: Arc<Mailbox>,
    decoder: Decoder,
    frames: Vec<PipedFrame>,
    showing: Option<(Quality, u64)>,
    messages: Vec<ToViewer>,
}

impl World {
    fn pipe(&mut self, quality: Quality) -> Reader {
        let (id, mailbox) = (ViewerId::generate(), Arc::<Mailbox>::default());
        let key = self.shard.admit_pipe(self.stream, id, quality, mailbox.clone(), self.now);
        let (decoder, frames, messages) = (Decoder::new().unwrap(), Vec::new(), Vec::new());
        Reader { id, key: key.unwrap(), mailbox, decoder, frames, showing: None, messages }
    }

    /// Fails on any picture that was never sent.
    fn read(&mut self, reader: &mut Reader, span: Duration) {
        for _ in 0..span.as_millis() / 50 {
            self.run(ms(50));
            while let Some(piped) = reader.mailbox.take() {
                match piped {
                    Piped::Message(message) => reader.messages.push(message),
                    Piped::Frame(frame) => {
                        let picture = reader.decoder.decode(&frame.data).unwrap().unwrap();
                        reader.showing = Some(self.originals[&hash_pixels(&picture)]);
                        assert_eq!(frame.number as usize, reader.frames.len() + 1);
                        assert!(reader.frames.last().is_none_or(|last| last.time < frame.time));
                        reader.mailbox.acknowledge(frame.number, self.now);
                        reader.frames.push(frame);
                    }
                }
            }
        }
    }

    fn health_of(&self, reader: &Reader) -> Health {
        let of_reader = |event: &Event| match *event {
            Event::Health { viewer, health, .. } if viewer == reader.id => Some(health),
            _ => None,
        };
        self.events.iter().rev().find_map(of_reader).unwrap()
    }
}

#[test]
fn a_pipe_starts_from_the_replay_changes_layer_and_shares_its_frames() {
    let mut world = World::playing(&[Sharp]);
    let (mut first, mut second) = (world.pipe(Sharp), world.pipe(Sharp));
    world.read(&mut first, ms(500));
    world.read(&mut second, ms(50));
    assert_eq!(world.node().tracks[Sharp].keyframes, 1);
    let live = first.frames.len() - 1;
    assert!(Arc::ptr_eq(&first.frames[live].data, &second.frames[live].data));

    world.shard.select(first.id, Steady, world.now);
    second.mailbox.close();
    world.read(&mut first, secs(1));
    world.node().still = true;
    world.read(&mut first, ms(100));
    assert_eq!(first.showing, Some((Steady, world.node().picture)));
    assert_eq!(world.health_of(&first).estimate_kbps, None);
    assert!(world.events.contains(&Event::ViewerConnected { viewer: first.id }));
    assert_eq!(world.departures(), [Event::ViewerGone { viewer: second.id, cause: Gone::Closed }]);
}

#[test]
fn a_pipe_that_is_not_read_holds_one_frame_costs_nobody_and_resumes_at_a_keyframe() {
    let mut world = World::playing(&[Sharp]);
    let mut reader = world.pipe(Sharp);
    world.read(&mut reader, ms(500));
    let read = reader.frames.len();
    world.run(secs(4));
    reader.mailbox.acknowledge(u32::MAX, world.now);
    world.run(secs(4));
    let health = world.health_of(&reader);
    assert!(health.round_trip > Some(secs(6)) && health.estimate_kbps == Some(0), "{health:?}");
    assert!(world.metrics.dropped.unread_frame.get() > 40);
    assert_eq!(world.node().tracks[Sharp].keyframes, 1);
    assert!(world.players[0].longest_freeze() <= ms(130));

    world.read(&mut reader, secs(3));
    assert!(reader.frames[read + 1].is_keyframe);
    assert_eq!(world.node().tracks[Sharp].keyframes, 2);
    assert_eq!(world.health_of(&reader).estimate_kbps, None);
}

#[test]
fn a_pipes_input_passes_the_same_fence_and_its_pings_the_same_rate() {
    let mut world = World::playing(&[]);
    let mut reader = world.pipe(Steady);
    let input = || FromViewer::Input { input: Input::LetGo, id: Some(1) };
    world.shard.handle_piped(reader.key, input(), world.now);
    world.shard.grant(world.stream, reader.id, Epoch(4), world.now);
    world.shard.handle_piped(reader.key, input(), world.now);
    (0..30).for_each(|id| world.shard.handle_piped(reader.key, FromViewer::Ping { id }, world.now));
    world.read(&mut reader, ms(900));

    let received = world.node().inputs.iter().map(|got| (got.viewer, got.epoch));
    assert_eq!(received.collect::<Vec<_>>(), [(reader.id, Some(Epoch(4)))]);
    assert_eq!(world.metrics.inputs.no_grant.get(), 1);
    assert_eq!(reader.messages, Vec::from_iter((0..20).map(|id| ToViewer::Pong { id })));
    assert_eq!(world.metrics.dropped.ping_over_rate.get(), 10);
}

#[test]
fn a_viewer_on_the_terminal_gets_no_video_and_types_only_under_a_grant() {
    let mut world = World::playing(&[Sharp]);
    let mut reader = world.pipe(Sharp);
    let say = |world: &mut World, frame| {
        let message = FromViewer::Terminal { terminal: SHELL, frame };
        world.shard.handle_piped(reader.key, message, world.now);
    };
    let stdin = || ToTerminal::Stdin { data: "x".into() };
    say(&mut world, ToTerminal::Attach);
    assert_eq!(world.metrics.dropped.terminal_message.get(), 1);

    world.shard.set_channel(reader.id, Channel::Terminal, world.now);
    for frame in [stdin(), ToTerminal::Resize { cols: 80, rows: 24 }, ToTerminal::Restart] {
        say(&mut world, frame);
    }
    assert_eq!(world.metrics.inputs.no_grant.get(), 3);
    (0..50).for_each(|seq| say(&mut world, ToTerminal::Ack { seq }));
    assert_eq!(world.metrics.dropped.terminal_message.get(), 11);
    world.shard.grant(world.stream, reader.id, Epoch(4), world.now);
    say(&mut world, stdin());
    world.read(&mut reader, ms(500));
    assert_eq!(world.node().inputs.iter().filter(|got| got.epoch == Some(Epoch(4))).count(), 1);
    assert!(world.events.contains(&Event::Input { viewer: reader.id }));

    let seen = reader.frames.len();
    world.read(&mut reader, ms(500));
    assert_eq!(reader.frames.len(), seen);
    world.shard.set_channel(reader.id, Channel::Screen, world.now);
    world.read(&mut reader, ms(500));
    assert!(reader.frames[seen].is_keyframe);
}

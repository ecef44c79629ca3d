//! Whose input reaches the node, and what a flood or a slow link does to it.

use deskside_protocol::Quality::Steady;
use deskside_protocol::channel::{FromPublisher, FromViewer, ToViewer};
use deskside_protocol::control::Epoch;
use deskside_protocol::input::{Button, Input, Tab, Toolbar};

use super::*;

const EPOCH: Epoch = Epoch(7);

fn message(input: Input) -> FromViewer {
    FromViewer::Input { input, id: None }
}

fn moved(x: f64) -> Input {
    Input::Move { x, y: 0.5, modifiers: 0 }
}

fn button(down: bool) -> Input {
    Input::Button { x: 0.5, y: 0.5, button: Button::Left, down, clicks: 1, modifiers: 0 }
}

/// Presses and releases in turn, each told from the others by its key code.
fn key(n: u16) -> Input {
    Input::Key {
        down: n.is_multiple_of(2),
        key: "a".into(),
        code: "KeyA".into(),
        key_code: n,
        location: 0,
        repeat: false,
        modifiers: 0,
        text: Some("a".into()),
        mac: false,
    }
}

impl World {
    /// Player 0 has control of a still page. The node's link has `delay` in each direction.
    fn controlled(players: usize, delay: Duration) -> Self {
        let mut world = Self::new(1);
        world.publish(NetemConfig::new().latency(delay));
        world.node().still = true;
        for _ in 0..players {
            world.join(Steady, NetemConfig::new());
        }
        world.run_until(|world| !world.node().demand.is_empty());
        world.run(secs(1));
        world.grant(0, EPOCH);
        world
    }

    fn grant(&mut self, player: usize, epoch: Epoch) {
        self.shard.grant(self.stream, self.players[player].id, epoch, self.now);
    }

    fn send(&mut self, player: usize, input: Input) {
        self.players[player].endpoint.say(&serde_json::to_vec(&message(input)).unwrap());
    }

    /// What the node gets within a second, all of which must be under this player's grant.
    fn received(&mut self, player: usize, epoch: Epoch) -> Vec<FromViewer> {
        self.run(secs(1));
        let stamp = (self.players[player].id, Some(epoch));
        let inputs = std::mem::take(&mut self.node().inputs).into_iter();
        inputs
            .inspect(|got| assert_eq!((got.viewer, got.epoch), stamp))
            .map(|g| g.message)
            .collect()
    }

    fn announcements(&self) -> usize {
        self.events.iter().filter(|event| matches!(event, Event::Input { .. })).count()
    }
}

#[test]
fn only_the_controllers_input_reaches_the_node_and_the_rest_is_counted() {
    let mut world = World::controlled(2, ms(10));
    world.send(0, key(0));
    world.send(1, key(1));
    world.players[1].endpoint.say(br#"{"type":"sync"}"#);
    for player in &mut world.players {
        player.endpoint.say(br#"{"type":"input","epoch":7,"input":{"type":"reload"}}"#);
    }
    assert_eq!(world.received(0, EPOCH), [message(key(0))]);

    world.grant(1, Epoch(8));
    world.send(0, key(2));
    world.send(1, key(3));
    assert_eq!(world.received(1, Epoch(8)), [message(key(3))]);

    world.shard.revoke(world.stream, world.now);
    world.shard.grant(StreamId::generate(), world.players[1].id, Epoch(9), world.now);
    world.send(1, key(4));
    assert_eq!(world.received(1, Epoch(8)), []);

    let counted = &world.metrics.inputs;
    assert_eq!([&counted.forwarded, &counted.no_grant].map(|count| count.get()), [2, 4]);
    assert_eq!((counted.names_epoch.get(), world.announcements()), (2, 2));
}

#[test]
fn input_is_announced_at_once_and_then_once_a_second_and_a_sync_never() {
    let mut world = World::controlled(1, ms(10));
    world.players[0].endpoint.say(br#"{"type":"sync"}"#);
    assert_eq!((world.received(0, EPOCH), world.announcements()), (vec![FromViewer::Sync], 0));
    for step in 0..25 {
        world.send(0, moved(0.5));
        world.run(ms(100));
        assert_eq!(world.announcements(), 1 + step / 10);
    }
}

#[test]
fn a_grant_outlasts_both_connections_and_each_new_one_starts_with_no_key_down() {
    let mut world = World::controlled(1, ms(10));
    let afresh = [message(Input::LetGo), FromViewer::Sync];
    world.shard.unpublish(world.stream, world.now);
    world.send(0, button(true));
    world.run(ms(100));
    world.publish(clean());
    assert_eq!(world.received(0, EPOCH), afresh);
    assert_eq!(world.metrics.inputs.no_node.get(), 1);

    let (address, links) = world.attach(clean());
    let (mut player, offer) = Player::new(Steady, true, address, links, world.now);
    player.id = world.players[0].id;
    let answer = world.shard.subscribe(world.stream, player.id, &offer, Steady, &[SFU], world.now);
    player.endpoint.accept(&answer.unwrap());
    world.players[0] = player;
    assert_eq!(world.received(0, EPOCH), afresh);
    world.send(0, key(0));
    assert_eq!(world.received(0, EPOCH), [message(key(0))]);
}

#[test]
fn floods_of_moves_and_of_watchers_pings_neither_lose_nor_delay_a_click() {
    let mut world = World::controlled(9, ms(25));
    let mut clicks = Vec::new();
    for step in 0..200 {
        for _ in 0..25 {
            world.send(0, moved(f64::from(step) / 200.0));
            world.send(0, Input::Wheel { x: 0.5, y: 0.5, dx: 0.0, dy: 1.0, modifiers: 0 });
        }
        for watcher in &mut world.players[1..] {
            watcher.endpoint.say(br#"{"type":"ping","id":1}"#);
        }
        if step % 20 == 10 {
            world.send(0, button(step % 40 == 10));
            clicks.push(world.now);
        }
        world.run(ms(10));
    }
    world.run(ms(200));

    let (mut delays, mut turned, mut last) = (Vec::new(), 0.0, 0.0);
    for got in &world.node().inputs {
        match got.message {
            FromViewer::Input { input: Input::Wheel { dy, .. }, .. } => turned += dy,
            FromViewer::Input { input: Input::Move { x, .. }, .. } => last = x,
            _ => delays.push(got.at - clicks[delays.len()]),
        }
    }
    assert_eq!((delays.len(), turned, last), (10, 5000.0, 0.995));
    // The link's 25 ms, and a few steps of the simulation.
    assert!(delays.iter().all(|&delay| delay <= ms(35)), "{delays:?}");
    assert!(world.metrics.inputs.merged.get() > 9000);
}

#[test]
fn two_thousand_keys_in_a_second_arrive_whole_and_in_order_over_a_lossy_link() {
    let mut world = World::controlled(1, ms(25));
    world.node().endpoint.down.set(lossy(0.02).latency(ms(25)));
    for burst in 0..20 {
        (0..100).for_each(|n| world.send(0, key(burst * 100 + n)));
        world.run(ms(50));
    }
    world.run_until(|world| world.node().inputs.len() >= 2000);
    assert_eq!(world.received(0, EPOCH), Vec::from_iter((0..2000).map(key).map(message)));
}

#[test]
fn input_for_a_stalled_node_is_bounded_and_ends_with_every_key_lifted() {
    let mut world = World::controlled(1, ms(10));
    world.node().endpoint.down.set(lossy(1.0));
    let text = || Input::Text { text: "a".repeat(4000), secret: false };
    for _ in 0..300 {
        world.send(0, text());
        world.run(ms(5));
    }
    world.send(0, key(1));
    world.run(ms(100));
    world.node().endpoint.down.set(clean());
    let lifted = message(Input::LetGo);
    world.run_until(|world| world.node().inputs.last().is_some_and(|got| got.message == lifted));

    let dropped = world.metrics.inputs.queue_full.get() as usize;
    assert!(dropped > 1);
    assert_eq!(world.received(0, EPOCH).len() - 1 + dropped, 301);
}

#[test]
fn input_that_still_waits_when_the_grant_ends_is_never_sent() {
    let mut world = World::controlled(1, ms(200));
    for burst in 0..10 {
        (0..100).for_each(|n| world.send(0, key(burst * 100 + n)));
        world.run(ms(20));
    }
    world.shard.revoke(world.stream, world.now);
    let sent = world.metrics.inputs.forwarded.get();
    world.run(secs(5));
    assert!(sent < 1000);
    assert_eq!(world.received(0, EPOCH).len() as u64, sent);
    assert_eq!(world.metrics.inputs.no_grant.get(), 1000 - sent);
}

#[test]
fn a_controller_whose_link_stalls_still_gets_every_answer_and_the_last_toolbar() {
    let mut world = World::controlled(1, ms(1));
    world.players[0].endpoint.down.set(lossy(1.0));
    let viewer = world.players[0].id;
    let toolbar = |n: u32| {
        let tabs = vec![Tab { id: n.to_string(), title: "t".repeat(8000) }];
        ToViewer::Toolbar { toolbar: Toolbar { tabs, ..Toolbar::default() } }
    };
    for id in 0..100 {
        for message in [toolbar(id), ToViewer::Done { id }] {
            world.node().tell(&FromPublisher::Viewer { viewer, message });
        }
        world.run(ms(20));
    }
    world.players[0].endpoint.down.set(clean());
    world.run_until(|world| world.players[0].messages.contains(&ToViewer::Done { id: 99 }));

    let (answers, toolbars): (Vec<_>, Vec<_>) =
        world.players[0].messages.drain(..).partition(|message| message.state_of().is_none());
    assert_eq!(answers, Vec::from_iter((0..100).map(|id| ToViewer::Done { id })));
    assert!(toolbars.len() < 100 && toolbars.last() == Some(&toolbar(99)));
}

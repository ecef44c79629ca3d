//! Behaviour on clean links.

use deskside_protocol::Quality::{Sharp, Smooth, Steady};
use deskside_protocol::channel::{FromPublisher, ToViewer};

use super::*;
use crate::Gone;

#[test]
fn each_viewer_gets_every_frame_of_its_own_layer_without_delay() {
    let mut world = World::playing(&Quality::ALL);
    world.node().still = true;
    world.run(ms(25));
    let last = world.node().picture;

    for (player, layer) in world.players.iter().zip(Quality::ALL) {
        assert_eq!((player.layers(), player.showing()), (vec![layer], Some((layer, last))));
        assert!(player.shown.windows(2).all(|pair| pair[1].picture == pair[0].picture + 1));
        assert!(world.events.contains(&Event::ViewerConnected { viewer: player.id }));
        assert_eq!(world.metrics.viewers[layer].get(), 1);
        assert_eq!(world.metrics.keyframes[layer].get(), 1);
    }
    assert!(world.events.contains(&Event::Frames { stream: world.stream }));
    assert_eq!(world.metrics.first_frame.get_sample_count(), 3);
    assert!(world.metrics.forward.get_sample_count() > 30);
}

#[test]
fn a_viewer_switches_layers_with_no_gap_while_the_others_play_on() {
    let mut world = World::playing(&[Sharp, Sharp, Steady]);
    for quality in [Smooth, Steady, Sharp] {
        world.choose(0, quality);
        world.run(ms(1500));
    }
    world.assert_ends_on_last_picture(ms(100), &[(0, Sharp), (1, Sharp), (2, Steady)]);

    assert_eq!(world.players[0].layers(), [Sharp, Smooth, Steady, Sharp]);
    for player in &world.players {
        assert_eq!(player.skipped, 0);
        assert!(player.longest_freeze() <= ms(130));
        let (first, last) = (player.shown[1], player.shown[player.shown.len() - 1]);
        let by_timestamps = ms((last.timestamp - first.timestamp) / 90);
        assert!(by_timestamps.abs_diff(last.at - first.at) < ms(20));
    }
}

#[test]
fn the_node_is_asked_for_only_the_layers_in_use() {
    let mut world = World::playing(&[]);
    assert_eq!(world.node().demand, []);
    world.join(Sharp, clean());
    world.join(Steady, clean());
    world.run(secs(1));
    assert_eq!(world.node().demand, [Sharp, Steady]);
    world.choose(0, Smooth);
    world.run(secs(1));
    assert_eq!(world.node().demand, [Smooth, Steady]);

    for index in 0..2 {
        world.shard.unsubscribe(world.players[index].id, world.now);
    }
    world.run(secs(1));
    assert_eq!(world.node().demand, []);
    assert!(world.players.iter().all(|player| player.endpoint.closed));
    assert_eq!(world.departures(), []);
    assert!(world.metrics.viewers.iter().all(|(_, gauge)| gauge.get() == 0));
}

#[test]
fn a_late_joiner_gets_a_still_page_at_once_and_costs_no_keyframe() {
    let mut world = World::playing(&[Sharp]);
    world.assert_ends_on_last_picture(secs(5), &[(0, Sharp)]);
    let late = world.join(Sharp, clean());
    world.assert_ends_on_last_picture(ms(300), &[(late, Sharp)]);

    let replay = &world.players[late].shown[..15];
    assert!(replay.windows(2).all(|pair| pair[1].timestamp - pair[0].timestamp == 90));
    assert_eq!(world.node().tracks[Sharp].keyframes, 1);
    world.node().still = false;
    world.run(secs(1));
    world.assert_ends_on_last_picture(ms(100), &[(0, Sharp), (late, Sharp)]);
    assert_eq!(world.players[late].skipped, 0);
}

#[test]
fn a_joiner_gets_a_new_keyframe_when_too_much_has_passed_since_the_last() {
    for (layer, still, wait) in [(Sharp, false, 4), (Steady, true, 125)] {
        let mut world = World::playing(&[layer]);
        world.node().still = still;
        world.run(secs(wait));
        let late = world.join(layer, clean());
        world.run(ms(500));
        world.assert_ends_on_last_picture(ms(100), &[(0, layer), (late, layer)]);
        assert_eq!((world.node().tracks[layer].keyframes, world.metrics.replays.get()), (2, 0));
    }
}

#[test]
fn frames_are_not_kept_once_their_layer_stops() {
    let mut world = World::playing(&[Steady]);
    world.shard.unsubscribe(world.players[0].id, world.now);
    world.run(secs(1));
    let before = world.node().picture;
    let next = world.join(Steady, clean());
    world.run(secs(1));
    assert!(world.players[next].shown[0].picture > before);
}

#[test]
fn requests_for_keyframes_are_merged_to_one_a_second() {
    let mut world = World::playing(&[Steady; 5]);
    world.players.iter_mut().for_each(Player::ask_for_keyframe);
    world.run(secs(2));
    assert_eq!(world.node().tracks[Steady].requests, 1);

    for _ in 0..30 {
        world.shard.refresh(world.players[0].id, world.now);
        world.run(ms(100));
    }
    assert_eq!(world.node().tracks[Steady].requests, 1 + 3);
}

#[test]
fn a_refresh_brings_a_keyframe_even_on_a_still_page() {
    let mut world = World::playing(&[Smooth]);
    world.assert_ends_on_last_picture(secs(3), &[(0, Smooth)]);
    world.shard.refresh(world.players[0].id, world.now);
    world.assert_ends_on_last_picture(ms(200), &[(0, Smooth)]);
    assert_eq!(world.metrics.keyframes[Smooth].get(), 2);
}

#[test]
fn a_still_page_costs_under_five_kilobits_a_second_in_all() {
    let mut world = World::playing(&[Sharp]);
    world.assert_ends_on_last_picture(secs(5), &[(0, Sharp)]);
    let before = (world.players[0].endpoint.down.bytes, world.events.len());
    world.run(secs(30));

    let bits = (world.players[0].endpoint.down.bytes - before.0) * 8;
    assert!(bits / 30 < 5000, "{bits} bits in 30 s");
    let beats = world.events[before.1..].iter().filter(|e| matches!(e, Event::Frames { .. }));
    assert_eq!(beats.count(), 30);
    assert_eq!((world.departures(), world.node().tracks[Sharp].keyframes), (vec![], 1));
}

#[test]
fn viewers_outlive_their_publisher() {
    let mut world = World::playing(&[Sharp, Steady]);
    world.publish(clean());
    world.run(secs(2));
    world.assert_ends_on_last_picture(ms(100), &[(0, Sharp), (1, Steady)]);
    assert_eq!(world.departures(), []);

    world.node().endpoint.unplug();
    world.run(secs(12));
    let lost = Event::PublisherGone { stream: world.stream, cause: Gone::Lost };
    assert_eq!(world.departures(), [lost]);
    world.publish(clean());
    world.run(secs(2));
    world.assert_ends_on_last_picture(ms(100), &[(0, Sharp), (1, Steady)]);
    assert!(world.players.iter().all(|player| player.skipped == 0));
}

#[test]
fn a_viewer_may_come_before_the_publisher() {
    let mut world = World::new(1);
    world.join(Smooth, clean());
    world.run(secs(20));
    world.publish(clean());
    world.run(secs(1));
    world.assert_ends_on_last_picture(ms(100), &[(0, Smooth)]);
}

#[test]
fn each_way_of_leaving_is_reported_with_its_cause() {
    let mut world = World::playing(&[Steady; 3]);
    world.players[0].endpoint.rtc.close().unwrap();
    world.players[1].endpoint.unplug();
    let blocked = world.join(Steady, lossy(1.0));
    world.run(secs(16));

    let gone =
        |(index, cause): (usize, _)| Event::ViewerGone { viewer: world.players[index].id, cause };
    let causes = [(0, Gone::Closed), (1, Gone::Lost), (blocked, Gone::NeverConnected)];
    assert_eq!(world.departures(), causes.map(gone));
    world.assert_ends_on_last_picture(ms(100), &[(2, Steady)]);
}

#[test]
fn a_message_reaches_the_node_and_its_answer_reaches_only_the_sender() {
    let mut world = World::playing(&[Steady; 2]);
    world.players[1].endpoint.say(br#"{"type":"ping","id":7}"#);
    world.run(ms(100));
    assert_eq!(world.players[0].messages, []);
    assert_eq!(world.players[1].messages, [ToViewer::Pong { id: 7 }]);
}

#[test]
fn a_node_cannot_write_to_another_streams_viewer() {
    let mut world = World::playing(&[]);
    world.stream = StreamId::generate();
    let other = world.join(Steady, clean());
    world.run(secs(1));
    let viewer = world.players[other].id;
    world.node().tell(&FromPublisher::Viewer { viewer, message: ToViewer::Pong { id: 1 } });
    world.run(secs(1));
    assert_eq!(world.players[other].messages, []);
    assert_eq!(world.metrics.dropped.undeliverable_message.get(), 1);
}

#[test]
fn a_backlog_on_the_node_lowers_only_the_viewers_of_that_layer() {
    let mut world = World::playing(&[Smooth, Sharp]);
    world.node().tell(&FromPublisher::Backlog { layer: Smooth, frames: 4 });
    world.run(secs(8));
    world.assert_ends_on_last_picture(ms(100), &[(0, Steady), (1, Sharp)]);
}

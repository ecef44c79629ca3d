//! Many viewers, several threads, and the limits on both.

use deskside_protocol::Quality::{Sharp, Smooth, Steady};
use deskside_protocol::ViewerId;

use super::*;
use crate::frame::Frame;
use crate::peer::Side;
use crate::stream::{Delivery, Timing};
use crate::{Gone, OfferError};

impl World {
    /// Two viewers in the shard's own crew.
    fn together() -> Self {
        let mut world = Self::new(1);
        world.shard.kept_together = usize::MAX;
        world.publish(clean());
        (0..2).for_each(|_| _ = world.join(Steady, clean()));
        world.run(secs(4));
        world
    }

    fn queue(&mut self, player: usize, timing: Timing, age: Duration) {
        let (to, _) = self.shard.find(self.players[player].id).unwrap();
        let (payloads, completed) = (vec![[1; 50].into()], self.now - age);
        let frame = Frame { payloads, bytes: 50, timestamp: 0, is_keyframe: false, completed };
        self.shard.own.queue(Delivery { to, layer: Steady, frame: frame.into(), timing });
    }
}

#[test]
fn one_streams_viewers_are_spread_over_the_crews_and_none_stays_in_the_lobby() {
    let mut world = World::playing(&[Steady; 8]);
    let keys: Vec<_> = world.players.iter().map(|p| world.shard.find(p.id).unwrap().0).collect();
    let now = world.now;
    let seated = world
        .shard
        .all()
        .map(|crew| keys.iter().filter(|&&key| crew.with_peer(key, now, |_| ()).is_some()).count());
    // The last is the shard's own, which also has the publisher.
    assert_eq!(seated.collect::<Vec<_>>(), [3, 3, 0, 2]);
    world.assert_ends_on_last_picture(ms(100), &[0, 1, 2, 3, 4, 5, 6, 7].map(|at| (at, Steady)));
}

#[test]
fn a_live_frame_goes_ahead_of_anothers_replay_but_never_of_its_own() {
    let mut world = World::together();
    world.queue(0, Timing::Replayed, ms(0));
    world.queue(0, Timing::Restarts, ms(0));
    world.queue(1, Timing::Continues, ms(0));
    let mut turns = Vec::new();
    while world.shard.own.has_frames() {
        let live_before = world.metrics.forward.get_sample_count();
        world.shard.send_next_frame(world.now);
        let to = world.shard.own.burst.runs().last().unwrap().destination;
        let player = world.players.iter().position(|player| player.endpoint.address == to);
        turns.push((player.unwrap(), world.metrics.forward.get_sample_count() > live_before));
    }
    assert_eq!(turns, [(1, true), (0, false), (0, true)]);
}

#[test]
fn a_thread_that_falls_behind_drops_frames_and_resumes_at_a_keyframe() {
    let mut world = World::together();
    world.queue(0, Timing::Continues, secs(3));
    world.run(secs(1));
    world.assert_ends_on_last_picture(ms(100), &[(0, Steady), (1, Steady)]);
    assert!(world.metrics.dropped.late_frame.get() >= 1);
    assert_eq!((world.node().tracks[Steady].keyframes, world.players[0].skipped), (2, 0));
}

#[test]
fn past_the_limit_a_viewer_is_refused_by_name_but_one_that_is_here_may_offer_again() {
    let mut world = World::new(1);
    let World { shard, metrics, random, stream, now, .. } = &mut world;
    *shard = Cluster::new(2, metrics.clone(), random.fork(), *now);
    let (_, offer) = Player::new(Steady, true, SFU, [clean(); 2], *now);
    let [first, second, third] = [(); 3].map(|()| ViewerId::generate());
    shard.admit_pipe(StreamId::generate(), second, Steady, Arc::default(), *now).unwrap();
    let mut join = |viewer| shard.subscribe(*stream, viewer, &offer, Steady, &[SFU], *now);

    assert!(join(first).is_ok());
    let refusal = join(third).unwrap_err();
    assert!(refusal.to_string().contains("2 viewers, which is its limit"), "{refusal}");
    assert!(refusal.to_string().contains("viewers_per_server"), "{refusal}");
    assert!(join(first).is_ok());
    let piped = shard.admit_pipe(*stream, third, Steady, Arc::default(), *now);
    assert_eq!(piped, Err(OfferError::TooManyViewers(2)));
    assert_eq!(metrics.refused.viewer_limit.get(), 2);
    shard.unsubscribe(second, *now);
    assert!(shard.subscribe(*stream, third, &offer, Steady, &[SFU], *now).is_ok());
}

#[test]
fn handshakes_that_stop_at_any_point_end_by_themselves_and_delay_nobody() {
    let mut world = World::playing(&[Steady]);
    for stop_after in (0..=60).step_by(10) {
        let joining = world.join(Steady, clean());
        world.run(ms(stop_after));
        world.players[joining].endpoint.unplug();
    }
    world.run(secs(16));
    let departures = world.departures();
    let never = |e: &&Event| matches!(e, Event::ViewerGone { cause: Gone::NeverConnected, .. });
    assert!(departures.len() == 7 && departures.iter().filter(never).count() >= 3);
    assert!(world.players[0].longest_freeze() <= ms(130));
    assert_eq!(world.metrics.viewers[Steady].get(), 1);
}

#[test]
fn a_storm_of_requests_from_every_viewer_costs_at_most_a_keyframe_a_second() {
    let mut world = World::playing(&[Steady; 8]);
    for _ in 0..100 {
        for player in &mut world.players[1..] {
            player.ask_for_keyframe();
            world.shard.refresh(player.id, world.now);
        }
        world.run(ms(50));
    }
    assert!(world.node().tracks[Steady].requests <= 6);
    assert!(world.metrics.keyframes_wanted[Steady].get() >= 700);
    assert!(world.players[0].longest_freeze() <= ms(140));
}

#[test]
fn a_joiner_with_no_replay_does_not_wait_for_the_next_turn_to_ask() {
    let mut world = World::playing(&[Sharp]);
    world.shard.refresh(world.players[0].id, world.now);
    world.run(ms(200));
    // Filler data, which decoders pass over, swells the next frames beyond the replay's bound.
    let filler = [[12].as_slice(), &[0xff; 1098], &[0x80]].concat();
    world.players[0].endpoint.down.set(lossy(1.0));
    let now = world.now;
    (0..250).for_each(|_| world.node().write(Sharp, &filler, false, now));
    world.run(ms(200));
    let late = world.join(Sharp, clean());
    world.run(ms(400));
    assert!(world.players[late].showing().is_some());
    assert_eq!(world.metrics.replays.get(), 0);
}

#[test]
fn each_viewer_of_an_outside_encoder_gets_the_nearest_layer_that_is_arriving() {
    let mut world = World::new(1);
    let (address, links) = world.attach(clean());
    let (mut node, offer) = Node::new(address, links, world.now);
    let answer = world.shard.publish_as(Side::External, world.stream, &offer, &[SFU], world.now);
    node.accept(&answer.unwrap());
    world.node = Some(node);
    world.run(ms(500));
    assert_eq!(world.events, [Event::PublisherConnected { stream: world.stream }]);

    // With nobody watching, and for longer than a node's replay would be kept.
    world.node().demand = vec![Sharp];
    world.run(secs(4));
    Quality::ALL.into_iter().for_each(|quality| _ = world.join(quality, clean()));
    world.run(secs(2));
    assert_eq!((world.metrics.replays.get(), world.metrics.viewers[Sharp].get()), (3, 3));

    for (sent, seen) in [([Sharp, Steady], [Sharp, Steady, Steady]), ([Smooth; 2], [Smooth; 3])] {
        world.node().demand = sent.into();
        world.node().demand.dedup();
        world.run(secs(5));
        let showing = world.players.iter().map(|player| player.showing().unwrap().0);
        assert_eq!(showing.collect::<Vec<_>>(), seen);
    }
}

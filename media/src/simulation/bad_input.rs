//! One bad peer, or a stranger, and everyone else plays on.

use deskside_protocol::Quality::{Sharp, Steady};
use deskside_protocol::channel::ToViewer;

use super::*;
use crate::Gone;

#[test]
fn malformed_datagrams_hurt_nobody_whoever_they_claim_to_be_from() {
    let mut world = World::playing(&[Sharp]);
    // A real ICE check, to be damaged.
    let joining = world.join(Steady, clean());
    world.players[joining].endpoint.step(world.now);
    let check = world.players[joining].endpoint.up.receive(world.now + ms(10)).unwrap();
    world.run(secs(2));

    let stranger = "203.0.113.9:9".parse().unwrap();
    let sources = [stranger, world.players[0].endpoint.address, world.node().endpoint.address];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..30 {
        for source in sources.repeat(60) {
            let mut contents = vec![0; random.usize(0..1500) >> random.u8(0..8)];
            random.fill(&mut contents);
            // The starts of STUN, DTLS, RTP with and without an extension, and RTCP.
            let starts: [&[u8]; 6] = [
                &[0, 1],
                &[22, 254, 253],
                &[23, 254, 253],
                &[0x80, 108],
                &[0x90, 109],
                &[0x81, 201],
            ];
            match starts.get(random.usize(0..8)) {
                Some(start) => contents.iter_mut().zip(*start).for_each(|(a, b)| *a = *b),
                None if random.bool() => {
                    contents = check.clone();
                    contents[random.usize(20..check.len() - 8)] ^= random.u8(1..);
                }
                None => {}
            }
            let datagram = Datagram { source, destination: SFU, contents: &contents };
            world.shard.handle_datagram(datagram, world.now);
        }
        while let Some(transmit) = world.shard.poll_transmit(world.now) {
            assert_ne!(transmit.destination, stranger);
        }
        world.run(ms(100));
    }

    world.assert_ends_on_last_picture(ms(100), &[(0, Sharp), (joining, Steady)]);
    world.players[0].endpoint.say(br#"{"type":"ping","id":1}"#);
    world.run(ms(100));
    assert_eq!(world.players[0].messages, [ToViewer::Pong { id: 1 }]);
    assert_eq!((world.departures(), world.players[0].skipped), (vec![], 0));
    assert!(world.metrics.dropped.stray_datagram.get() >= 30 * 60);
}

#[test]
fn a_publishers_oversized_packet_or_endless_frame_reaches_no_viewer() {
    let mut world = World::playing(&[Steady]);
    for (payload, count) in [(&[1; 1800][..], 1), (&[28, 1, 0][..], 3000)] {
        let now = world.now;
        (0..count).for_each(|_| world.node().write(Steady, payload, false, now));
        world.run(secs(3));
    }
    world.assert_ends_on_last_picture(ms(100), &[(0, Steady)]);
    assert_eq!((world.departures(), world.players[0].skipped), (vec![], 0));
}

#[test]
fn a_panic_ends_only_the_connection_that_it_happened_in() {
    let mut world = World::playing(&[Sharp, Sharp]);
    let viewer = world.players[0].id;
    let (key, _) = world.shard.find(viewer).unwrap();
    for crew in world.shard.all() {
        crew.with_peer(key, world.now, |_| panic!("a broken invariant"));
    }
    world.run(secs(1));
    world.assert_ends_on_last_picture(ms(100), &[(1, Sharp)]);
    assert_eq!(world.departures(), [Event::ViewerGone { viewer, cause: Gone::Panicked }]);
    assert_eq!(world.metrics.viewers[Sharp].get(), 1);
}

#[test]
fn unreadable_messages_and_floods_are_dropped_and_others_still_get_through() {
    let mut world = World::playing(&[Steady; 2]);
    world.run(ms(300));
    for junk in [&b"{"[..], br#"{"type":"demand","layers":[]}"#, &[0xff; 16_000]] {
        world.players[0].endpoint.say(junk);
    }
    (0..1000).for_each(|_| world.players[0].endpoint.say(br#"{"type":"ping","id":1}"#));
    world.players[1].endpoint.say(br#"{"type":"ping","id":2}"#);
    world.run(secs(3));

    assert_eq!(world.players[1].messages, [ToViewer::Pong { id: 2 }]);
    assert_eq!(world.metrics.dropped.unreadable_message.get(), 3);
    let over_rate = world.metrics.dropped.ping_over_rate.get();
    assert!(over_rate >= 500);
    assert_eq!(u64::from(world.node().pings) + over_rate, 1001);
    world.assert_ends_on_last_picture(ms(100), &[(0, Steady), (1, Steady)]);
}

#[test]
fn a_viewer_that_keeps_asking_for_keyframes_gets_ever_fewer() {
    let mut world = World::playing(&[Steady; 2]);
    for _ in 0..120 {
        world.players[0].ask_for_keyframe();
        world.run(ms(250));
    }
    // After 0, 1, 3, 7, 15 and 23 seconds.
    assert_eq!(world.node().tracks[Steady].requests, 6);
}

#[test]
fn resends_to_a_viewer_that_loses_most_packets_stay_within_a_budget() {
    let mut world = World::playing(&[Sharp]);
    world.players[0].endpoint.down.set(lossy(0.8));
    world.run(secs(5));
    let forwarded = world.metrics.packets[Sharp].get();
    assert!(world.metrics.dropped.resend_over_budget.get() > 0);
    assert!(world.metrics.resends.get() <= 256 + 5 * 32 + forwarded / 2);
}

//! Behaviour on links that lose, reorder, delay and limit.

use deskside_protocol::Quality::{Sharp, Smooth, Steady};
use str0m_netem::{Bitrate, DataSize};

use super::endpoint::Endpoint;
use super::*;

pub fn capped(kbps: u64, buffer_kilobytes: i64) -> NetemConfig {
    clean().link(Bitrate::kbps(kbps), DataSize::kbytes(buffer_kilobytes))
}

pub fn changes(player: &Player) -> Vec<Quality> {
    player.tier_changes.iter().map(|&(quality, _)| quality).collect()
}

/// Handshakes run on a clean link, because DTLS times its retries by a generator that no seed
/// reaches.
fn spoil_once_connected(world: &mut World, end: impl Fn(&mut World) -> &mut Endpoint) {
    world.run_until(|world| end(world).rtc.is_connected());
    let link = lossy(0.05).jitter(ms(3)).reorder_gap(7).duplicate(Probability::new(0.01));
    let [up, down] = world.seeded(link);
    end(world).up.set(up);
    end(world).down.set(down);
}

/// The viewer's sequence numbers wrap after a few seconds of video.
fn join_on_a_bad_link(world: &mut World, quality: Quality) -> usize {
    let first = u16::MAX - [600, 400, 100][quality as usize];
    world.shard.first_sequences = first..first + 1;
    let index = world.join(quality, clean());
    spoil_once_connected(world, |world| &mut world.players[index].endpoint);
    index
}

#[test]
fn every_viewer_decodes_the_last_frame_despite_loss_reordering_and_wrap_around() {
    for seed in 0..4 {
        let mut world = World::new(seed);
        world.publish(clean());
        spoil_once_connected(&mut world, |world| &mut world.node().endpoint);
        for quality in [Sharp, Smooth, Steady, Sharp] {
            join_on_a_bad_link(&mut world, quality);
        }
        world.run_until(|world| world.players.iter().all(|player| player.showing().is_some()));
        world.run(secs(5));
        world.choose(3, Smooth);
        let late = join_on_a_bad_link(&mut world, Sharp);
        world.run(secs(12));
        let ends = [(0, Sharp), (1, Smooth), (2, Steady), (3, Smooth), (late, Sharp)];
        world.assert_ends_on_last_picture(secs(5), &ends);

        assert!(world.node().tracks.iter().all(|(_, track)| track.sequence > 1 << 16));
        for player in &world.players {
            assert!(player.shown.last().unwrap().sequence > 1 << 16, "seed {seed}");
            assert_eq!(changes(player), [], "seed {seed}");
        }
        let shown: usize = world.players.iter().map(|player| player.shown.len()).sum();
        let skipped: u32 = world.players.iter().map(|player| player.skipped).sum();
        assert!(shown > 10 * skipped as usize, "seed {seed}");
        assert!(world.metrics.resends.get() > 100 && world.metrics.nacks.get() > 50);
        assert_eq!(world.departures(), [], "seed {seed}");
    }
}

#[test]
fn a_viewer_capped_at_300_kbit_is_lowered_and_later_restored_alone() {
    // A short queue drops packets, and a long one delays them.
    for buffer_kilobytes in [16, 300] {
        let mut world = World::playing(&[Sharp, Sharp]);
        let capped_at = world.now;
        world.players[0].endpoint.down.set(capped(300, buffer_kilobytes));
        world.run(secs(35));
        assert_eq!(changes(&world.players[0]), [Smooth, Steady], "{buffer_kilobytes} kB");
        assert!(world.players[0].tier_changes[0].1 - capped_at >= secs(5));
        world.assert_ends_on_last_picture(ms(500), &[(0, Steady), (1, Sharp)]);

        world.players[0].endpoint.down.set(clean());
        world.node().still = false;
        world.run(secs(32));
        world.assert_ends_on_last_picture(ms(500), &[(0, Sharp), (1, Sharp)]);
        let [capped, other] = &world.players[..] else { unreachable!() };
        assert_eq!(changes(capped), [Smooth, Steady, Sharp]);
        assert!(capped.tier_changes[2].1 - capped.tier_changes[1].1 >= secs(30));
        assert_eq!((changes(other), other.layers(), other.skipped), (vec![], vec![Sharp], 0));
        assert!(other.shown.windows(2).all(|pair| pair[1].picture <= pair[0].picture + 1));
    }
}

#[test]
fn a_long_round_trip_lowers_a_viewer_even_on_a_still_page() {
    let mut world = World::playing(&[Smooth]);
    world.node().still = true;
    world.players[0].endpoint.up.set(NetemConfig::new().latency(ms(1600)));
    world.run(secs(12));
    assert_eq!(changes(&world.players[0]), [Steady]);
}

#[test]
fn a_link_that_is_only_just_wide_enough_is_left_alone() {
    let mut world = World::playing(&[Smooth]);
    world.players[0].endpoint.down.set(capped(700, 64));
    world.run(secs(20));
    assert_eq!((changes(&world.players[0]), world.players[0].skipped), (vec![], 0));
}

/// The network's share of glass to glass. `make bench` measures the whole, with real browsers.
#[test]
fn sharp_pictures_cross_a_lossy_link_of_50_ms_well_within_900_ms() {
    let mut world = World::playing(&[Sharp]);
    let [up, down] = world.seeded(lossy(0.02).latency(ms(25)));
    world.players[0].endpoint.up.set(up);
    world.players[0].endpoint.down.set(down);
    let (before, mut made) = (world.node().picture, std::collections::HashMap::new());
    for _ in 0..1000 {
        let at = world.now;
        world.run(ms(10));
        made.entry(world.node().picture).or_insert(at);
    }
    let shown = world.players[0].shown.iter().filter(|shown| shown.picture > before);
    let mut delays: Vec<_> = shown.map(|shown| shown.at - made[&shown.picture]).collect();
    delays.sort();
    assert!(delays.len() * 10 >= made.len() * 9, "{} of {}", delays.len(), made.len());
    assert!(delays[delays.len() * 95 / 100] <= ms(450), "{delays:?}");
    assert_eq!(changes(&world.players[0]), []);
}

#[test]
fn an_outage_on_the_nodes_link_ends_in_a_keyframe_and_no_broken_frame() {
    let mut world = World::playing(&[Sharp]);
    world.node().endpoint.up.set(lossy(1.0));
    world.run(secs(4));
    world.node().endpoint.up.set(clean());
    world.run(secs(2));
    world.assert_ends_on_last_picture(ms(100), &[(0, Sharp)]);
    assert_eq!((world.players[0].skipped, world.node().tracks[Sharp].keyframes), (0, 2));
    assert!(world.metrics.lost_from_publishers.get() > 100);
}

#[test]
fn a_viewer_recovers_from_an_outage_on_the_same_connection() {
    let mut world = World::playing(&[Sharp]);
    world.players[0].endpoint.unplug();
    world.run(secs(3));
    world.players[0].endpoint.up.set(clean());
    world.players[0].endpoint.down.set(clean());
    world.run(secs(3));
    world.assert_ends_on_last_picture(ms(100), &[(0, Sharp)]);
    assert!(world.metrics.lost_to_viewers.get() > 100);
    assert_eq!(world.departures(), []);
}

#[test]
fn the_lost_end_of_the_last_change_is_repaired_after_the_next_heartbeat() {
    let mut world = World::playing(&[Steady]);
    world.assert_ends_on_last_picture(ms(100), &[(0, Steady)]);
    world.players[0].endpoint.down.set(lossy(1.0));
    world.node().picture += 1;
    world.run(ms(300));
    world.players[0].endpoint.down.set(clean());
    world.assert_ends_on_last_picture(ms(1200), &[(0, Steady)]);
    assert_eq!(world.node().tracks[Steady].keyframes, 1);
}
#[test]
fn a_viewer_without_a_payload_type_for_resends_still_gets_them() {
    let mut world = World::playing(&[]);
    world.offer_resends = false;
    world.shard.first_sequences = 65_000..65_001;
    world.join(Sharp, clean());
    world.run(secs(1));
    // str0m asks for resends only where it has negotiated RTX, unless told otherwise.
    let player = &mut world.players[0].endpoint;
    player.rtc.direct_api().stream_rx_by_mid(player.mid, None).unwrap().suppress_nack(false);
    player.down.set(lossy(0.03));
    world.run(secs(8));
    world.assert_ends_on_last_picture(secs(3), &[(0, Sharp)]);
    assert_eq!((world.players[0].skipped, world.node().tracks[Sharp].keyframes), (0, 1));
    assert!(world.metrics.resends.get() > 10);
}

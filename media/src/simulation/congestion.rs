//! Probing, pacing, and what a viewer costs when nothing moves.

use deskside_protocol::Quality::{Sharp, Smooth, Steady};
use deskside_protocol::channel::ToViewer;

use super::poor_links::{capped, changes};
use super::*;

#[test]
fn a_link_that_stays_thin_is_probed_without_flapping_and_restored_when_it_widens() {
    for (kbps, buffer_kilobytes, lowered) in
        [(300, 16, &[Smooth, Steady][..]), (300, 300, &[Smooth, Steady]), (680, 32, &[Smooth])]
    {
        let link = format!("{kbps} kbit/s, {buffer_kilobytes} kB");
        let mut world = World::playing(&[Sharp]);
        world.players[0].endpoint.down.set(capped(kbps, buffer_kilobytes));
        world.run(secs(30));
        world.players[0].shown.clear();
        world.run(secs(35));
        assert_eq!(changes(&world.players[0]), lowered, "{link}");
        let freeze = world.players[0].longest_freeze();
        assert!(freeze < secs(1), "{link}: {freeze:?}");

        world.players[0].endpoint.down.set(clean());
        world.run(secs(25));
        world.run_until(|world| world.players[0].tier.active() == Sharp);
        assert_eq!(changes(&world.players[0]), [lowered, &[Sharp]].concat(), "{link}");
        world.run(secs(2));
        world.assert_ends_on_last_picture(ms(500), &[(0, Sharp)]);
    }
}

/// Makes the next frame 60 kB larger, with filler units. Returns how many resends it takes.
fn send_large_frame(world: &mut World) -> u64 {
    let (before, now) = (world.metrics.resends.get(), world.now);
    let filler = [&[12][..], &[0xff; 1098], &[0x80]].concat();
    for _ in 0..55 {
        world.node().write(Steady, &filler, false, now);
    }
    world.run(secs(3));
    world.metrics.resends.get() - before
}

#[test]
fn large_frames_are_paced_once_one_has_overflowed_and_only_for_that_viewer() {
    let mut world = World::playing(&[Steady, Steady]);
    world.players[0].endpoint.down.set(capped(3000, 24));
    let resends = [(); 5].map(|()| send_large_frame(&mut world));
    assert!(resends[0] > 20 && resends[4] * 5 < resends[0], "{resends:?}");
    assert!(world.players[1].longest_freeze() <= ms(130));

    // A small frame is behind the other viewer's by the link's own time alone.
    let [paced, free] = [0, 1].map(|player| *world.players[player].shown.last().unwrap());
    assert!(paced.picture == free.picture && paced.at <= free.at + ms(8));
    assert_eq!(changes(&world.players[0]), []);
}

#[test]
fn on_a_lossy_link_the_lost_end_of_a_change_is_repaired_before_the_next_heartbeat() {
    let mut world = World::playing(&[Steady]);
    world.players[0].endpoint.down.set(lossy(0.1));
    world.run_until(|world| world.metrics.resends.get() > 0);
    world.players[0].endpoint.down.set(clean());
    world.assert_ends_on_last_picture(secs(2), &[(0, Steady)]);

    // Its first packet is lost too, and the second copy of its last is what reveals that.
    let sent = world.metrics.bytes[Steady].get();
    world.players[0].endpoint.down.set(lossy(1.0));
    world.node().picture += 1;
    world.run_until(|world| world.metrics.bytes[Steady].get() > sent + 500);
    world.players[0].endpoint.down.set(clean());
    world.assert_ends_on_last_picture(ms(150), &[(0, Steady)]);
}

#[test]
fn on_a_lossy_link_short_answers_seldom_wait_for_a_timeout_and_arrive_once() {
    let mut world = World::playing(&[Steady]);
    world.players[0].endpoint.down.set(lossy(0.1));
    world.run_until(|world| world.metrics.resends.get() > 0);
    let mut slow = 0;
    for id in 0..100 {
        let ping = format!(r#"{{"type":"ping","id":{id}}}"#);
        world.players[0].endpoint.say(ping.as_bytes());
        let asked = world.now;
        world.run_until(|world| world.players[0].messages.contains(&ToViewer::Pong { id }));
        slow += u32::from(world.now - asked > ms(100));
        world.run(ms(30));
    }
    assert!(slow <= 4, "{slow} of 100 were slow");
    assert_eq!(world.players[0].messages.len(), 100);
}

#[test]
fn a_still_page_is_sent_little_besides_its_heartbeats() {
    let mut world = World::playing(&[Steady]);
    world.node().still = true;
    world.run(secs(20));
    let totals = |world: &World| {
        let video = world.metrics.bytes[Steady].get() as usize;
        (world.players[0].endpoint.down.bytes - video, world.metrics.packets[Steady].get())
    };
    let before = totals(&world);
    world.run(secs(60));
    let (overhead, heartbeats) = (totals(&world).0 - before.0, totals(&world).1 - before.1);
    // Headers, twelve sender reports, and the answers to this player's frequent ICE checks.
    assert!(heartbeats >= 55 && overhead < 60 * 130, "{heartbeats} heartbeats, {overhead} bytes");
}

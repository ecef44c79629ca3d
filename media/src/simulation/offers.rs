//! Offers in the shapes that browsers and players send, and offers that must be refused.

use deskside_protocol::ViewerId;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::OfferError;

/// A codec: its payload type, its name, its parameters and the payload type of its resends.
type Codec = (u8, &'static str, &'static str, Option<u8>);

const CHROMIUM: &[Codec] = &[
    (96, "VP8", "", Some(97)),
    (
        103,
        "H264",
        "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=42001f",
        Some(104),
    ),
    (
        107,
        "H264",
        "level-asymmetry-allowed=1;packetization-mode=0;profile-level-id=42001f",
        Some(108),
    ),
    (
        109,
        "H264",
        "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=42e01f",
        Some(114),
    ),
    (
        41,
        "H264",
        "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=f4001f",
        Some(42),
    ),
    (45, "AV1", "level-idx=5;profile=0;tier=0", Some(46)),
];
const FIREFOX: &[Codec] = &[
    (120, "VP8", "max-fs=12288;max-fr=60", Some(124)),
    (97, "H264", "profile-level-id=42e01f;level-asymmetry-allowed=1", Some(98)),
    (
        126,
        "H264",
        "profile-level-id=42e01f;level-asymmetry-allowed=1;packetization-mode=1",
        Some(127),
    ),
];
const SAFARI: &[Codec] = &[
    (
        96,
        "H264",
        "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=640c34",
        Some(97),
    ),
    (
        98,
        "H264",
        "level-asymmetry-allowed=1;packetization-mode=1;profile-level-id=42e034",
        Some(99),
    ),
    (104, "H265", "", Some(105)),
];

fn offer(codecs: &[Codec]) -> String {
    let types = codecs.iter().flat_map(|codec| [Some(codec.0), codec.3]).flatten();
    let types: Vec<_> = types.map(|pt| pt.to_string()).collect();
    let mut sdp = format!(
        "v=0\no=- 1 2 IN IP4 127.0.0.1\ns=-\nt=0 0\na=group:BUNDLE 0\na=extmap-allow-mixed\n\
         m=video 9 UDP/TLS/RTP/SAVPF {}\nc=IN IP4 0.0.0.0\n\
         a=candidate:1 1 udp 2113937151 0f1e2d3c.local 50000 typ host\n\
         a=ice-ufrag:user\na=ice-pwd:passwordpasswordpassword\na=fingerprint:sha-256 {}\n\
         a=setup:actpass\na=mid:0\na=recvonly\na=rtcp-mux\n\
         a=extmap:3 http://www.ietf.org/id/draft-holmer-rmcat-transport-wide-cc-extensions-01\n\
         a=extmap:6/recvonly http://www.webrtc.org/experiments/rtp-hdrext/playout-delay\n",
        types.join(" "),
        ["AB"; 32].join(":"),
    );
    for (pt, name, parameters, resend) in codecs {
        sdp += &format!("a=rtpmap:{pt} {name}/90000\n");
        for feedback in ["nack", "nack pli", "goog-remb", "transport-cc"] {
            sdp += &format!("a=rtcp-fb:{pt} {feedback}\n");
        }
        if !parameters.is_empty() {
            sdp += &format!("a=fmtp:{pt} {parameters}\n");
        }
        if let Some(resend) = resend {
            sdp += &format!("a=rtpmap:{resend} rtx/90000\na=fmtp:{resend} apt={pt}\n");
        }
    }
    sdp.replace('\n', "\r\n")
}

impl World {
    fn answer(&mut self, offer: &str) -> Result<String, OfferError> {
        let viewer = ViewerId::generate();
        self.shard.subscribe(self.stream, viewer, offer, Quality::Sharp, &[SFU], self.now)
    }
}

#[test]
fn each_browser_is_answered_on_its_own_payload_type() {
    let no_resends = [(102, "H264", "packetization-mode=1", None)];
    let cases: [(&[Codec], _); 6] = [
        (CHROMIUM, "109 114"),
        (FIREFOX, "126 127"),
        (SAFARI, "98 99"),
        (&SAFARI[..1], "96 97"),
        (&CHROMIUM[..3], "103 104"),
        (&no_resends, "102"),
    ];
    for (codecs, types) in cases {
        let answer = World::new(1).answer(&offer(codecs)).unwrap();
        let expected = [
            &format!("UDP/TLS/RTP/SAVPF {types}\r\n"),
            "a=ice-lite",
            "a=sendonly",
            "192.0.2.1 7000 typ host",
            "a=extmap:6 http://www.webrtc.org/experiments/rtp-hdrext/playout-delay",
            " nack pli",
        ];
        assert!(expected.iter().all(|part| answer.contains(part)), "{answer}");
        assert!(!answer.contains("transport-"), "{answer}");
    }
}

#[test]
fn bare_line_feeds_and_a_byte_order_mark_are_accepted() {
    let offer = format!("\u{feff}{}", offer(FIREFOX).replace('\r', "").trim_end());
    assert!(World::new(1).answer(&offer).unwrap().contains("a=rtpmap:126 H264/90000"));
}

#[test]
fn a_refusal_names_its_cause() {
    let good = offer(CHROMIUM);
    let without = |line: &str| {
        let kept = good.split_inclusive('\n').filter(|kept| !kept.starts_with(line));
        kept.collect::<String>()
    };
    let video = &good[good.find("m=video").unwrap()..];
    let cases = [
        (offer(&CHROMIUM[..1]), "no H.264"),
        (offer(&FIREFOX[..2]), "packetization-mode=1"),
        (String::new(), "must start with the line v=0"),
        (r#"{"type":"offer"}"#.into(), "must start with the line v=0"),
        ("v=0\r\nnonsense".into(), "not valid SDP"),
        (good.clone() + &"a=x\r\n".repeat(20_000), "over 64 KiB"),
        (good.clone() + &video.repeat(8), "over 8 media sections"),
        (without("a=fingerprint"), "a=fingerprint"),
        (without("a=ice-pwd"), "a=ice-"),
        (without("a=mid"), "a=mid"),
        (good.replace("a=recvonly", "a=sendonly"), "must be able to receive"),
        (good.replace("m=video", "m=audio"), "exactly one video section"),
    ];
    let mut world = World::new(1);
    for (offer, cause) in cases {
        let message = world.answer(&offer).unwrap_err().to_string();
        assert!(message.contains(cause), "expected {cause:?} in: {message}");
        assert!(!message.contains("password"), "{message}");
    }
    assert_eq!(world.shard.deadline(), None);
    let nowhere = world.shard.subscribe(
        world.stream,
        ViewerId::generate(),
        &good,
        Quality::Sharp,
        &[],
        world.now,
    );
    assert_eq!(nowhere, Err(OfferError::NoCandidate));
}

#[test]
fn a_refused_offer_leaves_the_publisher_in_place() {
    let mut world = World::playing(&[Quality::Steady]);
    let one_layer = offer(CHROMIUM).replace("a=recvonly", "a=sendonly");
    let refusal = world.shard.publish(world.stream, &one_layer, &[SFU], world.now).unwrap_err();
    assert!(refusal.to_string().contains("sharp, smooth and steady"));
    world.run(secs(1));
    world.assert_ends_on_last_picture(ms(100), &[(0, Quality::Steady)]);
}

#[test]
fn unfinished_handshakes_are_bounded_and_expire() {
    let mut world = World::new(1);
    let offer = offer(&SAFARI[..1]);
    let accepted = (0..2000).take_while(|_| world.answer(&offer).is_ok()).count();
    assert_eq!(world.answer(&offer), Err(OfferError::TooManyHandshakes(accepted)));
    world.now += secs(15);
    world.step();
    assert_eq!((world.departures().len(), world.shard.deadline()), (accepted, None));
    assert!(world.answer(&offer).is_ok());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_offer_is_answered_or_refused_and_leaves_nothing_behind(
        cuts in prop::collection::vec((any::<prop::sample::Index>(), 0..40usize, "[ -~\n]{0,20}"), 1..4),
    ) {
        let mut offer = offer(FIREFOX);
        for (at, length, text) in cuts {
            let at = at.index(offer.len());
            offer.replace_range(at..(at + length).min(offer.len()), &text);
        }
        let mut world = World::new(1);
        let accepted = world.answer(&offer).is_ok();
        world.now += secs(15);
        world.step();
        prop_assert_eq!(world.departures().len(), usize::from(accepted));
        prop_assert_eq!(world.shard.deadline(), None);
    }
}

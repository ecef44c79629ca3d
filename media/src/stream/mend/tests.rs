use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::frame::{Frame, Packet};
use crate::stream::assembler::Assembler;

const SEQUENCE: &[u8] = &[0x67, 0x42, 1];
const PICTURE: &[u8] = &[0x68, 0xce];
const KEY: &[u8] = &[0x65, 0x88, 7];
const DELTA: &[u8] = &[0x41, 0x9a, 8];
const AUD: &[u8] = &[0x09, 0xf0];
const SEI: &[u8] = &[0x06, 5, 1];

fn aggregate(units: &[&[u8]]) -> Vec<u8> {
    let sized = units.iter().flat_map(|unit| [&(unit.len() as u16).to_be_bytes(), *unit].concat());
    std::iter::once(STAP_A).chain(sized).collect()
}

/// Each packet is its timestamp, its marker and its payload. An empty payload is lost on the way.
fn assemble(sets: &[Vec<u8>], packets: &[(u32, bool, &[u8])]) -> Vec<Frame> {
    let (mut assembler, start, mut frames) = (Assembler::mending(sets), Instant::now(), Vec::new());
    for (sequence, &(timestamp, ends_frame, payload)) in (0..).zip(packets) {
        if !payload.is_empty() {
            let payload = payload.into();
            assembler.push(Packet { source: 1, sequence, timestamp, ends_frame, payload });
        }
        let now = start + Duration::from_secs(sequence);
        frames.extend(std::iter::from_fn(|| assembler.pop(now)));
    }
    frames
}

/// A frame's units, as a decoder would have them.
fn decoded(frame: &Frame) -> Vec<Vec<u8>> {
    let mut whole: Vec<Vec<u8>> = Vec::new();
    for payload in &frame.payloads {
        assert!(payload.len() <= MAX_MENDED_BYTES);
        if units(payload).next().is_none() {
            whole.last_mut().unwrap().extend(&payload[2..]);
        }
        whole.extend(units(payload).map(|unit| [&[unit.header], unit.body].concat()));
    }
    whole
}

#[test]
fn however_an_encoder_sends_its_parameter_sets_each_keyframe_begins_with_them() {
    let (all, sets) = (aggregate(&[AUD, SEQUENCE, PICTURE, KEY]), aggregate(&[SEQUENCE, PICTURE]));
    let in_offer = [SEQUENCE.to_vec(), PICTURE.to_vec()];
    let later = [(2, true, DELTA), (3, false, AUD), (3, true, KEY)];
    let apart = [(1, false, AUD), (1, false, SEQUENCE), (1, false, PICTURE), (1, true, KEY)];
    for (offered, first) in [
        (&[][..], &[(1, true, &all[..])][..]),
        (&[], &apart),
        (&[], &[(0, true, &sets), (1, true, KEY)]),
        (&[], &[(0, false, &sets), (1, false, KEY)]),
        (&in_offer, &[(0, true, DELTA), (1, true, KEY)]),
    ] {
        let frames = assemble(offered, &[first, &later].concat());
        let seen: Vec<_> = frames.iter().map(|f| (f.timestamp, f.is_keyframe)).collect();
        assert_eq!(seen, [(1, true), (2, false), (3, true)]);
        for keyframe in [&frames[0], &frames[2]] {
            assert_eq!(decoded(keyframe), [SEQUENCE, PICTURE, KEY]);
        }
    }
}

#[test]
fn after_a_loss_a_bare_keyframe_resumes_but_its_second_slice_does_not() {
    let (first, second_slice) = (aggregate(&[SEQUENCE, PICTURE, SEI, KEY]), [0x65, 0x20]);
    let packets: [(u32, bool, &[u8]); 5] = [
        (1, true, &first),
        (2, false, &[]),
        (2, true, &second_slice),
        (3, true, DELTA),
        (4, true, KEY),
    ];
    let frames = assemble(&[], &packets);
    assert_eq!(frames.iter().map(|frame| frame.timestamp).collect::<Vec<_>>(), [1, 4]);
    assert_eq!(decoded(&frames[0]), [SEQUENCE, PICTURE, SEI, KEY]);
}

#[test]
fn a_picture_set_replaces_only_the_one_with_its_id() {
    let (other, newer): (&[u8], &[u8]) = (&[0x68, 0x53], &[0x68, 0xee]);
    let first = aggregate(&[SEQUENCE, PICTURE, other, KEY]);
    let frames = assemble(&[], &[(1, true, &first), (2, false, newer), (2, true, KEY)]);
    assert_eq!(decoded(&frames[1]), [SEQUENCE, newer, other, KEY]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_unit_comes_out_whole_in_payloads_that_fit(length in 1..6000usize, size in 200..1900usize) {
        let unit: Vec<u8> = KEY.iter().copied().chain((0..length).map(|at| at as u8)).collect();
        let chunks: Vec<_> = unit[1..].chunks(size).collect();
        let fragment = |(at, chunk): (usize, &&[u8])| {
            let flags = (u8::from(at == 0) * FIRST) | (u8::from(at + 1 == chunks.len()) * LAST);
            [&[0x60 | FU_A, flags | IDR], *chunk].concat()
        };
        let payloads: Vec<_> = match chunks.len() {
            1 => vec![unit.clone()],
            _ => chunks.iter().enumerate().map(fragment).collect(),
        };
        let packets = payloads.iter().zip(1..).map(|(p, n)| (1, n == payloads.len(), &p[..]));
        let frames = assemble(&[SEQUENCE.into(), PICTURE.into()], &packets.collect::<Vec<_>>());
        prop_assert_eq!(decoded(&frames[0]), [SEQUENCE, PICTURE, &unit]);
    }
}

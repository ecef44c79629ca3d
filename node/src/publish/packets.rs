//! Cuts a frame into RTP payloads (RFC 6184). str0m would, but only to send them all at once.

use std::sync::Arc;

use memchr::memmem;

/// With headers and a resend's two bytes, a datagram stays under 1,200 bytes.
const MAX_PAYLOAD_BYTES: usize = 1120;
const FU_A: u8 = 28;
const KIND: u8 = 0x1f;

/// Takes one access unit in Annex B form.
pub fn payloads(frame: &[u8]) -> Vec<Arc<[u8]>> {
    let starts: Vec<_> = memmem::find_iter(frame, &[0, 0, 1]).collect();
    let ends = starts.iter().skip(1).copied().chain([frame.len()]);
    let mut payloads = Vec::new();
    for (start, end) in starts.iter().zip(ends) {
        // No unit ends in zero, so those belong to the next start code.
        let unit = &frame[start + 3..end];
        let Some(last) = unit.iter().rposition(|byte| *byte != 0) else { continue };
        let unit = &unit[..=last];
        if unit.len() <= MAX_PAYLOAD_BYTES {
            payloads.push(unit.into());
            continue;
        }
        let pieces = unit[1..].chunks(MAX_PAYLOAD_BYTES - 2);
        let count = pieces.len();
        payloads.extend(pieces.enumerate().map(|(index, piece)| {
            let place = (u8::from(index == 0) << 7) | (u8::from(index + 1 == count) << 6);
            let head = [(unit[0] & !KIND) | FU_A, place | (unit[0] & KIND)];
            Arc::<[u8]>::from([&head, piece].concat())
        }));
    }
    payloads
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_unit_can_be_put_together_again_from_payloads_that_fit(
            shapes in prop::collection::vec((1..24u8, prop_oneof![0..4usize, 1116..1123usize, 0..5000usize], 2..4usize), 1..5),
        ) {
            let unit = |&(kind, length, _): &(u8, usize, usize)| -> Vec<u8> {
                [0x60 | kind].into_iter().chain((1..=255).cycle().take(length)).collect()
            };
            let frame: Vec<_> =
                shapes.iter().flat_map(|shape| [vec![0; shape.2], vec![1], unit(shape)].concat()).collect();
            let (mut units, mut open) = (Vec::new(), None::<Vec<u8>>);
            for payload in payloads(&frame) {
                prop_assert!(payload.len() <= MAX_PAYLOAD_BYTES);
                if payload[0] & KIND != FU_A {
                    units.push(payload.to_vec());
                    continue;
                }
                prop_assert_eq!(payload[1] & 0x80 != 0, open.is_none());
                let header = (payload[0] & !KIND) | (payload[1] & KIND);
                open.get_or_insert_with(|| vec![header]).extend(&payload[2..]);
                units.extend(open.take_if(|_| payload[1] & 0x40 != 0));
            }
            prop_assert_eq!(units, shapes.iter().map(unit).collect::<Vec<_>>());
        }
    }
}

#![no_main]

include!("media.rs");

use std::time::{Duration, Instant};

use assembly::assembler::Assembler;

// Each packet is a byte of flags, a step in sequence, a length, and that many bytes.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for (mut assembler, max_bytes) in
        [(Assembler::default(), 1400), (Assembler::mending(&[]), 1200)]
    {
        let (mut rest, mut sequence, mut now) = (bytes, 1000u64, Instant::now());
        while let [flags, step, length, after @ ..] = rest {
            let (payload, after) = after.split_at(after.len().min((*length).into()));
            rest = after;
            sequence = sequence.saturating_add_signed(step.cast_signed().into());
            now += Duration::from_millis(u64::from(flags & 0x80) * 5);
            let mut payload = payload.to_vec();
            payload.resize(payload.len() + usize::from(flags & 0x40) * 19, 1);
            assembler.push(frame::Packet {
                source: (flags & 0x20).into(),
                sequence,
                timestamp: (flags & 0x1e).into(),
                ends_frame: flags & 1 == 1,
                payload: payload.into(),
            });
            while let Some(frame) = assembler.pop(now) {
                assert!(!frame.payloads.is_empty());
                assert!(frame.payloads.iter().all(|part| (1..=max_bytes).contains(&part.len())));
                frame::annex_b(&frame);
            }
            assembler.take_lost();
        }
    }
});

#![no_main]

#[path = "../../crates/rtc-io/src/framing.rs"]
mod framing;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&size, stream)) = bytes.split_first() else { return };
    let (mut deframer, mut again) = (framing::Deframer::default(), Vec::new());
    for piece in stream.chunks(usize::from(size) + 1) {
        deframer.push(piece);
        while let Some(datagram) = deframer.pop() {
            framing::frame(datagram, &mut again);
        }
    }
    if let [high, low, rest @ ..] = stream.strip_prefix(&again[..]).unwrap() {
        assert!(rest.len() < u16::from_be_bytes([*high, *low]).into());
    }
});

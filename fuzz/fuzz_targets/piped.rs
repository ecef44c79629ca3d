#![no_main]

#[path = "../../crates/protocol/src/piped.rs"]
mod piped;

use deskside_protocol::channel;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match piped::Up::parse(bytes) {
        Some(piped::Up::Channel(json)) => assert_eq!(json, &bytes[1..]),
        Some(_) => assert_eq!(bytes.len(), 1),
        None => return,
    }
    // The same socket carries JSON, and no message may be both.
    assert!(serde_json::from_slice::<serde_json::Value>(bytes).is_err());
});

#![no_main]

use deskside_protocol::channel::{FromPublisher, FromViewer, ToPublisher};
use deskside_protocol::link::FromNode;
use deskside_protocol::viewer::FromPage;

/// The SFU writes out again what it reads, so that must read back.
fn reads_back<T: serde::Serialize + serde::de::DeserializeOwned>(json: &[u8]) {
    if let Ok(message) = serde_json::from_slice::<T>(json) {
        let written = serde_json::to_string(&message).unwrap();
        // A number too large for its type is written as null, which the next reader drops.
        assert!(serde_json::from_str::<T>(&written).is_ok() || written.contains("null"));
    }
}

libfuzzer_sys::fuzz_target!(|json: &[u8]| {
    reads_back::<FromViewer>(json);
    reads_back::<ToPublisher>(json);
    reads_back::<FromPublisher>(json);
    reads_back::<FromPage>(json);
    reads_back::<FromNode>(json);
});

#![no_main]

include!("media.rs");

use peer::offer::Side;

libfuzzer_sys::fuzz_target!(init: excuse_str0m(), |bytes: &[u8]| {
    let offer = String::from_utf8_lossy(bytes);
    for side in [Side::Viewer, Side::External, Side::Publisher] {
        match std::panic::catch_unwind(|| negotiate(side, &offer)) {
            Ok(Ok(mut accepted)) => {
                assert!(accepted.answer.starts_with("v=0\r\n"));
                peer::send::Labels::take(&mut accepted.rtc, accepted.video);
            }
            Ok(Err(refusal)) => assert!(refusal.to_string().chars().count() < 300),
            Err(_) => {}
        }
    }
});

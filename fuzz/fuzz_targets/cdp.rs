#![no_main]

#[path = "../../node/src/cdp/message.rs"]
mod message;
#[path = "../../node/src/cdp/splitter.rs"]
mod splitter;

use splitter::{Piece, Splitter};

const LIMIT: usize = 400;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&size, pipe)) = bytes.split_first() else { return };
    let (mut splitter, mut whole) = (Splitter::new(LIMIT), Vec::new());
    for piece in pipe.chunks(usize::from(size) + 1) {
        splitter.space().extend_from_slice(piece);
        splitter.drain(|piece| {
            if let Piece::Whole(text) = piece {
                whole.push(text.to_owned());
            }
        });
    }
    let mut sent: Vec<_> = pipe.split(|&byte| byte == 0).collect();
    sent.pop();
    sent.retain(|text| text.len() <= LIMIT);
    assert!(sent.into_iter().map(String::from_utf8_lossy).eq(whole.iter().map(String::as_str)));
    for text in whole {
        if let Err(reply) = message::Command::parse(&text) {
            serde_json::from_str::<serde_json::Value>(&reply).unwrap();
        }
    }
});

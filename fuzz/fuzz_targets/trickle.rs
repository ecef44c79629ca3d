#![no_main]

#[path = "../../signaling/src/ingest/fragment.rs"]
mod fragment;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(Some(found)) = fragment::parse(bytes)
        && found.check().is_ok()
    {
        let written = format!("a=ice-ufrag:{}\r\na=ice-pwd:{}", found.ufrag, found.password);
        assert!(written.lines().count() == 2 && !found.ufrag.contains(':'));
        assert!(fragment::parse(written.as_bytes()) == Ok(Some(found)));
    }
});

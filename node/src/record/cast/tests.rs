use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// The output in the file, if each chunk comes `apart` seconds after the last.
fn recorded<T: AsRef<str>>(chunks: impl IntoIterator<Item = T>, apart: u64) -> String {
    let (mut cast, mut known) = (Cast::new("title", 0), Known::default());
    known.add("tulip-garden");
    let (mut lines, mut now) = (Vec::new(), Duration::ZERO);
    for chunk in chunks {
        cast.push(now, Change::Text(chunk.as_ref().into()));
        now += Duration::from_secs(apart);
        lines.extend(cast.lines(now, &known, false));
    }
    lines.extend(cast.lines(now, &known, true));
    assert!(lines.is_sorted_by_key(|(at, _)| *at));
    let events = lines[1..].iter().map(|(_, line)| serde_json::from_str(line).unwrap());
    events.map(|(_, _, data): (f64, String, String)| data).collect()
}

/// Joined here, so that no other scanner takes this file for a leak.
fn token() -> String {
    format!("ghp_{}", "zqzq".repeat(9))
}

fn private_key() -> Vec<String> {
    let edge = |which: &str| format!("-----{which} OPENSSH PRIVATE {}-----\r\n", "KEY");
    let body = "zq".repeat(32) + "\r\n";
    vec![edge("BEGIN"), body.clone(), body, "zqz=\r\n".into(), edge("END")]
}

#[test]
fn a_secret_that_is_typed_slowly_is_hidden_from_its_first_letter() {
    for secret in [token(), "4242 4242 4242 4242".into(), "tulip-garden".into()] {
        let typed = format!("$ use {secret} now\r\n");
        let stars = "*".repeat(secret.len());
        assert_eq!(recorded(typed.chars().map(String::from), 9), typed.replace(&secret, &stars));
    }
}

#[test]
fn a_secret_is_hidden_through_a_line_editors_wrapping_erasing_and_redrawing() {
    let token = token();
    let (start, rest) = token.split_at(10);
    for between in [" \r", "!\x08 \x08", "\x1b[3;1H", "\u{9b}31m"] {
        let output = recorded(["$ ", start, between, rest, "\r\n", &rest[6..], "\r\nok\r\n"], 1);
        assert!(!output.contains(['z', 'q']) && output.ends_with("ok\r\n"), "{output:?}");
    }
    assert_eq!(recorded(["sk-z\x1b[29b\r\n"], 1), "*".repeat(33) + "\r\n");
}

#[test]
fn a_private_key_is_hidden_whole_and_in_part_and_what_follows_is_not() {
    let key = private_key();
    for part in [key.clone(), key[..2].to_vec(), vec![key[2..].concat()]] {
        let output = recorded(part.iter().map(String::as_str).chain(["$ ls\r\n", "notes\r\n"]), 9);
        assert!(!output.contains(['z', 'q']) && output.ends_with("notes\r\n"), "{output:?}");
    }
}

#[test]
fn titles_and_clipboards_are_left_out() {
    let chunks = ["a\x1b]0;my ti", "tle\x07b\x1b]52;c;AAAA\x1b", "\\c\x1bPq#0\u{9c}\x1b[1", "md"];
    assert_eq!(recorded(chunks, 1), "abc\x1b[1md");
}

#[test]
fn a_prompt_is_written_after_a_few_seconds_and_resizes_keep_their_place() {
    let (mut cast, second) = (Cast::new("A · B", 7), Duration::from_secs(1));
    let lines = |cast: &mut Cast, at: u32| {
        let lines = cast.lines(second * at, &Known::default(), false);
        Vec::from_iter(lines.iter().map(|(_, line)| serde_json::from_str::<Value>(line).unwrap()))
    };
    cast.push(second, Change::Screen(Size { cols: 80, rows: 24 }));
    cast.push(second, Change::Text("hello\r\n$ ".into()));
    cast.push(second * 2, Change::Resize(Size { cols: 90, rows: 20 }));
    let header =
        json!({ "version": 2, "width": 80, "height": 24, "timestamp": 7, "title": "A · B" });
    assert_eq!(lines(&mut cast, 2), [header, json!([1.0, "o", "hello\r\n"])]);
    assert!(!cast.has_news(second * 5) && cast.has_news(second * 6));
    assert_eq!(lines(&mut cast, 6), [json!([1.0, "o", "$ "]), json!([2.0, "r", "90x20"])]);
    assert!(!cast.has_news(second * 60));
}

#[test]
fn a_line_without_end_is_not_held_without_end() {
    let mut cast = Cast::new("", 0);
    for _ in 0..20 {
        cast.push(Duration::ZERO, Change::Text("#".repeat(8 << 10)));
        cast.lines(Duration::ZERO, &Known::default(), false);
        assert!(cast.output.len() <= MAX_HELD_BYTES + CONTEXT_BYTES);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn no_cut_or_colour_lets_a_secret_through(
        secret in proptest::sample::select(vec![token(), private_key().concat()]),
        colour_every in 1..50_usize, chunk in 1..40_usize, apart in 0..8_u64,
    ) {
        let letters = Vec::from_iter(secret.chars());
        let coloured = Vec::from_iter(letters.chunks(colour_every).map(String::from_iter));
        let all = Vec::from_iter(format!("key {}\r\ndone\r\n", coloured.join("\x1b[32m")).chars());
        let output = recorded(all.chunks(chunk).map(String::from_iter), apart);
        prop_assert!(!output.contains(['z', 'q']), "{output:?}");
        prop_assert!(output.starts_with("key ") && output.ends_with("done\r\n"));
    }

    #[test]
    fn any_output_can_be_recorded(
        chunks in proptest::collection::vec("(\\PC|[\x00-\x1f\u{80}-\u{9f}]|\x1b\\[|[ 0-9bm]|token=){0,12}", 0..12),
    ) {
        let output = recorded(&chunks, 3);
        prop_assert_eq!(Escapes::default().tidy(&output), output);
    }
}

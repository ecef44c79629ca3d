//! Finds secrets by their shape.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{NoExpand, Regex};

use crate::HIDDEN;
use crate::view::{View, merged};

/// No shape is shorter.
const MIN_BYTES: usize = 7;
const UUID_BYTES: usize = 36;

/// Private keys, JWTs, and the keys and tokens that providers mark with a prefix.
const MARKED: &str = r"(?x-u)
      -----BEGIN[\ A-Z0-9]*PRIVATE\ KEY[\ A-Z]*----- (?s:.*?) (?:-----END[\ A-Z0-9]*-----|\z)
    | PuTTY-User-Key-File-\d (?s:.*?) (?:Private-MAC:\ \w+|\z)
    | AGE-SECRET-KEY-1\w{20,}
    | eyJ[\w-]{8,}\.[\w-]*(?:\.[\w-]*)*
    | \b(?:sk|gsk|xai|pplx|glpat|glrt|gldt|pypi|hvs)[-_.][\w-]{20,}
    | (?:sk|rk)_(?:live|test)_\w{10,}
    | \b(?:gh[opusr]|github_pat|hf|npm|whsec|do[opr]_v1|shp(?:at|ss|ca|pa)|lin_api|ntn|r8|sbp)_\w{20,}
    | (?:AKIA|ASIA)[A-Z0-9]{16}
    | AIza[\w-]{30,} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{20,}
    | (?:xox[abeprs]|xapp)-[\w-]{10,}
    | hooks\.slack\.com/services/[\w/]{20,}
    | \bSG\.[\w-]{16,}\.[\w-]{16,}
    | \b\d{8,10}:AA[\w-]{30,}";
/// The user and password of an address.
const IN_ADDRESS: &str = r"(?-u)\w://([^\s/?#:@]*:[^\s/]+)@";
/// A value that is given its name.
const NAMED: &str = r#"(?xi-u)
    (?: (?:pass(?:word|wd|phrase|wort)|pwd|secret|token|(?:api|access|secret|private)[-_\ ]?key)
        ["']?[\ \t]*[:=][\ \t]*["']?
      | \b(?:bearer|authorization:\ *basic)\ + )
    ([^\s"'&;,<>]{6,})"#;
const UNBROKEN: &str = r"(?-u)[\w+/-]{24,}={0,2}";
const DIGITS: &str = r"(?-u)\d(?:[ .-]?\d){12,}";
/// An id, such as the one in every workspace's path.
const UUID: &str = r"(?i-u)\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b";

pub fn is_secret(text: &str) -> bool {
    !scan(text).is_empty()
}

/// Where the secrets in `text` are, in order.
pub fn scan(text: &str) -> Vec<Range<usize>> {
    if text.len() < MIN_BYTES {
        return Vec::new();
    }
    let in_view = |view: View| find(&view.text).into_iter().map(move |part| view.source(part));
    merged(View::both(text).flat_map(in_view).collect())
}

fn find(text: &str) -> Vec<Range<usize>> {
    static SHAPES: LazyLock<[Regex; 6]> = LazyLock::new(|| {
        [MARKED, IN_ADDRESS, NAMED, UNBROKEN, DIGITS, UUID]
            .map(|shape| Regex::new(shape).expect("the shapes are valid"))
    });
    let [marked, in_address, named, unbroken, digits, uuid] = &*SHAPES;
    let all = |shape: &'static Regex| shape.find_iter(text.as_bytes()).map(|found| found.range());
    let values = |shape: &'static Regex| {
        shape.captures_iter(text.as_bytes()).filter_map(|found| Some(found.get(1)?.range()))
    };
    // "Password: required" is a sentence, `PWD=/home` a folder, and `password=required` a value.
    let is_value = |value: &Range<usize>| {
        let (before, value) = (&text[..value.start], &text[value.clone()]);
        let is_word = value.trim_end_matches(['.', '!']).chars().all(char::is_alphabetic);
        !value.starts_with(HIDDEN)
            && !value.starts_with(['/', '$', '*'])
            && (!is_word || before.ends_with(['=', '"', '\'']))
    };
    let mut found: Vec<_> = all(marked).chain(values(in_address)).collect();
    found.extend(values(named).filter(is_value));
    for run in all(unbroken) {
        found.extend(random_parts(&text[run.clone()], uuid).map(|part| shifted(part, run.start)));
    }
    if !digits.is_match(text.as_bytes()) {
        return found;
    }
    // The digits of about one id in a thousand would pass for a card's.
    let without_ids = uuid.replace_all(text.as_bytes(), NoExpand(&[b'x'; UUID_BYTES]));
    for run in digits.find_iter(&without_ids).map(|found| found.range()) {
        found.extend(cards(&text[run.clone()]).into_iter().map(|card| shifted(card, run.start)));
    }
    found
}

fn shifted(range: Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}

/// The ranges of `text` between these ASCII separators.
fn parts(text: &str, separators: &'static [char]) -> impl Iterator<Item = Range<usize>> {
    text.split(separators).scan(0, |at, part| {
        let range = *at..*at + part.len();
        *at = range.end + 1;
        Some(range)
    })
}

/// What was drawn at random in a run of base64's letters, which may also be a path or a name.
fn random_parts(run: &str, uuid: &Regex) -> impl Iterator<Item = Range<usize>> {
    let is_hex = |part: &str| part.len() >= 32 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
    let hex = parts(run, &['/', '-', '_', '+', '=']).filter(move |part| is_hex(&run[part.clone()]));
    let mixed = parts(run, &['/']).filter(|part| is_mixed(&run[part.clone()], 24));
    let is_id = |part: &&str| part.len() == UUID_BYTES && uuid.is_match(part.as_bytes());
    let without_ids: Vec<_> = run.split('/').filter(|part| !is_id(part)).collect();
    hex.chain(mixed).chain(is_mixed(&without_ids.join("/"), 40).then_some(0..run.len()))
}

/// Random text changes between upper case, lower case and digits at six letters in ten. Names in
/// camel case do so at about three.
fn is_mixed(text: &str, min: usize) -> bool {
    let class = |byte: u8| (byte.is_ascii_uppercase(), byte.is_ascii_digit());
    let classes: Vec<_> = text.bytes().filter(u8::is_ascii_alphanumeric).map(class).collect();
    let changes = classes.windows(2).filter(|pair| pair[0] != pair[1]).count();
    let has_all =
        [(true, false), (false, true), (false, false)].iter().all(|c| classes.contains(c));
    text.len() >= min && has_all && changes * 100 >= classes.len() * 42
}

/// Card numbers among groups of digits, which may go on with a date or a code.
fn cards(run: &str) -> Vec<Range<usize>> {
    let groups: Vec<_> = parts(run, &[' ', '.', '-']).collect();
    let mut found = Vec::new();
    for (index, first) in groups.iter().enumerate().filter(|(_, first)| first.len() >= 4) {
        let mut digits = Vec::new();
        for last in &groups[index..] {
            digits.extend(run[last.clone()].bytes().map(|digit| u32::from(digit - b'0')));
            if digits.len() > 19 {
                break;
            }
            if digits.len() >= 13 && (2..=6).contains(&digits[0]) && passes_luhn(&digits) {
                found.push(first.start..last.end);
            }
        }
    }
    found
}

fn passes_luhn(digits: &[u32]) -> bool {
    let weigh = |(place, digit): (usize, &u32)| match place % 2 {
        0 => *digit,
        _ => digit * 2 / 10 + digit * 2 % 10,
    };
    digits.iter().rev().enumerate().map(weigh).sum::<u32>() % 10 == 0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{Known, clean};

    /// Joined here, so that no other scanner takes this file for a leak.
    fn samples() -> Vec<String> {
        let made = |prefix: &str, body: &str, times: usize| prefix.to_owned() + &body.repeat(times);
        vec![
            made("sk-", "proj", 8),
            made("sk-ant-", "api03", 8),
            made("sk_live_", "ab12", 6),
            made("ghp_", "abcd", 9),
            made("github_pat_", "ab_1", 9),
            made("AKIA", "AB12", 4),
            made("AIza", "abcde", 7),
            made("xoxb-", "1234-a", 4),
            made("eyJ", "hbGciOiJub25lIn0.", 2) + "c2ln",
            made("-----BEGIN RSA ", "PRIVATE KEY-----\nMIIB\nabc\n", 1) + "-----END RSA KEY-----",
            made("", "0f3a9c1d", 4),
            "q7Rw2Zk9XbT4mPa8Lc3VnY6d".into(),
            ["q7Rw2Zk9XbT4m", "Pa8Lc3VnY6d1H", "s5Ej0GuK7fB2"].join("/"),
            "4242424242424242".into(),
            "3782 822463 10005".into(),
            "5555-5555-5555-4444".into(),
        ]
    }

    #[test]
    fn each_kind_of_secret_is_found_whole_and_alone() {
        for secret in samples() {
            let hidden = clean(&format!("Use {secret} (today)"), &Known::default());
            assert_eq!(hidden, Some(format!("Use {HIDDEN} (today)")), "{secret}");
        }
        for (text, hidden) in [
            ("postgres://me:p@ss@db.test/x", "postgres://*@db.test/x"),
            ("DB_PASSWORD=opensesame make", "DB_PASSWORD=* make"),
            (r#"{"api_key": "letmein"}"#, r#"{"api_key": "*"}"#),
            ("Authorization: Bearer abc.123", "Authorization: Bearer *"),
            ("4242 4242 4242 4242 12 29", "* 12 29"),
            ("/pay/4242%204242%204242%204242", "/pay/*"),
            ("٤٢٤٢ ٤٢٤٢ ٤٢٤٢ ٤٢٤٢", "*"),
            ("a -----BEGIN PRIVATE KEY----- cut short", "a *"),
        ] {
            assert_eq!(clean(text, &Known::default()), Some(hidden.replace('*', HIDDEN)));
        }
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        for text in [
            "Northwind Supplies, invoice INV-2026-000417 for 1,250.00",
            "4242424242424241",
            "+49 30 1234 5678 901",
            "2026-09-06 09:56:12.123456",
            "019b5c1e-7a42-7c3d-9f10-2b6a8e4d1c77",
            "01a2cb66-3215-7313-9075-038c9e19064e",
            "/home/me/Projects/Deskside2/src/ComputerPageHeader.tsx",
            "risk-assessment-for-the-new-warehouse",
            "ctl00_MainContent_SupplierName2",
            "https://a.test:8443/people/@me",
            "Password: required. Bearer bonds",
            "PWD=/home/me token=hidden-by-deskside",
        ] {
            assert!(!is_secret(text), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), ..Default::default() })]

        #[test]
        fn no_disguise_hides_a_secret(
            secret in proptest::sample::select(samples()),
            disguises in proptest::collection::vec(0..5_u8, 1..20),
        ) {
            let disguise = |(letter, how): (char, &u8)| match how {
                0 if letter.is_ascii_graphic() => {
                    char::from_u32(u32::from(letter) + 0xfee0).unwrap().to_string()
                }
                1 => format!("\u{200b}{letter}"),
                2 => format!("%{:02X}", u32::from(letter)),
                _ => letter.to_string(),
            };
            let text: String = secret.chars().zip(disguises.iter().cycle()).map(disguise).collect();
            let hidden = clean(&text, &Known::default()).map(|text| text.replace('\u{200b}', ""));
            prop_assert_eq!(hidden.as_deref(), Some(HIDDEN));
        }

        #[test]
        fn an_id_is_left_alone_and_shields_nothing(
            id in "[0-9a]{8}(-[0-9a]{4}){3}-[0-9a]{12}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
            secret in proptest::sample::select(samples()),
            gap in "[ /]",
        ) {
            let path = format!("/Users/Me/agents/{id}/files/letter.txt");
            prop_assert!(!is_secret(&id) && !is_secret(&path));
            let (named, beside) = (format!("token={id}"), format!("{id}{gap}{secret}{gap}{id}"));
            prop_assert!(is_secret(&named));
            let place = id.len() + 1..id.len() + 1 + secret.len();
            prop_assert!(scan(&beside).iter().any(|it| it.start <= place.start && it.end >= place.end));
        }

        #[test]
        fn any_text_can_be_cleaned(text in "(\\PC|%[0-9a-fC]{2}|token=|://a:|@|4242 ){0,40}") {
            let mut known = Known::default();
            known.add(&text);
            let found = [scan(&text), known.find(&text)].concat();
            prop_assert!(found.into_iter().all(|range| text.get(range).is_some()));
            crate::address(&text);
        }
    }
}

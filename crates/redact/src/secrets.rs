//! Removes known secrets from JSON, in the spellings that a browser gives them.

use std::collections::VecDeque;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use memchr::memmem::Finder;
use serde_json::Value;

use crate::HIDDEN;

/// Shorter text turns up everywhere by chance, and hiding it would ruin what it is found in.
const MIN_CHARS: usize = 6;
/// As much as a person can send as one text.
pub(crate) const MAX_BYTES: usize = 4096;
const MAX_SECRETS: usize = 64;
/// The least base64 that does not turn up by chance in a screenshot.
const MIN_BASE64: usize = 8;

struct Spelling {
    text: String,
    mask: String,
    /// The longest part of it that every JSON writer leaves as it is.
    clue: Finder<'static>,
}

struct Secret {
    value: String,
    /// Whether it may be only the start of what is being typed.
    is_partial: bool,
    spellings: Vec<Spelling>,
}

/// The newest [`MAX_SECRETS`] secrets. It has no `Debug`, on purpose.
#[derive(Default)]
pub struct Secrets(VecDeque<Secret>);

impl Secrets {
    pub fn add(&mut self, value: &str) {
        self.insert(value, false);
    }

    /// For a field that is reported at each keystroke: the next value replaces this one if it
    /// continues it.
    pub fn add_partial(&mut self, value: &str) {
        self.insert(value, true);
    }

    fn insert(&mut self, value: &str, is_partial: bool) {
        let value = &value[..value.floor_char_boundary(MAX_BYTES)];
        if let Some(known) = self.0.iter_mut().find(|known| known.value == value) {
            known.is_partial &= is_partial;
        } else if value.chars().count() >= MIN_CHARS {
            self.0.pop_front_if(|last| last.is_partial && value.starts_with(&last.value));
            self.0.truncate(MAX_SECRETS - 1);
            let (value, spellings) = (value.to_owned(), spellings(value));
            self.0.push_front(Secret { value, is_partial, spellings });
        }
    }

    /// `json` with every secret in its strings hidden. Keys, numbers and ids are left alone.
    pub fn scrub(&self, json: String) -> String {
        let all = self.0.iter().flat_map(|secret| &secret.spellings);
        let mut found: Vec<_> = all.filter(|s| s.clue.find(json.as_bytes()).is_some()).collect();
        if found.is_empty() {
            return json;
        }
        found.sort_by_key(|spelling| std::cmp::Reverse(spelling.text.len()));
        match serde_json::from_str(&json) {
            Ok(mut value) => {
                if hide(&mut value, &found) {
                    value.to_string()
                } else {
                    json
                }
            }
            // Too deep to parse, say. Digits are valid wherever the secret may stand.
            Err(_) => found.iter().fold(json, |json, spelling| {
                json.replace(&escaped(&spelling.text), &"1".repeat(spelling.text.len()))
            }),
        }
    }
}

/// Returns whether anything was hidden.
fn hide(value: &mut Value, spellings: &[&Spelling]) -> bool {
    let is_structure = |key: &str| key.ends_with("Id") || matches!(key, "method" | "type" | "guid");
    let mut hidden = false;
    match value {
        Value::String(text) => {
            for spelling in spellings {
                if text.contains(&spelling.text) {
                    (*text, hidden) = (text.replace(&spelling.text, &spelling.mask), true);
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| hidden |= hide(item, spellings)),
        Value::Object(fields) => {
            for (_, field) in fields.iter_mut().filter(|(key, _)| !is_structure(key)) {
                hidden |= hide(field, spellings);
            }
        }
        _ => {}
    }
    hidden
}

/// The value as it is, and as JSON, an address and HTML spell it.
pub(crate) fn plain_spellings(value: &str) -> Vec<String> {
    let html = value.replace('&', "&amp;").replace('"', "&quot;");
    let mut plain = vec![
        value.to_owned(),
        escaped(value),
        // As a form, `encodeURIComponent` and the address bar spell it.
        percent(value, "*-._ ").replace(' ', "+"),
        percent(value, "!'()*-._~"),
        percent(value, "!$%&()*+,-./:;=?@[\\]^_`{|}~"),
        html.replace('<', "&lt;").replace('>', "&gt;"),
        html,
    ];
    plain.sort();
    plain.dedup();
    plain
}

/// The letters of base64 that the text's own bits decide, wherever in a body it starts.
pub(crate) fn base64_spellings(text: &str) -> impl Iterator<Item = String> {
    (0..3).filter_map(|shift| {
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..shift], text.as_bytes()].concat());
        let own = encoded.get((shift * 8).div_ceil(6)..(shift + text.len()) * 8 / 6)?;
        (own.len() >= MIN_BASE64).then(|| own.to_owned())
    })
}

fn spellings(value: &str) -> Vec<Spelling> {
    let plain = plain_spellings(value);
    let encoded = plain.iter().flat_map(|text| base64_spellings(text));
    let encoded = encoded.map(|own| spelling(&own, "A".repeat(own.len())));
    plain.iter().map(|text| spelling(text, HIDDEN.into())).chain(encoded).collect()
}

fn spelling(text: &str, mask: String) -> Spelling {
    let may_be_escaped = |c: char| !(' '..='~').contains(&c) || matches!(c, '"' | '\\');
    let clue = text.split(may_be_escaped).max_by_key(|part| part.len()).unwrap_or_default();
    Spelling { text: text.to_owned(), mask, clue: Finder::new(clue).into_owned() }
}

fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn percent(text: &str, kept: &str) -> String {
    let spell = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || kept.as_bytes().contains(&byte) => {
            char::from(byte).into()
        }
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn scrubbed(secret: &str, json: &str) -> String {
        let mut secrets = Secrets::default();
        // As it is typed.
        secret.char_indices().for_each(|(at, _)| secrets.add_partial(&secret[..at]));
        secrets.add(secret);
        assert!(secrets.0.len() <= 1);
        secrets.scrub(json.to_owned()).replace(HIDDEN, "*")
    }

    #[test]
    fn a_secret_is_hidden_in_each_spelling() {
        let json =
            r#"["a b&\"\u00e9!","?x=a+b%26%22%C3%A9%21","a%20b%26%22%C3%A9!","a b&amp;&quot;é!"]"#;
        assert_eq!(scrubbed("a b&\"é!", json), r#"["*","?x=*","*","*"]"#);
    }

    #[test]
    fn a_whole_secret_outlasts_a_longer_one_that_starts_with_it() {
        let mut secrets = Secrets::default();
        secrets.add("Summer24");
        secrets.add_partial("Summer24!");
        assert_eq!(secrets.scrub(r#""Summer24""#.into()), format!(r#""{HIDDEN}""#));
    }

    #[test]
    fn a_long_key_is_hidden_to_its_end() {
        let (key, mut secrets) = ("k3y-".repeat(1023) + "tail", Secrets::default());
        secrets.add(&key);
        assert_eq!(secrets.scrub(json!([key]).to_string()), json!([HIDDEN]).to_string());
    }

    #[test]
    fn numbers_ids_and_short_values_are_left_alone() {
        let json = r#"{"requestId":"123456.7", "at":1234567}"#;
        assert_eq!(scrubbed("123456", json), json);
        assert_eq!(scrubbed("12345", r#"["12345"]"#), r#"["12345"]"#);
    }

    #[test]
    fn a_secret_is_hidden_in_json_too_deep_to_parse() {
        let deep = format!("{}\"hunter22\"{}", "[".repeat(200), "]".repeat(200));
        assert_eq!(scrubbed("hunter22", &deep), deep.replace("hunter22", "11111111"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_secret_survives_neither_as_text_nor_in_base64(
            secret in "[ -~éß語]{8,20}", before in "[a-z=]{0,5}", after in "[a-z&]{0,5}",
        ) {
            let text = format!("{before}{secret}{after}");
            let json = json!([text, STANDARD_NO_PAD.encode(&text)]).to_string();
            let [text, body]: [String; 2] = serde_json::from_str(&scrubbed(&secret, &json)).unwrap();
            prop_assert!(!text.contains(&secret));
            let body = STANDARD_NO_PAD.decode(body).unwrap();
            prop_assert!(!String::from_utf8_lossy(&body).contains(&secret[..secret.floor_char_boundary(8)]));
        }
    }
}

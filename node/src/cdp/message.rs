//! The envelope of a CDP message. Bodies stay raw, so fields newer than this code pass through.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const SERVER_ERROR: i32 = -32000;
pub const SESSION_NOT_FOUND: i32 = -32001;

/// Chromium gives up near 300 levels, with an error that carries no id to route it by.
const MAX_DEPTH: usize = 290;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Message<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<&'a str>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub params: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub result: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub error: Option<&'a RawValue>,
    #[serde(rename = "sessionId", skip_serializing_if = "Option::is_none")]
    pub session: Option<&'a str>,
}

impl Message<'_> {
    pub fn to_json(self) -> String {
        serde_json::to_string(&self).expect("an envelope of strings and raw JSON serialises")
    }

    pub fn params<T: DeserializeOwned>(&self) -> Option<T> {
        read(self.params?.get())
    }
}

/// A command from a client.
#[derive(Debug, Deserialize)]
pub struct Command<'a> {
    pub id: i64,
    #[serde(borrow)]
    pub method: Cow<'a, str>,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
    #[serde(rename = "sessionId")]
    session: Option<String>,
}

impl<'a> Command<'a> {
    /// The error is the reply to send. It never quotes the message, which may hold a secret.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let invalid = |why: &str| {
            let loose = read::<Value>(text).unwrap_or_default();
            failure(loose["id"].as_i64(), loose["sessionId"].as_str(), INVALID_REQUEST, why)
        };
        let shape = "A CDP command is a JSON object with an integer \"id\" and a string \"method\", \
                     and optionally an object \"params\" and a string \"sessionId\"";
        let command: Self = match serde_json::from_str(text) {
            Ok(command) if text.trim_start().starts_with('{') => command,
            Err(error) if !error.is_data() => {
                let why = format!("The message is not valid JSON, from column {}", error.column());
                return Err(failure(None, None, PARSE_ERROR, &why));
            }
            _ => return Err(invalid(shape)),
        };
        match command.params.map(RawValue::get) {
            Some(params) if !params.starts_with('{') => Err(invalid(shape)),
            Some(params) if too_deep(params) => {
                let why = format!("\"params\" is nested more than {MAX_DEPTH} levels deep");
                Err(command.failure(INVALID_REQUEST, &why))
            }
            _ => Ok(command),
        }
    }

    pub fn session(&self) -> Option<&str> {
        self.session.as_deref().filter(|session| !session.is_empty())
    }

    pub fn failure(&self, code: i32, why: &str) -> String {
        failure(Some(self.id), self.session(), code, why)
    }

    pub fn success(&self, result: &Value) -> String {
        let result = raw(result);
        let (id, session) = (Some(self.id), self.session());
        Message { id, session, result: Some(&result), ..Message::default() }.to_json()
    }
}

pub fn failure(id: Option<i64>, session: Option<&str>, code: i32, why: &str) -> String {
    let error = raw(&json!({ "code": code, "message": why }));
    Message { id, session, error: Some(&error), ..Message::default() }.to_json()
}

pub fn raw(value: &Value) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("a JSON value serialises")
}

/// An event on one of the node's own sessions.
#[derive(Debug)]
pub struct Event {
    /// `None` for the browser's.
    pub session: Option<String>,
    pub method: String,
    pub(super) params: String,
}

impl Event {
    pub fn params<T: DeserializeOwned>(&self) -> Option<T> {
        read(&self.params)
    }
}

/// Reads JSON from the browser, where a page's title or text may hold half a surrogate pair.
pub fn read<T: DeserializeOwned>(json: &str) -> Option<T> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&mend_surrogates(json))).ok()
}

fn mend_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (length, lone) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, false),
            (Some(0xD800..=0xDFFF), _) => (6, true),
            _ => (if rest.starts_with("\\\\") { 2 } else { 1 }, false),
        };
        mended.push_str(if lone { "\u{FFFD}" } else { &rest[..length] });
        rest = &rest[length..];
    }
    mended + rest
}

fn too_deep(json: &str) -> bool {
    if memchr::memchr2_iter(b'{', b'[', json.as_bytes()).nth(MAX_DEPTH).is_none() {
        return false;
    }
    let (mut depth, mut in_string, mut bytes) = (0, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b'{' | b'[' if !in_string && depth == MAX_DEPTH => return true,
            b'{' | b'[' if !in_string => depth += 1,
            b'}' | b']' if !in_string => depth -= 1,
            _ => {}
        }
    }
    false
}

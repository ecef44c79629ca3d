//! Reads the ICE credentials in an SDP fragment (RFC 8840) or an offer.
//!
//! Candidates are not read: the server learns a peer's addresses from its checks, and sends to no
//! others.

use std::ops::RangeInclusive;

/// The lengths of RFC 8839, section 5.4.
const UFRAG_LENGTH: RangeInclusive<usize> = 4..=256;
const PASSWORD_LENGTH: RangeInclusive<usize> = 22..=256;

#[derive(Clone, PartialEq, Eq)]
pub struct IceCredentials {
    pub ufrag: String,
    pub password: String,
}

/// The value of the first line that starts with `prefix`.
pub fn value<'a>(sdp: &'a str, prefix: &str) -> Option<&'a str> {
    sdp.lines().find_map(|line| line.strip_prefix(prefix)).map(str::trim)
}

impl IceCredentials {
    /// The first that `sdp` names, unchecked.
    pub fn first_in(sdp: &str) -> Option<Self> {
        let (ufrag, password) = value(sdp, "a=ice-ufrag:").zip(value(sdp, "a=ice-pwd:"))?;
        Some(Self { ufrag: ufrag.into(), password: password.into() })
    }

    /// Whether a restart may use them. The error completes "The fragment is not valid: …".
    pub fn check(&self) -> Result<(), &'static str> {
        // Some stacks use the URL-safe alphabet.
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"+/-_=".contains(&byte);
        let fits = |text: &str, length: RangeInclusive<usize>| {
            length.contains(&text.len()) && text.bytes().all(is_allowed)
        };
        if !fits(&self.ufrag, UFRAG_LENGTH) {
            Err("a=ice-ufrag must be 4 to 256 letters, digits, + or /")
        } else if !fits(&self.password, PASSWORD_LENGTH) {
            Err("a=ice-pwd must be 22 to 256 letters, digits, + or /")
        } else {
            Ok(())
        }
    }
}

/// The fragment's credentials, if it has any. The error completes "The fragment is not valid: …".
pub fn parse(body: &[u8]) -> Result<Option<IceCredentials>, &'static str> {
    let text = str::from_utf8(body).map_err(|_| "it is not UTF-8 text")?.trim();
    if text.is_empty() {
        return Err("it is empty");
    }
    let is_sdp = |line: &str| matches!(line.as_bytes(), [] | [b'a'..=b'z', b'=', ..]);
    if !text.lines().map(str::trim_end).all(is_sdp) {
        return Err("each line must be SDP, such as a=candidate:…");
    }
    let credentials = IceCredentials::first_in(text);
    if credentials.is_none() && value(text, "a=ice-ufrag:").or(value(text, "a=ice-pwd:")).is_some()
    {
        return Err("it needs both a=ice-ufrag and a=ice-pwd");
    }
    Ok(credentials)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASSWORD: &str = "a=ice-pwd:passwordpasswordpassword";

    #[test]
    fn credentials_are_found_at_either_level_and_with_either_line_end() {
        for text in [
            format!("a=ice-ufrag:user\r\n{PASSWORD}\r\nm=audio 9 RTP/AVP 0\r\na=mid:0\r\n"),
            format!("m=video 9 RTP/AVP 0\n\n{PASSWORD} \na=ice-ufrag:user\na=ice-ufrag:other"),
        ] {
            let credentials = parse(text.as_bytes()).unwrap().unwrap();
            assert_eq!((&*credentials.ufrag, credentials.check()), ("user", Ok(())));
        }
        assert!(parse(b"a=end-of-candidates").unwrap().is_none());
    }

    #[test]
    fn a_refusal_names_its_cause() {
        for (body, cause) in [
            (b" \r\n".to_vec(), "empty"),
            (vec![0xff], "UTF-8"),
            (br#"{"candidate":""}"#.to_vec(), "each line"),
            (PASSWORD.into(), "both"),
            (format!("a=ice-ufrag:us:er\n{PASSWORD}").into(), "a=ice-ufrag must"),
            (b"a=ice-ufrag:user\na=ice-pwd:short".to_vec(), "a=ice-pwd must"),
        ] {
            let refusal = parse(&body).and_then(|found| found.unwrap().check()).unwrap_err();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }
}

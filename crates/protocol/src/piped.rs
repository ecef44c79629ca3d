//! Binary messages on a page's socket, which carry its picture and its input when WebRTC cannot.
//!
//! The first byte says what a message is. No JSON starts with one of these bytes.

use crate::channel::ToViewer;

const FRAME: u8 = 1;
const CHANNEL: u8 = 2;
const ECHO: u8 = 3;

/// From the page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Up<'a> {
    /// The oldest frame not yet acknowledged has arrived.
    Received,
    /// What it would send on its data channel.
    Channel(&'a [u8]),
    /// Is sent straight back, to time the socket.
    Echo,
}

impl<'a> Up<'a> {
    pub fn parse(message: &'a [u8]) -> Option<Self> {
        match message {
            [FRAME] => Some(Self::Received),
            [CHANNEL, json @ ..] => Some(Self::Channel(json)),
            [ECHO] => Some(Self::Echo),
            _ => None,
        }
    }
}

/// To the page.
#[derive(Clone, Copy)]
pub enum Down<'a> {
    /// H.264 in Annex B form, to be shown at once.
    Frame(&'a [u8]),
    Channel(&'a ToViewer),
    Echo,
}

impl Down<'_> {
    pub fn to_bytes(self) -> Vec<u8> {
        match self {
            Self::Frame(frame) => [&[FRAME], frame].concat(),
            Self::Channel(message) => {
                let mut bytes = vec![CHANNEL];
                serde_json::to_writer(&mut bytes, message).expect("wire types serialize");
                bytes
            }
            Self::Echo => vec![ECHO],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_messages_of_a_known_kind_are_read() {
        assert_eq!(Up::parse(b"\x01"), Some(Up::Received));
        assert_eq!(Up::parse(b"\x02{}"), Some(Up::Channel(b"{}")));
        assert_eq!(Up::parse(b"\x03"), Some(Up::Echo));
        for other in [&b""[..], b"\x00", b"\x01\x01", b"\x03x", b"\x04", b"{}", b"\t{}"] {
            assert_eq!(Up::parse(other), None);
        }
    }

    #[test]
    fn a_message_to_the_page_starts_with_its_kind() {
        assert_eq!(Down::Frame(&[0, 0, 1, 5]).to_bytes(), [1, 0, 0, 1, 5]);
        let pong = Down::Channel(&ToViewer::Pong { id: 7 }).to_bytes();
        assert_eq!(pong, b"\x02{\"type\":\"pong\",\"id\":7}");
    }
}

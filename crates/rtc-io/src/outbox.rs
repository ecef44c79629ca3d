//! Messages that wait for room on a data channel.

use std::collections::VecDeque;

use str0m::channel::Channel;

const MAX_KEPT_BYTES: usize = 256 << 10;
const MAX_SPARE_MESSAGES: usize = 256;
/// Spare messages leave only while less than this is unacknowledged, so they never use up the
/// congestion window. It is over one packet, whose acknowledgement alone would be delayed.
const SPARE_WINDOW_BYTES: usize = 1536;

/// What becomes of a message that cannot leave at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Waits {
    /// It waits in order.
    InOrder,
    /// It is the state of the named thing. It replaces an older one, and is never refused.
    AsLatest(&'static str),
    /// It waits behind all others, for a channel that is nearly idle.
    AsSpare,
}

#[derive(Debug, Default)]
pub struct Outbox {
    kept: VecDeque<(Waits, Vec<u8>)>,
    kept_bytes: usize,
    spare: VecDeque<Vec<u8>>,
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.kept.is_empty() && self.spare.is_empty()
    }

    /// Returns false if too many of its kind are waiting.
    pub fn push(&mut self, waits: Waits, text: Vec<u8>) -> bool {
        match waits {
            Waits::AsSpare if self.spare.len() >= MAX_SPARE_MESSAGES => return false,
            Waits::AsSpare => self.spare.push_back(text),
            Waits::InOrder if self.kept_bytes >= MAX_KEPT_BYTES => return false,
            Waits::InOrder => {
                self.kept_bytes += text.len();
                self.kept.push_back((waits, text));
            }
            Waits::AsLatest(_) => {
                self.kept_bytes += text.len();
                match self.kept.iter_mut().find(|(other, _)| *other == waits) {
                    Some((_, older)) => self.kept_bytes -= std::mem::replace(older, text).len(),
                    None => self.kept.push_back((waits, text)),
                }
            }
        }
        true
    }

    /// Writes what there is room for. Returns whether the connection must be polled again.
    pub fn flush(&mut self, channel: &mut Channel) -> bool {
        let before = self.kept.len() + self.spare.len();
        while let Some((_, text)) = self.kept.front()
            && write_text(channel, text)
        {
            self.kept_bytes -= text.len();
            self.kept.pop_front();
        }
        while self.kept.is_empty()
            && let Some(text) = self.spare.front()
            && channel.buffered_amount() < SPARE_WINDOW_BYTES
            && write_text(channel, text)
        {
            self.spare.pop_front();
        }
        self.kept.len() + self.spare.len() < before
    }
}

/// Returns false if it must wait for room. A message that the channel will never take counts as
/// written, or it would block the rest.
pub fn write_text(channel: &mut Channel, text: &[u8]) -> bool {
    channel.write(false, text).unwrap_or(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_outbox_refuses_more_but_still_takes_the_latest_state() {
        let mut outbox = Outbox::default();
        let mut taken = |waits| (0..1000).filter(|_| outbox.push(waits, vec![0; 1024])).count();
        assert_eq!([taken(Waits::AsSpare), taken(Waits::InOrder)], [256, 256]);
        assert_eq!(taken(Waits::AsLatest("toolbar")), 1000);
        assert!(outbox.push(Waits::AsLatest("toolbar"), vec![7]));
        assert_eq!((outbox.kept.len(), outbox.kept_bytes), (257, MAX_KEPT_BYTES + 1));
        assert_eq!(outbox.kept[256].1, [7]);
    }
}

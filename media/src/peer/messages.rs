//! A connection's data channel: what is read from it, and what waits to be written.

use std::time::Instant;

use deskside_protocol::channel::FromViewer;
use deskside_protocol::limits::MAX_CHANNEL_MESSAGE_BYTES;
use deskside_rtc_io::Waits;
use serde_json::Value;

use super::{Peer, Role, Signal, Stamp};

impl Peer {
    /// Returns false if too many messages are waiting already.
    pub fn send_message(&mut self, waits: Waits, json: Vec<u8>) -> bool {
        self.rtc_at = None;
        self.outbox.push(waits, json)
    }

    /// Returns false if the channel is not open. A click must not land long after it was aimed.
    pub fn send_input(&mut self, stamp: Stamp, message: FromViewer) -> bool {
        let (Role::Publisher(publisher), Some(_)) = (&mut self.role, self.channel) else {
            return false;
        };
        publisher.inputs.push(stamp, message, &self.metrics.inputs);
        true
    }

    /// Returns how many were waiting.
    pub fn discard_inputs(&mut self) -> usize {
        let Role::Publisher(publisher) = &mut self.role else { return 0 };
        std::mem::take(&mut publisher.inputs).len()
    }

    /// Returns whether anything was written.
    pub(super) fn flush_messages(&mut self, now: Instant) -> bool {
        let inputs = match &mut self.role {
            Role::Publisher(publisher) if !publisher.inputs.is_empty() => {
                Some(&mut publisher.inputs)
            }
            _ if self.outbox.is_empty() => return false,
            _ => None,
        };
        let Some(mut channel) = self.channel.and_then(|id| self.rtc.channel(id)) else {
            return false;
        };
        let wrote = inputs.is_some_and(|i| i.flush(&mut channel, now, &self.metrics.inputs));
        self.outbox.flush(&mut channel) || wrote
    }

    pub(super) fn input_deadline(&self, now: Instant) -> Option<Instant> {
        let Role::Publisher(publisher) = &self.role else { return None };
        publisher.inputs.deadline(now)
    }

    /// A parser's error is not logged: it would quote what a person may have typed.
    pub(super) fn read_message(&mut self, json: &[u8]) -> Option<Signal> {
        let signal = match &mut self.role {
            _ if json.len() > MAX_CHANNEL_MESSAGE_BYTES => None,
            Role::Publisher(_) => serde_json::from_slice(json).ok().map(Signal::FromPublisher),
            Role::Viewer(viewer) => {
                let value: Value = serde_json::from_slice(json).unwrap_or_default();
                if value.get("epoch").is_some() {
                    self.metrics.inputs.names_epoch.inc();
                    return None;
                }
                let message = serde_json::from_value(value).ok();
                if matches!(message, Some(FromViewer::Ping { .. })) && !viewer.allow_ping() {
                    self.metrics.dropped.ping_over_rate.inc();
                    return None;
                }
                message.map(|message| Signal::FromViewer(viewer.id, message))
            }
        };
        if signal.is_none() {
            self.metrics.dropped.unreadable_message.inc();
        }
        signal
    }
}

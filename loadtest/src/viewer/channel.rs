//! Times round trips on the data channel: a ping to the node, and input to the agent's page.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use deskside_protocol::channel::{FromViewer, LABEL, ToViewer};
use deskside_protocol::input::{Input, SHIFT};
use deskside_protocol::terminal::SHELL;
use rtc::data_channel::RTCDataChannelId;

use super::SharedTally;
use super::terminal::Terminal;
use crate::peer::Peer;

const PING_EVERY: Duration = Duration::from_secs(1);
/// In step with neither the page's frames nor the video's.
const INPUT_EVERY: Duration = Duration::from_millis(47);

pub struct Channel {
    id: RTCDataChannelId,
    start: Instant,
    pub open: bool,
    next_ping: Option<Instant>,
    next_input: Option<Instant>,
    unanswered: VecDeque<u32>,
    sent: u64,
    pub terminal: Option<Terminal>,
}

impl Channel {
    pub fn new(peer: &mut Peer, pings: bool, terminal: Option<Terminal>) -> Result<Self> {
        let (id, start) = (peer.rtc.create_data_channel(LABEL, None)?.id(), Instant::now());
        let (next_ping, unanswered) = (pings.then_some(start), VecDeque::new());
        Ok(Self {
            id,
            start,
            open: false,
            next_ping,
            next_input: None,
            unanswered,
            sent: 0,
            terminal,
        })
    }

    pub fn start_input(&mut self) {
        match &mut self.terminal {
            Some(terminal) => terminal.start_typing(),
            None => self.next_input = Some(Instant::now()),
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        let terminal = self.terminal.as_ref().and_then(Terminal::deadline);
        [self.next_ping, self.next_input, terminal]
            .into_iter()
            .flatten()
            .min()
            .filter(|_| self.open)
    }

    pub fn handle(&mut self, message: &[u8], tally: &SharedTally) -> Result<()> {
        match serde_json::from_slice(message) {
            Ok(ToViewer::Pong { id }) => {
                tally.update(|tally| tally.channel_round_trip.record(self.age(id)));
            }
            Ok(ToViewer::Done { id }) => {
                self.unanswered.retain(|&waiting| waiting != id);
                tally.update(|tally| tally.input_round_trip.record(self.age(id)));
            }
            Ok(ToViewer::Terminal { frame, .. }) => {
                if let Some(terminal) = &mut self.terminal {
                    terminal.handle(frame, tally)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Sends what is due. An input that has gone unanswered for `timeout` is an error.
    pub fn send_due(&mut self, peer: &mut Peer, now: Instant, timeout: Duration) -> Result<()> {
        let is_due = |next: Option<Instant>| self.open && next.is_some_and(|next| next <= now);
        let (ping, input, id) = (is_due(self.next_ping), is_due(self.next_input), self.stamp());
        if ping {
            self.next_ping = Some(now + PING_EVERY);
            self.send(peer, &FromViewer::Ping { id })?;
        }
        if input {
            ensure!(
                self.unanswered.front().is_none_or(|&oldest| self.age(oldest) < timeout),
                "an input had no answer in {} s: check that the agent's page responds",
                timeout.as_secs()
            );
            self.next_input = Some(now + INPUT_EVERY);
            self.send(peer, &FromViewer::Input { input: harmless_input(self.sent), id: Some(id) })?;
            self.unanswered.push_back(id);
            self.sent += 1;
        }
        if let Some(terminal) = self.terminal.as_mut().filter(|_| self.open) {
            for frame in terminal.due(now, timeout)? {
                self.send(peer, &FromViewer::Terminal { terminal: SHELL, frame })?;
            }
        }
        Ok(())
    }

    fn send(&self, peer: &mut Peer, message: &FromViewer) -> Result<()> {
        let mut channel = peer.rtc.data_channel(self.id).context("the data channel closed")?;
        Ok(channel.send_text(Instant::now(), serde_json::to_string(message)?)?)
    }

    /// An id is the time that its message left, so a late answer needs no table to be timed.
    fn stamp(&self) -> u32 {
        self.start.elapsed().as_micros() as u32
    }

    fn age(&self, id: u32) -> Duration {
        Duration::from_micros(self.stamp().wrapping_sub(id).into())
    }
}

/// A move, then Shift down and up. No two moves are adjacent, so none is merged and left untimed.
fn harmless_input(count: u64) -> Input {
    let shift = |down| Input::Key {
        down,
        key: "Shift".into(),
        code: "ShiftLeft".into(),
        key_code: 16,
        location: 1,
        repeat: false,
        modifiers: if down { SHIFT } else { 0 },
        text: None,
        mac: false,
    };
    match count % 3 {
        0 => Input::Move { x: 0.4 + (count % 20) as f64 / 100.0, y: 0.5, modifiers: 0 },
        step => shift(step == 1),
    }
}

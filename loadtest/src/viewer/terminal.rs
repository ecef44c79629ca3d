//! A viewer of the agent's shell, which types when it has control. No I/O.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use deskside_protocol::terminal::{FromTerminal, ToTerminal};

use super::SharedTally;

/// The node may not be connected yet, and then the request is lost.
const ATTACH_EVERY: Duration = Duration::from_millis(250);
const KEY_EVERY: Duration = Duration::from_millis(200);
/// In no usual prompt, and erased as soon as it shows. Nothing is ever run.
const KEY: &str = "=";
const ERASE: &str = "\x7f";

pub struct Terminal {
    started: Instant,
    pub heard: Option<Instant>,
    next_attach: Instant,
    next_key: Option<Instant>,
    /// When the key that has no echo yet was typed.
    typed: Option<Instant>,
    outbox: Vec<ToTerminal>,
}

impl Terminal {
    pub fn new() -> Self {
        let (started, outbox) = (Instant::now(), Vec::new());
        Self { started, heard: None, next_attach: started, next_key: None, typed: None, outbox }
    }

    pub fn start_typing(&mut self) {
        self.next_key = Some(Instant::now());
    }

    pub fn deadline(&self) -> Option<Instant> {
        if self.heard.is_none() { Some(self.next_attach) } else { self.next_key }
    }

    pub fn handle(&mut self, frame: FromTerminal, tally: &SharedTally) -> Result<()> {
        let now = Instant::now();
        let seq = match frame {
            FromTerminal::Screen { seq, .. } | FromTerminal::Resize { seq, .. } => seq,
            FromTerminal::Stdout { seq, data } => {
                if let Some(typed) = self.typed.take_if(|_| data.contains(KEY)) {
                    tally.update(|tally| tally.echo.record(now - typed));
                    self.outbox.push(ToTerminal::Stdin { data: ERASE.into() });
                }
                seq
            }
            FromTerminal::Exit { .. } => bail!("the agent's shell has ended"),
            FromTerminal::Error { detail, .. } => bail!("the terminal did not open: {detail}"),
        };
        if self.heard.replace(now).is_none() {
            tally.update(|tally| tally.terminal_open.record(now - self.started));
        }
        self.outbox.push(ToTerminal::Ack { seq });
        Ok(())
    }

    /// What to send now. A key that has had no echo for `timeout` is an error.
    pub fn due(&mut self, now: Instant, timeout: Duration) -> Result<Vec<ToTerminal>> {
        ensure!(
            self.typed.is_none_or(|typed| now - typed < timeout),
            "a key had no echo in {} s: check that the agent's shell is at its prompt",
            timeout.as_secs()
        );
        if self.deadline().is_some_and(|due| due <= now) {
            if self.heard.is_none() {
                self.next_attach = now + ATTACH_EVERY;
                self.outbox.push(ToTerminal::Attach);
            } else {
                self.next_key = Some(now + KEY_EVERY);
                if self.typed.is_none() {
                    self.typed = Some(now);
                    self.outbox.push(ToTerminal::Stdin { data: KEY.into() });
                }
            }
        }
        Ok(std::mem::take(&mut self.outbox))
    }
}

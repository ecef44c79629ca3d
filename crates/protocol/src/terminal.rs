//! The terminal channel's frames, which travel inside [`crate::channel`]'s messages.
//!
//! The node sends each viewer its own numbered run of frames, and only as fast as that viewer
//! acknowledges them. A viewer that misses a number attaches again, so no hop needs to be lossless.

use std::ops::RangeInclusive;

/// The agent's shell, which starts when somebody first attaches.
pub const SHELL: TerminalId = TerminalId(0);
pub const MAX_STDIN_BYTES: usize = 4096;
pub const COLS: RangeInclusive<u16> = 20..=500;
pub const ROWS: RangeInclusive<u16> = 5..=200;

crate::wire! {
    /// One of an agent's terminals.
    #[derive(Copy, Eq, Hash)]
    pub struct TerminalId(pub u32);

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum ToTerminal {
        /// Asks for [`FromTerminal::Screen`] and all that follows.
        Attach,
        /// Every frame up to `seq` has been drawn.
        Ack { seq: u32 },
        Stdin { data: String },
        /// Clamped to [`COLS`] and [`ROWS`].
        Resize { cols: u16, rows: u16 },
        /// Starts a new shell, if the last has ended.
        Restart,
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum FromTerminal {
        /// Start again from a blank terminal of this size. The output that follows redraws it.
        Screen { seq: u32, cols: u16, rows: u16 },
        /// With no data it is the heartbeat.
        Stdout { seq: u32, data: String },
        Resize { seq: u32, cols: u16, rows: u16 },
        /// `code` is missing if a signal ended the shell.
        Exit { seq: u32, code: Option<u32> },
        /// `seq` is 0 if the viewer was turned away.
        Error { seq: u32, code: TerminalError, detail: String },
    }
}

crate::closed_set! {
    TerminalError {
        /// The node could not start a shell.
        NoShell = "no-shell",
        UnknownTerminal = "unknown-terminal",
        TooManyViewers = "too-many-viewers",
    }
}

impl ToTerminal {
    /// Whether it acts on the shell, and so needs the grant.
    pub fn needs_control(&self) -> bool {
        !matches!(self, Self::Attach | Self::Ack { .. })
    }
}

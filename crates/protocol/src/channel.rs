//! Data channels: one JSON message in each text message, reliable and ordered.
//!
//! A viewer and a node each open one channel named [`LABEL`] to the SFU. The SFU reads a viewer's
//! [`FromViewer`], stamps it with the connection that it came on, and relays it to the node.

use crate::control::Epoch;
use crate::input::{Hint, Input, Prompt, Toolbar};
use crate::terminal::{FromTerminal, TerminalId, ToTerminal};
use crate::{Quality, ViewerId};

pub const LABEL: &str = "deskside";

crate::wire! {
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum FromViewer {
        /// Asks the node for a [`ToViewer::Pong`], to measure the whole path.
        Ping { id: u32 },
        /// Dropped, and counted, unless this connection holds the grant. With `id`, the node sends
        /// [`ToViewer::Done`] once the page has handled it.
        Input {
            input: Input,
            #[ts(optional)]
            #[serde(skip_serializing_if = "Option::is_none")]
            id: Option<u32>,
        },
        /// Asks for the cursor, toolbar and prompt. The controller sends it on getting control, and
        /// on each new connection. It is fenced like input, but does not count as activity.
        Sync,
        /// Only from a viewer on the terminal channel. What acts on the shell is fenced like input.
        Terminal { terminal: TerminalId, frame: ToTerminal },
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum ToViewer {
        Pong { id: u32 },
        Done { id: u32 },
        /// A CSS cursor keyword.
        Cursor { shape: String },
        Toolbar { toolbar: Toolbar },
        /// Replaces the prompt on show, or takes it away.
        Prompt { prompt: Option<Prompt> },
        Hint { hint: Hint },
        Terminal { terminal: TerminalId, frame: FromTerminal },
    }

    /// From the SFU to a node.
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum ToPublisher {
        /// The layers that someone receives or waits for. The node encodes only these, and starts
        /// each new one with a keyframe. Until the first of these it encodes none.
        Demand { layers: Vec<Quality> },
        /// `epoch` is the grant that the viewer's connection holds. The SFU alone sets it.
        Viewer {
            viewer: ViewerId,
            #[serde(skip_serializing_if = "Option::is_none")]
            epoch: Option<Epoch>,
            message: FromViewer,
        },
    }

    /// From a node to the SFU.
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum FromPublisher {
        /// How many of a layer's frames are encoded but not yet sent. Sent when it changes, at most
        /// once a second.
        Backlog { layer: Quality, frames: u32 },
        Viewer { viewer: ViewerId, message: ToViewer },
    }
}

impl FromViewer {
    /// Whether a person did this, so that their grant is not idle.
    pub fn is_activity(&self) -> bool {
        matches!(self, Self::Input { .. } | Self::Terminal { frame: ToTerminal::Stdin { .. }, .. })
    }
}

impl ToViewer {
    /// Names what this is the whole state of, if a later one makes it needless.
    pub fn state_of(&self) -> Option<&'static str> {
        match self {
            Self::Cursor { .. } => Some("cursor"),
            Self::Toolbar { .. } => Some("toolbar"),
            Self::Prompt { .. } => Some("prompt"),
            Self::Pong { .. } | Self::Done { .. } | Self::Hint { .. } | Self::Terminal { .. } => {
                None
            }
        }
    }
}

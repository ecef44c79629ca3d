//! Data channels: one JSON message in each text message, reliable and ordered.
//!
//! A viewer and a node each open one channel named [`LABEL`] to the SFU. The SFU reads a viewer's
//! [`FromViewer`], stamps it with the connection that it came on, and relays it to the node.

use crate::{Quality, ViewerId};

pub const LABEL: &str = "deskside";

crate::wire! {
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum FromViewer {
        /// Asks the node for a [`ToViewer::Pong`], to measure the whole path.
        Ping { id: u32 },
    }

    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum ToViewer {
        Pong { id: u32 },
    }

    /// From the SFU to a node.
    #[serde(tag = "type", rename_all = "kebab-case")]
    pub enum ToPublisher {
        /// The layers that someone receives or waits for. The node encodes only these, and starts
        /// each new one with a keyframe. Until the first of these it encodes none.
        Demand { layers: Vec<Quality> },
        Viewer { viewer: ViewerId, message: FromViewer },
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

//! Deskside's selective forwarding unit.
//!
//! [`Sfu`] is a handle to a few threads that share one port. Behind them, nothing does I/O or reads a
//! clock:
//!
//! - `stream`: one screen's layers and who receives which. It knows no transport.
//! - `peer`: one WebRTC connection, to a publisher or a viewer.
//! - `shard`: joins the two. Datagrams and the time go in; datagrams and [`Event`]s come out.

mod driver;
mod error;
mod event;
mod frame;
mod metrics;
mod peer;
mod shard;
#[cfg(test)]
mod simulation;
mod stream;

pub use deskside_rtc_io::Carrier;
pub use driver::{Config, IceRestart, Pipe, Sfu};
pub use error::{BindError, OfferError};
pub use event::{Event, Gone};
pub use shard::{Party, Piped, PipedFrame};

//! Sockets and timers that drive str0m.
//!
//! - [`Socket`]: a tokio UDP socket that knows which local address each datagram was sent to.
//! - [`Inbox`]: the buffers that it receives into.
//! - [`Outbox`]: messages that wait for room on a data channel.
//! - [`Timers`]: one deadline for each of many peers.

mod addresses;
mod outbox;
mod socket;
mod timers;

pub use addresses::route_to;
pub use outbox::{Outbox, Waits, write_text};
pub use socket::{Datagram, Inbox, Socket};
pub use timers::Timers;

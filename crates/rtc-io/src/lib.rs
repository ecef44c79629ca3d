//! Sockets and timers that drive str0m.
//!
//! - [`Socket`]: a tokio UDP socket that knows which local address each datagram was sent to.
//! - [`Inbox`]: the buffers that it receives into.
//! - [`Timers`]: one deadline for each of many peers.

mod addresses;
mod socket;
mod timers;

pub use addresses::route_to;
pub use socket::{Datagram, Inbox, Socket};
pub use timers::Timers;

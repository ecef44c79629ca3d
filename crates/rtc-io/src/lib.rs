//! Sockets and timers that drive str0m.
//!
//! - [`Socket`]: a tokio UDP socket that knows which local address each datagram was sent to.
//! - [`Inbox`]: the buffers that it receives into.
//! - [`Burst`] and [`Sender`]: many datagrams in one system call, from any thread.
//! - [`Lines`]: datagrams over TCP, or over any other reliable carrier.
//! - [`Outbox`]: messages that wait for room on a data channel.
//! - [`Timers`]: one deadline for each of many peers.

mod addresses;
mod burst;
mod framing;
mod lines;
mod outbox;
mod sender;
mod socket;
mod timers;

pub use addresses::{candidates, interfaces, route_to};
pub use burst::{Burst, Run};
pub use framing::Deframer;
pub use lines::{Arrival, Carrier, Cut, Lines, RELIABLE, listen};
pub use outbox::{Outbox, Waits, write_text};
pub use sender::Sender;
pub use socket::{Datagram, Inbox, KERNEL_BUFFER_BYTES, Socket};
pub use timers::Timers;

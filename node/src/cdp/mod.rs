//! Shares a browser's one CDP pipe between the node and any number of agents' clients.
//!
//! The [`router`] decides where each message goes, the [`policy`] what a client may ask, and the
//! [`gate`] what it may while a person has control. The [`hub`] is the task that moves the bytes.
//! In a person's own browser, the [`partition`] keeps all of them to the agent's tabs.

mod downloads;
mod file_root;
mod gate;
mod handle;
mod hub;
mod message;
mod outbox;
mod partition;
mod policy;
mod router;
mod sessions;
mod splitter;
#[cfg(test)]
mod tests;

pub use downloads::FOLDER as DOWNLOADS;
pub use file_root::FileRoot;
pub use handle::{CallError, Cdp, Connection, Seat};
pub use hub::Hub;
pub use message::Event;
pub use outbox::{Delivery, Farewell, Inbox};
pub use partition::Uploads;
pub use router::{Notice, PAGE_WAITS};

//! The sockets that a node dials.

pub mod link;
pub mod tunnel;

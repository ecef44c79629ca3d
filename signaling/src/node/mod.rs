//! The sockets that a node dials.

pub mod link;
pub mod media;
pub mod tunnel;

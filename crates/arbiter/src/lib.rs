//! Rules as pure state machines: events and the time go in, effects come out.

pub mod quality;
pub mod rate;
pub mod session;

//! Rules as pure state machines: events and the time go in, effects come out.

pub mod access;
pub mod ask;
pub mod control;
pub mod quality;
pub mod rate;
pub mod session;
pub mod teach;

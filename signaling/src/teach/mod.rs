//! Turns demonstrations into Skills.

pub mod draft;

//! Deskside's selective forwarding unit.

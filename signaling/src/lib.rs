//! Deskside's API, sessions, storage and audit trail.

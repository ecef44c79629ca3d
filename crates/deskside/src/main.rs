//! Watch an AI agent's computer over WebRTC, and take it over.
fn main() {}

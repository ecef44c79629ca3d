//! Load tester: real WebRTC viewers against a Deskside server.
fn main() {}

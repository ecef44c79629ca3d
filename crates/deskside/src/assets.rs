//! The web page's files, as `build.rs` built them.

use deskside_signaling::Asset;

pub static ASSETS: &[Asset] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));

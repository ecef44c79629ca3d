//! The node: runs each agent's browser, publishes its picture, and serves its CDP endpoint.

pub mod config;
pub mod picture;
pub mod publish;

pub use config::{BrowserConfig, Config};

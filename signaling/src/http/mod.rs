//! What every route stands on: connections, TLS, guards, extractors and problem documents.

mod addresses;
mod client;
mod cors;
mod extract;
mod front;
mod guard;
pub mod open_files;
pub mod openapi;
pub mod outbound;
mod problem;
mod serve;
mod slots;
pub mod socket;
pub mod strangers;
mod tls;

pub use addresses::{Addresses, reachable};
pub use client::{Remote, Secure, Via, network_of};
pub use extract::{AgentQuery, Json, ListQuery, Path, Query, Sdp, read_body, without_values};
pub use front::{Front, FrontConfig};
pub use guard::guard;
pub use problem::{ApiError, ApiResult};
pub use serve::serve;
pub use slots::Slots;
pub use tls::{TlsConfig, TlsError};

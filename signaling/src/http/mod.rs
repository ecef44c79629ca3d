//! What every route stands on: connections, guards, extractors and problem documents.

mod addresses;
mod cors;
mod extract;
mod guard;
pub mod open_files;
pub mod openapi;
pub mod outbound;
mod problem;
mod serve;
pub mod socket;

pub use addresses::{Addresses, reachable};
pub use extract::{Json, ListQuery, Path, Query, Sdp, read_body, without_values};
pub use guard::guard;
pub use problem::{ApiError, ApiResult};
pub use serve::{Remote, Via, serve};

//! Deskside's server: the HTTP API, sign-in, sessions, storage and the audit trail.
//!
//! [`Server`] binds the ports and runs it all. Inside, each node has one task, its *desk*, which
//! owns that node's arbiter and carries out its effects. Handlers and sockets only talk to a desk.

mod agents;
mod app;
mod audit;
mod auth;
pub mod backup;
mod blobs;
mod containers;
mod control;
mod desk;
mod directory;
mod figures;
mod fleet;
mod health;
mod http;
mod ingest;
mod journal;
mod metrics;
mod node;
mod outage;
mod pages;
mod people;
mod profiles;
mod recordings;
mod replicas;
mod runs;
mod scripts;
mod server;
pub mod storage;
mod teach;
mod tools;
mod vault;
mod watch;
mod webhook;

pub use auth::oidc::OidcConfig;
pub use auth::{Credentials, SignInConfig};
pub use blobs::{BlobError, Blobs, S3Config, free_bytes};
pub use figures::MetricsToken;
pub use http::{FrontConfig, TlsConfig};
pub use journal::{FrameFault, JournalCheck, check_journal, tidy as tidy_journal};
pub use pages::Asset;
pub use people::invitations::make_link;
pub use recordings::tidy as tidy_recordings;
pub use server::{Config, DATABASE_FILE, Server, ServerError};
pub use storage::Names;
pub use teach::draft::{ModelApi, ModelConfig};
pub use vault::{KEY_FILE, VaultKey};
pub use watch::turn::Turn;

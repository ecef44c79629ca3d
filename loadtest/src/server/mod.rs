//! The servers that viewers can play, and how each is spoken to.

mod api;
mod http;
mod janus;

use std::net::IpAddr;

use anyhow::Result;
use url::Url;

pub use self::api::{Api, Socket, dial, route};
pub use self::http::{Http, explain};
pub use self::janus::{Janus, JanusSession};
use crate::options::{Route, Target};

pub enum Server {
    Deskside(Box<Api>, Route),
    /// Any WHEP endpoint.
    Whep(Http, Url),
    Janus(Janus),
}

impl Server {
    /// Also returns the address of this machine that reaches the server. Viewers bind no other.
    pub async fn connect(target: &Target, route: Route) -> Result<(Self, IpAddr)> {
        let http = Http::new(target.url.clone(), target.token.clone())?;
        let local_ip = http.local_ip().await?;
        let server = match target.mountpoint {
            Some(mountpoint) => Self::Janus(Janus::new(http, target.url.clone(), mountpoint)),
            None if target.whep => Self::Whep(http, target.url.clone()),
            None => Self::Deskside(Box::new(Api::connect(http, target.agent).await?), route),
        };
        Ok((server, local_ip))
    }
}

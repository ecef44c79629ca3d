//! How clients reach the server: by TLS of its own, through proxies, or plainly.

use std::path::Path;

use ipnet::IpNet;
use prometheus::Registry;
use url::Url;

use super::strangers::Strangers;
use super::tls::{Tls, TlsConfig, TlsError};

#[derive(Debug, Clone, Default)]
pub struct FrontConfig {
    pub tls: TlsConfig,
    /// Only these are believed about a client's address and scheme.
    pub trusted_proxies: Vec<IpNet>,
}

pub struct Front {
    pub(super) tls: Option<Tls>,
    pub(super) trusted_proxies: Vec<IpNet>,
    pub(super) strangers: Strangers,
}

impl Front {
    pub fn open(
        config: FrontConfig,
        public_url: Option<&Url>,
        data_dir: &Path,
        registry: &Registry,
    ) -> Result<Self, TlsError> {
        Ok(Self {
            tls: Tls::open(config.tls, public_url, data_dir, registry)?,
            trusted_proxies: config.trusted_proxies,
            strangers: Strangers::new(),
        })
    }

    pub fn has_tls(&self) -> bool {
        self.tls.is_some()
    }
}

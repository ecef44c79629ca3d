//! The server's own TLS, with a certificate from files or from an ACME authority.

mod acme;
mod certificate;
mod files;

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use jiff::Timestamp;
use prometheus::{IntGauge, Registry};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::server::{ClientHello, ResolvesServerCert};
use tokio_rustls::rustls::sign::CertifiedKey;
use url::Url;

use self::acme::Acme;
use self::certificate::{Certificate, provider};
use self::files::Files;

/// RFC 8737.
pub const CHALLENGE_PROTOCOL: &[u8] = b"acme-tls/1";

#[derive(Debug, Clone, Default)]
pub struct TlsConfig {
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    /// No authority is asked for anything unless this is set.
    pub acme_directory: Option<Url>,
    pub acme_email: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TlsError(String);

impl TlsConfig {
    pub fn is_on(&self) -> bool {
        self.certificate.is_some() || self.acme_directory.is_some()
    }

    /// What is wrong with these settings together.
    pub fn mistake(&self, public_url: Option<&Url>) -> Option<&'static str> {
        let is_acme = self.acme_directory.is_some();
        if self.certificate.is_some() != self.key.is_some() {
            Some("`tls_certificate` and `tls_key` go together: set both, or neither")
        } else if is_acme && self.certificate.is_some() {
            Some("`acme_directory` and `tls_certificate` both give a certificate: set only one")
        } else if is_acme && public_url.and_then(Url::domain).is_none() {
            Some("`acme_directory` needs a `public_url` with the host name to certify")
        } else if self.is_on() && public_url.is_some_and(|url| url.scheme() != "https") {
            Some("with a certificate, `public_url` must start with https://")
        } else {
            None
        }
    }

    /// When the certificate in the files ends, if there are files.
    pub fn expiry_of_files(&self) -> Result<Option<Timestamp>, TlsError> {
        let files = Files::of(self);
        files.map(|files| Ok(files.parse(&files.read())?.until)).transpose()
    }
}

enum Source {
    Files(Files),
    Acme(Box<Acme>),
}

pub struct Tls {
    config: Arc<ServerConfig>,
    shelf: Arc<Shelf>,
    source: Source,
}

impl Tls {
    pub fn open(
        config: TlsConfig,
        public_url: Option<&Url>,
        data_dir: &Path,
        registry: &Registry,
    ) -> Result<Option<Self>, TlsError> {
        let name = public_url.and_then(Url::domain);
        let source = match (Files::of(&config), config.acme_directory.zip(name)) {
            (Some(files), _) => Source::Files(files),
            (None, Some((directory, name))) => {
                Source::Acme(Box::new(Acme::new(directory, name, config.acme_email, data_dir)))
            }
            (None, None) => return Ok(None),
        };
        let shelf = Arc::new(Shelf::new(registry).map_err(|error| TlsError(error.to_string()))?);
        match &source {
            Source::Files(files) => shelf.put(files.parse(&files.read())?),
            Source::Acme(acme) => acme.kept().into_iter().for_each(|kept| shelf.put(kept)),
        }
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| TlsError(error.to_string()))?
            .with_no_client_auth()
            .with_cert_resolver(shelf.clone());
        config.alpn_protocols =
            vec![b"http/1.1".to_vec(), b"http/1.0".to_vec(), CHALLENGE_PROTOCOL.to_vec()];
        Ok(Some(Self { config: Arc::new(config), shelf, source }))
    }

    pub fn acceptor(&self) -> TlsAcceptor {
        self.config.clone().into()
    }

    pub async fn keep_current(&self) -> Infallible {
        match &self.source {
            Source::Files(files) => files.watch(&self.shelf).await,
            Source::Acme(acme) => acme.renew(&self.shelf).await,
        }
    }
}

/// What new connections are shown. Open ones keep what they were given.
#[derive(Debug)]
struct Shelf {
    current: RwLock<Option<Certificate>>,
    challenge: RwLock<Option<Arc<CertifiedKey>>>,
    expiry: IntGauge,
}

impl Shelf {
    fn new(registry: &Registry) -> prometheus::Result<Self> {
        let expiry = IntGauge::new(
            "deskside_tls_expiry_timestamp_seconds",
            "When the server's certificate ends, or 0 while it has none",
        )?;
        registry.register(Box::new(expiry.clone()))?;
        Ok(Self { current: RwLock::default(), challenge: RwLock::default(), expiry })
    }

    fn current(&self) -> Option<Certificate> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn put(&self, certificate: Certificate) {
        let until = certificate.until;
        if until < Timestamp::now() {
            tracing::warn!(%until, "the certificate has expired, so clients will refuse it");
        } else {
            tracing::info!(%until, "serving a certificate");
        }
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = Some(certificate);
        self.expiry.set(until.as_second());
    }

    fn put_challenge(&self, answer: Option<Arc<CertifiedKey>>) {
        *self.challenge.write().unwrap_or_else(PoisonError::into_inner) = answer;
    }
}

impl ResolvesServerCert for Shelf {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        if hello.alpn().into_iter().flatten().any(|protocol| protocol == CHALLENGE_PROTOCOL) {
            return self.challenge.read().unwrap_or_else(PoisonError::into_inner).clone();
        }
        Some(self.current()?.key)
    }
}

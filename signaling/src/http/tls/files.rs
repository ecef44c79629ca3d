//! A certificate that another program keeps in files.

use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use super::{Certificate, Shelf, TlsConfig, TlsError};

/// Reading sees every kind of change, such as a link that is pointed elsewhere.
const READ_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Files {
    certificate: PathBuf,
    key: PathBuf,
}

/// The chain and the key, or why one could not be read.
type Contents = Result<(Vec<u8>, Vec<u8>), String>;

impl Files {
    pub fn of(config: &TlsConfig) -> Option<Self> {
        Some(Self { certificate: config.certificate.clone()?, key: config.key.clone()? })
    }

    pub fn read(&self) -> Contents {
        let read = |setting: &str, path: &PathBuf| {
            std::fs::read(path)
                .map_err(|error| format!("cannot read `{setting}`, {}: {error}", path.display()))
        };
        Ok((read("tls_certificate", &self.certificate)?, read("tls_key", &self.key)?))
    }

    pub fn parse(&self, contents: &Contents) -> Result<Certificate, TlsError> {
        let (chain, key) = contents.as_ref().map_err(|why| TlsError(why.clone()))?;
        Certificate::parse(chain, key).map_err(|why| {
            let (certificate, key) = (self.certificate.display(), self.key.display());
            TlsError(format!(
                "cannot use `tls_certificate`, {certificate}, with `tls_key`, {key}: {why}"
            ))
        })
    }

    pub async fn watch(&self, shelf: &Shelf) -> Infallible {
        let mut seen = None;
        loop {
            tokio::time::sleep(READ_EVERY).await;
            let files = self.clone();
            let Ok(contents) = tokio::task::spawn_blocking(move || files.read()).await else {
                continue;
            };
            if seen.as_ref() == Some(&contents) {
                continue;
            }
            match self.parse(&contents) {
                Ok(new) if shelf.current().is_some_and(|old| old.key.cert == new.key.cert) => {}
                Ok(new) => shelf.put(new),
                Err(error) => tracing::warn!("{error}. The last good certificate is still served"),
            }
            seen = Some(contents);
        }
    }
}

//! A certificate chain and its key, read from PEM.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use jiff::{SignedDuration, Timestamp};
use tokio_rustls::rustls::crypto::{CryptoProvider, aws_lc_rs};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::sign::CertifiedKey;
use x509_cert::der::Decode;
use x509_cert::time::Time;

pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(aws_lc_rs::default_provider())
}

#[derive(Debug, Clone)]
pub struct Certificate {
    pub key: Arc<CertifiedKey>,
    pub from: Timestamp,
    pub until: Timestamp,
}

impl Certificate {
    /// An error never quotes the input, which holds a key.
    pub fn parse(chain: &[u8], key: &[u8]) -> Result<Self, &'static str> {
        let chain: Vec<_> = (CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>())
            .map_err(|_| "the certificate's PEM is damaged")?;
        let first = chain.first().ok_or("there is no `BEGIN CERTIFICATE` in the certificate")?;
        let first = x509_cert::Certificate::from_der(first)
            .map_err(|_| "the first certificate is damaged")?;
        let validity = first.tbs_certificate().validity();
        let [from, until] = [validity.not_before, validity.not_after].map(|time: Time| {
            Timestamp::try_from(UNIX_EPOCH + time.to_unix_duration()).unwrap_or(Timestamp::MAX)
        });
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| "the key is not a PEM private key without a passphrase")?;
        let key = CertifiedKey::from_der(chain, key, &provider()).map_err(|error| match error {
            tokio_rustls::rustls::Error::InconsistentKeys(_) => {
                "the key does not belong to the first certificate"
            }
            tokio_rustls::rustls::Error::InvalidCertificate(_) => {
                "the first certificate is not a usable X.509 version 3 one"
            }
            _ => "the key is not ECDSA, Ed25519, or RSA of at least 2048 bits",
        })?;
        Ok(Self { key: Arc::new(key), from, until })
    }

    /// A third of its life, which is what is left when it is renewed.
    pub fn margin(&self) -> SignedDuration {
        self.until.duration_since(self.from) / 3
    }
}

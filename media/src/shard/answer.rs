//! Answers offers. It needs nothing of the shard, so it runs on the caller's thread.

use std::net::SocketAddr;
use std::time::Instant;

use str0m::config::DtlsCert;

use super::guarded;
use crate::OfferError;
use crate::peer::{Negotiated, Side, negotiate};

pub struct Answerer {
    /// One for all peers, because making one is the dearest part of an answer.
    certificate: Option<DtlsCert>,
}

impl Answerer {
    pub fn new() -> Self {
        let provider = str0m::crypto::from_feature_flags().dtls_provider;
        Self { certificate: provider.generate_certificate() }
    }

    pub fn answer(
        &self,
        side: Side,
        offer: &str,
        candidates: &[SocketAddr],
        now: Instant,
    ) -> Result<Negotiated, OfferError> {
        guarded(|| negotiate(side, offer, candidates, self.certificate.as_ref(), now))
            .unwrap_or_else(|| Err(OfferError::Malformed("its attributes do not fit".into())))
    }
}

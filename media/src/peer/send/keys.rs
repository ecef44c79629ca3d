//! Takes the SRTP keys out of a DTLS handshake, which str0m runs and keeps to itself.

use std::cell::Cell;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use str0m::crypto::dtls::{
    DtlsCert, DtlsImplError, DtlsInstance, DtlsOutput, DtlsProvider, DtlsVersion, ProtocolVersion,
};
use str0m::crypto::{CryptoError, CryptoProvider, from_feature_flags};

use super::srtp::Srtp;

thread_local! {
    /// A provider is static, so it cannot point at its connection. The caller's thread can.
    static AGREED: Cell<Option<Box<Srtp>>> = const { Cell::new(None) };
}

/// str0m's own provider, but with handshakes that [`agreed_during`] can see.
pub fn provider() -> Arc<CryptoProvider> {
    static TAP: LazyLock<Tap> = LazyLock::new(|| Tap(from_feature_flags().dtls_provider));
    Arc::new(CryptoProvider { dtls_provider: &*TAP, ..from_feature_flags() })
}

/// Runs `poll`, which must poll only one connection, and adds the keys if it came to them.
pub fn agreed_during<T>(poll: impl FnOnce() -> T) -> (T, Option<Box<Srtp>>) {
    // A connection that panicked may have left its own.
    AGREED.set(None);
    (poll(), AGREED.take())
}

#[derive(Debug)]
struct Tap(&'static dyn DtlsProvider);

impl DtlsProvider for Tap {
    fn generate_certificate(&self) -> Option<DtlsCert> {
        self.0.generate_certificate()
    }

    fn new_dtls(
        &self,
        certificate: &DtlsCert,
        now: Instant,
        version: DtlsVersion,
        mtu: Option<usize>,
    ) -> Result<Box<dyn DtlsInstance>, CryptoError> {
        Ok(Box::new(Tapped(self.0.new_dtls(certificate, now, version, mtu)?)))
    }
}

#[derive(Debug)]
struct Tapped(Box<dyn DtlsInstance>);

impl DtlsInstance for Tapped {
    fn poll_output<'a>(&mut self, buffer: &'a mut [u8]) -> DtlsOutput<'a> {
        let output = self.0.poll_output(buffer);
        if let DtlsOutput::KeyingMaterial(material, profile) = &output {
            AGREED.set(Srtp::new(*profile, material, self.0.is_active()).map(Box::new));
        }
        output
    }

    fn set_active(&mut self, active: bool) {
        self.0.set_active(active);
    }

    fn handle_packet(&mut self, packet: &[u8]) -> Result<(), DtlsImplError> {
        self.0.handle_packet(packet)
    }

    fn handle_timeout(&mut self, now: Instant) -> Result<(), DtlsImplError> {
        self.0.handle_timeout(now)
    }

    fn send_application_data(&mut self, data: &[u8]) -> Result<usize, DtlsImplError> {
        self.0.send_application_data(data)
    }

    fn is_active(&self) -> bool {
        self.0.is_active()
    }

    fn protocol_version(&self) -> Option<ProtocolVersion> {
        self.0.protocol_version()
    }

    fn is_closing(&self) -> bool {
        self.0.is_closing()
    }

    fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    fn close(&mut self) -> Result<(), DtlsImplError> {
        self.0.close()
    }
}

// The media crate's private modules, at the paths by which they know each other.

#[path = "../../media/src/error.rs"]
mod error;
#[path = "../../media/src/event.rs"]
mod event;
#[path = "../../media/src/frame.rs"]
mod frame;
#[path = "../../media/src/metrics.rs"]
mod metrics;
#[path = "../../media/src/peer"]
mod peer {
    pub mod capacity;
    pub mod estimate;
    pub mod inputs;
    pub mod offer;
    pub mod publisher;
    pub mod rewriter;
    pub mod send;
    pub mod viewer;
    pub use self::{publisher::Publisher, viewer::for_viewer};
    const TICK: std::time::Duration = std::time::Duration::from_secs(1);
}
#[path = "../../media/src/stream/mod.rs"]
mod stream;
#[path = "../../media/src/stream"]
mod assembly {
    pub mod assembler;
    mod mend;
}

use self::{error::OfferError, event::Gone};

const ADDRESS: std::net::SocketAddr =
    std::net::SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 7000);

/// Answers an offer, with no socket behind it.
fn negotiate(side: peer::offer::Side, offer: &str) -> Result<peer::offer::Negotiated, OfferError> {
    static CERTIFICATE: std::sync::LazyLock<str0m::config::DtlsCert> =
        std::sync::LazyLock::new(|| {
            str0m::crypto::from_feature_flags().dtls_provider.generate_certificate().unwrap()
        });
    peer::offer::negotiate(side, offer, &[ADDRESS], Some(&CERTIFICATE), std::time::Instant::now())
}

/// The server catches a panic in str0m and drops that one peer, so only ours are faults.
fn excuse_str0m() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic.location().is_some_and(|at| at.file().contains("/str0m-")) {
            abort(panic);
        }
    }));
}

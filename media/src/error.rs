//! Why the SFU could not start, or refused an offer.

use std::io;
use std::net::SocketAddr;

#[derive(Debug, thiserror::Error)]
pub enum BindError {
    #[error(
        "cannot use UDP {address} for media: {source}; free the port, or set media_listen to another"
    )]
    Socket { address: SocketAddr, source: io::Error },
    #[error("cannot start the media thread: {0}")]
    Thread(io::Error),
    #[error("cannot register the media metrics: {0}")]
    Metrics(#[from] prometheus::Error),
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum OfferError {
    #[error("the offer is not valid SDP: {0}")]
    Malformed(String),
    #[error("the offer needs exactly one video section, and it must be able to {0}")]
    NoVideo(&'static str),
    #[error(
        "the offer lists no H.264 with packetization-mode=1, the only codec served; \
         use a browser or player that has H.264"
    )]
    NoH264,
    #[error(
        "the offer lists {0}; set the encoder to H.264 in the Baseline, Main or High profile, \
         with packetization-mode 0 or 1"
    )]
    Unplayable(String),
    #[error(
        "this server already has {0} viewers, which is its limit; wait for one to leave, \
         or raise viewers_per_server"
    )]
    TooManyViewers(usize),
    #[error("{0} connections are already waiting for their handshake; try again in a few seconds")]
    TooManyHandshakes(usize),
    #[error("the media port has no address that this peer can reach; check its listen address")]
    NoCandidate,
    #[error("the media server has stopped")]
    Stopped,
}

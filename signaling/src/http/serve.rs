//! Accepts connections. `axum::serve` would put no bound on their number or on a silent one.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use deskside_media::Sfu;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::app::App;

const MAX_HEAD_BYTES: usize = 64 << 10;
/// Also how long an idle connection is kept.
const HEAD_WITHIN: Duration = Duration::from_secs(30);
const ACCEPT_AGAIN_AFTER: Duration = Duration::from_millis(250);

/// The local address that a request came in on, which its sender can therefore reach.
#[derive(Debug, Clone, Copy)]
pub struct Via(pub IpAddr);

/// The address that a request came from, which may be a proxy's.
#[derive(Debug, Clone, Copy)]
pub struct Remote(pub IpAddr);

pub async fn serve(
    listener: TcpListener,
    sharer: Option<Sfu>,
    max_connections: usize,
    router: Router,
    app: &App,
) -> Infallible {
    let slots = Arc::new(Semaphore::new(max_connections));
    loop {
        let slot = slots.clone().acquire_owned().await;
        match listener.accept().await {
            Ok((stream, _)) => {
                let served = connection(stream, sharer.clone(), router.clone(), app.stop.clone());
                app.tasks.spawn(async move {
                    if let Err(error) = served.await {
                        tracing::debug!(%error, "a connection failed");
                    }
                    drop(slot);
                });
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_AGAIN_AFTER).await;
            }
        }
    }
}

async fn connection(
    stream: TcpStream,
    sharer: Option<Sfu>,
    router: Router,
    stop: CancellationToken,
) -> Result<(), axum::BoxError> {
    if let Some(sfu) = sharer {
        let mut first = [u8::MAX];
        tokio::select! {
            peeked = tokio::time::timeout(HEAD_WITHIN, stream.peek(&mut first)) => peeked??,
            () = stop.cancelled() => return Ok(()),
        };
        // ICE-TCP starts with the high byte of a short length, and HTTP with a letter.
        if first[0] < 4 {
            sfu.adopt(stream);
            return Ok(());
        }
    }
    // CDP is many small messages, each of which Nagle's algorithm could hold for 40 ms.
    stream.set_nodelay(true)?;
    let via = Via(stream.local_addr()?.ip().to_canonical());
    let remote = Remote(stream.peer_addr()?.ip().to_canonical());
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<Incoming>| {
        request.extensions_mut().insert(via);
        request.extensions_mut().insert(remote);
        router.call(request)
    });
    let served = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_WITHIN)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades();
    let mut served = std::pin::pin!(served);
    tokio::select! {
        done = served.as_mut() => return Ok(done?),
        () = stop.cancelled() => served.as_mut().graceful_shutdown(),
    }
    Ok(served.await?)
}

//! Accepts connections. `axum::serve` would put no bound on their number or on a silent one.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::{BoxError, Router};
use deskside_media::Sfu;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use ipnet::IpNet;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use super::client::{Ends, network_of};
use super::slots::{Crowded, Slots};
use super::tls::{self, Tls};
use crate::app::App;

const MAX_HEAD_BYTES: usize = 64 << 10;
/// Also how long an idle connection is kept.
const HEAD_WITHIN: Duration = Duration::from_secs(30);
const HANDSHAKE_WITHIN: Duration = Duration::from_secs(10);
const ACCEPT_AGAIN_AFTER: Duration = Duration::from_millis(250);
/// So many connections over a limit are told why, and any more are closed at once.
const MAX_REFUSALS: usize = 64;
const MAX_REFUSALS_PER_ADDRESS: usize = 16;
const REFUSE_WITHIN: Duration = Duration::from_secs(2);
/// The type of a handshake record.
const TLS_FIRST_BYTE: u8 = 22;

/// What every connection shares.
struct Port {
    sharer: Option<Sfu>,
    acceptor: Option<TlsAcceptor>,
    trusted_proxies: Vec<IpNet>,
    router: Router,
    stop: CancellationToken,
}

pub async fn serve(
    listener: TcpListener,
    sharer: Option<Sfu>,
    max_connections: usize,
    router: Router,
    app: &App,
) -> Infallible {
    let port = Port {
        sharer,
        acceptor: app.front.tls.as_ref().map(Tls::acceptor),
        trusted_proxies: app.front.trusted_proxies.clone(),
        router,
        stop: app.stop.clone(),
    };
    let accepting = accept(listener, max_connections, Arc::new(port), app);
    let Some(tls) = &app.front.tls else { return accepting.await };
    tokio::select! {
        never = accepting => never,
        never = tls.keep_current() => never,
    }
}

async fn accept(listener: TcpListener, most: usize, port: Arc<Port>, app: &App) -> Infallible {
    let slots = Slots::new(most, app.limits.connections_per_address as usize);
    let refusals = Slots::new(MAX_REFUSALS, MAX_REFUSALS_PER_ADDRESS);
    loop {
        let (stream, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(ACCEPT_AGAIN_AFTER).await;
                continue;
            }
        };
        let Ok(local) = stream.local_addr() else { continue };
        let ends = Ends { local: local.ip().to_canonical(), peer: peer.ip().to_canonical() };
        let is_exempt = ends.is_within_machine() || ends.is_from(&port.trusted_proxies);
        let address = (!is_exempt).then(|| network_of(ends.peer));
        let (slot, crowded) = match slots.take(address) {
            Ok(slot) => (slot, None),
            Err(crowded) => {
                let Ok(slot) = refusals.take(address) else { continue };
                (slot, Some(crowded))
            }
        };
        let served = Connection { port: port.clone(), ends, crowded }.serve(stream);
        app.tasks.spawn(async move {
            let outcome = match crowded {
                Some(_) => timeout(REFUSE_WITHIN, served).await.unwrap_or(Ok(())),
                None => served.await,
            };
            if let Err(error) = outcome {
                tracing::debug!(%error, "a connection failed");
            }
            drop(slot);
        });
    }
}

struct Connection {
    port: Arc<Port>,
    ends: Ends,
    crowded: Option<Crowded>,
}

impl Connection {
    async fn serve(self, stream: TcpStream) -> Result<(), BoxError> {
        let Port { sharer, acceptor, stop, .. } = &*self.port;
        let mut first = [u8::MAX];
        if sharer.is_some() || acceptor.is_some() {
            let peeking = timeout(HEAD_WITHIN, stream.peek(&mut first));
            let Some(peeked) = stop.run_until_cancelled(peeking).await else { return Ok(()) };
            peeked??;
        }
        // ICE-TCP starts with the high byte of a short length, and HTTP with a letter.
        if let Some(sfu) = sharer.as_ref().filter(|_| first[0] < 4) {
            sfu.adopt(stream);
            return Ok(());
        }
        // CDP is many small messages, each of which Nagle's algorithm could hold for 40 ms.
        stream.set_nodelay(true)?;
        // Otherwise a client that reads nothing of an answer keeps its slot for ever.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(4 * HEAD_WITHIN));
        let Some(acceptor) = acceptor.as_ref().filter(|_| first[0] == TLS_FIRST_BYTE) else {
            return self.speak(stream, false).await;
        };
        let shaking = timeout(HANDSHAKE_WITHIN, acceptor.accept(stream));
        let Some(shaken) = stop.run_until_cancelled(shaking).await else { return Ok(()) };
        let stream = shaken??;
        // An authority that checks a challenge wants only the handshake.
        if stream.get_ref().1.alpn_protocol() == Some(tls::CHALLENGE_PROTOCOL) {
            return Ok(());
        }
        self.speak(stream, true).await
    }

    async fn speak<S>(&self, stream: S, has_tls: bool) -> Result<(), BoxError>
    where
        S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        let (port, ends, crowded) = (self.port.clone(), self.ends, self.crowded);
        let router = TowerToHyperService::new(port.router.clone());
        let service = service_fn(move |mut request: hyper::Request<Incoming>| {
            ends.mark(&mut request, has_tls, &port.trusted_proxies);
            if let Some(crowded) = crowded {
                request.extensions_mut().insert(crowded);
            }
            router.call(request)
        });
        let served = http1::Builder::new()
            .timer(TokioTimer::new())
            .keep_alive(crowded.is_none())
            .header_read_timeout(HEAD_WITHIN)
            .max_buf_size(MAX_HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades();
        let mut served = std::pin::pin!(served);
        tokio::select! {
            done = served.as_mut() => return Ok(done?),
            () = self.port.stop.cancelled() => served.as_mut().graceful_shutdown(),
        }
        Ok(served.await?)
    }
}

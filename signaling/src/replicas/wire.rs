//! HTTP between replicas. A request needs the receiver's secret, which is only in the database.

use std::convert::Infallible;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, Version, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use futures_util::future::{Either, join_all};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::{Replicas, lock, questions};
use crate::app::{App, AppState};
use crate::http::{Remote, Secure, Slots, Via, network_of};
use crate::storage::{Replica, TokenHash};

const SECRET: &str = "deskside-replica";
/// The address of the client that a forwarded request is from.
const CLIENT: &str = "deskside-client";
const STRUCK: &str = "/replica/struck";
const CONNECT_WITHIN: Duration = Duration::from_secs(2);
/// For a question of one replica to another. A forwarded request has its handler's limits.
const ANSWER_WITHIN: Duration = Duration::from_secs(2);
const MAX_ANSWER_BYTES: usize = 64 << 20;
/// The dialler lets an idle connection go well before this.
const HEAD_WITHIN: Duration = Duration::from_secs(10);
/// Connections from addresses that no replica gave out, until they show the secret.
const MAX_UNPROVEN: usize = 128;
const MAX_UNPROVEN_PER_ADDRESS: usize = 32;

pub(super) type Client = legacy::Client<HttpConnector, Body>;

/// Marks a request that another replica sent on, and that is therefore never sent on again.
#[derive(Clone, Copy)]
pub(super) struct Forwarded;

/// Marks an answer that the node's home gave, and has counted.
#[derive(Clone, Copy)]
pub struct PassedOn;

pub(super) fn client() -> Client {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(CONNECT_WITHIN));
    let mut client = legacy::Client::builder(TokioExecutor::new());
    client.pool_timer(TokioTimer::new()).pool_idle_timeout(HEAD_WITHIN / 2).build(connector)
}

impl Replicas {
    async fn send(&self, to: &Replica, mut request: Request) -> Result<Response, axum::BoxError> {
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        *request.uri_mut() = format!("http://{}{path}", to.address).parse()?;
        *request.version_mut() = Version::HTTP_11;
        request.headers_mut().insert(SECRET, HeaderValue::from_str(&to.secret)?);
        let response = self.client.request(request).await?;
        if response.status() == StatusCode::MISDIRECTED_REQUEST {
            return Err("another replica has that address".into());
        }
        Ok(response.map(Body::new))
    }

    /// `None` if the home gives no answer. The request's body is spent either way.
    pub(super) async fn forward(
        &self,
        app: &App,
        home: &Replica,
        request: &mut Request,
    ) -> Option<Response> {
        let mut onward = Request::new(std::mem::take(request.body_mut()));
        *onward.method_mut() = request.method().clone();
        *onward.uri_mut() = request.uri().clone();
        let headers = onward.headers_mut();
        *headers = request.headers().clone();
        if !headers.contains_key(header::UPGRADE) {
            headers.remove(header::CONNECTION);
        }
        headers.remove(header::EXPECT);
        let Remote(client) = request.extensions().get()?;
        headers.insert(CLIENT, client.to_string().parse().ok()?);

        let presence = lock(&self.peers).entry(home.id).or_default().clone();
        let sent = presence.run_until_cancelled(self.send(home, onward)).await;
        let sent = sent.unwrap_or_else(|| Err("it is dead".into()));
        self.forwards.with_label_values(&[if sent.is_ok() { "ok" } else { "unreachable" }]).inc();
        let complain = |error: &axum::BoxError| {
            let cause = std::iter::successors(error.source(), |error| error.source()).last();
            let cause = cause.map_or_else(|| error.to_string(), ToString::to_string);
            tracing::warn!(address = %home.address, cause, "cannot reach a node's home replica");
        };
        let mut response = sent.inspect_err(complain).ok()?;
        response.extensions_mut().insert(PassedOn);
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            response.headers_mut().remove(header::CONNECTION);
            response.headers_mut().remove(header::TRANSFER_ENCODING);
            return Some(response);
        }
        let (near, far) = (hyper::upgrade::on(request), hyper::upgrade::on(&mut response));
        let joining = async {
            let (near, far) = tokio::try_join!(near, far).ok()?;
            let (mut from_near, mut to_near) = tokio::io::split(TokioIo::new(near));
            let (mut from_far, mut to_far) = tokio::io::split(TokioIo::new(far));
            // A WebSocket has no half-open state, so either end's close ends both.
            tokio::select! {
                copied = tokio::io::copy(&mut from_near, &mut to_far) => copied.ok(),
                copied = tokio::io::copy(&mut from_far, &mut to_near) => copied.ok(),
            }
        };
        let joining = presence.run_until_cancelled_owned(joining);
        app.tasks.spawn(app.stop.clone().run_until_cancelled_owned(joining));
        Some(response)
    }

    async fn ask(&self, to: &Replica, path: &str, question: Vec<u8>) -> Option<axum::body::Bytes> {
        let asking = async {
            let request = Request::post(path).header(header::CONTENT_TYPE, "application/json");
            let response = self.send(to, request.body(question.into()).ok()?).await;
            let response = response.ok().filter(|response| response.status().is_success())?;
            to_bytes(response.into_body(), MAX_ANSWER_BYTES).await.ok()
        };
        timeout(ANSWER_WITHIN, asking).await.ok()?
    }
}

/// The answers of the other replicas that give one.
pub(super) async fn ask_all<T: DeserializeOwned>(
    app: &App,
    path: &str,
    question: &impl Serialize,
) -> Vec<T> {
    let Some(replicas) = &app.replicas else { return Vec::new() };
    let question = serde_json::to_vec(question).expect("a question serializes");
    let peers = app.store.peers().await.unwrap_or_else(|_| lock(&replicas.others).clone());
    let asking: Vec<_> = peers.iter().map(|to| replicas.ask(to, path, question.clone())).collect();
    let answers = join_all(asking).await.into_iter().flatten();
    answers.filter_map(|answer| serde_json::from_slice(&answer).ok()).collect()
}

/// It may be alive and cut off from the database, with viewers that no revocation would reach.
pub(super) async fn tell_struck(app: Arc<App>, dead: Replica) {
    if let Some(replicas) = &app.replicas {
        replicas.ask(&dead, STRUCK, Vec::new()).await;
    }
}

async fn struck(app: AppState) {
    let nodes = app.replicas.as_ref().map(|replicas| replicas.homes.give_up_all(&app));
    tracing::warn!(nodes, "the others took this replica for dead; its nodes go to them");
}

pub(super) async fn serve(
    app: &Arc<App>,
    replicas: &Replicas,
    public: Router,
    max_connections: usize,
) -> Infallible {
    let own = questions::routes().route(STRUCK, post(struck));
    let [own, public] = [own.with_state(app.clone()), public].map(TowerToHyperService::new);
    let (slots, secret) = (Arc::new(Semaphore::new(max_connections)), &replicas.me.secret);
    // Closed when this ends, so that the others are refused at once and take the nodes.
    let Some(listener) = lock(&replicas.listener).take() else { return pending().await };
    let unproven = Slots::new(MAX_UNPROVEN, MAX_UNPROVEN_PER_ADDRESS);
    loop {
        let slot = slots.clone().acquire_owned().await;
        let accepted = listener.accept().await.and_then(|(stream, peer)| {
            stream.set_nodelay(true)?;
            Ok((Via(stream.local_addr()?.ip().to_canonical()), peer.ip().to_canonical(), stream))
        });
        let Ok((via, peer, stream)) = accepted else {
            tokio::time::sleep(CONNECT_WITHIN / 8).await;
            continue;
        };
        let is_known = lock(&replicas.others).iter().any(|other| other.address.ip() == peer);
        let trial = (!is_known).then(|| unproven.take(Some(network_of(peer)))).transpose();
        let Ok(trial) = trial.map(Mutex::new) else { continue };
        let (own, public, secret) = (own.clone(), public.clone(), TokenHash::of(secret));
        let service = service_fn(move |mut request: hyper::Request<Incoming>| {
            let text = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
            if text(SECRET).map(TokenHash::of).as_ref() != Some(&secret) {
                let refusal = "This port is for the replicas of one Deskside. Use its `listen`.\n";
                let close = [(header::CONNECTION, "close")];
                let refusal = (StatusCode::MISDIRECTED_REQUEST, close, refusal).into_response();
                return Either::Left(std::future::ready(Ok(refusal)));
            }
            lock(&trial).take();
            let Some(client) = text(CLIENT).and_then(|address| address.parse().ok()) else {
                return Either::Right(own.call(request));
            };
            let extensions = request.extensions_mut();
            extensions.insert(Forwarded);
            extensions.insert(Remote(client));
            // The first replica has turned away what came in the clear.
            extensions.insert(Secure(true));
            extensions.insert(via);
            Either::Right(public.call(request))
        });
        let mut server = http1::Builder::new();
        server.timer(TokioTimer::new()).header_read_timeout(HEAD_WITHIN);
        let served = server.serve_connection(TokioIo::new(stream), service).with_upgrades();
        let stop = app.stop.clone();
        app.tasks.spawn(async move {
            let mut served = std::pin::pin!(served);
            if stop.run_until_cancelled(served.as_mut()).await.is_none() {
                served.as_mut().graceful_shutdown();
                let _ = served.await;
            }
            drop(slot);
        });
    }
}

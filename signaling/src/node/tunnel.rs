//! An agent's CDP connection, joined to a socket that its node dials for it.
//!
//! Messages are never parsed or queued here. Each direction holds one at a time, so a slow reader
//! slows only its own sender.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use axum::response::Response;
use deskside_protocol::limits::MAX_CDP_MESSAGE_BYTES;
use deskside_protocol::{AgentId, ProblemCode, TunnelId};
use futures_util::{FutureExt, Sink, SinkExt, Stream, StreamExt};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::app::{App, AppState};
use crate::auth::{self, Caller, sign_in::TokenQuery};
use crate::desk::Tunnel;
use crate::http::socket::{self, Sizes, Upgrade, farewell};
use crate::http::{ApiError, ApiResult, Path, Query};
use crate::storage::{Bearer, TokenKind};
use crate::{agents, fleet, runs};

const SIZES: Sizes = Sizes { message: MAX_CDP_MESSAGE_BYTES, read_buffer: 32 << 10 };
const DIAL_WITHIN: Duration = Duration::from_secs(15);
/// Keeps proxies from closing an idle connection, and makes TCP notice a dead one. No answer is
/// required, because some clients read only while they wait for a reply.
const PING_EVERY: Duration = Duration::from_secs(20);
/// An end that takes nothing for this long gives up its slot. A pause in a debugger is shorter.
const WRITE_WITHIN: Duration = Duration::from_secs(10 * 60);
const CLIENT_LOST: &str = "the agent's connection was lost";
const NODE_BARRED: &str = "the agent's computer was stopped, disabled or revoked";
const NODE_LOST: &str = "the connection to the agent's computer was lost";

/// The agent's browser, as a CDP WebSocket.
#[utoipa::path(
    get, path = "/api/v1/agents/{id}/cdp", operation_id = "cdp", params(TokenQuery),
    responses((status = 101, description = "A WebSocket"))
)]
pub async fn connect(
    app: AppState,
    Path(id): Path<AgentId>,
    Query(query): Query<TokenQuery>,
    upgrade: ApiResult<Upgrade>,
) -> ApiResult<Response> {
    let caller = auth::check(&app, &query.token, &[TokenKind::Cdp]).await?;
    let Some(Caller { org, .. }) = caller.filter(|caller| caller.bearer == Bearer::Agent(id))
    else {
        let detail = "The token in this address is missing or wrong. \
                      Use the whole CDP address that `deskside up` prints, or that the agent was given.";
        return Err(ApiError::new(ProblemCode::Unauthenticated, detail));
    };
    let upgrade = upgrade?;
    let offline = |detail| ApiError::new(ProblemCode::NodeOffline, detail);
    let agent = app.store.agent(org, id).await?.ok_or_else(|| ApiError::not_found("agent"))?;
    agents::refuse_paused(&agent)?;
    let permits = crate::tools::permit::read(&app, org, id).await?;
    permits.allow_cdp().map_err(|why| auth::forbidden(&why))?;
    let node =
        agent.node_id.ok_or_else(|| offline("This agent has no computer. Pin it to one."))?;
    fleet::admit_agent(&app, org, node).await?;
    let Tunnel { node_end, slot, cut } = app.desks.of(node).open_tunnel(id).await?;
    let Ok(Ok(node_end)) = timeout(DIAL_WITHIN, node_end).await else {
        return Err(offline("The agent's computer did not answer. Check it, then try again."));
    };
    let shared = app.0.clone();
    Ok(upgrade.accept(&app, SIZES, move |client| async move {
        shared.metrics.cdp_clients.inc();
        let barred = async {
            let cut_off = agents::cut_off(&shared, (org, id), node, &query.token);
            cut.run_until_cancelled(cut_off).await.unwrap_or(NODE_BARRED)
        };
        let closing = join(&shared, id, client, node_end, barred).await;
        shared.metrics.cdp_clients.dec();
        drop(slot);
        futures_util::future::join_all(closing.map(|(end, frame)| socket::close(end, frame))).await;
    }))
}

/// The node's end of a tunnel that the server asked for.
#[utoipa::path(
    get, path = "/api/v1/node/tunnels/{id}", operation_id = "node_tunnel",
    responses((status = 101, description = "A WebSocket"))
)]
pub async fn answer(
    app: AppState,
    caller: Caller,
    Path(id): Path<TunnelId>,
    upgrade: Upgrade,
) -> ApiResult<Response> {
    let waiting = app.desks.of(caller.node()?).claim_tunnel(id).await?;
    Ok(upgrade.accept(&app, SIZES, |socket| async {
        let _ = waiting.send(socket);
    }))
}

/// Relays until either end stops. Gives both ends back, each with its close frame.
async fn join(
    app: &App,
    agent: AgentId,
    client: WebSocket,
    node: WebSocket,
    barred: impl Future<Output = &'static str>,
) -> [(WebSocket, Option<CloseFrame>); 2] {
    let (mut to_client, mut from_client) = client.split();
    let (mut to_node, mut from_node) = node.split();
    let spoke = Notify::new();
    let said = || spoke.notify_one();
    let away = |reason| Some(farewell(close_code::AWAY, reason));
    let frame = tokio::select! {
        biased;
        why = barred => away(why),
        stop = pump(&mut from_client, &mut to_node, WRITE_WITHIN, said) => match stop {
            Stop::Closed(frame) => frame,
            Stop::SourceLost => away(CLIENT_LOST),
            Stop::SinkLost => away(NODE_LOST),
        },
        stop = pump(&mut from_node, &mut to_client, WRITE_WITHIN, || ()) => match stop {
            Stop::Closed(frame) => frame,
            Stop::SourceLost => away(NODE_LOST),
            Stop::SinkLost => away(CLIENT_LOST),
        },
        None = app.stop.run_until_cancelled(renew_runs(app, agent, &spoke)) => {
            away("the server is stopping")
        }
    };
    [from_client.reunite(to_client), from_node.reunite(to_node)]
        .map(|socket| (socket.expect("the halves of one socket"), frame.clone()))
}

enum Stop {
    Closed(Option<CloseFrame>),
    SourceLost,
    SinkLost,
}

/// Passes messages one way. Those that arrive together leave in one write.
async fn pump(
    from: &mut (impl Stream<Item = Result<Message, axum::Error>> + Unpin),
    to: &mut (impl Sink<Message, Error = axum::Error> + Unpin),
    within: Duration,
    on_message: impl Fn(),
) -> Stop {
    let mut ping = socket::every(PING_EVERY);
    loop {
        let mut next = tokio::select! {
            biased;
            next = from.next() => Some(next),
            _ = ping.tick() => None,
        };
        if next.is_none() && !written(within, to.feed(Message::Ping(Default::default()))).await {
            return Stop::SinkLost;
        }
        let mut stop = None;
        while let Some(read) = next {
            match read {
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
                Some(Ok(Message::Close(frame))) => stop = Some(Stop::Closed(frame)),
                Some(Ok(message)) => {
                    on_message();
                    if !written(within, to.feed(message)).await {
                        return Stop::SinkLost;
                    }
                }
                Some(Err(error)) => {
                    let blame = socket::blame(error, SIZES);
                    stop = Some(blame.map_or(Stop::SourceLost, |frame| Stop::Closed(Some(frame))));
                }
                None => stop = Some(Stop::SourceLost),
            }
            next = if stop.is_none() { from.next().now_or_never() } else { None };
        }
        // Also before stopping: what came ahead of a close must still arrive.
        let flushed = written(within, to.flush()).await;
        if let Some(stop) = stop.or((!flushed).then_some(Stop::SinkLost)) {
            return stop;
        }
    }
}

async fn written(within: Duration, write: impl Future<Output = Result<(), axum::Error>>) -> bool {
    matches!(timeout(within, write).await, Ok(Ok(())))
}

/// Renews the Runs of an agent that is not silent.
async fn renew_runs(app: &App, agent: AgentId, spoke: &Notify) -> Infallible {
    loop {
        spoke.notified().await;
        runs::renew_soon(app, agent);
        tokio::time::sleep(runs::expiry(&app.limits) / 10).await;
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{sink, stream};

    use super::*;

    #[tokio::test]
    async fn an_end_that_never_reads_is_given_up() {
        // One message waits in the flush, and a second in the feed.
        for count in [1, 2] {
            let messages = (0..count).map(|_| Ok::<_, axum::Error>(Message::text("{}")));
            let mut from = stream::iter(messages).chain(stream::pending());
            let never = |(), _: Message| std::future::pending::<Result<(), axum::Error>>();
            let mut to = Box::pin(sink::unfold((), never));
            let stop = pump(&mut from, &mut to, Duration::from_millis(1), || ()).await;
            assert!(matches!(stop, Stop::SinkLost));
        }
    }
}

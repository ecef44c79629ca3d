//! A page's socket. See [`deskside_protocol::viewer`].

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use axum::response::Response;
use deskside_arbiter::rate::RateLimiter;
use deskside_protocol::SessionId;
use deskside_protocol::channel::FromViewer;
use deskside_protocol::limits::MAX_MESSAGE_BYTES;
use deskside_protocol::piped::{Down, Up};
use deskside_protocol::viewer::{FromPage, ToPage};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use super::piped::{self, Piping};
use crate::app::{App, AppState};
use crate::desk::{Attached, Routed};
use crate::figures::Reports;
use crate::http::socket::{self, Sizes, Upgrade, farewell};
use crate::http::{ApiError, ApiResult, Path, Query, Via, without_values};

const SIZES: Sizes = Sizes { message: MAX_MESSAGE_BYTES, read_buffer: 4 << 10 };
const PING_EVERY: Duration = Duration::from_secs(5);
/// A page that answers no ping for this long has gone.
const SILENT_FOR: Duration = Duration::from_secs(20);
/// Each offer costs the SFU a handshake, and each choice of quality costs a write.
const MESSAGES_PER_MINUTE: u32 = 120;

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
pub struct TicketQuery {
    #[serde(default)]
    ticket: String,
}

/// A page's WebSocket to its session.
#[utoipa::path(
    get, path = "/api/v1/sessions/{id}/socket", operation_id = "session_socket",
    params(TicketQuery), responses((status = 101, description = "A WebSocket"))
)]
pub async fn connect(
    app: AppState,
    Extension(Via(via)): Extension<Via>,
    Path(id): Path<SessionId>,
    Query(query): Query<TicketQuery>,
    upgrade: ApiResult<Upgrade>,
) -> ApiResult<Response> {
    let node = app.store.node_of_session(id).await?.ok_or_else(Attached::bad_ticket)?;
    let attached = app.desks.of(node).attach(id, query.ticket, via).await?;
    let rate = RateLimiter::per_minute(MESSAGES_PER_MINUTE);
    let (reports, piping) = Default::default();
    let page = Page { app: app.0.clone(), attached, rate, reports, piping };
    Ok(upgrade?.accept(&app, SIZES, |mut socket| async move {
        let frame = page.serve(&mut socket).await;
        socket::close(socket, frame).await;
    }))
}

struct Page {
    app: Arc<App>,
    attached: Attached,
    rate: RateLimiter,
    reports: Reports,
    piping: Piping,
}

impl Page {
    /// Ends with what to tell the page, if it is still there.
    async fn serve(mut self, socket: &mut WebSocket) -> Option<CloseFrame> {
        let mut ping = socket::every(PING_EVERY);
        self.attached.view.mark_changed();
        loop {
            let Attached { view, notices, ended, heard, .. } = &mut self.attached;
            let message = tokio::select! {
                biased;
                reason = ended => {
                    let reason = reason.ok()?;
                    socket::send(socket, socket::json(&ToPage::Ended { reason })).await?;
                    return Some(farewell(close_code::NORMAL, reason.as_str()));
                }
                Ok(()) = view.changed() => {
                    let view = Box::new(view.borrow_and_update().clone());
                    socket::json(&ToPage::View { view })
                }
                Some(notice) = notices.recv() => socket::json(&notice),
                _ = ping.tick() => {
                    if heard.elapsed() >= SILENT_FOR {
                        return Some(farewell(close_code::AWAY, "no answer to pings"));
                    }
                    Message::Ping(Default::default())
                }
                read = socket.recv() => {
                    *heard = Instant::now();
                    let reply = match read? {
                        Ok(Message::Close(_)) => return None,
                        Ok(Message::Ping(_) | Message::Pong(_)) => continue,
                        Ok(message) => self.handle(&message.into_data()).await,
                        Err(error) => return socket::blame(error, SIZES),
                    };
                    match reply {
                        Ok(Some(reply)) => reply,
                        Ok(None) => continue,
                        Err(error) => socket::json(&ToPage::Problem { problem: error.problem }),
                    }
                }
                piped = self.piping.next() => match piped {
                    Some(message) => message,
                    None => return Some(farewell(close_code::AGAIN, "the picture's pipe closed")),
                },
            };
            socket::send(socket, message).await?;
        }
    }

    /// Gives the reply, if the message has one.
    async fn handle(&mut self, bytes: &[u8]) -> ApiResult<Option<Message>> {
        // These cost the desk nothing, and the SFU has its own bounds on input.
        match Up::parse(bytes) {
            Some(Up::Received) => self.piping.acknowledge(),
            Some(Up::Channel(json)) => self.piping.relay(read_input(json)?).await,
            Some(Up::Echo) => return Ok(Some(piped::binary(Down::Echo))),
            None if Reports::is_one(bytes) => {
                self.reports.take(bytes, &self.attached, &self.app.metrics.figures);
            }
            None => return Ok(self.tell_desk(bytes).await?.as_ref().map(socket::json)),
        }
        Ok(None)
    }

    async fn tell_desk(&mut self, bytes: &[u8]) -> ApiResult<Option<ToPage>> {
        let admitted = self.rate.admit(Instant::now().into_std());
        admitted.map_err(|refusal| ApiError::too_often("messages", refusal.retry_after))?;
        let message = read(bytes)?;
        let Attached { org, user, node, viewer, .. } = self.attached;
        // While the database is away the choice applies, but is not remembered.
        if let FromPage::Quality { quality } = message
            && !self.app.store.is_away()
        {
            self.app.store.choose_quality(org, user, node, quality).await?;
        }
        let routed = self.attached.desk.page_said(viewer, message).await?;
        Ok(routed.map(|routed| match routed {
            Routed::Answer(sdp) => {
                self.piping = Piping::default();
                ToPage::Answer { sdp }
            }
            Routed::Pipe(pipe) => {
                self.piping = Piping::new(pipe);
                ToPage::Piped
            }
            Routed::Restarted(ice) => ToPage::IceRestarted { ice },
        }))
    }
}

/// As on a data channel, a message that names an epoch goes nowhere.
fn read_input(json: &[u8]) -> ApiResult<FromViewer> {
    if read::<serde_json::Value>(json)?.get("epoch").is_some() {
        return Err(ApiError::bad_request("The message names an epoch. Leave that to the server."));
    }
    read(json)
}

fn read<T: DeserializeOwned>(json: &[u8]) -> ApiResult<T> {
    serde_json::from_slice(json).map_err(|error| {
        ApiError::bad_request(format!("The message cannot be read: {}.", without_values(error)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn input_on_the_socket_may_not_name_an_epoch() {
        assert!(matches!(read_input(br#"{"type":"sync"}"#), Ok(FromViewer::Sync)));
        let refused = read_input(br#"{"type":"sync","epoch":1}"#).unwrap_err();
        assert!(refused.problem.detail.contains("epoch"));
    }
}
